"""Tests of custom feature sets, models, marts and checks."""

import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest

from sona_assets import Bench, Predictor, SonaError
from sona_assets.cli.freshness import check_freshness, get_custom_code_version
from sona_assets.settings import load_settings
from sona_assets.storage.home import Home
from sona_assets_tests.helpers.cli import get_rows, query_rows, run_cli
from sona_assets_tests.helpers.dagster import build_table, get_latest_check

MODEL_SOURCE = """
from typing import TYPE_CHECKING

import helpers
from sklearn.linear_model import RidgeClassifier

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Mine(RidgeClassifier):
    def fit(self, matrix, labels: NDArray):
        self.alpha *= helpers.FACTOR
        return super().fit(matrix, labels)


class OnlyPredicts:
    def __init__(self, unused: NDArray | None = None):
        pass

    def fit(self, texts, labels):
        pass

    def predict(self, texts):
        return [int("shall" not in text) for text in texts]
"""
SETTINGS = """
grid = "mine"
workers = 2
n_topics = 2
stop_words = ["Council"]
[features.letters]
transformer = "sklearn.feature_extraction.text:CountVectorizer"
params = {analyzer = "char_wb"}
search = {ngram_range = [[1, 1], [2, 4]]}
[models.mine]
estimator = "my_models:Mine"
search = {alpha = [1.0, 30.0]}
[models.rule]
estimator = "my_models:OnlyPredicts"
[grids]
mine = ["letters + none,smote + mine", "text + upsample + rule"]
"""
IMPORT_TIME_READER_SOURCE = """from pathlib import Path
WORD = (Path(__file__).parent / "word.txt").read_text()
class Rule:
    def fit(self, texts, labels):
        print("fitting", {0: 0}[len(WORD) // 20])
    def predict(self, texts):
        return [int(WORD not in text) for text in texts]"""
# No string literal in this plugin names the file, so only file tracing can detect it.
FIT_TIME_READER_SOURCE = """from pathlib import Path
class Rule:
    def fit(self, texts, labels):
        self.word = (Path(__file__).parent / "+".join("ab") / "word").read_text()
    def predict(self, texts):
        return [int(self.word not in text) for text in texts]"""


def write_files(directory, contents):
    for name, text in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def get_fit_timestamps(home):
    return {path: path.stat().st_mtime_ns for path in home.glob("cache/fits/*/*")}


def get_plugin_accuracies(leaderboard):
    rows = leaderboard[leaderboard.protocol == "kfold"].set_index("model")
    return rows.test_accuracy[["on_import", "on_fit"]]


@pytest.fixture(scope="module")
def plugin_home(speech_directory, tmp_path_factory):
    """A read-only home after a run with plugins, topic settings, and a custom mart with a passing check."""
    home = tmp_path_factory.mktemp("plugins")
    files = {
        "my_models.py": MODEL_SOURCE,
        "helpers.py": "FACTOR = 1",
        "sona.toml": SETTINGS,
        "dbt_like_sql/marts/total.sql": "select count(*) as n from sentences",
        "dbt_like_sql/checks/small.sql": "from total where n < 0",
    }
    write_files(home, files)
    run_cli(home, "add", speech_directory)
    run_cli(home, "run")
    return home


@pytest.mark.xdist_group("plugins")
def test_plugins_run_under_every_protocol_and_publish_their_searches(plugin_home):
    searches = query_rows(
        plugin_home, "from searches where experiment_id = 'letters+smote+mine' and protocol = 'random'"
    )

    assert len(query_rows(plugin_home, "from leaderboard where test_accuracy > 0.7")) == 9
    assert len({row["settings"] for row in searches}) == 4
    assert [row["is_chosen"] for row in searches].count(True) == 1
    assert all(0.5 < row["training_macro_f1"] <= 1 for row in searches)
    assert "features__ngram_range = [2, 4]" in (plugin_home / "reports/index.html").read_text()


@pytest.mark.xdist_group("plugins")
def test_a_plugin_champion_needs_its_source_file_only_to_be_refitted(plugin_home, tmp_path):
    home = Path(shutil.copytree(plugin_home, tmp_path / "home"))
    (home / "my_models.py").unlink()

    (prediction,) = get_rows(home, "predict", "We shall repair the ferry for all of our people.")
    assert prediction["speaker"] == "Quill"
    assert prediction["words"]

    with (
        ZipFile(plugin_home / "champion.zip") as old_archive,
        ZipFile(home / "champion.zip", "w") as new_archive,
    ):
        for name in old_archive.namelist():
            new_archive.writestr(name, b"other" if name == "version" else old_archive.read(name))
    with pytest.raises(SonaError, match=r"code of the champion.*is missing.*my_models"):
        Predictor.load(home)


@pytest.mark.xdist_group("plugins")
def test_topic_count_and_stop_word_settings_apply(built_home, plugin_home):
    terms_query = "select term from top_terms union select topic from topic_airtime where method = 'lda'"

    assert "council" in str(query_rows(built_home, terms_query))
    assert "council" not in str(query_rows(plugin_home, terms_query))
    assert len(query_rows(plugin_home, "select distinct topic from topic_airtime where method = 'lda'")) == 2


