import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn import metrics

from sona_assets import Bench, SonaError
from sona_assets.storage.home import Home
from sona_assets.storage.parquet import open_tables
from sona_assets.storage.sql_project import load_bundled_models, load_project
from sona_assets_tests.helpers.cli import query_rows, run_cli


def compute_mean_fold_auc(predictions, speaker, label_index):
    return np.mean(
        [
            metrics.roc_auc_score(fold.speaker == speaker, np.vstack(fold.probabilities)[:, label_index])
            for _, fold in predictions.groupby("fold")
            if (fold.speaker == speaker).nunique() == 2
        ]
    )


def test_scores_recomputed_from_predictions_equal_the_leaderboards(built_home):
    predictions = pd.DataFrame(query_rows(built_home, "from predictions"))
    names = [row["speaker"] for row in query_rows(built_home, "from speakers order by label_position")]
    leaderboard = query_rows(built_home, "from leaderboard")

    assert len(leaderboard) == 12
    for row in leaderboard:
        rows = predictions.query("experiment_id == @row['experiment_id'] and protocol == @row['protocol']")
        test, validation = rows[rows.split == "test"], rows[rows.split == "validation"]
        y_true, y_pred = test.speaker, test.predicted
        probabilities = np.vstack(test.probabilities)
        expected = {
            "validation_macro_f1": metrics.f1_score(
                validation.speaker, validation.predicted, average="macro"
            ),
            "test_accuracy": metrics.accuracy_score(y_true, y_pred),
            "test_macro_f1": metrics.f1_score(y_true, y_pred, average="macro"),
            "test_kappa": metrics.cohen_kappa_score(y_true, y_pred),
            "test_log_loss": metrics.log_loss(y_true, probabilities),
            "test_roc_auc": np.mean(
                [compute_mean_fold_auc(test, name, index) for index, name in enumerate(names)]
            ),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-8)
        assert row["test_accuracy_low"] < row["test_accuracy"] < row["test_accuracy_high"]


def test_rank_and_champion_follow_validation_scores(built_home):
    leaderboard = pd.DataFrame(query_rows(built_home, "from leaderboard"))

    assert all(
        rows.validation_macro_f1.is_monotonic_decreasing for _, rows in leaderboard.groupby("protocol")
    )
    assert set(leaderboard[leaderboard.is_champion].experiment_id) == {leaderboard.experiment_id[0]}
    assert (leaderboard.protocol[0], leaderboard["rank"][0]) == ("unseen_speech", 1)
    assert leaderboard[leaderboard["rank"] == 1].is_tied_with_leader.all()
    assert not leaderboard[leaderboard.model == "majority"].is_tied_with_leader.any()


def test_every_table_and_column_has_a_comment(built_home):
    with duckdb.connect(built_home / "sona.duckdb", read_only=True) as client:
        columns = client.sql(
            "select table_name, column_name, comment from duckdb_columns() where not internal"
        )
        assert [row for row in columns.fetchall() if not row[2]] == []
        assert client.sql("select count(*) from duckdb_tables() where comment is null").fetchall() == [(0,)]
        assert client.sql("select count(*) from speeches").fetchall() == [(6,)]


@pytest.mark.parametrize(
    "statement",
    [
        "drop table speeches",
        "delete from speeches; select 1",
        "copy speeches to '{out}'",
        "copy speeches to '{out}'; select 1",
        "explain analyze copy speeches to '{out}'",
        "attach '{out}' as other; select 1",
        "set enable_external_access = true; select 1",
        "use memory; detach sona; attach '{home}/sona.duckdb' as w; delete from w.speeches; select 1",
        "select 1; select 2",
        "-- nothing",
        "with rows as (delete from speeches returning *) from rows",
        "with rows as (copy speeches to '{out}') select 1",
        "explain analyze create table memory.copied as from speeches",
        "create table memory.wide as pivot speeches on speaker using count(*)",
        "with rows as (copy speeches to '{out}') pivot speeches on speaker using count(*)",
        "from checkpoint()",
        "select * from read_text('{home}/catalog.json')",
    ],
)
def test_sona_sql_cannot_write_or_reach_other_files(statement, built_home, tmp_path):
    run_cli(built_home, "sql", statement.format(out=tmp_path / "out", home=built_home), expect_success=False)

    with pytest.raises(SonaError):
        Bench(built_home).sql(statement.format(out=tmp_path / "out", home=built_home))

    assert list(tmp_path.iterdir()) == []
    assert query_rows(built_home, "select count(*) as n from speeches") == [{"n": 6}]


