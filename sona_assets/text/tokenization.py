"""Tokenisation for the models and for the SQL.

Every feature set, fold and prediction starts from `Tokens`. The SQL counts words instead: a word is one
token, or several that are written as a unit, as in "co-operation", "G20" and "don't".
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, compress, count

import numpy as np
from numpy.typing import NDArray

from sona_assets.text.lexicon import FUNCTION_WORDS
from sona_assets.text.prefilter import map_matching_texts

START_TOKEN = "\x02"
END_TOKEN = "\x03"

# Arrow splits and encodes four times as fast, which outweighs its import time from this many characters.
_MIN_ARROW_CHARACTERS = 500_000
_TOKEN_PATTERN = re.compile(r"[^\W\d_]+|\d+(?:[.,]\d+)*|(?<=\w)'(?:s|t|re|ve|ll|d|m)\b|\.\.\.|\S")
_PREFIXES = ("co", "re", "non", "pre", "de")
_THOUSANDS_COMMA_PATTERN = re.compile(r",(?=\d{3}\b)")
_THOUSANDS_SPACE_PATTERN = re.compile(r"(\d) (?=\d{3}\b)")
# A digit may be any character outside ASCII.
_MAY_HAVE_THOUSANDS_REGEX = r"[0-9[:^ascii:]] [0-9[:^ascii:]]{3}"
_join_thousands = partial(_THOUSANDS_SPACE_PATTERN.sub, r"\1")


@dataclass(frozen=True)
class Tokens:
    """Dictionary-encoded texts. `ids[starts[n]:starts[n + 1]]` index `words` for text `n`, with markers."""

    words: list[str]
    ids: NDArray[np.intp]
    starts: NDArray[np.intp]
    texts: Sequence[str] = ()

    @property
    def lengths(self) -> NDArray[np.intp]:
        return self.starts[1:] - self.starts[:-1]

    def filter_words(self, predicate: Callable[[str], bool]) -> Tokens:
        return self.apply_word_mask(np.fromiter(map(predicate, self.words), bool, len(self.words)))

    def apply_word_mask(self, word_mask: NDArray[np.bool_]) -> Tokens:
        positions = np.flatnonzero(word_mask.take(self.ids))
        return Tokens(self.words, self.ids.take(positions), positions.searchsorted(self.starts))

    def select_rows(self, rows: NDArray[np.intp]) -> Tokens:
        """Return the texts at the ascending indices `rows`, with `words` reduced to those that they use."""
        row_mask = np.zeros(len(self.lengths), bool)
        row_mask[rows] = True
        ids = self.ids[np.repeat(row_mask, self.lengths)]
        is_used = np.bincount(ids) > 0
        words = list(compress(self.words, is_used.tolist()))
        return Tokens(words, compute_offsets(is_used)[ids], compute_offsets(self.lengths[rows]))

    def to_lists(self) -> list[list[str]]:
        tokens = [self.words[word_id] for word_id in self.ids.tolist()]
        return [tokens[start:end] for start, end in zip(self.starts[:-1], self.starts[1:], strict=True)]


def tokenise_texts(texts: Sequence[str]) -> Tokens:
    """Tokenise normalised `texts`. Case, spacing and the style of quotes and numbers are discarded."""
    parts = map_matching_texts(_join_thousands, _MAY_HAVE_THOUSANDS_REGEX, texts)
    joined_text = f"{START_TOKEN} {f' {END_TOKEN} {START_TOKEN} '.join(parts)} {END_TOKEN}" if parts else ""
    # Splitting at spaces is far quicker than the pattern, which then reads each distinct chunk once.
    chunks, chunk_ids = _encode_chunks(joined_text)
    chunk_tokens = list(map(tokenise_chunk, chunks))
    words, token_ids = _encode_strings(list(chain.from_iterable(chunk_tokens)))
    token_counts = np.fromiter(map(len, chunk_tokens), np.intp, len(chunk_tokens))
    lengths = token_counts[chunk_ids]
    offsets = compute_offsets(lengths)
    shifts = compute_offsets(token_counts)[chunk_ids] - offsets[:-1]
    ids = token_ids[np.repeat(shifts, lengths) + np.arange(offsets[-1])]
    return replace(_build_tokens(words, ids), texts=texts)


def split_words(text: str) -> list[str]:
    """Return the lower-case words and punctuation of normalised `text`, without hyphens and "'s"."""
    chunks = _join_thousands(text.lower()).split()
    return [word for chunk in chunks for word in _split_chunk_words(chunk)]


def collect_vocabulary(texts: Sequence[str]) -> list[str]:
    return sorted({word for text in texts for word in split_words(text)})


def encode_token_stream(stream: list[str]) -> Tokens:
    return _build_tokens(*_encode_strings(stream))


def is_word(token: str) -> bool:
    return token[0].isalpha()


def is_content_token(token: str) -> bool:
    return token[0].isalnum() and token not in FUNCTION_WORDS


def compute_offsets(values: NDArray) -> NDArray[np.intp]:
    """Return the cumulative sums of `values`, starting from 0."""
    totals = np.zeros(len(values) + 1, np.intp)
    np.cumsum(values, out=totals[1:])
    return totals


@lru_cache(maxsize=200_000)
def tokenise_chunk(chunk: str) -> tuple[str, ...]:
    if (chunk := chunk.lower()).isalpha():
        return (chunk,)
    if chunk[:-1].isalpha() and chunk[-1] in ",.;:":
        return chunk[:-1], chunk[-1]
    return tuple(map(_normalise_token, _TOKEN_PATTERN.findall(chunk)))


def _encode_chunks(text: str) -> tuple[list[str], NDArray]:
    if len(text) < _MIN_ARROW_CHARACTERS:
        return _encode_strings(text.split(" "))
    import pyarrow as pa  # slow to import, and a short prediction does not need it
    import pyarrow.compute as pc

    data = text.encode()
    offsets = np.array([0, len(data)], np.int32)
    array = pa.StringArray.from_buffers(1, pa.py_buffer(offsets), pa.py_buffer(data))
    encoded_chunks = pc.dictionary_encode(pc.split_pattern(array, " ").values)
    return encoded_chunks.dictionary.to_pylist(), np.from_dlpack(encoded_chunks.indices)


def _encode_strings(stream: list[str]) -> tuple[list[str], NDArray[np.intp]]:
    ids_by_token: defaultdict[str, int] = defaultdict(count().__next__)
    ids = np.fromiter(map(ids_by_token.__getitem__, stream), np.intp, len(stream))
    return list(ids_by_token), ids


def _build_tokens(words: list[str], ids: NDArray[np.intp]) -> Tokens:
    return Tokens(words, ids, np.append(np.flatnonzero(ids == 0), len(ids)))  # START comes first


@lru_cache(maxsize=100_000)
def _split_chunk_words(chunk: str) -> tuple[str, ...]:
    tokens = tokenise_chunk(chunk)
    words: list[str] = []
    for index, token in enumerate(tokens):
        is_hyphen = token == "-" and 0 < index < len(tokens) - 1
        has_prefix = index > 1 and tokens[index - 1] == "-" and tokens[index - 2] in _PREFIXES
        if token == "'s":
            words += ["us"] if words[-1:] == ["let"] else []
        elif words and (
            token[0] == "'" or (token[0].isalnum() and (has_prefix or tokens[index - 1][0].isalnum()))
        ):
            words[-1] += token
        elif not is_hyphen:
            words.append(token)
    return tuple(words)


def _normalise_token(token: str) -> str:
    if token[0].isdigit():
        return _THOUSANDS_COMMA_PATTERN.sub("", token).replace(",", ".")
    return '"' if token == "'" else token
