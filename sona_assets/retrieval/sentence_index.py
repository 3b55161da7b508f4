"""The corpus index of semantic search and of a prediction's `nearest` sentences."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sona_assets.errors import SonaError
from sona_assets.retrieval.amount_index import AmountIndex
from sona_assets.retrieval.claims import Claim, ClaimParser
from sona_assets.retrieval.embedding_model import EmbeddingModel, ModelStatus, check_model, load_model
from sona_assets.retrieval.relevance_index import Query, RelevanceIndex
from sona_assets.retrieval.speaker_names import SpeakerNames
from sona_assets.storage.vector_cache import VectorCache
from sona_assets.text.formatting import describe_searched_corpus, format_long_date
from sona_assets.text.lexicon import is_dictionary_word
from sona_assets.text.normalization import normalise_text
from sona_assets.versioning import compute_digest

INDEXED_COLUMNS = ["sentence_id", "speech_id", "group_id", "speaker", "said_on", "text", "kind"]
# A name in this fraction of the sentences, as in a debate, is more often a claim's topic than its speaker.
_MIN_TOPIC_NAME_FRACTION = 0.01
# A sentence that a claim's filter excludes is reported if its score is higher by this much.
_MIN_EXCLUDED_SCORE_MARGIN = 0.05
_EXCLUDED_CANDIDATE_COUNT = 30


@dataclass(frozen=True)
class Ranking:
    """The most relevant `rows` for `claim`, each with a `score`. `searched_count` rows passed the filters."""

    rows: list[dict[str, Any]]
    claim: Claim
    query: Query
    searched_count: int
    notes: list[str]


class SentenceIndex:
    def __init__(
        self,
        sentences: Mapping[str, Sequence[Any]],
        amounts: Iterable[tuple[str, float, str]],
        speaker_names: Iterable[tuple[str, str]] = (),
    ) -> None:
        """Index the `INDEXED_COLUMNS` of `sentences`, for lexical ranking until `add_embeddings` is called.

        Each of `amounts` is a sentence id, a value and a kind. `speaker_names` has (speaker, full name).
        """
        self._columns = {name: list(sentences[name]) for name in INDEXED_COLUMNS}
        row_by_id = {sentence_id: row for row, sentence_id in enumerate(sentences["sentence_id"])}
        amount_index = AmountIndex(
            (row_by_id[key], value, kind) for key, value, kind in amounts if key in row_by_id
        )
        self._relevance = RelevanceIndex(sentences["text"], sentences["group_id"], amount_index)
        self.speakers = list(dict.fromkeys(sentences["speaker"]))
        speaker_ids = {speaker: index for index, speaker in enumerate(self.speakers)}
        self._speaker_ids = np.array([speaker_ids[speaker] for speaker in sentences["speaker"]], np.int32)
        self._years = np.array([day.year if day else 0 for day in sentences["said_on"]], np.int32)
        self._claim_parser = self._build_claim_parser(speaker_names)
        self.description = describe_searched_corpus(
            *(self._columns[name] for name in ("speech_id", "group_id", "said_on"))
        )
        self._status = ModelStatus("")
        self._model: EmbeddingModel | None = None

    def __len__(self) -> int:
        return len(self._years)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": None}

    def add_embeddings(self, status: ModelStatus, home: Path, cache_directory: Path | None = None) -> int:
        """Embed the sentences if `status` is a usable model. Return how many were not cached."""
        self._status = status
        if not (status.revision and len(self)):
            return 0
        self._model = load_model(status, home)
        cache_key = compute_digest(status.name, status.revision)
        cache = VectorCache(cache_directory and cache_directory / cache_key)
        cached_count = len(cache)
        encode_sentences = partial(cache.get_or_encode, encode=self._model.encode)
        self._relevance.add_embeddings(self._columns["text"], self._model.encode, encode_sentences)
        return len(cache) - cached_count

    def attach_model(self, home: Path) -> None:
        """Load the model of an unpickled index. If it is missing, damaged or changed, ranking is lexical."""
        if not (self._status.revision and len(self)):
            return
        with suppress(SonaError):  # `check_model` gives the cause below
            model = load_model(self._status, home)
            if self._relevance.is_embedded_by(model.encode):
                self._model = model
                return
        name = self._status.name
        problem = check_model(name, home, is_offline=True).problem
        self._status = ModelStatus(
            name, problem=problem or f"the model {name} has changed since the last `sona run`"
        )

    def rank_sentences(self, text: str, limit: int, speaker: str = "", years: range | None = None) -> Ranking:
        """Return the `limit` sentences by `speaker` in `years` that are most relevant to `text`.

        If `speaker` or `years` is not given, a name or year in `text` is that filter.
        """
        claim = self._claim_parser.parse_claim(normalise_text(text), not speaker, not years)
        row_mask = np.ones(len(self), bool)
        if speaker:
            row_mask &= self._speaker_ids == self.speakers.index(speaker)
        if years:
            row_mask &= (years.start <= self._years) & (self._years < years.stop)
        claim_mask = self._select_claim_rows(claim)
        query = self._relevance.parse_query(claim.content, self._model.encode if self._model else None)
        rows = list(starmap(self._get_row, self._relevance.rank_rows(query, row_mask & claim_mask, limit)))
        notes = claim.list_notes()
        # The claim may name the wrong speaker or year.
        for row, score in self._relevance.rank_rows(
            query, row_mask & ~claim_mask, 1, _EXCLUDED_CANDIDATE_COUNT
        ):
            if not rows or score >= rows[0]["score"] + _MIN_EXCLUDED_SCORE_MARGIN:
                notes.append(_describe_excluded_row(self._get_row(row, score)))
        notes += filter(None, [self._status.describe_fallback()])
        return Ranking(rows, claim, query, int((row_mask & claim_mask).sum()), notes)

    def _get_row(self, row: int, score: float) -> dict[str, Any]:
        return {name: values[row] for name, values in self._columns.items()} | {"score": score}

    def _select_claim_rows(self, claim: Claim) -> NDArray[np.bool_]:
        row_mask = np.ones(len(self), bool)
        if claim.speakers:
            speaker_ids = list(map(self.speakers.index, claim.speakers))
            row_mask &= self._add_mentions(np.isin(self._speaker_ids, speaker_ids), claim.name_term)
        if claim.year:
            # A speech reports the previous year's events without naming that year.
            years = [claim.year, claim.year + 1] if claim.year_term else [claim.year]
            row_mask &= self._add_mentions(np.isin(self._years, years), claim.year_term)
        return row_mask

    def _add_mentions(self, row_mask: NDArray[np.bool_], word: str | None) -> NDArray[np.bool_]:
        if word:
            row_mask[self._relevance.get_rows_with_word(word)] = True
        return row_mask

    def _build_claim_parser(self, speaker_names: Iterable[tuple[str, str]]) -> ClaimParser:
        names = SpeakerNames([*((speaker, speaker) for speaker in self.speakers), *speaker_names])
        years_by_speaker = defaultdict[str, set[int]](set)
        for speaker, year in zip(self._columns["speaker"], self._years.tolist(), strict=True):
            years_by_speaker[speaker].add(year)
        max_mention_count = max(10, _MIN_TOPIC_NAME_FRACTION * len(self))
        ambiguous_names = {
            word
            for word in names.name_words
            if is_dictionary_word(word) or len(self._relevance.get_rows_with_word(word)) > max_mention_count
        }
        return ClaimParser(names, dict(years_by_speaker), ambiguous_names)


def _describe_excluded_row(row: dict[str, Any]) -> str:
    source = ", ".join(filter(None, [row["speaker"], row["said_on"] and format_long_date(row["said_on"])]))
    return f'Outside that filter, a closer match is by {source}: "{textwrap.shorten(row["text"], 300)}"'
