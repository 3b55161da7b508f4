"""Vectorised n-gram counting and sparse row pooling.

An n-gram is identified by a 36-bit hash, its key, so counting is stateless: it is done once for all folds,
and each fold then selects a vocabulary from its training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from zlib import adler32, crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sona_assets.errors import SonaError
from sona_assets.text.tokenization import Tokens, compute_offsets

Keys = NDArray[np.uint64]
RowIndices = NDArray[np.intp]
Pattern = Sequence[Keys | None]
Patterns = Sequence[Pattern]

# Fibonacci hashing: 2**64 divided by the golden ratio.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
POSITION_MASK = np.uint64(2**28 - 1)


class NgramSource(NamedTuple):
    """The counted patterns, for `decode_ngram_keys`. `words` is None for character n-grams."""

    patterns: Patterns
    starts: RowIndices
    words: Sequence[str] | None


@dataclass(frozen=True)
class NgramCounts:
    """A document-term `matrix` with one of `keys` per column. A cell may have several sparse entries."""

    matrix: csr_array
    keys: Keys
    source: NgramSource | None = None

    def __reduce__(self) -> tuple[type, tuple[csr_array, Keys]]:
        return NgramCounts, (self.matrix, self.keys)  # no worker or stored result needs the source

    def __getitem__(self, rows: RowIndices) -> NgramCounts:
        return NgramCounts(self.matrix[rows], self.keys)

    def sum_duplicates(self) -> NgramCounts:
        """Return a copy with one entry per cell, as scikit-learn expects."""
        matrix = self.matrix.copy()
        matrix.sum_duplicates()
        return NgramCounts(matrix, self.keys, self.source)


@lru_cache(maxsize=200_000)
def hash_word(word: str) -> int:
    data = word.encode()
    return crc32(data) << 32 | adler32(data)


def hash_words(words: Sequence[str]) -> Keys:
    return np.fromiter(map(hash_word, words), np.uint64, len(words))


def count_patterns(patterns: Patterns, starts: RowIndices, words: Sequence[str] | None) -> NgramCounts:
    """Return the counts of the n-grams and skip-grams that `patterns` define.

    Each pattern has one symbol stream per offset, or None for a skipped offset. `starts` has the offset of
    each text in the streams.
    """
    keys, is_valid = hash_patterns(patterns, starts)
    unique_keys, columns = factorize_keys(keys[is_valid])
    row_starts = compute_offsets(is_valid.ravel())[starts * len(patterns)]
    csr_parts = np.ones(len(columns), np.float32), columns, row_starts.astype(np.int32)
    matrix = csr_array(csr_parts, shape=(len(starts) - 1, len(unique_keys)))
    return NgramCounts(matrix, unique_keys, NgramSource(patterns, starts, words))


def hash_patterns(patterns: Patterns, starts: RowIndices) -> tuple[Keys, NDArray[np.bool_]]:
    """Return the keys of `patterns`, shape (n_positions, n_patterns), and a mask of those within one text."""
    keys = np.column_stack([hash_pattern(index, pattern, starts) for index, pattern in enumerate(patterns)])
    return keys, keys > 0


def hash_pattern(pattern_index: int, pattern: Pattern, starts: RowIndices) -> Keys:
    """Return the hash of `pattern` at each position, or 0 where it would cross the end of a text."""
    size = starts[-1]
    keys = np.asarray(pattern[0]) + np.uint64((pattern_index + 1) << 56)
    keys *= _HASH_MULTIPLIER
    for offset, symbols in enumerate(pattern[1:], start=1):
        if symbols is not None:
            keys[: max(0, size - offset)] += symbols[offset:]
            keys *= _HASH_MULTIPLIER
    keys &= ~POSITION_MASK
    for from_end in range(1, len(pattern) if size else 0):
        # For a shorter text, this index is among the last positions of an earlier text.
        keys[np.maximum(0, starts[1:] - from_end)] = 0
    return keys


def factorize_keys(keys: Keys) -> tuple[Keys, NDArray[np.int32]]:
    """Return `np.unique(keys, return_inverse=True)`, but faster. `keys` is overwritten.

    Each key's position is packed into its low bits, so that a plain sort replaces an argsort.
    """
    if len(keys) > POSITION_MASK:
        raise SonaError("The corpus is past the limit of about 50 million words.")
    keys |= np.arange(len(keys), dtype=np.uint64)
    keys.sort()
    positions = (keys & POSITION_MASK).view(np.int64)
    keys &= ~POSITION_MASK
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    columns = np.empty(len(keys), np.int32)
    columns[positions] = np.cumsum(is_first, dtype=np.int32) - 1
    return keys[is_first], columns


def count_word_ngrams(tokens: Tokens, max_length: int) -> NgramCounts:
    stream = hash_words(tokens.words)[tokens.ids]
    return count_patterns([[stream] * n for n in range(1, max_length + 1)], tokens.starts, tokens.words)


def count_words(tokens: Tokens) -> csr_array:
    """Return the word counts of `tokens`, with shape (n_texts, n_word_types).

    The sparse matrix has one entry per token; duplicate entries are not summed.
    """
    csr_parts = (
        np.ones(len(tokens.ids), np.float32),
        tokens.ids.astype(np.int32),
        tokens.starts.astype(np.int32),
    )
    return csr_array(csr_parts, shape=(len(tokens.starts) - 1, len(tokens.words)))


def damp_counts(counts: csr_array) -> csr_array:
    """Return the square root of each cell of `counts`, so that each repetition within a text counts less."""
    damped_counts = counts.copy()
    damped_counts.sum_duplicates()
    return damped_counts.sqrt()


def count_char_ngrams(words: Sequence[str]) -> NgramCounts:
    """Return the character n-gram counts of `words`, with one row per word."""
    return count_patterns(*build_char_patterns(words), None)


def build_char_patterns(words: Sequence[str]) -> tuple[Patterns, RowIndices]:
    """Return the patterns of character 2- to 5-grams within `words`, and each word's start offset."""
    return build_text_char_patterns([f" {word[:40]} " for word in words])


