"""The scikit-learn transformers that are fitted on a feature set's training rows, and plugin adapters."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import LatentDirichletAllocation, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Binarizer, StandardScaler

from sona_assets.errors import SonaError
from sona_assets.modelling.features.encoders import EncodingUnion, Views
from sona_assets.modelling.features.ngrams import NgramCounts, build_pooling_matrix, find_keys, split_by_count

SEQUENCE_VOCABULARY_SIZE = 5_000
_MAX_PASSAGES = 600
_TOP_WORD_COUNT = 10


class VocabularySelector(TransformerMixin, BaseEstimator):
    """Select the n-grams of at least `min_df` rows, limited to the `max_features` most frequent."""

    def __init__(self, min_df: int = 1, max_features: int | None = None) -> None:
        self.min_df = min_df
        self.max_features = max_features

    def fit(self, counts: NgramCounts, labels: None = None) -> Self:
        frequencies = np.bincount(counts.matrix.indices, minlength=len(counts.keys))
        columns = np.flatnonzero(frequencies >= self.min_df)
        if self.max_features:
            columns = columns[np.argsort(-frequencies[columns], kind="stable")[: self.max_features]]
        # Estimators need two columns; a missing one is padded with the unused key 0.
        self.keys_ = np.pad(counts.keys[columns], (0, max(0, 2 - len(columns))))
        return self

    def transform(self, counts: NgramCounts) -> csr_array:
        indices, is_present = find_keys(counts.keys, self.keys_)
        matrix = counts.matrix[:, indices[is_present]]
        shape = counts.matrix.shape[0], len(self.keys_)
        columns = matrix.indices
        if not is_present.all():
            columns = np.flatnonzero(is_present).astype(np.int32)[columns]
        matrix = csr_array((matrix.data, columns, matrix.indptr), shape=shape)
        matrix.sort_indices()
        return matrix


class TransformerUnion(TransformerMixin, BaseEstimator):
    """Apply one of `steps` to each part of an `EncodingUnion`, and concatenate the columns."""

    def __init__(self, steps: list[Any]) -> None:
        self.steps = steps

    def fit(self, encoded: EncodingUnion, labels: None = None) -> Self:
        self.fit_transform(encoded)
        return self

    def fit_transform(self, encoded: EncodingUnion, labels: None = None) -> csr_array:
        pairs = zip(self.steps, encoded.parts, strict=True)
        return _stack_columns([step.fit_transform(part) for step, part in pairs])

    def transform(self, encoded: EncodingUnion) -> csr_array:
        pairs = zip(self.steps, encoded.parts, strict=True)
        return _stack_columns([step.transform(part) for step, part in pairs])


class TokenIndexer(TransformerMixin, BaseEstimator):
    """Map the most frequent tokens to ids from 2. Padding is 0, and an out-of-vocabulary token is 1."""

    def fit(self, keys: NDArray, labels: None = None) -> Self:
        unique_keys, counts = np.unique(keys[keys > 0], return_counts=True)
        most_frequent = np.argsort(-counts, kind="stable")[: SEQUENCE_VOCABULARY_SIZE - 2]
        self.keys_ = np.sort(unique_keys[most_frequent])
        return self

    def transform(self, keys: NDArray) -> NDArray[np.int32]:
        indices, is_known = find_keys(self.keys_, keys.ravel())
        return np.where(is_known, indices + 2, keys.ravel() > 0).reshape(keys.shape).astype(np.int32)


def _stack_columns(parts: list[Any]) -> csr_array:
    return hstack([csr_array(part) for part in parts], format="csr", dtype=np.float32)


class TopicModel(TransformerMixin, BaseEstimator):
    """LDA topic proportions, with the most coherent of `topic_counts`.

    A sentence is too short for LDA, so it is fitted on passages of at least `min_passage_rows` rows.
    """

    def __init__(self, topic_counts: tuple[int, ...], min_passage_rows: int = 1) -> None:
        self.topic_counts = topic_counts
        self.min_passage_rows = min_passage_rows

    def fit(self, counts: csr_array, labels: None = None) -> Self:
        rows = np.arange(counts.shape[0])
        passage_size = max(self.min_passage_rows, math.ceil(len(rows) / _MAX_PASSAGES))
        passages = build_pooling_matrix(split_by_count(rows, passage_size), len(rows)) @ counts
        options = {"max_iter": 10, "max_doc_update_iter": 30, "random_state": 0}
        models = [LatentDirichletAllocation(count, **options).fit(passages) for count in self.topic_counts]
        self.lda_ = max(models, key=lambda lda: _compute_coherence(rank_top_words(lda), passages))
        return self

    def transform(self, counts: csr_array) -> NDArray[np.float32]:
        return self.lda_.transform(counts).astype(np.float32)


def rank_top_words(lda: LatentDirichletAllocation) -> NDArray[np.intp]:
    """Return each topic's columns by frequency times exclusivity, with shape (n_topics, n_top_words)."""
    weights = lda.components_
    relevance = weights * (weights / weights.sum(axis=0))
    return np.argsort(-relevance, axis=1, kind="stable")[:, :_TOP_WORD_COUNT]


