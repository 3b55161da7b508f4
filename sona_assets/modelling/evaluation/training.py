"""One training trial: fit the features, resample, fit the classifier, and score it."""

import math
import sys
import time
import warnings
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from joblib import parallel_config
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from sona_assets.modelling.builtin_components import RESAMPLERS
from sona_assets.modelling.components import FeatureSet, Model
from sona_assets.modelling.evaluation.splits import Dataset, is_large
from sona_assets.modelling.features.ngrams import RowIndices
from sona_assets.modelling.inference.fitted_model import Classifier, TextModel
from sona_assets.text.tokenization import tokenise_texts

Hyperparameters = dict[str, Any]
SYNTHETIC_ROW = -1
# As in a scikit-learn pipeline, this prefix marks the parameters of the feature set.
FEATURES_PREFIX = "features__"
# The training score is estimated on at most this many rows, with an error of about one percentage point.
_MAX_TRAINING_SCORE_ROWS = 2_000
_MAX_SLOW_TRAINING_SCORE_ROWS = 200
# With more speakers, held-out probabilities would take gigabytes, so they are stored at lower precision.
MAX_FULL_PRECISION_SPEAKERS = 20
# liblinear has one random generator per process, and a Dask worker may run several threads.
_LIBLINEAR_LOCK = Lock()


class Scores(NamedTuple):
    macro_f1: float
    accuracy: float


def compute_scores(labels: NDArray, probabilities: NDArray) -> Scores:
    """Score the argmax of `probabilities`. Macro-F1 averages over the true and predicted classes."""
    from sklearn.metrics import f1_score  # a run that changes nothing must not import scikit-learn

    y_pred = probabilities.argmax(axis=1)
    return Scores(float(f1_score(labels, y_pred, average="macro")), float(np.mean(y_pred == labels)))


@dataclass(frozen=True)
class Matrices:
    """Training rows, and held-out rows by split. Test labels are excluded, so that no fit can read them.

    If resampling only repeats or drops rows, `train` is unchanged and `resampled_indices` selects from it.
    """

    train: Any
    labels: NDArray[np.intp]
    rows: RowIndices
    groups: NDArray[np.intp]
    held_out: dict[str, Any]
    validation_labels: NDArray[np.intp] | None
    n_speakers: int
    resampled_indices: RowIndices | None = None

    @property
    def train_indices(self) -> RowIndices:
        return np.arange(len(self.labels)) if self.resampled_indices is None else self.resampled_indices


@dataclass(frozen=True)
class Trial:
    """The result of one fit: its `probabilities` by split, its `params`, and for a stack its `blend`."""

    params: Hyperparameters
    probabilities: dict[str, NDArray]
    training_rows: RowIndices
    seconds: float
    training_scores: Scores | None = None
    blend: Any = None

    def get_probabilities(self, split: str) -> NDArray[np.float64]:
        """Return the probabilities of `split` as float64, whatever their stored precision."""
        return self.probabilities[split].astype(np.float64, copy=False)


