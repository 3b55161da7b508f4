"""Write rows as JSON, Markdown, LaTeX, and as CSV and xlsx that are safe to open in a spreadsheet."""

import csv
import logging
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from io import StringIO
from itertools import chain, repeat
from math import isfinite
from operator import itemgetter
from pathlib import Path
from types import NoneType
from typing import Any, BinaryIO

import orjson

from sona_assets.atomic_write import replace_atomically
from sona_assets.errors import SonaError
from sona_assets.runtime import suspend_gc
from sona_assets.text.formatting import format_count

Row = Mapping[str, Any]

_MARKDOWN_PATTERN = re.compile(r"[][\\`*<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//)|(?<=www)\.")
_LATEX_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"\\": r"\textbackslash{}", "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
_FORMULA_PATTERN = re.compile(r"\s*[=+@-]|[\t\r]")
_NUMBER_PATTERN = re.compile(r"[-+]?\d[\d.,]*")
_DATE_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_XLSX_OPTIONS = {
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "nan_inf_to_errors": True,
    "remove_timezone": True,
    "in_memory": True,
}
# In UTF-16 code units. A spreadsheet spills a longer cell into new rows, or refuses the file.
_MAX_CELL_LENGTH = 32_767
_MAX_EXCEL_DIGITS = 15
_MAX_EXCEL_ROW_INDEX = 2**20 - 1
_EDITABLE_COLOUR = "#FFF8E1"
# Excel has no dates before 1900, and spreadsheets disagree by a day before its fictitious 29 February 1900.
_MIN_EXCEL_ORDINAL = date(1900, 3, 1).toordinal()


@dataclass(frozen=True)
class SheetLayout:
    """The columns of a sheet that people edit, with their `widths` in characters and drop-down `choices`."""

    widths: Mapping[str, int]
    editable_columns: Sequence[str] = ()
    date_columns: Sequence[str] = ()
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)


class ColumnarRows(Sequence[Any]):
    """A sequence of rows stored by column. A dict per row would add 10% to the time of a bulk prediction."""

    def __init__(self, columns: Mapping[str, Sequence[Any]], row_factory: Callable[..., Row] = dict) -> None:
        self.columns_by_name = columns
        self._row_factory = row_factory

    def __len__(self) -> int:
        return len(next(iter(self.columns_by_name.values())))

    def __getitem__(self, index: Any) -> Any:
        return self._row_factory((name, column[index]) for name, column in self.columns_by_name.items())

    def __iter__(self) -> Iterator[Any]:
        # `map` is used because a comprehension takes twice as long.
        rows = map(zip, repeat(tuple(self.columns_by_name)), zip(*self.columns_by_name.values(), strict=True))
        with suspend_gc():
            return iter(list(map(self._row_factory, rows)))


class _CellTruncator:
    """Truncates the cells of one file to `_MAX_CELL_LENGTH`, and counts those that were longer."""

    def __init__(self, is_enabled: bool = True) -> None:
        self._is_enabled = is_enabled
        self._count = 0

    def truncate_cell(self, text: str) -> str:
        if not self._is_enabled or 2 * len(text) <= _MAX_CELL_LENGTH:
            return text
        if len(utf16_bytes := text.encode("utf-16-le", "replace")) <= 2 * _MAX_CELL_LENGTH:
            return text
        self._count += 1
        marker = f"… [cut from {len(text):,} characters; see the warehouse or the JSON]"
        return utf16_bytes[: 2 * (_MAX_CELL_LENGTH - len(marker))].decode("utf-16-le", "ignore") + marker

    def log_warning(self) -> None:
        if self._count:
            logging.getLogger("sona").warning(
                f"Warning: truncated {format_count(self._count, 'cell')} to a spreadsheet's "
                f"limit of {_MAX_CELL_LENGTH:,} characters. Use --format json for the whole text."
            )


def get_column(rows: Sequence[Row], name: str) -> Sequence[Any]:
    return rows.columns_by_name[name] if isinstance(rows, ColumnarRows) else list(map(itemgetter(name), rows))


