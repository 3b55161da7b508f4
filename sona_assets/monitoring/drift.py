"""Detect and explain style and topic drift in each speech, from earlier speeches only."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from math import inf, sqrt
from statistics import median
from typing import Any

import numpy as np

from sona_assets.monitoring.stylometry import (
    MIN_SPEECH_WORDS,
    RateShift,
    Speech,
    compute_distances,
    compute_margins,
    format_speeches,
)
from sona_assets.package_data import read_reference_words
from sona_assets.runtime import log_progress
from sona_assets.storage.cache import Cache
from sona_assets.text.formatting import format_list
from sona_assets.text.lexicon import get_pos_tag
from sona_assets.text.tokenization import is_word
from sona_assets.versioning import compute_code_version, compute_digest

# By measure: its values in the earlier speeches that had no change of speaker.
Baselines = defaultdict[str, list[float]]

WINDOW_SPEECHES = 20
_REFERENCE_SPEECHES = 3
_BASELINE_SPEECHES = 30
# The prior margin, measured on SONA and the US addresses before 1913. It is weighted as three speeches.
BASELINE_MARGIN = 0.38
# Fractions of the baseline margin: the previous speaker's minimum, and another speaker's maximum.
_MIN_MARGIN_FRACTION = 0.4
_RETURNING_MARGIN_FRACTION = 0.5
# Rates must differ by two standard errors. A distance is squared and excludes the noise: 2**2 - 1 = 3.
MIN_NOISE_MULTIPLE = 3
# A distance must also be this multiple of the 0.9 quantile of its baseline.
_BASELINE_MULTIPLES = {"style": 1.3, "topic": 2.5}

# An explanation reports a change only if it exceeds this z-score, and the ratio for its kind.
_MIN_Z_SCORE = 3.5
_MIN_RATE_RATIO = 1.6
_MIN_LENGTH_RATIO = 1.15
_MIN_NOUN_RATIO = 4
_MAX_REPORTED_CHANGES = 2
_SUMMARY_SUBJECTS = {"style": "style is", "topic": "topics are", "style topic": "style and topics are"}
# Each style marker's description, and a predicate for its tokens.
_STYLE_MARKERS: dict[str, Callable[[str], bool]] = {
    'says "I" and "my"': {"i", "my", "me"}.__contains__,
    'says "we" and "our"': {"we", "our", "us"}.__contains__,
    'says "you"': {"you", "your"}.__contains__,
    'says "must"': "must".__eq__,
    'says "should"': "should".__eq__,
    'says "shall"': "shall".__eq__,
    'promises with "will"': {"will", "'ll"}.__contains__,
    "uses contractions": {"'t", "'re", "'ve", "'ll", "'d", "'m"}.__contains__,
    "asks questions": "?".__eq__,
    "exclaims": "!".__eq__,
    "gives figures": lambda token: token[0].isdigit(),
}


@dataclass(frozen=True)
class DriftScore:
    score: float
    threshold: float

    @classmethod
    def from_unrounded(cls, score: float, threshold: float) -> DriftScore:
        return cls(round(score, 3), round(threshold, 3))

    @property
    def is_drifted(self) -> bool:
        return self.score > self.threshold


@dataclass(frozen=True)
class DriftResult:
    """A speech's `style` and `topic` scores, which are absent if it is too short, and their explanation.

    `measures` are added to the baselines if the speech has the same speaker as the previous one.
    """

    speech_id: str
    reason: str
    compared_with: list[str] = field(default_factory=list)
    scores: dict[str, DriftScore] = field(default_factory=dict)
    measures: dict[str, float] = field(default_factory=dict)

    @property
    def is_alert(self) -> bool:
        return any(score.is_drifted for score in self.scores.values())

    def to_row(self) -> dict[str, Any]:
        """Return the columns of the table `drift` that need no model."""
        row: dict[str, Any] = {
            "speech_id": self.speech_id,
            "is_alert": self.is_alert,
            "reason": self.reason,
            "compared_with": self.compared_with,
        }
        for drift_type in ("style", "topic"):
            score = self.scores.get(drift_type)
            row[f"{drift_type}_score"] = score and score.score
            row[f"{drift_type}_threshold"] = score and score.threshold
        return row


def detect_drift(speeches: list[Speech], cache: Cache | None = None) -> dict[str, DriftResult]:
    """Return a result for each of `speeches` after the first, cached by its content and history."""
    results = {}
    history: list[Speech] = []
    history_key = compute_code_version(detect_drift)
    baselines: Baselines = defaultdict(list)
    for index, speech in enumerate(log_progress(speeches, "speeches checked for drift")):
        key = compute_digest(history_key, speech.version, speech.topics)
        if index:
            compute = partial(_score_speech, speech, history, baselines)
            results[speech.id] = (
                cache.get_or_compute(f"verdicts/{speech.id}", key, compute) if cache else compute()
            )
        if speech.is_long_enough and not speech.is_quarantined:
            # The speech's speaker label affects only the results of later speeches.
            if history and speech.speaker == history[-1].speaker:
                for measure, value in results[speech.id].measures.items():
                    baselines[measure].append(value)
            history_key = key
            history.append(speech)
    return results


def select_reference_speeches(speaker: str | None, speeches: list[Speech]) -> list[Speech]:
    return [speech for speech in speeches if speech.speaker == speaker][-_REFERENCE_SPEECHES:]


def _score_speech(speech: Speech, history: list[Speech], baselines: Baselines) -> DriftResult:
    """Compare `speech` with the eligible earlier speeches in `history`, without reading `speech.speaker`."""
    if not (speech.is_long_enough and history):
        subject = "The earlier texts are" if speech.is_long_enough else "This text is"
        return DriftResult(
            speech.id, f"{subject} too short to judge: that takes about {MIN_SPEECH_WORDS} words."
        )
    previous_speaker = history[-1].speaker
    margins = compute_margins(speech, history[-WINDOW_SPEECHES:])
    median_margin = median([*baselines["margin"][-WINDOW_SPEECHES:], *[BASELINE_MARGIN] * 3])
    nearest_speaker = max(margins, key=margins.__getitem__, default=previous_speaker)
    is_returning_speaker = (
        nearest_speaker != previous_speaker
        and margins[nearest_speaker] > _RETURNING_MARGIN_FRACTION * median_margin
        and len(select_reference_speeches(nearest_speaker, history)) > 1
    )
    reference = select_reference_speeches(
        nearest_speaker if is_returning_speaker else previous_speaker, history
    )
    distances = compute_distances(speech, reference)
    scores: dict[str, DriftScore] = {}
    for name, distance in distances.items():
        baseline = float(np.quantile(baselines[name][-_BASELINE_SPEECHES:] or [0], 0.9))
        threshold = max(_BASELINE_MULTIPLES[name] * baseline, MIN_NOISE_MULTIPLE * distance.noise)
        scores[name] = DriftScore.from_unrounded(distance.score, threshold)
    measures = {} if is_returning_speaker else {name: distance.score for name, distance in distances.items()}
    if margins:
        # With only one or two other speeches a margin can be very large, which must not set the baseline.
        measures["margin"] = min(margins[previous_speaker], 2 * BASELINE_MARGIN)
        threshold = 1 - _MIN_MARGIN_FRACTION * median_margin / BASELINE_MARGIN
        scores["style"] = DriftScore.from_unrounded(1 - measures["margin"] / BASELINE_MARGIN, threshold)
    else:  # with no other speaker there is no margin, so the distance is rescaled to its range
        threshold = 1 - _MIN_MARGIN_FRACTION
        ratio = scores["style"].score / scores["style"].threshold
        scores["style"] = DriftScore.from_unrounded(ratio * threshold, threshold)

    drift_types = [name for name, score in scores.items() if score.is_drifted]
    reference_label = format_speeches(reference)
    if is_returning_speaker:
        summary = f"It reads more like {reference_label} than like {previous_speaker}, who spoke last."
    elif drift_types:
        summary = f"Its {_SUMMARY_SUBJECTS[' '.join(drift_types)]} unusually far from {reference_label}."
    else:
        summary = f"Its style and topics differ from {reference_label} no more than is usual."
    details = list(_describe_style_changes(speech, reference)) if "style" in drift_types else []
    if drift_types:
        shifts = distances["topic"].shifts if "topic" in drift_types else []
        details += _describe_topic_changes(speech, reference, shifts)
    reference_ids = [earlier.id for earlier in reference]
    return DriftResult(speech.id, " ".join([summary, *details]), reference_ids, scores, measures)


def _describe_style_changes(speech: Speech, reference: list[Speech]) -> Iterator[str]:
    """Yield a sentence on sentence length and one on style markers, for each that changed significantly."""
    samples = [speech], reference
    current, earlier = (
        np.array([text.count(" ") + 1 for item in sample for text in item.normalized_texts])
        for sample in samples
    )
    shorter, longer = sorted([current.mean(), earlier.mean()])
    standard_error = sqrt(current.var() / len(current) + earlier.var() / len(earlier))
    if longer > _MIN_LENGTH_RATIO * shorter and longer - shorter > _MIN_Z_SCORE * standard_error:
        direction = "longer" if current.mean() == longer else "shorter"
        yield f"Its sentences are {direction}: {current.mean():.0f} words against {earlier.mean():.0f}."

    token_counts = list(map(_count_tokens, samples))

    def count_matches(predicate: Callable[[str], bool]) -> list[int]:
        return [sum(counts[token] for token in filter(predicate, counts)) for counts in token_counts]

    marker_counts = {marker: count_matches(predicate) for marker, predicate in _STYLE_MARKERS.items()}
    if changes := _find_rate_changes(marker_counts, count_matches(is_word))[:_MAX_REPORTED_CHANGES]:
        yield f"It {', and '.join(f'{marker} {_format_ratio(ratio)}' for marker, ratio in changes)}."


def _describe_topic_changes(
    speech: Speech, reference: list[Speech], shifts: list[RateShift]
) -> Iterator[str]:
    """Yield a sentence on the named topics that rose and fell, with the nouns in `shifts` as a fallback."""
    counts = {
        topic: [count, sum(earlier.topics.get(topic, 0) for earlier in reference)]
        for topic, count in speech.topics.items()
    }
    changes = _find_rate_changes(
        counts, [len(speech.texts), sum(len(earlier.texts) for earlier in reference)]
    )
    filler_words = read_reference_words("filler_words")
    nouns = [
        shift
        for shift in shifts
        if get_pos_tag(shift.word)[:2] in ("NN", "")
        and filler_words.isdisjoint([shift.word, shift.word[:-1]])
    ]
    fallbacks = {
        "more": [f'"{noun.word}"' for noun in nouns if noun.current > _MIN_NOUN_RATIO * noun.reference],
        "less": [f'"{noun.word}"' for noun in nouns if noun.reference > _MIN_NOUN_RATIO * noun.current],
    }
    clauses = []
    for direction, words in fallbacks.items():
        topics = [
            topic[0].lower() + topic[1:] for topic, ratio in changes if (ratio > 1) == (direction == "more")
        ]
        if subjects := topics[:_MAX_REPORTED_CHANGES] or words[: _MAX_REPORTED_CHANGES + 1]:
            text = ", and on ".join(subjects) if " and " in "".join(subjects) else format_list(subjects)
            clauses.append(f"{direction} on {text}")
    if clauses:
        yield f"It says {'; and '.join(clauses)}."


def _count_tokens(speeches: list[Speech]) -> Counter[str]:
    counts = Counter[str]()
    for speech in speeches:
        counts.update(dict(zip(speech.tokens.words, np.bincount(speech.tokens.ids).tolist(), strict=True)))
    return counts


def _find_rate_changes(counts: dict[str, list[int]], totals: list[int]) -> list[tuple[str, float]]:
    """Return the name and rate ratio of each large, significant change, by descending binomial z-score.

    `totals` and each value of `counts` hold the current count, then the reference count.
    """
    changes = []
    fraction = totals[0] / max(1, sum(totals))
    for name, (current, reference) in counts.items():
        total = current + reference
        z_score = abs(current - fraction * total) / sqrt(total * fraction * (1 - fraction) + 1)
        ratio = current * totals[1] / (reference * totals[0]) if reference * totals[0] else inf
        if z_score > _MIN_Z_SCORE and not 1 / _MIN_RATE_RATIO < ratio < _MIN_RATE_RATIO:
            changes.append((-z_score, name, ratio))
    return [(name, ratio) for _, name, ratio in sorted(changes)]


def _format_ratio(ratio: float) -> str:
    if ratio in (0, inf):
        return "for the first time" if ratio else "not at all"
    if ratio > 1:
        return f"{ratio:.1f} times as often" if ratio < 3 else f"{ratio:.0f} times as often"
    return f"{1 - ratio:.0%} less often"
