"""Parse each speech's sentences, and count their noun phrases against those of earlier speeches."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from types import SimpleNamespace
from typing import Any

import pandas as pd

from sona_assets.promises.commitments import find_commitment_clauses
from sona_assets.promises.noun_phrases import Phrase, PhraseKey, collect_keys, find_noun_phrases
from sona_assets.promises.word_spans import is_generic
from sona_assets.retrieval.abbreviations import ABBREVIATION_PATTERN, find_abbreviations
from sona_assets.retrieval.subject_matcher import Word, parse_words
from sona_assets.text.word_tables import select_prose

_RECENT_SPEECH_COUNT = 5
_MAX_AMBIGUOUS_LETTERS = 3


@dataclass(frozen=True)
class ParsedSentence:
    """A sentence with its noun phrases. For a commitment, `verb_objects` has the phrases of each object."""

    sentence_id: str
    position: int
    text: str
    phrases: list[Phrase]
    commitment: Any
    verb_objects: list[list[Phrase]]
    words: list[Word]

    @property
    def object_phrases(self) -> list[Phrase]:
        return list(chain.from_iterable(self.verb_objects))

    @property
    def main_phrases(self) -> list[Phrase]:
        """The first two phrases of each object. Later ones are mostly locations and beneficiaries."""
        return [phrase for phrases in self.verb_objects for phrase in phrases[:2]]

    @cached_property
    def keys(self) -> set[PhraseKey]:
        return collect_keys(self.phrases)

    @cached_property
    def cue(self) -> Any:
        """The commitment, or else the first clause with an asserted cue. Each has `start` and `cue`."""
        return self.commitment or next(iter(find_commitment_clauses(self.text, False)), None)

    @cached_property
    def specific_stems(self) -> set[str]:
        return {word.stem for word in self.words if not is_generic(word)}


@dataclass(frozen=True)
class SpeechStatistics:
    """A speech, or one year of a batch, with the number of sentences that contain each phrase key.

    `counts` covers this speech. `earlier_counts` and `recent_counts` cover earlier ones, and are updated in
    place when the next speech is yielded. `abbreviations` has the expansions known up to this speech.
    """

    abbreviations: dict[str, str]
    sentences: list[ParsedSentence]
    counts: Counter[PhraseKey]
    earlier_counts: Counter[PhraseKey]
    earlier_sentence_count: int
    recent_counts: Counter[PhraseKey]
    recent_sentence_count: int
    is_quarantined: bool

    def get_rate(self, key: PhraseKey) -> float:
        """Return the number of sentences with `key` per 10,000, up to and including this speech."""
        sentence_count = self.earlier_sentence_count + len(self.sentences)
        return 1e4 * (self.counts[key] + self.earlier_counts[key]) / sentence_count


class SpeechCounter:
    """The phrase counts and abbreviations of the speeches so far. A quarantined speech adds nothing."""

    def __init__(self) -> None:
        self._earlier_counts = Counter[PhraseKey]()
        self._earlier_size = 0
        self._abbreviations: dict[str, str] = {}
        self._recent_counts = Counter[PhraseKey]()
        self._recent_speeches = deque[SpeechStatistics]()

    def add_speeches(
        self, speeches: pd.DataFrame, sentences: pd.DataFrame, commitments: pd.DataFrame
    ) -> Iterator[SpeechStatistics]:
        """Yield the statistics of each speech of `sentences` in order, and then add it to the counts."""
        columns = ["speech_id", "sequence", "delivered_on", "held_because"]
        prose = select_prose(sentences).merge(speeches[columns], how="left")
        prose["year"] = prose.said_on.where(prose.said_on.notna(), prose.delivered_on).astype(str).str[:4]
        commitments_by_id = {
            row["sentence_id"]: SimpleNamespace(row) for row in commitments.to_dict("records")
        }
        is_imported = speeches.corpus.iloc[0] == "imported"
        for _, rows in prose.groupby(["year", "sequence"] if is_imported else "sequence"):
            abbreviations = self._abbreviations | _find_safe_abbreviations(rows.text.tolist())
            parsed = [
                _parse_sentence(row, commitments_by_id.get(row.sentence_id), abbreviations)
                for row in rows[["sentence_id", "position", "text"]].astype(object).itertuples()
            ]
            speech = SpeechStatistics(
                abbreviations,
                parsed,
                Counter(key for sentence in parsed for key in sentence.keys),
                self._earlier_counts,
                self._earlier_size,
                self._recent_counts,
                sum(len(speech.sentences) for speech in self._recent_speeches),
                bool(rows.held_because.notna().any()),
            )
            yield speech
            if not speech.is_quarantined:
                self._add_counts(speech)

    def _add_counts(self, speech: SpeechStatistics) -> None:
        self._abbreviations = speech.abbreviations
        self._earlier_counts.update(speech.counts)
        self._earlier_size += len(speech.sentences)
        self._recent_counts.update(speech.counts)
        self._recent_speeches.append(speech)
        if len(self._recent_speeches) > _RECENT_SPEECH_COUNT:
            self._recent_counts.subtract(self._recent_speeches.popleft().counts)


def _find_safe_abbreviations(texts: list[str]) -> dict[str, str]:
    """Return the abbreviations in `texts`, except short ones that `texts` never use, which are ambiguous."""
    used = set(ABBREVIATION_PATTERN.findall(" ".join(texts)))
    found = find_abbreviations(texts).items()
    return {key: expansion for key, expansion in found if key in used or len(key) > _MAX_AMBIGUOUS_LETTERS}


def _parse_sentence(row: Any, commitment: Any, abbreviations: dict[str, str]) -> ParsedSentence:
    verb_objects = list(map(find_noun_phrases, commitment.verb_objects)) if commitment else []
    text = commitment.words if commitment else row.text
    phrases = find_noun_phrases(text)
    return ParsedSentence(
        row.sentence_id,
        row.position,
        text,
        phrases,
        commitment,
        verb_objects,
        parse_words(text, abbreviations),
    )
