import pytest
from xlsxwriter import Workbook

from sona_assets.errors import SonaError
from sona_assets.formats.tables import ColumnOptions
from sona_assets.ingest.batch_import import import_corpus, load_batch_rows
from sona_assets.modelling import PROTOCOLS
from sona_assets.modelling.evaluation.splits import Dataset, make_folds
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import run_cli
from sona_assets_tests.helpers.file_builders import build_sentences, build_zip, write_csv


def test_directory_per_label_is_split_into_sentences(home, tmp_path):
    for name in synthetic_corpus.STYLES:
        (tmp_path / "in" / name).mkdir(parents=True)
        (tmp_path / "in" / name / "a.txt").write_text(
            " ".join(synthetic_corpus.make_sentences(name, 0, 5)), "utf-16"
        )

    assert "Quill 5, Tarn 5, Vesper 5" in run_cli(home, "import", tmp_path / "in", "--split-sentences").output


def test_speeches_and_imported_rows_cannot_share_a_home(home, speech_directory, tmp_path):
    file = write_csv(tmp_path / "a.csv", [("text", "label"), *synthetic_corpus.make_labelled_rows()])
    speech_home = tmp_path / "speech_home"
    run_cli(home, "import", file)
    run_cli(speech_home, "add", speech_directory)

    for arguments in ((speech_home, "import", file), (home, "add", speech_directory), (home, "demo")):
        assert "do not mix" in run_cli(*arguments, expect_success=False).output


def read_stored_rows(home):
    catalog = Catalog.read(Home(home))
    return [
        (row.text, row.label) for document in catalog.documents for row in load_batch_rows(catalog, document)
    ]


ROWS = [
    (text, "Quill") for text in ("Mend the nets.", "Paint the boats.", "Light the pier.", "Nobody asked us.")
]
ROWS += [(text, "Tarn") for text in ("You said so before.", "It never happened.", "Where is the money?")]
CORRECTED_ROWS = [*ROWS[:3], (ROWS[3][0], "Tarn"), *ROWS[4:]]


@pytest.mark.parametrize("correction", [CORRECTED_ROWS, CORRECTED_ROWS[3:5]], ids=["whole", "part"])
def test_label_conflict_is_reported_and_corrected_by_replace(correction, home, tmp_path):
    run_cli(home, "import", write_csv(tmp_path / "a.csv", [("text", "label"), *ROWS]))
    second = write_csv(tmp_path / "b.csv", [("text", "label"), *correction])

    assert "Quill was stored, and this file says Tarn" in run_cli(home, "import", second).output
    run_cli(home, "import", second, "--replace")

    modelled_sentences = build_sentences(home).query("is_modelled")
    assert list(zip(modelled_sentences.text, modelled_sentences.speaker, strict=True)) == CORRECTED_ROWS


def test_one_text_under_two_labels_is_reported(home, tmp_path):
    file = write_csv(tmp_path / "a.csv", [("text", "label"), *ROWS, ("mend the nets", "Tarn")])

    assert "'Mend the nets.' (Quill and Tarn)" in run_cli(home, "import", file).output


@pytest.mark.parametrize(("column", "expected"), [("speaker", 2), ("label", 4)])
def test_name_variants_are_merged_only_in_a_speaker_column(column, expected, home, tmp_path):
    names = ["Ada Quill", "Ms Quill", "Quill, A.", "Ivo Tarn"]
    file = write_csv(tmp_path / "a.csv", [("text", column), *((f"Point {name}.", name) for name in names)])

    assert f"with {expected} labels" in run_cli(home, "import", file).output


TURNS = [("Is the ferry in?", "Noor"), ("Not yet. Note: it is late", "Ivo"), ("Then we wait", "Noor")]
CHATS = {
    "android.txt": "13/02/2031, 20:00 - Noor created this group\n13/02/2031, 20:00 - Noor: Is the ferry in?\n"
    "13/02/2031, 20:01 - Ivo: Not yet.\nNote: it is late\n13/02/2031, 20:02 - Ivo: <Media omitted>\n"
    "14/02/2031, 08:00 - Noor: Then we wait\n",
    "iphone.txt": "[2/13/31, 8:00:01\u202fPM] Noor: Is the ferry in?\r\n"
    "[2/13/31, 8:01:10\u202fPM] Ivo: Not yet.\n"
    "Note: it is late\r\n\u200e[2/13/31, 8:02:00\u202fPM] Ivo: \u200eimage omitted\r\n"
    "[2/14/31, 8:00:00\u202fAM] Noor: Then we wait \u200e<This message was edited>\r\n",
    "plain.txt": "Transcript\n\nNoor: Is the ferry in?\nIvo: Not yet. Note: it is late\nNoor: Then we wait\n",
    "timed.txt": "Noor (00:01):\nIs the ferry in?\n\nIvo: (00:05)\nNot yet.\n\nNote: it is late\n\n"
    "[00:00:09] Noor: Then we wait\n",
    "voices.vtt": "WEBVTT\n\nNOTE by hand\n\nfirst\n00:01.000 --> 00:02.000\n"
    "<v Noor>Is the <i>ferry</i> in?\n\n"
    "00:02.000 --> 00:03.000\n<v Ivo>Not yet. Note: it\n\n00:03.000 --> 00:04.000\n<v Ivo>is late\n\n"
    "00:04.000 --> 00:05.000\n<v Noor>Then we wait\n",
}


@pytest.mark.parametrize("name", [*CHATS, "chat.zip"])
def test_chat_or_transcript_yields_one_row_per_turn(name, home, tmp_path):
    data = (
        CHATS[name].encode()
        if name in CHATS
        else build_zip({"_chat.txt": CHATS["iphone.txt"], "a.jpg": b"\0"})
    )
    (tmp_path / name).write_bytes(data)

    output = run_cli(home, "import", tmp_path / name).output

    assert read_stored_rows(home) == TURNS
    assert ("notices" in output) == (name in ("android.txt", "iphone.txt", "chat.zip"))