@pytest.mark.parametrize(
    "statement",
    [
        "select 'é;' as text; -- a comment",
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3) from n",
        "describe speeches",
        "show tables",
        "summarize speakers",
        "from duckdb_columns()",
        "values (1), (2)",
        "/* é */ explain analyze from speeches",
        "explain (format json) (select 1) union select 2",
        "pivot (select 'é;' as k, speaker from speeches) on speaker using count(*); -- a comment",
        "unpivot (select 1 as a, 2 as b) on a, b",
    ],
)
def test_sona_sql_accepts_each_form_of_query(statement, built_home):
    assert query_rows(built_home, statement)


def load_project_with_mart(home, select):
    (home / "dbt_like_sql/marts").mkdir(parents=True)
    (home / "dbt_like_sql/marts/custom.sql").write_text(select)
    return load_project(Home(home))


@pytest.mark.parametrize(
    "select",
    [
        "with rows as (copy speeches to 'out.csv') select 1",
        "from enable_logging(storage = 'file', storage_path = 'logs')",
        "from query('from checkpoint()')",
        "select 1; select 2",
    ],
)
def test_a_mart_with_side_effects_is_rejected(select, home):
    project = load_project_with_mart(home, select)

    assert "custom" not in project.models
    assert "custom.sql is not one valid select" in project.errors[0]


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ("select CURRENT_DATE - delivered_on from speeches", True),
        ("from speeches where delivered_on < (select now())", True),
        ("select localtimestamp", True),
        ("select ago(interval 1 day)", True),
        ("select age(delivered_on) from speeches", True),
        ("select delivered_on.age() from speeches", True),
        ("from speeches order by random()", True),
        ("from speeches using sample 2", True),
        ("from read_csv('terms.csv')", True),
        ("select age(delivered_on, date '2030-01-01'), year(delivered_on) + 1 from speeches", False),
        (
            "select 'now()', strftime(delivered_on, '%Y'), count(*) from speeches, range(3) group by all",
            False,
        ),
    ],
)
def test_a_mart_that_reads_the_clock_a_file_or_random_numbers_is_volatile(select, expected, home):
    assert load_project_with_mart(home, select).models["custom"].is_volatile == expected


def test_the_majority_baseline_has_chance_auc_and_every_curve_encloses_its_auc(built_home):
    curves = pd.DataFrame(query_rows(built_home, "from roc_curves")).groupby(
        ["experiment_id", "protocol", "speaker"]
    )

    assert query_rows(
        built_home, "select distinct test_roc_auc from leaderboard where model = 'majority'"
    ) == [{"test_roc_auc": 0.5}]
    for row in query_rows(built_home, "from speaker_scores"):
        curve = curves.get_group((row["experiment_id"], row["protocol"], row["speaker"]))
        area = metrics.auc([0, *curve.false_positive_rate, 1], [0, *curve.true_positive_rate, 1])
        assert area == pytest.approx(row["roc_auc"], abs=0.01)


def test_lineage_is_read_from_the_sql():
    assert set(load_bundled_models()["champion_history"].dependencies) == {"staging/leaderboards"}
    assert set(load_bundled_models()["staging/terms"].dependencies) == {
        "staging/prose_tokens",
        "vocabulary",
        "word_lists",
    }


@pytest.mark.parametrize(
    "table", [(40, 100, 10, 120), (0, 50, 9, 60), (50, 50, 3, 400), (2, 9_000, 30, 41_000)]
)
def test_g_squared_equals_the_log_likelihood_ratio_of_the_full_table(table, home):
    count_a, total_a, count_b, total_b = table
    cells = [[count_a, total_a - count_a], [count_b, total_b - count_b]]
    expected = chi2_contingency(cells, correction=False, lambda_="log-likelihood").statistic

    with open_tables(Home(home), {}) as tables:
        assert tables.fetch_rows(f"select g_squared{table} as value")[0]["value"] == pytest.approx(expected)