def build_text_char_patterns(texts: Sequence[str]) -> tuple[Patterns, RowIndices]:
    """Return the patterns of character 2- to 5-grams within `texts`, and each text's start offset."""
    code_points = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32).astype(np.uint64)
    starts = compute_offsets(np.fromiter(map(len, texts), np.intp, len(texts)))
    return [[code_points] * n for n in range(2, 6)], starts


def find_keys(sorted_keys: Keys, keys: Keys) -> tuple[RowIndices, NDArray[np.bool_]]:
    """Return the index of each of `keys` in `sorted_keys`, and a mask of those that are present."""
    if not len(sorted_keys):
        return np.zeros(len(keys), np.intp), np.zeros(len(keys), bool)
    indices = np.minimum(sorted_keys.searchsorted(keys), len(sorted_keys) - 1)
    return indices, sorted_keys[indices] == keys


def split_by_count(rows: RowIndices, group_size: int) -> list[RowIndices]:
    return np.split(rows, range(group_size, len(rows), group_size))


def split_by_length(rows: RowIndices, lengths: NDArray, target_length: float) -> list[RowIndices]:
    """Split `rows` into consecutive groups whose `lengths` sum to about `target_length`."""
    offsets = np.cumsum(lengths[rows]) - lengths[rows]
    return np.split(rows, np.flatnonzero(np.diff(offsets // target_length)) + 1)


def build_pooling_matrix(row_groups: Sequence[RowIndices], row_count: int) -> csr_array:
    """Return a 0/1 matrix of shape (len(row_groups), row_count), whose product sums each group of rows."""
    members = np.concatenate([*row_groups, np.empty(0, np.intp)])
    starts = np.cumsum([0, *map(len, row_groups)])
    return csr_array((np.ones(len(members), np.float32), members, starts), shape=(len(row_groups), row_count))
