"""Tests of quotation lookup, abstention and search, through Python, the CLI and HTTP."""

import csv
import json
from io import StringIO

import openpyxl
import pytest

from sona_assets import Predictor
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import create_web_client, get_rows, query_rows, run_cli
from sona_assets_tests.helpers.sample_homes import ABSTENTION_CASES, ADJACENT_SENTENCES, QUOTATION

pytestmark = pytest.mark.xdist_group("quotations")


@pytest.fixture(scope="module")
def client(quotation_home):
    return create_web_client(quotation_home)


@pytest.mark.parametrize(
    "text",
    [
        QUOTATION,
        " ".join(ADJACENT_SENTENCES),
        f"{QUOTATION} … {ADJACENT_SENTENCES[1]}",
        f'"{QUOTATION}" - Ada Vesper, 2037',
        f"As President Vesper said: {QUOTATION.upper()}",
        f'"{QUOTATION}" (Ada Vesper, State of the Nation Address, 9 February 2037)',
    ],
)
def test_exact_quotation_is_found_through_every_interface(text, quotation_home, client):
    predictor = Predictor.load(quotation_home)
    predictions = [
        *(
            *predictor.predict(text),
            predictor.predict_passage(text),
            *get_rows(quotation_home, "predict", text),
        ),
        *client.post("/api/predict", json={"texts": [text]}).json(),
    ]

    for prediction in predictions:
        assert (prediction["record"], prediction["is_confident"]) == ("said", False)
        assert {(source["speaker"], source["said_on"]) for source in prediction["quotations"]} == {
            ("Vesper", "2037-02-09")
        }
        assert client.get(f"/{prediction['quotations'][0]['link']}").is_success
    assert "Said by Vesper, 9 February 2037" in run_cli(quotation_home, "predict", text).stdout


def test_bulk_prediction_abstains_when_the_corpus_has_another_speaker(quotation_home):
    quoted_prediction, altered_prediction = Predictor.load(quotation_home).predict(
        [QUOTATION, QUOTATION.replace("gild", "fund")], explain=False
    )

    assert (quoted_prediction.speaker, quoted_prediction.doubt) == ("Quill", "said_by_another")
    assert (altered_prediction.speaker, altered_prediction.doubt, altered_prediction.is_confident) == (
        "Quill",
        None,
        True,
    )


@pytest.mark.parametrize(
    ("text", "record"),
    [
        ("The load shedding of winter cost R15 billion.", "nearly said"),
        ("Our 5 500 lamplighters can work in fog.", "nearly said"),
        (f"{ADJACENT_SENTENCES[0]} Our 500 lamplighters can't work in fog.", "nearly said"),
        (f"{QUOTATION} NOT EVER.", "partly said"),
        (f"{QUOTATION[:-1]} and then melt it down for cannon.", "partly said"),
        ("Our 5 500 lamplighters … work in fog.", "nearly said"),
        ("We shall, therefore, gild the oldest . . . for all of our people.", "nearly said"),
        ("The load-shedding of winter ... gild the oldest weathervane of Skerry for all", "partly said"),
        ("Nobody wants to gild the oldest weathervane of Skerry for all of Holm, ever.", "partly said"),
        ("This gloom can last.", "nearly said"),
        ("3 million gulls on the cliffs", "nearly said"),
        (f"{QUOTATION} [unless the wind changes for the worse]", "partly said"),
        ("The weathervane is broken!", None),
        ("Penguins will audit the lighthouse accounts before Easter. I thank you.", None),
    ],
)
def test_altered_text_is_never_an_exact_quotation(text, record, quotation_home):
    assert Predictor.load(quotation_home).predict(text)[0].record == record


def test_false_credit_is_in_the_headline_of_every_interface(quotation_home, client, tmp_path):
    text = f'"{QUOTATION}" - Bo Tarn, 2034'
    headline = "Said by Vesper, 9 February 2037, but your text credits Bo Tarn, 2034"
    predictor = Predictor.load(quotation_home)
    predictions = [
        *predictor.predict(text),
        predictor.predict_passage(text),
        *get_rows(quotation_home, "predict", text),
        *client.post("/api/predict", json={"texts": [text]}).json(),
    ]
    run_cli(quotation_home, "predict", text, QUOTATION, "--output", tmp_path / "out.xlsx")
    header, *cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values

    expected = {
        "credited_speaker": "Bo Tarn",
        "credited_date": "2034",
        "speaker": "Vesper",
        "said_on": "2037-02-09",
    }
    assert [prediction["credit_mismatch"] for prediction in predictions] == [expected] * 4
    assert [json.loads(row[header.index("credit_mismatch")] or "null") for row in cells] == [expected, None]
    assert headline in run_cli(quotation_home, "predict", text).stdout
    assert f'class="headline">{headline}<' in client.post("/predict", data={"text": text}).text


