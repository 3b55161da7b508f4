"""A hash table of n-gram weights with vectorised lookup."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sona_assets.array_codec import shuffle_bytes, unshuffle_bytes
from sona_assets.modelling.features.ngrams import POSITION_MASK, Keys, RowIndices

# Keys are looked up in chunks that fit in the CPU cache.
_CHUNK_SIZE = 2**15
# For fewer keys, a binary search is faster than building the hash slots and float32 weights.
_MIN_KEYS_FOR_HASHING = 2**12
_EMPTY_SLOT = np.uint64(2**64 - 1)


@dataclass(frozen=True)
class WeightTable:
    """A mapping from n-gram keys to rows of `weights`. Several keys may share a row.

    Each of the sorted `entries` is a key with its row index in the low bits. The last row of `weights` is
    zero, and is returned for an unknown key.
    """

    entries: Keys
    weights: NDArray

    @classmethod
    def from_keys(cls, keys: Keys, rows: RowIndices, weights: NDArray) -> WeightTable:
        # Half precision halves the champion's size, and its error is far below the weights' uncertainty.
        padded_weights = np.vstack(
            [weights, np.zeros(weights.shape[1])], dtype=np.float16, casting="same_kind"
        )
        return cls(keys | rows.astype(np.uint64), np.ascontiguousarray(padded_weights))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle compactly: deduplicate the weight rows, sort them by frequency, and delta-encode keys."""
        row_bytes = self.weights[:-1].view(f"V{self.weights[0].nbytes}")[:, 0]
        _, first_rows, inverse = np.unique(row_bytes, return_index=True, return_inverse=True)
        rows = inverse[self.entries & POSITION_MASK]
        order = np.argsort(-np.bincount(rows, minlength=len(first_rows)), kind="stable")
        deltas = np.diff(self.keys, prepend=np.uint64(0)) | order.argsort()[rows].astype(np.uint64)
        return _unpickle_table, (
            shuffle_bytes(deltas),
            shuffle_bytes(self.weights[np.append(first_rows[order], -1)]),
        )

    @property
    def keys(self) -> Keys:
        return self.entries & ~POSITION_MASK

    def look_up_weights(self, keys: Keys) -> NDArray[np.float32]:
        return self.weights[self._find_rows(keys)].astype(np.float32)

    def multiply_counts(self, counts: csr_array, keys: Keys) -> NDArray[np.float32]:
        """Return `counts @ self.look_up_weights(keys)`, without a row of weights per key."""
        rows = self._find_rows(keys).astype(np.int32)[counts.indices]
        shape = counts.shape[0], len(self.weights)
        return csr_array((counts.data, rows, counts.indptr), shape) @ self._float32_weights

    def sum_weights(self, patterns: list[Keys], starts: RowIndices) -> NDArray[np.float32]:
        """Return the summed weights, shape (n_texts, n_classes). `patterns` have one key per position."""
        size = starts[-1]
        shape = len(patterns), -1, self.weights.shape[1]
        if size * len(patterns) < _MIN_KEYS_FOR_HASHING:
            cumulative = np.zeros((size + 1, shape[2]))
            self.look_up_weights(np.concatenate(patterns)).reshape(shape).sum(axis=0).cumsum(
                0, float, cumulative[1:]
            )
            return (cumulative[starts[1:]] - cumulative[starts[:-1]]).astype(np.float32)
        chunks = [
            keys[start : start + _CHUNK_SIZE] for keys in patterns for start in range(0, size, _CHUNK_SIZE)
        ]
        rows = np.concatenate(list(map(self._find_rows, chunks)), dtype=np.int32)
        indptr = np.append(starts[:-1] + size * np.arange(len(patterns))[:, None], len(rows)).astype(np.int32)
        counts = csr_array(
            (np.ones(len(rows), np.float32), rows, indptr), (len(indptr) - 1, len(self.weights))
        )
        return (counts @ self._float32_weights).reshape(shape).sum(axis=0)

    def _find_rows(self, keys: Keys) -> NDArray[np.int64]:
        if len(keys) < _MIN_KEYS_FOR_HASHING:
            entries = self.entries.take(self.entries.searchsorted(keys), mode="clip")
        else:
            shift, slots = self._hash_slots
            slot_indices = (keys >> shift).view(np.int64)
            entries = slots.take(slot_indices, mode="clip")
            unresolved_indices = np.flatnonzero(entries < keys)
            step = 0
            while len(unresolved_indices):
                step += 1
                probed_entries = slots[step:].take(slot_indices.take(unresolved_indices))
                entries[unresolved_indices] = probed_entries
                is_unresolved = probed_entries < keys.take(unresolved_indices)
                unresolved_indices = unresolved_indices.compress(is_unresolved)
        entries ^= keys  # gives the row index if the key matches, and otherwise an out-of-range value
        return np.minimum(entries, np.uint64(len(self.weights) - 1), out=entries).view(np.int64)

    @cached_property
    def _hash_slots(self) -> tuple[np.uint64, Keys]:
        """The shift and the slot array for ordered linear probing. `key >> shift` is a key's first slot."""
        bits = len(self.entries).bit_length() + 2
        order = np.arange(len(self.entries))
        slot_indices = order + np.maximum.accumulate(
            (self.entries >> np.uint64(64 - bits)).view(np.int64) - order
        )
        slots = np.full(max(2**bits, slot_indices.max(initial=0) + 1) + 1, _EMPTY_SLOT)
        slots[slot_indices] = self.entries
        return np.uint64(64 - bits), slots

    @cached_property
    def _float32_weights(self) -> NDArray[np.float32]:
        return self.weights.astype(np.float32)


def _unpickle_table(delta_planes: NDArray, weight_planes: NDArray) -> WeightTable:
    entries = unshuffle_bytes(delta_planes, np.uint64)
    rows = entries & POSITION_MASK
    return WeightTable(np.cumsum(entries ^ rows) | rows, unshuffle_bytes(weight_planes, np.float16))
