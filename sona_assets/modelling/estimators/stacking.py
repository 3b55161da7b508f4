"""The stack: one linear model (naive Bayes or weighted ridge) per view, blended on out-of-fold scores.

The folds are contiguous segments of speeches. Holding out whole speeches removes much of the true speaker's
training data, and with two or three speeches each, the blend then learns weights of the wrong sign.

Every step is linear in the n-gram counts, so the fitted stack is one table of weights per view.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array, issparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

from sona_assets.modelling.estimators.stack_weights import Blend, StackWeights, compute_length_terms
from sona_assets.modelling.evaluation.splits import assign_contiguous_folds, is_large
from sona_assets.modelling.features.encoders import CHAR_VIEW, VIEW_NAMES, Views
from sona_assets.modelling.features.ngrams import Keys, RowIndices, count_words, damp_counts
from sona_assets.modelling.features.weight_table import WeightTable
from sona_assets.modelling.inference.calibration import softmax
from sona_assets.text.tokenization import compute_offsets

# Naive Bayes is the better learner for views of many rare n-grams; ridge for the others.
_NAIVE_BAYES_VIEWS = ("phrases", "subject")
_NAIVE_BAYES_SMOOTHING = 0.1
_RIDGE_ALPHA = 2
_MAX_SOLVER_ITERATIONS = 8
# With more classes, weights are quantised, which changes a probability by about 0.002.
_MAX_UNQUANTIZED_CLASSES = 8
# The step halves with each doubling of an n-gram's frequency above one per `_QUANTIZATION_ROWS` rows.
_QUANTIZATION_STEP = 2.0**-5
_QUANTIZATION_ROWS = 16
_LONG_TEXT_TOKENS = 100
# For long texts, the limit on rows times classes. Above it, three folds validate as well as five.
_MAX_FIVE_FOLD_CELLS = 20_000
# The blend has few weights, so out-of-fold scoring stops once it has covered this many rows.
_MAX_BLEND_ROWS = 15_000
# In a tiny corpus a view may score every held-out row 0, and dividing by that overflows its weights.
_MIN_SCORE_SCALE = 0.02
# Both values were selected on validation, over two corpora and their subsets of 6 to 20 speeches.
_BLEND_PENALTY = 100  # shrinks the views' weights towards equality
_CLASS_WEIGHT_EXPONENT = 0.5  # 0 follows the class priors, and 1 ignores them


class Stack(ClassifierMixin, BaseEstimator):
    """A classifier of `Views` with labels from 0. All fitted parameters are in `weights_`."""

    def fit(self, views: Views, labels: NDArray, groups: NDArray, blend: Blend | None = None) -> Self:
        """Fit a model per view, and their blend.

        A `blend` from an earlier fit on most of these rows is reused if its class priors match `labels`.
        """
        y_onehot = np.eye(labels.max() + 1, dtype=np.float32)[labels]
        lengths = views.tokens.lengths
        has_long_texts = bool(lengths.mean() > _LONG_TEXT_TOKENS)
        matrices = [ViewMatrix.from_views(views, name, has_long_texts) for name in VIEW_NAMES]
        if blend is None or not blend.matches_priors(y_onehot):
            is_wide = has_long_texts and y_onehot.size > _MAX_FIVE_FOLD_CELLS
            folds = assign_contiguous_folds(labels, groups, 2 if is_large(labels) else 3 if is_wide else 5)
            rows = np.flatnonzero(folds <= np.bincount(folds).cumsum().searchsorted(_MAX_BLEND_ROWS))
            scores = _score_out_of_fold(matrices, views.extra, y_onehot, folds, np.unique(folds[rows]))[
                :, rows
            ]
            blend = Blend(*_fit_blend(scores, lengths[rows], y_onehot[rows]), y_onehot.mean(axis=0))
        view_weights = dict(zip(VIEW_NAMES, blend.view_weights.tolist(), strict=False))
        tables = _map_views(
            matrices,
            lambda view: view.build_weight_table(view.fit_weights(y_onehot) * view_weights[view.name]),
        )
        extra = None
        if views.extra is not None:
            coefficients, intercepts = _fit_extra_view(views.extra, y_onehot)
            extra = blend.view_weights[-1] * coefficients, blend.view_weights[-1] * intercepts
        self.classes_ = np.arange(y_onehot.shape[1])
        self.weights_ = StackWeights(dict(zip(VIEW_NAMES, tables, strict=True)), blend, extra, has_long_texts)
        return self

    def predict_proba(self, views: Views) -> NDArray:
        return self.weights_.predict_proba(views)

    def predict(self, views: Views) -> NDArray:
        return self.predict_proba(views).argmax(axis=1)


@dataclass(frozen=True)
class ViewMatrix:
    """A view's (n_rows, n_columns) count matrix, as `factors`, which are far smaller than their product.

    Most n-grams occur only once. Those of one row would get equal weights, so they share a column.
    `multiplicity` is each column's number of n-grams, and its values are scaled by the square root of that.
    """

    name: str
    factors: list[csr_array]
    lengths: NDArray
    multiplicity: NDArray[np.float32]
    keys: Keys
    columns: RowIndices

    @classmethod
    def from_views(cls, views: Views, name: str, has_long_texts: bool) -> ViewMatrix:
        """Count the view `name` of `views`.

        If `has_long_texts`, ridge views drop n-grams that occur once, and counts are damped: a long text
        repeats the words of its subject, which would outweigh its style.
        """
        counts = views.count_ngrams(name)
        matrix = counts.matrix
        n_rows, n_keys = matrix.shape
        frequencies = np.bincount(matrix.indices, minlength=n_keys)
        source_rows = np.empty(n_keys, int)
        source_rows[matrix.indices] = np.repeat(np.arange(n_rows), np.diff(matrix.indptr))
        mask = frequencies >= (2 if has_long_texts and name not in (CHAR_VIEW, *_NAIVE_BAYES_VIEWS) else 1)
        groups = np.where(frequencies > 1, n_rows + np.arange(n_keys), source_rows)[mask]
        sizes = np.bincount(groups)
        columns = (np.cumsum(sizes > 0) - 1)[groups]
        multiplicity = sizes[sizes > 0].astype(np.float32)
        indptr = compute_offsets(mask).astype(np.int32)
        csr_parts = 1 / np.sqrt(multiplicity)[columns], columns.astype(np.int32), indptr
        factors = [matrix]
        if name == CHAR_VIEW:
            factors.insert(0, count_words(views.tokens))
            factors[0].sum_duplicates()
        if has_long_texts:
            factors[0] = damp_counts(factors[0])
        factors[-1] = factors[-1] @ csr_array(csr_parts, shape=(n_keys, len(multiplicity)))
        return cls(name, factors, views.tokens.lengths, multiplicity[:, None], counts.keys[mask], columns)

    def __getitem__(self, rows: RowIndices) -> ViewMatrix:
        return replace(self, factors=[self.factors[0][rows], *self.factors[1:]], lengths=self.lengths[rows])

    def fit_weights(self, y_onehot: NDArray) -> NDArray:
        """Return weights of shape (n_columns, n_classes) for `y_onehot` of shape (n_rows, n_classes)."""
        scale = np.sqrt(self.multiplicity)
        counts = self._multiply_transposed(y_onehot)
        counts /= scale
        if self.name in _NAIVE_BAYES_VIEWS:
            return scale * _fit_naive_bayes(counts, self.multiplicity)
        if y_onehot.shape[1] <= _MAX_UNQUANTIZED_CLASSES:
            return self._fit_ridge(counts, y_onehot)
        # Wide weights do not fit the CPU cache. In CSC format, each is read once, and in order.
        return replace(self, factors=[factor.tocsc() for factor in self.factors])._fit_ridge(counts, y_onehot)

    def compute_scores(self, weights: NDArray) -> NDArray:
        return self._multiply(weights) / np.sqrt(self.lengths)[:, None]

    def build_weight_table(self, weights: NDArray) -> WeightTable:
        scale = np.sqrt(self.multiplicity)
        weights = weights / scale
        if weights.shape[1] > _MAX_UNQUANTIZED_CLASSES:
            # Most classes have nearly the same weight for an n-gram. Shifted to exactly 0, they compress
            # well.
            n_rows = len(self.lengths)
            frequencies = self._multiply_transposed(np.ones((n_rows, 1), np.float32)) / scale
            step = _QUANTIZATION_STEP * 2 ** -np.ceil(np.log2(1 + frequencies / n_rows * _QUANTIZATION_ROWS))
            weights -= np.median(weights[:, :5], axis=1, keepdims=True)  # the softmax is shift-invariant
            weights = np.rint(weights / step) * step + 0.0
        return WeightTable.from_keys(self.keys, self.columns, weights)

    def _multiply(self, dense: NDArray) -> NDArray:
        for factor in reversed(self.factors):
            dense = factor @ dense
        return dense

    def _multiply_transposed(self, dense: NDArray) -> NDArray:
        for factor in self.factors:
            dense = factor.T @ dense
        return dense

    def _compute_prior_variance(self, counts: NDArray, length_norm: NDArray) -> NDArray:
        """Return a variance per cell of `counts` that grows with its IDF and log-count ratio, as in NBSVM."""
        n_rows = len(length_norm)
        total = counts.sum(axis=1, keepdims=True)
        positive_counts, negative = counts + 1, total - counts + max(1, counts.shape[1] - 1)
        class_ratio = self.multiplicity.T @ negative / (self.multiplicity.T @ positive_counts + 1e-9)
        log_ratio = np.abs(np.log(positive_counts / negative * class_ratio + 1e-30)) + 0.1
        variance = log_ratio * ((1 + np.log1p(n_rows / (1 + total))) ** 2 * (total > 1e-3))
        column_norms = np.sqrt(self.multiplicity) * self._multiply_transposed(length_norm**2)
        variance *= n_rows / _RIDGE_ALPHA / (column_norms.T @ variance + 1e-9)
        return variance

    def _fit_ridge(self, counts: NDArray, y_onehot: NDArray) -> NDArray:
        """Solve the ridge problems of all classes together, by Jacobi-preconditioned conjugate gradients."""
        length_norm = (1 / np.sqrt(self.lengths)).astype(np.float32)[:, None]
        class_weight = _compute_balanced_weights(y_onehot)[:, None]
        row_weights = class_weight * length_norm**2
        penalty = 1 / (self._compute_prior_variance(counts, length_norm) + 1e-9)
        diagonal = (penalty + self._multiply_transposed(row_weights) / np.sqrt(self.multiplicity)).ravel()

        def apply_hessian(vector: NDArray) -> NDArray:
            weights = vector.reshape(counts.shape)
            product = self._multiply_transposed(row_weights * self._multiply(weights))
            product += penalty * weights
            return product.ravel()

        shape = counts.size, counts.size
        hessian = LinearOperator(shape, apply_hessian, dtype=np.float32)
        preconditioner = LinearOperator(shape, lambda vector: vector / diagonal, dtype=np.float32)
        target = self._multiply_transposed(class_weight * length_norm * (y_onehot - 1 / y_onehot.shape[1]))
        solution, _ = cg(hessian, target.ravel(), maxiter=_MAX_SOLVER_ITERATIONS, M=preconditioner)
        return solution.reshape(counts.shape)


def _compute_balanced_weights(y_onehot: NDArray) -> NDArray[np.float32]:
    """Return a sample weight per row of `y_onehot`, such that all classes have the same total."""
    return compute_sample_weight("balanced", y_onehot.argmax(axis=1)).astype(np.float32)


def _fit_naive_bayes(counts: NDArray, multiplicity: NDArray) -> NDArray:
    """Return smoothed log-likelihood ratios in the shape of `counts`; 0 for an n-gram that does not occur."""
    pseudocount = _NAIVE_BAYES_SMOOTHING * counts.shape[1]
    totals = multiplicity.T @ counts
    weights = counts / ((totals + 1) / (totals.sum() + counts.shape[1]))
    weights += pseudocount  # in place from here: with many classes this array is very large
    weights /= counts.sum(axis=1, keepdims=True) + pseudocount
    return np.log(weights, out=weights)


def _map_views(views: list[ViewMatrix], function: Callable[..., Any], *arguments: Any) -> list[Any]:
    """Apply `function` to each of `views`, in threads if the caller has configured joblib for several."""
    return Parallel(require="sharedmem")(delayed(function)(view, *arguments) for view in views)


def _score_fold(view: ViewMatrix, y_onehot: NDArray, train: RowIndices, test: RowIndices) -> NDArray:
    return view[test].compute_scores(view[train].fit_weights(y_onehot[train]))


def _score_out_of_fold(
    views: list[ViewMatrix], extra: Any, y_onehot: NDArray, folds: NDArray, test_folds: NDArray
) -> NDArray:
    """Return scores of shape (n_views, n_rows, n_classes), which are 0 for rows outside `test_folds`."""
    scores = np.zeros((len(views) + (extra is not None), *y_onehot.shape), np.float32)
    for fold in test_folds:
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        scores[: len(views), test] = _map_views(views, _score_fold, y_onehot, train, test)
        if extra is not None:
            coefficients, intercepts = _fit_extra_view(extra[train], y_onehot[train])
            scores[-1, test] = extra[test] @ coefficients + intercepts
    return scores


def _fit_extra_view(matrix: Any, y_onehot: NDArray) -> tuple[NDArray, NDArray]:
    """Return ridge coefficients and intercepts for a plugin's `matrix`, which is standardised if dense."""
    # In both cases, alpha is the mean squared norm of a row.
    if issparse(matrix):
        scale = np.ones(matrix.shape[1], np.float32)
        alpha = (matrix**2).sum() / len(y_onehot) + 1e-6
    else:
        scale = matrix.std(axis=0) + 1e-6
        matrix = matrix / scale
        alpha = matrix.shape[1]
    ridge = Ridge(alpha, tol=0.01).fit(matrix, y_onehot, sample_weight=_compute_balanced_weights(y_onehot))
    return ridge.coef_.T / scale[:, None], ridge.intercept_


