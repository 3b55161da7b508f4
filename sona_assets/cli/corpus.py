"""Commands that change a home's corpus, or inspect its sources."""

import sys
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any

import click

from sona_assets.cli.options import (
    date_option,
    date_order_option,
    format_option,
    format_run_hint,
    home_option,
    speaker_option,
)
from sona_assets.cli.output import print_message, print_result, print_rows
from sona_assets.errors import SonaError
from sona_assets.status_file import update_status
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home


@click.command()
@click.argument("locations", metavar="PATH|URL...", nargs=-1, required=True)
@speaker_option
@date_option
@click.option("--replace", is_flag=True, help="Replace the stored edition of the speech.")
@click.option("--delivered", is_flag=True, help="Store a text that is marked as embargoed.")
@click.option("--text-column", "text", metavar="C", help="A table's column of speeches.")
@click.option(
    "--label-column", "--speaker-column", "label", metavar="C", help="A table's column of speakers."
)
@click.option("--date-column", "date", metavar="C", help="A table's column of dates.")
@date_order_option
@home_option
def add(
    locations: tuple[str, ...],
    speaker: str | None,
    delivered_on: date | None,
    replace: bool,
    delivered: bool,
    home_path: str | None,
    **columns: Any,
) -> None:
    """Store speeches from files, directories, a zip file, a URL, or an export of another home.

    Reads txt, md, HTML, PDF, docx, subtitles, and CSV or xlsx with one speech per row.

    Example: sona add speech.pdf --date 2027-02-11
    """
    from sona_assets.formats.files import add_file_name_to_errors
    from sona_assets.formats.tables import ColumnOptions
    from sona_assets.ingest.package_import import import_package, is_package
    from sona_assets.ingest.speech_import import SpeechImporter
    from sona_assets.ingest.speech_metadata import ImportOptions

    home = Home(home_path)
    results = []
    packages = [location for location in locations if is_package(Path(location))]
    for location in packages:
        with Catalog.open_for_update(home) as catalog, add_file_name_to_errors(Path(location)):
            results += import_package(catalog, Path(location))
    if sources := [location for location in locations if location not in packages]:
        options = ImportOptions(speaker, delivered_on, replace, ColumnOptions(**columns), delivered)
        with SpeechImporter.open_home(home) as importer:
            results += importer.add_sources(sources, options)
    for result in results:
        print_message(str(result), to_stderr=result.action == "refused")
    action_counts = Counter("added" if result.action == "corrected" else result.action for result in results)
    if action_counts.keys() & {"added", "replaced", "completed"}:
        summary = ", ".join(f"{count} {action}" for action, count in action_counts.items())
        print_result(f"{summary}. {format_run_hint(home_path)}")
    sys.exit(1 if action_counts["refused"] else 0)


@click.command("import")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--text-column", "text", metavar="C", help="The column to classify.")
@click.option("--label-column", "label", metavar="C", help="The column to predict.")
@click.option("--group-column", "group", metavar="C", help="Rows with equal values are held out together.")
@click.option("--date-column", "date", metavar="C", help="The column of dates.")
@date_order_option
@click.option("--split-sentences", is_flag=True, help="Classify each sentence, and hold out whole rows.")
@click.option("--replace", is_flag=True, help="Import a file again, or correct the labels of stored rows.")
@home_option
def import_(file: Path, split_sentences: bool, replace: bool, home_path: str | None, **columns: Any) -> None:
    """Import your own labelled corpus into a home, or add a batch to it.

    FILE is CSV, TSV, xlsx, Parquet, JSON, a transcript of `NAME: words` turns, an export of
    WhatsApp, Telegram or SMS Backup & Restore, or a directory with one subdirectory per label.
    Columns with common names, such as text and label, need no flags.

    Example: sona import debate.csv --label-column speaker --home data/debate
    """
    from sona_assets.formats.tables import ColumnOptions
    from sona_assets.ingest.batch_import import import_corpus

    messages = import_corpus(Home(home_path), file, ColumnOptions(**columns), split_sentences, replace)
    update_status(messages=messages)
    print_result("\n".join(messages))


@click.command()
@click.argument("directory", type=click.Path(path_type=Path))
@home_option
def export(directory: Path, home_path: str | None) -> None:
    """Write the texts, sentences, splits and a codebook to a new DIRECTORY, as a data package.

    Example: sona export replication
    """
    from sona_assets.research.data_package import export_package

    print_result(f"{export_package(Home(home_path), directory)} See {directory / 'codebook.md'}.")


@click.command()
@click.argument("speech_id")
@home_option
def accept(speech_id: str, home_path: str | None) -> None:
    """Release a speech from quarantine, so that models train on it.

    Example: sona accept 2026-02-12-ramaphosa
    """
    from sona_assets.storage.state import HomeState

    with Catalog.open_for_update(Home(home_path)) as catalog:
        admissions = HomeState(catalog.home).admissions.read()
        if admissions and admissions["speeches"].get(speech_id) == catalog.get_document(speech_id).content:
            raise SonaError(f"{speech_id} is not held in quarantine.")
        catalog.accept_document(speech_id)
    print_result(f"Accepted {speech_id} as it is. {format_run_hint(home_path)}")


@click.command()
@click.argument("speech_id")
@home_option
def remove(speech_id: str, home_path: str | None) -> None:
    """Remove a speech from the corpus. Later runs do not fetch it again.

    Example: sona remove 2009-02-06-motlanthe
    """
    with Catalog.open_for_update(Home(home_path)) as catalog:
        document = catalog.remove_document(speech_id)
        if not catalog.documents:
            catalog.home.delete_published_files()
    hint = format_run_hint(home_path) if catalog.documents else "The home is empty, and serves nothing."
    print_result(f"Removed {speech_id}. Its original stays in originals/{document.original}. {hint}")


@click.command()
@format_option
@home_option
def sources(output_format: str, home_path: str | None) -> None:
    """List the links at the archive and gov.za, with the status of each. Stores nothing.

    Exits with 1 if a source has a problem.

    Example: sona sources
    """
    from sona_assets.ingest.known_addresses import is_fetch_enabled
    from sona_assets.ingest.scraping.scraper import Scraper
    from sona_assets.settings import load_settings

    home = Home(home_path)
    settings = load_settings(home.path)
    if settings.offline:
        raise SonaError("This home is set to be offline, so its sources are not read.")
    if not is_fetch_enabled(Catalog.read(home), settings):
        raise SonaError(f"{home.path} holds none of South Africa's addresses, and fetches nothing.")
    print_message(f"Reading {settings.site_url}, with {settings.pause_seconds:g} s between pages")
    result = Scraper(home, settings, is_dry_run=True).fetch_addresses()
    print_rows(
        [list(map(vars, result.link_statuses))], output_format, ["found_in", "verdict", "label", "url"]
    )
    for error in result.errors:
        print_message(f"Problem: {error}")
    print_message(f"Nothing was stored. Problems: {len(result.errors) or 'none'}.")
    sys.exit(1 if result.errors else 0)
