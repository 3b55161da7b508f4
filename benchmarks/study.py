"""Estimate the run time of the Cape Town study's models: Keras (30 epochs, batch size 5) and boosting."""

import os
from collections import Counter
from typing import Any

from sklearn.model_selection import GridSearchCV
from xgboost import XGBClassifier

from benchmarks.harness import measure_seconds
from benchmarks.plain import build_bag_vectorizer
from sona_assets.modelling.builtin_components import RESAMPLERS
from sona_assets.modelling.evaluation.splits import Dataset, make_folds


def estimate_study_seconds(dataset: Dataset) -> float:
    """Return the study's time on `dataset`, extrapolated from two epochs and halved for two cores."""
    rows = make_folds("random", dataset, 0)[0].train
    training_data = (
        build_bag_vectorizer().fit_transform([dataset.texts[row] for row in rows]),
        dataset.labels[rows],
    )
    total = 0.0
    for name in ("none", "upsample", "smote"):
        build = RESAMPLERS[name].build
        matrix, labels = (
            build(Counter(training_data[1].tolist()), 0).fit_resample(*training_data)
            if build
            else training_data
        )
        total += (
            sum(
                _estimate_training_seconds(net, matrix.toarray(), labels)
                for net in _build_networks(len(dataset.speakers))
            )
            / 2
        )
        total += _measure_boosting(matrix, labels)
    return total


def _build_networks(class_count: int) -> list[Any]:
    os.environ["KERAS_BACKEND"] = "jax"
    from keras import Sequential, layers

    feed_forward = [layers.Dense(124, "relu"), layers.Dropout(0.5)]
    cnn = [layers.Embedding(2, 10), layers.Dropout(0.2), layers.Conv1D(64, 8, activation="relu")]
    cnn += [layers.MaxPooling1D(2), layers.Flatten(), layers.Dense(32, "relu")]
    return [Sequential([*stack, layers.Dense(class_count, "softmax")]) for stack in (feed_forward, cnn)]


def _estimate_training_seconds(net: Any, matrix: Any, labels: Any) -> float:
    net.compile("adam", "sparse_categorical_crossentropy")
    first, second = (
        measure_seconds(lambda: net.fit(matrix, labels, batch_size=5, verbose=0)) for _ in range(2)
    )
    return first + 29 * second


def _measure_boosting(matrix: Any, labels: Any) -> float:
    settings = {"n_estimators": [500, 1000], "learning_rate": [0.01, 0.001]}
    search = GridSearchCV(XGBClassifier(max_depth=1, n_jobs=1), settings, n_jobs=2)
    return measure_seconds(lambda: search.fit(matrix, labels))
