"""Detect a notice that a text must not be published before it is delivered."""

import re
import textwrap
from contextlib import suppress
from datetime import date

from sona_assets.errors import SonaError
from sona_assets.ingest.speech_metadata import IncomingDocument, resolve_date
from sona_assets.text.dates import find_date
from sona_assets.text.segmentation.boilerplate import is_embargo_notice

_LIFTED_PATTERN = re.compile(r"(?i)\b(?:no embargo|embargo\W+(?:none|nil|n/a|lifted|immediate))")
# A text that lost its line breaks has its notice at the start of a long line.
_OPENING_CHARACTERS = 60
_EDGE_LINE_COUNT = 15
_MAX_QUOTED_CHARACTERS = 100


def find_embargo(incoming: IncomingDocument, delivered_on: date | None = None) -> str | None:
    """Return the notice that embargoes `incoming`, unless its date and that of the speech have both passed.

    `delivered_on` overrides the date that the text states. An undated text counts as today's.
    """
    content = incoming.content
    lines = list(filter(str.strip, content.text.splitlines()))
    candidates = [
        *(content.title, *content.margin_text.splitlines()),
        *(*lines[:_EDGE_LINE_COUNT], *lines[-_EDGE_LINE_COUNT:], content.text[:_OPENING_CHARACTERS]),
        content.source.rpartition("/")[2],
    ]
    notices = [line for line in candidates if is_embargo_notice(line) and not _LIFTED_PATTERN.search(line)]
    if notices and not delivered_on:
        with suppress(SonaError):
            delivered_on = resolve_date(content, incoming.titles)
    for notice in notices:
        days = [delivered_on or date.today(), min(find_date(notice).values(), default=date.min)]
        if max(days) >= date.today():
            return textwrap.shorten(notice, _MAX_QUOTED_CHARACTERS, placeholder="...")
    return None


def refuse_embargoed_text(incoming: IncomingDocument, delivered_on: date | None, remedy: str) -> None:
    if notice := find_embargo(incoming, delivered_on):
        raise SonaError(
            f'it is marked "{notice}", and its day has not passed, so it is not stored. '
            f"Read it with `sona brief --file`. Once it has been delivered, {remedy}"
        )
