"""Fit temperature scaling, the confidence threshold and the design effect of passages."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sona_assets.modelling.evaluation.intervals import compute_wilson_interval

_MIN_CONFIDENT_ACCURACY = 0.8
NEVER_CONFIDENT_MESSAGE = (
    "This model will never be confident: on validation, not even its most probable predictions were "
    "reliably 80% correct. More text from each speaker may help."
)
_MIN_THRESHOLD = 0.6
_MIN_CONFIDENT_ROWS = 16
_PASSAGE_SENTENCES = 10


@dataclass(frozen=True)
class Calibration:
    """Fitted calibration parameters. `within_passage_correlation`, from 0 to 1, sets the design effect.

    `log_prior` is the model's implied class prior, which class weights and resampling shift.
    """

    inverse_temperature: float
    threshold: float
    within_passage_correlation: float
    log_prior: list[float] | None = None


def fit_calibration(labels: NDArray, rows: NDArray, probabilities: NDArray) -> Calibration:
    """Calibrate on the validation `probabilities`, shape (n_rows, n_classes), of `labels[rows]`."""
    order = np.lexsort((rows, labels[rows]))
    y_true = labels[rows][order]
    log_odds = compute_clipped_log(probabilities[order])
    inverse_temperature = fit_inverse_temperature(log_odds, y_true)
    calibrated_probabilities = softmax(inverse_temperature * log_odds)
    prior = compute_clipped_log(_estimate_implied_prior(calibrated_probabilities, y_true))
    evidence = compute_clipped_log(calibrated_probabilities) - prior
    passage_scores, passage_labels = _average_passages(evidence, y_true, _PASSAGE_SENTENCES)
    design_effect = 1 / fit_inverse_temperature(_PASSAGE_SENTENCES * passage_scores, passage_labels)
    correlation = float(np.clip((design_effect - 1) / (_PASSAGE_SENTENCES - 1), 0.05, 1))
    threshold = fit_threshold(calibrated_probabilities, y_true)
    return Calibration(inverse_temperature, threshold, correlation, prior.tolist())


def _average_passages(evidence: NDArray, y_true: NDArray, size: int) -> tuple[NDArray, NDArray]:
    """Return the mean `evidence` and the label of each block of `size` rows that has a single label."""
    n_rows = len(y_true) // size * size
    labels = y_true[:n_rows].reshape(-1, size)
    is_pure = labels[:, 0] == labels[:, -1]
    return evidence[:n_rows].reshape(-1, size, evidence.shape[1]).mean(axis=1)[is_pure], labels[is_pure, 0]


def _estimate_implied_prior(probabilities: NDArray, labels: NDArray) -> NDArray[np.float64]:
    """Return the class prior that `probabilities` imply, given the true `labels`.

    It is the stationary distribution of the soft confusion matrix.
    """
    one_hot = np.eye(probabilities.shape[1])[labels]
    confusion = (one_hot.T @ probabilities + 1 / one_hot.shape[1]) / (one_hot.sum(axis=0) + 1)[:, None]
    return np.linalg.matrix_power(confusion, 1024).mean(axis=0)


def softmax(scores: NDArray) -> NDArray:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def compute_clipped_log(probabilities: NDArray) -> NDArray:
    return np.log(np.maximum(probabilities, 1e-9))


def fit_inverse_temperature(log_odds: NDArray, labels: NDArray) -> float:
    """Return the factor on `log_odds`, shape (n_rows, n_classes), that minimises the log loss."""
    from scipy.optimize import minimize_scalar  # slow to import, and prediction does not need it

    def compute_loss(inverse_temperature: float) -> float:
        # The second term regularises the factor towards 1, which matters with few rows.
        likelihoods = softmax(inverse_temperature * log_odds)[np.arange(len(labels)), labels]
        return float(-compute_clipped_log(likelihoods).sum() + 2 * np.log(inverse_temperature) ** 2)

    return float(minimize_scalar(compute_loss, bounds=(0.02, 20), method="bounded").x)


def fit_threshold(probabilities: NDArray, labels: NDArray) -> float:
    """Return the lowest confidence above which accuracy minus one standard error is at least 80%.

    One standard error suffices, because the served model has more training rows than the validated ones.
    """
    confidence = probabilities.max(axis=1)
    order = np.argsort(-confidence, kind="stable")
    row_counts = np.arange(1, len(labels) + 1)
    accuracy = np.cumsum((probabilities.argmax(axis=1) == labels)[order]) / row_counts
    lower_bounds, _ = compute_wilson_interval(accuracy, row_counts, z=1)
    is_valid = (lower_bounds >= _MIN_CONFIDENT_ACCURACY) & (row_counts >= _MIN_CONFIDENT_ROWS)
    valid_thresholds = confidence[order][is_valid]
    return max(_MIN_THRESHOLD, float(valid_thresholds.min())) if len(valid_thresholds) else float("inf")
