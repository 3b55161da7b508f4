"""Validate the cells of a checklist's row, from a spreadsheet or a form, and convert them to an edit."""

import re
from collections.abc import Iterable, Mapping
from datetime import date

from sona_assets import limits
from sona_assets.checklist import parse_status
from sona_assets.checklist.items import Checklist
from sona_assets.checklist.log import DEFAULT_VALUES, NO_DEADLINE, Edit, Values
from sona_assets.checklist.sheet import LAYOUT, RevisionToken
from sona_assets.errors import SonaError
from sona_assets.promises.identifiers import create_commitment_id, is_correction
from sona_assets.storage.speech_selection import find_speech
from sona_assets.storage.warehouse import Row
from sona_assets.text.dates import find_cell_date
from sona_assets.text.sentence_diff import join_comparable_words
from sona_assets.versioning import compute_digest

# By column: the text of a cell. A column that the file lacks is absent.
type Cells = Mapping[str, str]

_DATE_ORDERS = ("dmy", "mdy")
# A year of two digits is in the century that starts here.
_MIN_TWO_DIGIT_YEAR = 1970
_MIN_ADDED_WORDS = 3
_ID_PATTERN = re.compile(r"(.+)-[0-9a-f]{10}")


class EditParser:
    """Parses the rows of one copy of `checklist`. `source` is its name, and `location` its path, if known."""

    def __init__(self, checklist: Checklist, source: str, location: str = "") -> None:
        self._checklist = checklist
        self._source = source
        self._location = location
        self.items = {item["commitment_id"]: item for item in checklist.list_items()}
        self._ids_by_text = {
            (item["speech_id"], join_comparable_words(item["text"])): key for key, item in self.items.items()
        }
        self.date_orders = list(_DATE_ORDERS)

    def infer_date_order(self, rows: Iterable[Cells]) -> None:
        """Keep the orders of day and month in which every date of `rows` is valid, and `said_on` is right."""
        orders = set(_DATE_ORDERS)
        for cells in rows:
            said_on = self.items.get(cells.get("commitment_id", ""), {}).get("said_on")
            for column in LAYOUT.date_columns:
                dates = _read_dates(cells.get(column, ""))
                known_orders = {order for order in dates if column == "said_on" and dates[order] == said_on}
                orders &= known_orders or set(dates) or orders
        self.date_orders = sorted(orders or _DATE_ORDERS)

    def parse_row(self, cells: Cells, default_speech: str | None) -> Edit:
        """Return the edit in `cells`. A row without an id adds a commitment to `default_speech`."""
        for column in (*DEFAULT_VALUES, "text"):
            is_exported = column == "text" and cells.get("commitment_id")
            if len(cells.get(column, "")) > limits.MAX_CELL_CHARACTERS and not is_exported:
                raise SonaError(
                    f"its {column} is over the limit of {limits.MAX_CELL_CHARACTERS:,} characters"
                )
        item = self._find_item(cells) if cells.get("commitment_id") else self._add_item(cells, default_speech)
        token = self._parse_token(cells, item)
        submitted = self._parse_values(cells, token)
        return Edit(
            commitment_id=item["commitment_id"],
            speech_id=item["speech_id"],
            text=cells["text"] if self.has_earlier_wording(cells) else item["text"],
            submitted=submitted,
            base_revision=token.revision,
            source=self._source,
            copy_key=self._location and compute_digest(self._location, cells.get("revision")),
            is_added=item.get("is_added", False),
            stated_due_on=token.stated_due_on,
        )

    def has_history(self, commitment_id: str) -> bool:
        return bool(self._checklist.log.get_history(commitment_id))

    def has_earlier_wording(self, cells: Cells) -> bool:
        """Return whether the text in `cells` differs from that of its commitment, which corrects it."""
        item, text = self.items.get(cells.get("commitment_id", "")), cells.get("text")
        if not (item and text) or join_comparable_words(text) == join_comparable_words(item["text"]):
            return False
        return is_correction(text, item["text"])

    def _find_item(self, cells: Cells) -> Row:
        commitment_id = cells["commitment_id"].lower()
        words = join_comparable_words(cells.get("text", ""))
        if item := self.items.get(commitment_id):
            if words in ("", join_comparable_words(item["text"])):
                return item
            if (item["speech_id"], words) in self._ids_by_text:
                raise SonaError(
                    "its text is that of another commitment_id, as if only some columns were sorted"
                )
            if not is_correction(cells["text"], item["text"]):
                raise SonaError(
                    "its text is not that of its commitment_id. Restore or clear the text; "
                    "to add a commitment, use a row without a commitment_id"
                )
            return item
        # A corrected edition may have dropped the commitment since the export.
        catalog = self._checklist.catalog
        match = _ID_PATTERN.fullmatch(commitment_id)
        speech_ids = {item.speech_id for item in catalog.documents + catalog.replaced + catalog.removed}
        if not (match and words and match[1] in speech_ids):
            raise SonaError(
                f"this home has no commitment {commitment_id[:60]!r}. To add one, leave commitment_id empty"
            )
        return {"commitment_id": commitment_id, "speech_id": match[1], "text": cells["text"]}

    def _add_item(self, cells: Cells, default_speech: str | None) -> Row:
        words = join_comparable_words(cells.get("text", ""))
        if len(words.split()) < _MIN_ADDED_WORDS:
            raise SonaError(f"it has neither a commitment_id nor a text of {_MIN_ADDED_WORDS} words")
        if not (selector := cells.get("speech_id") or default_speech):
            raise SonaError("it adds a commitment, and needs a speech_id, or a year, in that column")
        speech_id = find_speech(selector, self._checklist.speeches)["speech_id"]
        if existing_id := self._ids_by_text.get((speech_id, words)):
            return self.items[existing_id]
        for item in self.items.values():
            is_added = item["is_added"] and item["speech_id"] == speech_id
            if is_added and _is_respelling(words, join_comparable_words(item["text"])):
                return item
        document = self._checklist.catalog.find_current_edition(speech_id)
        commitment_id = create_commitment_id((document and document.first_id) or speech_id, cells["text"])
        return {
            "commitment_id": commitment_id,
            "speech_id": speech_id,
            "text": cells["text"],
            "is_added": True,
        }

    def _parse_token(self, cells: Cells, item: Row) -> RevisionToken:
        """Return the row's token. A row without one is based on an empty checklist."""
        if not (cells.get("revision") and cells.get("commitment_id")):
            return RevisionToken.create(0, item.get("stated_due_on") if cells.get("due_on") else None)
        token = RevisionToken.parse(cells["revision"])
        if not token:
            raise SonaError(f"its revision, {cells['revision'][:40]!r}, was altered. Restore it or clear it")
        # After a backup is restored, the log lacks what the row was based on.
        return token if token.revision <= self._checklist.log.revision else token._replace(revision=0)

    def _parse_values(self, cells: Cells, token: RevisionToken) -> Values:
        values = {field: cells[field] for field in DEFAULT_VALUES if field in cells}
        if "status" in values:
            values["status"] = parse_status(values["status"])
        if values.get("assessed_on"):
            values["assessed_on"] = self._parse_date("assessed_on", values["assessed_on"])
        if "due_on" in values:
            due_on = values["due_on"] and self._parse_date("due_on", values["due_on"])
            values["due_on"] = "" if due_on == token.stated_due_on else due_on or NO_DEADLINE
        return values

    def _parse_date(self, column: str, cell: str) -> str:
        dates = _read_dates(cell)
        candidates = {dates[order] for order in self.date_orders if order in dates} or set(dates.values())
        if len(candidates) != 1:
            cause = "can be read two ways" if candidates else "is not a full date"
            raise SonaError(f"its {column}, {cell[:40]!r}, {cause}. Write it as YYYY-MM-DD")
        return str(candidates.pop())


def normalise_cell(cell: str) -> str:
    return "\n".join(cell.splitlines()).strip()


def _is_respelling(words: str, other_words: str) -> bool:
    has_same_numbers = re.findall(r"\d+", words) == re.findall(r"\d+", other_words)
    return (
        has_same_numbers and words.count(" ") == other_words.count(" ") and is_correction(words, other_words)
    )


def _read_dates(cell: str) -> dict[str, date]:
    """Return the date in `cell` by field order. Unlike the date of a speech, it may be in the future."""
    is_short = not re.search(r"\d{4}", cell)
    return {
        order: day.replace(year=day.year + 100) if is_short and day.year < _MIN_TWO_DIGIT_YEAR else day
        for order, day in find_cell_date(cell).items()
    }
