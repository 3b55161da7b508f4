"""Time a cold run and no-change runs against the commit `RELEASE`."""

import os
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import AbstractContextManager
from functools import partial
from io import BytesIO
from pathlib import Path
from statistics import fmean, median
from unittest.mock import patch

import httpx2

from benchmarks.harness import (
    ResultRows,
    Workspace,
    build_command,
    format_ratio,
    measure_process,
    measure_seconds,
)
from sona_assets import package_data
from sona_assets_tests.helpers.cli import start_server, wait_until
from sona_assets_tests.helpers.mock_site import MockSite, render_listing

RELEASE = "cc6598d"
_REPEAT_COUNT = 3
_SHORT_COMMANDS = {
    "Nothing changed, offline": ["run"],
    "One prediction": ["predict", "We will build more clinics."],
}
_LOCATION_QUERY = "{repositoriesOrError {... on RepositoryConnection {nodes {name location {name}}}}}"
_LAUNCH_MUTATION = """mutation($selector: JobOrPipelineSelector!) {
    launchRun(executionParams: {selector: $selector}) {... on LaunchRunSuccess {run {id}}}}"""
_STATUS_QUERY = "query($id: ID!) {runOrError(runId: $id) {... on Run {status startTime endTime}}}"


def measure_cold(workspace: Workspace) -> ResultRows:
    """Yield the cold-run times of the current code and `RELEASE`, interleaved because CPU speed varies."""
    release, pairs = _use_released_code(workspace.directory / "released"), []
    for repeat in range(_REPEAT_COUNT):
        seconds = measure_process(build_command(workspace.create_home(f"cold-{repeat}"), "run")).seconds
        with release:
            pairs.append(
                (
                    seconds,
                    measure_process(
                        build_command(workspace.create_home(f"released-{repeat}"), "run")
                    ).seconds,
                )
            )
        yield format_ratio(f"A cold default run, against {RELEASE}", *pairs[-1])
    yield format_ratio("Their mean", *map(fmean, zip(*pairs, strict=True)))


def measure_reruns(workspace: Workspace) -> ResultRows:
    home, release = (
        shutil.copytree(workspace.standard_home, workspace.directory / "again"),
        _use_released_code(workspace.directory / "old"),
    )
    with release:
        measure_process(build_command(released_home := workspace.create_home("released-again"), "run"))
    for label, arguments in _SHORT_COMMANDS.items():
        pairs = []
        for _ in range(15):  # interleaved, because CPU speed varies by more than the two versions differ
            seconds = _measure_command(home, arguments)
            with release:
                pairs.append((seconds, _measure_command(released_home, arguments)))
        yield format_ratio(f"{label}, against {RELEASE}", *map(median, zip(*pairs, strict=True)))
    current_timings = _measure_unchanged_runs(home, workspace.directory)
    with release:
        released_timings = _measure_unchanged_runs(released_home, workspace.directory)
    for label, seconds in current_timings.items():
        yield format_ratio(f"{label}, against {RELEASE}", seconds, released_timings[label])


def _measure_command(home: Path, arguments: list[str]) -> float:
    return measure_seconds(
        partial(subprocess.run, build_command(home, *arguments), capture_output=True, check=True)
    )


def _use_released_code(directory: Path) -> AbstractContextManager:
    """Return a context in which subprocesses run the code of `RELEASE`, with the current libraries."""
    archive = subprocess.run(
        ["git", "archive", RELEASE],
        cwd=package_data.PACKAGE_DIRECTORY.parent,
        capture_output=True,
        check=True,
    )
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(directory, filter="data")
    subprocess.run([sys.executable, "-m", "compileall", "-q", directory], check=True)
    return patch.dict(os.environ, PYTHONPATH=str(directory))


def _measure_unchanged_runs(home: Path, directory: Path) -> dict[str, float]:
    with start_server(home, "ui", "--offline") as url:
        total_seconds, run_seconds = zip(*(_measure_ui_run(url) for _ in range(3)), strict=True)
    return {
        "Nothing changed, in Dagster's UI, from the click": median(total_seconds),
        "The same, by the run's own clock": median(run_seconds),
        "Nothing changed, online": _measure_online_run(home, directory),
    }


def _measure_online_run(home: Path, directory: Path) -> float:
    site, settings = MockSite(), (home / "sona.toml").read_text()
    site.pages["/state-nation-address"] = render_listing({})
    (directory / "known.csv").write_text("delivered_on,archive_path,sha256,site_path\n")
    (home / "sona.toml").write_text(
        f"archive_url = '{site.url}'\nsite_url = '{site.url}'\n"
        f"known_addresses = '{directory / 'known.csv'}'\npause_seconds = 0"
    )
    measure_process(build_command(home, "run"))
    seconds = measure_seconds(lambda: measure_process(build_command(home, "run")), 3)
    (home / "sona.toml").write_text(settings)
    site.shutdown()
    return seconds


def _measure_ui_run(url: str) -> tuple[float, float]:
    def send_query(query: str, **variables: object) -> dict:
        response = httpx2.post(f"{url}/graphql", json={"query": query, "variables": variables}, timeout=60)
        return next(iter(response.json()["data"].values()))

    (repository,) = wait_until(lambda: send_query(_LOCATION_QUERY).get("nodes"))
    names = {"repositoryName": repository["name"], "repositoryLocationName": repository["location"]["name"]}
    time.sleep(10)  # until the daemon is idle
    launch_time = time.time()
    run_id = send_query(_LAUNCH_MUTATION, selector=names | {"jobName": "refresh"})["run"]["id"]
    while (run := send_query(_STATUS_QUERY, id=run_id))["status"] not in ("SUCCESS", "FAILURE"):
        time.sleep(1)
    assert run["status"] == "SUCCESS"
    return run["endTime"] - launch_time, run["endTime"] - run["startTime"]
