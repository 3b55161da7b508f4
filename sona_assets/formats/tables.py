"""Read a table in any supported format: detect its header and columns, and report what was skipped."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from sona_assets.errors import SonaError
from sona_assets.formats import table_parsers
from sona_assets.formats.files import ZIP_SIGNATURE, get_suffix, open_zip, wrap_parser_errors
from sona_assets.formats.table_parsers import SAMPLE_ROW_COUNT, Grid, convert_to_grid
from sona_assets.text.normalization import decode_bytes, remove_non_alphanumeric

SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xml", *SPREADSHEET_SUFFIXES, *_JSON_SUFFIXES)
_DEFAULT_COLUMN_NAMES = {
    "text": "text sentence speech message body content tweet story article review comment transcript "
    "utterance tweettext fulltext document",
    "label": "label speaker president author class category sentiment section target direction sender topic "
    "sendername from",
    "speaker": "speaker president author speakername presidentname orator label",
    "group": "group groupid speechid conversation conversationid thread threadid contact documentid",
    "date": "date deliveredon createdat timestamp datetime tweetcreated published",
    "title": "title",
}


@dataclass(frozen=True)
class ColumnOptions:
    """The column flags of a command. A column that is None is detected by its default names."""

    text: str | None = None
    label: str | None = None
    group: str | None = None
    date: str | None = None
    date_order: str | None = None


@dataclass(frozen=True)
class Table:
    """Rows whose cells keep their type from the file, with a warning for each part that was skipped.

    `row_labels` name each row as a spreadsheet program shows it, such as "row 7".
    """

    columns: list[str]
    rows: Grid
    warnings: list[str] = field(default_factory=list)
    row_labels: list[str] = field(default_factory=list)

    def find_column(self, role: str, name: str | None = None) -> int | None:
        """Return the index of the column `name`, or else of one with a default name for `role`."""
        keys = list(map(make_name_key, self.columns))
        index = next((keys.index(key) for key in _get_column_keys(role, name) if key in keys), None)
        if name and index is None:
            raise SonaError(f"it has no column {name!r}. {self._describe_columns()}")
        return self.columns.index(name) if name in self.columns else index

    def require_column(self, role: str, name: str | None, hint: str) -> int:
        index = self.find_column(role, name)
        if index is None:
            raise SonaError(f"no column looks like the {role}. {self._describe_columns()}. {hint}")
        return index

    def get_cells(self, index: int | None) -> list[str]:
        """Return the cells of column `index` as text, or empty strings if `index` is None."""
        return ["" if index is None else _convert_to_text(row[index]) for row in self.rows]

    def _describe_columns(self) -> str:
        return "Its columns are: " + ", ".join(column[:40] for column in self.columns[:30])


def read_table(name: str, data: bytes, text_column: str | None = None) -> Table:
    """Parse `data` by the suffix of the file `name`. Sheets with a text column are concatenated."""
    suffix = get_suffix(name)
    text_keys = _get_column_keys("text", text_column)
    warnings: list[str] = []
    with wrap_parser_errors("a table"):
        has_fixed_header = suffix in (".parquet", ".xml", *_JSON_SUFFIXES)
        tables = {
            sheet: _build_table(grid, 0 if has_fixed_header else _find_header_index(grid, text_keys))
            for sheet, grid in _parse_sheets(suffix, data, text_keys, warnings).items()
            if any(map(_count_values, grid))
        }
    if not tables:
        raise SonaError(" ".join(["it is empty.", *warnings]).removesuffix("."))
    selected_sheets = [sheet for sheet, table in tables.items() if _has_any_key(table.columns, text_keys)]
    selected_sheets = selected_sheets or list(tables)[:1]
    skipped_sheets = [sheet for sheet in tables if sheet not in selected_sheets]
    warnings += [
        f"The sheet {sheet!r} was left out: no column looks like the text." for sheet in skipped_sheets
    ]
    table = _concatenate_tables([tables[sheet] for sheet in selected_sheets])
    row_labels = [
        f"{label} of {sheet!r}" if selected_sheets[1:] else label
        for sheet in selected_sheets
        for label in tables[sheet].row_labels
    ]
    return Table(table.columns, table.rows, warnings + table.warnings, row_labels)


def make_name_key(name: str) -> str:
    return remove_non_alphanumeric(name.casefold()) or name


def _parse_sheets(suffix: str, data: bytes, text_keys: list[str], warnings: list[str]) -> dict[str, Grid]:
    """Return the grid of each sheet in `data`. A format without sheets has one, named ""."""

    def inspect_header(grid: Grid) -> tuple[bool, int]:
        header = _read_header(grid, _find_header_index(grid, text_keys))
        return _has_any_key(header, text_keys), len(header)

    if suffix in SPREADSHEET_SUFFIXES:
        return _read_visible_sheets(data, warnings)
    if suffix in _JSON_SUFFIXES:
        records = table_parsers.read_json(decode_bytes(data), lambda keys: _has_any_key(keys, text_keys))
    elif suffix in (".parquet", ".xml"):
        records = table_parsers.read_sms(data) if suffix == ".xml" else table_parsers.read_parquet(data)
    else:
        return {"": table_parsers.read_delimited(decode_bytes(data), inspect_header, warnings)}
    return {"": convert_to_grid(records)}


def _read_visible_sheets(data: bytes, warnings: list[str]) -> dict[str, Grid]:
    if data.startswith(ZIP_SIGNATURE):
        open_zip(data)
    book = CalamineWorkbook.from_filelike(BytesIO(data))
    hidden_sheets = [
        sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible
    ]
    warnings += [
        f"The hidden sheet {name!r} was left out. Unhide it to include it." for name in hidden_sheets
    ]
    names = [name for name in book.sheet_names if name not in hidden_sheets]
    grids: dict[str, Grid] = {}
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        # Empty rows above the data keep the row numbers of messages right.
        grids[name] = [[]] * min(SAMPLE_ROW_COUNT // 2, (sheet.start or (0,))[0]) + sheet.to_python()
    return grids


def _convert_to_text(cell: Any) -> str:
    """Return the text in `cell`, without the brackets and quotes of its `repr`."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, dict):
        return _convert_to_text(cell["text"] if "text" in cell else list(cell.values()))
    if isinstance(cell, list | tuple):
        is_styled_text = any(isinstance(item, dict) and "type" in item for item in cell)
        return ("" if is_styled_text else " ").join(map(_convert_to_text, cell))
    return decode_bytes(cell) if isinstance(cell, bytes) else "" if cell is None else str(cell)


