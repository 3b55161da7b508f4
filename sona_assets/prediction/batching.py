"""Validate the texts of a bulk prediction, and divide them into batches and between processes."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import batched, pairwise

import numpy as np

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.modelling.inference.champion import Champion
from sona_assets.prediction.scoring import Scores, score_in_worker, score_texts
from sona_assets.text.tokenization import compute_offsets

# In a batch of a quarter this size, the work per word type is a third of the total.
_CHARACTERS_PER_PROCESS = 6_000_000
_MIN_CHARACTERS_PER_PROCESS = 250_000
# Relative to a worker's, because this process also builds and writes the predictions.
_OWN_SHARE = 0.85
# Starting a worker takes as long as it saves on this many characters.
_WORKER_START_CHARACTERS = 8_000_000
# The memory of a text besides its characters.
_OVERHEAD_CHARACTERS = 20
# Each has a copy of the champion. Threads gain little, because half of the work holds the GIL.
MAX_PROCESSES = 4
_TEXTS_PER_CHECK = 128


class BatchScorer:
    """Scores batches with `champion`, also in worker processes once it has had enough text for them."""

    def __init__(self, champion: Champion) -> None:
        self._champion = champion
        self._character_count = 0

    @property
    def process_count(self) -> int:
        # Another model may be a plugin with its own state or threads.
        is_parallel = self._champion.model.is_builtin_stack
        return min(os.process_cpu_count() or 1, MAX_PROCESSES) if is_parallel else 1

    def score_batch(self, batch: list[str]) -> Iterator[tuple[list[str], Scores]]:
        """Yield consecutive parts of `batch`, each with its scores."""
        size = sum(map(len, batch))
        part_count = min(self.process_count, size // _MIN_CHARACTERS_PER_PROCESS)
        self._character_count += size if part_count > 1 else 0
        futures = []
        if part_count > 1 and self._character_count >= _WORKER_START_CHARACTERS and not _is_daemon_process():
            from sona_assets.modelling.worker_pool import get_shared_executor  # slow to import

            executor = get_shared_executor(self.process_count - 1)
            job = partial(score_in_worker, self._champion.compressed_pickle)
            batch, *parts = _split_batch(batch, part_count)
            futures = [(part, executor.submit(job, part)) for part in parts]
        yield batch, score_texts(self._champion, batch)
        yield from ((part, future.result()) for part, future in futures)


def batch_texts(texts: Iterable[str], process_count: int) -> Iterator[list[str]]:
    """Yield `texts` in batches for `process_count` processes. Raise SonaError at an invalid text."""
    batch: list[str] = []
    size = 0
    for index, chunk in enumerate(batched(texts, _TEXTS_PER_CHECK, strict=False)):
        if not _are_valid(chunk):
            for text_number, text in enumerate(chunk, start=index * _TEXTS_PER_CHECK + 1):
                validate_text(text, text_number)
        batch += chunk
        size += sum(map(len, chunk)) + _OVERHEAD_CHARACTERS * len(chunk)
        if size > process_count * _CHARACTERS_PER_PROCESS:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def validate_text(text: str, text_number: int) -> str:
    if not isinstance(text, str) or not text or text.isspace():
        raise SonaError(f"Text {text_number} is empty. Give a sentence to attribute.")
    if len(text) > limits.MAX_TEXT_CHARACTERS:
        raise SonaError(
            f"Text {text_number} is longer than the limit of {limits.MAX_TEXT_CHARACTERS:,} characters."
        )
    return text


def _are_valid(texts: tuple[str, ...]) -> bool:
    """Return whether `validate_text` accepts all of `texts`, without a Python call for each."""
    with suppress(TypeError):
        return all(map(str.strip, texts)) and max(map(len, texts)) <= limits.MAX_TEXT_CHARACTERS
    return False


def _is_daemon_process() -> bool:
    """Return whether this is a worker of `multiprocessing` or Dask, which may not start processes."""
    from multiprocessing import current_process  # a short prediction does not need it

    return current_process().daemon


def _split_batch(batch: list[str], part_count: int) -> list[list[str]]:
    """Split `batch` by characters into at most `part_count` parts. The first is for this process."""
    offsets = compute_offsets(np.fromiter(map(len, batch), np.intp, len(batch)))
    shares = _OWN_SHARE + np.arange(part_count - 1)
    bounds = offsets.searchsorted(offsets[-1] * shares / (_OWN_SHARE + part_count - 1))
    return [batch[start:end] for start, end in pairwise(sorted({0, *bounds.tolist(), len(batch)}))]
