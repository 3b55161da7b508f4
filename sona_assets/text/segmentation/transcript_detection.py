"""Decide whether a document is a transcript, and which candidate labels follow its convention."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from sona_assets.text.lexicon import is_dictionary_word
from sona_assets.text.normalization import fold_text
from sona_assets.text.segmentation.boilerplate import classify_clerk_line
from sona_assets.text.segmentation.speaker_labels import (
    CROWD_PATTERN,
    HEAD_OF_STATE_PATTERN,
    Evidence,
    Label,
    is_role,
    mentions_office,
    parse_bare_label,
    parse_label,
)

# Labels by paragraph index.
type Labels = dict[int, Label]
type LabelPredicate = Callable[[Label], bool]

_SENTENCE_ENDS = (".", "?", "!", '."')
_MAX_HEADING_LENGTH = 80
# The fraction of a dialogue's characters that may precede its first label.
_MAX_PREAMBLE_FRACTION = 0.1


class Transcript(NamedTuple):
    """A document's turn labels.

    `is_fully_labelled` is False if main-speaker text precedes the first label.
    """

    labels: Labels
    is_fully_labelled: bool


def detect_transcript(paragraphs: list[str], matches_speaker: LabelPredicate | None) -> Transcript:
    """Return the labels that start turns in `paragraphs`.

    `matches_speaker` is None if no speaker is known.
    """
    candidates = _parse_candidates(paragraphs)
    if any(label.day for index, label in candidates.items() if index < 3):
        return Transcript({index: label for index, label in candidates.items() if label.day}, True)

    def is_main(label: Label) -> bool:
        is_president = label.evidence == Evidence.CONCLUSIVE and HEAD_OF_STATE_PATTERN.fullmatch(label.name)
        return bool(is_president or (matches_speaker and matches_speaker(label)))

    if not any(label.delimiter == "period" and is_main(label) for label in candidates.values()):
        candidates = _filter_labels(
            candidates, lambda label: label.delimiter != "period" or bool(CROWD_PATTERN.fullmatch(label.name))
        )
    labels = _filter_by_evidence(candidates, Evidence.CONCLUSIVE)
    labels |= _filter_labels(candidates, lambda label: is_main(label) and label.delimiter != "none")
    dialogue = _find_dialogue(candidates, paragraphs)
    omits_speaker = matches_speaker and not any(map(is_main, dialogue.values()))
    if omits_speaker and not _is_complete_dialogue(dialogue, paragraphs):
        dialogue = {}  # These are subheadings in the main speaker's unlabelled speech.
    labels |= dialogue
    has_convention = bool(dialogue) or any(map(is_main, labels.values())) or _starts_text(labels, paragraphs)
    uses_capitals = has_convention and 2 * len(_filter_labels(labels, _ends_in_capitals)) > len(labels)
    people = _filter_labels(candidates, lambda label: label.evidence == Evidence.PERSON)
    labels |= _filter_labels(people, _ends_in_capitals) if uses_capitals else people
    if uses_capitals:
        labels |= {index: c for index, c in candidates.items() if _is_foreign_label(c, paragraphs[index])}
    if has_convention:
        labels |= _find_interruptions(candidates, labels, is_main)
    else:  # An isolated name with no words after it is a heading.
        labels = {i: c for i, c in labels.items() if c.end < len(paragraphs[i]) or _is_hansard_style(c)}
    names = {label.name for label in labels.values() if label.evidence > Evidence.VOCATIVE}
    labels |= _filter_labels(candidates, lambda label: has_convention and label.name in names)
    is_fully_labelled = _starts_text(labels, paragraphs) or _has_short_preamble(dialogue, paragraphs)
    return Transcript(dict(sorted(labels.items())), is_fully_labelled)


def _parse_candidates(paragraphs: list[str]) -> Labels:
    """Return the candidate labels of `paragraphs`, by index.

    A name without a colon is a candidate if it precedes a sentence at least once.
    """
    introductions = {
        paragraph
        for paragraph, following in pairwise(paragraphs)
        if following.endswith((*_SENTENCE_ENDS, ":")) or len(following) > _MAX_HEADING_LENGTH
    }
    parsed_labels = (
        parse_label(p) or (parse_bare_label(p) if p in introductions else None) for p in paragraphs
    )
    return {index: label for index, label in enumerate(parsed_labels) if label}


def _filter_labels(labels: Labels, predicate: LabelPredicate) -> Labels:
    return {index: label for index, label in labels.items() if predicate(label)}


def _filter_by_evidence(labels: Labels, min_evidence: Evidence) -> Labels:
    return _filter_labels(labels, lambda label: label.evidence >= min_evidence)


def _ends_in_capitals(label: Label) -> bool:
    return label.name[-2:].isupper()


def _is_foreign_label(label: Label, paragraph: str) -> bool:
    """Return whether `label` and its `paragraph` are not English. Hansard translates an office's name."""
    words = re.findall(r"[^\W\d]+", paragraph[:200])
    is_upper_case = label.name.isupper() and label.delimiter == "colon" and label.end < len(paragraph)
    return is_upper_case and 2 * sum(map(is_dictionary_word, words)) < len(words)