def flatten_probabilities(rows: Sequence[Row]) -> ColumnarRows:
    """Return the prediction `rows` with one column per speaker in place of the nested probabilities."""
    columns = {name: get_column(rows, name) for name in rows[0]}
    for name, value in rows[0].items():
        if name.endswith("probabilities") and isinstance(value, dict):
            probabilities = columns.pop(name)
            columns |= {f"p_{speaker}": get_column(probabilities, speaker) for speaker in value}
    return ColumnarRows(columns)


def format_markdown_table(cells: list[list[str]], numeric_columns: list[bool]) -> str:
    header, *rows = ([_MARKDOWN_PATTERN.sub(r"\\\g<0>", " ".join(c.split())) for c in row] for row in cells)
    rule = ["---:" if is_number else "---" for is_number in numeric_columns]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def format_latex_table(cells: list[list[str]], numeric_columns: list[bool]) -> str:
    """Return `cells`, header row first, as a `tabular` environment that needs no package."""
    escaped_rows = ([" ".join(cell.split()).translate(_LATEX_ESCAPES) for cell in row] for row in cells)
    header, *rows = (" & ".join(row) + " \\\\\n" for row in escaped_rows)
    alignments = "".join("r" if is_number else "l" for is_number in numeric_columns)
    sections = [f"\\begin{{tabular}}{{{alignments}}}\n", header, "".join(rows), "\\end{tabular}\n"]
    return "\\hline\n".join(sections)


def encode_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=_encode_scalar, option=orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError:  # rare, and the conversion is slow
        return orjson.dumps(_convert_for_json(value), default=_encode_scalar)


def encode_csv(
    columns: Sequence[str], batches: Iterable[Sequence[Row]], *, truncates_cells: bool = True
) -> Iterator[bytes]:
    """Yield `columns` as the header row, and then each of `batches`, as UTF-8 CSV."""
    truncator = _CellTruncator(truncates_cells)
    for batch in chain([[dict(zip(columns, columns, strict=True))]], filter(None, batches)):
        cells = [_format_csv_column(get_column(batch, column), truncator) for column in columns]
        buffer = StringIO()
        csv.writer(buffer).writerows(zip(*cells, strict=True))
        yield buffer.getvalue().encode()
    truncator.log_warning()


def write_table(path: Path, batches: Iterable[Sequence[Row]], layout: SheetLayout | None = None) -> int:
    """Write `batches` of rows to `path`, a new CSV or xlsx file, and return the row count."""
    if path.suffix.lower() not in (".csv", ".xlsx") or path.exists():
        raise SonaError(f"Cannot write {path}: name a .csv or .xlsx file that does not exist yet.")
    batches = iter(batches)
    first_batch = next(batches)
    columns = list(layout.widths if layout else first_batch[0])
    batch_sizes = []

    def count_batches() -> Iterator[Sequence[Row]]:
        for batch in chain([first_batch], batches):
            batch_sizes.append(len(batch))
            yield batch

    with replace_atomically(path) as temp_path, temp_path.open("wb") as file:
        if path.suffix.lower() == ".csv":
            file.writelines(chain([BOM_UTF8], encode_csv(columns, count_batches())))  # Excel needs the BOM
        else:
            write_xlsx(file, columns, chain.from_iterable(count_batches()), layout)
    return sum(batch_sizes)


def _encode_scalar(value: Any) -> Any:
    if isinstance(value, Decimal):
        return orjson.Fragment(str(value)) if value.is_finite() else None
    return str(value)


def _convert_for_json(value: Any) -> Any:
    """Convert the parts of `value` that orjson rejects: huge integers, zoned times and some key types."""
    if isinstance(value, dict):
        return {str(key): _convert_for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_convert_for_json, value))
    if type(value) is int:
        return orjson.Fragment(str(value))
    return value.isoformat() if isinstance(value, time) else value


def _format_text(value: Any) -> str:
    return encode_json(value).decode() if isinstance(value, list | tuple | dict) else str(value)


