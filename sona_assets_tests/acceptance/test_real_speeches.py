"""Tests of the measurements that the docs state, on the real files in SONA_TEST_DATA."""

import re
import shutil

import pandas as pd
import pytest
import Stemmer

from benchmarks.harness import query_frame
from benchmarks.promises import DEVELOPMENT_ANNOUNCEMENTS, DEVELOPMENT_MANIFESTOS
from benchmarks.quotations import check_quotations
from benchmarks.threads import MIN_COVERAGE, compute_coverage
from sona_assets import Predictor
from sona_assets.ingest.scraping.page_filters import find_rejection_reason
from sona_assets.modelling.builtin_components import GRIDS
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.text.normalization import decode_bytes
from sona_assets.text.segmentation.sentences import split_speech
from sona_assets_tests.conftest import SINGLE_EXPERIMENT_SETTINGS
from sona_assets_tests.helpers.cli import query_rows, read_prose, run_cli
from sona_assets_tests.helpers.dagster import build_table

pytestmark = pytest.mark.xdist_group("real")


def get_champion_accuracies(home):
    return {
        row["protocol"]: row["test_accuracy"]
        for row in query_rows(home, "from leaderboard where is_champion")
    }


def test_corpus_is_complete_and_its_mislabelled_speech_is_corrected(real_corpus_home):
    assert len(query_rows(real_corpus_home, "from speeches")) == 36
    assert query_rows(real_corpus_home, "select delivered_on, speaker from corrections") == [
        {"delivered_on": "1999-06-25", "speaker": "Mbeki"}
    ]
    assert (
        query_rows(real_corpus_home, "select count(*) as n from sentences where is_modelled")[0]["n"] >= 8_800
    )


def test_champion_meets_minimum_accuracies_and_is_calibrated(real_corpus_home):
    accuracy = get_champion_accuracies(real_corpus_home)
    (error,) = query_rows(
        real_corpus_home,
        """select weighted_avg(abs(confidence - accuracy), n_sentences) as gap from calibration
        semi join (from leaderboard where is_champion) using (experiment_id)
        where protocol = 'unseen_speech'""",
    )

    assert accuracy["random"] >= 0.68
    assert accuracy["kfold"] >= 0.72
    assert accuracy["unseen_speech"] >= 0.64
    assert error["gap"] <= 0.05


def test_unknown_speaker_gets_no_confident_prediction(real_corpus_home):
    predictor = Predictor.load(real_corpus_home)
    casual_text = (
        "I think you are right about that, and I have told you so. Let us sit down and talk it over. "
    )
    casual_text += "I do not want to quarrel with you. If you have a problem, come and tell me what it is. "
    casual_text += "I am glad that you asked me, and I think that we have all learnt something from it. "
    casual_text += "That is all that I wanted to say to you about it."

    assert predictor.predict_passage(casual_text).doubt == "unlike_any_speaker"
    assert predictor.predict("Ons is nie bang nie.")[0].doubt == "another_language"


def test_true_quotations_are_found_and_altered_ones_are_not_confirmed(real_corpus_home):
    prose = query_frame(real_corpus_home, "from sentences where is_prose")

    checks = dict(check_quotations(Predictor.load(real_corpus_home), prose, size=200))

    assert all(checks["Altered sentences: not said"])
    assert {name: sum(outcomes) for name, outcomes in checks.items() if sum(outcomes) < 0.98 * 200} == {}


def test_drift_alerts_mostly_on_changes_of_president(real_corpus_home):
    alerts = query_rows(
        real_corpus_home,
        """select speaker != lag(speaker) over (order by sequence) as is_change
        from speeches left join drift using (speech_id) qualify is_alert""",
    )

    assert alerts.count({"is_change": True}) >= 4
    assert alerts.count({"is_change": False}) <= 2


def test_the_classic_grid_matches_the_study_without_its_leak(real_data, home):
    unresampled_grid = GRIDS["classic"][0].replace(",upsample,smote", "").replace("study_cnn,", "")
    (home / "sona.toml").write_text(f"finalists = 0\ngrids.mine = ['{unresampled_grid}']")
    run_cli(home, "add", real_data / "sona")

    accuracies = build_table(home, "leaderboard", grid="mine").test_accuracy

    assert len(accuracies) == 2
    assert min(accuracies) >= 0.45
    assert max(accuracies) >= 0.523


@pytest.fixture(scope="module")
def home_with_2026_address(real_corpus_home, real_data, tmp_path_factory):
    home = shutil.copytree(real_corpus_home, tmp_path_factory.mktemp("arrived") / "home")
    shutil.copy(real_data / "arrival/sona-2026.txt", home / "inbox")
    (home / "sona.toml").write_text(SINGLE_EXPERIMENT_SETTINGS)
    (home / "champion.zip").unlink()
    run_cli(home, "run", "--offline")
    return home


