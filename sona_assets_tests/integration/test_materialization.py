"""Tests of materialising a subset of the assets."""

from dataclasses import replace

import dagster as dg
import duckdb
import pytest

from sona_assets.modelling.builtin_components import FEATURE_SETS
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.home import Home
from sona_assets_tests.conftest import QUICK_SETTINGS
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import run_cli
from sona_assets_tests.helpers.dagster import (
    get_failure_message,
    get_materialized_names,
    get_metadata,
    materialize_assets,
)

# Each check, the asset that it validates, and a change that must make it fail.
CHECK_VIOLATIONS = {
    "sentence_ids_are_unique": ("sentences", "insert into stored from stored limit 1"),
    "every_exclusion_has_a_reason": ("sentences", "update stored set excluded_because = null"),
    "repeats_are_modelled_once": ("sentences", "update stored set text = 'the same'"),
    "every_speech_has_prose": ("sentences", "delete from stored where speech_id like '2031%'"),
    "unseen_speeches_are_unseen": (
        "splits",
        "update stored set split = 'train' where split = 'validation' and row_number % 2 = 0",
    ),
    "no_held_out_sentence_was_trained_on": ("trials", "update stored set trained_on = range(1000)"),
}


def test_an_asset_builds_none_of_its_ancestors(home, speech_directory):
    run_cli(home, "add", speech_directory)

    assert "The upstream asset warehouse is not stored" in get_failure_message(
        materialize_assets(home, "report")
    )
    assert not (home / "cache/fits").exists()


def test_partial_materialization_is_stored_but_not_published(mutable_home, tmp_path):
    run_cli(mutable_home, "add", synthetic_corpus.write_speeches(tmp_path / "new", {2037: "Tarn"}))
    published_bytes = (mutable_home / "sona.duckdb").read_bytes()

    assert materialize_assets(mutable_home, "speeches", "sentences", "record").success
    store = AssetStore(Home(mutable_home))
    assert store.load_value(store.get_record("sentences")).speech_id.nunique() == 7
    for name in ("champion", "warehouse"):
        assert "out of date" in get_failure_message(materialize_assets(mutable_home, name))
    assert (mutable_home / "sona.duckdb").read_bytes() == published_bytes


def test_model_outside_the_grid_is_empty_and_says_how_to_run_it(built_home):
    metadata = get_metadata(built_home, "fits/study_boosting")

    assert metadata["experiments"] == 0
    assert "`sona run --grid classic`" in metadata["empty"]


@pytest.mark.reads_run_history
def test_trial_grid_scores_are_cleared_when_the_corpus_changes(mutable_home):
    (mutable_home / "sona.toml").write_text(f'{QUICK_SETTINGS}grids.trial = ["style + none + logistic"]')
    run_cli(mutable_home, "run", "--grid", "trial")
    assert get_metadata(mutable_home, "fits/logistic")["experiments"] == 1

    run_cli(mutable_home, "remove", "2031-02-09-quill")
    run_cli(mutable_home, "run")

    assert get_metadata(mutable_home, "fits/logistic")["experiments"] == 0
    assert "empty" in get_metadata(mutable_home, "features/style")


def test_children_of_a_changed_asset_wait_for_their_stale_parents_without_failing(mutable_home):
    run_cli(mutable_home, "remove", "2031-02-09-quill")
    assert materialize_assets(mutable_home, "speeches").success

    result = materialize_assets(mutable_home, "sentences", "verdicts", "warehouse")

    assert result.success
    assert get_materialized_names(result) == {"sentences"}


@pytest.mark.parametrize("config", [{"grid": "qiuck"}, {"path": "/another/home"}])
def test_launch_rejects_an_unknown_grid_and_another_home(config, mutable_home):
    with pytest.raises(dg.DagsterInvalidConfigError, match="not in enum"):
        materialize_assets(mutable_home, "speeches", **config)


def test_failing_feature_set_is_not_materialized(mutable_home, monkeypatch):
    def raise_error(tokens):
        raise ValueError("invalid tokens")

    monkeypatch.setitem(FEATURE_SETS, "words_chars", replace(FEATURE_SETS["words_chars"], encode=raise_error))

    result = materialize_assets(mutable_home, "features/words_chars", grid="default")

    assert "invalid tokens" in get_failure_message(result)
    assert get_materialized_names(result) == set()


@pytest.mark.parametrize("name", CHECK_VIOLATIONS)
def test_each_blocking_check_can_fail_and_stops_publication(name, mutable_home):
    table, change = CHECK_VIOLATIONS[name]
    store = AssetStore(Home(mutable_home))
    stored_record = store.get_record(table)
    with duckdb.connect() as connection:
        connection.execute("create table stored as from read_parquet($1)", [str(stored_record.path)])
        connection.execute(change)
        corrupted_record = store.write_temp(table, connection.table("stored").to_arrow_table())
    store.commit(replace(stored_record, path=corrupted_record.path, sizes={}))

    result = materialize_assets(mutable_home, table, "predictions", "warehouse")

    assert name in {check.check_name for check in result.get_asset_check_evaluations() if not check.passed}
    assert "warehouse" not in get_materialized_names(result)
