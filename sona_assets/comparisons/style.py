"""Cosine Delta between the texts of a corpus, their clusters with bootstrap support, and a map of them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sona_assets.errors import SonaError
from sona_assets.storage.warehouse import Row, Warehouse

# Evert et al. (2017) find Cosine Delta stable from about this many words. It was not tuned here.
DEFAULT_WORD_COUNT = 1_000
MAX_WORD_COUNT = 10_000
BOOTSTRAP_COUNT = 200
MIN_TEXT_COUNT = 3
COLUMNS = ["speech_id", "speaker", "n_words", "nearest_speech_id", "nearest_speaker", "distance", "x", "y"]
_SAMPLE_WORDS = 2_000
_MAX_SAMPLE_COUNT = 100
STYLE_QUERY = (resources.files(__package__) / "style_documents.sql").read_text(encoding="utf-8")


class Cluster(NamedTuple):
    """The union of the nodes `left` and `right`: texts by index, and then clusters in order of creation.

    `support` is the fraction of bootstrap trees that have a cluster of the same texts.
    """

    left: int
    right: int
    height: float
    members: frozenset[int]
    support: float = 0.0


@dataclass(frozen=True)
class StyleMap:
    """`texts` have `text_id`, `speaker` and `n_words`. `z_scores` has the shape (n_texts, n_words)."""

    texts: list[Row]
    z_scores: NDArray

    @classmethod
    def load(cls, warehouse: Warehouse, word_count: int = DEFAULT_WORD_COUNT) -> StyleMap:
        """Standardise the relative frequencies of the `word_count` most frequent words of `warehouse`."""
        if not 2 <= word_count <= MAX_WORD_COUNT:
            raise SonaError(f"The number of words must be from 2 to {MAX_WORD_COUNT:,}.")
        texts = warehouse.fetch_rows(STYLE_QUERY, word_count, _SAMPLE_WORDS, _MAX_SAMPLE_COUNT)
        rates = np.zeros((len(texts), word_count))
        for index, text in enumerate(texts):
            rates[index, text["ranks"]] = np.divide(text["counts"], text["n_words"])
        if len(texts) < 2:
            return cls(texts, rates[:, :0])
        rates = rates[:, np.ptp(rates, axis=0) > 0]
        return cls(texts, (rates - rates.mean(axis=0)) / rates.std(axis=0, ddof=1))

    @property
    def is_drawable(self) -> bool:
        return len(self.texts) >= MIN_TEXT_COUNT and self.z_scores.shape[1] > 1

    @cached_property
    def distances(self) -> NDArray:
        return compute_cosine_distances(self.z_scores)

    @cached_property
    def projection(self) -> tuple[NDArray, NDArray]:
        """The coordinates of shape (n_texts, 2), and the fraction of the variance on each axis.

        They are the principal components of the unit vectors, whose squared distance is twice Cosine Delta.
        """
        vectors = _normalise_rows(self.z_scores)
        left, singular_values, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
        coordinates = left[:, :2] * singular_values[:2]
        variances = singular_values**2
        return coordinates * np.where(coordinates[0] > 0, -1, 1), variances[:2] / variances.sum()

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The tree of average linkage. Each bootstrap tree resamples the words with replacement."""
        rng = np.random.default_rng(0)
        word_count = self.z_scores.shape[1]
        counts = Counter[frozenset[int]]()
        for columns in rng.integers(word_count, size=(BOOTSTRAP_COUNT, word_count)):
            counts.update(item.members for item in _link(compute_cosine_distances(self.z_scores[:, columns])))
        return [
            item._replace(support=counts[item.members] / BOOTSTRAP_COUNT) for item in _link(self.distances)
        ]

    def list_rows(self) -> list[Row]:
        """Return one row of `COLUMNS` per text."""
        nearest_indices = (self.distances + np.diag(np.full(len(self.texts), np.inf))).argmin(axis=1)
        rows = []
        for index, (text, nearest) in enumerate(zip(self.texts, nearest_indices, strict=True)):
            values = (
                *(text["text_id"], text["speaker"], text["n_words"]),
                *(self.texts[nearest]["text_id"], self.texts[nearest]["speaker"]),
                *(float(self.distances[index, nearest]), *self.projection[0][index].tolist()),
            )
            rows.append(dict(zip(COLUMNS, values, strict=True)))
        return rows

    def list_distance_rows(self) -> list[Row]:
        """Return the rows of `speech_distances`: every pair of texts, in both orders."""
        ids = [text["text_id"] for text in self.texts]
        distances = self.distances.round(9).tolist() if self.z_scores.size else []
        return [
            {"speech_id": ids[first], "other_speech_id": ids[second], "distance": distances[first][second]}
            for first, second in permutations(range(len(distances)), 2)
        ]

    def describe_neighbours(self) -> str:
        text_counts = Counter(text["speaker"] for text in self.texts)
        rows = [row for row in self.list_rows() if text_counts[row["speaker"]] > 1]
        match_count = sum(row["speaker"] == row["nearest_speaker"] for row in rows)
        return (
            f"Cosine Delta on the {self.z_scores.shape[1]:,} most frequent words. For {match_count:,} of the "
            f"{len(rows):,} texts whose speaker has several, the nearest text is by the same speaker."
        )


def load_drawable_map(warehouse: Warehouse, word_count: int) -> StyleMap:
    style_map = StyleMap.load(warehouse, word_count)
    if not style_map.is_drawable:
        raise SonaError(
            f"A style map needs {MIN_TEXT_COUNT} different texts in the last run. Use `sona run`."
        )
    return style_map


def compute_cosine_distances(z_scores: NDArray) -> NDArray:
    """Return 1 less the cosine of each two rows of `z_scores`, with shape (n_rows, n_rows)."""
    vectors = _normalise_rows(z_scores)
    distances = np.clip(1 - vectors @ vectors.T, 0, 2)
    np.fill_diagonal(distances, 0)
    return (distances + distances.T) / 2


def _normalise_rows(matrix: NDArray) -> NDArray:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)


def _link(distances: NDArray) -> list[Cluster]:
    from scipy.cluster.hierarchy import linkage  # slow to import, and only the dendrogram needs it

    members = [frozenset([index]) for index in range(len(distances))]
    clusters = []
    for left, right, height, _ in linkage(distances[np.triu_indices_from(distances, 1)], "average").tolist():
        members.append(members[int(left)] | members[int(right)])
        clusters.append(Cluster(int(left), int(right), height, members[-1]))
    return clusters
