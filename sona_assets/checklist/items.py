"""Join the published commitments with the current assessments, and with the commitments that users added."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from importlib import resources
from textwrap import shorten

from sona_assets.checklist import parse_status
from sona_assets.checklist.log import DEFAULT_VALUES, NO_DEADLINE, AssessmentLog, LogEntry
from sona_assets.checklist.merge import describe_values
from sona_assets.errors import SonaError
from sona_assets.retrieval.topic_names import resolve_topic
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.speech_selection import find_speeches, list_stored_speeches
from sona_assets.storage.warehouse import Row, Warehouse, open_warehouse
from sona_assets.text.formatting import describe_speeches, format_count, format_long_date
from sona_assets.text.sentence_diff import join_comparable_words

ALL_SPEECHES = "all"
HISTORY_COLUMNS = ["recorded_at", "commitment_id", "source", "is_applied", *DEFAULT_VALUES]
ITEMS_QUERY = (resources.files(__package__) / "commitments.sql").read_text(encoding="utf-8")
_UNMATCHED_NOTE = "The stored text no longer has this commitment. Its assessment is kept."


@dataclass(frozen=True)
class ChecklistFilter:
    """`speech` is a selector. Without one, a filter covers every speech, and no filter the latest."""

    speech: str | None = None
    status: str | None = None
    topic: str | None = None
    due_by: date | None = None


class Checklist:
    """The items of a home's checklist. An item is a row of commitments.sql, with its assessment's fields."""

    def __init__(self, warehouse: Warehouse, catalog: Catalog, log: AssessmentLog) -> None:
        self.warehouse = warehouse
        self.catalog = catalog
        self.log = log
        self.speeches = warehouse.fetch_rows("from speeches order by sequence")
        if warehouse.fetch_rows("from commitments where commitment_id is null limit 1"):
            raise SonaError("An earlier release made this warehouse, without commitment ids. Use `sona run`.")

    def select_speeches(self, selection: ChecklistFilter) -> list[Row]:
        if selection == ChecklistFilter():
            return self.speeches[-1:]
        is_all = (selection.speech or ALL_SPEECHES).casefold() == ALL_SPEECHES
        if is_all:
            return self.speeches
        stored = list_stored_speeches(self.catalog, self.speeches)
        speech_ids = {
            row["speech_id"] for row in find_speeches(str(selection.speech), stored + self.speeches)
        }
        if not (speeches := [row for row in self.speeches if row["speech_id"] in speech_ids]):
            raise SonaError(f"{min(speech_ids)} has a checklist after the next run. Use `sona run`.")
        return speeches

    def select_items(self, selection: ChecklistFilter) -> list[Row]:
        speech_ids = [row["speech_id"] for row in self.select_speeches(selection)]
        is_all = len(speech_ids) == len(self.speeches)
        items = self.list_items(None if is_all else speech_ids)
        if selection.status:
            items = [item for item in items if item["status"] == parse_status(selection.status)]
        if selection.due_by:
            items = [item for item in items if item["due_on"] and item["due_on"] <= selection.due_by]
        if selection.topic:
            topic = resolve_topic(self.warehouse, selection.topic)
            items = [item for item in items if topic in item["topics"]]
        return items

    def list_items(self, speech_ids: list[str] | None = None) -> list[Row]:
        """Return the items of `speech_ids`; by default all, with those of speeches that were removed."""
        selected_ids = speech_ids or [row["speech_id"] for row in self.speeches]
        rows = self.warehouse.fetch_rows(ITEMS_QUERY, " ".join(selected_ids))
        rows += [row for row in self._undetected_rows if not speech_ids or row["speech_id"] in speech_ids]
        return list(map(self._add_assessment, rows))

    def group_items(self, speech_ids: list[str]) -> dict[str, list[Row]]:
        items = self.list_items(speech_ids)
        return {key: [item for item in items if item["speech_id"] == key] for key in speech_ids}

    def list_history_rows(self, items: Iterable[Row]) -> list[Row]:
        """Return the edits of `items` in order, with `HISTORY_COLUMNS`. A conflict has the values given."""
        ids = {item["commitment_id"] for item in items}
        rows = (
            vars(entry)
            | DEFAULT_VALUES
            | (entry.values or entry.submitted)
            | {"is_applied": bool(entry.values)}
            for entry in self.log.entries
            if entry.commitment_id in ids
        )
        return [{column: row[column] for column in HISTORY_COLUMNS} for row in rows]

    def describe_selection(self, selection: ChecklistFilter, item_count: int) -> str:
        speeches = self.select_speeches(selection)
        scope = describe_speeches(speeches) if speeches[1:] else speeches[0]["speech_id"]
        is_filtered = selection != ChecklistFilter(selection.speech)
        return (
            f"{format_count(item_count, 'matching commitment' if is_filtered else 'commitment')} in {scope}."
        )

    def list_warnings(self) -> list[str]:
        """Return a message for each assessment that needs attention, and one if the corpus awaits a run."""
        warnings = list_assessment_warnings(self.list_assessed_items())
        if list_stored_speeches(self.catalog, self.speeches) != self.speeches:
            warnings.insert(0, "The corpus has changed since the last run. `sona run` updates the checklist.")
        return warnings

    def list_assessed_items(self) -> list[Row]:
        items = self.list_items() if self.log.entries else []
        return [item for item in items if self.log.get_history(item["commitment_id"])]

    @cached_property
    def _undetected_rows(self) -> list[Row]:
        """A row for each commitment that the log has and the table `commitments` has not."""
        query = "select commitment_id from commitments"
        detected_ids = {row[0] for row in self.warehouse.fetch_table(query)[1]} if self.log.entries else set()
        return [
            self._build_undetected_row(self.log.get_history(commitment_id))
            for commitment_id in self.log.list_commitment_ids()
            if commitment_id not in detected_ids
        ]

    def _build_undetected_row(self, history: list[LogEntry]) -> Row:
        entry = history[-1]
        document = self.catalog.find_current_edition(entry.speech_id)
        speech_id = document.speech_id if document else entry.speech_id
        sentences = self.warehouse.fetch_rows(
            "from sentences where speech_id = $1 order by position", speech_id
        )
        sentence = _find_sentence(entry.text, sentences)
        return dict.fromkeys(("context", "subject", "deadline", "thread_id", "thread")) | {
            "commitment_id": entry.commitment_id,
            "speech_id": speech_id,
            "sentence_id": sentence and sentence["sentence_id"],
            "speaker": (sentence and sentence["speaker"]) or (document and document.speaker),
            "said_on": document and date.fromisoformat(document.delivered_on),
            "text": entry.text,
            "due_on": _parse_iso_date(entry.stated_due_on),
            "topics": [],
            "mentions": [],
            "is_matched": bool(sentence or (document and history[0].is_added)),
        }

    def _add_assessment(self, row: Row) -> Row:
        history = self.log.get_history(row["commitment_id"])
        values = self.log.get_values(row["commitment_id"])
        conflicts = self.log.list_open_conflicts(row["commitment_id"])
        item = {"is_matched": True} | row | {field: value or None for field, value in values.items()}
        item |= {
            "is_added": bool(history and history[0].is_added),
            "assessed_on": _parse_iso_date(values["assessed_on"]),
            "due_on": _parse_iso_date(values["due_on"]) if values["due_on"] else row["due_on"],
            "stated_due_on": row["due_on"],
            "has_conflict": bool(conflicts),
        }
        return item | {"notes": list(_list_notes(item, history, conflicts))}


@contextmanager
def open_checklist(home: Home) -> Iterator[Checklist]:
    with open_warehouse(home) as warehouse:
        yield Checklist(warehouse, Catalog.read(home), AssessmentLog(home))


def list_assessment_warnings(items: Iterable[Row]) -> list[str]:
    """Return a message for each of `items` that has no commitment any more, or has an open conflict."""
    warnings = []
    for item in items:
        subject = f'{item["commitment_id"]} ("{shorten(item["text"], 80, placeholder="...")}")'
        if not item["is_matched"] and item["status"] != "not_a_promise":
            warnings.append(
                f"The assessment of {subject} matches no commitment of the stored text, and is kept. "
                "If it is obsolete, set its status to not_a_promise."
            )
        if item["has_conflict"]:
            warnings.append(f"Two assessments of {subject} conflict. Export the checklist, and edit its row.")
    return warnings


def _list_notes(item: Row, history: list[LogEntry], conflicts: list[LogEntry]) -> Iterator[str]:
    if not item["is_matched"]:
        yield _UNMATCHED_NOTE
    elif item["is_added"]:
        yield "Added by a checker." if item["sentence_id"] else "Added by a checker, and not in these words."
    elif history and join_comparable_words(history[-1].text) != join_comparable_words(item["text"]):
        yield f'It was assessed in an earlier edition, as: "{history[-1].text}"'
    if item["due_on"] != item["stated_due_on"] and not item["is_added"]:
        stated = format_long_date(item["stated_due_on"]) if item["stated_due_on"] else "none"
        yield f"A checker corrected the due date, which was {stated}."
    for entry in conflicts:
        yield f"Conflict: {entry.source} has {describe_values(entry.submitted)}."


def _find_sentence(text: str, sentences: list[Row]) -> Row | None:
    """Return the first of `sentences` that contains the words of `text`."""
    words = f" {join_comparable_words(text)} "
    return next((row for row in sentences if words in f" {join_comparable_words(row['text'])} "), None)


def _parse_iso_date(value: str) -> date | None:
    return None if value in ("", NO_DEADLINE) else date.fromisoformat(value)