def _concatenate_tables(tables: list[Table]) -> Table:
    """Concatenate `tables`, aligning columns by case-insensitive name, or else by role."""
    if len(tables) == 1:
        return tables[0]
    first_keys = list(map(make_name_key, tables[0].columns))
    names_by_key: dict[str, str] = {}
    records = []
    for table in tables:
        keys = list(map(make_name_key, table.columns))
        for role in ("text", "label", "group", "date"):
            index, first_index = table.find_column(role), tables[0].find_column(role)
            if index is not None and first_index is not None and first_keys[first_index] not in keys:
                keys[index] = first_keys[first_index]
        columns = [names_by_key.setdefault(key, name) for key, name in zip(keys, table.columns, strict=True)]
        records += [dict(zip(columns, row, strict=True)) for row in table.rows]
    rows = [[record.get(column, "") for column in names_by_key.values()] for record in records]
    return Table(
        list(names_by_key.values()), rows, [warning for table in tables for warning in table.warnings]
    )


def _has_any_key(row: Iterable[Any], keys: Sequence[str]) -> bool:
    return any(isinstance(cell, str) and make_name_key(cell[:100]) in keys for cell in row)


def _get_column_keys(role: str, name: str | None = None) -> list[str]:
    """Return the header keys to search for: that of `name` if given, else the default names for `role`."""
    defaults = _DEFAULT_COLUMN_NAMES[role].split()
    plurals = (re.sub("y$", "ie", re.sub("ch$", "che", default)) + "s" for default in defaults)
    return [make_name_key(name)] if name else [*defaults, *plurals]


