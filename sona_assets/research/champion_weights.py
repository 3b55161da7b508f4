"""A linear champion's weights as a data frame."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sona_assets.errors import SonaError
from sona_assets.modelling.estimators.stack_weights import StackWeights
from sona_assets.modelling.features.feature_names import decode_ngram_keys, get_feature_names
from sona_assets.modelling.inference.champion import Champion
from sona_assets.text.tokenization import Tokens


def build_weight_frame(champion: Champion, tokens: Tokens) -> pd.DataFrame:
    """Return the centred weights of `champion` by view and term. `tokens` gives hashed terms their names."""
    estimator = champion.model.classifier.estimator
    encoded = champion.model.encode(tokens)
    frames = {}
    if isinstance(estimator, StackWeights):
        for view, table in estimator.tables.items():
            terms = decode_ngram_keys(encoded.count_ngrams(view), table.keys)
            frames[view] = pd.DataFrame(table.look_up_weights(table.keys), terms, champion.speakers)
    else:
        coefficients = _get_coefficients(estimator, champion.spec.experiment_id).T
        terms = get_feature_names(champion.model.transformer, encoded)
        terms = terms or list(map(str, range(len(coefficients))))
        frames[champion.spec.experiment[0]] = pd.DataFrame(coefficients, terms, champion.speakers)
    weights = pd.concat(frames, names=["view", "term"]).astype(float).drop("", level="term", errors="ignore")
    return weights.sub(weights.mean(axis=1), axis=0)


def _get_coefficients(estimator: Any, experiment_id: str) -> NDArray:
    """Return the coefficients of a linear `estimator`, with shape (n_classes, n_features)."""
    if hasattr(estimator, "feature_log_prob_"):
        return estimator.feature_log_prob_
    parts = [estimator] if hasattr(estimator, "coef_") else list(getattr(estimator, "estimators_", [None]))
    if not all(hasattr(part, "coef_") for part in parts):
        raise SonaError(f"The champion, {experiment_id}, is not linear, so it has no weights by term.")
    coefficients = np.vstack([part.coef_ for part in parts])
    return np.vstack([-coefficients, coefficients]) if len(coefficients) == 1 else coefficients
