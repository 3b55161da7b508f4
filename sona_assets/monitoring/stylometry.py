"""Stylometric measures between speeches: a chance-corrected word-rate distance, and whitened Cosine Delta."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sona_assets.modelling.features.encoders import get_token_symbols
from sona_assets.modelling.features.ngrams import (
    Keys,
    RowIndices,
    build_pooling_matrix,
    count_patterns,
    count_words,
    factorize_keys,
    find_keys,
    hash_words,
    split_by_count,
    split_by_length,
)
from sona_assets.text.lexicon import FUNCTION_WORDS
from sona_assets.text.normalization import normalise_for_model
from sona_assets.text.tokenization import Tokens, is_content_token, is_word, tokenise_texts
from sona_assets.versioning import compute_digest

MIN_SPEECH_WORDS = 450
_PASSAGE_SENTENCES = 10
_RATE_SCALE = 10_000
# For each drift type: a predicate that selects its words, and their minimum rate.
_WORD_FILTERS: dict[str, tuple[Callable[[str], bool], float]] = {
    "style": (lambda word: word in FUNCTION_WORDS or word in ",.;:-", 0.002),
    "topic": (lambda word: is_word(word) and is_content_token(word) and len(word) > 2, 0.001),
}
# For word unigrams, word bigrams, and n-grams with masked content words.
_VOCABULARY_SIZES = (1_000, 2_000, 1_500)
_PASSAGE_TOKENS = 100
_SEGMENT_PASSAGES = 8
_MAX_SEGMENTS = 12
_COVARIANCE_SHRINKAGE = 0.5
# The weight of a speech, relative to the next speech by the same speaker.
_RECENCY_DECAY = 0.6
# At this length, sampling noise halves a similarity margin.
_HALF_MARGIN_TOKENS = 10_000


class RateShift(NamedTuple):
    """A word's occurrences per 10,000 tokens in two texts."""

    word: str
    current: float
    reference: float


class Distance(NamedTuple):
    """A distance less its expected sampling `noise`, so `score` is about 0 for two samples of one text."""

    score: float
    noise: float
    shifts: list[RateShift]


class _NgramRates(NamedTuple):
    """N-gram rates of one speech. `by_part` has shape (n_keys, 1 + n_segments); column 0 is `overall`."""

    keys: Keys
    overall: NDArray
    by_part: csr_array

    def select_columns(self, keys: Keys) -> NDArray:
        """Return the rates of `keys`, with shape (1 + n_segments, len(keys))."""
        indices, is_present = find_keys(self.keys, keys)
        return self.by_part[indices].toarray().T * is_present


@dataclass(frozen=True)
class StyleProfile:
    """A speech's `rates` for each n-gram type of `_VOCABULARY_SIZES`."""

    rates: list[_NgramRates]
    token_count: int

    @classmethod
    def from_tokens(cls, tokens: Tokens) -> StyleProfile:
        words = hash_words(tokens.words)[tokens.ids]
        shapes = hash_words([get_token_symbols(token)[1] for token in tokens.words])[tokens.ids]
        rows = np.arange(len(tokens.lengths))
        passages = build_pooling_matrix(split_by_length(rows, tokens.lengths, _PASSAGE_TOKENS), len(rows))
        lengths = passages @ tokens.lengths
        segments = build_pooling_matrix(
            split_by_count(np.arange(len(lengths)), _SEGMENT_PASSAGES), len(lengths)
        )
        is_long_enough = segments @ lengths > _PASSAGE_TOKENS * _SEGMENT_PASSAGES / 2
        parts = np.vstack([np.ones(len(lengths)), segments[is_long_enough][:_MAX_SEGMENTS].toarray()])
        parts = csr_array((parts / (parts @ lengths)[:, None]).astype(np.float32))
        rates = []
        for patterns in ([[words]], [[words] * 2], [[shapes] * 2, [shapes] * 3]):
            counts = count_patterns(patterns, tokens.starts, None)
            # The square root damps bursts, as when one paragraph has "water" nine times.
            by_part = parts @ (passages @ counts.matrix).sqrt()
            rates.append(_NgramRates(counts.keys, by_part[[0]].toarray()[0], by_part.T.tocsr()))
        return cls(rates, int(lengths.sum()))


