"""Commands that serve a home on the loopback interface."""

import socket
import sys
from typing import Any

import click

from sona_assets.cli.options import home_option, offline_option
from sona_assets.cli.output import ELAPSED_TIMER, print_message
from sona_assets.errors import SonaError
from sona_assets.storage.home import Home

_LOOPBACK_HOST = "127.0.0.1"
_PORT_RANGE = click.IntRange(1, 65535)


@click.command()
@click.option("--port", type=_PORT_RANGE, default=8000, show_default=True)
@home_option
def serve(port: int, home_path: str | None) -> None:
    """Serve the web app: the report, search, predictions and uploads.

    Example: sona serve --port 8080
    """
    from sona_assets.web.app import create_app

    _serve_app("The web app", create_app(Home(home_path)), port)


@click.command()
@click.option("--port", type=_PORT_RANGE, default=3000, show_default=True)
@offline_option
@home_option
def ui(port: int, offline: bool, home_path: str | None) -> None:
    """Serve Dagster's UI for this home, and run its schedule and sensors.

    Example: sona ui --offline
    """
    from sona_assets.defs.webserver import serve_ui
    from sona_assets.settings import load_settings

    home = Home(home_path)
    load_settings(home.path)
    _announce_server("Dagster", port)
    home.inbox.mkdir(parents=True, exist_ok=True)
    sys.exit(serve_ui(home, _LOOPBACK_HOST, port, offline))


@click.command()
@click.option("--port", type=_PORT_RANGE, default=8001, show_default=True)
@home_option
def evidently(port: int, home_path: str | None) -> None:
    """Serve Evidently's dashboard of the drift of every speech.

    Example: sona evidently --port 8001
    """
    home = Home(home_path)
    if not home.evidently.exists():
        raise home.build_missing_error("drift reports")
    from sona_assets.web.evidently_server import create_evidently_server

    _serve_app("Evidently", create_evidently_server(home), port)


def _serve_app(name: str, app: Any, port: int) -> None:
    import uvicorn

    _announce_server(name, port)
    uvicorn.run(app, host=_LOOPBACK_HOST, port=port, log_level="warning")


def _announce_server(name: str, port: int) -> None:
    """Print the URL of the server `name`. Raise SonaError if `port` cannot be bound."""
    try:
        socket.create_server((_LOOPBACK_HOST, port)).close()
    except OSError as error:
        raise SonaError(f"Port {port} is in use or not allowed. Choose another with --port.") from error
    ELAPSED_TIMER.stop()
    print_message(f"{name} is starting at http://{_LOOPBACK_HOST}:{port}")