def _count_values(row: list[Any]) -> int:
    return sum(bool(cell.strip()) if isinstance(cell, str) else cell is not None for cell in row)


def _find_header_index(grid: Grid, text_keys: Sequence[str]) -> int:
    """Return the index of the header row of `grid`.

    It is a row with one of `text_keys`, or else the first row with the modal column count. A later row is
    selected only if its cells are unlikely to be data.
    """
    widths = list(map(_count_values, grid[:SAMPLE_ROW_COUNT]))
    modal_width = Counter(filter(None, widths)).most_common(1)[0][0] if any(widths) else 0
    candidates = [index for index, width in enumerate(widths) if width >= min(2, modal_width)]
    default_index = next((index for index in candidates if widths[index] >= modal_width - 1), 0)
    for index in candidates:
        row = grid[index]
        has_names = all(isinstance(c, str) and c.count(" ") < 5 and not re.match(r"\d+$", c) for c in row)
        is_distinct = modal_width == 1 or (index and widths[index - 1] < widths[index]) or len(text_keys) == 1
        has_other_role = any(_has_any_key(row, _get_column_keys(role)) for role in ("label", "date", "group"))
        is_plausible = index <= default_index or (has_names and (is_distinct or has_other_role))
        if is_plausible and _has_any_key(row, text_keys):
            return index
    return default_index


def _read_header(grid: Grid, header_index: int) -> list[str]:
    """Return the names in row `header_index`, with "" for R's row names, which have no header cell."""
    header = [_convert_to_text(_normalise_cell(cell)).strip() for cell in grid[header_index]]
    rows = list(filter(None, grid[header_index + 1 : header_index + SAMPLE_ROW_COUNT]))
    is_short = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    has_row_names = is_short and len(header) > 1 and all(_convert_to_text(row[0]).isdigit() for row in rows)
    return ["", *header] if has_row_names else header


def _build_table(grid: Grid, header_index: int) -> Table:
    """Return the rows below `header_index`, without empty rows and columns, and with unique column names."""
    header = _read_header(grid, header_index)
    rows = []
    row_labels = []
    repeat_count = 0
    for row_number, row in enumerate(grid[header_index + 1 :], start=header_index + 2):
        if _count_values(row[len(header) :]):
            hint = "Quote any text that contains the separator"
            raise SonaError(f"row {row_number} has more cells than the header. {hint}")
        if row == grid[header_index]:
            repeat_count += 1
        elif _count_values(row):
            rows.append([*map(_normalise_cell, row), *[""] * len(header)][: len(header)])
            row_labels.append(f"row {row_number}")
    warnings = []
    if preamble := list(filter(_count_values, grid[:header_index])):
        example = " ".join(filter(None, map(_convert_to_text, preamble[0])))
        warnings.append(f"Rows above the header ({len(preamble)}) were skipped, as in {example[:40]!r}.")
    if repeat_count:
        warnings.append(f"Rows that repeat the header ({repeat_count}) were skipped.")
    names = {
        index: name if name and name not in header[:index] else f"{name or 'column'}_{index + 1}"
        for index, name in enumerate(header)
        if name or any(row[index] not in ("", None) for row in rows)
    }
    if len(names) < len(header):
        rows = [[row[index] for index in names] for row in rows]
    return Table(list(names.values()), rows, warnings, row_labels)


def _normalise_cell(cell: Any) -> Any:
    if not isinstance(cell, float):
        return decode_bytes(cell) if isinstance(cell, bytes) else cell
    # pandas saves an empty cell as NaN, and a spreadsheet has no integer type.
    return None if cell != cell else int(cell) if cell.is_integer() else cell