def test_2026_address_is_imported_from_the_inbox(home_with_2026_address):
    body = [
        row["text"]
        for row in query_rows(
            home_with_2026_address,
            "from sentences where speech_id = '2026-02-12-ramaphosa' and kind = 'body'",
        )
    ]
    assert len(query_rows(home_with_2026_address, "from speeches")) == 37
    assert len(body) > 400
    assert not [text for text in body if "GovZA" in text or "Issued by" in text or "2026 State" in text]
    # The speech has it as "loadshedding".
    assert "shedding" not in run_cli(home_with_2026_address, "brief").stdout


def test_briefs_have_at_most_900_words_and_report_real_changes_of_attention(home_with_2026_address):
    briefs = {
        row["speech_id"]: " ".join(run_cli(home_with_2026_address, "brief", row["speech_id"]).stdout.split())
        for row in query_rows(home_with_2026_address, "from speeches")
    }

    assert max(len(text.split()) for text in briefs.values()) <= 900
    assert "Water gets more attention than usual" in briefs["2026-02-12-ramaphosa"]
    assert "Land gets" not in briefs["2018-02-16-ramaphosa"]


def test_briefs_name_the_main_announcements_of_development_addresses(home_with_2026_address):
    is_named = []
    for year, patterns in DEVELOPMENT_ANNOUNCEMENTS.items():
        brief = " ".join(run_cli(home_with_2026_address, "brief", year).stdout.split())
        is_named += [bool(re.search(pattern, brief, re.IGNORECASE)) for pattern in patterns]

    assert sum(is_named) >= 0.75 * len(is_named)


@pytest.mark.parametrize(
    ("words", "years"),
    [
        ("infrastructure agency", [2021, 2022, 2026]),
        ("analogue|digital signal", [2011, 2021, 2022, 2023]),
        ("state bank", [2020, 2023]),
    ],
)
def test_thread_includes_every_expected_year(home_with_2026_address, words, years):
    threads = query_rows(
        home_with_2026_address,
        f"""select list(year(said_on) order by said_on) as years from commitments
        where regexp_matches(lower(text), '{words}') group by thread_id""",
    )

    assert threads == [{"years": years}]


def test_one_thread_covers_most_addresses_of_each_labelled_subject(home_with_2026_address, real_data):
    subjects = pd.read_csv(real_data / "labels/threads.csv")

    coverage = compute_coverage(home_with_2026_address, subjects)

    assert len(coverage) == len(subjects)
    assert coverage[coverage < MIN_COVERAGE].to_dict() == {}


def test_moved_target_is_shown_and_another_action_is_not_promised_again(home_with_2026_address):
    rows = query_rows(home_with_2026_address, "from thread_mentions where is_promise order by said_on")

    target = [row for row in rows if row["title"].startswith("R2 trillion")][-1]
    directorate = [row for row in rows if row["title"].lower() == "investigating directorate"]
    assert (target["previous_deadline"], target["deadline"]) == ("by 2028", "over the next five years")
    assert [(row["said_on"][:4], row["repeats"]) for row in directorate] == [("2022", None), ("2023", None)]


def test_abbreviation_of_an_earlier_name_is_not_a_new_term(home_with_2026_address):
    new_terms = {
        row["term"] for row in query_rows(home_with_2026_address, "from term_changes where change = 'new'")
    }

    assert "covid" in new_terms
    assert new_terms.isdisjoint({"npa", "nsfas", "ndpp"})


def test_every_claim_of_never_or_absent_holds_over_the_whole_text(home_with_2026_address):
    stemmer = Stemmer.Stemmer("english")

    def stem_text(text):
        return f" {' '.join(stemmer.stemWords(re.findall(r'[a-z0-9]+', text.lower())))} "

    text_query = (
        "select speech_id, string_agg(text, ' ' order by position) as text from sentences group by speech_id"
    )
    texts = {
        row["speech_id"]: stem_text(row["text"]) for row in query_rows(home_with_2026_address, text_query)
    }
    claims = query_rows(
        home_with_2026_address,
        """select speech_id, term, change from term_changes where change != 'rising'
        union all select speech_id, subject, 'gone' from fallen_due where not is_mentioned""",
    )
    false_claims = [
        (claim, speech_id)
        for claim in claims
        for speech_id, text in texts.items()
        if (speech_id < claim["speech_id"] if claim["change"] == "new" else speech_id == claim["speech_id"])
        and (stem_text(claim["term"]) in text or stem_text(claim["term"].replace(" ", "")) in text)
    ]

    assert len(claims) > 200
    assert false_claims == []


