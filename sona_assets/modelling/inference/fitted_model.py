"""A fitted text classifier. This module imports no training dependencies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sona_assets.errors import SonaError
from sona_assets.modelling.estimators.stack_weights import StackWeights
from sona_assets.modelling.features.encoders import encode_views
from sona_assets.modelling.inference.calibration import softmax
from sona_assets.text.tokenization import Tokens


def is_distribution(weights: NDArray) -> NDArray[np.bool_]:
    """Return whether each row of `weights` can be normalised: finite, non-negative and not all 0."""
    return (np.isfinite(weights) & (weights >= 0)).all(axis=1) & weights.any(axis=1)


@dataclass(frozen=True)
class Classifier:
    """A fitted `estimator` whose training rows had only `known_labels`, of `n_speakers` classes."""

    estimator: Any
    known_labels: NDArray[np.intp]
    n_speakers: int

    def predict_proba(self, matrix: Any) -> NDArray[np.float64]:
        known_probabilities = np.asarray(self._predict_known_labels(matrix), float)
        n_rows = matrix.shape[0] if hasattr(matrix, "shape") else len(matrix)
        if (shape := known_probabilities.shape) != (n_rows, len(self.known_labels)):
            raise SonaError(
                f"The model returned the shape {shape} for {n_rows} rows of {len(self.known_labels)} labels."
            )
        probabilities = np.zeros((len(known_probabilities), self.n_speakers))
        probabilities[:, self.known_labels] = known_probabilities
        if not is_distribution(probabilities).all():
            raise SonaError("The model's probabilities must be finite, non-negative and not all 0.")
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _predict_known_labels(self, matrix: Any) -> Any:
        """Return `predict_proba` of `matrix`; or else a softmax of its margins, or one-hot predictions."""
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(matrix)
        if hasattr(self.estimator, "decision_function"):
            margins = np.asarray(self.estimator.decision_function(matrix))
            return softmax(2 * (np.column_stack([-margins, margins]) if margins.ndim == 1 else margins))
        y_onehot = np.reshape(self.estimator.predict(matrix), (-1, 1)) == np.arange(len(self.known_labels))
        if not y_onehot.any(axis=1).all():
            raise SonaError("The model's predict must return the integer labels that were passed to fit.")
        return y_onehot


@dataclass(frozen=True)
class TextModel:
    encode: Callable[[Tokens], Any]
    transformer: Any
    classifier: Classifier

    @property
    def is_builtin_stack(self) -> bool:
        return self.transformer is None and isinstance(self.classifier.estimator, StackWeights)

    @property
    def surrogate_model(self) -> TextModel | None:
        """The stack within a slow blend, which is a fast approximation of it; otherwise None."""
        weights = getattr(self.classifier.estimator, "stack_weights_", None)
        if not isinstance(weights, StackWeights):
            return None
        return TextModel(encode_views, None, replace(self.classifier, estimator=weights))

    def predict_proba(self, tokens: Tokens) -> NDArray[np.float64]:
        encoded = self.encode(tokens)
        return self.classifier.predict_proba(
            encoded if self.transformer is None else self.transformer.transform(encoded)
        )
