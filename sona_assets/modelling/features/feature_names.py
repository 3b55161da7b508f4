"""Decode hashed feature columns to their n-grams, and label LDA topics with them."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sona_assets.modelling.features.encoders import (
    STYLE_FEATURE_NAMES,
    count_content_words,
    get_token_symbols,
)
from sona_assets.modelling.features.ngrams import Keys, NgramCounts, hash_patterns, hash_word
from sona_assets.modelling.features.transformers import (
    TextTransformer,
    TopicModel,
    TransformerUnion,
    VocabularySelector,
    rank_top_words,
)
from sona_assets.text.tokenization import END_TOKEN, START_TOKEN, collect_vocabulary
from sona_assets.text.word_tables import select_prose, tokenise_prose

_BOUNDARY_LABELS = {START_TOKEN: "<s>", END_TOKEN: "</s>"}
_MIN_SENTENCES_FOR_TOPICS = 200
_MIN_PASSAGE_SENTENCES = 5
_MIN_TOPIC_PROPORTION = 0.4


def decode_ngram_keys(counts: NgramCounts, keys: Keys) -> list[str]:
    """Return the n-gram of each of `keys`, or "" for a key that is not in `counts`.

    `counts` must still have its `source`, which pickling drops.
    """
    assert counts.source, "sliced or unpickled counts have no source"
    patterns, starts, words = counts.source
    symbol_by_hash = {hash_word(symbol): symbol for word in words or () for symbol in get_token_symbols(word)}
    symbol_by_hash |= {hash_word(token): label for token, label in _BOUNDARY_LABELS.items()}
    position_keys, is_valid = hash_patterns(patterns, starts)
    unique_keys, first_indices = np.unique(position_keys[is_valid], return_index=True)
    mask = np.isin(unique_keys, keys)
    positions, pattern_ids = (indices[first_indices[mask]].tolist() for indices in np.nonzero(is_valid))
    terms = {}
    for key, position, pattern_id in zip(unique_keys[mask].tolist(), positions, pattern_ids, strict=True):
        streams = enumerate(patterns[pattern_id], start=position)
        codes = [None if stream is None else int(stream[offset]) for offset, stream in streams]
        if words is None:
            terms[key] = "".join(chr(code or 0) for code in codes).translate(str.maketrans(_BOUNDARY_LABELS))
        else:
            terms[key] = " ".join("*" if code is None else symbol_by_hash[code] for code in codes)
    return [terms.get(key, "") for key in keys.tolist()]


def get_feature_names(transformer: Any, encoded: Any) -> list[str]:
    """Return the column names of a `transformer` that was fitted on `encoded`, or [] if it has none."""
    match transformer:
        case VocabularySelector():
            return decode_ngram_keys(encoded, transformer.keys_)
        case TransformerUnion():
            parts = zip(transformer.steps, encoded.parts, strict=True)
            return [name for step, part in parts for name in get_feature_names(step, part)]
        case Pipeline():
            reducers = (step for step in transformer if isinstance(step, TopicModel | TruncatedSVD))
            return get_feature_names(next(reducers, transformer[0]), encoded)
        case TopicModel():
            return [f"topic {index + 1}" for index in range(transformer.lda_.n_components)]
        case TruncatedSVD():
            return [f"component {index + 1}" for index in range(transformer.n_components)]
        case StandardScaler():
            return list(STYLE_FEATURE_NAMES)
        case TextTransformer():
            with suppress(AttributeError):
                return list(map(str, transformer.transformer.get_feature_names_out()))
    return []


def assign_sentence_topics(
    sentences: pd.DataFrame, n_topics: int | None, stop_words: list[str]
) -> pd.DataFrame:
    """Return the dominant LDA topic of each of `sentences` that has one, labelled with its top five words."""
    prose = select_prose(sentences)
    if len(prose) < _MIN_SENTENCES_FOR_TOPICS:
        return pd.DataFrame()
    counts = count_content_words(
        tokenise_prose(prose).filter_words(lambda word: len(word) > 2), collect_vocabulary(stop_words)
    )
    vocabulary = VocabularySelector(min_df=3, max_features=3_000)
    matrix = vocabulary.fit_transform(counts)
    model = TopicModel((n_topics,) if n_topics else (8, 12), _MIN_PASSAGE_SENTENCES).fit(matrix)
    terms = np.array(decode_ngram_keys(counts, vocabulary.keys_), object)
    labels = [", ".join(filter(None, terms[columns[:5]])) for columns in rank_top_words(model.lda_)]
    proportions = model.transform(matrix)
    table = prose[["sentence_id"]].assign(topic=[labels[topic] for topic in proportions.argmax(axis=1)])
    return table[proportions.max(axis=1) > _MIN_TOPIC_PROPORTION]
