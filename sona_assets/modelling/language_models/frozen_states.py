"""Compute the token states of frozen layers in threads, and cache them.

They depend on no label, so every fold shares them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import batched, chain
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import NDArray

from sona_assets.modelling.features.ngrams import split_by_length
from sona_assets.runtime import TimeEstimator
from sona_assets.storage.vector_cache import VectorCache

# States are saved this often, so that a killed run loses little. It also bounds memory in prediction.
_TEXTS_PER_CHUNK = 512
_CHARACTERS_PER_BATCH = 2_000


def load_states(
    texts: Sequence[str], encode: Callable[[list[str]], list[NDArray]], directory: Path | None, model: str
) -> list[NDArray[np.float16]]:
    """Return `encode(texts)`, a matrix per text, and reuse those in `directory`. `model` is for the log."""
    cache = VectorCache(directory)
    missing_texts = sorted(cache.find_missing(texts), key=lambda text: (len(text), text))
    for chunk in split_into_chunks(missing_texts, f"encoding with {model}"):
        lengths = np.fromiter(map(len, chunk), np.intp)
        batches = split_by_length(np.arange(len(chunk)), lengths, _CHARACTERS_PER_BATCH)
        results = map_in_threads(encode, ([chunk[row] for row in rows] for rows in batches))
        with suppress(OSError):  # a Dask worker may not have the home's disk
            cache.add_matrices(chunk, list(chain.from_iterable(results)))
    return cache.get_matrices(texts)


def split_into_chunks(texts: Sequence[str], label: str) -> Iterator[list[str]]:
    """Yield `texts` in chunks, and log the remaining time of the task `label` between them."""
    estimator = TimeEstimator(label, sum(map(len, texts)))
    for chunk in batched(texts, _TEXTS_PER_CHUNK, strict=False):
        yield list(chunk)
        estimator.add_progress(sum(map(len, chunk)))


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `function` to each of `items`, in threads if the caller has configured joblib for several.

    Each of PyTorch's operations then gets one thread, so that results do not depend on the number of cores.
    """
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1 if effective_n_jobs(None) > 1 else thread_count)
    try:
        return Parallel(require="sharedmem")(map(delayed(function), items))
    finally:
        torch.set_num_threads(thread_count)
