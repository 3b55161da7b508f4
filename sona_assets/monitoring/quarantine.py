"""Quarantine a new speech that is truncated, noisy, not English, or does not match its labelled speaker.

A quarantined speech is excluded from the models. A valid speech is recorded, and is not validated again.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import pandas as pd

from sona_assets.monitoring.drift import (
    BASELINE_MARGIN,
    MIN_NOISE_MULTIPLE,
    WINDOW_SPEECHES,
    select_reference_speeches,
)
from sona_assets.monitoring.stylometry import Speech, compute_distances, compute_margins, format_speeches
from sona_assets.monitoring.text_quality import (
    BOILERPLATE,
    FOREIGN_LANGUAGE,
    MAX_DEFECT_FRACTION,
    NO_DEFECT,
    OTHER_SPEAKERS,
    WORD_PATTERN,
    classify_lines,
)
from sona_assets.storage.state import Admissions
from sona_assets.text.lexicon import is_english_word
from sona_assets.text.segmentation.paragraph_types import PROSE_KINDS
from sona_assets.text.segmentation.sentences import Sentence, split_stored_speech

_TRUNCATED = "cut short"
_SPEAKER_MISMATCH = "a stranger's words"
_MAX_DEFECT_CHARACTER_FRACTION = 0.12
_MIN_DEFECTIVE_LINES = 5
_DEFECT_DESCRIPTIONS = {
    FOREIGN_LANGUAGE: "not in English",
    BOILERPLATE: "menus, links or repeated lines",
    OTHER_SPEAKERS: "turns by other people",
}
_CLOSING_PATTERN = re.compile(r"(?i)\bthank(?:s| you)\b|\bbless\b|\bgood ?night\b")
_BASELINE_SPEECHES = 3
_OPENING_LINE_COUNT = 40
# A fraction of the median length. A shorter address is truncated if its greeting or closing is also missing.
_SHORT_LENGTH_FRACTION = 2 / 3
# A fraction of the length of the speaker's shortest recent address. The minimum in SONA and in the US
# addresses before 1913 is 0.7.
_MIN_LENGTH_FRACTION = 0.65
_CLOSING_LINE_COUNT = 3
_MAX_CLOSING_WORDS = 12
# The style of a shorter text is too noisy to show a speaker mismatch.
_MIN_MISMATCH_TOKENS = 1_500


@dataclass(frozen=True, eq=False)
class StoredSpeech:
    """A speech's stored `text`. `full_name` distinguishes its speaker's turns from other people's."""

    id: str
    speaker: str
    full_name: str
    text: str
    is_address: bool
    known_lines: list[Sentence] | None = None

    @cached_property
    def lines(self) -> list[Sentence]:
        return self.known_lines or split_stored_speech(self.text, self.full_name)

    @cached_property
    def prose(self) -> Speech:
        return Speech(self.id, self.speaker, [line.text for line in self.lines if line.kind in PROSE_KINDS])

    @cached_property
    def line_defects(self) -> list[str]:
        return classify_lines([line.kind for line in self.lines], [line.text for line in self.lines])

    @cached_property
    def spoken_lines(self) -> list[Sentence]:
        return [line for line in self.lines if line.kind in (*PROSE_KINDS, "salutation", "heading")]

    @property
    def word_count(self) -> int:
        return sum(line.text.count(" ") + 1 for line in self.spoken_lines)

    @property
    def has_greeting(self) -> bool:
        return any(line.kind == "salutation" for line in self.spoken_lines[:_OPENING_LINE_COUNT])

    @property
    def has_closing(self) -> bool:
        """Whether the speech ends with a thanks formula in any language, ignoring trailing boilerplate."""
        prose_indices = [index for index, line in enumerate(self.lines) if line.kind in PROSE_KINDS]
        valid_indices = [index for index in prose_indices if self.line_defects[index] == NO_DEFECT]
        if any(
            _CLOSING_PATTERN.search(line.text) for line in self.lines[min(valid_indices[-4:], default=0) :]
        ):
            return True
        ending = [line.text for line in self.spoken_lines[-_CLOSING_LINE_COUNT:]]
        is_terminated = bool(ending) and ending[-1].endswith((".", "!"))
        return any(map(_is_foreign_closing, ending if is_terminated else ending[-1:]))


