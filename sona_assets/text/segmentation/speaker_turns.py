"""Assign each paragraph of a speech, transcript or chat to a speaker's turn, or to no speaker."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from sona_assets.package_data import read_reference_table
from sona_assets.text.normalization import extract_asides, fold_text
from sona_assets.text.person_names import OFFICES, parse_name
from sona_assets.text.segmentation.boilerplate import FIRST_PERSON_PATTERN, classify_clerk_line
from sona_assets.text.segmentation.speaker_labels import CROWD_PATTERN, HEAD_OF_STATE_PATTERN, Label
from sona_assets.text.segmentation.transcript_detection import Transcript, detect_transcript

_MAX_INTERJECTION_LENGTH = 200


class Turn(NamedTuple):
    """The speaker labels of a paragraph.

    `label` is the paragraph's own prefix, and `active_label` is the label that started its turn. Both are
    None for a clerk's line.
    """

    label: Label | None
    active_label: Label | None
    is_main_speaker: bool


_CLERK_TURN = Turn(None, None, is_main_speaker=False)


def find_turns(paragraphs: list[str], speaker: str | None = None) -> list[Turn]:
    """Return a turn for each of `paragraphs`. Unlabelled text is assigned to `speaker`, the main speaker."""
    matches_speaker = partial(_matches_speaker, speaker=speaker) if speaker else None
    transcript = detect_transcript(paragraphs, matches_speaker)
    return list(_assign_turns(paragraphs, transcript, _find_main_names(paragraphs, transcript, speaker)))


def _matches_speaker(label: Label, speaker: str | None) -> bool:
    """Return whether `label` denotes `speaker` by name, initials, portfolio or office holder."""
    if not speaker:
        return False
    name = parse_name(speaker)
    initials = "".join(part[0] for part in (*name.given, name.surname) if part).upper()
    key = fold_text(label.name).removeprefix("the")
    is_portfolio = " of " in label.name.lower() and key in map(fold_text, speaker.split(","))
    return (
        key == fold_text(speaker).removeprefix("the")
        or is_portfolio
        or (bool(name.given) and label.name == initials)
        or any(parse_name(text).is_compatible_with(name) for text in (label.name, label.office_holder))
    )


def _find_main_names(paragraphs: list[str], transcript: Transcript, speaker: str | None) -> set[str]:
    """Return the label names in `transcript` that denote `speaker`.

    Labels are matched by name, or else by office. If neither matches, the dominant speaker is used.
    """
    labels = [label for label in transcript.labels.values() if not CROWD_PATTERN.fullmatch(label.name)]
    names = {label.name for label in labels}
    matches = {label.name for label in labels if _matches_speaker(label, speaker)} | (names & {"A", "Answer"})
    presidents = set(filter(HEAD_OF_STATE_PATTERN.fullmatch, names))
    offices = {title for name in [*matches, speaker or ""] for title in parse_name(name).titles} & OFFICES
    if offices and offices != {"president"}:
        holders = {n for n in names if set(parse_name(n).titles) == offices and not parse_name(n).surname}
        return matches | (holders if len(holders) == 1 else set())
    if matches:
        return matches | presidents if offices else matches
    is_president = presidents and (offices or _may_be_president(speaker))
    if is_president or not (names and transcript.is_fully_labelled):
        return presidents
    lengths = Counter[str]()
    for paragraph, turn in zip(paragraphs, _assign_turns(paragraphs, transcript, set()), strict=True):
        if turn.active_label:
            lengths[turn.active_label.name] += len(paragraph)
    # A `speaker` without a title may instead be a minister with the longest turns.
    if presidents:
        dominant_name = max(lengths, key=lengths.__getitem__, default="")
        return set() if "minister" in parse_name(dominant_name).titles else presidents
    (name, length), (_, second_length) = [*lengths.most_common(2), ("", 0), ("", 0)][:2]
    is_dominant = 2 * length > lengths.total() or length > 2 * second_length
    return {name} if not speaker or (is_dominant and not parse_name(name).surname) else set()


def _may_be_president(speaker: str | None) -> bool:
    full_names = (row["full_name"] for row in read_reference_table("terms"))
    return not speaker or any(parse_name(speaker).is_compatible_with(parse_name(name)) for name in full_names)


def _assign_turns(paragraphs: list[str], transcript: Transcript, main_names: set[str]) -> Iterator[Turn]:
    """Yield the turn of each of `paragraphs`.

    A turn lasts until the next label or procedural decision. An interjection is one paragraph.
    """
    labels = transcript.labels
    next_labels = {index: labels[next_index] for index, next_index in pairwise(labels)}
    is_labelled = transcript.is_fully_labelled
    has_opening = is_labelled and "opening" in map(classify_clerk_line, paragraphs[: min(labels, default=0)])
    current = _CLERK_TURN if has_opening else Turn(None, None, is_main_speaker=True)
    last_turn = current
    interjection = None
    is_adjourned = is_appendix = False
    for index, paragraph in enumerate(paragraphs):
        label = None if is_appendix else labels.get(index)
        if label:
            turn = Turn(label, label, label.name in main_names)
            is_labelled = is_labelled or turn.is_main_speaker
            is_adjourned = False
            interjection = None
            next_label = next_labels.get(index)
            if turn.is_main_speaker or not _is_interjection(
                label, paragraph, next_label, main_names, is_labelled
            ):
                current = last_turn = turn._replace(label=None)
            elif label.end == len(paragraph):
                interjection = turn._replace(label=None)
            yield turn
            continue
        event = classify_clerk_line(paragraph)
        if event == "adjournment" and (labels or _precedes_heading(paragraphs, index)):
            current = last_turn = _CLERK_TURN
            is_adjourned = True
        elif event == "opening":
            is_adjourned = is_appendix = False
        elif is_labelled and (event == "decision" or _starts_item(paragraphs, index)):
            current = _CLERK_TURN
        elif is_adjourned and not event and paragraph.endswith("."):
            is_appendix = True  # A label inside a tabled report starts no turn.
        elif FIRST_PERSON_PATTERN.search(paragraph):  # The clerk never says "I" or "we".
            current = last_turn
        is_clerk_line = event == "adjournment" or (event and (is_labelled or event == "note"))
        yield _CLERK_TURN if is_clerk_line else interjection or current
        interjection = None


def _is_interjection(
    label: Label, paragraph: str, next_label: Label | None, main_names: set[str], is_labelled: bool
) -> bool:
    if label.day or (is_labelled and label.end == len(paragraph) and not CROWD_PATTERN.fullmatch(label.name)):
        return False
    if label.delimiter == "period" or CROWD_PATTERN.fullmatch(label.name):
        return True
    if next_label:
        return not is_labelled and next_label.name not in main_names
    return not is_labelled or (paragraph.endswith("!") and len(paragraph) < _MAX_INTERJECTION_LENGTH)


def _starts_item(paragraphs: list[str], index: int) -> bool:
    """Return whether paragraph `index` is the parenthesised subtitle of an item of business in Hansard."""
    paragraph = paragraphs[index]
    is_subtitle = paragraph.startswith("(") and paragraph.endswith(")") and not extract_asides(paragraph)[1]
    return is_subtitle and index > 0 and paragraphs[index - 1].isupper()


def _precedes_heading(paragraphs: list[str], index: int) -> bool:
    return any(paragraph.isupper() for paragraph in paragraphs[index + 1 : index + 3])
