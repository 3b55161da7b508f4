"""Tests that a run recomputes exactly the stale assets, and gives the same result as a cold run."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from sona_assets.modelling.builtin_components import MODELS
from sona_assets.modelling.estimators.stack_weights import StackWeights
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import (
    get_fit_mtimes,
    get_rows,
    get_scores,
    query_rows,
    run_cli,
)
from sona_assets_tests.helpers.dagster import build_table


def test_cache_is_reused_after_the_home_is_moved(mutable_home):
    moved_home = mutable_home.rename(mutable_home.with_name("it's moved"))
    before = get_fit_mtimes(moved_home)

    assert "Nothing has changed" in run_cli(moved_home, "run").output
    (moved_home / "sona.duckdb").unlink()
    assert "Building" in run_cli(moved_home, "run").output
    assert get_fit_mtimes(moved_home) == before
    assert get_rows(moved_home, "predict", "We shall repair the ferry.")[0]["speaker"] == "Quill"


@pytest.mark.parametrize("change", ["speech", "setting"])
def test_a_change_gives_a_cold_runs_result_and_the_cache_does_not_grow(change, mutable_home, tmp_path):
    before, names = get_scores(mutable_home), set(get_fit_mtimes(mutable_home))
    if change == "speech":
        (tmp_path / "a.txt").write_text(synthetic_corpus.make_speech("Quill", 2031, count=75))
        run_cli(mutable_home, "add", tmp_path / "a.txt", "--replace")
    else:
        (mutable_home / "sona.toml").write_text((mutable_home / "sona.toml").read_text() + "seed = 1")

    run_cli(mutable_home, "run")
    after = get_scores(mutable_home)

    assert after != before
    assert set(get_fit_mtimes(mutable_home)) == names
    assert len(query_rows(mutable_home, "from champion_history")) == 2
    shutil.rmtree(mutable_home / "cache")
    cold_scores = build_table(mutable_home, "leaderboard").drop(columns="seconds")
    assert json.loads(cold_scores.to_json(orient="records", double_precision=15)) == [
        {
            name: pytest.approx(value, abs=1e-14) if isinstance(value, float) else value
            for name, value in row.items()
        }
        for row in after
    ]


def test_deleted_and_truncated_files_are_rebuilt(mutable_home):
    before = get_scores(mutable_home)
    for index, file in enumerate(sorted(mutable_home.glob("cache/**/*.p*"))):
        os.truncate(file, file.stat().st_size // 2) if index % 2 else file.unlink()
    for name in ("sona.duckdb", "champion.zip"):
        os.truncate(mutable_home / name, 5_000)

    assert "`sona run`" in run_cli(mutable_home, "predict", "We shall.", expect_success=False).output
    assert "`sona run`" in run_cli(mutable_home, "leaderboard", expect_success=False).output
    run_cli(mutable_home, "run")
    assert get_scores(mutable_home) == before
    assert get_rows(mutable_home, "predict", "We shall repair the ferry.")[0]["speaker"] == "Quill"


def test_deleted_evidently_directory_is_rebuilt(mutable_home):
    files = {file.relative_to(mutable_home) for file in mutable_home.glob("evidently/**/*.json")}
    shutil.rmtree(mutable_home / "evidently")

    run_cli(mutable_home, "run")

    assert files
    assert {file.relative_to(mutable_home) for file in mutable_home.glob("evidently/**/*.json")} == files


def test_truncated_history_error_names_the_file_and_remedy(mutable_home):
    (file,) = mutable_home.glob("history/*.parquet")
    os.truncate(file, 100)
    run_cli(mutable_home, "remove", "2031-02-09-quill")

    assert (
        f"{file} is damaged. Restore it from a backup, or delete it"
        in run_cli(mutable_home, "run", expect_success=False).stderr
    )


def test_failed_experiment_fails_the_run_and_keeps_other_fits(mutable_home, monkeypatch):
    def raise_error(**settings):
        raise ValueError("invalid input")

    published_files = {name: (mutable_home / name).read_bytes() for name in ("champion.zip", "sona.duckdb")}
    (mutable_home / "sona.toml").write_text(
        'workers = 1\n[grids]\nmine = ["words + none + logistic,linear_svm"]'
    )
    with monkeypatch.context() as patch:
        patch.setitem(MODELS, "linear_svm", replace(MODELS["linear_svm"], build=raise_error))
        message = run_cli(mutable_home, "run", "--grid", "mine", expect_success=False).stderr

    assert "words+none+linear_svm failed under random: ValueError: invalid input" in message
    assert {name: (mutable_home / name).read_bytes() for name in published_files} == published_files
    fit_mtimes = get_fit_mtimes(mutable_home)
    assert any("words+none+logistic" in str(name) for name in fit_mtimes)
    run_cli(mutable_home, "run", "--grid", "mine")
    assert fit_mtimes.items() <= get_fit_mtimes(mutable_home).items()


def test_a_model_whose_probabilities_are_not_finite_is_never_published(mutable_home, monkeypatch):
    champion_bytes = (mutable_home / "champion.zip").read_bytes()
    shutil.rmtree(mutable_home / "cache")
    monkeypatch.setattr(StackWeights, "predict_proba", lambda self, views: np.full((len(views), 2), np.nan))

    assert "must be finite" in run_cli(mutable_home, "run", expect_success=False).stderr
    assert (mutable_home / "champion.zip").read_bytes() == champion_bytes


def test_a_home_with_no_speech_left_serves_nothing(mutable_home):
    for row in query_rows(mutable_home, "from speeches"):
        run_cli(mutable_home, "remove", row["speech_id"])

    assert "has no warehouse" in run_cli(mutable_home, "brief", expect_success=False).output
    assert not (mutable_home / "reports/index.html").exists()
    assert len(list(mutable_home.glob("originals/*"))) == 6