def _is_hansard_style(label: Label) -> bool:
    """Return whether `label` mixes cases like "The SPEAKER" and "Mr I LUNE"."""
    return label.evidence == Evidence.CONCLUSIVE and not label.name.isupper() and _ends_in_capitals(label)


def _starts_text(labels: Labels, paragraphs: list[str]) -> bool:
    """Return whether only titles, or the clerk's opening of a sitting, precede the first of `labels`."""
    preamble = paragraphs[: min(labels, default=0)]
    has_prose = any(paragraph.endswith(_SENTENCE_ENDS) for paragraph in preamble)
    return bool(labels) and (not has_prose or "opening" in map(classify_clerk_line, preamble))


def _has_short_preamble(labels: Labels, paragraphs: list[str]) -> bool:
    preamble = paragraphs[: min(labels, default=len(paragraphs))]
    return sum(map(len, preamble)) < _MAX_PREAMBLE_FRACTION * sum(map(len, paragraphs))


def _find_dialogue(candidates: Labels, paragraphs: list[str]) -> Labels:
    """Return the largest subset of `candidates` that share a delimiter and whose names alternate."""
    delimiter_groups = [("colon", "dash"), ("line", "none")]
    groups = [{i: c for i, c in candidates.items() if c.delimiter in group} for group in delimiter_groups]
    dialogue = max((_select_participants(group, paragraphs) for group in groups), key=len)
    # Subheadings inside the turns of a Hansard are not a second convention.
    return {} if _starts_text(_filter_labels(candidates, _is_hansard_style), paragraphs) else dialogue


def _select_participants(candidates: Labels, paragraphs: list[str]) -> Labels:
    """Return the `candidates` that resemble the recurring ones, or none if they form no dialogue."""
    counts = Counter(fold_text(label.name) for label in candidates.values())
    recurring_labels = _filter_labels(candidates, lambda label: counts[fold_text(label.name)] > 1)
    recurring_labels = _filter_by_evidence(recurring_labels, Evidence.WORD)
    # Dictionary words, as in "Customer:" and "Agent:", count only if such a label opens the text.
    if not (_starts_text(recurring_labels, paragraphs) and 4 * len(recurring_labels) > len(paragraphs)):
        recurring_labels = _filter_by_evidence(recurring_labels, Evidence.NAME)
    name_labels = _filter_by_evidence(candidates, Evidence.NAME) | recurring_labels
    if not _is_dialogue(name_labels, recurring_labels, paragraphs):
        return {}

    def get_style(index: int) -> tuple[bool, bool, bool]:
        label = candidates[index]
        return label.name.isupper(), " " in label.name, paragraphs[index][label.end :][:1].islower()

    styles = set(map(get_style, recurring_labels or name_labels))
    has_upper_case_names = all(style[0] for style in styles)

    def follows_convention(index: int, label: Label) -> bool:
        if label.evidence >= Evidence.FULL_NAME:
            return label.name.isupper() or not has_upper_case_names
        if label.evidence == Evidence.VOCATIVE:  # "Mr Speaker" presides in the British Hansard.
            return mentions_office(label.name) and label.name.isupper() == has_upper_case_names
        is_name = label.evidence == Evidence.NAME or not all(map(is_dictionary_word, label.name.split()))
        return is_role(label.name) or (is_name and get_style(index) in styles)

    return recurring_labels | {i: label for i, label in candidates.items() if follows_convention(i, label)}


