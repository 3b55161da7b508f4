"""A blend of the stack, each speaker's fine-tuned language model, and a classifier on a frozen encoder."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from sona_assets.errors import SonaError
from sona_assets.modelling.estimators.stacking import Stack
from sona_assets.modelling.features.encoders import Views
from sona_assets.modelling.inference.calibration import compute_clipped_log, softmax

# Of the stack's log probability, the log-likelihood and the encoder's logit, without validation rows.
_PRIOR_WEIGHTS = np.array([0.55, 0.12, 0.17])
# Of a Gaussian prior on each weight, as a fraction of its prior value.
_PRIOR_DEVIATION = 0.5
_COUNT_PARAMETERS = ("layer_count", "rank", "epochs", "max_tokens")


class LanguageModelBlend(ClassifierMixin, BaseEstimator):
    """A classifier of `Views` whose `extra` is their texts, with labels from 0.

    `blend_weights` are fitted on validation rows if they are None. An empty `encoder` omits that member.
    `SpeakerLanguageModels` describes the other parameters.
    """

    def __init__(
        self,
        model: str,
        encoder: str,
        revision: str | None = None,
        layer_count: int = 2,
        rank: int = 128,
        learning_rate: float = 0.002,
        epochs: int = 1,
        max_tokens: int = 256,
        blend_weights: list[float] | None = None,
        cache_directory: Path | None = None,
    ) -> None:
        self.model = model
        self.encoder = encoder
        self.revision = revision
        self.layer_count = layer_count
        self.rank = rank
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.max_tokens = max_tokens
        self.blend_weights = blend_weights
        self.cache_directory = cache_directory

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache_directory": None, "_validation_scores": {}}

    def fit(
        self, views: Views, labels: NDArray, groups: NDArray, validation: tuple[Views, NDArray] | None = None
    ) -> Self:
        """Fit the members on `views`. Only the blend's weights depend on `validation`."""
        self._validate_settings()
        try:
            from sona_assets.modelling.language_models.speaker_models import SpeakerLanguageModels
            from sona_assets.modelling.language_models.token_classifier import TokenClassifier
        except ImportError as error:
            raise SonaError("A language model needs the extra: pip install '.[pretrained]'") from error

        params = self.get_params()
        del params["blend_weights"], params["encoder"]
        self.classes_ = np.arange(labels.max() + 1)
        self.language_models_ = SpeakerLanguageModels(**params).fit(views.extra, labels)
        self.token_classifier_ = None
        if self.encoder:
            classifier = TokenClassifier(self.encoder, self.max_tokens, self.cache_directory)
            self.token_classifier_ = classifier.fit(views.extra, labels)
        self.stack_weights_ = Stack().fit(replace(views, extra=None), labels, groups).weights_
        self.blend_weights_ = np.array(self.blend_weights or _PRIOR_WEIGHTS)
        # A trial predicts the validation rows next, which would take as long again.
        self._validation_scores: dict[tuple[str, ...], NDArray] = {}
        if validation and not self.blend_weights:
            scores = self._validation_scores[tuple(validation[0].extra)] = self._score_members(validation[0])
            self.blend_weights_ = _fit_blend_weights(scores, validation[1])
        return self

    @property
    def selected_params_(self) -> dict[str, Any]:
        return {"blend_weights": self.blend_weights_.tolist()}

    def predict_proba(self, views: Views) -> NDArray:
        return softmax(self._score_members(views) @ self.blend_weights_)

    def predict(self, views: Views) -> NDArray:
        return self.predict_proba(views).argmax(axis=1)

    def _validate_settings(self) -> None:
        for name, value in self.get_params().items():
            if name in _COUNT_PARAMETERS and not (isinstance(value, int) and value > 0):
                raise SonaError(f"{name} must be a positive integer, not {value!r}")
        if not (isinstance(self.learning_rate, int | float) and self.learning_rate > 0):
            raise SonaError(f"learning_rate must be a positive number, not {self.learning_rate!r}")

    def _score_members(self, views: Views) -> NDArray:
        """Return centred scores of shape (n_texts, n_classes, n_members)."""
        if (scores := self._validation_scores.get(tuple(views.extra))) is not None:
            return scores
        log_probabilities = compute_clipped_log(self.stack_weights_.predict_proba(replace(views, extra=None)))
        log_likelihoods = self.language_models_.compute_log_likelihoods(views.extra)
        classifier = self.token_classifier_
        logits = classifier.compute_scores(views.extra) if classifier else np.zeros_like(log_likelihoods)
        scores = np.dstack([log_probabilities, log_likelihoods, logits])
        return scores - scores.mean(axis=1, keepdims=True)


def _fit_blend_weights(scores: NDArray, labels: NDArray) -> NDArray:
    """Return the non-negative weight of each member of `scores` that minimises the log loss of `labels`."""

    def compute_loss(factors: NDArray) -> float:
        log_probabilities = log_softmax(scores @ (factors * _PRIOR_WEIGHTS), axis=1)
        penalty = np.sum((factors - 1) ** 2) / (2 * _PRIOR_DEVIATION**2)
        return penalty - log_probabilities[np.arange(len(labels)), labels].sum()

    initial = np.ones(len(_PRIOR_WEIGHTS))
    return (minimize(compute_loss, initial, bounds=[(0, None)] * len(initial)).x * _PRIOR_WEIGHTS).round(5)
