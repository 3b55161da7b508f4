"""Cached sentence embeddings from a pretrained encoder. Requires the extra `pretrained`."""

import logging
import time
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from sona_assets.errors import SonaError
from sona_assets.modelling.features.pretrained_files import (
    TOKENIZER_LOCK,
    Encoder,
    find_revision,
    load_encoder,
    select_device,
)
from sona_assets.storage.vector_cache import VectorCache
from sona_assets.versioning import compute_code_version, compute_digest

_TOKENS_PER_BATCH = 2_048
# Vectors are saved this often, so that a killed run loses little.
_TEXTS_PER_SAVE = 512
_LOG_INTERVAL_SECONDS = 10


class Pretrained(TransformerMixin, BaseEstimator):
    """Mean-pooled token embeddings of a frozen encoder at `layer`; by default, at two thirds of its depth.

    `model` is a name on the Hugging Face hub, or a directory. Code that comes with a model is never run.
    `revision` is a commit, tag or branch on the hub. After `fit`, `revision_` is the commit that is used.
    """

    def __init__(
        self,
        model: str,
        layer: int | None = None,
        max_tokens: int = 256,
        cache_folder: Path | None = None,
        revision: str | None = None,
    ) -> None:
        self.model = model
        self.layer = layer
        self.max_tokens = max_tokens
        self.cache_folder = cache_folder
        self.revision = revision

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache_folder": None}  # a served model must not store its inputs

    def fit(self, texts: Sequence[str], labels: Any = None) -> Self:
        self.revision_ = find_revision(self.model, self.revision)
        return self

    def transform(self, texts: Sequence[str]) -> NDArray[np.float32]:
        revision = find_revision(self.model, self._get_pinned_revision())
        key = compute_digest(
            self.model, revision, self.layer, self.max_tokens, compute_code_version(compute_token_states)
        )
        cache = VectorCache(Path(self.cache_folder) / "vectors" / key if self.cache_folder else None)
        uncached = sorted(cache.find_missing(texts), key=lambda text: (len(text), text))
        logged_at = time.monotonic()
        for index, chunk in enumerate(map(list, batched(uncached, _TEXTS_PER_SAVE, strict=False))):
            vectors = self.encode(chunk)
            if index == 0 and (loaded := find_revision(self.model, self._get_pinned_revision())) != revision:
                self.revision_ = loaded  # it was downloaded just now, so the key has changed
                return self.transform(texts)
            cache.add_vectors(chunk, vectors)
            if time.monotonic() > logged_at + _LOG_INTERVAL_SECONDS:
                done_count = index * _TEXTS_PER_SAVE + len(chunk)
                logging.getLogger("sona").info("  %s: %d of %d texts", self.model, done_count, len(uncached))
                logged_at = time.monotonic()
        return cache.get_vectors(texts)

    def encode(self, texts: list[str]) -> NDArray[np.float32]:
        """Return vectors of shape (n_texts, n_dimensions), without the cache."""
        encoder = load_encoder(self.model, self._get_pinned_revision(), self.layer)
        return np.stack(
            [states.mean(axis=0) for states in compute_token_states(encoder, self.max_tokens, texts)]
        )

    def _get_pinned_revision(self) -> str | None:
        return getattr(self, "revision_", None) or self.revision


def compute_token_states(encoder: Encoder, max_tokens: int, texts: list[str]) -> list[NDArray[np.float32]]:
    """Return the output of `encoder` for each of `texts`, in shape (n_tokens, n_dimensions)."""
    import torch  # an optional extra, which `load_encoder` has checked for

    tokenizer, network = encoder
    with TOKENIZER_LOCK:
        network.to(select_device())
        ids = tokenizer(texts, truncation=True, max_length=min(max_tokens, tokenizer.model_max_length))[
            "input_ids"
        ]
    # Batches of similar length need the least padding.
    pending = sorted(range(len(ids)), key=lambda row: -len(ids[row]))
    states: dict[int, NDArray] = {}
    while pending:
        batch_size = max(1, _TOKENS_PER_BATCH // max(1, len(ids[pending[0]])))
        rows, pending = pending[:batch_size], pending[batch_size:]
        batch = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt").to(
            network.device
        )
        with torch.inference_mode():
            output = network(**batch).last_hidden_state
        if not output.isfinite().all():
            raise SonaError(
                f"{network.name_or_path} gives numbers that are not finite. Its weights may be damaged"
            )
        for row, matrix, mask in zip(rows, output, batch["attention_mask"].bool(), strict=True):
            states[row] = matrix[mask].cpu().numpy()
    return [states[row] for row in range(len(texts))]
