"""The grid `accurate`, with a tiny base model."""

import shutil
from dataclasses import replace

import distributed
import pytest
import tomli_w

from sona_assets import Predictor
from sona_assets.modelling.builtin_components import MODELS
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import get_rows, query_rows, run_cli
from sona_assets_tests.helpers.tiny_models import save_base_models, save_language_model

EXPERIMENT_ID = "views_and_text+none+language_models"
SCORES_QUERY = "select protocol, test_log_loss from leaderboard where model = 'language_models' order by 1"


def configure_home(home, directory, settings=""):
    params = tomli_w.dumps({"models": {"language_models": {"params": save_base_models(directory)}}})
    (home / "sona.toml").write_text(f"workers = 1\n{settings}\n{params}")


def test_without_its_extra_the_grid_names_what_to_install(mutable_home, monkeypatch):
    monkeypatch.setitem(MODELS, "language_models", replace(MODELS["language_models"], required_module="none"))

    result = run_cli(mutable_home, "run", "--grid", "accurate", expect_success=False)

    assert "pip install '.[pretrained]'" in result.output


def test_the_grid_scores_the_same_locally_and_on_dask_workers(mutable_home, tmp_path):
    configure_home(mutable_home, tmp_path)
    cluster_home = shutil.copytree(mutable_home, tmp_path / "cluster")
    run_cli(mutable_home, "run", "--grid", "accurate")

    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        run_cli(cluster_home, "run", "--grid", "accurate", "--scheduler", cluster.scheduler_address)

    expected = query_rows(mutable_home, SCORES_QUERY)
    assert [row["protocol"] for row in expected] == ["kfold", "random", "unseen_speech"]
    assert query_rows(cluster_home, SCORES_QUERY) == [pytest.approx(row, abs=0.005) for row in expected]


def test_as_the_champion_it_is_served_with_evidence_and_follows_its_base_model(
    home, speech_directory, tmp_path
):
    configure_home(home, tmp_path, f"grids.only = ['{EXPERIMENT_ID}']")
    run_cli(home, "add", speech_directory)
    run_cli(home, "run", "--grid", "only")
    openings, endings = synthetic_corpus.STYLES["Tarn"]
    text = f"{openings[0]} see the zebra {endings[0]}."

    (prediction,) = get_rows(home, "predict", text)

    assert Predictor.load(home).experiment_id == EXPERIMENT_ID
    assert (prediction["speaker"], prediction["is_confident"]) == ("Tarn", True)
    assert prediction["words"][0]["word"] in f"{openings[0]} {endings[0]}".lower()
    passage = Predictor.load(home).predict_passage(" ".join(synthetic_corpus.make_sentences("Tarn", 9, 5)))
    assert passage.speaker == "Tarn"
    assert passage.words
    first_scores = query_rows(home, SCORES_QUERY)
    save_language_model(tmp_path / "model", seed=1)
    run_cli(home, "run", "--grid", "only")
    assert query_rows(home, SCORES_QUERY) != first_scores
