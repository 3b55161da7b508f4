"""Stateless encoders from tokens to one row per sentence, including the stack's six n-gram views."""

import re
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from Stemmer import Stemmer

from sona_assets.modelling.features.ngrams import (
    Keys,
    NgramCounts,
    RowIndices,
    build_char_patterns,
    build_text_char_patterns,
    count_char_ngrams,
    count_patterns,
    count_word_ngrams,
    count_words,
    damp_counts,
    hash_pattern,
    hash_word,
    hash_words,
)
from sona_assets.modelling.features.weight_table import WeightTable
from sona_assets.text.lexicon import FUNCTION_WORDS
from sona_assets.text.tokenization import (
    END_TOKEN,
    START_TOKEN,
    Tokens,
    compute_offsets,
    encode_token_stream,
    is_content_token,
    is_word,
)

SEQUENCE_LENGTH = 48
STYLE_MARKERS = (*sorted(FUNCTION_WORDS), *',.;:!?-"(', "...")
STYLE_FEATURE_NAMES = ("log length", "variety", "word length", "long words", "numbers", *STYLE_MARKERS)
_SUFFIXES = ("ing", "ed", "ly", "ion", "ions", "ment", "al", "ity", "ive", "s")
_PLAIN_TOKEN_PATTERN = re.compile(r"\w+|[^\w\s]")
CHAR_VIEW = "letters"
# For each word-level view: its token subset, and its n-gram patterns. "*" skips a position.
_VIEW_PATTERNS = {
    "phrases": ("all", ["word", "word word", "word word word"]),
    "grammar": ("all", ["shape", "shape shape", "shape shape shape"]),
    "usage": ("all", ["word", "word shape", "shape word"]),
    "subject": ("content", ["stem", "stem stem", "stem * stem", "word word"]),
    "skeleton": ("function", ["word word", "word word word"]),
}
VIEW_NAMES = ("phrases", CHAR_VIEW, *list(_VIEW_PATTERNS)[1:])


@dataclass(frozen=True)
class EncodingUnion:
    """Several encodings of the same sentences, indexed together by row."""

    parts: tuple[NgramCounts, ...]

    def __getitem__(self, rows: RowIndices) -> EncodingUnion:
        return EncodingUnion(tuple(part[rows] for part in self.parts))


def encode_texts(tokens: Tokens) -> NDArray[np.object_]:
    return np.array(tokens.texts, object)


def count_plain_words(tokens: Tokens, stop_words: Sequence[str] = ()) -> NgramCounts:
    """Count the words of `tokens` without punctuation, digits or stop words, as in the Cape Town study."""
    # Imported here, so that the stack does not require scikit-learn.
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    excluded_words = ENGLISH_STOP_WORDS.union(stop_words)
    words = tokens.filter_words(lambda word: is_word(word) and word not in excluded_words)
    return count_word_ngrams(words, 1).sum_duplicates()


def count_content_words(tokens: Tokens, stop_words: Sequence[str] = ()) -> NgramCounts:
    excluded_words = set(stop_words)
    words = tokens.filter_words(
        lambda word: is_word(word) and is_content_token(word) and word not in excluded_words
    )
    return count_word_ngrams(words, 1).sum_duplicates()


def count_words_and_bigrams(tokens: Tokens) -> NgramCounts:
    return count_word_ngrams(tokens, 2).sum_duplicates()


def count_word_and_char_ngrams(tokens: Tokens) -> EncodingUnion:
    type_counts = count_char_ngrams(tokens.words)
    char_counts = replace(type_counts, matrix=count_words(tokens) @ type_counts.matrix)
    return EncodingUnion((count_words_and_bigrams(tokens), char_counts.sum_duplicates()))


def count_plain_ngrams(tokens: Tokens) -> EncodingUnion:
    """Count the word 1- to 2-grams and character 2- to 5-grams that scikit-learn's vectorisers would."""
    texts = [text.lower() for text in tokens.texts]
    words = list(map(_PLAIN_TOKEN_PATTERN.findall, texts))
    stream = hash_words(list(chain.from_iterable(words)))
    starts = compute_offsets(np.fromiter(map(len, words), np.intp, len(words)))
    word_counts = count_patterns([[stream], [stream, stream]], starts, list(set(chain.from_iterable(words))))
    char_counts = count_patterns(*build_text_char_patterns(texts), None)
    return EncodingUnion((word_counts.sum_duplicates(), char_counts.sum_duplicates()))


def count_content_and_all_words(tokens: Tokens, stop_words: Sequence[str] = ()) -> EncodingUnion:
    return EncodingUnion((count_content_words(tokens, stop_words), count_words_and_bigrams(tokens)))


def count_stems(tokens: Tokens) -> NgramCounts:
    stems = Stemmer("english").stemWords(tokens.words)
    return count_words_and_bigrams(Tokens(stems, tokens.ids, tokens.starts))


def count_tagged_lemmas(tokens: Tokens) -> NgramCounts:
    from simplemma import lemmatize  # slow to import, as is TextBlob
    from textblob.en import parser

    stream = []
    for sentence in tokens.to_lists():
        tagged_words = parser.find_tags(sentence[1:-1])
        stream += [START_TOKEN, *(f"{lemmatize(word, 'en')}/{tag}" for word, tag in tagged_words), END_TOKEN]
    return count_words_and_bigrams(encode_token_stream(stream))


