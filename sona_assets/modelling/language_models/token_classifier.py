"""A small network that scores each token's state in a frozen encoder for each speaker.

It is trained on a few random tokens of a text at a time. On validation that is better than training on single
tokens, and better than a linear model of the text's mean state.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from sona_assets.modelling.features.pretrained import compute_token_states
from sona_assets.modelling.features.pretrained_files import find_revision, load_encoder
from sona_assets.modelling.language_models.frozen_states import load_states, split_into_chunks
from sona_assets.text.tokenization import compute_offsets
from sona_assets.versioning import compute_code_version, compute_digest

_HIDDEN_UNITS = 384
_TOKENS_PER_EXAMPLE = 8
_EXAMPLES_PER_BATCH = 64
_EPOCHS = 3
_MIN_STEPS = 100
_LEARNING_RATE = 0.002
_DROPOUT = 0.3
# In standard deviations. A few dimensions of an encoder have extreme values.
_MAX_Z_SCORE = 6
_MAX_SCALING_TOKENS = 20_000


class TokenClassifier(BaseEstimator):
    """A classifier on the states of `encoder` at two thirds of its depth, for labels from 0."""

    def __init__(self, encoder: str, max_tokens: int, cache_directory: Path | None = None) -> None:
        self.encoder = encoder
        self.max_tokens = max_tokens
        self.cache_directory = cache_directory

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache_directory": None}  # a served model must not store its inputs

    def fit(self, texts: Sequence[str], labels: NDArray) -> Self:
        load_encoder(self.encoder, None, None)  # it has no revision until it is downloaded
        self.revision_ = find_revision(self.encoder)
        states = self._load_states(texts)
        lengths, tokens = np.fromiter(map(len, states), np.intp), np.concatenate(states)
        sample = tokens[:: 1 + len(tokens) // _MAX_SCALING_TOKENS].astype(np.float32)
        self.mean_, self.scale_ = sample.mean(axis=0), sample.std(axis=0) + 1e-6
        self.weights_ = self._train_weights(tokens, lengths, labels)
        return self

    def compute_scores(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return each text's logits, in shape (n_texts, n_speakers)."""
        weights, scores = list(map(torch.as_tensor, self.weights_)), []
        for chunk in split_into_chunks(texts, f"scoring with {self.encoder}"):
            states = self._load_states(chunk)
            lengths = np.fromiter(map(len, states), np.intp)
            logits = _compute_token_logits(self._standardise_states(np.concatenate(states)), weights).numpy()
            scores.append(np.add.reduceat(logits, compute_offsets(lengths)[:-1]) / np.sqrt(lengths)[:, None])
        return np.vstack(scores)

    def _train_weights(self, tokens: NDArray, lengths: NDArray, labels: NDArray) -> list[NDArray]:
        generator = np.random.default_rng(0)
        width, class_count = tokens.shape[1], labels.max() + 1
        initial_values = [
            generator.uniform(-1, 1, (_HIDDEN_UNITS, width)) / np.sqrt(width),
            np.zeros(_HIDDEN_UNITS),
            np.zeros((class_count, _HIDDEN_UNITS)),
            np.zeros(class_count),
        ]
        weights = [torch.tensor(values, dtype=torch.float32, requires_grad=True) for values in initial_values]
        step_count = max(_MIN_STEPS, _EPOCHS * len(tokens) // (_TOKENS_PER_EXAMPLE * _EXAMPLES_PER_BATCH))
        optimizer = torch.optim.AdamW(weights, _LEARNING_RATE, fused=True)
        decay = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, step_count)
        starts = compute_offsets(lengths)
        # Each speaker is drawn equally often, and each of their tokens too.
        probabilities = lengths / np.bincount(labels, lengths)[labels] / class_count
        for rows in generator.choice(len(labels), (step_count, _EXAMPLES_PER_BATCH), p=probabilities):
            offsets = generator.integers(lengths[rows, None], size=(len(rows), _TOKENS_PER_EXAMPLE))
            inputs = self._standardise_states(tokens[starts[rows, None] + offsets])
            mask = torch.as_tensor(generator.random(inputs.shape, np.float32) > _DROPOUT)
            logits = _compute_token_logits(inputs * mask / (1 - _DROPOUT), weights).sum(dim=1)
            y_true = torch.as_tensor(labels[rows])
            torch.nn.functional.cross_entropy(logits / np.sqrt(_TOKENS_PER_EXAMPLE), y_true).backward()
            optimizer.step()
            optimizer.zero_grad()
            decay.step()
        return [weight.detach().numpy() for weight in weights]

    def _standardise_states(self, tokens: NDArray) -> torch.Tensor:
        z_scores = (torch.as_tensor(tokens).float() - torch.as_tensor(self.mean_)) / torch.as_tensor(
            self.scale_
        )
        return z_scores.clamp_(-_MAX_Z_SCORE, _MAX_Z_SCORE)

    def _load_states(self, texts: Sequence[str]) -> list[NDArray]:
        code_version = compute_code_version(compute_token_states)
        key = compute_digest(self.encoder, self.revision_, self.max_tokens, code_version)
        encode = partial(
            compute_token_states, load_encoder(self.encoder, self.revision_, None), self.max_tokens
        )
        return load_states(texts, encode, self.cache_directory and self.cache_directory / key, self.encoder)


def _compute_token_logits(inputs: torch.Tensor, weights: list[torch.Tensor]) -> torch.Tensor:
    hidden = torch.nn.functional.linear(inputs, *weights[:2]).relu()
    return torch.nn.functional.linear(hidden, *weights[2:])
