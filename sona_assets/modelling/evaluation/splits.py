"""The modelled dataset, and its train, validation and test splits under each protocol."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sona_assets.modelling import PROTOCOLS
from sona_assets.modelling.evaluation.intervals import format_cluster_warning
from sona_assets.modelling.features.ngrams import RowIndices
from sona_assets.text.normalization import normalise_for_model

N_FOLDS = 5
_MIN_GROUPS = 3
# Two speakers need this many rows each, so that the train, validation and test splits are non-empty.
_MIN_ROWS_PER_CLASS = 3
NO_MODEL_MESSAGE = (
    "No model was trained: that takes two speakers with two speeches each, or two labels with "
    "three rows each. The setting include_single_speech_speakers lowers this to one speech."
)


def assign_stratified_group_folds(
    labels: NDArray, groups: NDArray, n_folds: int, seed: int = 0
) -> NDArray[np.intp]:
    """Return a fold index for each row, stratified by `labels`. Rows with equal `groups` share a fold.

    A class may have fewer than `n_folds` rows.
    """
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    permutation = np.random.default_rng(seed).permutation(len(first_rows))
    by_speaker = permutation[np.argsort(labels[first_rows][permutation], kind="stable")]
    return (np.argsort(by_speaker) % n_folds)[group_of_row]


def assign_contiguous_folds(labels: NDArray, groups: NDArray, n_folds: int) -> NDArray[np.intp]:
    """Return a fold index for each row, such that each fold has one contiguous segment of every group."""
    order = np.lexsort((groups, labels))
    pairs = np.column_stack([labels, groups])[order]
    _, starts, group_ids, sizes = np.unique(
        pairs, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    fold_ids = np.empty(len(labels), np.intp)
    offsets = np.arange(len(order)) - starts[group_ids]
    fold_ids[order] = (offsets * n_folds // sizes[group_ids] + group_ids) % n_folds
    return fold_ids


@dataclass(frozen=True)
class Dataset:
    """The modelled sentences. `labels` index `speakers`; `groups` is None if rows have none.

    `source_rows` indexes the imported row that each sentence was split from; it is None if none was.
    """

    ids: list[str]
    texts: list[str]
    speakers: list[str]
    labels: NDArray[np.intp]
    groups: NDArray[np.intp] | None
    source_rows: NDArray[np.intp] | None = None

    @classmethod
    def from_lists(
        cls, ids: list[str], texts: list[str], speakers: list[str], groups: list[str | None]
    ) -> Dataset:
        """Build a dataset from parallel lists.

        If any row has a group, each row without one is its own group.
        """
        names, labels = np.unique(np.array(speakers, object), return_inverse=True)
        return cls(ids, texts, list(names), labels, _index_groups(groups, ids))

    @classmethod
    def from_sentences(cls, sentences: Any) -> Dataset:
        """Build a dataset from the `is_modelled` rows of `sentences`, a DataFrame or a dict of lists."""
        columns = ("sentence_id", "text", "speaker", "group_id")
        ids, texts, speakers, groups = (
            list(compress(sentences[column], sentences["is_modelled"])) for column in columns
        )
        source_row_ids = list(compress(sentences.get("source_row_id", ()), sentences["is_modelled"]))
        dataset = cls.from_lists(ids, list(map(normalise_for_model, texts)), speakers, groups)
        return replace(dataset, source_rows=_index_groups(source_row_ids, ids))

    @property
    def is_trainable(self) -> bool:
        return _has_two_usable_classes(self.labels)

    @property
    def effective_groups(self) -> NDArray[np.intp]:
        return np.arange(len(self.ids)) if self.groups is None else self.groups


def _index_groups(groups: list[str | None], ids: list[str]) -> NDArray[np.intp] | None:
    """Return a group index per row, or None if no row has a group. A missing group is None, NaN or empty."""
    names = [group if isinstance(group, str) else "" for group in groups]
    if not any(names):
        return None
    group_names = np.array([name or row_id for name, row_id in zip(names, ids, strict=True)], object)
    return np.unique(group_names, return_inverse=True)[1]


def _get_whole_source_rows(dataset: Dataset) -> NDArray[np.intp] | None:
    """Return `dataset.source_rows`, or None if fewer than two labels have three source rows."""
    if dataset.source_rows is None:
        return None
    first_indices = np.unique(dataset.source_rows, return_index=True)[1]
    return dataset.source_rows if _has_two_usable_classes(dataset.labels[first_indices]) else None


def _has_two_usable_classes(labels: NDArray) -> bool:
    return int((np.bincount(labels) >= _MIN_ROWS_PER_CLASS).sum()) >= 2


@dataclass(frozen=True)
class Fold:
    protocol: str
    number: int
    train: RowIndices
    validation: RowIndices
    test: RowIndices

    @property
    def needs_refit(self) -> bool:
        """Whether the selected hyperparameters are refitted with the validation rows before the test."""
        return self.protocol != "random"

    def get_rows(self, refit: bool) -> tuple[RowIndices, dict[str, RowIndices]]:
        """Return the training rows and the held-out rows by split, for the search or for the `refit`."""
        if refit:
            return np.union1d(self.train, self.validation), {"test": self.test}
        return self.train, {"validation": self.validation} | ({} if self.needs_refit else {"test": self.test})


def is_large(labels: NDArray) -> bool:
    """Return whether the row count times the class count of `labels` exceeds one million.

    A large dataset gets a reduced hyperparameter search.
    """
    return len(labels) * (int(labels.max()) + 1) > 1_000_000


def get_skip_reason(protocol: str, dataset: Dataset) -> str | None:
    """Return the reason that `protocol` cannot be used on `dataset`, or None if it can."""
    if protocol != "unseen_speech":
        return None
    if dataset.groups is None:
        return "the rows have no groups to hold out; import them with --group-column"
    if len(np.unique(dataset.groups)) < _MIN_GROUPS:
        return f"it needs at least {_MIN_GROUPS} speeches or groups"
    return None


def list_dataset_warnings(dataset: Dataset | None) -> list[str]:
    """Return the warnings about `dataset` that accompany the leaderboard."""
    if not dataset:
        return [NO_MODEL_MESSAGE]
    warnings = [
        f"{protocol} was left out: {reason}."
        for protocol in PROTOCOLS
        if (reason := get_skip_reason(protocol, dataset))
    ]
    cluster_warning = format_cluster_warning("unseen_speech", len(np.unique(dataset.effective_groups)))
    if cluster_warning and not get_skip_reason("unseen_speech", dataset):
        warnings.append(cluster_warning)
    sizes = zip(dataset.speakers, np.bincount(dataset.labels), strict=True)
    if small_classes := [f"{speaker} ({size})" for speaker, size in sizes if size < 2 * N_FOLDS]:
        warnings.append(
            f"Few rows for {', '.join(small_classes)}: some folds omit them, SMOTE mixes fewer neighbours, "
            "and their scores mean little."
        )
    if dataset.source_rows is not None and _get_whole_source_rows(dataset) is None:
        warnings.append(
            f"Fewer than two labels have {_MIN_ROWS_PER_CLASS} imported rows, so random and kfold test on "
            "sentences of rows that they train on, and their scores are too high."
        )
    if is_large(dataset.labels):
        warnings.append("The corpus is large, so each model tried only its first setting.")
    return warnings


def make_folds(protocol: str, dataset: Dataset, seed: int) -> list[Fold]:
    source_rows = _get_whole_source_rows(dataset)
    units = np.arange(len(dataset.ids)) if source_rows is None else source_rows
    if protocol == "random":
        fold = make_random_split(dataset.labels[np.unique(units, return_index=True)[1]], seed)
        parts = (fold.train, fold.validation, fold.test)
        return [Fold(protocol, 0, *(np.flatnonzero(np.isin(units, part)) for part in parts))]
    groups = units if protocol == "kfold" else dataset.effective_groups
    fold_ids = assign_stratified_group_folds(dataset.labels, groups, N_FOLDS, seed)
    return [_build_fold(protocol, index, fold_ids) for index in range(fold_ids.max() + 1)]


def make_random_split(labels: NDArray, seed: int) -> Fold:
    """Return a 70/15/15 split stratified by `labels`.

    A class with under three rows is only in the training set.
    """
    permutation = np.random.default_rng(seed).permutation(len(labels))
    split_ids = np.zeros(len(labels), int)
    for label in np.unique(labels):
        rows = permutation[labels[permutation] == label]
        held_out_count = max(1, round(0.15 * len(rows))) if len(rows) >= 3 else 0
        split_ids[rows[:held_out_count]] = 1
        split_ids[rows[held_out_count : 2 * held_out_count]] = 2
    return Fold("random", 0, *(np.flatnonzero(split_ids == split_id) for split_id in range(3)))


def _build_fold(protocol: str, index: int, fold_ids: NDArray) -> Fold:
    """Return the fold that tests on the rows whose `fold_ids` equal `index`, and validates on the next id."""
    test = fold_ids == index
    validation = fold_ids == (index + 1) % (fold_ids.max() + 1)
    return Fold(protocol, index, *map(np.flatnonzero, (~test & ~validation, validation, test)))
