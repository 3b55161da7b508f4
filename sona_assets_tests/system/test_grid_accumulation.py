from sona_assets import Predictor
from sona_assets_tests.helpers.cli import get_scores, query_rows, run_cli


def test_results_accumulate_and_only_a_better_model_displaces_the_champion(home, speech_directory):
    grids = '[grids]\nweak = ["bag_1000 + none + majority"]\nstrong = ["words + none + naive_bayes"]'
    (home / "sona.toml").write_text(f"workers = 1\n{grids}")
    run_cli(home, "add", speech_directory)
    run_cli(home, "run", "--grid", "weak")

    assert (
        "from bag_1000+none+majority to words+none+naive_bayes"
        in run_cli(home, "run", "--grid", "strong").output
    )
    before = get_scores(home)
    assert "champion has changed" not in run_cli(home, "run", "--grid", "weak").output
    assert get_scores(home) == before
    assert {(row["model"], *row["grids"]) for row in before} == {
        ("majority", "weak"),
        ("naive_bayes", "strong"),
    }

    run_cli(home, "remove", "2031-02-09-quill")
    run_cli(home, "run", "--grid", "weak")
    assert Predictor.load(home).experiment_id == "words+none+naive_bayes"
    assert query_rows(home, "select distinct grids from leaderboard where is_champion") == [{"grids": []}]
