"""Decide when to abstain: vocabulary coverage of a text, and open-set speaker verification of a passage.

Verification compares a passage with held-out passages of the predicted speaker. Its weights and thresholds
were selected on development data: each speaker of SONA and of the demo left out in turn, de Klerk and
Motlanthe, the US addresses, the budget speech of 2006, and ten model-written speeches of other officials.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple
from unicodedata import category

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from sona_assets.modelling.evaluation.splits import (
    N_FOLDS,
    Dataset,
    assign_contiguous_folds,
    assign_stratified_group_folds,
)
from sona_assets.modelling.features.ngrams import (
    RowIndices,
    build_pooling_matrix,
    count_words,
    split_by_length,
)
from sona_assets.modelling.inference.reason_codes import ANOTHER_LANGUAGE, TOO_SHORT, UNLIKE_ANY_SPEAKER
from sona_assets.modelling.inference.speaker_profiles import (
    Measure,
    PassageCounts,
    SpeakerProfiles,
    split_at_sentence_boundaries,
)
from sona_assets.text.lexicon import is_english_word
from sona_assets.text.tokenization import Tokens, is_word

_MIN_KNOWN_FRACTION = 0.7
_MIN_WORDS = 3
_MIN_DOCUMENT_FREQUENCY = 3
# The measures of a shorter text vary too much to separate speakers.
MIN_VERIFIED_TOKENS = 70
# In tokens, about evenly spaced on a log scale. Statistics are interpolated between them.
_CALIBRATION_LENGTHS = (MIN_VERIFIED_TOKENS, 250, 700, 2_000)
# A shorter remainder of a speech is not used as a calibration passage.
_MIN_LENGTH_FRACTION = 0.7
# A length with fewer held-out passages has no usable standard deviation, and is not calibrated.
_MIN_CALIBRATION_PASSAGES = 10
# The unit of document frequency, so that an n-gram repeated within one topic counts once.
_DOCUMENT_TOKENS = 650
# A single sentence is verified only if it is long, so sentence length is tested only from this many
# sentences.
_MIN_SENTENCES_FOR_LENGTH = 3
# Relative to the likelihood ratio; rounded from a logistic regression of speakers against impostors.
_COVERAGE_WEIGHT = 0.5
# In standard deviations. A typical style is no evidence for a speaker, so only the excess over this counts.
_STYLE_TOLERANCE = 1.0
# A z-score that under 1% of normally distributed passages fall below.
_MIN_REGISTER_Z_SCORE = -2.5
# `_MIN_REGISTER_Z_SCORE` plus 0.75, the amount by which the final profiles' coverage exceeds the folds'.
_MIN_COVERAGE_Z_SCORE = -1.75
# The minimum score by length in tokens, interpolated between the two. Impostors score closer to the speaker
# in a short passage, so it must score higher. On SONA these accept about two thirds of the speakers' 300-word
# passages and five sixths of their 600-word passages.
_MIN_SCORE_BY_LENGTH = {400: -0.75, 650: -1.9}


def build_known_vocabulary(tokens: Tokens) -> frozenset[str]:
    """Return the words in at least three texts of `tokens`. An English corpus counts only English texts."""
    presence = _build_presence_matrix(tokens)
    word_counts, english_counts = (presence @ _apply_predicates(tokens, is_word, is_english_word)).T
    is_english = english_counts >= _MIN_KNOWN_FRACTION * word_counts
    counts = (is_english | (is_english.mean() < 0.5)) @ presence
    return frozenset(filter(is_word, compress(tokens.words, counts >= _MIN_DOCUMENT_FREQUENCY)))


def check_vocabulary_coverage(tokens: Tokens, vocabulary: frozenset[str]) -> NDArray:
    """Return an abstention reason or None per text of `tokens`, by its distinct words in `vocabulary`."""
    presence_matrix = _build_presence_matrix(tokens)
    word_counts, known_counts = (
        presence_matrix @ _apply_predicates(tokens, str.isalpha, vocabulary.__contains__)
    ).T
    reasons = np.where(known_counts < _MIN_WORDS, TOO_SHORT, np.full(len(word_counts), None))
    if len(rows := np.flatnonzero((known_counts == 0) & (word_counts < _MIN_WORDS))):
        reasons[rows[_has_unspaced_words(tokens.select_rows(rows))]] = ANOTHER_LANGUAGE
    oov_rows = np.flatnonzero(
        (known_counts < _MIN_KNOWN_FRACTION * word_counts) & (word_counts >= _MIN_WORDS)
    )
    if len(oov_rows):  # the lexicon is loaded only in this case
        oov_tokens = tokens.select_rows(oov_rows)
        is_recognised = _apply_predicates(
            oov_tokens, lambda word: word in vocabulary or is_english_word(word)
        )
        is_english = (_build_presence_matrix(oov_tokens) @ is_recognised)[
            :, 0
        ] >= _MIN_KNOWN_FRACTION * word_counts[oov_rows]
        reasons[oov_rows] = np.where(is_english, UNLIKE_ANY_SPEAKER, ANOTHER_LANGUAGE)
    return reasons


def _has_unspaced_words(tokens: Tokens) -> NDArray[np.bool_]:
    """Return whether each text has a long run of caseless letters, as in scripts without spaces."""
    is_unspaced = _apply_predicates(tokens, lambda word: len(word) > _MIN_WORDS and category(word[0]) == "Lo")
    return (count_words(tokens) @ is_unspaced)[:, 0] > 0


def _build_presence_matrix(tokens: Tokens) -> csc_array:
    presence = count_words(tokens).tocsc()  # this sorts the indices in linear time
    presence.sum_duplicates()
    presence.data[:] = 1
    return presence


def _apply_predicates(tokens: Tokens, *predicates: Callable[[str], bool]) -> NDArray[np.bool_]:
    """Return `predicates` of each of `tokens.words`, with shape (n_word_types, n_predicates)."""
    return np.column_stack([np.fromiter(map(predicate, tokens.words), bool) for predicate in predicates])


class Verification(NamedTuple):
    """The verification result of each passage.

    `is_outlier` marks a passage that is rejected because a single measure exceeds its limit.
    """

    is_accepted: NDArray[np.bool_]
    is_outlier: NDArray[np.bool_]


class Verifier:
    def __init__(self, dataset: Dataset, tokens: Tokens) -> None:
        """Fit the profiles and calibrate them by cross-validation. `tokens` are of `dataset.texts`."""
        sentences, text_indices = split_at_sentence_boundaries(tokens)
        counts = PassageCounts.from_sentences(sentences)
        lengths = sentences.lengths
        labels = dataset.labels[text_indices]
        folds = _assign_folds(dataset)[text_indices]
        speaker_count = len(dataset.speakers)

        # A block is one speaker's sentences in one fold.
        order = np.lexsort((dataset.effective_groups[text_indices], labels, folds))
        blocks = np.split(order, np.flatnonzero(np.diff(folds[order] * speaker_count + labels[order])) + 1)
        document_rows = _split_blocks(blocks, lengths, _DOCUMENT_TOKENS, min_length=1)
        documents = counts.sum_rows(document_rows)
        document_starts = _get_first_rows(document_rows)

        def fit_profiles(is_training: NDArray[np.bool_]) -> SpeakerProfiles:
            by_speaker = [
                np.flatnonzero((is_training & (labels == speaker))[document_starts])
                for speaker in range(speaker_count)
            ]
            return SpeakerProfiles(documents, build_pooling_matrix(by_speaker, len(document_rows)))

        held_out = defaultdict(list)
        for fold in np.unique(folds):
            profiles = fit_profiles(folds != fold)
            test_blocks = [block for block in blocks if folds[block[0]] == fold]
            for length in _CALIBRATION_LENGTHS:
                passage_rows = _split_blocks(test_blocks, lengths, length, _MIN_LENGTH_FRACTION * length)
                speakers = labels[_get_first_rows(passage_rows)]
                measures = profiles.measure_passages(counts.sum_rows(passage_rows), speakers)
                held_out[length].append((speakers, measures))

        self._profiles = fit_profiles(np.ones(len(labels), bool))
        self._statistics: dict[int, NDArray] = {}
        for length, fold_results in held_out.items():
            speakers, measures = map(np.concatenate, zip(*fold_results, strict=True))
            if len(speakers) >= _MIN_CALIBRATION_PASSAGES:
                self._statistics[length] = _fit_statistics(speakers, measures, speaker_count)

    def verify_passages(
        self, tokens: Tokens, passages: Sequence[RowIndices], speakers: NDArray
    ) -> Verification:
        """Test each of `passages`, a group of rows of `tokens`, against the speaker index in `speakers`.

        A passage under `MIN_VERIFIED_TOKENS` is accepted, as is any if the corpus was too small to calibrate.
        """
        lengths = build_pooling_matrix(passages, len(tokens.lengths)) @ tokens.lengths
        z_scores = np.zeros((len(passages), len(Measure)))
        verified_indices = np.flatnonzero(lengths >= MIN_VERIFIED_TOKENS)
        if self._statistics and len(verified_indices):
            verified_passages = [passages[index] for index in verified_indices.tolist()]
            z_scores[verified_indices] = self._compute_z_scores(
                tokens, verified_passages, speakers[verified_indices]
            )
        is_outlier = z_scores[:, Measure.COVERAGE] < _MIN_COVERAGE_Z_SCORE
        is_outlier |= z_scores[:, Measure.REGISTER] < _MIN_REGISTER_Z_SCORE
        min_scores = np.interp(lengths, list(_MIN_SCORE_BY_LENGTH), list(_MIN_SCORE_BY_LENGTH.values()))
        return Verification((_combine_z_scores(z_scores) >= min_scores) & ~is_outlier, is_outlier)

    def _compute_z_scores(self, tokens: Tokens, passages: Sequence[RowIndices], speakers: NDArray) -> NDArray:
        """Return the z-scores of `passages` against `speakers`, with shape (n_passages, n_measures).

        The measures depend on length. A passage over the longest calibrated length is therefore split into
        equal windows, and gets the length-weighted mean of their z-scores.
        """
        sentences, text_indices = split_at_sentence_boundaries(tokens)
        lengths = sentences.lengths
        text_starts = text_indices.searchsorted(np.arange(len(tokens.lengths) + 1))
        windows: list[RowIndices] = []
        passage_windows: list[RowIndices] = []
        for passage in passages:
            rows = np.concatenate([np.arange(text_starts[text], text_starts[text + 1]) for text in passage])
            length = lengths[rows].sum()
            window_count = math.ceil(length / max(self._statistics))
            split_rows = split_by_length(rows, lengths, length / window_count) if window_count > 1 else [rows]
            passage_windows.append(len(windows) + np.arange(len(split_rows)))
            windows += split_rows

        counts = PassageCounts.from_sentences(sentences).sum_rows(windows)
        window_lengths = np.maximum(build_pooling_matrix(windows, len(lengths)) @ lengths, 1)
        window_speakers = np.repeat(speakers, list(map(len, passage_windows)))
        means, deviations = self._interpolate_statistics(window_lengths, window_speakers)
        z_scores = (self._profiles.measure_passages(counts, window_speakers) - means) / deviations
        z_scores[counts.sentence_counts < _MIN_SENTENCES_FOR_LENGTH, Measure.SENTENCE_LENGTH] = 0
        pooling_matrix = build_pooling_matrix(passage_windows, len(windows))
        return (
            pooling_matrix @ (z_scores * window_lengths[:, None]) / (pooling_matrix @ window_lengths)[:, None]
        )

    def _interpolate_statistics(self, lengths: NDArray, speakers: NDArray) -> NDArray:
        """Return the means and standard deviations at `lengths`, in shape (2, n_passages, n_measures)."""
        log_lengths = np.log(list(self._statistics))
        statistics = np.array(list(self._statistics.values()))
        weights = np.array([np.interp(np.log(lengths), log_lengths, row) for row in np.eye(len(log_lengths))])
        return (weights[:, None, :, None] * statistics[:, :, speakers]).sum(axis=0)


def _combine_z_scores(z_scores: NDArray) -> NDArray:
    """Return the verification score of each row of `z_scores`; higher is closer to the speaker."""
    style_distances = np.abs(z_scores[:, [Measure.SENTENCE_LENGTH, Measure.LEXICAL_DIVERSITY]])
    return (
        z_scores[:, Measure.LIKELIHOOD_RATIO]
        + _COVERAGE_WEIGHT * z_scores[:, Measure.COVERAGE]
        - np.maximum(style_distances - _STYLE_TOLERANCE, 0).sum(axis=1)
    )


def _assign_folds(dataset: Dataset) -> RowIndices:
    """Return a fold for each row: whole speeches, or consecutive parts of a speaker's only speech."""
    labels = dataset.labels
    groups = dataset.effective_groups
    speech_counts = np.bincount(np.unique(np.column_stack([labels, groups]), axis=0)[:, 0])
    return np.where(
        speech_counts[labels] > 1,
        assign_stratified_group_folds(labels, groups, N_FOLDS),
        assign_contiguous_folds(labels, groups, N_FOLDS),
    )


def _split_blocks(
    blocks: list[RowIndices], lengths: NDArray, target_length: int, min_length: float
) -> list[RowIndices]:
    passages = (rows for block in blocks for rows in split_by_length(block, lengths, target_length))
    return [rows for rows in passages if lengths[rows].sum() >= min_length]


def _get_first_rows(row_groups: list[RowIndices]) -> RowIndices:
    return np.array([rows[0] for rows in row_groups], np.intp)


def _fit_statistics(speakers: NDArray, measures: NDArray, speaker_count: int) -> NDArray:
    """Return each speaker's means and the pooled standard deviations, in shape (2, n_speakers, n_measures).

    Each mean is smoothed with one pseudo-observation of the overall mean, for speakers without passages.
    """
    one_hot = np.eye(speaker_count)[speakers].T
    means = (one_hot @ measures + measures.mean(axis=0)) / (one_hot.sum(axis=1, keepdims=True) + 1)
    deviations = (measures - means[speakers]).std(axis=0) + 1e-6
    return np.stack([means, np.broadcast_to(deviations, means.shape)])
