"""Tests of imports with many rows, labels or batches, each followed by a full run."""

import random

from sona_assets_tests.conftest import SINGLE_EXPERIMENT_SETTINGS
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import get_rows, query_rows, run_cli
from sona_assets_tests.helpers.file_builders import build_workbook, write_csv


def get_champion(home):
    return query_rows(home, "from leaderboard where is_champion")[0]


def test_14000_tweets_are_imported_and_modelled(home, tmp_path):
    sizes = {"Quill": 8_500, "Tarn": 3_200, "Vesper": 2_300}
    rows = [
        (text, label)
        for label, count in sizes.items()
        for text in synthetic_corpus.make_sentences(label, 0, count)
    ]
    tweets = [
        (f"RT @fan{index}: “{text}” café {index % 97} http://example.org/{index}", label)
        for index, (text, label) in enumerate(rows)
    ]
    file = write_csv(tmp_path / "tweets.csv", [("Tweet", "Sentiment"), *tweets], "cp1252")
    (home / "sona.toml").write_text(SINGLE_EXPERIMENT_SETTINGS.replace("finalists = 0", "finalists = 1"))

    assert "Took 14,000 rows" in run_cli(home, "import", file).output
    assert "unseen_speech was left out: the rows have no groups" in run_cli(home, "run").output
    assert get_champion(home)["protocol"] == "kfold"
    assert get_champion(home)["test_accuracy"] > 0.85
    assert query_rows(home, "select count(*) as n from sentences where text like '%café%'") == [{"n": 14_000}]


def test_workbook_of_8000_stories_is_imported_and_modelled(home, tmp_path):
    names = list(synthetic_corpus.STYLES)
    stories = [
        (" ".join(synthetic_corpus.make_sentences(names[index % 3], index, 6)), index % 3)
        for index in range(8_000)
    ]
    (tmp_path / "news.xlsx").write_bytes(build_workbook([("STORY", "SECTION"), *stories]))

    (home / "sona.toml").write_text(SINGLE_EXPERIMENT_SETTINGS)
    run_cli(home, "import", tmp_path / "news.xlsx")
    run_cli(home, "run")

    assert [
        prediction["speaker"] for prediction in get_rows(home, "predict", stories[1][0], stories[2][0])
    ] == ["1", "2"]
    assert query_rows(home, "select count(*) as n from sentences") == [{"n": 8_000}]


def test_fifty_labels_are_modelled_and_tiny_classes_are_reported(home, tmp_path):
    rng = random.Random(0)
    table = [
        (f"{text} code{chr(97 + index % 25) * (1 + index % 50 // 25)}", index % 50)
        for index, (text, _) in enumerate(synthetic_corpus.make_labelled_rows(200))
    ]
    rng.shuffle(table)
    file = write_csv(
        tmp_path / "a.csv", [("text", "label"), *table, ("Hi", "lone"), ("Yes", "pair"), ("No", "pair")]
    )
    (home / "sona.toml").write_text(
        'workers = 1\ngrid = "mine"\n[grids]\nmine = ["words + smote,undersample + logistic"]'
    )

    run_cli(home, "import", file)

    assert "Few rows for lone (1), pair (2)" in run_cli(home, "run").output
    assert query_rows(home, "select max(label_position) as n from speakers") == [{"n": 52}]
    assert get_champion(home)["test_accuracy"] > 0.8


def test_groups_select_the_unseen_speech_protocol_and_a_later_batch_has_a_drift_report(home, tmp_path):
    def write_batch(seed):
        table = [
            (text, label, index % 6)
            for index, (text, label) in enumerate(synthetic_corpus.make_labelled_rows(seed=seed))
        ]
        return write_csv(tmp_path / f"{seed}.csv", [("said", "who", "chat"), *table, ("", "Tarn", 1)])

    flags = "--text-column", "said", "--label-column", "WHO", "--group-column", "chat"
    assert "Left out 1 with no text" in run_cli(home, "import", write_batch(1), *flags).output
    assert "already here" in run_cli(home, "import", write_batch(1), *flags).output
    run_cli(home, "import", write_batch(2), *flags)
    run_cli(home, "run")

    assert get_champion(home)["protocol"] == "unseen_speech"
    (drift,) = query_rows(home, "from drift")
    assert (drift["speech_id"], drift["is_alert"], drift["model_outcome"]) == ("batch-002", False, "works")
    assert (home / drift["report_path"]).exists()
