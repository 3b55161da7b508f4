"""Tests of sona beside a second code location, under `dagster dev` on PostgreSQL."""

import json
import os
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from sona_assets import package_data
from sona_assets.storage.home import Home
from sona_assets_tests.helpers.cli import find_free_port, query_rows, run_cli, wait_until
from sona_assets_tests.helpers.graphql_client import DagsterClient

OTHER_LOCATION = """
import pathlib, time
import dagster as dg

@dg.op
def wait_for_file():
    while not pathlib.Path({stop_file!r}).exists():
        time.sleep(1)

@dg.job(executor_def=dg.in_process_executor)
def unrelated_job():
    wait_for_file()

defs = dg.Definitions(jobs=[unrelated_job])
"""


@pytest.fixture
def client(home, speech_directory, tmp_path):
    postgres_url, python = (os.environ.get(f"SONA_TEST_POSTGRES_{name}") for name in ("URL", "PYTHON"))
    if not (postgres_url and python):
        pytest.skip("SONA_TEST_POSTGRES_URL and SONA_TEST_POSTGRES_PYTHON are not set")
    run_cli(home, "add", speech_directory)
    instance_settings = {
        "storage": {"postgres": {"postgres_url": postgres_url}},
        "telemetry": {"enabled": False},
    }
    (tmp_path / "dagster.yaml").write_text(json.dumps(instance_settings))
    (tmp_path / "other.py").write_text(OTHER_LOCATION.format(stop_file=str(tmp_path / "stop")))
    (tmp_path / "other.yaml").write_text("load_from: [{python_file: other.py}]")
    port = find_free_port()
    workspaces = [
        "-w",
        package_data.PACKAGE_DIRECTORY.parent / "workspace.yaml",
        "-w",
        tmp_path / "other.yaml",
    ]
    process = psutil.Popen(
        [python, "-m", "dagster", "dev", *workspaces, "--port", str(port), "--log-level", "warning"],
        cwd=tmp_path,
        env=os.environ | {"SONA_HOME": str(home), "DAGSTER_HOME": str(tmp_path)},
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        dagster_client = DagsterClient(f"http://127.0.0.1:{port}")
        wait_until(lambda: process.poll() is not None or dagster_client.list_assets("fits"), 300)
        assert process.poll() is None
        yield dagster_client
    finally:
        for child in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                child.send_signal(signal.SIGKILL)
        process.wait()


def kill_run_process(client, run_id):
    """Kill the process that executes `run_id`, by the id in its event log."""
    events = client.query(
        """query($id: ID!) {logsForRun(runId: $id) {
            ... on EventConnection {events {... on EngineEvent {message}}}}}""",
        id=run_id,
    )["logsForRun"]["events"]
    message = next(event["message"] for event in events if "Started process" in event.get("message", ""))
    os.kill(int(message.rpartition("pid: ")[2].rstrip(").")), signal.SIGKILL)


def test_runs_resume_and_retry_beside_an_unrelated_live_run(client, home, tmp_path):
    unrelated_launch = client.launch(job="unrelated_job", location="other.py")
    assert client.launch(grid="qiuck")["__typename"] == "RunConfigValidationInvalid"
    assert client.launch(path=str(tmp_path))["__typename"] == "RunConfigValidationInvalid"

    # The last step fails while a regular file occupies the path of the reports directory.
    (home / "reports").mkdir()
    (home / "reports/speeches").write_text("")
    failed_launch = client.launch()
    assert client.wait_for_run(failed_launch) == "FAILURE"
    (home / "reports/speeches").unlink()
    assert client.wait_for_run(client.reexecute_from_failure(failed_launch["run"]["runId"])) == "SUCCESS"
    assert (home / "reports/index.html").exists()

    assert (
        client.wait_for_run(client.launch([*client.list_assets("features"), *client.list_assets("fits")]))
        == "SUCCESS"
    )
    assert (client.list_unsynced(), client.list_unsuccessful_checks()) == (set(), set())

    killed_id = client.launch(seed=1)["run"]["runId"]
    wait_until(Home(home).is_running)
    kill_run_process(client, killed_id)
    wait_until(lambda: query_rows(home, "select seed from this_run") == [{"seed": 1}], 400)
    assert client.get_status(killed_id) == "FAILURE"

    assert "FAILURE" not in client.list_tick_statuses("publish_sensor")
    assert client.get_status(unrelated_launch["run"]["runId"]) == "STARTED"
    (tmp_path / "stop").touch()
    assert client.wait_for_run(unrelated_launch) == "SUCCESS"
