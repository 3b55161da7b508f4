import csv
import subprocess
import sys
from datetime import datetime
from io import StringIO
from zipfile import ZipFile

import openpyxl
import pytest

from sona_assets import Predictor, SonaError
from sona_assets.formats.tables import read_table
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import get_rows, run_cli

QUILL_SENTENCE = "We shall fund the ferry for all of our people."
TARN_SENTENCE = "The ministry is required to map the dam by the end of the term."


@pytest.fixture(scope="module")
def predictor(built_home):
    return Predictor.load(built_home)


def test_a_prediction_has_probabilities_words_and_nearest_sentences(predictor):
    quill, tarn = predictor.predict([QUILL_SENTENCE, TARN_SENTENCE])

    assert (quill.speaker, tarn.speaker, quill.is_confident) == ("Quill", "Tarn", True)
    assert sum(quill.probabilities.values()) == pytest.approx(1, abs=1e-5)
    assert quill.confidence == quill.probabilities["Quill"]
    assert {word["word"] for word in quill.words} & {"we", "shall", "our", "people", "all"}
    assert "fund the" in quill.nearest[0]["text"]
    assert quill.quotations == []


def test_a_stored_sentence_is_reported_as_a_quotation(predictor):
    (prediction,) = predictor.predict(f"“{synthetic_corpus.make_sentences('Tarn', 2035)[4].upper()}”")

    assert ("Tarn", "2035-02-09") in [
        (source["speaker"], source["said_on"]) for source in prediction.quotations
    ]


def test_batch_prediction_gives_the_same_probabilities_without_evidence(predictor):
    texts = synthetic_corpus.make_sentences("Vesper", 0, 30)

    for prediction in predictor.predict(texts):
        (single_prediction,) = predictor.predict(prediction.text)
        assert "nearest" not in prediction
        assert prediction.probabilities == pytest.approx(single_prediction.probabilities, abs=1e-5)


def test_typography_does_not_change_probabilities(predictor):
    plain_prediction, *others = predictor.predict(
        [
            'We shall fund "the island\'s ferry" - R1.5 million, 20 000 trips...',
            "•  WE SHALL fund “the island’s ferry”—R1,5 million,  20,000 trips…",
            "* we shall fund ‘the island?s ferry’ – R1.5\u00a0million , 20000 trips. . .",
        ]
    )

    assert [other.probabilities for other in others] == [plain_prediction.probabilities] * 2


@pytest.mark.parametrize(
    "text",
    [
        "xq zzv plorp",
        "We shall.",
        "shall shall shall shall",
        "Ons sal die hawe vir al ons mense herstel",
        "12 34",
        "?!",
        "[Applause]",
    ],
)
def test_short_out_of_vocabulary_and_foreign_texts_are_not_confident(text, predictor, built_home):
    assert not predictor.predict(text)[0].is_confident
    assert not predictor.predict_passage(text).is_confident
    assert "not sure" in run_cli(built_home, "predict", text).stdout


def test_each_segment_of_a_passage_has_a_prediction(predictor):
    prediction = predictor.predict_passage(
        " ".join(
            synthetic_corpus.make_sentences("Quill", 0, 30) + synthetic_corpus.make_sentences("Tarn", 0, 10)
        )
    )

    assert prediction.speaker == "Quill"
    assert [part["speaker"] for part in prediction.stretches] == ["Quill"] * 3 + ["Tarn"]


@pytest.mark.parametrize("texts", [[], [""], [QUILL_SENTENCE, "  "], [None]])
def test_empty_input_raises_sona_error(texts, predictor):
    with pytest.raises(SonaError, match=r"no text|is empty"):
        predictor.predict(texts)


def test_prediction_imports_no_pipeline_libraries(built_home):
    predict = f"sona_assets.Predictor.load({str(built_home)!r}).predict('a')"
    script = f"import sys, sona_assets; {predict}; print(*sys.modules)"

    loaded_modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert "numpy" in loaded_modules
    assert not {"dagster", "evidently", "duckdb", "pandas", "sklearn", "scipy.optimize"} & set(loaded_modules)


def test_a_champion_of_another_version_is_refitted_not_unpickled(mutable_home, predictor):
    with ZipFile(mutable_home / "champion.zip") as saved_archive:
        members = {name: saved_archive.read(name) for name in saved_archive.namelist()}
    with ZipFile(mutable_home / "champion.zip", "w") as old_archive:
        assert "model.pickle.zst" in members
        for name, data in (members | {"version": b"older", "model.pickle.zst": b"unreadable"}).items():
            old_archive.writestr(name, data)

    assert Predictor.load(mutable_home).predict(QUILL_SENTENCE) == predictor.predict(QUILL_SENTENCE)
    assert ZipFile(mutable_home / "champion.zip").read("version") == members["version"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_standard_input_is_decoded_in_each_encoding(encoding, built_home):
    predictions = get_rows(
        built_home,
        "predict",
        "--file",
        "-",
        input=f"{QUILL_SENTENCE}\r\n\r\nThe café’s open…\r\n".encode(encoding),
    )

    assert [prediction["text"] for prediction in predictions] == [QUILL_SENTENCE, "The café’s open…"]


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx"])
def test_table_output_appends_prediction_columns(output, built_home, tmp_path):
    file = tmp_path / "in.csv"
    output_path = tmp_path / output
    file.write_text(f"id;speaker;Text\n007;me;{QUILL_SENTENCE}\n008;you;\n009;=1+1;{TARN_SENTENCE}\n")

    run_cli(built_home, "predict", "--file", file, "--output", output_path)

    table = read_table(output, output_path.read_bytes())
    assert table.columns[:5] == ["id", "speaker", "Text", "predicted_speaker", "confidence"]
    assert [(row[0], row[3]) for row in table.rows] == [("007", "Quill"), ("008", ""), ("009", "Tarn")]
    assert table.rows[2][1] == ("'=1+1" if output == "out.csv" else "=1+1")
    assert (
        "does not exist yet"
        in run_cli(
            built_home, "predict", "--file", file, "--output", output_path, expect_success=False
        ).output
    )
    assert len(list(csv.DictReader(StringIO(run_cli(built_home, "predict", "--file", file).stdout)))) == 3


def test_workbook_output_preserves_cell_types(built_home, tmp_path):
    cells = [
        12.5,
        7,
        datetime(2031, 2, 9),
        datetime(2031, 2, 9, 19, 30),
        True,
        "007",
        "{=1}",
        "We shall sail.",
    ]
    workbook = openpyxl.Workbook()
    for row in ([*"abcdefg", "text"], cells):
        workbook.active.append(row)
    workbook.save(tmp_path / "in.xlsx")

    run_cli(built_home, "predict", "--file", tmp_path / "in.xlsx", "--output", tmp_path / "out.xlsx")

    assert list(list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)[1][:8]) == cells


@pytest.mark.parametrize("flags", [[], ["--passage"]])
@pytest.mark.parametrize(
    ("name", "text"), [("a.rtf", "{\\rtf1 We shall sail.}"), ("a.js", "// We shall sail.")]
)
def test_an_unsupported_file_format_is_rejected(name, text, flags, built_home, tmp_path):
    (tmp_path / name).write_text(text)

    assert (
        "none of the formats"
        in run_cli(built_home, "predict", "--file", tmp_path / name, *flags, expect_success=False).stderr
    )
