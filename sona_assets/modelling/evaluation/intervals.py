"""95% confidence intervals of test scores that stay valid with few clusters of unequal size.

The variance is the delete-one-cluster jackknife's (CR3), and the quantile is Student's t on the
effective number of clusters less one. No interval is narrower than that of independent sentences.
"""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_UPPER_QUANTILE = 0.975
_NORMAL_CRITICAL_VALUE = NormalDist().inv_cdf(_UPPER_QUANTILE)
# With fewer clusters, the critical value is at least 18% above the normal one.
_MIN_CLUSTERS_WITHOUT_WARNING = 10


class Interval(NamedTuple):
    low: float
    high: float


def assign_clusters(protocol: str, groups: NDArray, source_rows: NDArray | None = None) -> NDArray[np.intp]:
    """Return each sentence's cluster index.

    A cluster is what `protocol` holds out: a group, the imported row in `source_rows`, or a single sentence.
    """
    units = groups if protocol == "unseen_speech" else source_rows
    return np.arange(len(groups)) if units is None else np.unique(units, return_inverse=True)[1]


def estimate_accuracy_interval(is_correct: NDArray, clusters: NDArray) -> Interval:
    """Return the 95% interval of the accuracy. `is_correct` and `clusters` have shape (n_rows,)."""
    if not clusters.any():
        return Interval(0.0, 1.0)
    deviations = _jackknife_mean(is_correct, clusters)
    return _estimate_proportion_interval(float(is_correct.mean()), deviations, clusters, len(clusters))


def estimate_macro_f1_interval(y_true: NDArray, y_pred: NDArray, clusters: NDArray) -> Interval:
    """Return the interval of macro-F1 over the classes in `y_true` or `y_pred`, of shape (n_rows,)."""
    if not clusters.any():
        return Interval(0.0, 1.0)
    # A class's F1 is the mean of is_correct over its occurrences as a true and as a predicted label.
    classes = np.unique(np.concatenate([y_true, y_pred]), return_inverse=True)[1]
    is_correct = np.tile(y_true == y_pred, 2)
    counts, correct_counts = np.bincount(classes), np.bincount(classes, is_correct)
    f1 = correct_counts / counts
    n_classes = len(counts)

    # Deleting a cluster changes only the classes that occur in it: one cell per cluster and such class.
    cells, cell_indices = np.unique(np.tile(clusters, 2) * n_classes + classes, return_inverse=True)
    cell_clusters, cell_classes = np.divmod(cells, n_classes)
    remaining_counts = counts[cell_classes] - np.bincount(cell_indices)
    remaining_correct = correct_counts[cell_classes] - np.bincount(cell_indices, is_correct)
    f1_changes = np.bincount(
        cell_clusters, remaining_correct / np.maximum(remaining_counts, 1) - f1[cell_classes]
    )
    replicates = (f1.sum() + f1_changes) / (n_classes - np.bincount(cell_clusters, remaining_counts == 0))

    # Each class has the same weight, so the rare classes limit the precision.
    sample_size = n_classes**2 / (2 / counts).sum()
    return _estimate_proportion_interval(float(f1.mean()), replicates - f1.mean(), clusters, sample_size)


def estimate_difference_interval(
    is_correct: NDArray, other_is_correct: NDArray, clusters: NDArray
) -> Interval:
    """Return the paired interval of the mean of `is_correct` minus the mean of `other_is_correct`."""
    if not clusters.any():
        return Interval(-1.0, 1.0)
    differences = is_correct.astype(int) - other_is_correct
    clustered_margin = _compute_critical_value(clusters) * np.linalg.norm(
        _jackknife_mean(differences, clusters)
    )
    # McNemar's variance, plus one discordant pair so that it is never zero.
    independent = _NORMAL_CRITICAL_VALUE * np.sqrt(np.count_nonzero(differences) + 1) / len(differences)
    mean = float(differences.mean())
    margin = float(max(clustered_margin, independent))
    return Interval(max(-1.0, mean - margin), min(1.0, mean + margin))


def compute_wilson_interval(proportion: Any, n: Any, z: float = _NORMAL_CRITICAL_VALUE) -> tuple[Any, Any]:
    """Return Wilson's score interval for `n` trials at the critical value `z`, elementwise."""
    z2 = z**2
    centre = proportion + z2 / (2 * n)
    margin = np.sqrt(z2 * (proportion * (1 - proportion) + z2 / (4 * n)) / n)
    return (centre - margin) / (1 + z2 / n), (centre + margin) / (1 + z2 / n)


def format_cluster_warning(protocol: str, n_clusters: int) -> str | None:
    """Return a warning if `protocol` holds out whole groups and there are too few for a precise interval."""
    if protocol != "unseen_speech" or n_clusters >= _MIN_CLUSTERS_WITHOUT_WARNING:
        return None
    return (
        f"{protocol} has too few speeches or groups ({n_clusters}) for precise intervals: "
        "a tie does not show that two models are equally accurate."
    )


def _estimate_proportion_interval(
    estimate: float, deviations: NDArray, clusters: NDArray, sample_size: float
) -> Interval:
    """Return Wilson's interval at the effective sample size that the jackknife's `deviations` imply."""
    variance = float(deviations @ deviations)
    row_variance = estimate * (1 - estimate)
    effective_size = min(sample_size, row_variance / variance) if variance and row_variance else sample_size
    low, high = compute_wilson_interval(estimate, effective_size, _compute_critical_value(clusters))
    return Interval(float(np.clip(low, 0, estimate)), float(np.clip(high, estimate, 1)))


def _jackknife_mean(values: NDArray, clusters: NDArray) -> NDArray:
    """Return the change in the mean of `values` when each cluster is deleted."""
    other_sums = values.sum() - np.bincount(clusters, values)
    return other_sums / (len(values) - np.bincount(clusters)) - values.mean()


def _compute_critical_value(clusters: NDArray) -> float:
    """Return the t quantile for Kish's effective number of clusters, which unequal sizes reduce."""
    from scipy.special import stdtrit  # slow to import, and a served model needs only Wilson's interval

    effective_count = len(clusters) ** 2 / np.square(np.bincount(clusters)).sum()
    return float(stdtrit(max(1.0, effective_count - 1), _UPPER_QUANTILE))
