"""Rank sentences by their relevance to a text.

The first stage selects candidates by shared stems, equal amounts and the cosine of sentence embeddings. The
second stage matches each word of the query with the most similar word of each candidate. Without an embedding
model, only words with the same stem are similar.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sona_assets.retrieval.abbreviations import AbbreviationExpander
from sona_assets.retrieval.amount_index import AmountIndex, extract_amounts
from sona_assets.text.amounts.extraction import Amount
from sona_assets.text.lexicon import stem_word
from sona_assets.text.normalization import normalise_for_model
from sona_assets.text.tokenization import compute_offsets, tokenise_texts

type Encoder = Callable[[Sequence[str]], NDArray[np.float32]]

_CANDIDATE_COUNT = 250
_MAX_QUERY_TERMS = 64
# Added to a term's sentence count, so that the rarest terms have similar weights.
_SENTENCE_COUNT_SMOOTHING = 20
# These weights are relative to the score of matching words.
_AMOUNT_WEIGHT = 1.5
_SENTENCE_COSINE_WEIGHT = 0.3
_ADJACENT_WORD_WEIGHT = 0.3
# The first stage cannot match synonyms, so stems count for less there.
_FIRST_STAGE_STEM_WEIGHT = 0.4
_ADJACENT_VECTOR_WEIGHT = 0.2
_SAME_STEM_SIMILARITY = 0.95
_WORD_COSINE_EXPONENT = 0.7
# The knots that map a word's similarity to its score. A synonym scores almost as much as the word itself.
_SIMILARITY_KNOTS = (0, 0.7, 1)
_SCORE_KNOTS = (0, 0.955, 1)
# A sentence of k times the median length has its word score multiplied by k to this power.
_LENGTH_EXPONENT = -0.12
_PROBE_WORD_COUNT = 20
_VECTOR_ATTRIBUTES = ("_word_vectors", "_sentence_vectors")


@dataclass(frozen=True)
class Query:
    """The `amounts` and distinct `words` of a text. Each word has a stem id (-1 if unknown) and a weight.

    `amount_scores` and `cosine_scores` have one value per row. The `weights` and `amount_scores` of a perfect
    match sum to 1. `word_vectors` is None for lexical ranking.
    """

    amounts: list[Amount]
    words: list[str]
    stem_ids: NDArray[np.intp]
    weights: NDArray[np.float32]
    word_vectors: NDArray[np.float32] | None
    amount_scores: NDArray[np.float32]
    cosine_scores: NDArray[np.float32]


class RelevanceIndex:
    def __init__(self, texts: Sequence[str], document_ids: Sequence[str], amounts: AmountIndex) -> None:
        """Index `texts`, one per row. Adjacent rows with equal `document_ids` are each other's context."""
        self._row_count = len(texts)
        self._amounts = amounts
        self._expander = AbbreviationExpander(texts)
        tokens = tokenise_texts(self._expand_texts(texts)).filter_words(lambda word: word[0].isalnum())
        self._words = tokens.words
        self._word_ids = tokens.ids.astype(np.int32)
        self._row_starts = tokens.starts
        self._stem_ids: dict[str, int] = {}
        stem_ids = (self._stem_ids.setdefault(stem_word(word), len(self._stem_ids)) for word in self._words)
        self._stem_id_by_word = np.fromiter(stem_ids, np.intp, len(self._words))

        token_rows = np.repeat(np.arange(len(texts)), tokens.lengths)
        stem_row_pairs = np.unique(self._stem_id_by_word[tokens.ids] * len(texts) + token_rows)
        posting_stems, posting_rows = np.divmod(stem_row_pairs, max(1, len(texts)))
        self._posting_rows = posting_rows.astype(np.int32)
        self._posting_starts = compute_offsets(np.bincount(posting_stems, minlength=len(self._stem_ids)))

        median_length = max(1, np.median(tokens.lengths) if len(texts) else 0)
        length_factors = np.maximum(1, tokens.lengths / median_length) ** _LENGTH_EXPONENT
        self._length_factors = length_factors.astype(np.float32)
        self._has_words = tokens.lengths > 0
        documents = np.array(document_ids, object)
        are_adjacent = (documents[1:] == documents[:-1]) & self._has_words[1:] & self._has_words[:-1]
        self._continues_previous_row = np.concatenate([[False], are_adjacent, [False]])
        self._word_vectors = self._sentence_vectors = self._mean_vector = np.zeros(0, np.float32)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {name: getattr(self, name).astype(np.float16) for name in _VECTOR_ATTRIBUTES}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {name: state[name].astype(np.float32) for name in _VECTOR_ATTRIBUTES})

    def add_embeddings(self, texts: Sequence[str], encode: Encoder, encode_sentences: Encoder) -> None:
        """Embed the vocabulary with `encode`, and the indexed `texts` with `encode_sentences`."""
        self._word_vectors = encode(self._words)
        vectors = encode_sentences(self._expand_texts(texts))
        self._mean_vector = vectors.mean(axis=0)
        vectors = _normalise_rows(vectors - self._mean_vector)
        context_weights = np.float32(_ADJACENT_VECTOR_WEIGHT) * self._continues_previous_row[1:-1, None]
        context_vectors = vectors.copy()
        context_vectors[1:] += context_weights * vectors[:-1]
        context_vectors[:-1] += context_weights * vectors[1:]
        self._sentence_vectors = _normalise_rows(context_vectors)

    def is_embedded_by(self, encode: Encoder) -> bool:
        """Return whether `encode` reproduces a sample of the stored word vectors."""
        step = 1 + len(self._words) // _PROBE_WORD_COUNT
        actual, expected = encode(self._words[::step]), self._word_vectors[::step]
        return actual.shape == expected.shape and np.allclose(actual, expected, atol=0.01)

    def get_rows_with_word(self, word: str) -> NDArray[np.int32]:
        return self._get_postings(self._stem_ids.get(stem_word(word), -1))

    def parse_query(self, text: str, encode: Encoder | None) -> Query:
        """Parse `text`. `encode` is the encoder of `add_embeddings`, or None for lexical ranking."""
        text = normalise_for_model(self._expander.expand_query(text))
        amounts, remainder = extract_amounts(text)
        amounts = amounts[:_MAX_QUERY_TERMS]
        words = [word for word in tokenise_texts([remainder]).words if word[0].isalnum()]
        stem_ids = np.array([self._stem_ids.get(stem_word(word), -1) for word in words], np.intp)
        weights = self._compute_weights([len(self._get_postings(stem_id)) for stem_id in stem_ids.tolist()])
        indices = np.argsort(-weights, kind="stable")[:_MAX_QUERY_TERMS]
        words, stem_ids, weights = [words[index] for index in indices], stem_ids[indices], weights[indices]
        total_weight = weights.sum()
        amount_scores = np.zeros(self._row_count, np.float32)
        for amount in amounts:
            rows, similarities = self._amounts.find_rows(amount)
            (weight,) = _AMOUNT_WEIGHT * self._compute_weights([len(rows)])
            amount_scores[rows] += weight * similarities
            total_weight += weight
        word_vectors, cosine_scores = None, np.zeros(self._row_count, np.float32)
        if encode and words:
            vectors = encode([*words, text])
            word_vectors, text_vector = vectors[:-1], _normalise_rows(vectors[-1] - self._mean_vector)
            cosine_scores = self._sentence_vectors @ (_SENTENCE_COSINE_WEIGHT * text_vector)
        scale = 1 / (total_weight or 1)
        return Query(
            amounts, words, stem_ids, scale * weights, word_vectors, scale * amount_scores, cosine_scores
        )

    def rank_rows(
        self, query: Query, row_mask: NDArray[np.bool_], limit: int, candidate_count: int = _CANDIDATE_COUNT
    ) -> list[tuple[int, float]]:
        """Return the `limit` rows in `row_mask` most relevant to `query`, with scores from 0 to 1."""
        rows = self._select_candidates(query, row_mask, max(limit, candidate_count))
        if not len(rows):
            return []
        term_scores = self._match_words(query, rows) @ query.weights + query.amount_scores[rows]
        scores = term_scores * self._length_factors[rows] + query.cosine_scores[rows]
        max_score = 1 if query.word_vectors is None else 1 + _SENTENCE_COSINE_WEIGHT
        scores = np.clip(scores / max_score, 0, 1, dtype=float)
        order = np.argsort(-scores, kind="stable")[:limit]
        return list(zip(rows[order].tolist(), scores[order].round(3).tolist(), strict=True))

    def _expand_texts(self, texts: Sequence[str]) -> list[str]:
        return [normalise_for_model(self._expander.expand_sentence(text)) for text in texts]

    def _get_postings(self, stem_id: int) -> NDArray[np.int32]:
        """Return the rows that contain the stem `stem_id`; none for -1."""
        start, end = self._posting_starts[stem_id : stem_id + 2] if stem_id >= 0 else (0, 0)
        return self._posting_rows[start:end]

    def _compute_weights(self, row_counts: list[int]) -> NDArray[np.float32]:
        """Return the inverse document frequency of terms that occur in `row_counts` rows."""
        smoothed_counts = np.array(row_counts, np.float32) + _SENTENCE_COUNT_SMOOTHING
        return np.log((self._row_count + _SENTENCE_COUNT_SMOOTHING + 1) / smoothed_counts)

    def _select_candidates(self, query: Query, row_mask: NDArray[np.bool_], limit: int) -> NDArray[np.intp]:
        """Return, in ascending order, the `limit` rows in `row_mask` with the best first-stage scores."""
        scores = query.amount_scores.copy()
        for stem_id, weight in zip(query.stem_ids.tolist(), query.weights.tolist(), strict=True):
            scores[self._get_postings(stem_id)] += _FIRST_STAGE_STEM_WEIGHT * weight
        scores = scores * self._length_factors + query.cosine_scores
        rows = np.flatnonzero(row_mask & self._has_words & (scores > 0))
        return np.sort(rows[np.argpartition(-scores[rows], limit)[:limit]]) if len(rows) > limit else rows

    def _match_words(self, query: Query, rows: NDArray[np.intp]) -> NDArray:
        """Score each `query` word by its most similar word in each of `rows`. The shape is (n_rows, n_words).

        A match in an adjacent row counts in part. Without word vectors, only stems are compared.
        """
        has_previous, has_next = self._continues_previous_row[rows], self._continues_previous_row[rows + 1]
        windows = np.stack([rows - has_previous, rows, rows + has_next])
        unique_rows, row_indices = np.unique(windows, return_inverse=True)
        starts = self._row_starts[unique_rows]
        lengths = self._row_starts[unique_rows + 1] - starts
        offsets = compute_offsets(lengths)
        token_ids = self._word_ids[np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])]
        is_used = np.bincount(token_ids) > 0
        word_ids = np.flatnonzero(is_used)

        similarities = (query.stem_ids[:, None] == self._stem_id_by_word[word_ids]).astype(np.float32)
        if query.word_vectors is not None:
            cosines = np.maximum(0, query.word_vectors @ self._word_vectors[word_ids].T)
            similarities = np.maximum(_SAME_STEM_SIMILARITY * similarities, cosines**_WORD_COSINE_EXPONENT)
        token_similarities = similarities.take(compute_offsets(is_used)[token_ids], axis=1)
        previous, current, following = np.maximum.reduceat(token_similarities, offsets[:-1], axis=1).T[
            row_indices
        ]
        context_gains = _ADJACENT_WORD_WEIGHT * np.maximum(0, np.maximum(previous, following) - current)
        return np.interp(current + context_gains, _SIMILARITY_KNOTS, _SCORE_KNOTS)


def _normalise_rows(vectors: NDArray) -> NDArray[np.float32]:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)
