"""Tests that a home written by a released version opens without data loss."""

import os
import subprocess
import tarfile
from io import BytesIO

import dagster as dg
import httpx2
import pytest

from sona_assets import Predictor, package_data
from sona_assets.storage.home import Home
from sona_assets.storage.released_formats import upgrade_recipe
from sona_assets.storage.sql_project import load_project
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import build_command, get_rows, query_rows, run_cli, start_server

RELEASES = ["f8703ac", "cc6598d"]
SENTENCE = "We shall repair the ferry."
PAGES = [
    "/",
    "/speeches/2036-02-09-tarn.html",
    "/promises",
    "/promises.csv",
    "/search?q=ferry",
    "/predict",
    "/data",
]
# A run may add rows to the result of each of these, and must remove none.
PRESERVED_QUERIES = [
    "select table_name, column_name, data_type from duckdb_columns() where database_name = 'sona'",
    "select sentence_id, text from sentences",
    "select run_id, experiment_id, test_accuracy from leaderboard_history",
]


def build_with_release(commit, home, speeches, source_directory):
    archive = subprocess.run(
        ["git", "archive", commit], cwd=package_data.PACKAGE_DIRECTORY.parent, capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"The commit {commit} is missing from this checkout")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(source_directory, filter="data")
    environment = os.environ | {"PYTHONPATH": str(source_directory)}
    for arguments in (["add", speeches], ["run", "--offline"]):
        subprocess.run(build_command(home, *arguments), env=environment, check=True)


def read_schema(home):
    tables = load_project(Home(home)).list_published_tables(custom=False)
    return {
        table: {row["column_name"]: row["column_type"] for row in query_rows(home, f"describe {table}")}
        for table in tables
    }


def read_run_history(home):
    """Return the status and the event messages of each Dagster run, by run id."""
    with dg.DagsterInstance.from_config(str(home / "dagster")) as instance:
        return {
            run.run_id: (run.status, [event.message for event in instance.all_logs(run.run_id)])
            for run in instance.get_runs()
        }


def assert_serves(home):
    assert Predictor.load(home).predict(SENTENCE)[0].speaker == "Quill"
    assert len(get_rows(home, "leaderboard")) == 12
    assert "Tarn" in run_cli(home, "brief").stdout
    assert "Tarn" in run_cli(home, "brief", "--against", "Quill").stdout
    assert get_rows(home, "search", "ferry")
    with start_server(home, "serve") as url:
        statuses = {page: httpx2.get(url + page, timeout=60).status_code for page in PAGES}
    assert statuses == dict.fromkeys(PAGES, 200)


@pytest.mark.reads_run_history
@pytest.mark.parametrize("commit", RELEASES)
def test_a_released_home_serves_before_and_after_a_run(commit, home, speech_directory, tmp_path):
    build_with_release(commit, home, speech_directory, tmp_path / "released")
    # No release had this column, so the current code did not build the home.
    assert "source_row_id" not in {row["column_name"] for row in query_rows(home, PRESERVED_QUERIES[0])}
    old_rows = {sql: query_rows(home, sql) for sql in PRESERVED_QUERIES}
    old_schema = read_schema(home)
    old_runs = read_run_history(home)
    ((status, events),) = old_runs.values()
    assert status == dg.DagsterRunStatus.SUCCESS
    assert any("Materialized" in message for message in events)
    assert_serves(home)

    (home / "inbox/new.txt").write_text(synthetic_corpus.make_speech("Tarn", 2037))
    run_cli(home, "run", "--offline")

    assert_serves(home)
    assert read_schema(home) == old_schema
    new_runs = read_run_history(home)
    assert len(new_runs) == 2
    assert {run_id: new_runs[run_id] for run_id in old_runs} == old_runs
    for sql, expected_rows in old_rows.items():
        new_rows = query_rows(home, sql)
        assert [row for row in expected_rows if row not in new_rows] == []
    assert len(query_rows(home, "from drift where report_path is not null and not is_alert")) == 2
    assert query_rows(
        home, "select speech_id, scored_by from drift inner join successions using (speech_id)"
    ) == [{"speech_id": "2037-02-09-tarn", "scored_by": "serving champion"}]


def test_upgrading_a_recipe_renames_its_calibration_and_is_idempotent():
    stored_recipe = {"seed": 3, "calibration": {"sharpness": 1.5, "echo": 0.2, "usual_leads": [1.0]}}

    upgraded_recipe = upgrade_recipe(stored_recipe)

    assert upgraded_recipe == {
        "seed": 3,
        "calibration": {"inverse_temperature": 1.5, "within_passage_correlation": 0.2},
    }
    assert upgrade_recipe(upgraded_recipe) == upgraded_recipe
