"""Commands that summarise a speech, and compare two editions of it."""

import textwrap
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sona_assets.cli.options import date_option, format_option, home_option, new_file_option, speaker_option
from sona_assets.cli.output import print_message, print_result, print_rows, write_text_file
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home

if TYPE_CHECKING:
    from sona_assets.reporting.edition_diff import EditionDiff

_LINE_WIDTH = 96


@click.command()
@click.argument("speech", required=False)
@click.option(
    "--file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Summarise this text, and store nothing.",
)
@speaker_option
@date_option
@click.option(
    "--against",
    multiple=True,
    metavar="SPEECHES",
    help="Compare topics and wording with these: an id, a year, years as 2018-2023, or a speaker.",
)
@click.option("--words", type=click.IntRange(min=150), default=900, show_default=True, help="Maximum length.")
@new_file_option("--output", ".html", "Write a page")
@format_option
@home_option
def brief(
    speech: str | None,
    file: Path | None,
    speaker: str | None,
    delivered_on: date | None,
    against: tuple[str, ...],
    words: int,
    output: Path | None,
    output_format: str,
    home_path: str | None,
) -> None:
    """Summarise what is new in a speech; by default the latest.

    SPEECH is a year, a month as 2009-06, or an id. --speaker and --date apply to --file.

    Example: sona brief 2018 --against Zuma
    """
    from sona_assets.reporting.brief_loading import BriefOptions, open_brief, open_file_brief

    home = Home(home_path)
    options = BriefOptions(against, words)
    if file and speech:
        raise click.UsageError("Give either SPEECH or --file.")
    if not file and (speaker or delivered_on):
        raise click.UsageError("--speaker and --date need --file.")
    if file:
        from sona_assets.formats.files import read_file

        opened = open_file_brief(home, file.name, read_file(file), options, speaker, delivered_on)
    else:
        opened = open_brief(home, speech, options)
    with opened as result:
        if output:
            from sona_assets.reporting.standalone_pages import render_brief_page

            write_text_file(output, render_brief_page(result))
        elif output_format == "table":
            print_result(result.format_text())
        else:
            print_rows([result.list_rows()], output_format, ["speech_id", "section", "text", "sentence_ids"])


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--speaker", metavar="NAME", help="Whose turns to compare, if a file is a transcript.")
@new_file_option("--output", ".html", "Write a page")
@format_option
@home_option
def diff(
    old: str, new: str, speaker: str | None, output: Path | None, output_format: str, home_path: str | None
) -> None:
    """List the sentences that differ between two editions of a speech.

    OLD and NEW are each a file, or a stored speech: a year, a month as 2009-06, or an id.

    Example: sona diff embargoed.docx 2027
    """
    from sona_assets.reporting.edition_diff import COLUMNS, compare_editions, load_edition

    catalog = Catalog.read(Home(home_path))
    result = compare_editions(load_edition(catalog, old, speaker), load_edition(catalog, new, speaker))
    for warning in result.warnings:
        print_message(warning)
    if output:
        from sona_assets.reporting.standalone_pages import render_diff_page

        write_text_file(output, render_diff_page(result))
    elif output_format == "table":
        print_result(_format_diff(result))
    else:
        print_rows([result.list_public_rows()], output_format, COLUMNS)
    print_message(result.summary, to_stderr=output_format != "table")


def _format_diff(result: EditionDiff) -> str:
    """Return the changes by category, with each differing word in brackets."""
    from sona_assets.reporting.edition_diff import CATEGORY_TITLES

    lines = [f"- {result.old.name}", f"+ {result.new.name}"]
    for category, rows in groupby(result.rows, lambda row: row["category"]):
        lines += ["", CATEGORY_TITLES[category], "-" * len(CATEGORY_TITLES[category])]
        for row in rows:
            position = row["new_position"] or f"{row['old_position']} of the old text"
            lines.append(f"{row['change_type'].capitalize()}, sentence {position}")
            for side, sign in (("old", "-"), ("new", "+")):
                text = row[f"{side}_text"] or ""
                for start, end in reversed(row[f"{side}_spans"]):
                    text = f"{text[:start]}[{text[start:end]}]{text[end:]}"
                lines += textwrap.wrap(
                    text,
                    _LINE_WIDTH,
                    initial_indent=f"  {sign} ",
                    subsequent_indent="    ",
                    break_on_hyphens=False,
                )
    return "\n".join([*lines, ""])
