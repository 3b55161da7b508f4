"""Resolve a speaker, years or a speech to a condition on the rows of `term_counts`."""

import re
from datetime import date
from typing import NamedTuple

from sona_assets.errors import SonaError
from sona_assets.retrieval.speaker_names import find_speakers
from sona_assets.storage.speech_selection import find_speeches
from sona_assets.storage.warehouse import Warehouse, quote_literal
from sona_assets.text.dates import parse_year_range
from sona_assets.text.formatting import format_list

_MAX_LISTED_SPEAKERS = 12
_MONTH_PATTERN = re.compile(r"(?P<year>[0-9]{4})-(?P<month>[0-9]{2})")


class Subcorpus(NamedTuple):
    """The rows that satisfy the SQL `condition`. `search_filter` selects the same rows in a search."""

    name: str
    condition: str
    search_filter: dict[str, str]


def resolve_subcorpus(warehouse: Warehouse, selector: str) -> Subcorpus:
    """Return the subcorpus that `selector` names: a speaker or label, a year or a range, a month or an id."""
    selector = selector.strip()
    speakers = [row["speaker"] for row in warehouse.fetch_rows("from speakers order by sequence")]
    years = parse_year_range(selector)
    if selector not in speakers and years:
        name = "–".join(dict.fromkeys(map(str, (years[0], years[-1]))))
        return Subcorpus(name, f"year between {years[0]} and {years[-1]}", {"year": name})
    match find_speakers(selector, speakers) if selector else []:
        case [speaker]:
            return Subcorpus(speaker, f"speaker = {quote_literal(speaker)}", {"speaker": speaker})
        case [_, _, *_] as matches:
            raise SonaError(f"{selector!r} may be {format_list(matches, 'or')}. Name one.")
    speeches = warehouse.fetch_rows("from speeches order by sequence")
    if speeches[0]["speaker"] is None:  # a batch's own date says nothing about its rows
        if month := _MONTH_PATTERN.fullmatch(selector):
            condition = f"year = {month['year']} and month = {int(month['month'])}"
            return Subcorpus(selector, condition, {"year": month["year"]})
        speeches = [row | {"delivered_on": date.min} for row in speeches]
    try:
        speech_id, *other_ids = (row["speech_id"] for row in find_speeches(selector, speeches))
    except SonaError as error:
        examples = ", ".join(speakers[-_MAX_LISTED_SPEAKERS:])
        raise SonaError(
            f"{selector[:60]!r} is not a speaker, years or a speech. Give a speaker ({examples}), "
            f"years such as 2014-2018, or an id such as {speeches[-1]['speech_id']}."
        ) from error
    if other_ids:
        raise SonaError(f"{selector!r} may be {format_list([speech_id, *other_ids], 'or')}. Name one.")
    return Subcorpus(speech_id, f"speech_id = {quote_literal(speech_id)}", {"speech": speech_id})


def require_term_counts(warehouse: Warehouse) -> None:
    if not warehouse.fetch_rows("select 1 from term_counts limit 1"):
        raise SonaError("This warehouse has no word counts. Use `sona run`.")