def _is_dialogue(name_labels: Labels, recurring_labels: Labels, paragraphs: list[str]) -> bool:
    """Return whether the `name_labels` of `paragraphs` form a dialogue of at least two speakers.

    They do if the names recur, as in `recurring_labels`; cover most paragraphs; or are full personal names.
    """
    if _count_names(name_labels) < 2:
        return False
    first_label = name_labels[min(name_labels)]
    starts_text = _starts_text(name_labels, paragraphs)
    is_early = starts_text or _has_short_preamble(name_labels, paragraphs)
    # A name without a delimiter may be a running header, so two such names must recur.
    has_repeats = first_label.delimiter != "none" or _count_names(recurring_labels) > 1
    if is_early and min(name_labels) in recurring_labels and has_repeats:
        return True
    if _count_names(recurring_labels) > 1 and 4 * len(recurring_labels) > len(paragraphs):
        return True
    if is_early and first_label.evidence >= Evidence.FULL_NAME:
        full_names = _filter_by_evidence(name_labels, Evidence.FULL_NAME)
        people = _filter_labels(full_names, lambda label: _resembles_person(label, first_label))
        has_two_people = _count_names(people | {min(name_labels): first_label}) > 1
        return has_two_people or (_count_names(full_names) > 1 and _covers_text(full_names, paragraphs))
    return starts_text and first_label.delimiter != "none" and _covers_text(name_labels, paragraphs)


def _resembles_person(label: Label, first_label: Label) -> bool:
    """Return whether `label` is a punctuated personal name in the same letter case as `first_label`."""
    is_person = label.evidence >= Evidence.PERSON or not is_dictionary_word(label.name.split()[-1])
    return is_person and label.delimiter != "none" and label.name.isupper() == first_label.name.isupper()


def _is_complete_dialogue(dialogue: Labels, paragraphs: list[str]) -> bool:
    """Return whether `dialogue` starts `paragraphs`, and either has two speakers or covers most of them.

    A speaker is a name that recurs or is a full name.
    """
    counts = Counter(label.name for label in dialogue.values())
    speakers = _filter_labels(dialogue, lambda c: counts[c.name] > 1 or c.evidence >= Evidence.FULL_NAME)
    has_two_speakers = _count_names(_filter_labels(speakers, lambda label: label.delimiter != "none")) > 1
    return _starts_text(dialogue, paragraphs) and (has_two_speakers or _covers_text(dialogue, paragraphs))


def _covers_text(labels: Labels, paragraphs: list[str]) -> bool:
    """Return whether `labels` cover two thirds of `paragraphs`. A label with no words covers the next one."""
    covered_count = sum(1 + (label.end == len(paragraphs[index])) for index, label in labels.items())
    return 3 * covered_count >= 2 * len(paragraphs)


def _count_names(labels: Labels) -> int:
    return len({fold_text(label.name) for label in labels.values()})


def _find_interruptions(candidates: Labels, labels: Labels, is_main: LabelPredicate) -> Labels:
    """Return the `candidates` after which `labels` names the previous speaker again.

    Such a repeated label implies that the candidate started a turn.
    """
    interruptions: Labels = {}
    previous_label = None
    pending_labels: Labels = {}
    for index, label in candidates.items():
        if index not in labels:
            is_name = label.evidence >= Evidence.NAME or mentions_office(label.name)
            pending_labels = {index: label} if is_name and label.delimiter != "none" else pending_labels
            continue
        resumes_main_speaker = is_main(label) and (previous_label is None or is_main(previous_label))
        if resumes_main_speaker or (previous_label and previous_label.name == label.name):
            interruptions |= pending_labels
        previous_label = label
        pending_labels = {}
    return interruptions