def _compute_coherence(top_columns: NDArray, passages: csr_array) -> float:
    """Return the mean normalised pointwise mutual information of `top_columns` pairs in `passages`."""
    scores = []
    for columns in top_columns:
        presence_matrix = (passages[:, columns].toarray() > 0).astype(float)
        joint = (presence_matrix.T @ presence_matrix + 0.01) / (len(presence_matrix) + 0.02)
        marginal = np.diag(joint)
        npmi = np.log(joint / np.outer(marginal, marginal)) / -np.log(joint)
        scores.append(npmi[np.triu_indices(len(columns), 1)].mean())
    return float(np.mean(scores))


class _ClampedSvd(TruncatedSVD):
    def fit_transform(self, matrix: csr_array, y: None = None) -> Any:
        # The matrix of a small corpus may have fewer than `n_components` rows or columns.
        self.n_components: int = min(self.n_components, *matrix.shape)
        return super().fit_transform(matrix)


def build_bag_of_words(max_features: int = 1_000) -> Pipeline:
    return make_pipeline(VocabularySelector(max_features=max_features), Binarizer())


def build_tfidf(min_df: int = 1, max_features: int | None = None) -> Pipeline:
    return make_pipeline(VocabularySelector(min_df, max_features), TfidfTransformer(sublinear_tf=True))


def build_word_and_char_tfidf() -> TransformerUnion:
    return TransformerUnion([build_tfidf(), build_tfidf(min_df=2)])


def build_token_indexer() -> TokenIndexer:
    return TokenIndexer()


def build_svd(n_components: int = 200) -> Pipeline:
    svd = _ClampedSvd(n_components, n_iter=3, random_state=0)
    return make_pipeline(build_tfidf(min_df=2), svd, StandardScaler())


def build_lda(n_topics: int | None = None) -> Pipeline:
    topic_counts = (n_topics,) if n_topics else (8, 12, 16)
    return make_pipeline(VocabularySelector(max_features=3_000), TopicModel(topic_counts))


def build_lda_and_tfidf(n_topics: int | None = None) -> TransformerUnion:
    return TransformerUnion([build_lda(n_topics), build_tfidf()])


class TextTransformer(TransformerMixin, BaseEstimator):
    """Pass lists of texts to `transformer`, and validate that it returns one finite row per text."""

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def fit(self, texts: NDArray, labels: NDArray) -> Self:
        self.transformer.fit(texts.tolist(), labels)
        return self

    def fit_transform(self, texts: NDArray, labels: NDArray) -> Any:
        if hasattr(self.transformer, "fit_transform"):
            return _validate_matrix(self.transformer.fit_transform(texts.tolist(), labels), len(texts))
        return self.fit(texts, labels).transform(texts)

    def transform(self, texts: NDArray) -> Any:
        return _validate_matrix(self.transformer.transform(texts.tolist()), len(texts))


class ExtraViewTransformer(TransformerMixin, BaseEstimator):
    """Replace the texts in `Views.extra` with the features of `transformer`, as a seventh view."""

    def __init__(self, transformer: TextTransformer) -> None:
        self.transformer = transformer

    def fit(self, views: Views, labels: NDArray) -> Self:
        self.transformer.fit(views.extra, labels)
        return self

    def fit_transform(self, views: Views, labels: NDArray) -> Views:
        return replace(views, extra=self.transformer.fit_transform(views.extra, labels))

    def transform(self, views: Views) -> Views:
        return replace(views, extra=self.transformer.transform(views.extra))


def _validate_matrix(matrix: Any, n_texts: int) -> Any:
    """Return `matrix` as float32, which SMOTE needs. Raise unless it has `n_texts` finite rows."""
    matrix = csr_array(matrix, dtype=np.float32) if issparse(matrix) else np.asarray(matrix, np.float32)
    if matrix.ndim != 2 or matrix.shape[0] != n_texts:
        raise SonaError(f"transform returned the shape {matrix.shape}; expected {n_texts} rows")
    if not np.isfinite(matrix.data if issparse(matrix) else matrix).all():
        raise SonaError("transform returned values that are not finite")
    return matrix
