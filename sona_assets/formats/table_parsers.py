"""Parse CSV, TSV, JSON, Parquet and the XML of the Android app SMS Backup & Restore into rows."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from io import BytesIO, StringIO
from itertools import islice
from typing import Any

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.formats.files import wrap_parser_errors

Grid = list[list[Any]]
SAMPLE_ROW_COUNT = 50

csv.field_size_limit(limits.MAX_FILE_BYTES)

Record = dict[str, Any]
# Captions and group messages come as MMS. Users select them with this column.
MMS_COLUMN = "text_with_mms"
_DIRECTIONS = {"1": "received", "2": "sent"}


def read_delimited(
    text: str, inspect_header: Callable[[Grid], tuple[bool, int]], warnings: list[str]
) -> Grid:
    """Parse `text` as CSV or TSV, and detect its separator.

    `inspect_header` takes sample rows, and returns whether they have a text column, and their column count.
    """
    if "\0" in text:
        raise SonaError("it is not text. Save it as CSV in UTF-8, or as xlsx")

    def score_separator(separator: str) -> tuple[bool, int]:
        lines = StringIO(text[: limits.MB], newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = list(islice(reader, SAMPLE_ROW_COUNT))
        has_text_column, width = inspect_header(rows) if rows else (False, 0)
        return has_text_column, sum(len(row) == width > 1 for row in rows)

    # R's write.table separates by spaces, and quotes every name.
    separators = ",;\t| " if '" "' in text[:1_000].partition("\n")[0] else ",;\t|"
    separator = max(separators, key=score_separator)
    if score_separator(separator) == (True, 0):
        return _parse_single_column(text, warnings)
    try:
        rows = _parse_quoted(text, separator)
    except SonaError:
        if separator != "\t" or text.startswith('"'):
            raise
        return _parse_unquoted(text)
    # Excel quotes a cell that needs it; most other programs write tabs and never quote.
    if separator == "\t" and '"' in text and len(unquoted_rows := _parse_unquoted(text)) > len(rows):
        widths = {len(row) for row in unquoted_rows if len(row)}
        return unquoted_rows if len(widths) == 1 else rows
    return rows


def read_parquet(data: bytes) -> list[Record]:
    from pyarrow.parquet import ParquetFile  # slow to import, and only this format needs it

    file = ParquetFile(BytesIO(data))
    size = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
    if size > limits.MAX_UNPACKED_BYTES:
        raise SonaError(f"it unpacks past the limit of {limits.MAX_UNPACKED_BYTES // limits.MB} MB")
    return file.read().to_pylist()


def read_json(text: str, has_text: Callable[[Iterable[str]], bool]) -> list[Record]:
    """Parse `text` as JSON or JSON Lines. `has_text` tests whether a record's keys have a text column."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        document = []
        for line_number, line in enumerate(StringIO(text, newline=None), start=1):
            with wrap_parser_errors(f"JSON Lines, at line {line_number}"):
                document += [dict(json.loads(line))] if line.strip() else []
    return _find_records(document, has_text)


def convert_to_grid(records: list[Record]) -> Grid:
    flat_records = [dict(_flatten_record(record)) for record in records]
    columns = list(dict.fromkeys(key for record in flat_records for key in record))
    return [columns, *([record.get(column) for column in columns] for record in flat_records)]


def read_sms(data: bytes) -> list[dict[str, str]]:
    """Return a record per message in the XML `data`.

    Drafts and failed messages have no direction; attachments are ignored.
    """
    records = []
    try:
        for _, element in iterparse(BytesIO(_join_surrogate_pairs(data))):
            if element.tag in ("sms", "mms"):
                parts = [p.get("text", "") for p in element.iter("part") if p.get("ct") == "text/plain"]
                records.append(_parse_message(element.attrib, " ".join(parts)))
                element.clear()
    except DefusedXmlException as error:
        raise SonaError("it declares XML entities, which an SMS export never does") from error
    if not records:
        raise SonaError("it contains no messages from SMS Backup & Restore")
    return records


def _parse_quoted(text: str, separator: str) -> Grid:
    """Parse `text` in which a quote inside a cell is doubled or, as R writes it, escaped by a backslash."""
    for escape in [None, "\\"] if '\\"' in text else [None]:
        lines = StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, escapechar=escape, strict=True)
        rows = []
        line_number = 1
        try:
            for row in reader:
                rows.append(row)
                line_number = reader.line_num + 1
        except csv.Error:
            continue
        return rows
    raise SonaError(f"a quote is not closed or not doubled, in the row that starts at line {line_number}")


