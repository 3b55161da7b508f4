"""A cache of embeddings by text hash."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from sona_assets.atomic_write import replace_atomically


class VectorCache:
    """The vectors in `directory`. They are float16 even if it is None, so that results are the same."""

    def __init__(self, directory: Path | None) -> None:
        self._directory = directory
        self._vectors: dict[bytes, NDArray] = {}
        for file in sorted(directory.glob("*.npz")) if directory else []:
            self._vectors |= _read_vector_file(file)

    def __len__(self) -> int:
        return len(self._vectors)

    def find_missing(self, texts: Sequence[str]) -> set[str]:
        return {text for text in texts if _hash_text(text) not in self._vectors}

    def add_vectors(self, texts: list[str], vectors: NDArray) -> None:
        self._add_arrays(texts, vectors=vectors.astype(np.float16))

    def add_matrices(self, texts: list[str], matrices: Sequence[NDArray]) -> None:
        """Add several vectors for each of `texts`, as the rows of its matrix."""
        ends = np.cumsum(list(map(len, matrices)))
        self._add_arrays(texts, vectors=np.concatenate(matrices, dtype=np.float16), ends=ends)

    def get_matrices(self, texts: Sequence[str]) -> list[NDArray[np.float16]]:
        return [self._vectors[_hash_text(text)] for text in texts]

    def get_vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.array([self._vectors[_hash_text(text)] for text in texts], np.float32)

    def get_or_encode(
        self, texts: Sequence[str], encode: Callable[[list[str]], NDArray]
    ) -> NDArray[np.float32]:
        """Return the vectors of `texts`, after adding the missing ones with `encode`."""
        if missing_texts := sorted(self.find_missing(texts)):
            self.add_vectors(missing_texts, encode(missing_texts))
        return self.get_vectors(texts)

    def _add_arrays(self, texts: list[str], **arrays: Any) -> None:
        arrays["keys"] = np.array(list(map(_hash_text, texts)), "V16")
        self._vectors |= _index_by_key(arrays)
        if self._directory:
            path = self._directory / f"{uuid4().hex}.npz"
            with replace_atomically(path, durable=False) as temp_path, temp_path.open("wb") as file:
                np.savez(file, **arrays)


def _index_by_key(arrays: Mapping[str, NDArray]) -> dict[bytes, NDArray]:
    values = np.split(arrays["vectors"], arrays["ends"][:-1]) if "ends" in arrays else arrays["vectors"]
    return dict(zip(arrays["keys"].tolist(), values, strict=True))


def _hash_text(text: str) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=16).digest()


@lru_cache(maxsize=1_000)
def _read_vector_file(file: Path) -> dict[bytes, NDArray]:
    """Return the vectors in `file` by text hash, or an empty result if it is corrupt."""
    with suppress(BadZipFile, ValueError, EOFError, KeyError), np.load(file) as arrays:
        return _index_by_key(arrays)
    return {}
