"""The command that lists, exports and imports the checklist of promises."""

import sys
import textwrap
from datetime import date
from pathlib import Path
from typing import Any

import click

from sona_assets.checklist import STATUSES, parse_status
from sona_assets.cli.options import (
    date_order_option,
    format_option,
    format_run_hint,
    home_option,
    parse_date_option,
)
from sona_assets.cli.output import print_message, print_result, print_rows
from sona_assets.errors import SonaError
from sona_assets.formats.writers import write_table
from sona_assets.storage.home import Home
from sona_assets.text.formatting import format_count, format_long_date

_LINE_WIDTH = 96
_FILE = click.Path(dir_okay=False, path_type=Path)


def _parse_status_option(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    try:
        return value and parse_status(value)
    except SonaError as error:
        raise click.BadParameter(f"{error}.") from error


@click.command()
@click.argument("speech", required=False)
@click.option("--status", metavar="STATUS", callback=_parse_status_option, help=f"{', '.join(STATUSES)}.")
@click.option("--topic", metavar="NAME", help="A named topic, such as Energy.")
@click.option("--due-by", metavar="DATE", callback=parse_date_option, help="Due on or before this day.")
@click.option("--output", type=_FILE, help="Write the checklist to this new .xlsx or .csv file.")
@click.option("--import", "import_path", type=_FILE, help="Read an edited checklist back.")
@click.option("--overwrite", is_flag=True, help="With --import: in a conflict, use the file's assessment.")
@date_order_option
@click.option("--history", is_flag=True, help="List every edit of the selected commitments.")
@format_option
@home_option
def promises(
    speech: str | None,
    status: str | None,
    topic: str | None,
    due_by: date | None,
    output: Path | None,
    import_path: Path | None,
    overwrite: bool,
    date_order: str | None,
    history: bool,
    output_format: str,
    home_path: str | None,
) -> None:
    """List commitments with your team's assessments, or export and import them.

    SPEECH is a year, years as 2018-2023, a month, an id, a speaker, or "all". The default is the latest
    speech, or with a filter every speech.

    Example: sona promises 2026 --output checklist.xlsx
    """
    from sona_assets.checklist import sheet
    from sona_assets.checklist.items import HISTORY_COLUMNS, ChecklistFilter, open_checklist

    if import_path and any([status, topic, due_by, output, history]):
        raise click.UsageError("--import reads the whole file, and takes no filter, --output or --history.")
    if import_path:
        _import_checklist(home_path, import_path, speech, date_order, overwrite)
        return
    if overwrite or date_order or (history and output):
        raise click.UsageError("--overwrite and --date-order need --import, and --history takes no --output.")
    selection = ChecklistFilter(speech, status, topic, due_by)
    with open_checklist(Home(home_path)) as checklist:
        items = checklist.select_items(selection)
        messages = [checklist.describe_selection(selection, len(items)), *checklist.list_warnings()]
    rows = [sheet.build_sheet_row(item, checklist.log.revision) for item in items]
    if history:
        print_rows([checklist.list_history_rows(items)], output_format, HISTORY_COLUMNS)
    elif output:
        write_table(output, [rows], sheet.LAYOUT)
        messages.append(f"Wrote {output}. Edit it, and then read it back with --import.")
    elif output_format == "table":
        print_result("\n".join(map(_format_item, items)))
    else:
        print_rows([rows], output_format, sheet.COLUMNS)
    print_message("\n".join(messages))


def _import_checklist(
    home_path: str | None, path: Path, speech: str | None, date_order: str | None, overwrite: bool
) -> None:
    from sona_assets.checklist.sheet_import import SheetFile, import_sheet

    report = import_sheet(Home(home_path), SheetFile.read(path), speech, date_order, overwrite)
    for message in (*report.warnings, *report.conflicts):
        print_message(message)
    if report.conflicts:
        print_message(
            "Both versions are in the history. To use the file's, import it again with --overwrite."
        )
    has_changes = report.counts["saved"] or report.counts["added"]
    hint = f" A run publishes them. {format_run_hint(home_path)}" if has_changes else ""
    print_result(report.summary + hint)
    sys.exit(1 if report.conflicts else 0)


def _format_item(item: dict[str, Any]) -> str:
    """Return the lines of `item` for a terminal, where its 19 columns would not fit."""
    years = dict.fromkeys(str(mention["said_on"].year) for mention in item["mentions"])
    due_on = format_long_date(item["due_on"]) if item["due_on"] else None
    details = {
        "Context": item["context"],
        "Subject": item["subject"],
        "Due": " ".join(filter(None, [due_on, item["deadline"] and f'("{item["deadline"]}")'])),
        "Topic": "; ".join(item["topics"]),
        "Thread": item["thread"],
        "Later": years and f"{format_count(len(item['mentions']), 'mention')}, in {', '.join(years)}",
        "Source": item["source_url"],
        "Comment": item["comment"],
        "Checked": ", ".join(map(str, filter(None, [item["assessed_by"], item["assessed_on"]]))),
        "Note": " ".join(item["notes"]),
    }
    options: dict[str, Any] = {"width": _LINE_WIDTH, "break_on_hyphens": False, "break_long_words": False}
    lines = [f"{item['commitment_id']}  [{item['status'].replace('_', ' ')}]"]
    lines += textwrap.wrap(f'"{item["text"]}"', initial_indent="  ", subsequent_indent="  ", **options)
    for label, text in details.items():
        lines += textwrap.wrap(
            text or "", initial_indent=f"    {label:9}", subsequent_indent=" " * 13, **options
        )
    return "\n".join([*lines, ""])
