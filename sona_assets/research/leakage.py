"""Measure the data leakage of resampling before the split, as the Cape Town study did."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import balanced_accuracy_score

from sona_assets.modelling.components import Experiment
from sona_assets.modelling.evaluation.splits import Dataset, make_folds, make_random_split
from sona_assets.modelling.evaluation.training import (
    SYNTHETIC_ROW,
    Matrices,
    build_matrices,
    fit_classifier,
    resample_matrices,
)
from sona_assets.modelling.features.ngrams import RowIndices
from sona_assets.modelling.registry import Registry
from sona_assets.text.tokenization import tokenise_texts


def measure_leakage(
    experiment: Experiment, dataset: Dataset, seed: int, registry: Registry
) -> dict[str, Any]:
    """Return the scores of `experiment` with resampling after the split and before it, and their difference.

    The score is balanced accuracy, because resampling before the split also balances the test set.
    """
    feature_set = registry.features[experiment.features]
    model = registry.model[experiment.model]
    encoded = feature_set.encode(tokenise_texts(dataset.texts))

    def build_resampled_matrices(train: RowIndices, held_out: dict[str, RowIndices]) -> Matrices:
        matrices, _ = build_matrices(
            feature_set, feature_set.candidates[0], encoded, dataset, train, held_out
        )
        return resample_matrices(matrices, experiment.resampling, seed)

    def compute_score(matrices: Matrices, y_true: NDArray) -> float:
        classifier = fit_classifier(model, model.candidates[0], matrices)
        y_pred = classifier.predict_proba(matrices.held_out["test"]).argmax(axis=1)
        return float(balanced_accuracy_score(y_true, y_pred))

    (fold,) = make_folds("random", dataset, seed)
    split_first_score = compute_score(
        build_resampled_matrices(*fold.get_rows(refit=False)), dataset.labels[fold.test]
    )

    resampled_matrices = build_resampled_matrices(np.arange(len(dataset.ids)), {})
    split = make_random_split(resampled_matrices.labels[resampled_matrices.train_indices], seed)
    train, validation, test = (
        resampled_matrices.train_indices[rows] for rows in (split.train, split.validation, split.test)
    )
    leaky_matrices = replace(
        resampled_matrices,
        train=resampled_matrices.train[train],
        labels=resampled_matrices.labels[train],
        held_out={"validation": resampled_matrices.train[validation], "test": resampled_matrices.train[test]},
        validation_labels=resampled_matrices.labels[validation],
        resampled_indices=None,
    )
    resampled_first_score = compute_score(leaky_matrices, resampled_matrices.labels[test])
    is_leaked = np.isin(resampled_matrices.rows[test], [SYNTHETIC_ROW, *resampled_matrices.rows[train]])
    return {
        "experiment_id": experiment.id,
        "split_first": split_first_score,
        "resampled_first": resampled_first_score,
        "leak": resampled_first_score - split_first_score,
        "test_rows_not_new": float(is_leaked.mean()),
    }
