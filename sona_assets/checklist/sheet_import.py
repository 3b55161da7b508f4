"""Import an edited checklist: every row is validated first, and an invalid row stops the whole import."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sona_assets.checklist.edits import Cells, EditParser, normalise_cell
from sona_assets.checklist.items import Checklist
from sona_assets.checklist.log import DEFAULT_VALUES, AssessmentLog, Edit
from sona_assets.checklist.merge import Outcome, describe_values, merge_edit
from sona_assets.checklist.sheet import COLUMNS
from sona_assets.errors import SonaError
from sona_assets.formats.files import get_suffix, read_file
from sona_assets.formats.tables import SPREADSHEET_SUFFIXES, Table, make_name_key, read_table
from sona_assets.formats.writers import unescape_csv_cell
from sona_assets.formats.xlsx_links import inline_links
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.warehouse import open_warehouse
from sona_assets.text.formatting import format_count, format_list
from sona_assets.text.sentence_diff import join_comparable_words

_MAX_LISTED_ROWS = 20
_COLUMN_SYNONYMS = {
    "source": "source_url",
    "comments": "comment",
    "checker": "assessed_by",
    "verdict": "status",
}


@dataclass(frozen=True)
class SheetFile:
    """The `data` of the file `name`. `location` is its absolute path, if it is on this machine."""

    name: str
    data: bytes
    location: str = ""

    @classmethod
    def read(cls, path: Path) -> SheetFile:
        try:
            return cls(path.name, read_file(path), str(path.resolve()))
        except SonaError as error:
            raise SonaError(f"{path}: {error}.") from error


@dataclass
class ImportReport:
    counts: Counter[Outcome] = field(default_factory=Counter)
    conflicts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        counts = self.counts
        return (
            f"{format_count(counts['saved'], 'assessment')} saved, "
            f"{format_count(counts['added'], 'commitment')} added, "
            f"{format_count(counts['conflict'], 'conflict')}, "
            f"{format_count(counts['unchanged'] + counts['reverted'], 'row')} unchanged."
        )


def import_sheet(
    home: Home,
    file: SheetFile,
    speech: str | None = None,
    date_order: str | None = None,
    overwrite: bool = False,
) -> ImportReport:
    """Merge the rows of `file` into the log of `home`. A row that adds a commitment defaults to `speech`."""
    report = ImportReport()
    try:
        data = inline_links(file.data) if get_suffix(file.name) == ".xlsx" else file.data
        table = read_table(file.name, data, "commitment_id")
        rows = _read_rows(table, get_suffix(file.name) not in SPREADSHEET_SUFFIXES, report)
    except SonaError as error:
        raise SonaError(f"{file.name}: {str(error).rstrip('.')}. Nothing was imported.") from error
    with open_warehouse(home) as warehouse, AssessmentLog.open_for_update(home) as log:
        parser = EditParser(Checklist(warehouse, Catalog.read(home), log), file.name, file.location)
        parser.infer_date_order(rows.values())
        parser.date_orders = [date_order] if date_order else parser.date_orders
        edits = _parse_rows(parser, rows, speech, file.name)
        report.warnings += _describe_ignored_cells(parser, rows)
        for label, edit in edits.items():
            outcome = merge_edit(log, edit, overwrite=overwrite)
            report.counts[outcome] += 1
            if outcome == "conflict":
                stored_values = log.get_values(edit.commitment_id)
                report.conflicts.append(
                    f"Conflict in {label} ({edit.commitment_id}): it has {describe_values(edit.submitted)}, "
                    f"but the stored assessment now has {describe_values(stored_values)}."
                )
            elif outcome == "reverted":
                report.warnings.append(
                    f"In {label}, an earlier import of this file saved an assessment, which is kept. "
                    "To undo it, export the checklist again, and edit that."
                )
            elif outcome == "saved" and edit.commitment_id not in parser.items:
                report.warnings.append(
                    f"The stored text no longer has the commitment of {label}. It is kept."
                )
    return report


def _read_rows(table: Table, is_csv: bool, report: ImportReport) -> dict[str, Cells]:
    """Return the cells of the checklist's columns by row label, except for rows that have none."""
    table.require_column("text", "commitment_id", "")
    keys = list(map(make_name_key, table.columns))
    indices = {column: keys.index(key) for column in COLUMNS if (key := make_name_key(column)) in keys}
    for synonym, column in _COLUMN_SYNONYMS.items():
        if synonym in keys:
            indices.setdefault(column, keys.index(synonym))
    if indices.keys().isdisjoint(DEFAULT_VALUES):
        raise SonaError(f"it has none of the columns {format_list(list(DEFAULT_VALUES))}")
    report.warnings += table.warnings
    if other_columns := [name for index, name in enumerate(table.columns) if index not in indices.values()]:
        report.warnings.append(f"These columns are not imported: {', '.join(other_columns)}.")
    rows: dict[str, Cells] = {}
    for label, *cells in zip(table.row_labels, *map(table.get_cells, indices.values()), strict=True):
        texts = [normalise_cell(unescape_csv_cell(cell) if is_csv else cell) for cell in cells]
        if any(texts):
            rows[label] = dict(zip(indices, texts, strict=True))
    return rows