@pytest.mark.xdist_group("plugins")
@pytest.mark.parametrize(
    ("name", "select"), [("small", "from total where n > 0"), ("no_ferries", "from speeches limit 1")]
)
def test_a_failing_custom_check_blocks_publishing(name, select, plugin_home, tmp_path):
    home = shutil.copytree(plugin_home, tmp_path / "home")
    published_bytes = (home / "sona.duckdb").read_bytes()
    write_files(
        home, {f"dbt_like_sql/checks/{name}.sql": select, "dbt_like_sql/marts/more.sql": "select 1 as n"}
    )

    assert run_cli(home, "run", expect_success=False).stderr.count(f"1 rows fail {name}") == 1
    assert (home / "sona.duckdb").read_bytes() == published_bytes


def test_editing_a_plugins_helper_module_refits_only_that_plugin(mutable_home):
    settings = 'workers = 1\nmodels.mine.estimator = "my_models:Mine"\ngrids.mine = ["words + none + mine"]'
    builtin_timestamps = get_fit_timestamps(mutable_home)
    write_files(
        mutable_home, {"my_models.py": MODEL_SOURCE, "helpers.py": "FACTOR = 1e0", "sona.toml": settings}
    )
    before = build_table(mutable_home, "searches", grid="mine")

    write_files(mutable_home, {"helpers.py": "FACTOR = 1e5"})
    after = build_table(mutable_home, "searches", grid="mine")

    assert list(after.validation_macro_f1) != list(before.validation_macro_f1)
    assert builtin_timestamps.items() <= get_fit_timestamps(mutable_home).items()


@pytest.mark.reads_run_history
def test_failing_plugins_and_marts_are_reported_and_the_rest_is_published(mutable_home):
    settings = """workers = 1
        [features.absent]
        transformer = "nowhere:make"
        [features.short]
        transformer = "broken:Short"
        [models.raises]
        estimator = "broken:raises"
        [models.logistic]
        search = {C = [5]}
        [grids]
        mine = ["absent,short,words + none,upsample + logistic", "words + none + raises"]"""
    code = """class Short:
    def fit(self, texts, labels): return self
    def transform(self, texts): return [[1.0]]
def raises():
    return 1 / 0"""
    marts = {
        "good": "-- Sizes.\nSELECT speaker, sum(n_sentences) AS n FROM Speeches GROUP BY ALL;",
        "bad": "select nothing from sentences",
        "after_bad": "from bad",
        "garbled": "selekt",
        "drift": "select 1",
    }
    write_files(mutable_home, {"sona.toml": settings, "broken.py": code})
    write_files(mutable_home, {f"dbt_like_sql/marts/{name}.sql": select for name, select in marts.items()})

    message = run_cli(mutable_home, "run", "--grid", "mine", expect_success=False).stderr

    for cause in (
        "nowhere:make does not import: ModuleNotFoundError",
        "transform returned the shape",
        "raises failed: ZeroDivisionError: division by zero (broken.py, line 5)",
        'Your entry bad failed: Binder Error: Referenced column "nothing"',
        "garbled.sql is not one valid select",
        "drift.sql needs another name",
    ):
        assert message.count(cause) == 1
    assert query_rows(
        mutable_home, "select distinct settings from searches where experiment_id like 'words%logistic'"
    ) == [{"settings": '{"C": 5}'}]
    assert query_rows(mutable_home, "select sum(n) as n from good") == query_rows(
        mutable_home, "select count(*) as n from sentences"
    )
    assert "ZeroDivisionError" in get_latest_check(mutable_home, "fits/raises", "has_no_error").description


@pytest.mark.slow
def test_plugin_input_files_and_volatile_marts_invalidate_results(mutable_home):
    settings = """workers = 2
        grid = "quick"
        models.on_import.estimator = "on_import:Rule"
        models.on_fit.estimator = "on_fit:Rule"
        grids.mine = ["text + none + on_import,on_fit"]"""
    write_files(mutable_home, {"on_import.py": IMPORT_TIME_READER_SOURCE, "word.txt": "shall"})
    write_files(mutable_home, {"on_fit.py": FIT_TIME_READER_SOURCE, "a+b/word": "shall"})
    write_files(
        mutable_home, {"sona.toml": settings, "dbt_like_sql/marts/clock.sql": "select now() as built_at"}
    )
    assert get_rows(mutable_home, "run", "--grid", "mine")  # the plugin's print is not in the JSON output
    before = get_plugin_accuracies(Bench(mutable_home).table("leaderboard"))
    built_at = query_rows(mutable_home, "from clock")
    home_and_settings = Home(mutable_home), load_settings(mutable_home, grid="mine")
    assert not check_freshness(*home_and_settings)[0]
    version = get_custom_code_version(*home_and_settings)

    write_files(mutable_home, {"word.txt": "a word that is far too long", "a+b/word": "ferry"})
    assert get_custom_code_version(*home_and_settings) != version
    assert "KeyError: 1 (your line 5, in fit)" in run_cli(mutable_home, "run", expect_success=False).stderr
    assert query_rows(mutable_home, "from clock") != built_at

    # The failed experiment is not in this run's grid, but it is planned again once it is fixed.
    write_files(mutable_home, {"word.txt": "ferry"})
    after = get_plugin_accuracies(build_table(mutable_home, "leaderboard"))
    assert (after < before - 0.1).all()
