"""Load the sentences that a phrase search reads, with their index and their sizes."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sona_assets.retrieval.phrase_index import PhraseIndex
from sona_assets.retrieval.tokenization import TokenizedText
from sona_assets.storage.home import Home, get_file_version
from sona_assets.storage.warehouse import Row, Warehouse, open_warehouse

# A shorter phrase that spans two sentences is a coincidence.
MIN_CROSS_SENTENCE_TOKENS = 5
_SENTENCES_QUERY = """
    select sentence_id, speech_id, sequence, sentences.speaker, said_on, text, kind, group_id
    from sentences inner join speeches using (speech_id) where {} order by sequence, position"""
# Two symbols have a word as their key. Only Python can compute the keys of text that is not ASCII.
_CANDIDATE_CONDITION = """
    regexp_matches(replace(replace(text, '%', 'percent'), '&', 'and'), $1) or strlen(text) != length(text)"""
_PARTS_QUERY = """
    select
        speech_id, sentences.speaker, year(said_on) as year, kind, count(*) as sentence_count,
        any_value(speeches.speaker) is null as is_imported,
        sum(1 + strlen(text) - strlen(replace(text, ' ', '')))::bigint as word_count
    from sentences inner join speeches using (speech_id)
    group by speech_id, sequence, sentences.speaker, year, kind
    order by sequence desc, min(position)"""


class PhraseCorpus(NamedTuple):
    """`rows` with their index. `parts` has the size of each speech by speaker, year and kind of line."""

    rows: list[Row]
    phrase_index: PhraseIndex
    parts: list[Row]


def load_whole_corpus(home: Home) -> PhraseCorpus:
    """Return every sentence of `home`, which stays in memory until the next run is published."""
    return _load_whole_corpus(home.path, get_file_version(home.warehouse))


def load_candidates(home: Home, terms: Sequence[Sequence[TokenizedText]]) -> PhraseCorpus:
    """Return a superset of the sentences with a phrase of each of `terms`. For one search, this is faster."""
    keys_by_term = [list(map(_get_longest_word_key, phrases)) for phrases in terms]
    keys = max(keys_by_term, key=lambda keys: min(map(len, keys)), default=[""])
    if not all(keys) or any(len(phrase) >= MIN_CROSS_SENTENCE_TOKENS for phrase in chain(*terms)):
        return load_whole_corpus(home)
    # A word may be written with spaces or hyphens inside it.
    pattern = "(?i)" + "|".join(map(r"[\W_]*".join, keys))
    with open_warehouse(home) as warehouse:
        return _index_rows(
            warehouse, warehouse.fetch_rows(_SENTENCES_QUERY.format(_CANDIDATE_CONDITION), pattern)
        )


def clear_phrase_cache() -> None:
    _load_whole_corpus.cache_clear()


def _get_longest_word_key(phrase: TokenizedText) -> str:
    return max((key.decode() for key in phrase.keys if key.isalpha()), key=len, default="")


@lru_cache(maxsize=2)
def _load_whole_corpus(home_path: Path, _file_version: object) -> PhraseCorpus:
    with open_warehouse(Home(home_path)) as warehouse:
        return _index_rows(warehouse, warehouse.fetch_rows(_SENTENCES_QUERY.format("true")))


def _index_rows(warehouse: Warehouse, rows: list[Row]) -> PhraseCorpus:
    columns = {name: [row[name] for row in rows] for name in ("sentence_id", "group_id", "text")}
    return PhraseCorpus(rows, PhraseIndex(columns), warehouse.fetch_rows(_PARTS_QUERY))
