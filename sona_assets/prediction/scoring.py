"""A champion's calibrated probabilities, and its reasons to abstain, for many texts at once."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sona_assets.modelling.inference.abstention import MIN_VERIFIED_TOKENS, check_vocabulary_coverage
from sona_assets.modelling.inference.calibration import compute_clipped_log, softmax
from sona_assets.modelling.inference.champion import Champion
from sona_assets.modelling.inference.reason_codes import SAID_BY_ANOTHER, UNLIKE_ANY_SPEAKER
from sona_assets.text.normalization import normalise_all_for_model
from sona_assets.text.tokenization import Tokens, tokenise_texts

# The probabilities of each text, and its abstention reason or None.
type Scores = tuple[NDArray[np.float64], NDArray]

_load_champion = lru_cache(maxsize=1)(Champion.from_compressed_pickle)


def score_texts(champion: Champion, texts: list[str]) -> Scores:
    tokens = tokenise_texts(normalise_all_for_model(texts))
    probabilities = compute_probabilities(champion, tokens)
    return probabilities, find_abstention_reasons(champion, tokens, probabilities)


def score_in_worker(compressed_pickle: bytes, texts: list[str]) -> Scores:
    """As `score_texts`, in a process that keeps the champion of `compressed_pickle` between calls."""
    return score_texts(_load_champion(compressed_pickle), texts)


def compute_probabilities(champion: Champion, tokens: Tokens) -> NDArray[np.float64]:
    log_probabilities = compute_clipped_log(champion.model.predict_proba(tokens))
    return softmax(champion.spec.calibration.inverse_temperature * log_probabilities)


def find_abstention_reasons(champion: Champion, tokens: Tokens, probabilities: NDArray) -> NDArray:
    """Check each text's vocabulary, speaker match and duplicates. The caller applies the threshold."""
    reasons = check_vocabulary_coverage(tokens, champion.vocabulary)
    predicted = probabilities.argmax(axis=1)
    is_confident = (probabilities.max(axis=1) >= champion.spec.calibration.threshold) & ~reasons.astype(bool)
    if len(rows := np.flatnonzero(is_confident & (tokens.lengths >= MIN_VERIFIED_TOKENS))):
        passages = list(np.arange(len(rows))[:, None])
        verification = champion.verifier.verify_passages(tokens.select_rows(rows), passages, predicted[rows])
        reasons[rows[~verification.is_accepted]] = UNLIKE_ANY_SPEAKER
    rows = np.flatnonzero(is_confident)
    stored_speakers = champion.sentence_lookup.find_sole_speakers(tokens.select_rows(rows))
    is_other_speaker = stored_speakers != np.array(champion.speakers, object)[predicted[rows]]
    reasons[rows[stored_speakers.astype(bool) & is_other_speaker]] = SAID_BY_ANOTHER
    return reasons
