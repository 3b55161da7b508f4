"""The share of sentences that have a topic or a search term, over time, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sona_assets.errors import SonaError
from sona_assets.modelling.evaluation.intervals import (
    Interval,
    compute_wilson_interval,
    estimate_accuracy_interval,
)
from sona_assets.retrieval.search import search_sentences
from sona_assets.retrieval.topic_names import resolve_topic
from sona_assets.storage.home import Home
from sona_assets.storage.warehouse import Row, Warehouse, open_warehouse

COLUMNS = [
    "series",
    "period",
    "said_on",
    "speaker",
    "n_matches",
    "n_sentences",
    "share",
    "share_low",
    "share_high",
]
# Each series needs a colour and a shape of its own.
MAX_SERIES = 6
# A subject runs over consecutive sentences, so an interval treats this many as one cluster.
_PASSAGE_SENTENCES = 10
_MIN_PASSAGES = 5
_MIN_PERIODS = 3
_SENTENCES_QUERY = """
    from sentences
    inner join (select speech_id, sequence, delivered_on, held_because from speeches) using (speech_id)
    where is_prose and held_because is null"""
# `sentence_topics` is also empty for a corpus without any named topic, but `topic_airtime` then has none.
_MISSING_TOPICS_QUERY = """
    select topic from topic_airtime where method = 'named' and not exists (from sentence_topics) limit 1"""


@dataclass(frozen=True)
class Trends:
    """`rows` have `COLUMNS`. A period is a speech, or a year, month, day or batch of imported rows."""

    rows: list[Row]
    periods: list[Row]
    credit: str | None


def compute_trends(home: Home, terms: Sequence[str], topics: Sequence[str]) -> Trends:
    """Return a series for each of `terms` and `topics`. In a term, "|" separates alternative phrases."""
    if not 0 < len(terms) + len(topics) <= MAX_SERIES:
        raise SonaError(f"Give from 1 to {MAX_SERIES} search terms and topics.")
    matches = {f'"{term}"': _find_sentence_ids(home, term) for term in terms}
    with open_warehouse(home) as warehouse:
        for topic in (resolve_topic(warehouse, name) for name in topics):
            matches[f"{topic} (topic)"] = _fetch_topic_sentence_ids(warehouse, topic)
        periods = _list_periods(warehouse)
        credit = warehouse.fetch_rows("from this_run")[0]["credit"]
    rows = [_build_row(series, period, ids) for series, ids in matches.items() for period in periods]
    return Trends(rows, periods, credit)


def _fetch_topic_sentence_ids(warehouse: Warehouse, topic: str) -> set[str]:
    if warehouse.fetch_rows(_MISSING_TOPICS_QUERY):
        raise SonaError(
            "An earlier release made this warehouse, so it has no `sentence_topics`. Run `sona run` first."
        )
    query = "select sentence_id from sentence_topics where topic = $1"
    return {row[0] for row in warehouse.fetch_table(query, topic)[1]}


def _find_sentence_ids(home: Home, term: str) -> set[str]:
    if not all(any(map(str.isalnum, phrase)) for phrase in term.split("|")):
        raise SonaError(f"The term {term[:60]!r} has a phrase without words.")
    return {row["sentence_id"] for row in search_sentences(home, term).rows}


def _list_periods(warehouse: Warehouse) -> list[Row]:
    """Return rows like those of `speeches`, with `sentence_ids`. A calendar period has an empty `speaker`."""
    ids = "list(sentence_id order by sequence, position) as sentence_ids"
    is_imported = bool(warehouse.fetch_rows("from speeches where speaker is null limit 1"))
    for pattern in ("%Y", "%Y-%m", "%Y-%m-%d") if is_imported else ():
        periods = warehouse.fetch_rows(
            f"""select strftime(said_on, '{pattern}') as speech_id, min(said_on) as delivered_on,
            '' as speaker, {ids}
            {_SENTENCES_QUERY} and said_on is not null group by 1 order by 1"""
        )
        if len(periods) >= _MIN_PERIODS:
            return periods
    speaker = "null" if is_imported else "any_value(speaker)"
    periods = warehouse.fetch_rows(
        f"""select speech_id, sequence, delivered_on, {speaker} as speaker, {ids}
        {_SENTENCES_QUERY} group by speech_id, sequence, delivered_on order by sequence"""
    )
    if not periods:
        raise SonaError("The corpus has no text outside quarantine.")
    return periods


def _build_row(series: str, period: Row, matching_ids: set[str]) -> Row:
    is_match = np.fromiter(map(matching_ids.__contains__, period["sentence_ids"]), bool)
    share = float(is_match.mean())
    passages = np.arange(len(is_match)) // _PASSAGE_SENTENCES
    if passages[-1] + 1 >= _MIN_PASSAGES:
        interval = estimate_accuracy_interval(is_match, passages)
    else:
        low, high = compute_wilson_interval(share, len(is_match))
        interval = Interval(float(np.clip(low, 0, share)), float(np.clip(high, share, 1)))
    values = (series, period["speech_id"], period["delivered_on"], period["speaker"] or None)
    return dict(zip(COLUMNS, (*values, int(is_match.sum()), len(is_match), share, *interval), strict=True))
