"""The fitted parameters of a `Stack`. They are a separate module so that prediction needs no scikit-learn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sona_assets.modelling.features.encoders import Views
from sona_assets.modelling.features.weight_table import WeightTable
from sona_assets.modelling.inference.calibration import softmax

_MAX_PRIOR_SHIFT = 0.05
# In tokens. The length polynomial is not extrapolated far beyond the lengths of sentences.
_MAX_LENGTH = 150


@dataclass(frozen=True)
class Blend:
    """Ensemble weights per view and per length term, with the class `priors` of their training rows."""

    view_weights: NDArray
    length_weights: NDArray
    priors: NDArray

    def matches_priors(self, y_onehot: NDArray) -> bool:
        """Return whether the class priors of `y_onehot` are close enough to `priors` to reuse this blend."""
        priors = y_onehot.mean(axis=0)
        return len(priors) == len(self.priors) and np.abs(priors - self.priors).sum() / 2 < _MAX_PRIOR_SHIFT


@dataclass(frozen=True)
class StackWeights:
    """One weight table per view. `extra` is the coefficients and intercepts of a plugin's feature set."""

    tables: dict[str, WeightTable]
    blend: Blend
    extra: tuple[NDArray, NDArray] | None = None
    damps_counts: bool = False

    def predict_proba(self, views: Views) -> NDArray:
        """Return probabilities of shape (n_texts, n_classes)."""
        lengths = views.tokens.lengths
        logits = compute_length_terms(lengths) @ self.blend.length_weights
        sum_weights = views.sum_damped_weights if self.damps_counts else views.sum_weights
        logits += sum_weights(self.tables) / np.sqrt(lengths)[:, None]
        if self.extra is not None:
            coefficients, intercepts = self.extra
            logits += views.extra @ coefficients + intercepts
        return softmax(logits)


def compute_length_terms(lengths: NDArray) -> NDArray:
    """Return the powers 0 to 2 of the centred log of `lengths`, with shape (n_texts, 3)."""
    log_length = np.log(np.minimum(lengths, _MAX_LENGTH)) - 3
    return log_length[:, None] ** np.arange(3)
