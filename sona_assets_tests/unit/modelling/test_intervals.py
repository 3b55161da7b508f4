import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from benchmarks.intervals import GROUP_COUNTS, SCENARIOS, simulate
from sona_assets.modelling.evaluation import intervals
from sona_assets.modelling.evaluation.comparison import compare_predictions
from sona_assets_tests.helpers.cli import get_rows, query_rows, run_cli


@pytest.mark.parametrize("n_groups", GROUP_COUNTS)
@pytest.mark.parametrize("scenario", ["typical", "very unequal sizes", "very unlike speeches"])
def test_intervals_cover_the_population_scores_and_equal_models_tie(scenario, n_groups):
    rates = simulate(SCENARIOS[scenario], n_groups, n_trials=500)

    assert min(rates.accuracy_coverage, rates.macro_f1_coverage) >= 0.92
    assert rates.false_differences <= 0.07


def test_equal_clusters_give_a_paired_t_interval_with_the_cr3_correction():
    clusters = np.repeat(np.arange(5), 1_000)
    accuracies = np.array([0.9, 0.5, 0.8, 0.6, 0.75])
    row_fractions = np.tile(np.arange(1_000) / 1_000, 5)

    low, high = intervals.estimate_difference_interval(
        row_fractions < accuracies[clusters], row_fractions < 0.4, clusters
    )

    expected = stats.ttest_1samp(accuracies - 0.4, 0).confidence_interval()
    assert high - low == pytest.approx((expected.high - expected.low) * np.sqrt(5 / 4))
    assert low > 0


def test_the_macro_f1_interval_equals_that_of_an_explicit_jackknife():
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(6), 500)
    y_true = np.array([0, 0, 1, 1, 1, 2])[clusters]  # deleting the last cluster deletes its class
    y_pred = np.where(rng.random(3_000) < 0.5 + clusters / 15, y_true, rng.integers(0, 2, 3_000))
    score = f1_score(y_true, y_pred, average="macro")
    replicates = [
        f1_score(y_true[clusters != cluster], y_pred[clusters != cluster], average="macro")
        for cluster in range(6)
    ]
    effective_size = score * (1 - score) / np.square(np.subtract(replicates, score)).sum()

    expected = intervals.compute_wilson_interval(score, effective_size, stats.t.ppf(0.975, 5))

    assert intervals.estimate_macro_f1_interval(y_true, y_pred, clusters) == pytest.approx(expected)


def test_one_group_cannot_show_a_difference():
    pairs = pd.DataFrame({"sentence_id": range(500), "group_id": "one", "speaker": "Quill"})

    comparison = compare_predictions(
        "unseen_speech", "a", "b", pairs.assign(predicted="Quill", predicted_against="Tarn")
    )

    assert (comparison.low, comparison.high, comparison.verdict) == (-1, 1, "tied")
    assert "too few speeches or groups (1)" in str(comparison)


def test_the_leaderboard_and_compare_give_the_same_gap_and_warn_of_few_groups(built_home):
    leader = query_rows(built_home, "from leaderboard where is_champion")[0]["experiment_id"]
    others = query_rows(built_home, "from leaderboard where protocol = 'unseen_speech' and rank > 1")

    assert others
    for row in others:
        comparison = get_rows(built_home, "compare", leader, row["experiment_id"])[0]
        assert [comparison["low"], comparison["high"]] == pytest.approx(
            [row["gap_to_leader_low"], row["gap_to_leader_high"]]
        )
    for command in (["leaderboard"], ["compare", "majority"]):
        assert "too few speeches or groups (6)" in run_cli(built_home, *command).stderr


def test_sentences_of_one_imported_row_are_one_cluster_under_every_protocol():
    source_rows = np.repeat(np.arange(12), 20)
    pairs = pd.DataFrame(
        {
            "sentence_id": [f"batch:{index}" for index in range(len(source_rows))],
            "group_id": None,
            "speaker": "Quill",
            "predicted": np.where(source_rows < 8, "Quill", "Tarn"),
            "predicted_against": np.where(source_rows < 6, "Quill", "Tarn"),
        }
    )

    by_sentence = compare_predictions("kfold", "a", "b", pairs)
    by_row = compare_predictions("kfold", "a", "b", pairs.assign(source_row_id=source_rows.astype(str)))

    assert (by_sentence.verdict, by_row.verdict) == ("better", "tied")