def test_commitments_match_the_pledges_marked_in_held_out_manifestos(real_data, home):
    (home / "sona.toml").write_text(SINGLE_EXPERIMENT_SETTINGS)
    file = real_data / "other_corpora/manifesto_pledges.csv"
    run_cli(home, "import", file, "--label-column", "is_pledge", "--group-column", "year")
    run_cli(home, "run")

    (score,) = query_rows(
        home,
        f"""with marked as (
            select speaker::boolean as pledge, sentence_id in (select sentence_id from commitments) as found
            from sentences where right(group_id, 4)::int not in {DEVELOPMENT_MANIFESTOS})
        select 2 * count_if(pledge and found) / (count_if(pledge) + count_if(found)) as f1 from marked""",
    )
    assert score["f1"] >= 0.62


@pytest.mark.parametrize(
    ("name", "speech_id", "refusal"),
    [
        ("2010_hansard.md", "2010-02-11-zuma", None),
        ("2016_printed.pdf", "2016-02-11-zuma", None),
        ("2018_other_edition.txt", "2018-02-16-ramaphosa", "--date"),
        ("2021_glued_paragraphs.txt", "2021-02-11-ramaphosa", "--date"),
    ],
)
def test_other_version_is_skipped_as_a_duplicate_and_parsed_when_alone(
    name, speech_id, refusal, real_data, real_corpus_home, home
):
    file = real_data / "as_saved" / name
    assert f"already here as {speech_id}" in run_cli(real_corpus_home, "add", file).output

    if refusal:
        assert refusal in run_cli(home, "add", file, expect_success=False).output
    run_cli(home, "add", file, *(["--date", speech_id[:10]] if refusal else []))

    sentences, expected = (
        {text.lower() for text in read_prose(home_path, speech_id)} for home_path in (home, real_corpus_home)
    )
    # Hansard's transcript is edited.
    assert len(sentences & expected) > 0.5 * len(expected)
    assert not [text for text in sentences if "applause" in text or "adjourned" in text]


def test_the_translation_is_refused_anywhere(real_data, real_corpus_home, home):
    for home_path in (real_corpus_home, home):
        assert (
            "not in English"
            in run_cli(home_path, "add", real_data / "as_saved/2023_isizulu.txt", expect_success=False).output
        )


def test_the_table_of_speeches_gives_2022_once(real_data, real_corpus_home, home):
    file = real_data / "as_saved/speech_per_row.csv"

    assert run_cli(real_corpus_home, "add", file).output.count("Skipped") == 36
    assert "35 added, 1 skipped" in run_cli(home, "add", file).output
    imported_ids, expected = (
        [document.speech_id for document in Catalog.read(Home(home_path)).sorted_documents]
        for home_path in (home, real_corpus_home)
    )
    assert imported_ids == expected[:-1]


@pytest.mark.parametrize(
    ("settings", "min_accuracy"),
    [("", 0.81), ('grid = "quick"\nworkers = 1\nspeakers = ["Donald Trump", "Joe Biden"]', 0.80)],
)
def test_the_debate_is_attributed_better_than_in_its_study(settings, min_accuracy, real_data, home):
    (home / "sona.toml").write_text(settings)
    run_cli(home, "import", real_data / "other_corpora/debate_2020_second.csv")
    run_cli(home, "run")

    assert get_champion_accuracies(home)["kfold"] >= min_accuracy


def test_tiny_corpus_has_wide_intervals(real_data, home):
    assert "Took 55 rows" in run_cli(home, "import", real_data / "other_corpora/sms_backup.xml").output
    run_cli(home, "run")

    assert all(
        row["test_accuracy_high"] - row["test_accuracy_low"] > 0.2
        for row in query_rows(home, "from leaderboard")
    )


def test_page_filter_accepts_every_real_address(real_data):
    files = [*real_data.glob("sona/*.txt"), real_data / "arrival/sona-2026.txt"]

    rejection_reasons = [
        find_rejection_reason(["State of the Nation Address"], decode_bytes(file.read_bytes()))
        for file in files
    ]

    assert rejection_reasons == [None] * 37


@pytest.mark.parametrize("heckle", ["Mr B LUNE: On a point of order!", "IVO LUNE: Where is the money?"])
def test_interjection_in_a_real_address_removes_no_sentence(heckle, real_data):
    lines = decode_bytes((real_data / "arrival/sona-2026.txt").read_bytes()).split("\n\n")

    plain_sentences, interjected_sentences = (
        split_speech("\n\n".join([*lines[:12], *inserted_lines, *lines[12:]]))
        for inserted_lines in ([], [heckle])
    )

    assert [row for row in interjected_sentences if row != ("other_speaker", heckle)] == plain_sentences
