"""One set of adapters per speaker on a shared pretrained model, with each speaker's fit cached."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.modelling.features.pretrained_files import TOKENIZER_LOCK, find_revision, load_language_model
from sona_assets.modelling.language_models.fine_tuning import (
    Adapters,
    EncodedTexts,
    Schedule,
    VocabularySampler,
    count_steps,
    load_adapters,
    score_texts,
    train_adapters,
)
from sona_assets.modelling.language_models.frozen_states import load_states, map_in_threads, split_into_chunks
from sona_assets.modelling.language_models.network import SplitNetwork
from sona_assets.runtime import TimeEstimator
from sona_assets.storage.cache import Cache
from sona_assets.text.tokenization import compute_offsets
from sona_assets.versioning import compute_code_version, compute_digest


@dataclass(frozen=True)
class _BaseModel:
    tokenizer: Any
    network: SplitNetwork
    revision: str | None

    def tokenise_texts(self, texts: Sequence[str], max_tokens: int) -> list[NDArray]:
        """Return the token ids of each of `texts`, truncated, between two end-of-text tokens."""
        max_length = min(max_tokens, self.network.max_positions) - 1
        with TOKENIZER_LOCK:
            encoding = self.tokenizer(
                list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False
            )
        marker = self.tokenizer.eos_token_id
        return [np.array([marker, *ids[:max_length], marker]) for ids in encoding["input_ids"]]


class SpeakerLanguageModels(BaseEstimator):
    """Adapters of `rank` on the last `layer_count` layers of `model`, for each label from 0.

    A fitted instance has only the adapters. It loads `model` at `revision_` when it is used.
    """

    def __init__(
        self,
        model: str,
        revision: str | None,
        layer_count: int,
        rank: int,
        learning_rate: float,
        epochs: int,
        max_tokens: int,
        cache_directory: Path | None = None,
    ) -> None:
        self.model = model
        self.revision = revision
        self.layer_count = layer_count
        self.rank = rank
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.max_tokens = max_tokens
        self.cache_directory = cache_directory

    def __getstate__(self) -> dict[str, Any]:
        # A served model must not store its inputs.
        return vars(self) | {"cache_directory": None, "_loaded_layers": None}

    def fit(self, texts: Sequence[str], labels: NDArray) -> Self:
        base = _load_base_model(self.model, self.revision, self.layer_count)
        self.revision_ = base.revision
        sequences = base.tokenise_texts(texts, self.max_tokens)
        lengths = np.fromiter(map(len, sequences), np.intp) - 1
        if lengths.sum() > limits.MAX_FINE_TUNING_TOKENS:
            raise SonaError(f"The corpus is past the limit of {limits.MAX_FINE_TUNING_TOKENS:,} tokens.")
        sampler = VocabularySampler.from_sequences(sequences)
        step_count = count_steps(int(lengths.sum()), labels.max() + 1)
        schedule = Schedule(self.rank, self.learning_rate, self.epochs, step_count)
        key = compute_digest(self._compute_key(base), astuple(schedule), list(texts), labels.tolist())
        adapters = {label: self._load_fit(key, label) for label in range(labels.max() + 1)}
        if missing_labels := [label for label in adapters if not adapters[label]]:
            encoded = self._encode_texts(base, texts)
            token_counts = np.bincount(labels, lengths)
            estimator = TimeEstimator(
                f"fine-tuning {self.model} on {base.network.device}",
                int(self.epochs * token_counts[missing_labels].sum()),
            )

            def fit_speaker(label: int) -> None:
                speaker_texts = encoded.select_rows(np.flatnonzero(labels == label))
                adapters[label] = train_adapters(
                    base.network, speaker_texts, sampler, schedule, estimator.add_progress
                )
                self._save_fit(key, label, adapters[label])

            map_in_threads(fit_speaker, sorted(missing_labels, key=lambda label: -token_counts[label]))
        self.adapters_ = list(adapters.values())
        self.vocabulary_ = sampler.draw_sample(np.random.default_rng(0))
        self._loaded_layers: list[Any] | None = None
        return self

    def compute_log_likelihoods(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """Return the log-likelihood of each text under each speaker, in shape (n_texts, n_speakers)."""
        base = _load_base_model(self.model, self.revision_, self.layer_count)
        layers = self._loaded_layers = self._loaded_layers or [
            load_adapters(base.network, adapters, self.rank) for adapters in self.adapters_
        ]
        totals = []
        for chunk in split_into_chunks(texts, f"scoring with {self.model}"):
            encoded = self._encode_texts(base, chunk)
            score = partial(score_texts, base.network, encoded, self.vocabulary_)
            scores = np.column_stack(map_in_threads(score, layers))
            totals.append(np.add.reduceat(scores, compute_offsets(encoded.lengths)[:-1], dtype=float))
        return np.vstack(totals)

    def _encode_texts(self, base: _BaseModel, texts: Sequence[str]) -> EncodedTexts:
        def encode_batch(batch: list[str]) -> list[NDArray]:
            return base.network.compute_lower_states(base.tokenise_texts(batch, self.max_tokens))

        directory = self.cache_directory and self.cache_directory / self._compute_key(base)
        states = load_states(texts, encode_batch, directory, self.model)
        return EncodedTexts(base.tokenise_texts(texts, self.max_tokens), states)

    def _compute_key(self, base: _BaseModel) -> str:
        code_version = compute_code_version(SplitNetwork, _BaseModel)
        return compute_digest(self.model, base.revision, self.layer_count, self.max_tokens, code_version)

    def _load_fit(self, key: str, label: int) -> Adapters:
        """Return the cached adapters of `label`, or an empty dict."""
        directory = self.cache_directory
        return (directory and Cache(directory).load(f"{key}-{label}", _get_fit_version())) or {}

    def _save_fit(self, key: str, label: int, adapters: Adapters) -> None:
        if self.cache_directory:
            with suppress(OSError):  # a Dask worker may not have the home's disk
                Cache(self.cache_directory).save(f"{key}-{label}", _get_fit_version(), adapters)


def _get_fit_version() -> str:
    return compute_code_version(train_adapters, VocabularySampler)


def _load_base_model(model: str, revision: str | None, layer_count: int) -> _BaseModel:
    tokenizer, network = load_language_model(model, revision)
    try:
        split_network = _split_network(network, layer_count)
    except ValueError as error:
        raise SonaError(f"Cannot fine-tune {model}: {error}") from error
    return _BaseModel(tokenizer, split_network, find_revision(model, revision))


_split_network = lru_cache(maxsize=1)(SplitNetwork)