def validate_speeches(
    speeches: pd.DataFrame,
    admissions: Admissions | None,
    known_lines: Mapping[str, list[Sentence]] | None = None,
) -> tuple[pd.DataFrame, Admissions | None]:
    """Return `speeches` with `held_because` and `hold_note`, and the updated `admissions`.

    Both columns are null for valid speeches. Batches are not validated. `known_lines` has the sentences of
    speeches that are already split, by id.
    """
    defects_by_id: dict[str, dict[str, str]] = {}
    if speeches.corpus.iloc[0] != "imported":
        defects_by_id, admissions = _find_invalid_speeches(speeches, admissions, known_lines or {})
    all_defects = [defects_by_id.get(speech_id, {}) for speech_id in speeches.speech_id]
    return speeches.assign(
        held_because=pd.Series([", ".join(defects) or None for defects in all_defects], dtype=object),
        hold_note=pd.Series([" ".join(defects.values()) or None for defects in all_defects], dtype=object),
    ), admissions


def find_defects(speech: StoredSpeech, history: list[StoredSpeech]) -> dict[str, str]:
    """Return a message per defect type of `speech`. Only the first check that fails is reported."""
    # A defect that one check finds would also fail the later checks.
    if defects := _find_line_defects(speech):
        return defects
    if message := _detect_speaker_mismatch(speech, history):
        return {_SPEAKER_MISMATCH: message}
    return {_TRUNCATED: message} if (message := _detect_truncation(speech, history)) else {}


def _find_invalid_speeches(
    speeches: pd.DataFrame, admissions: Admissions | None, known_lines: Mapping[str, list[Sentence]]
) -> tuple[dict[str, dict[str, str]], Admissions]:
    """Return the defects of the invalid `speeches` by id, and the outcome for every speech."""
    # A first run validates only the latest speech.
    earlier_contents = dict(zip(speeches.speech_id[:-1], speeches.content[:-1], strict=True))
    validated_contents = admissions["speeches"] if admissions else earlier_contents
    history: list[StoredSpeech] = []
    admitted_contents, defects_by_id = {}, {}
    for row in speeches.itertuples():
        speech = StoredSpeech(
            row.speech_id,
            row.speaker,
            row.full_name,
            row.text,
            row.is_address,
            known_lines.get(row.speech_id),
        )
        is_exempt = row.is_accepted or validated_contents.get(row.speech_id) == row.content
        if not is_exempt and (defects := find_defects(speech, history)):
            defects_by_id[row.speech_id] = defects
        else:
            admitted_contents[row.speech_id] = row.content
            history.append(speech)
    held_contents = speeches.content[speeches.speech_id.isin(defects_by_id)].tolist()
    return defects_by_id, {"speeches": admitted_contents, "held": held_contents}


def _find_line_defects(speech: StoredSpeech) -> dict[str, str]:
    character_counts = Counter[str]()
    for defect, line in zip(speech.line_defects, speech.lines, strict=True):
        character_counts[defect] += len(line.text)
    messages = {}
    total = len(speech.lines)
    for defect, description in _DEFECT_DESCRIPTIONS.items():
        count = speech.line_defects.count(defect)
        fraction = character_counts[defect] / max(1, character_counts.total())
        is_excessive = count > MAX_DEFECT_FRACTION * total or fraction > _MAX_DEFECT_CHARACTER_FRACTION
        if count >= _MIN_DEFECTIVE_LINES and is_excessive:
            messages[defect] = (
                f"{count:,} of its {total:,} lines, or {fraction:.0%} of its text, are {description}."
            )
    return messages