def test_unmatched_words_are_listed_with_the_searched_speeches(quotation_home, client):
    no_match_message = "No match in the 7 stored speeches (2031–2037)"
    text = f"{QUOTATION}\n\nABOLISH ALL FERRIES"

    assert (
        'id="unmatched"><li>ABOLISH ALL FERRIES</li></ul>'
        in client.post("/predict", data={"text": text}).text
    )
    assert (
        f'{no_match_message} for:\n    "ABOLISH ALL FERRIES"'
        in run_cli(quotation_home, "predict", "--passage", text).stdout
    )
    assert (
        no_match_message
        in client.post("/predict", data={"text": "Penguins will audit the lighthouse accounts."}).text
    )
    assert no_match_message in run_cli(quotation_home, "search", "penguins").stderr
    assert "in the 3 stored speeches (2034–2036)" in client.get("/search?q=penguins&speaker=Tarn").text


def test_whole_speech_with_its_title_is_said(quotation_home):
    prediction = Predictor.load(quotation_home).predict_passage(synthetic_corpus.make_speech("Tarn", 2035))

    assert (prediction.record, prediction.credit_mismatch, prediction.unmatched) == ("said", None, [])
    assert {source["said_on"] for source in prediction.quotations} == {"2035-02-09"}


@pytest.mark.parametrize(
    ("text", "doubt"),
    ABSTENTION_CASES,
)
def test_abstention_has_a_reason_and_prints_no_probabilities(text, doubt, quotation_home):
    predictor = Predictor.load(quotation_home)

    assert predictor.predict(text)[0].doubt == predictor.predict_passage(text).doubt == doubt
    assert "%" not in run_cli(quotation_home, "predict", text).stdout


def test_unseen_passage_of_a_known_speaker_is_confident_with_evidence(quotation_home):
    prediction = Predictor.load(quotation_home).predict_passage(
        " ".join(synthetic_corpus.make_sentences("Tarn", "unseen", 30))
    )

    assert (prediction.speaker, prediction.doubt) == ("Tarn", None)
    assert prediction.words


def test_calibration_table_uses_the_served_probabilities(quotation_home):
    ((inverse_temperature,),) = (
        row.values() for row in query_rows(quotation_home, "select inverse_temperature from served")
    )
    test_rows = query_rows(
        quotation_home,
        "from predictions semi join served using (experiment_id, protocol) where split = 'test'",
    )
    served_confidences = [
        max(row["probabilities"]) ** inverse_temperature
        / sum(p**inverse_temperature for p in row["probabilities"])
        for row in test_rows
    ]
    mean_confidence_query = """select weighted_avg(confidence, n_sentences) as mean
        from calibration semi join served using (experiment_id, protocol)"""

    assert inverse_temperature != pytest.approx(1, abs=0.01)
    assert query_rows(quotation_home, mean_confidence_query)[0]["mean"] == pytest.approx(
        sum(served_confidences) / len(served_confidences), abs=1e-4
    )


@pytest.mark.parametrize(
    ("words", "start"),
    [
        ('"load shedding"', ADJACENT_SENTENCES[0]),
        ("loadshedding", ADJACENT_SENTENCES[0]),
        ("7.3 million", "This State"),
        ("r1.5 BILLION", ADJACENT_SENTENCES[0]),
        ("we shall therefore gild", QUOTATION),
        ("zoe orrery", "Dr Zoë Orrery"),
        ("lamplight*", ADJACENT_SENTENCES[1]),
    ],
)
def test_search_ignores_case_accents_and_punctuation(words, start, quotation_home, client):
    (match,) = get_rows(quotation_home, "search", words)

    assert match["text"].startswith(start)
    assert "1 sentence in 1 speech" in client.get("/search", params={"q": words}).text


def test_search_filters_by_speaker_and_year(quotation_home):
    assert len(get_rows(quotation_home, "search", "weathervane")) == 2
    assert [
        row["text"] for row in get_rows(quotation_home, "search", "weathervane", "--speaker", "vesper")
    ] == [QUOTATION]
    assert len(get_rows(quotation_home, "search", "the", "--year", "2031-2033", "--count")) == 3
    assert (
        "is not a year"
        in run_cli(quotation_home, "search", "the", "--year", "soon", expect_success=False).stderr
    )


def test_no_exported_cell_is_too_long_for_a_spreadsheet(quotation_home, client, tmp_path):
    (tmp_path / "in.csv").write_text("text\n" + "We shall sail 🚢 " * 3_000)
    for name in ("out.xlsx", "out.csv"):
        run_cli(quotation_home, "predict", "--file", tmp_path / "in.csv", "--output", tmp_path / name)
    tables = [
        (tmp_path / "out.csv").read_text("utf-8-sig"),
        run_cli(quotation_home, "sql", "select range(20000) as numbers", "--format", "csv").stdout,
        client.get("/data/trials.csv").content.decode("utf-8-sig"),
    ]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    truncated_cell = sheet["A2"].value
    cells = [
        truncated_cell,
        *(cell for table in tables for row in csv.reader(StringIO(table)) for cell in row),
    ]

    assert "cut from 48,000 characters" in truncated_cell
    assert max(len(cell.encode("utf-16-le")) // 2 for cell in cells) == 32_767