def _limit_native_threads() -> Any:
    """Limit BLAS and OpenMP to one thread, so that workers do not compete and sums are reproducible."""
    return _get_threadpool_controller(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _get_threadpool_controller(n_modules: int) -> ThreadpoolController:
    """Return a controller that is cached by `n_modules`, because only an import can add a thread pool."""
    return ThreadpoolController()


def _configure_joblib(model: Model, has_spare_core: bool) -> Any:
    """Use threads if `has_spare_core` and `model` is slow or the stack. Both are deterministic with them."""
    thread_count = -1 if model.is_slow else 2 if "blend" in model.fit_inputs else 1
    return parallel_config("threading", n_jobs=thread_count if has_spare_core else 1)


def extract_feature_params(params: Hyperparameters) -> Hyperparameters:
    names = [name for name in params if name.startswith(FEATURES_PREFIX)]
    return {name.removeprefix(FEATURES_PREFIX): params[name] for name in names}


def build_matrices(
    feature_set: FeatureSet,
    params: Hyperparameters,
    encoded: Any,
    dataset: Dataset,
    train: RowIndices,
    held_out: dict[str, RowIndices],
) -> tuple[Matrices, Any]:
    """Fit `feature_set` on the `train` rows of `encoded`. Return the matrices and the transformer."""
    transformer = feature_set.build(**params) if feature_set.build else None
    train_matrix = encoded[train]
    labels = dataset.labels[train]
    matrices = {split: encoded[rows] for split, rows in held_out.items()}
    if transformer is not None:
        with _limit_native_threads():
            train_matrix = transformer.fit_transform(train_matrix, dataset.labels[train])
            matrices = {split: transformer.transform(matrix) for split, matrix in matrices.items()}
    validation_labels = dataset.labels[held_out["validation"]] if "validation" in held_out else None
    groups = dataset.effective_groups[train]
    result = Matrices(train_matrix, labels, train, groups, matrices, validation_labels, len(dataset.speakers))
    return result, transformer


def resample_matrices(matrices: Matrices, resampling: str, seed: int) -> Matrices:
    build = RESAMPLERS[resampling].build
    class_counts = Counter(matrices.labels.tolist())
    if build is None or len(set(class_counts.values())) == 1:
        return matrices
    sampler = build(class_counts, seed)
    if not RESAMPLERS[resampling].is_synthetic:
        indices, _ = sampler.fit_resample(matrices.train_indices[:, None], matrices.labels)
        return replace(matrices, resampled_indices=indices[:, 0])
    train, labels = sampler.fit_resample(matrices.train, matrices.labels)
    # The synthetic rows follow the original ones.
    rows, groups = (
        np.pad(values, (0, len(labels) - len(values)), constant_values=SYNTHETIC_ROW)
        for values in (matrices.rows, matrices.groups)
    )
    return replace(matrices, train=train, labels=labels, rows=rows, groups=groups)


def fit_classifier(
    model: Model, params: Hyperparameters, matrices: Matrices, blend: Any = None
) -> Classifier:
    from sklearn import config_context  # as in `compute_scores`
    from sklearn.dummy import DummyClassifier
    from sklearn.exceptions import ConvergenceWarning

    rows = matrices.train_indices
    fit_params: dict[str, Any] = {}
    if model.supports_sample_weight and matrices.resampled_indices is not None:
        # Weighting the distinct rows is equivalent to repeating them, and faster.
        rows, fit_params["sample_weight"] = np.unique(rows, return_counts=True)
    known_labels, labels = np.unique(matrices.labels[rows], return_inverse=True)  # XGBoost needs 0, 1, 2, ...
    if len(known_labels) == 1:  # a fold of a tiny corpus
        return Classifier(DummyClassifier().fit(rows, labels), known_labels, matrices.n_speakers)
    if "groups" in model.fit_inputs:
        fit_params["groups"] = matrices.groups[rows]
    if "blend" in model.fit_inputs:
        fit_params["blend"] = blend
    if "validation" in model.fit_inputs and matrices.validation_labels is not None:
        usable_rows = np.flatnonzero(np.isin(matrices.validation_labels, known_labels))
        validation_labels = known_labels.searchsorted(matrices.validation_labels[usable_rows])
        fit_params["validation"] = (
            (matrices.held_out["validation"][usable_rows], validation_labels) if len(usable_rows) else None
        )
    estimator = model.build(**{name: params[name] for name in params if not name.startswith(FEATURES_PREFIX)})
    with (
        _LIBLINEAR_LOCK if model.uses_liblinear else nullcontext(),
        # `OneVsRestClassifier` accepts `sample_weight` only through metadata routing.
        config_context(enable_metadata_routing=True) if "sample_weight" in fit_params else nullcontext(),
        _limit_native_threads(),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        uses_all_rows = np.array_equal(rows, np.arange(len(matrices.labels)))
        estimator.fit(matrices.train if uses_all_rows else matrices.train[rows], labels, **fit_params)
    # A stack is kept as its weights, which can be unpickled without importing scikit-learn.
    fitted_estimator = estimator.weights_ if "blend" in model.fit_inputs else estimator
    return Classifier(fitted_estimator, known_labels, matrices.n_speakers)


def run_trial(
    model: Model, params: Hyperparameters, matrices: Matrices, blend: Any = None, has_spare_core: bool = False
) -> Trial:
    started_at = time.perf_counter()
    train_indices = matrices.train_indices
    with _configure_joblib(model, has_spare_core):
        classifier = fit_classifier(model, params, matrices, blend)
    with _configure_joblib(model, has_spare_core), _limit_native_threads():
        probabilities = {split: classifier.predict_proba(rows) for split, rows in matrices.held_out.items()}
        training_scores = None
        if "validation" in probabilities:  # a search, not a refit
            max_rows = _MAX_SLOW_TRAINING_SCORE_ROWS if model.is_slow else _MAX_TRAINING_SCORE_ROWS
            sample = train_indices[:: math.ceil(len(train_indices) / max_rows)]
            training_probabilities = classifier.predict_proba(matrices.train[sample])
            training_scores = compute_scores(matrices.labels[sample], training_probabilities)
    if "validation" in model.fit_inputs:
        params = params | getattr(classifier.estimator, "selected_params_", {})
    if matrices.n_speakers > MAX_FULL_PRECISION_SPEAKERS:
        probabilities = {split: _quantize_probabilities(values) for split, values in probabilities.items()}
    training_rows = np.setdiff1d(matrices.rows[train_indices], SYNTHETIC_ROW)
    blend = getattr(classifier.estimator, "blend", None) if "blend" in model.fit_inputs else None
    seconds = time.perf_counter() - started_at
    return Trial(params, probabilities, training_rows, seconds, training_scores, blend)


def _quantize_probabilities(probabilities: NDArray) -> NDArray:
    """Round `probabilities` to about three significant digits.

    They then compress well, and are still precise enough for calibration.
    """
    mantissas, exponents = np.frexp(probabilities)
    return (np.ldexp(np.rint(mantissas * 2**10), exponents - 10) * (probabilities > 1e-9)).astype(np.float32)


def fit_text_model(
    feature_set: FeatureSet,
    resampling: str,
    model: Model,
    params: Hyperparameters,
    dataset: Dataset,
    seed: int,
) -> TextModel:
    encoded = feature_set.encode(tokenise_texts(dataset.texts))
    all_rows = np.arange(len(dataset.ids))
    feature_params = extract_feature_params(params)
    matrices, transformer = build_matrices(feature_set, feature_params, encoded, dataset, all_rows, {})
    # Two views of a large corpus would not fit in memory together.
    with _configure_joblib(model, has_spare_core=not is_large(dataset.labels)):
        classifier = fit_classifier(model, params, resample_matrices(matrices, resampling, seed))
    return TextModel(feature_set.encode, transformer, classifier)
