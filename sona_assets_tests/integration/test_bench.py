"""Tests of the notebook API, experiment comparisons and external predictions."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import MultinomialNB

from sona_assets import Bench, Predictor, SonaError
from sona_assets.modelling import PROTOCOLS
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.home import Home
from sona_assets_tests.helpers.cli import get_rows, query_rows, run_cli
from sona_assets_tests.helpers.dagster import build_table


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_split_and_its_matrices_reproduce_the_published_fit(protocol, built_home):
    bench = Bench(built_home)
    condition = "experiment_id = 'words+none+naive_bayes' and protocol = $1 and fold = 0"
    split = bench.split(protocol)
    matrices = bench.features("words", protocol)
    (settings,) = bench.sql(
        f"select settings from searches where {condition} and is_chosen", protocol
    ).settings
    published_rows = bench.sql(f"from predictions where {condition} and split = 'validation'", protocol)

    model = MultinomialNB(**json.loads(settings)).fit(matrices.train, split.train.speaker)

    assert list(split.validation.sentence_id) == list(published_rows.sentence_id)
    assert np.allclose(
        model.predict_proba(matrices.validation), np.vstack(published_rows.probabilities), atol=1e-4
    )


@pytest.mark.parametrize(
    "name", ["bag_1000", "words", "words_chars", "plain", "stems", "style", "svd", "topics_counts"]
)
def test_every_feature_column_has_a_name(name, built_home):
    matrices = Bench(built_home).features(name)

    assert len(matrices.vocabulary) == matrices.train.shape[1]
    assert all(matrices.vocabulary)


@pytest.mark.parametrize("name", ["views", "views_and_text", "sequences"])
def test_a_feature_set_without_a_matrix_is_refused(name, built_home):
    with pytest.raises(SonaError, match="not a tabular or text feature set"):
        Bench(built_home).features(name)


def test_a_terms_column_is_nonzero_for_sentences_that_contain_it(built_home):
    bench = Bench(built_home)
    matrices = bench.features("words")

    column = matrices.train[:, [matrices.vocabulary.index("we shall")]].toarray().ravel()

    assert list(column > 0) == ["we shall" in text.lower() for text in bench.split().train.text]


def test_a_terms_largest_weight_is_for_the_speaker_who_uses_it(built_home):
    weights = Bench(built_home).weights().droplevel("view")

    assert weights.loc[["we shall"]].sum().idxmax() == "Quill"
    assert weights.loc[["council"]].sum().idxmax() == "Tarn"


def test_scoring_an_estimator_equals_comparing_its_experiment(built_home):
    bench_comparison = Bench(built_home).score(DummyClassifier(), "kfold")
    (cli_comparison,) = [
        row for row in get_rows(built_home, "compare", "majority") if row["protocol"] == "kfold"
    ]

    assert [bench_comparison.accuracy, bench_comparison.low, bench_comparison.high] == [
        cli_comparison[key] for key in ("accuracy", "low", "high")
    ]
    assert bench_comparison.low < bench_comparison.difference < bench_comparison.high < 0
    assert "may be any of" in run_cli(built_home, "compare", "naive_bayes", expect_success=False).output
    with pytest.raises(SonaError, match="no fold 9"):
        Bench(built_home).split(fold=9)


def test_external_predictions_are_ranked_never_served_and_expire_with_the_splits(mutable_home, tmp_path):
    query = "select sentence_id, upper(speaker) as predicted from sentences where is_modelled"
    Bench(mutable_home).sql(query).to_csv(tmp_path / "an oracle.csv", sep=";")
    champion_id = Predictor.load(mutable_home).experiment_id

    (comparison,) = get_rows(mutable_home, "score", tmp_path / "an oracle.csv", "--protocol", "unseen_speech")
    leaderboard = build_table(mutable_home, "leaderboard")

    assert comparison["verdict"] == "better"
    (row,) = leaderboard[leaderboard.is_outside].itertuples()
    assert (row.model, row.test_accuracy, row.is_champion) == ("an_oracle", 1, False)
    assert set(leaderboard.experiment_id[leaderboard.is_champion]) == {champion_id}

    run_cli(mutable_home, "remove", "2031-02-09-quill")
    assert "an_oracle was made on other splits" in str(list(build_table(mutable_home, "this_run").notes[0]))
    store = AssetStore(Home(mutable_home))
    assert store.load_value(store.get_record("outside")) == {}


@pytest.mark.parametrize(
    ("select", "cause"),
    [
        ("select sentence_id, speaker as predicted from sentences", "--protocol"),
        ("select sentence_id, 'random' as protocol, 'Lune' as predicted from sentences", "not one of"),
        (
            "select sentence_id, 'kfold' as protocol, 1 as Quill, 0 as Tarn from sentences limit 9",
            "it is missing",
        ),
        ("select sentence_id, protocol, 1 as p_Quill, -1 as p_Tarn from splits", "a number from 0 up"),
        ("select sentence_id, protocol, 'Tarn' as predicted from splits", "twice"),
    ],
)
def test_invalid_external_predictions_are_rejected(select, cause, built_home, tmp_path):
    Bench(built_home).sql(select).to_csv(tmp_path / "a.csv", index=False)

    assert cause in run_cli(built_home, "score", tmp_path / "a.csv", expect_success=False).output
    assert not (built_home / "history/outside").exists()


def test_a_run_records_its_seed_and_versions_and_writes_charts(built_home):
    (run,) = query_rows(built_home, "from this_run")
    charts = {file.stem: ElementTree.parse(file) for file in built_home.glob("reports/charts/*.svg")}

    assert (run["seed"], json.loads(run["versions"])["numpy"]) == (0, np.__version__)
    assert {"leaderboard-kfold", "confusion-random", "roc", "drift-style", "words-tarn"} < charts.keys()
    assert "views+none+stack" in charts["leaderboard-kfold"].getroot().itertext()