@dataclass(frozen=True, eq=False)
class Speech:
    """A speech's prose sentences in `texts`, with their indices in the corpus in `rows`.

    An imported batch has no `speaker`. `topics` maps each named topic to its sentence count.
    """

    id: str
    speaker: str | None
    texts: list[str]
    rows: RowIndices = field(default_factory=lambda: np.empty(0, np.intp))
    is_quarantined: bool = False
    topics: dict[str, int] = field(default_factory=dict)

    @cached_property
    def version(self) -> str:
        return compute_digest(self.id, self.speaker, self.texts)

    @cached_property
    def is_long_enough(self) -> bool:
        return sum(text.count(" ") + 1 for text in self.texts) >= MIN_SPEECH_WORDS

    @cached_property
    def normalized_texts(self) -> list[str]:
        return list(map(normalise_for_model, self.texts))

    @cached_property
    def tokens(self) -> Tokens:
        return tokenise_texts(self.normalized_texts)

    @cached_property
    def profile(self) -> StyleProfile:
        return _build_profile(tuple(self.texts))


# Validation and the drift test read the same recent speeches.
@lru_cache(maxsize=32)
def _build_profile(texts: tuple[str, ...]) -> StyleProfile:
    return StyleProfile.from_tokens(tokenise_texts(list(map(normalise_for_model, texts))))


def build_speeches(
    speeches: pd.DataFrame, prose: pd.DataFrame, topic_airtime: pd.DataFrame | None = None
) -> list[Speech]:
    row_indices = prose.groupby("speech_id").indices
    texts = prose.text.to_numpy(object)
    topics = defaultdict[str, dict[str, int]](dict)
    if topic_airtime is not None:
        for row in topic_airtime[topic_airtime.method == "named"].itertuples():
            topics[row.speech_id][row.topic] = row.n_sentences

    def build_speech(speech_id: str, speaker: str | None, held_because: str | None) -> Speech:
        rows = row_indices.get(speech_id, np.empty(0, np.intp))
        speaker = speaker if pd.notna(speaker) else None
        return Speech(
            speech_id, speaker, texts[rows].tolist(), rows, pd.notna(held_because), topics[speech_id]
        )

    return list(map(build_speech, speeches.speech_id, speeches.speaker, speeches.held_because, strict=True))


def format_speeches(speeches: list[Speech]) -> str:
    """Return a label such as "Quill's three addresses of 2031 to 2033" for up to three `speeches`."""
    speaker = speeches[-1].speaker
    count = ["", "two ", "three "][len(speeches) - 1]
    suffix = "es" if count else ""
    # Use absolute years, because the latest stored speech may not be recent. An id starts with its date.
    years = " to ".join(dict.fromkeys([speeches[0].id[:4], speeches[-1].id[:4]]))
    return f"{speaker}'s {count}address{suffix} of {years}" if speaker else f"the last {count}batch{suffix}"


def compute_distances(speech: Speech, reference: list[Speech]) -> dict[str, Distance]:
    """Return the style and topic distances between `speech` and `reference`.

    Each is the mean squared difference in word rates, with each word scaled by its variance between passages.
    """
    tokens = tokenise_texts([text for item in (speech, *reference) for text in item.normalized_texts])
    word_counts = count_words(tokens)
    samples = []
    for rows in np.split(np.arange(len(tokens.lengths)), [len(speech.texts)]):
        pooling_matrix = build_pooling_matrix(
            split_by_count(rows, _PASSAGE_SENTENCES), len(tokens.lengths)
        ).astype(float)
        samples.append((pooling_matrix @ word_counts, pooling_matrix @ (tokens.lengths - 2)))
    sizes = np.array([max(1, lengths.sum()) for _, lengths in samples])
    pooled_rates = word_counts.sum(axis=0) / sizes.sum()
    noise = float(_RATE_SCALE * (1 / sizes).sum())
    distances = {}
    for drift_type, (is_selected, min_rate) in _WORD_FILTERS.items():
        columns = [
            index for index in np.flatnonzero(pooled_rates > min_rate) if is_selected(tokens.words[index])
        ]
        rates = []
        scatter = np.zeros(len(columns))
        for (passage_counts, lengths), size in zip(samples, sizes, strict=True):
            counts = passage_counts[:, columns].toarray()
            rates.append(counts.sum(axis=0) / size)
            scatter += ((counts - np.outer(lengths, rates[-1])) ** 2).sum(axis=0)
        variances = np.maximum(scatter / sizes.sum(), pooled_rates[columns])
        differences = _RATE_SCALE * (rates[0] - rates[1]) ** 2 / variances
        shifts = [
            RateShift(
                tokens.words[columns[index]], _RATE_SCALE * rates[0][index], _RATE_SCALE * rates[1][index]
            )
            for index in np.argsort(-differences, kind="stable")[:40]
        ]
        distances[drift_type] = Distance(float(differences.mean() - noise) if columns else 0, noise, shifts)
    return distances


