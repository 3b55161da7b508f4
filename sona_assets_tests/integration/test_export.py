"""`sona export`, and reading its package into another home."""

import csv
import hashlib
import json

import pytest
from pandas.testing import assert_frame_equal

from sona_assets import Bench
from sona_assets.formats.writers import encode_csv
from sona_assets.modelling.evaluation.experiment_plan import build_plan
from sona_assets.modelling.registry import Registry
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.state import HomeState
from sona_assets_tests.helpers.cli import query_rows, run_cli
from sona_assets_tests.helpers.dagster import build_table
from sona_assets_tests.helpers.sample_homes import MARKUP_SENTENCE


@pytest.fixture
def package(markup_home, tmp_path):
    run_cli(markup_home, "export", tmp_path / "package")
    return tmp_path / "package"


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_descriptor_has_the_checksum_and_the_columns_of_every_file(markup_home, package):
    resources = json.loads((package / "datapackage.json").read_text())["resources"]

    files = {path.relative_to(package).as_posix() for path in package.rglob("*.*")}
    assert {resource["path"] for resource in resources} == files - {"datapackage.json", "sentences.parquet"}
    for resource in resources:
        path = package / resource["path"]
        assert resource["hash"] == f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
        if fields := resource.get("schema", {}).get("fields"):
            rows = read_csv(path)
            assert list(rows[0]) == [field["name"] for field in fields if field["description"]]
            assert len(rows) == len(query_rows(markup_home, f"from {resource['name']}"))
    assert f"'{MARKUP_SENTENCE}" in [row["text"] for row in read_csv(package / "sentences.csv")]


def test_a_long_cell_is_not_truncated():
    text = "word " * 10_000

    assert text.encode() in b"".join(encode_csv(["text"], [[{"text": text}]], truncates_cells=False))


def test_another_home_gets_the_same_sentences_and_leaderboard(markup_home, package, tmp_path):
    home = tmp_path / "other"
    run_cli(home, "add", package)
    (home / "sona.toml").write_text((home / "sona.toml").read_text() + "workers = 1\n")

    leaderboard = build_table(home, "leaderboard")

    bench = Bench(markup_home)
    columns = ["experiment_id", "protocol", "rank", "test_accuracy", "validation_macro_f1"]
    assert_frame_equal(leaderboard[columns], bench.table("leaderboard")[columns], check_dtype=False)
    columns = ["sentence_id", "speaker", "text", "kind", "is_modelled"]
    sentences = AssetStore(Home(home)).load_value(AssetStore(Home(home)).get_record("sentences"))
    assert_frame_equal(sentences[columns], bench.table("sentences")[columns], check_dtype=False)
    assert "Skipped" in run_cli(home, "add", package).stdout


def test_another_home_plans_the_experiments_of_earlier_grids(mutable_home, tmp_path):
    history = HomeState(Home(mutable_home)).scored_experiments
    ((version, grids),) = history.read().items()
    history.write({version: grids | {"words+none+linear_svm": ["default"]}})
    run_cli(mutable_home, "export", tmp_path / "package")
    run_cli(tmp_path / "other", "add", tmp_path / "package")

    plan = build_plan(Home(tmp_path / "other"), version, "quick", Registry())

    assert plan["words", "none", "linear_svm"] == ["default"]


def test_an_existing_directory_is_not_overwritten(markup_home, package):
    (package / "codebook.md").write_text("mine")

    assert "not overwritten" in run_cli(markup_home, "export", package, expect_success=False).stderr
    assert (package / "codebook.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("texts/2036-02-09-tarn.txt", "ferry", "barge", "differs from its checksum"),
        ("datapackage.json", '"speech_id": "2036-02-09-tarn"', '"speech_id": "../tarn"', "is damaged"),
    ],
)
def test_an_altered_package_adds_nothing(package, tmp_path, name, old, new, message):
    (package / name).write_text((package / name).read_text().replace(old, new))

    assert message in run_cli(tmp_path / "other", "add", package, expect_success=False).stderr
    assert Catalog.read(Home(tmp_path / "other")).documents == []


def test_a_package_cannot_name_code_or_a_webhook(package, tmp_path):
    descriptor = json.loads((package / "datapackage.json").read_text())
    descriptor["sona"]["settings"] |= {"seed": 7, "webhook_url": "x", "models": {"a": {"estimator": "b:c"}}}
    (package / "datapackage.json").write_text(json.dumps(descriptor))

    run_cli(tmp_path / "other", "add", package)

    assert (tmp_path / "other/sona.toml").read_text() == 'grid = "quick"\nseed = 7\n'
