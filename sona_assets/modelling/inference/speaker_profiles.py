"""Speakers' n-gram and word statistics, and the measures that compare a passage with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sona_assets.modelling.features.ngrams import (
    NgramCounts,
    RowIndices,
    build_pooling_matrix,
    count_word_ngrams,
    count_words,
    find_keys,
)
from sona_assets.text.tokenization import (
    END_TOKEN,
    START_TOKEN,
    Tokens,
    compute_offsets,
    is_content_token,
    is_word,
)

_SENTENCE_BOUNDARIES = frozenset({START_TOKEN, END_TOKEN, ".", "!", "?"})
_MAX_NGRAM_LENGTH = 3
# The Dirichlet prior's mass, as a fraction of the mean speaker's count. 0.1 and 2 give the same AUC within
# 0.01, with each speaker of SONA and of the demo left out in turn.
_PRIOR_WEIGHT = 0.5
# Above this count, about four times SONA's, n-grams of a single document are dropped to limit the model's
# size.
_MAX_NGRAMS = 1_000_000
# The conventional size of a most-frequent-word list in stylometry.
_COMMON_WORD_COUNT = 100


@dataclass(frozen=True)
class PassageCounts:
    """Each field has one row per passage. `words` includes punctuation; `word_counts` does not."""

    ngrams: NgramCounts
    words: NgramCounts
    content_words: csr_array
    word_counts: NDArray
    sentence_counts: NDArray

    @classmethod
    def from_sentences(cls, sentences: Tokens) -> PassageCounts:
        """Return the counts of `sentences`, with one passage per sentence."""
        occurrences = count_words(sentences)
        is_content_word = np.array(
            [is_word(token) and is_content_token(token) for token in sentences.words], bool
        )
        word_counts = occurrences @ np.array([token[0].isalnum() for token in sentences.words], np.float32)
        return cls(
            ngrams=count_word_ngrams(sentences, _MAX_NGRAM_LENGTH),
            words=count_word_ngrams(sentences, 1),
            content_words=occurrences[:, is_content_word],
            word_counts=word_counts,
            sentence_counts=(word_counts > 0).astype(np.float32),
        )

    def sum_rows(self, row_groups: Sequence[RowIndices]) -> PassageCounts:
        """Return counts with one passage per entry of `row_groups`, which is the sum of those rows."""
        pooling_matrix = build_pooling_matrix(row_groups, len(self.word_counts))
        return PassageCounts(
            ngrams=NgramCounts(pooling_matrix @ self.ngrams.matrix, self.ngrams.keys),
            words=NgramCounts(pooling_matrix @ self.words.matrix, self.words.keys),
            content_words=pooling_matrix @ self.content_words,
            word_counts=pooling_matrix @ self.word_counts,
            sentence_counts=pooling_matrix @ self.sentence_counts,
        )


def split_at_sentence_boundaries(texts: Tokens) -> tuple[Tokens, RowIndices]:
    """Return the sentences of `texts` without their final punctuation, and the text index of each.

    A passage then has the same counts whether it is one text or a text per sentence.
    """
    is_boundary = np.array([token in _SENTENCE_BOUNDARIES for token in texts.words], bool)[texts.ids]
    positions = np.flatnonzero(~is_boundary)
    first_positions = np.flatnonzero(is_boundary[positions - 1])
    starts = compute_offsets(np.diff(first_positions, append=len(positions)) + 2)  # 2 for START and END
    is_marker = np.zeros(starts[-1], bool)
    is_marker[starts[:-1]] = is_marker[starts[1:] - 1] = True
    ids = np.full(starts[-1], texts.words.index(START_TOKEN))
    ids[starts[1:] - 1] = texts.words.index(END_TOKEN)
    ids[~is_marker] = texts.ids[positions]
    text_indices = texts.starts.searchsorted(positions[first_positions], side="right") - 1
    return Tokens(texts.words, ids, starts), text_indices


class Measure(IntEnum):
    """The columns of `SpeakerProfiles.measure_passages`."""

    LIKELIHOOD_RATIO = 0
    COVERAGE = 1
    REGISTER = 2
    SENTENCE_LENGTH = 3
    LEXICAL_DIVERSITY = 4


class SpeakerProfiles:
    def __init__(self, documents: PassageCounts, speaker_documents: csr_array) -> None:
        """Fit on `documents`. `speaker_documents` is a 0/1 matrix of shape (n_speakers, n_documents)."""
        self._ngrams = _NgramProfiles(documents.ngrams, speaker_documents)
        self._common_words = _CommonWordProfiles(documents.words, speaker_documents)

    def measure_passages(self, passages: PassageCounts, speakers: NDArray) -> NDArray:
        """Return each `Measure` of each passage against its speaker, in shape (n_passages, n_measures)."""
        content_words = passages.content_words
        return np.column_stack(
            [
                *self._ngrams.compute_ratio_and_coverage(passages.ngrams, speakers),
                self._common_words.compute_similarity(passages.words, speakers),
                np.log(np.maximum(passages.word_counts, 1) / np.maximum(passages.sentence_counts, 1)),
                np.diff(content_words.indptr) / np.maximum(content_words.sum(axis=1), 1),
            ]
        )


class _NgramProfiles:
    """A unigram model per speaker over document frequencies of n-grams, smoothed towards the speakers' mean.

    With background rate b and prior mass m, log P(n-gram | speaker) is log1p(frequency / (m * b))
    - log(total + m) + log(m * b). The last term cancels in a ratio, so only nonzero frequencies are stored.
    """

    def __init__(self, documents: NgramCounts, speaker_documents: csr_array) -> None:
        frequencies = (speaker_documents @ documents.matrix.sign()).T.tocsr()
        min_frequency = 1 if len(documents.keys) <= _MAX_NGRAMS else 2
        selected_indices = np.flatnonzero(frequencies.sum(axis=1) >= min_frequency)
        frequencies = frequencies[selected_indices].sorted_indices()
        totals = np.maximum(frequencies.sum(axis=0), 1)
        prior_mass = _PRIOR_WEIGHT * totals.mean()
        self._keys = documents.keys[selected_indices]
        self._frequencies = frequencies.astype(np.int32)
        self._prior_counts = (prior_mass * (frequencies @ (1 / totals)) / len(totals)).astype(np.float32)
        weights = frequencies.multiply(1 / self._prior_counts[:, None]).log1p()
        self._mean_weights = (weights.sum(axis=1) / len(totals)).astype(np.float32)
        log_totals = np.log(totals + prior_mass)
        self._speaker_offsets = log_totals.mean() - log_totals

    def compute_ratio_and_coverage(self, passages: NgramCounts, speakers: NDArray) -> tuple[NDArray, NDArray]:
        """Return the log likelihood ratio and the coverage of `passages`, over their distinct n-grams.

        The ratio is the mean for the passage's entry in `speakers` against the geometric mean of all
        speakers; an out-of-vocabulary n-gram adds 0. The coverage is the fraction that this speaker has used.
        """
        ngram_counts = np.diff(passages.matrix.indptr)
        indices, is_known = find_keys(self._keys, passages.keys)
        is_known_entry = is_known[passages.matrix.indices]
        rows = np.repeat(np.arange(len(speakers)), ngram_counts)[is_known_entry]
        if not len(rows):
            return np.zeros(len(speakers)), np.zeros(len(speakers))
        ngrams = indices[passages.matrix.indices[is_known_entry]]
        frequencies = self._frequencies[ngrams, speakers[rows]]
        log_ratios = (
            np.log1p(frequencies / self._prior_counts[ngrams])
            - self._mean_weights[ngrams]
            + self._speaker_offsets[speakers[rows]]
        )
        return (
            np.bincount(rows, log_ratios, len(speakers)) / np.maximum(ngram_counts, 1),
            np.bincount(rows, frequencies > 0, len(speakers)) / np.maximum(ngram_counts, 1),
        )


class _CommonWordProfiles:
    """Each speaker's rates of the corpus's most frequent words.

    They detect a different register, such as conversation, whose pronoun rates differ from an address's.
    """

    def __init__(self, documents: NgramCounts, speaker_documents: csr_array) -> None:
        counts = speaker_documents @ documents.matrix
        common_columns = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:_COMMON_WORD_COUNT])
        self._keys = documents.keys[common_columns]
        smoothed_counts = self._count_common_words(NgramCounts(counts, documents.keys)) + 0.5
        self._log_rates = np.log(smoothed_counts / smoothed_counts.sum(axis=1, keepdims=True))

    def compute_similarity(self, passages: NgramCounts, speakers: NDArray) -> NDArray:
        """Return minus the log Kullback-Leibler divergence of each passage's rates from its speaker's."""
        counts = self._count_common_words(passages)
        rates = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return -np.log((rates * (np.log(rates + 1e-12) - self._log_rates[speakers])).sum(axis=1) + 1e-6)

    def _count_common_words(self, counts: NgramCounts) -> NDArray:
        """Return the common-word columns of `counts`, and a last column with the sum of all other words."""
        indices, is_known = find_keys(self._keys, counts.keys)
        columns = np.where(is_known, indices, len(self._keys))
        cells = np.ones(len(columns)), columns, np.arange(len(columns) + 1)
        return (counts.matrix @ csr_array(cells, shape=(len(columns), len(self._keys) + 1))).toarray()