def compute_style_features(tokens: Tokens) -> NDArray[np.float32]:
    """Return the features in `STYLE_FEATURE_NAMES`, with shape (n_sentences, n_features)."""
    counts = count_words(tokens)
    lengths = tokens.lengths
    counts.sum_duplicates()
    word_features = [[len(word), len(word) > 6, word[0].isdigit()] for word in tokens.words]
    is_marker = hash_words(tokens.words)[:, None] == hash_words(STYLE_MARKERS)
    rates = counts @ np.hstack([word_features, is_marker], dtype=np.float32) / lengths[:, None]
    type_token_ratio = np.diff(counts.indptr) / lengths
    return np.column_stack([np.log(lengths), type_token_ratio, np.sqrt(rates)]).astype(np.float32)


def encode_sequences(tokens: Tokens) -> NDArray[np.uint64]:
    """Return the hashes of each sentence's first `SEQUENCE_LENGTH` tokens, padded with 0."""
    positions = tokens.starts[:-1, None] + np.arange(SEQUENCE_LENGTH)
    stream = hash_words(tokens.words)[tokens.ids]
    return np.where(positions < tokens.starts[1:, None], stream.take(positions, mode="clip"), np.uint64(0))


@dataclass(frozen=True)
class Views:
    """The stack's input. `extra` is a seventh view: a plugin's feature matrix, or the texts for it."""

    tokens: Tokens
    extra: Any = None

    def __len__(self) -> int:
        return len(self.tokens.starts) - 1

    def __getitem__(self, rows: RowIndices) -> Views:
        return Views(self.tokens.select_rows(rows), None if self.extra is None else self.extra[rows])

    def count_ngrams(self, name: str) -> NgramCounts:
        """Return the n-gram counts of the view `name`: per sentence, or per word type for `CHAR_VIEW`."""
        if name == CHAR_VIEW:
            return count_char_ngrams(self.tokens.words)
        symbols = _SymbolStreams(self.tokens)
        subset, patterns = _VIEW_PATTERNS[name]
        streams = [symbols.get_streams(subset, pattern) for pattern in patterns]
        return count_patterns(streams, symbols.tokens[subset].starts, self.tokens.words)

    def sum_weights(self, tables: Mapping[str, WeightTable]) -> NDArray[np.float32]:
        """Return each sentence's sum of n-gram weights in `tables`, without building a count matrix."""
        symbols = _SymbolStreams(self.tokens)
        char_patterns, starts = build_char_patterns(self.tokens.words)
        char_keys = [hash_pattern(index, pattern, starts) for index, pattern in enumerate(char_patterns)]
        type_weights = tables[CHAR_VIEW].sum_weights(char_keys, starts)
        type_starts = np.arange(len(self.tokens.words) + 1)
        totals = []
        for name, (subset, patterns) in _VIEW_PATTERNS.items():
            starts = symbols.tokens[subset].starts
            ngram_keys = []
            for index, pattern in enumerate(patterns):
                if " " in pattern:
                    ngram_keys.append(hash_pattern(index, symbols.get_streams(subset, pattern), starts))
                else:  # a single token's weight is looked up once for its type
                    keys = hash_pattern(index, [symbols.type_keys[pattern]], type_starts)
                    type_weights += tables[name].look_up_weights(keys) * symbols.subset_masks[subset][:, None]
            totals.append(tables[name].sum_weights(ngram_keys, starts))
        return count_words(self.tokens) @ type_weights + sum(totals)

    def sum_damped_weights(self, tables: Mapping[str, WeightTable]) -> NDArray[np.float32]:
        """As `sum_weights`, with `damp_counts` applied to the counts of words and of their n-grams."""
        totals = []
        for name, table in tables.items():
            counts = self.count_ngrams(name)
            if name == CHAR_VIEW:
                type_weights = table.multiply_counts(counts.matrix, counts.keys)
                totals.append(damp_counts(count_words(self.tokens)) @ type_weights)
            else:
                totals.append(table.multiply_counts(damp_counts(counts.matrix), counts.keys))
        return np.sum(totals, axis=0)


class _SymbolStreams:
    """The hashed symbols of each word type, and the token subsets that the views read."""

    def __init__(self, tokens: Tokens) -> None:
        keys = np.frombuffer(b"".join(map(hash_symbols, tokens.words)), np.uint64).reshape(-1, 3).T.copy()
        self.type_keys = dict(zip(("word", "shape", "stem"), keys, strict=True))
        is_function = keys[0] == keys[1]
        masks = {"content": ~is_function, "function": is_function}
        self.subset_masks = {"all": np.ones_like(is_function)} | masks
        self.tokens = {"all": tokens} | {
            subset: tokens.apply_word_mask(mask) for subset, mask in masks.items()
        }
        self._streams: dict[tuple[str, str], Keys] = {}

    def get_streams(self, subset: str, pattern: str) -> list[Keys | None]:
        for symbol in set(pattern.split()) - {"*"}:
            if (subset, symbol) not in self._streams:
                self._streams[subset, symbol] = self.type_keys[symbol].take(self.tokens[subset].ids)
        return [self._streams.get((subset, symbol)) for symbol in pattern.split()]


def encode_views(tokens: Tokens) -> Views:
    return Views(replace(tokens, texts=()))


def encode_views_and_texts(tokens: Tokens) -> Views:
    return replace(encode_views(tokens), extra=encode_texts(tokens))


def get_token_symbols(token: str) -> tuple[str, str, str]:
    """Return `token`, its shape and its stem."""
    return token, _get_shape(token), token[:5]


@lru_cache(maxsize=100_000)
def hash_symbols(token: str) -> bytes:
    return struct.pack("3Q", *map(hash_word, get_token_symbols(token)))


def _get_shape(token: str) -> str:
    """Return `token` unchanged, unless it is a content word, which is masked except for its suffix."""
    if not is_content_token(token):
        return token
    if token[0].isdigit():
        return "_0"
    return "_" + (next(filter(token.endswith, _SUFFIXES)) if token.endswith(_SUFFIXES) else "")