def test_directory_without_subdirectories_is_rejected_with_a_hint(home, speech_directory):
    assert (
        "speeches0/LABEL/2031.txt" in run_cli(home, "import", speech_directory, expect_success=False).output
    )


def test_a_file_of_corrected_labels_keeps_the_groups(home, tmp_path):
    run_cli(
        home,
        "import",
        write_csv(tmp_path / "a.csv", [("text", "label", "group"), *((*row, "g") for row in ROWS)]),
    )
    run_cli(home, "import", write_csv(tmp_path / "b.csv", [("text", "label"), *CORRECTED_ROWS]), "--replace")

    catalog = Catalog.read(Home(home))
    assert [row[:3] for row in load_batch_rows(catalog, catalog.documents[0])] == [
        (*row, "g") for row in CORRECTED_ROWS
    ]


def test_a_cumulative_export_stores_only_its_new_rows(home, tmp_path):
    first = [*ROWS, ("Yes.", "Tarn")]
    second = [("Yes.", "Quill"), ("Yes.", "Tarn"), ("The tide is out.", "Quill")]
    third = [("The tide is in.", "Tarn")]
    for index, table in enumerate([first, first + second, first + second + third]):
        path = write_csv(tmp_path / f"{index}.csv", [("text", "label"), *table])
        output = run_cli(home, "import", path).output

    assert "Skipped 11 rows" in output
    assert read_stored_rows(home) == first + second + third
    run_cli(home, "import", path, "--replace")
    assert read_stored_rows(home) == first + second + third


def test_a_row_that_recurs_in_an_unrelated_file_or_on_another_date_is_stored(home, tmp_path):
    tables = [
        [(*row, "2024-01-15") for row in ROWS],
        [(*row, "2024-01-22") for row in ROWS],
        [(*ROWS[0], "2024-01-15"), ("The tide is out.", "Tarn", "2024-01-15")],
    ]
    for index, table in enumerate(tables):
        run_cli(home, "import", write_csv(tmp_path / f"{index}.csv", [("text", "label", "date"), *table]))

    assert read_stored_rows(home) == [row[:2] for table in tables for row in table]


def test_a_hidden_sheet_is_omitted_with_a_message(home, tmp_path):
    with Workbook(tmp_path / "a.xlsx") as book:
        for name, row in (("Final", ROWS[0]), ("Draft", ROWS[1])):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ("text", "label"))
            sheet.write_row(1, 0, row)
        sheet.hide()

    assert "hidden sheet 'Draft'" in run_cli(home, "import", tmp_path / "a.xlsx").output
    assert read_stored_rows(home) == ROWS[:1]


def test_split_sentences_separates_unspaced_sentences_but_not_links(home, tmp_path):
    sentences = ["We paid R1.5 million.", "It sank!", "I saw it at https://example.org/news.Item today."]
    table = [("text", "label"), ("".join(sentences[:2]) + " " + sentences[2], "Quill")]

    run_cli(home, "import", write_csv(tmp_path / "a.csv", table), "--split-sentences")

    assert [text for text, _ in read_stored_rows(home)] == sentences


@pytest.mark.parametrize("group_column", ["group", "unused"])
def test_every_protocol_keeps_the_sentences_of_a_row_together(group_column, home, tmp_path):
    table = [
        (" ".join(f"Town {index} has {k} boats." for k in range(4)), index % 2, index % 5)
        for index in range(30)
    ]
    path = write_csv(tmp_path / "a.csv", [("text", "label", group_column), *table])
    run_cli(home, "import", path, "--split-sentences")
    dataset = Dataset.from_sentences(build_sentences(home))

    for fold in (fold for protocol in PROTOCOLS for fold in make_folds(protocol, dataset, 0)):
        parts = (fold.train, fold.validation, fold.test)
        towns = [{dataset.texts[index].split()[1] for index in part} for part in parts]
        assert all(towns)
        assert sum(map(len, towns)) == 30


def test_group_ids_are_canonicalised_across_batches(home, tmp_path):
    for name, row_count, suffix in (("a.csv", 4, ""), ("b.csv", 6, ".0")):
        table = [(f"Boat {index} has sailed.", "Quill", f"{index % 2}{suffix}") for index in range(row_count)]
        run_cli(home, "import", write_csv(tmp_path / name, [("text", "label", "group"), *table]))

    assert list(build_sentences(home).group_id) == ["0", "1"] * 3


@pytest.mark.parametrize("replace_flags", [[], ["--replace"]])
@pytest.mark.parametrize(
    ("first_flags", "second_flags"), [([], ["--split-sentences"]), (["--split-sentences"], [])]
)
def test_a_reexport_must_be_split_like_its_batch(first_flags, second_flags, replace_flags, home, tmp_path):
    table = [
        ("text", "label"),
        *((f"Boat {index} sank.Crew {index} swam home.", "Quill") for index in range(6)),
    ]
    first_path, second_path = write_csv(tmp_path / "a.csv", table[:5]), write_csv(tmp_path / "b.csv", table)
    run_cli(home, "import", first_path, *first_flags)
    stored_rows = read_stored_rows(home)

    with pytest.raises(SonaError, match=r"repeats batch-001.*--split-sentences"):
        import_corpus(Home(home), second_path, ColumnOptions(), bool(second_flags), bool(replace_flags))
    assert read_stored_rows(home) == stored_rows

    run_cli(home, "import", first_path, "--replace", *second_flags)
    run_cli(home, "import", second_path, *second_flags)
    assert len(read_stored_rows(home)) == (12 if second_flags else 6)
