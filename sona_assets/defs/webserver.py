"""Run `dagster dev` for `sona ui`, with an HTTP server for the reports that asset metadata links to."""

import os
import signal
import socket
import subprocess
import sys
from threading import Thread

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.staticfiles import StaticFiles

from sona_assets.storage.home import Home

_STOP_TIMEOUT_SECONDS = 60


def serve_ui(home: Home, host: str, port: int, offline: bool) -> int:
    """Run Dagster's web server and daemon until they are interrupted, and return their exit code."""
    environment = os.environ | {
        "SONA_HOME": str(home.path),
        "DAGSTER_HOME": str(home.create_dagster_directory()),
        "PYTHONWARNINGS": "ignore:Function `dev_command` is superseded",
    }
    if offline:
        environment["SONA_OFFLINE"] = "true"
    _start_report_server(home, host)
    # A shell's `&` ignores SIGINT, and Dagster would then ignore SIGTERM as well.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.default_int_handler)
    # At the level "info", Dagster logs two lines per second about skipped sensor ticks.
    options = ["--host", host, "--port", str(port), "--log-level", "warning"]
    command = [sys.executable, "-m", "dagster", "dev", "-m", "sona_assets.definitions", *options]
    # Dagster imports from its working directory, so that must not be the user's directory.
    process = subprocess.Popen(command, cwd=home.dagster, env=environment)
    try:
        return process.wait()
    except KeyboardInterrupt:
        process.terminate()
        return process.wait(_STOP_TIMEOUT_SECONDS)


def _start_report_server(home: Home, host: str) -> None:
    """Serve the reports/ of `home` on `host`, because a browser blocks `file://` links in an HTTP page."""
    port = home.get_reports_port()
    try:
        listener = socket.create_server((host, port))
    except OSError:
        port_file = home.dagster / "reports_port"
        print(
            f"Port {port} is in use, so links do not open this home's reports. Delete {port_file}.",
            file=sys.stderr,
        )
        return
    home.reports.mkdir(exist_ok=True)
    app = TrustedHostMiddleware(StaticFiles(directory=home.reports), allowed_hosts=[host, "localhost"])
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off"))
    Thread(target=server.run, args=([listener],), daemon=True).start()
