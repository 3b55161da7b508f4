"""Tests of the drift results, backtests and quarantine of newly added speeches."""

import shutil
from pathlib import Path

import pytest

from sona_assets import Predictor
from sona_assets.monitoring.evidently_adapter import run_metrics
from sona_assets.monitoring.evidently_workspace import PROJECT_ID, write_workspace
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.home import Home
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import query_rows, run_cli
from sona_assets_tests.helpers.dagster import build_table, materialize_assets


def load_measurements(home):
    store = AssetStore(Home(home))
    return store.load_value(store.get_record("measurements"))


def test_a_first_run_scores_every_speech_and_writes_the_reports_of_alerts_and_the_latest(built_home):
    drift = query_rows(
        built_home,
        "select is_alert, model_outcome, scored_by, report_path is not null as reported from drift",
    )

    assert [row["is_alert"] for row in drift] == [False, False, True, False, False]
    assert [row["model_outcome"] for row in drift[2:]] == ["too little history", "works", "works"]
    assert [row["scored_by"] for row in drift[2:]] == [None, "replayed recipe", "replayed recipe"]
    assert [row["reported"] for row in drift] == [False, False, True, False, True]


def test_accuracy_is_compared_only_with_that_of_the_same_configuration(built_home):
    first, second = query_rows(
        built_home, "from drift where scored_by = 'replayed recipe' order by speech_id"
    )

    assert "has scored no earlier speech" in first["model_note"]
    assert f"median on 1 earlier speech is {first['model_accuracy']:.0%}" in second["model_note"]


def test_stored_measures_equal_evidentlys_metrics(built_home):
    measurements = load_measurements(built_home)
    speech_id, latest_measurement = list(measurements.by_speech.items())[-1]

    results = run_metrics(measurements.build_report_input(speech_id))

    stored_values = {name: row["value"] for name, row in latest_measurement.measures.items()}
    assert {"accuracy", "confidence", "words per sentence"} <= stored_values.keys()
    expected = {name: getattr(result, "share", result).value for name, result in results.items()}
    assert stored_values == pytest.approx(expected, abs=1e-6)


def test_sona_drift_requests_a_report_for_an_older_speech(mutable_home):
    output = run_cli(mutable_home, "drift", "2034-02-09-tarn").stdout
    run_cli(mutable_home, "drift", "2035-02-09-tarn")

    report_paths = build_table(mutable_home, "drift").set_index("speech_id").report_path

    assert "unusually far from Quill's three addresses of 2031 to 2033" in output
    assert (mutable_home / report_paths["2035-02-09-tarn"]).exists()


def test_an_interrupted_workspace_write_is_readable_and_completed_by_the_next(mutable_home, monkeypatch):
    from evidently.ui.workspace import Workspace  # imported after sona has disabled Evidently's telemetry

    home = Home(mutable_home)
    measurements = load_measurements(mutable_home)
    shutil.rmtree(home.evidently)
    replace_file = Path.replace

    def interrupt_third_snapshot(source, target):
        if len(list(home.evidently.glob("*/snapshots/*.json"))) == 2:
            raise KeyboardInterrupt
        return replace_file(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupt_third_snapshot)
        with pytest.raises(KeyboardInterrupt):
            write_workspace(home, measurements)
    assert len(Workspace(str(home.evidently)).list_runs(PROJECT_ID)) == 2

    next(home.evidently.glob("*/snapshots/*.json")).write_text('{"name":')
    write_workspace(home, measurements)
    assert len(Workspace(str(home.evidently)).list_runs(PROJECT_ID)) == 5


def test_the_serving_champion_scores_a_new_speech_and_earlier_results_stay_cached(mutable_home):
    sentences = synthetic_corpus.make_sentences("Tarn", 2037)
    predicted_speakers = [
        prediction.speaker for prediction in Predictor.load(mutable_home).predict(sentences)
    ]
    cache_names = ("verdicts", "proxy_model", "replays", "measurements")
    paths = [path for name in cache_names for path in mutable_home.glob(f"cache/{name}/*")]
    timestamps = [path.stat().st_mtime_ns for path in paths]
    modelled_count = len(query_rows(mutable_home, "from sentences where is_modelled"))
    (mutable_home / "inbox/new.txt").write_text(synthetic_corpus.make_speech("Tarn", 2037))

    output = run_cli(mutable_home, "run").output

    (row,) = query_rows(mutable_home, "from drift inner join successions using (speech_id)")
    assert {path.parent.name for path in paths} == set(cache_names)
    assert [path.stat().st_mtime_ns for path in paths] == timestamps
    assert (row["speech_id"], row["scored_by"]) == ("2037-02-09-tarn", "serving champion")
    assert row["model_accuracy"] == pytest.approx(predicted_speakers.count("Tarn") / len(sentences), abs=0.02)
    assert row["note"] in output
    assert (row["outcome"], row["n_sentences"]) == ("tied", modelled_count)

    # The champion that scored it has been replaced, so these rows can come only from history/.
    store = AssetStore(Home(mutable_home))
    expected = {name: store.load_value(store.get_record(name)) for name in ("drift", "successions")}
    for name in ("model_scores", "measurements", *expected):
        store.records.delete(name)
    for name in cache_names:
        shutil.rmtree(mutable_home / "cache" / name)
    (mutable_home / "sona.duckdb").write_bytes(b"corrupt")
    assert build_table(mutable_home, "drift").equals(expected["drift"])
    assert store.load_value(store.get_record("successions")).equals(expected["successions"])


def test_a_quarantined_speech_is_replaced_only_with_the_replace_flag(mutable_home, tmp_path):
    mislabelled_text = synthetic_corpus.make_speech("Vesper", 2037)[:-40].replace("Ada Vesper", "Ada Tarn")
    (mutable_home / "inbox/new.txt").write_text(mislabelled_text)
    assert "is held" in str(
        materialize_assets(mutable_home, "raw_scrape", "speeches").get_asset_check_evaluations()
    )
    (tmp_path / "right.txt").write_text(synthetic_corpus.make_speech("Tarn", 2037))

    (tmp_path / "toast.txt").write_text(
        "Toast by President Ada Tarn\n9 February 2037\nI raise my glass to you."
    )

    assert "2037-02-09-tarn is still held" in run_cli(mutable_home, "add", tmp_path / "toast.txt").output
    replace_output = run_cli(mutable_home, "add", tmp_path / "right.txt", "--replace").output
    assert "Replaced right.txt: Tarn, 2037-02-09, as 2037-02-09-tarn." in replace_output
    assert "is not held" in run_cli(mutable_home, "accept", "2036-02-09-tarn", expect_success=False).output
