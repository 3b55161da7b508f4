"""Tests of the resolved asset graph, and of the metadata of its assets."""

import re

import dagster as dg
import pytest
from pandas.testing import assert_frame_equal

from sona_assets import package_data
from sona_assets.definitions import defs
from sona_assets.defs.builder import build_definitions
from sona_assets.defs.cached_asset import to_asset_key
from sona_assets.storage.asset_records import AssetRecords
from sona_assets.storage.home import Home
from sona_assets.storage.sql_project import load_bundled_models
from sona_assets_tests.helpers.cli import query_rows
from sona_assets_tests.helpers.dagster import build_table, get_latest_check, get_metadata

GRAPH = defs.resolve_asset_graph()
PLAN_INPUTS = {"dataset", "state/scored_experiments", "state/serving_champion"}


def get_upstream_names(name):
    ancestors = GRAPH.get_ancestor_asset_keys(to_asset_key(name), include_self=True)
    return {key.to_user_string() for key in ancestors}


def test_every_asset_is_upstream_of_the_report_and_has_a_description_and_version():
    assert get_upstream_names("report") | {"alerts"} == {
        node.key.to_user_string() for node in GRAPH.asset_nodes
    }
    assert all(node.description for node in GRAPH.asset_nodes)
    assert all(node.code_version for node in GRAPH.asset_nodes if node.group_name != "state")


@pytest.mark.parametrize(
    ("name", "parents"),
    [
        ("speeches", {"raw_scrape", "state/admissions"}),
        ("sentences", {"speeches"}),
        ("splits", {"sentences"}),
        ("features/words", PLAN_INPUTS),
        ("resampled/smote", {*PLAN_INPUTS, "features/bag_1000", "features/words"}),
        ("fits/stack", {*PLAN_INPUTS, "features/views"}),
        ("verdicts", {"speeches", "sentences", "topic_airtime"}),
    ],
)
def test_asset_parents_match_its_inputs(name, parents):
    assert {key.to_user_string() for key in GRAPH.get(to_asset_key(name)).parent_keys} == parents


def test_drift_is_recomputed_identically_without_the_published_warehouse(mutable_home):
    expected = build_table(mutable_home, "drift")
    (mutable_home / "sona.duckdb").write_bytes(b"not a database")
    for name in ("verdicts", "proxy_model_scores", "model_scores", "measurements", "drift"):
        AssetRecords(Home(mutable_home)).delete(name)

    assert len(expected) == 5
    assert_frame_equal(build_table(mutable_home, "drift"), expected)
    assert "warehouse" not in get_upstream_names("drift")
    assert {"state/serving_champion", "state/published_warehouse"} < get_upstream_names("drift")


def test_no_module_imports_dagsters_internals():
    pattern = re.compile(r"(?m)^\s*(?:from|import) (?:dagster\._|dagster_webserver)")

    assert [
        file.name for file in package_data.PACKAGE_DIRECTORY.rglob("*.py") if pattern.search(file.read_text())
    ] == []


def test_all_six_sql_checks_are_registered_and_block():
    specs = {key.name: GRAPH.get_check_spec(key) for key in GRAPH.asset_check_keys}
    sql_check_names = {
        name.removeprefix("checks/") for name in load_bundled_models() if name.startswith("checks/")
    }

    assert len(sql_check_names) == 6
    assert {name for name, spec in specs.items() if spec.blocking} == sql_check_names
    assert {specs[name].asset_key.to_user_string() for name in sql_check_names} < get_upstream_names(
        "warehouse"
    )


def test_every_warning_check_is_registered():
    assert {key.name for key in GRAPH.asset_check_keys if not GRAPH.get_check_spec(key).blocking} == {
        *("sources_answered", "inbox_was_accepted", "no_address_is_missing"),
        *(
            "arrivals_are_sound",
            "assessments_are_matched",
            "custom_threads_match",
            "embedding_model_is_usable",
            "no_drift_alert",
            "model_still_works",
            "model_can_be_confident",
            "alerts_were_sent",
            "own_code_ran",
        ),
    }


def test_the_corpus_has_a_freshness_policy():
    assert GRAPH.get(to_asset_key("speeches")).freshness_policy.warn_window.days == 366


def test_scores_are_numbers_and_previews_start_with_the_newest_rows(built_home):
    (champion,) = query_rows(built_home, "from leaderboard where is_champion and protocol = 'unseen_speech'")
    drift = get_metadata(built_home, "drift")

    assert get_metadata(built_home, "leaderboard")["unseen_speech accuracy"] == champion["test_accuracy"]
    assert drift["style_score"] < drift["style_threshold"]
    assert drift["latest result"].startswith("2036-02-09-tarn")
    assert drift["preview"].splitlines()[2].startswith("| 2036")


def test_sql_assets_have_column_lineage(built_home):
    lineage = get_metadata(built_home, "leaderboard")["dagster/column_lineage"].deps_by_column

    assert lineage["test_kappa"] == [dg.TableColumnDep(to_asset_key("staging/scores"), "kappa")]


def test_offline_run_passes_the_source_check_as_not_checked(built_home):
    check = get_latest_check(built_home, "raw_scrape", "sources_answered")

    assert check.passed
    assert check.description.startswith("Not checked")
    assert "run without `offline`" in check.description


def test_a_stored_result_is_read_back_by_dagster(built_home):
    sentences = build_definitions(Home(built_home)).load_asset_value("sentences")

    assert list(sentences.text) == [
        row["text"] for row in query_rows(built_home, "select text from sentences")
    ]