def _fit_blend(scores: NDArray, lengths: NDArray, y_onehot: NDArray) -> tuple[NDArray, NDArray]:
    """Return a non-negative weight per view, and each class's quadratic in log length, by L-BFGS-B.

    `scores` has shape (n_views, n_rows, n_classes). Sharing a view's weight among classes generalises to new
    speeches: an unconstrained logistic regression is two points worse on them.
    """
    n_views = len(scores)
    scale = np.maximum(scores.std(axis=(1, 2)), _MIN_SCORE_SCALE)
    flat_scores = scores.reshape(n_views, -1) / scale[:, None]
    length_terms = compute_length_terms(lengths)
    initial = np.concatenate([np.full(n_views, 1 / n_views), np.zeros(3 * y_onehot.shape[1])])
    penalty = np.where(np.arange(len(initial)) < n_views, _BLEND_PENALTY, 1)
    row_weights = _compute_balanced_weights(y_onehot) ** _CLASS_WEIGHT_EXPONENT

    def compute_loss_and_gradient(params: NDArray) -> tuple[float, NDArray]:
        view_logits = (params[:n_views].astype(np.float32) @ flat_scores).reshape(y_onehot.shape)
        probabilities = softmax(view_logits + length_terms @ params[n_views:].reshape(3, -1))
        residuals = (probabilities - y_onehot) * row_weights[:, None]
        view_gradient = flat_scores @ residuals.ravel().astype(np.float32)
        gradient = np.concatenate([view_gradient, (length_terms.T @ residuals).ravel()])
        log_loss = -row_weights @ np.log((probabilities * y_onehot).sum(axis=1) + 1e-12)
        return log_loss + penalty @ (params - initial) ** 2, gradient + 2 * penalty * (params - initial)

    bounds = [(0, None)] * n_views + [(None, None)] * (len(initial) - n_views)
    params = minimize(
        compute_loss_and_gradient, initial, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6
    ).x
    return params[:n_views] / scale, params[n_views:].reshape(3, -1)
