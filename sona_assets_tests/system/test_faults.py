"""Tests of killed processes, concurrent access, full disks and oversized input."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from zipfile import ZIP_DEFLATED, ZipFile

import duckdb
import httpx2
import pytest

from sona_assets import Predictor, limits
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import (
    build_command,
    get_scores,
    query_rows,
    run_cli,
    start_server,
    wait_until,
)
from sona_assets_tests.helpers.processes import shares_the_fork_server, start_command, wait_for_exit

SENTENCE = "We shall repair the ferry."


def count_rows(home, table):
    return query_rows(home, f"select count(*) as n from {table}")[0]["n"]


def measure_seconds(process):
    start = time.monotonic()
    assert wait_for_exit(process) == 0
    return time.monotonic() - start


def run_with_limit(arguments, limit_type, limit):
    return subprocess.run(
        arguments,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(limit_type, (limit, limit)),
    )


@shares_the_fork_server
def test_sigkill_at_twenty_random_times_loses_no_data(mutable_home, tmp_path):
    directory = synthetic_corpus.write_speeches(tmp_path / "new", dict.fromkeys(range(2037, 2043), "Vesper"))
    reference_home = shutil.copytree(mutable_home, tmp_path / "undisturbed")
    steps = {"add": ["add", directory], "run": ["run"]}
    durations = {name: measure_seconds(start_command(reference_home, *step)) for name, step in steps.items()}
    originals = {
        file: file.read_bytes()
        for file in [*mutable_home.glob("originals/*"), *mutable_home.glob("history/*.parquet")]
    }
    rng = random.Random(0)

    for name, kill_count in (("add", 8), ("run", 12)):
        for fraction in sorted(rng.uniform(0.05, 1) for _ in range(kill_count)):
            (mutable_home / "cache/last_run.pickle").unlink(missing_ok=True)
            process = start_command(mutable_home, *steps[name])
            process.join(fraction * durations[name])
            process.kill()
            process.join()

            catalog = Catalog.read(Home(mutable_home))
            assert all(catalog.read_content(document) for document in catalog.documents)
            assert {file: file.read_bytes() for file in originals} == originals
            assert count_rows(mutable_home, "speeches") in (6, 12)
            assert Predictor.load(mutable_home).predict(SENTENCE)[0].speaker == "Quill"
        run_cli(mutable_home, *steps[name])

    assert get_scores(mutable_home) == get_scores(reference_home)
    assert list(mutable_home.rglob("*.unfinished*")) == []


@shares_the_fork_server
def test_sigint_exits_with_130_and_a_message(mutable_home, tmp_path):
    (mutable_home / "inbox/new.txt").write_text(synthetic_corpus.make_speech("Tarn", 2037))
    run = start_command(mutable_home, "run", stderr=tmp_path / "said")
    wait_until((mutable_home / "inbox/done/new.txt").exists)

    os.kill(run.pid, signal.SIGINT)

    assert wait_for_exit(run) == 130
    assert (tmp_path / "said").read_text().splitlines()[-1] == "Interrupted. Completed steps are kept."


@shares_the_fork_server
def test_concurrent_runs_readers_and_add_share_a_home(mutable_home, tmp_path):
    first, second = (
        synthetic_corpus.write_speeches(tmp_path / str(year), {year: "Vesper", year + 1: "Vesper"})
        for year in (2037, 2039)
    )
    run_cli(mutable_home, "add", first)
    with (
        start_server(mutable_home, "serve") as url,
        duckdb.connect(mutable_home / "sona.duckdb", read_only=True) as reader,
    ):
        runs = [start_command(mutable_home, "run") for _ in range(2)]

        runs_finished = Event()

        def poll_statuses(path):
            statuses = set()
            while not runs_finished.is_set():
                time.sleep(0.1 if "api" in path else 0.5)  # leaves CPU time for the runs
                body = {"texts": [SENTENCE]}
                statuses.add(
                    (
                        httpx2.post(url + path, json=body) if "api" in path else httpx2.get(url + path)
                    ).status_code
                )
            return statuses

        with ThreadPoolExecutor() as pool:
            status_sets = pool.map(poll_statuses, ["/", "/api/predict"])
            try:
                wait_until(lambda: AssetStore(Home(mutable_home)).records.find_stale(["report"]))
                run_cli(mutable_home, "add", second)
                exit_codes = list(map(wait_for_exit, runs))
            finally:
                runs_finished.set()
        assert list(status_sets) == [{200}, {200}]
        assert exit_codes == [0, 0]
        assert reader.sql("select count(*) from speeches").fetchall() == [(6,)]
        assert (
            "Vesper"
            in httpx2.post(f"{url}/api/predict", json={"texts": [SENTENCE]}).json()[0]["probabilities"]
        )
    run_cli(mutable_home, "run")
    assert count_rows(mutable_home, "speeches") == 10


@shares_the_fork_server
def test_a_full_disk_fails_cleanly_and_the_next_run_recovers(mutable_home, tmp_path):
    """RLIMIT_FSIZE makes writes fail as a full disk does, and needs no privileges."""
    directory, before = (
        synthetic_corpus.write_speeches(tmp_path / "new", {2037: "Tarn"}),
        get_scores(mutable_home),
    )

    for max_bytes, arguments in ((1_000, ["add", directory]), (1_000, ["run"]), (1_500_000, ["run"])):
        stderr_path = tmp_path / f"{max_bytes}-{arguments[0]}"
        assert (
            wait_for_exit(
                start_command(
                    mutable_home, *arguments, stderr=stderr_path, limits={resource.RLIMIT_FSIZE: max_bytes}
                )
            )
            == 1
        )
        assert "Traceback" not in stderr_path.read_text()
        assert get_scores(mutable_home) == before
        assert Predictor.load(mutable_home).predict(SENTENCE)[0].speaker == "Quill"
        run_cli(mutable_home, "add", directory)

    run_cli(mutable_home, "run")
    assert count_rows(mutable_home, "speeches") == 7


@pytest.mark.parametrize(
    "arguments", [["run"], ["add", "."], ["remove", "x"], ["leaderboard"], ["predict", "x"], ["ui"]]
)
def test_a_home_of_a_newer_format_is_refused_untouched(arguments, mutable_home):
    (mutable_home / "catalog.json").write_text(json.dumps({"format": 99}))
    before = {file: file.stat().st_mtime_ns for file in mutable_home.rglob("*")}

    assert "format 99" in run_cli(mutable_home, *arguments, expect_success=False).output
    assert {file: file.stat().st_mtime_ns for file in mutable_home.rglob("*")} == before


def write_huge_file(path):
    with path.open("wb") as file:
        file.truncate(10**10)


def write_long_line(path):
    path.write_text("and on " * limits.MAX_TEXT_CHARACTERS)


def write_zip_bomb(path):
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive, archive.open("a.txt", "w") as entry:
        for _ in range(600):
            entry.write(bytes(limits.MB))


def write_entity_expansion(path):
    levels = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    path.write_text(f'<!DOCTYPE s [<!ENTITY e0 "ha">{levels}]><smses><sms body="&e11;"/></smses>')


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize(
    ("arguments", "name", "make", "reason"),
    [
        (["add"], "a.txt", write_huge_file, "limit of 200 MB"),
        (["import"], "a.csv", write_huge_file, "limit of 200 MB"),
        (["add"], "a.txt", write_long_line, "limit of 1,000,000 characters"),
        (["predict", "--file"], "a.txt", write_long_line, "limit of 1,000,000 characters"),
        (["add"], "a.zip", write_zip_bomb, "unpacks past the limit"),
        (["add"], "a.docx", write_zip_bomb, "unpacks past the limit"),
        (["import"], "a.xlsx", write_zip_bomb, "unpacks past the limit"),
        (["import"], "a.xml", write_entity_expansion, "entities"),
    ],
)
def test_oversized_input_is_rejected_under_a_memory_limit(
    arguments, name, make, reason, home, built_home, tmp_path
):
    make(tmp_path / name)
    target_home = built_home if "predict" in arguments else home

    result = run_with_limit(
        build_command(target_home, *arguments, tmp_path / name), resource.RLIMIT_DATA, 500 * limits.MB
    )

    assert result.returncode == 1
    assert reason in result.stderr
    assert not (home / "catalog.json").exists()
