"""Find the words that drove a prediction, by removing each word and predicting again."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sona_assets.modelling.inference.calibration import compute_clipped_log
from sona_assets.modelling.inference.champion import Champion
from sona_assets.prediction.scoring import compute_probabilities
from sona_assets.text.tokenization import Tokens, compute_offsets, tokenise_chunk, tokenise_texts

# The drop in each class's log odds when a word is removed.
type WordWeights = dict[str, NDArray]

_MAX_ABLATED_WORDS = 100
_MAX_ABLATION_TOKENS = 1_000_000
_MAX_EVIDENCE_WORDS = 5
_MAX_EVIDENCE_SENTENCES = 10
# A slow model takes about a tenth of a second for each removal from a sentence.
_MAX_SLOW_ABLATED_WORDS = 8
_MAX_SLOW_EVIDENCE_SENTENCES = 3


def compute_word_weights(champion: Champion, tokens: Tokens) -> tuple[NDArray, WordWeights]:
    """Return the probabilities of the one text in `tokens`, and the weights of its words."""
    words = [word for word in tokens.words if word[0].isalnum()]
    words = words[: min(_MAX_ABLATED_WORDS, _MAX_ABLATION_TOKENS // len(tokens.ids))]
    if surrogate := champion.model.surrogate_model:
        weights = _ablate_words(tokens, words, surrogate.predict_proba)[1]
        words = sorted(words, key=lambda word: -np.abs(weights[word]).max())[:_MAX_SLOW_ABLATED_WORDS]
    return _ablate_words(tokens, words, partial(compute_probabilities, champion))


def compute_passage_weights(champion: Champion, ranked_texts: list[str]) -> list[WordWeights]:
    """Return the word weights of the first few of `ranked_texts`."""
    count = _MAX_SLOW_EVIDENCE_SENTENCES if champion.model.surrogate_model else _MAX_EVIDENCE_SENTENCES
    return [compute_word_weights(champion, tokenise_texts([text]))[1] for text in ranked_texts[:count]]


def select_top_words(weights: list[WordWeights], speaker_index: int) -> list[dict[str, Any]]:
    """Return the words with the largest positive sum of `weights` for `speaker_index`."""
    totals = Counter[str]()
    for text_weights in weights:
        totals.update({word: float(weight[speaker_index]) for word, weight in text_weights.items()})
    rounded = [(word, round(total, 3)) for word, total in totals.most_common(_MAX_EVIDENCE_WORDS)]
    return [{"word": word, "weight": weight} for word, weight in rounded if weight > 0]


def _ablate_words(
    tokens: Tokens, words: list[str], predict_proba: Callable[[Tokens], NDArray]
) -> tuple[NDArray, WordWeights]:
    masks = tokens.ids != np.array([-1, *map(tokens.words.index, words)])[:, None]
    (text,) = tokens.texts
    variants = Tokens(
        tokens.words,
        np.broadcast_to(tokens.ids, masks.shape)[masks],
        compute_offsets(masks.sum(axis=1)),
        [text, *(_remove_word(word, text) for word in words)],
    )
    probabilities = predict_proba(variants)
    log_odds = compute_clipped_log(probabilities) - compute_clipped_log(1 - probabilities)
    return probabilities[:1], dict(zip(words, log_odds[0] - log_odds[1:], strict=True))


def _remove_word(word: str, text: str) -> str:
    return " ".join(chunk for chunk in text.split() if word not in tokenise_chunk(chunk))
