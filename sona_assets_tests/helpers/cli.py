"""Run the `sona` command, in this process or in a subprocess."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx2
from click.testing import CliRunner
from fastapi.testclient import TestClient

from sona_assets.cli import main
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.text.segmentation.sentences import split_speech
from sona_assets.web.app import create_app


def run_cli(home, *arguments, input=None, expect_success=True):
    result = CliRunner().invoke(
        main, ["--home", str(home), *map(str, arguments)], input, catch_exceptions=False
    )
    assert (result.exit_code == 0) == expect_success, result.output
    return result


def get_rows(home, *arguments, **options):
    return json.loads(run_cli(home, *arguments, "--format", "json", **options).stdout)


def query_rows(home, sql):
    return get_rows(home, "sql", sql)


def read_prose(home, speech_id):
    """Return the body sentences of the stored speech `speech_id`, without a run."""
    catalog = Catalog.read(Home(home))
    (speech,) = (document for document in catalog.documents if document.speech_id == speech_id)
    return [row.text for row in split_speech(catalog.read_content(speech), speech.name) if row.kind == "body"]


def get_scores(home):
    """Return the leaderboard without `seconds`, the only column that differs between runs."""
    return query_rows(home, "select * exclude (seconds) from leaderboard")


def build_command(home, *arguments):
    return [sys.executable, "-P", "-m", "sona_assets", "--home", str(home), *map(str, arguments)]


def create_web_client(home):
    return TestClient(create_app(Home(home)), base_url="http://127.0.0.1")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(predicate, timeout_seconds=120):
    """Poll `predicate` and return its first truthy value. Raise AssertionError after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while (poll_started_at := time.monotonic()) < deadline:
        with suppress(httpx2.TransportError):
            if value := predicate():
                return value
        # A slow predicate is polled less often, so that it leaves CPU time for the work under test.
        time.sleep(0.1 + 5 * min(0.4, time.monotonic() - poll_started_at))
    raise AssertionError(f"Still not true after {timeout_seconds} s")


@contextmanager
def start_server(home, name, *flags):
    """Start `sona <name>` (serve, ui or evidently) on a free port, and yield its URL."""
    port = find_free_port()
    process = subprocess.Popen(
        build_command(home, name, "--port", port, *flags), stdout=2, start_new_session=True
    )
    try:
        wait_until(lambda: httpx2.get(f"http://127.0.0.1:{port}/"))
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def get_fit_mtimes(home):
    return {file.relative_to(home): file.stat().st_mtime_ns for file in home.glob("cache/fits/*/*")}