def _format_csv_column(column: Sequence[Any], truncator: _CellTruncator) -> Sequence[Any]:
    types = set(map(type, column))
    if types == {float} and isfinite(sum(column)):  # orjson formats floats several times as fast as `repr`
        return encode_json(column).decode()[1:-1].split(",")
    if types <= {int, float, bool, NoneType}:
        return column
    if types <= {str, NoneType} and not any(map(_needs_rewriting, filter(None, set(column)))):
        return column
    return ["" if value is None else truncator.truncate_cell(_format_csv_cell(value)) for value in column]


def _needs_rewriting(text: str) -> bool:
    """Return whether `text` may need escaping or truncation. False positives are possible."""
    return 2 * len(text) > _MAX_CELL_LENGTH or _FORMULA_PATTERN.match(text) is not None


def _format_csv_cell(value: Any) -> str:
    if not isinstance(value, str):
        return _format_text(value)
    # Without the apostrophe, a spreadsheet would evaluate it.
    return f"'{value}" if _FORMULA_PATTERN.match(value) and not _NUMBER_PATTERN.fullmatch(value) else value


def write_xlsx(file: BinaryIO, columns: list[str], rows: Iterable[Row], layout: SheetLayout | None) -> None:
    from xlsxwriter import Workbook  # slow to import, and every command loads this module

    truncator = _CellTruncator()
    with Workbook(file, _XLSX_OPTIONS) as book:
        sheet = book.add_worksheet()
        alignment = {"valign": "top"} if layout else {}
        styles = {
            kind: book.add_format({"num_format": pattern} | alignment)
            for kind, pattern in _DATE_FORMATS.items()
        }
        if layout:
            _apply_layout(book, sheet, layout)
        for row_index, values in enumerate(chain([columns], ([row[c] for c in columns] for row in rows))):
            for column_index, value in enumerate(values):
                if _is_excel_native(value):
                    style = next((styles[kind] for kind in type(value).__mro__ if kind in styles), None)
                    if style and not layout:
                        # In a narrower column, a date is displayed as ####.
                        sheet.set_column(column_index, column_index, 19)
                    error_code = sheet.write(row_index, column_index, value, style)
                else:
                    text = truncator.truncate_cell(_format_text(value))
                    error_code = text and sheet.write_string(row_index, column_index, text)
                if error_code:
                    raise SonaError(f"Row {row_index} exceeds Excel's limits. Write a .csv file instead.")
    truncator.log_warning()


def _apply_layout(book: Any, sheet: Any, layout: SheetLayout) -> None:
    for index, (column, width) in enumerate(layout.widths.items()):
        # In a text cell, what is typed is not converted to a formula, a number or a date.
        number_format = _DATE_FORMATS[date] if column in layout.date_columns else "@"
        style = {"text_wrap": True, "valign": "top", "num_format": number_format}
        fill = {"bg_color": _EDITABLE_COLOUR} if column in layout.editable_columns else {}
        sheet.set_column(index, index, width, book.add_format(style | fill))
        if choices := layout.choices.get(column):
            rule = {"validate": "list", "source": list(choices), "show_error": False}
            sheet.data_validation(1, index, _MAX_EXCEL_ROW_INDEX, index, rule)
    sheet.set_row(0, None, book.add_format({"bold": True, "bottom": 1}))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, 0, len(layout.widths) - 1)


def unescape_csv_cell(cell: str) -> str:
    """Return `cell` without the apostrophe that `encode_csv` puts before a possible formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA_PATTERN.match(cell, 1) else cell


def _is_excel_native(value: Any) -> bool:
    """Return whether Excel can store `value` losslessly in a non-text cell."""
    if isinstance(value, date):
        return value.toordinal() >= _MIN_EXCEL_ORDINAL
    if isinstance(value, timedelta):
        return value >= timedelta(0)
    if isinstance(value, int):
        return abs(value) < 10**_MAX_EXCEL_DIGITS
    if isinstance(value, Decimal):
        return len(value.normalize().as_tuple().digits) <= _MAX_EXCEL_DIGITS
    return isinstance(value, float | time | NoneType)
