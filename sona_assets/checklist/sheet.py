"""The checklist as a spreadsheet: its columns, its rows, and the token that records the base of a row."""

import re
from datetime import date
from typing import NamedTuple

from sona_assets.checklist import STATUSES
from sona_assets.checklist.log import DEFAULT_VALUES
from sona_assets.formats.writers import SheetLayout
from sona_assets.storage.warehouse import Row

LAYOUT = SheetLayout(
    widths={
        "commitment_id": 14,
        "said_on": 11,
        "context": 40,
        "text": 60,
        "subject": 20,
        "deadline": 16,
        "due_on": 11,
        "status": 14,
        "source_url": 28,
        "comment": 40,
        "assessed_by": 14,
        "assessed_on": 14,
        "note": 30,
        "topic": 16,
        "thread": 20,
        "later_mentions": 80,
        "speech_id": 22,
        "sentence_id": 14,
        "revision": 14,
    },
    editable_columns=list(DEFAULT_VALUES),
    date_columns=("said_on", "due_on", "assessed_on"),
    choices={"status": STATUSES},
)
COLUMNS = list(LAYOUT.widths)
_MAX_QUOTED_MENTIONS = 3
_TOKEN_PATTERN = re.compile(r"r(\d{1,9})(?:_(\d{4}-\d\d-\d\d))?")


class RevisionToken(NamedTuple):
    """The log's `revision` at export, and the due date that the speech stated then, in ISO format."""

    revision: int
    stated_due_on: str

    @classmethod
    def create(cls, revision: int, stated_due_on: date | None) -> RevisionToken:
        return cls(revision, str(stated_due_on or ""))

    @classmethod
    def parse(cls, text: str) -> RevisionToken | None:
        match = _TOKEN_PATTERN.fullmatch(text.lower())
        return cls(int(match[1]), match[2] or "") if match else None

    def __str__(self) -> str:
        return f"r{self.revision}_{self.stated_due_on}".rstrip("_")


def build_sheet_row(item: Row, revision: int) -> Row:
    row = item | {
        "topic": "; ".join(item["topics"]) or None,
        "later_mentions": _format_mentions(item["mentions"]) or None,
        "note": " ".join(item["notes"]) or None,
        "revision": str(RevisionToken.create(revision, item["stated_due_on"])),
    }
    return {column: row[column] for column in COLUMNS}


def _format_mentions(mentions: list[Row]) -> str:
    """Return a line for each of the first `mentions`, and the number of the others."""
    lines = [
        f'{row["said_on"]:%B %Y}, {row["mention_type"]}: "{row["text"]}"'
        for row in mentions[:_MAX_QUOTED_MENTIONS]
    ]
    if others := mentions[_MAX_QUOTED_MENTIONS:]:
        lines.append(f"And {len(others)} more, up to {others[-1]['said_on']:%B %Y}, on the checklist's page.")
    return "\n".join(lines)