def _parse_rows(parser: EditParser, rows: dict[str, Cells], speech: str | None, name: str) -> dict[str, Edit]:
    """Return the edit of each of `rows` by label. Raise SonaError that names each invalid row."""
    items = (parser.items.get(cells["commitment_id"]) for cells in rows.values())
    speech_ids = {item["speech_id"] for item in items if item}
    default_speech = speech or (speech_ids.pop() if len(speech_ids) == 1 else None)
    edits: dict[str, Edit] = {}
    labels_by_id: dict[str, str] = {}
    errors = []
    for label, cells in rows.items():
        try:
            edit = parser.parse_row(cells, default_speech)
            first_label = labels_by_id.setdefault(edit.commitment_id, label)
            if edits.setdefault(first_label, edit).submitted != edit.submitted:
                raise SonaError(
                    f"it has the same commitment as {first_label}, with other values. "
                    "Delete one, or clear its commitment_id and change its text to add a commitment"
                )
        except SonaError as error:
            errors.append(f"{name}, {label}: {str(error).rstrip('.')}.")
    if errors:
        omitted_count = len(errors) - _MAX_LISTED_ROWS
        omitted = [f"And {format_count(omitted_count, 'more row')}."] if omitted_count > 0 else []
        raise SonaError("\n".join([*errors[:_MAX_LISTED_ROWS], *omitted, "Nothing was imported."]))
    return edits


def _describe_ignored_cells(parser: EditParser, rows: dict[str, Cells]) -> Iterator[str]:
    """Yield a warning for each column that is not imported, and in which `rows` differ from the checklist."""
    items = {label: parser.items.get(cells["commitment_id"], {}) for label, cells in rows.items()}
    reworded_labels = [label for label, cells in rows.items() if parser.has_earlier_wording(cells)]
    deadline_labels, note_labels = [], []
    for label, cells in rows.items():
        deadlines = {join_comparable_words(row.get("deadline") or "") for row in (cells, items[label])}
        if cells.get("deadline") and len(deadlines) > 1 and label not in reworded_labels:
            deadline_labels.append(label)
        if cells.get("note") and not parser.has_history(cells["commitment_id"]):
            note_labels.append(label)
    for labels, template in (
        (
            reworded_labels,
            "The stored edition words the commitment in {} differently. Check that assessment.",
        ),
        (deadline_labels, "The deadline in {} is not imported. Correct a deadline in due_on."),
        (note_labels, "The note in {} is not imported. Write in comment."),
    ):
        if labels:
            suffix = " and others" if labels[_MAX_LISTED_ROWS:] else ""
            yield template.format(", ".join(labels[:_MAX_LISTED_ROWS]) + suffix)
