"""Find a phrase in a corpus, ignoring case, accents, punctuation and the spacing of compounds.

Search and quotations both use this index. It stores the concatenated token keys of the corpus, so that
"load shedding" and "loadshedding" are the same byte string, and then verifies each hit's token boundaries.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sona_assets.array_codec import decode_deltas, encode_deltas
from sona_assets.retrieval.tokenization import (
    Span,
    TokenizedText,
    compute_key_offsets,
    extract_keys,
    has_same_words,
    tokenize_stored_text,
)
from sona_assets.text.tokenization import compute_offsets

_DOCUMENT_SEPARATOR = b"\n"
# The suffix array orders suffixes by this many leading bytes.
_SORT_KEY_BYTES = 32


class PhraseIndex:
    """An index of tokens, numbered across rows. An occurrence may span consecutive rows of one speech."""

    def __init__(self, sentences: Mapping[str, Sequence[Any]]) -> None:
        """Index the columns `sentence_id`, `group_id` and `text` of `sentences`.

        An occurrence never crosses a document boundary. A speech is one document, and so is each imported
        row.
        """
        self._texts = sentences["text"]
        rows = list(map(extract_keys, self._texts))
        self._row_lengths = np.fromiter(map(len, rows), np.int32, len(rows))
        next_ids = [*sentences["sentence_id"][1:], ""]
        for row, group_id, next_id in zip(rows, sentences["group_id"], next_ids, strict=False):
            if not next_id.startswith(f"{group_id}:"):
                row.append(_DOCUMENT_SEPARATOR)
        keys = list(chain.from_iterable(rows))
        self._bytes = b"".join(keys)
        self._offsets = compute_offsets(np.fromiter(map(len, keys), np.intp, len(keys))).astype(np.int32)
        self._row_starts = compute_offsets(np.fromiter(map(len, rows), np.intp, len(rows))).astype(np.int32)
        self._suffix_array: NDArray[np.int32] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_offsets": encode_deltas(self._offsets)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _offsets=decode_deltas(state["_offsets"], np.int32))

    def build_suffix_array(self) -> None:
        """Replace the linear scan with binary search. This is worthwhile for a few hundred lookups."""
        padded_bytes = np.frombuffer(self._bytes + bytes(_SORT_KEY_BYTES), np.uint8)
        windows = np.lib.stride_tricks.sliding_window_view(padded_bytes, _SORT_KEY_BYTES)[self._offsets[:-1]]
        self._suffix_array = self._offsets[windows.view(f"S{_SORT_KEY_BYTES}").ravel().argsort(kind="stable")]

    def find_occurrences(self, query: TokenizedText, span: Span, is_prefix: bool = False) -> list[Span]:
        """Return the corpus token spans that equal `span` of `query`, in corpus order.

        With `is_prefix`, the last token may have any ending.
        """
        keys = query.keys[slice(*span)]
        pattern = b"".join(keys)
        offsets = np.array(self._find_offsets(pattern) if pattern else [], np.int32)
        if not len(offsets):
            return []
        starts, ends = self._offsets.searchsorted(offsets), self._offsets.searchsorted(offsets + len(pattern))
        is_aligned = self._offsets[starts] == offsets
        if not is_prefix:
            is_aligned &= self._offsets[ends] == offsets + len(pattern)
        offsets, starts, ends = offsets[is_aligned], starts[is_aligned], ends[is_aligned]

        token_offsets = np.array(compute_key_offsets(keys[:-1]))
        token_indices = np.minimum(starts[:, None] + np.arange(len(keys)), len(self._offsets) - 1)
        is_identical = (self._offsets[token_indices] == offsets[:, None] + token_offsets).all(axis=1)
        is_identical &= ends - starts == len(keys)
        return [
            (start, end)
            for start, end, is_exact in zip(
                starts.tolist(), ends.tolist(), is_identical.tolist(), strict=True
            )
            if is_exact or self._has_same_words(query, span, (start, end), is_prefix)
        ]

    def split_by_row(self, occurrence: Span) -> list[tuple[int, Span]]:
        """Return each row that `occurrence` covers, with the covered span of that row's tokens."""
        start, end = occurrence
        row_starts = self._row_starts.data
        parts = [
            (row, (max(0, start - row_starts[row]), min(self.count_tokens(row), end - row_starts[row])))
            for row in range(self.get_row(start), bisect_left(row_starts, end))
        ]
        return [(row, span) for row, span in parts if span[0] < span[1]]

    def covers_whole_rows(self, occurrence: Span) -> bool:
        start, end = occurrence
        last_row = self.get_row(end - 1)
        is_row_start = self._row_starts[self.get_row(start)] == start
        return is_row_start and self._row_starts[last_row] + self._row_lengths[last_row] == end

    def get_row(self, token_index: int) -> int:
        return bisect_right(self._row_starts.data, token_index) - 1

    def count_tokens(self, row: int) -> int:
        return int(self._row_lengths[row])

    def tokenize_row(self, row: int) -> TokenizedText:
        return tokenize_stored_text(self._texts[row])

    def _has_same_words(self, query: TokenizedText, span: Span, occurrence: Span, is_prefix: bool) -> bool:
        parts = self.split_by_row(occurrence)
        if len(parts) == 1:
            ((row, row_span),) = parts
            return has_same_words(query, span, self.tokenize_row(row), row_span, is_prefix)
        source = TokenizedText("\n".join(self.tokenize_row(row).get_text(part) for row, part in parts))
        return has_same_words(query, span, source, (0, len(source)), is_prefix)

    def _find_offsets(self, pattern: bytes) -> list[int]:
        if self._suffix_array is None:
            return [match.start() for match in re.finditer(b"(?=%s)" % re.escape(pattern), self._bytes)]
        corpus = self._bytes
        suffixes = self._suffix_array.data
        prefix = pattern[:_SORT_KEY_BYTES]
        prefix_length = len(prefix)

        def get_prefix(offset: int) -> bytes:
            return corpus[offset : offset + prefix_length]

        low = bisect_left(suffixes, prefix, key=get_prefix)
        if low == len(suffixes) or get_prefix(suffixes[low]) != prefix:
            return []
        high = bisect_right(suffixes, prefix, low, key=get_prefix)
        return sorted(offset for offset in suffixes[low:high] if corpus.startswith(pattern, offset))
