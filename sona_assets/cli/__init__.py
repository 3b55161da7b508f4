"""The `sona` command.

Each command imports its libraries inside its function: together they take seconds, and `--help` takes 0.1 s.
"""

import errno
import logging
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import click

from sona_assets.cli import (
    briefs,
    checklist,
    comparisons,
    corpus,
    pipeline,
    predict,
    queries,
    research,
    search,
    servers,
)
from sona_assets.cli.options import home_option
from sona_assets.cli.output import ELAPSED_TIMER, print_message
from sona_assets.errors import SonaError
from sona_assets.runtime import raise_gc_thresholds
from sona_assets.status_file import record_status


class _CommandGroup(click.Group):
    """Prints an expected error without a traceback, and lists commands in the order of registration."""

    def invoke(self, context: click.Context) -> Any:
        try:
            with ELAPSED_TIMER.activate(), record_status(context.params["status_file"]):
                return super().invoke(context)
        except click.UsageError as error:
            command_path = error.ctx.command_path if error.ctx else "sona"
            print_message(f"{error.format_message()} See `{command_path} --help`.")
            sys.exit(2)
        except SonaError as error:
            print_message(str(error))
        except KeyboardInterrupt:
            print_message("Interrupted. Completed steps are kept.")
            sys.exit(130)
        except OSError as error:
            if error.errno == errno.EPIPE:  # for example after `| head`; Click then exits silently
                raise
            print_message(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        sys.exit(1)

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)


class _TerminalLogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(record.getMessage())


@click.group(
    cls=_CommandGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        *(pipeline.demo, pipeline.run, corpus.add, corpus.import_, corpus.accept, corpus.remove),
        *(corpus.sources, queries.leaderboard, predict.predict, search.search, briefs.brief),
        *(briefs.diff, checklist.promises),
        *(comparisons.keyness, comparisons.trends, comparisons.style, corpus.export),
        *(pipeline.drift, queries.sql, research.compare, research.score, research.leak),
        *(servers.serve, servers.ui, servers.evidently),
    ],
)
@home_option
@click.option("--status-file", type=click.Path(path_type=Path), hidden=True)
@click.version_option(package_name="sona")
def main(home_path: str | None, status_file: Path | None) -> None:
    """Speaker attribution and drift reports for State of the Nation Addresses.

    Start with `sona demo`, which needs no network.
    """
    raise_gc_thresholds()
    if isinstance(sys.stdout, TextIOWrapper):  # a legacy console cannot encode every character
        sys.stdout.reconfigure(errors="replace")
    logger = logging.getLogger("sona")
    logger.handlers = [_TerminalLogHandler()]
    logger.propagate = False
    logger.setLevel(logging.INFO)