def _detect_truncation(speech: StoredSpeech, history: list[StoredSpeech]) -> str | None:
    """Return a quarantine reason if `speech` ends mid-sentence, or is missing parts that `history` has."""
    last_line = speech.spoken_lines[-1] if speech.spoken_lines else Sentence("body", ".")
    body = [line.text for line in speech.spoken_lines[:-1] if line.kind == "body"]
    # Captions have no full stops at all.
    has_full_stops = 2 * sum(text.endswith(".") for text in body) > len(body)
    ending = last_line.text
    is_unfinished = last_line.kind != "list_item" and (ending[-1].isalnum() or ending[-1] in ",;:-")
    is_signature = ending.istitle() or ending.isupper()
    if is_unfinished and has_full_stops and not speech.has_closing and not is_signature:
        return f'It stops in the middle of a sentence, at "{" ".join(ending.split()[-6:])[-80:]}".'

    addresses = [earlier for earlier in history if earlier.is_address]
    speaker_addresses = [earlier for earlier in addresses if earlier.speaker == speech.speaker]
    is_same_speaker = len(speaker_addresses) >= _BASELINE_SPEECHES
    baseline = (speaker_addresses if is_same_speaker else addresses)[-_BASELINE_SPEECHES:]
    if not speech.is_address or len(baseline) < _BASELINE_SPEECHES:
        return None
    word_counts = [earlier.word_count for earlier in baseline]
    length_text = f"{speech.word_count:,} words, where {median(word_counts):,} is usual"
    is_short = speech.word_count < _SHORT_LENGTH_FRACTION * median(word_counts)
    if (
        (is_short or is_same_speaker)
        and not speech.has_closing
        and all(item.has_closing for item in baseline)
    ):
        suffix = f", and has {length_text}" if is_short else ""
        return f"It is missing the closing thanks of the addresses before it{suffix}."
    if (
        is_short
        and is_same_speaker
        and not speech.has_greeting
        and all(item.has_greeting for item in baseline)
    ):
        return f"It is missing the opening greetings of the addresses before it, and has {length_text}."
    if is_same_speaker and speech.word_count < _MIN_LENGTH_FRACTION * min(word_counts):
        return f"It has only {length_text}, so a part may be missing."
    return None


def _detect_speaker_mismatch(speech: StoredSpeech, history: list[StoredSpeech]) -> str | None:
    """Return a quarantine reason if `speech` does not match its labelled speaker in `history`, else None.

    It fails if that speaker's margin is negative and another's is higher by over `BASELINE_MARGIN`; or,
    for an address, if the margin is under half of that and the style and topic distances are significant.
    """
    speaker_history = [earlier for earlier in history if earlier.speaker == speech.speaker]
    recent = {*speaker_history[-_BASELINE_SPEECHES:], *history[-WINDOW_SPEECHES:]}
    window = [earlier.prose for earlier in history if earlier in recent and earlier.prose.is_long_enough]
    reference = select_reference_speeches(speech.speaker, window)
    prose = speech.prose
    if not (reference and prose.is_long_enough) or prose.profile.token_count < _MIN_MISMATCH_TOKENS:
        return None
    margins = compute_margins(prose, window)
    margin = margins.get(speech.speaker, 0)
    nearest_speaker = max(margins, key=margins.__getitem__, default=None)
    if margin < 0 and margins[nearest_speaker] - margin > BASELINE_MARGIN:
        return f"It reads like {nearest_speaker}, and not like {format_speeches(reference)}."
    multiple = MIN_NOISE_MULTIPLE * (1 if margins else 2)
    distances = compute_distances(prose, reference).values()
    is_distant = all(distance.score > multiple * distance.noise for distance in distances)
    if speech.is_address and margin < BASELINE_MARGIN / 2 and is_distant:
        return f"Neither its style nor its subjects are those of {format_speeches(reference)}."
    return None


def _is_foreign_closing(text: str) -> bool:
    """Return whether `text` is short and mostly not English, and so may be a closing formula."""
    words = WORD_PATTERN.findall(text.lower())
    return 1 < len(words) <= _MAX_CLOSING_WORDS and 2 * sum(map(is_english_word, words)) < len(words)
