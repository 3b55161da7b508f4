"""Options that several commands share."""

import shlex
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import click

from sona_assets.atomic_write import require_new_file
from sona_assets.errors import SonaError


def format_run_hint(home_path: str | None) -> str:
    """Return a hint with the `sona run` command for `home_path`, or for the default home if it is None."""
    return f"Next: sona run --home {shlex.quote(home_path)}" if home_path else "Next: sona run"


def new_file_option(flag: str, suffix: str, action: str) -> Callable[[Any], Any]:
    """Return an option for the path of a new file with `suffix`. `action` starts its help text."""

    def validate_path(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
        return path and require_new_file(path, suffix)

    help_text = f"{action} to this new {suffix} file."
    return click.option(
        flag, type=click.Path(dir_okay=False, path_type=Path), callback=validate_path, help=help_text
    )


def _inherit_home_path(context: click.Context, _: click.Parameter, value: str | None) -> str | None:
    """Return `value`, or else the `--home` that precedes the command's name."""
    return value or (context.parent.params.get("home_path") if context.parent else None)


def parse_date_option(_: click.Context, __: click.Parameter, value: str | None) -> date | None:
    from sona_assets.text.dates import parse_unambiguous_date

    try:
        return parse_unambiguous_date(value) if value else None
    except SonaError as error:
        raise click.BadParameter(str(error)) from error


home_option = click.option(
    "--home",
    "home_path",
    metavar="DIR",
    callback=_inherit_home_path,
    help="The directory of the corpus and its results. [default: SONA_HOME, or data/sona]",
)
format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "json", "markdown", "latex"], case_sensitive=False),
    default="table",
    show_default=True,
)
grid_option = click.option(
    "--grid",
    metavar="NAME",
    help="The experiments to run: default, quick, accurate, classic, study, full, or your own.",
)
offline_option = click.option("--offline", is_flag=True, help="Make no network requests.")
date_order_option = click.option(
    "--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."
)
speaker_option = click.option(
    "--speaker", metavar="NAME", help="The speaker; overrides the text and the terms of office."
)
date_option = click.option(
    "--date", "delivered_on", metavar="DATE", callback=parse_date_option, help="The date of delivery."
)
