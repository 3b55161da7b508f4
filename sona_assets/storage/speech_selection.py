"""Select speeches by an id, a year, a month, a range of years or a speaker."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date

from sona_assets.errors import SonaError
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.warehouse import Row
from sona_assets.text.dates import parse_year_range
from sona_assets.text.formatting import format_list

_MAX_LISTED_SPEECHES = 12


def list_stored_speeches(catalog: Catalog, published: Sequence[Row] = ()) -> list[Row]:
    """Return a row per document of `catalog`: its row of `published`, unless its text is not in that run."""
    published_rows = {(row["speech_id"], row["original"]): row for row in published}
    return [
        published_rows.get((document.speech_id, document.original))
        or asdict(document) | {"delivered_on": date.fromisoformat(document.delivered_on)}
        for document in catalog.sorted_documents
    ]


def find_speech(selector: str | None, speeches: Sequence[Row]) -> Row:
    """Return the one of `speeches` that matches `selector`, or the last if that is None."""
    speech, *other_matches = speeches[-1:] if selector is None else find_speeches(selector, speeches)
    if other_matches:
        ids = [row["speech_id"] for row in (speech, *other_matches)]
        ids = [*ids[:_MAX_LISTED_SPEECHES], "later ones"] if len(ids) > _MAX_LISTED_SPEECHES else ids
        raise SonaError(f"{selector!r} may be {format_list(ids, 'or')}. Name one.")
    return speech


def find_speeches(selector: str, speeches: Sequence[Row]) -> list[Row]:
    """Return the `speeches` that match `selector`. Raise SonaError if there is none."""
    key = selector.strip().casefold()
    years = parse_year_range(key) or ()
    matches = [row for row in speeches if row["speech_id"] == key] or [
        row
        for row in speeches
        if row["delivered_on"].year in years
        or (len(key) in (7, 10) and str(row["delivered_on"]).startswith(key))
        or (row["speaker"] or "").casefold() == key != ""
    ]
    if not matches:
        latest = speeches[-1]
        raise SonaError(
            f"There is no speech {selector!r}. Give a year, such as {latest['delivered_on'].year}, "
            f"a speaker, or an id, such as {latest['speech_id']}."
        )
    return matches
