"""Export a checklist and edit it, as a checker does in a spreadsheet program."""

import openpyxl

from sona_assets_tests.helpers.cli import get_rows, run_cli


def export_checklist(home, path, speech):
    run_cli(home, "promises", speech, "--output", path)
    return path


def edit_workbook(path, text, **cells):
    """Set `cells` in the row of the workbook `path` that has `text`, or else in a new row."""
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.iter_rows()
    columns = [cell.value for cell in header]
    matches = [row[0].row for row in rows if row[columns.index("text")].value == text]
    for column, value in (cells | {"text": text}).items():
        cell = book.active.cell(matches[0] if matches else len(rows) + 2, columns.index(column) + 1)
        cell.value = value
        if isinstance(value, str):
            cell.data_type = "s"
    book.save(path)


def get_items_by_text(home):
    return {row["text"]: row for row in get_rows(home, "promises", "all")}
