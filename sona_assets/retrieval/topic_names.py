"""Resolve what a user typed to one of a warehouse's named topics."""

from sona_assets.errors import SonaError
from sona_assets.storage.warehouse import Warehouse
from sona_assets.text.formatting import format_list


def list_topics(warehouse: Warehouse) -> list[str]:
    query = "select distinct topic from word_lists where list = 'topic' order by topic"
    return [row["topic"] for row in warehouse.fetch_rows(query)]


def resolve_topic(warehouse: Warehouse, name: str) -> str:
    """Return the topic that equals `name` in any case, or else the only one that contains it."""
    topics = list_topics(warehouse)
    key = name.strip().casefold()
    matches = [t for t in topics if t.casefold() == key] or [t for t in topics if key in t.casefold()]
    if len(matches) != 1:
        raise SonaError(f"{name!r} does not name one topic. Choose {format_list(topics, 'or')}.")
    return matches[0]
