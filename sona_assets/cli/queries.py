"""Commands that read the warehouse."""

from collections.abc import Set
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import click

from sona_assets.cli.options import format_option, home_option
from sona_assets.cli.output import print_message, print_rows
from sona_assets.errors import SonaError
from sona_assets.modelling import PROTOCOLS
from sona_assets.storage.home import Home

if TYPE_CHECKING:
    from sona_assets.storage.warehouse import Warehouse

_LEADERBOARD_KEY = """Ranked by macro-F1 on validation; accuracy is on test.
* champion (the served model)   = statistically tied with the leader
An experiment is features+resampling+model. `sona sql "from entries"` describes each part.
"""


def read_warehouse(home_path: str | None) -> AbstractContextManager[Warehouse]:
    from sona_assets.storage.warehouse import open_warehouse

    return open_warehouse(Home(home_path))


@click.command()
@click.option("--protocol", type=click.Choice(PROTOCOLS), help="[default: all]")
@format_option
@home_option
def leaderboard(protocol: str | None, output_format: str, home_path: str | None) -> None:
    """Show the ranking of the experiments.

    Example: sona leaderboard --protocol unseen_speech
    """
    with read_warehouse(home_path) as warehouse:
        print_leaderboard(warehouse, protocol, output_format)


@click.command()
@click.argument("query")
@format_option
@home_option
def sql(query: str, output_format: str, home_path: str | None) -> None:
    """Run one read-only SQL statement on the warehouse.

    Example: sona sql "select speaker, count(*) from sentences group by speaker"
    """
    with read_warehouse(home_path) as warehouse:
        names, rows = warehouse.fetch_table(warehouse.validate_query(query))
    columns = [f"{name}_{index + 1}" if name in names[:index] else name for index, name in enumerate(names)]
    print_rows([[dict(zip(columns, row, strict=True)) for row in rows]], output_format, columns)


def print_leaderboard(
    warehouse: Warehouse,
    protocol: str | None,
    output_format: str,
    max_rank: int | None = None,
    pinned_names: Set[str] = frozenset(),
) -> None:
    """Print the rows up to `max_rank`, and any row whose feature set or model is in `pinned_names`."""
    warnings = warehouse.fetch_rows("select notes from this_run")[0]["notes"]
    rows = [
        row
        for row in warehouse.fetch_rows("from leaderboard")
        if protocol in (None, row["protocol"])
        and (not max_rank or row["rank"] <= max_rank or {row["features"], row["model"]} & pinned_names)
    ]
    if protocol and not rows:
        raise SonaError(" ".join([f"No experiment ran under {protocol}.", *warnings]))
    if output_format in ("csv", "json"):
        print_rows([rows], output_format)
    elif rows:
        print_rows([[_format_leaderboard_row(row, output_format) for row in rows]], output_format)
        print_message(_LEADERBOARD_KEY, to_stderr=output_format != "table")
    for warning in warnings:
        print_message(warning)


def _format_leaderboard_row(row: dict[str, Any], output_format: str) -> dict[str, Any]:
    marker = " *" if row["is_champion"] else " =" if row["is_tied_with_leader"] else ""
    return {
        "protocol": row["protocol"] if row["rank"] == 1 or output_format != "table" else "",
        "#": row["rank"],
        "experiment": row["experiment_id"] + marker,
        "val F1": row["validation_macro_f1"],
        "accuracy": row["test_accuracy"],
        "95% range": f"{row['test_accuracy_low']:.2f}-{row['test_accuracy_high']:.2f}",
    }
