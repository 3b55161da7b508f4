"""Commands that run the pipeline."""

import os
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from sona_assets.cli.options import format_option, grid_option, home_option, offline_option
from sona_assets.cli.output import print_message, print_result
from sona_assets.cli.queries import print_leaderboard, read_warehouse
from sona_assets.errors import SonaError
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import DEMO_HOME, Home
from sona_assets.text.formatting import format_quarantine_warning

if TYPE_CHECKING:
    from sona_assets.storage.warehouse import Warehouse

_LEADERBOARD_ROWS_PER_PROTOCOL = 4
_LATEST_DRIFT_QUERY = """
    from drift inner join speeches using (speech_id) left join successions using (speech_id)
    order by sequence desc limit 1"""


@click.command()
@offline_option
@grid_option
@click.option("--scheduler", metavar="ADDRESS", help="Send the fits to this Dask scheduler.")
@format_option
@home_option
def run(home_path: str | None, output_format: str, **overrides: Any) -> None:
    """Fetch new addresses, and rebuild the assets whose inputs changed.

    Example: sona run --offline --grid classic
    """
    _run_pipeline(Home(home_path), output_format, **overrides)


@click.command()
@click.option(
    "--since", metavar="YEAR", default=1993, show_default=True, help="1790 gives all 237 addresses."
)
@grid_option
@format_option
@home_option
def demo(since: int, grid: str | None, output_format: str, home_path: str | None) -> None:
    """Run the whole pipeline on US addresses, with no network.

    The default home is data/demo.

    Example: sona demo --since 1961 --home data/us
    """
    from sona_assets.ingest.collection import add_us_addresses

    home_path = home_path or os.environ.get("SONA_HOME") or str(DEMO_HOME)
    address_count = add_us_addresses(Home(home_path), since)
    print_message(
        f"The demo runs on {address_count} US State of the Union addresses, "
        "from the American Presidency Project."
    )
    _run_pipeline(Home(home_path), output_format, grid=grid, offline=True)
    print_message(
        f'\nTry:  sona predict --home {home_path} "We will rebuild our roads and our bridges."\n'
        f"      sona serve --home {home_path}\n"
        "For South Africa's State of the Nation Addresses: sona run",
        to_stderr=output_format != "table",
    )


@click.command()
@click.argument("speech_id", required=False)
@home_option
def drift(speech_id: str | None, home_path: str | None) -> None:
    """Write the drift report of a speech; by default the latest.

    Example: sona drift 2018-02-16-ramaphosa
    """
    from sona_assets.monitoring.alerts import request_report
    from sona_assets.reporting.drift_pages import write_drift_page
    from sona_assets.storage.asset_store import AssetStore

    home = Home(home_path)
    comparable_ids = [document.speech_id for document in Catalog.read(home).sorted_documents[1:]]
    speech_id = speech_id or next(reversed(comparable_ids), "")
    if speech_id not in comparable_ids:
        subject = Catalog.read(home).get_document(speech_id).speech_id if speech_id else "The only speech"
        raise SonaError(f"{subject} has no speech before it to be compared with.")
    with home.acquire_lock("run"):
        store = AssetStore(home)
        if store.records.find_stale(["measurements"], store.get_catalog().version):
            from sona_assets.defs.launcher import launch_run

            print_message("No run has measured this corpus yet, so one is started now.")
            if not (report := launch_run(home, offline=True)).is_success:
                raise SonaError("\n".join(report.failures))
        measurements = store.load_value(store.get_record("measurements"))
        request_report(home, speech_id)
        page_path = write_drift_page(home, measurements, speech_id)
    measurement = measurements.by_speech[speech_id]
    if measurement.speech["held_because"]:
        print_result(format_quarantine_warning(measurement.speech))
    print_result(
        f"{'Alert' if measurement.drift_result.is_alert else 'No alert'}. {measurement.drift_result.reason}"
    )
    print_result(f"{measurement.model_check.note}\nReport: {page_path}")


def _run_pipeline(home: Home, output_format: str, **overrides: Any) -> None:
    """Rebuild `home` unless it is up to date, then print its leaderboard, drift result and warnings."""
    from sona_assets.cli import freshness
    from sona_assets.settings import load_settings

    settings = load_settings(home.path, **{name: value for name, value in overrides.items() if value})
    failures: list[str] = []
    with home.acquire_lock("run"):
        is_up_to_date, scrape_result = freshness.check_freshness(home, settings)
        if is_up_to_date:
            print_message("Nothing has changed.")
            warnings = freshness.list_open_warnings(home, settings, scrape_result)
        else:
            print_message(f"Building {home.path} with the {settings.grid} grid")
            from sona_assets.defs.launcher import launch_run

            custom_code_version = freshness.get_custom_code_version(home, settings)
            with redirect_stdout(sys.stderr):  # a plugin's output must not mix with the rows
                report = launch_run(home, scrape_result=scrape_result, **overrides)
            warnings, failures = report.warnings, report.failures
            if not report.is_success:
                raise SonaError("\n".join([*warnings, *failures]))
            # A file that was edited during the run may have been read before the edit.
            if not failures and custom_code_version == freshness.get_custom_code_version(home, settings):
                freshness.record_successful_run(home, settings)
    is_machine_readable = output_format != "table"
    with read_warehouse(str(home.path)) as warehouse:
        custom_names = {*settings.features, *settings.models, "outside"}
        print_leaderboard(warehouse, None, output_format, _LEADERBOARD_ROWS_PER_PROTOCOL, custom_names)
        for line in _describe_latest_drift(warehouse, warnings):
            print_message(line, to_stderr=is_machine_readable)
    for warning in sorted(warnings, key=lambda warning: "is held" not in warning):
        print_message(f"Warning: {warning}")
    print_message(f"Report: {home.reports / 'index.html'}", to_stderr=is_machine_readable)
    if failures:
        raise SonaError("\n".join(failures))


def _describe_latest_drift(warehouse: Warehouse, warnings: list[str]) -> list[str]:
    """Return messages on the latest speech's drift and accuracy, except those already in `warnings`."""
    line_by_finding = {}
    for row in [row for row in warehouse.fetch_rows(_LATEST_DRIFT_QUERY) if not row["held_because"]]:
        status = "Drift alert" if row["is_alert"] else "No drift alert"
        line_by_finding[row["reason"]] = f"{status} for {row['speech_id']}. {row['reason']}"
        if row["scored_by"] == "serving champion":
            line_by_finding |= {text: text for text in (row["model_note"], row["note"]) if text}
    return [
        line for finding, line in line_by_finding.items() if all(finding not in text for text in warnings)
    ]