def compute_margins(speech: Speech, history: list[Speech]) -> dict[str | None, float]:
    """Return, per speaker in `history`, their similarity to `speech` minus that of the other speakers.

    The margins are corrected for the attenuation in short speeches. With one speaker, the result is empty.
    """
    speakers = np.array([earlier.speaker for earlier in history], object)
    if len(set(speakers)) < 2:
        return {}
    similarities = _compute_similarities([item.profile for item in (*history, speech)])
    token_counts = np.array([earlier.profile.token_count for earlier in history])
    margins = {}
    for speaker in dict.fromkeys(speakers):
        mask = speakers == speaker
        weights = _RECENCY_DECAY ** np.arange(mask.sum())[::-1]
        margin = np.average(similarities[mask], weights=weights) - similarities[~mask].mean()
        lengths = np.array([speech.profile.token_count, np.exp(np.log(token_counts[mask][-3:]).mean())])
        margins[speaker] = float(margin / np.sqrt(np.prod(lengths / (lengths + _HALF_MARGIN_TOKENS))))
    return margins


def _compute_similarities(profiles: list[StyleProfile]) -> NDArray:
    """Return the cosine similarity of the last of `profiles` to each of the others.

    The n-gram rates are z-scored and whitened first.
    """
    part_counts = [profile.rates[0].by_part.shape[1] for profile in profiles]
    profile_indices = np.repeat(np.arange(len(profiles)), part_counts)
    speech_rows = np.cumsum([0, *part_counts[:-1]])
    segment_rows = np.setdiff1d(np.arange(len(profile_indices)), speech_rows)
    products = []
    for ngram_type, vocabulary_size in enumerate(_VOCABULARY_SIZES):
        keys = _select_most_frequent([profile.rates[ngram_type] for profile in profiles], vocabulary_size)
        rates = np.vstack([profile.rates[ngram_type].select_columns(keys) for profile in profiles])
        sqrt_rates = np.sqrt(rates[speech_rows])
        # A segment's deviation from its speech, on the square-root scale.
        z_scores = (rates - rates[speech_rows][profile_indices]) / (
            2 * np.sqrt(rates[speech_rows].mean(axis=0))
        )
        z_scores[speech_rows] = sqrt_rates - sqrt_rates.mean(axis=0)
        z_scores /= (sqrt_rates.std(axis=0) + 1e-6) * np.sqrt(len(keys))
        products.append(z_scores @ z_scores.T)
    gram = np.sum(products, axis=0, dtype=float)
    # Variation between the segments of one speech is mostly topic, not speaker, so it is projected out.
    within = gram[np.ix_(segment_rows, segment_rows)]
    cross = gram[np.ix_(segment_rows, speech_rows)]
    ridge = (_COVARIANCE_SHRINKAGE * within.trace() / max(1, len(within)) + 1e-9) * np.eye(len(within))
    whitened_gram = gram[np.ix_(speech_rows, speech_rows)] - cross.T @ np.linalg.solve(within + ridge, cross)
    norms = np.sqrt(whitened_gram.diagonal() + 1e-12)
    return whitened_gram[-1, :-1] / norms[-1] / norms[:-1]


def _select_most_frequent(speech_rates: list[_NgramRates], count: int) -> Keys:
    unique_keys, inverse = factorize_keys(np.concatenate([rates.keys for rates in speech_rates]))
    totals = np.bincount(inverse, np.concatenate([rates.overall for rates in speech_rates]))
    count = min(count, len(totals))
    candidates = np.flatnonzero(totals >= np.partition(totals, -count)[-count])
    return unique_keys[np.sort(candidates[np.argsort(-totals[candidates], kind="stable")[:count]])]