def _parse_unquoted(text: str) -> Grid:
    return list(csv.reader(StringIO(text, newline=""), delimiter="\t", quoting=csv.QUOTE_NONE))


def _parse_single_column(text: str, warnings: list[str]) -> Grid:
    """Parse `text` as one column. If a quote is unbalanced, each line is a row."""
    try:
        rows = _parse_quoted(text, "\x1f")
    except SonaError as error:
        warnings.append(f"Each line was read as a row, because {error}.")
        return [[_unquote_line(line.rstrip("\r\n"))] for line in StringIO(text, newline="")]
    if multiline_cells := [row[0] for row in rows if row and "\n" in row[0].strip()]:
        warnings.append(f"Each multi-line quoted cell is one row, as in {multiline_cells[0][:40]!r}.")
    return rows


def _unquote_line(line: str) -> str:
    is_quoted = len(line) > 1 and line[0] == line[-1] == '"' and '"' not in line[1:-1].replace('""', "")
    return line[1:-1].replace('""', '"') if is_quoted else line


def _find_records(value: Any, has_text: Callable[[Iterable[str]], bool]) -> list[Record]:
    """Return the outermost records in `value` that satisfy `has_text`, or else the outermost records."""
    rows = _convert_to_records(value, has_text) if isinstance(value, dict) else value
    if not isinstance(rows, list):
        return []
    if rows and all(isinstance(row, list) for row in rows):
        rows = [dict(zip(map(str, rows[0]), row, strict=True)) for row in rows[1:]]
    records = [row if isinstance(row, dict) else {"value": row} for row in rows]
    cells = [cell for record in records for cell in _flatten_record(record)]
    if has_text({name for name, cell in cells if not _is_record_list(cell)}):
        return records
    nested_tables = [_find_records(cell, has_text) for _, cell in cells if _is_record_list(cell)]
    text_tables = [table for table in nested_tables if any(map(has_text, table))]
    if not text_tables and len(records) == 1:
        text_tables = sorted(nested_tables, key=len)[-1:]
    return [record for table in text_tables for record in table] or records


def _convert_to_records(value: Record, has_text: Callable[[Iterable[str]], bool]) -> list[Any]:
    """Convert the JSON object `value`, one record or a table in an orient of pandas, to records."""
    parts = list(value.values())
    if {"columns", "data"} <= value.keys():
        return [value["columns"], *value["data"]]
    if parts and all(isinstance(part, dict) for part in parts):
        if not has_text(value) and any(map(has_text, parts)):
            return parts
        if all(part.keys() == parts[0].keys() for part in parts):
            return [{name: column[row] for name, column in value.items()} for row in parts[0]]
    are_columns = parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
    if are_columns and not any(map(_is_record_list, parts)):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return [value]


def _is_record_list(value: Any) -> bool:
    """Return whether `value` is a list of records, and not Telegram's list of styled text fragments."""
    is_records = isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)
    return is_records and not all({"type"} <= item.keys() <= {"type", "text", "href"} for item in value)


def _flatten_record(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _parse_message(message: dict[str, str], mms_text: str) -> dict[str, str]:
    text = message.get("body", mms_text)
    name = message.get("contact_name", "")
    timestamp_ms = message.get("date", "")
    day = datetime.fromtimestamp(int(timestamp_ms) / 1000, UTC).date() if timestamp_ms.isdigit() else ""
    return {
        "text": "" if text == "null" or "body" not in message else text,
        MMS_COLUMN: "" if text == "null" else text,
        "direction": _DIRECTIONS.get(message.get("msg_box") or message.get("type", ""), ""),
        "contact": message.get("address", "") if name in ("", "null", "(Unknown)") else name,
        "date": str(day),
    }


def _join_surrogate_pairs(data: bytes) -> bytes:
    """Join the UTF-16 surrogate pairs in `data`, such as `&#55357;&#56832;`, which XML forbids."""

    def join_pair(match: re.Match[bytes]) -> bytes:
        return b"&#%d;" % (0x10000 + (int(match[1]) - 0xD800 << 10) + int(match[2]) - 0xDC00)

    return re.sub(rb"&#(5[56]\d{3});&#(5[67]\d{3});", join_pair, data)
