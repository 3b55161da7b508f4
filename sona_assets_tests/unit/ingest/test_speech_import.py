import re
import textwrap
from datetime import date

import pytest

from sona_assets.ingest.collection import collect_speeches
from sona_assets.ingest.speakers import Term
from sona_assets.settings import load_settings
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.text.segmentation.sentences import split_speech
from sona_assets_tests.helpers import file_builders, mock_site, synthetic_corpus
from sona_assets_tests.helpers.cli import run_cli

TEXT = synthetic_corpus.make_speech("Quill", 2031)
LINES = TEXT.strip().split("\n\n")
SENTENCES = [*synthetic_corpus.make_sentences("Quill", 2031), "I thank you."]
WRAPPED_LINES = LINES[:4] + textwrap.wrap(" ".join(SENTENCES), 90)
UNDATED_TEXT = "\n".join(LINES[2:])
VALID_FILES = {
    "windows.TXT": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "unicode.txt": TEXT.encode("utf-16"),
    "notes.md": f"---\nlayout: post\n---\n# {TEXT.replace('ferry', '**ferry**')}".encode("utf-8-sig"),
    "old.html": mock_site.render_speech_page(mock_site.OLD_MARKUP, "Quill", 2031, lines=LINES[2:]).encode(),
    "new.htm": mock_site.render_speech_page(mock_site.NEW_MARKUP, "Quill", 2031, lines=LINES[2:]).encode(
        "utf-16"
    ),
    "unknown.html": mock_site.render_speech_page(
        mock_site.UNKNOWN_MARKUP, "Quill", 2031, lines=LINES[2:]
    ).encode(),
    "printed.pdf": file_builders.build_pdf(
        [
            [*WRAPPED_LINES[start : start + 20], f"Island Gazette {start}"]
            for start in range(0, len(WRAPPED_LINES), 20)
        ]
    ),
    "2031-02-09_Quill.srt": file_builders.build_subtitles(textwrap.wrap(" ".join(SENTENCES), 40), "srt"),
    "letter.docx": file_builders.build_docx(LINES),
    "pack.zip": file_builders.build_zip({"a/speech.txt": TEXT, "__MACOSX/a/._speech.txt": b"\0"}),
    "rows.csv": f'President;Date;Speech\r\nQuill;9 Feb 2031;"{UNDATED_TEXT}"\r\n'.encode(),
}
INVALID_FILES = {
    "undated.txt": (UNDATED_TEXT.encode(), "--date YYYY-MM-DD"),
    "ambiguous.txt": (f"01/02/2031\n{UNDATED_TEXT}".encode(), "--date 2031-01-02 or --date 2031-02-01"),
    "nameless.txt": (f"9 February 2031\n{UNDATED_TEXT}".encode(), "--speaker NAME"),
    "venue.txt": (f"Mandela Bay, 9 February 2031\n{UNDATED_TEXT}".encode(), "--speaker NAME"),
    "translated.txt": (
        b"9 February 2031\n" + b"Ons sal die hawe vir al ons mense herstel. " * 9,
        "not in English",
    ),
    "rich.rtf": (b"{\\rtf1 " + TEXT.encode() + b"}", "none of the formats"),
    "rich.txt": (b"{\\rtf1 " + TEXT.encode() + b"}", "none of the formats"),
    "notes.py": (b'"""' + TEXT.encode() + b'"""', "none of the formats"),
    "script.txt": (
        b"// 9 February 2031\n// We use this on the front page.\nfunction go(a) {\n}\n",
        "none of the",
    ),
    "style": (b"/* 9 February 2031 */\nbody {\n  margin: 0;\n}\n", "none of the formats"),
    "others.txt": (
        f"{LINES[0]}\n{LINES[1]}\nLUNE: We sail.\nOSK: We stay.".encode(),
        "turns are by LUNE, OSK",
    ),
    "scan.pdf": (file_builders.build_pdf([[]]), "scan without text"),
    "empty.txt": (b"", "no text"),
    "photo.png": (b"\x89PNG\r\n\x1a\n\0\0", "none of the formats"),
    "cut.docx": (file_builders.build_docx(LINES)[:900], "cannot be read as a Word document"),
    "escape.zip": (file_builders.build_zip({"../outside.txt": TEXT}), "points outside"),
    "nested.zip": (file_builders.build_zip({"inner.zip": VALID_FILES["pack.zip"]}), "zip inside a zip"),
}


def list_documents(home):
    return Catalog.read(Home(home)).sorted_documents


def add_file(home, name, data, *flags, expect_success=True):
    file = home.parent / name
    file.write_bytes(data.encode() if isinstance(data, str) else data)
    return run_cli(home, "add", file, *flags, expect_success=expect_success).output


@pytest.mark.parametrize("name", VALID_FILES)
def test_every_format_yields_the_same_speech(name, home):
    add_file(home, name, VALID_FILES[name])

    (document,) = list_documents(home)
    text = Catalog.read(Home(home)).read_content(document)
    assert document.speech_id == "2031-02-09-quill"
    assert [row.text for row in split_speech(text) if row.kind == "body"] == SENTENCES
    assert (home / "originals" / document.original).read_bytes() == VALID_FILES[name]


@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_file_is_rejected_and_other_files_are_imported(name, home, tmp_path):
    data, reason = INVALID_FILES[name]
    directory = synthetic_corpus.write_speeches(tmp_path / "folder", {2034: "Tarn"})
    (directory / f"0-{name}").write_bytes(data)

    assert reason in run_cli(home, "add", directory, expect_success=False).stderr
    assert [document.speaker for document in list_documents(home)] == ["Tarn"]


def test_flags_supply_a_missing_date_and_speaker(home):
    add_file(home, "a.txt", UNDATED_TEXT, "--date", "9 Feb 2031", "--speaker", "Noor  Vesper")

    assert [(d.speaker, d.delivered_on) for d in list_documents(home)] == [("Noor Vesper", "2031-02-09")]


def test_a_url_is_added_like_a_file(home, site):
    site.pages["/a"] = mock_site.render_speech_page(mock_site.NEW_MARKUP, "Quill", 2031)

    assert (
        "returned status 404"
        in run_cli(home, "add", f"{site.url}/gone", f"{site.url}/a", expect_success=False).output
    )
    assert [document.source for document in list_documents(home)] == [f"{site.url}/a"]


def test_near_duplicate_is_skipped_without_replace(home):
    add_file(home, "a.txt", TEXT)
    revised_text = UNDATED_TEXT.replace(SENTENCES[3], "Good evening to you all at home.").replace("\n", " ")

    assert "already here" in add_file(
        home, "b.txt", revised_text, "--speaker", "Tarn", "--date", "2040-01-01"
    )
    assert [document.source for document in list_documents(home)] == ["a.txt"]
    add_file(home, "b.txt", revised_text, "--replace")
    assert [(d.speech_id, d.source) for d in list_documents(home)] == [("2031-02-09-quill", "b.txt")]
    assert len(list((home / "originals").iterdir())) == 2


@pytest.fixture
def terms(monkeypatch):
    """Patch the terms of office: Quill until 2030, then Tarn, with a known address on 9 February 2031."""
    custom_terms = [
        Term("Quill", "Ada Quill", date(2020, 1, 1), date(2030, 1, 1), is_open=False),
        Term("Tarn", "Ada Tarn", date(2030, 1, 1), date(2032, 1, 1), is_open=False),
    ]
    for module in ("speech_metadata", "known_addresses"):
        monkeypatch.setattr(f"sona_assets.ingest.{module}.load_terms_of_office", lambda: custom_terms)
    monkeypatch.setattr(
        "sona_assets.ingest.speech_metadata.read_reference_table", lambda _: [{"delivered_on": "2031-02-09"}]
    )


@pytest.mark.parametrize(
    ("heading", "speaker"),
    [
        ("9 February 2031", "Tarn"),
        ("State of the Nation Address\n3 June 2031", "Tarn"),
        ("State of the Nation Address by President Ada Quill\n3 June 2031", "Tarn"),
        ("State of the Nation Address by President Ivo Lune\n9 February 2031", "Lune"),
        ("Remarks by Ada Quill\n9 February 2031", "Quill"),
        ("Budget vote: Minister Ivo Lune\n3 June 2031", "Lune"),
        ("9 February 2031\nAddress by Deputy President Ivo Lune", "Lune"),
        ("3 June 2031", None),
        ("Remarks at the gala\n9 February 2031", None),
        ("Debate on the State of the Nation Address\n16 February 2031", None),
    ],
)
def test_terms_of_office_apply_only_to_addresses(heading, speaker, home, terms):
    output = add_file(home, "a.txt", f"{heading}\n{UNDATED_TEXT}", expect_success=bool(speaker))

    assert [document.speaker for document in list_documents(home)] == ([speaker] if speaker else [])
    assert ("new speaker" in output) == (speaker == "Lune")
    assert speaker or "--speaker NAME" in output


def test_add_accepts_column_flags(home):
    table = f'who,when,said\n"Lune, Ivo",01/02/2031,"{UNDATED_TEXT}"'

    assert "--text-column" in add_file(home, "a.csv", table, expect_success=False)
    add_file(
        home,
        "a.csv",
        table,
        "--text-column=said",
        "--label-column=who",
        "--date-column=when",
        "--date-order=mdy",
    )
    assert [(d.speaker, d.delivered_on) for d in list_documents(home)] == [("Lune, Ivo", "2031-01-02")]


def test_speaker_overruled_by_the_terms_of_office_is_reported_and_stored(home, terms):
    assert "Corrected" in add_file(home, "a.txt", TEXT)
    assert [(document.named_speaker, document.speaker) for document in list_documents(home)] == [
        ("Quill", "Tarn")
    ]


def test_reimporting_an_original_fixes_a_speaker_inferred_from_the_date(home, terms):
    text = f"Budget vote: Minister Ivo Lune\n3 June 2031\n{UNDATED_TEXT}"
    add_file(home, "a.txt", text, "--speaker", "Tarn")
    catalog = home / "catalog.json"
    catalog.write_text(catalog.read_text().replace('"flag"', '"term of office"'))

    assert "it says Lune, 2031-06-03, and the stored one Tarn" in add_file(home, "a.txt", text)
    run_cli(home, "add", home / "originals", "--replace")
    assert [document.speech_id for document in list_documents(home)] == ["2031-06-03-lune"]


def test_replace_keeps_an_unrelated_speech_of_that_day(home):
    for name, sentence in (("a.txt", "We shall mend the nets."), ("b.txt", "The ferry sails at noon.")):
        add_file(
            home,
            name,
            f"Address by President Ada Quill to the Guild of Pilots\n9 February 2031\n{sentence}",
            "--replace",
        )

    assert sorted(document.source for document in list_documents(home)) == ["a.txt", "b.txt"]


@pytest.mark.parametrize(
    "part", [" ".join(SENTENCES[20:30]), TEXT[: len(TEXT) * 9 // 10]], ids=["excerpt", "cut short"]
)
def test_partial_text_does_not_replace_the_full_text(part, home):
    add_file(home, "a.txt", TEXT)

    output = add_file(home, "b.txt", part, "--replace")

    assert re.search(
        rf"It has \d+ spoken words, and the stored text {len(' '.join(SENTENCES).split())}", output
    )
    assert [document.source for document in list_documents(home)] == ["a.txt"]


def test_replaced_version_can_be_restored(home):
    add_file(home, "a.txt", TEXT)
    output = add_file(home, "b.txt", TEXT.replace("ferry", "barge"), "--replace")

    run_cli(home, "add", home / re.search(r"stays in (\S+)\.", output)[1], "--replace")

    assert Catalog.read(Home(home)).read_content(list_documents(home)[0]) == TEXT


@pytest.mark.parametrize("fraction", [0.04, 0.4, 0.97])
def test_truncated_text_is_replaced_by_the_full_text(fraction, home):
    add_file(home, "a.txt", TEXT[: int(fraction * len(TEXT))])

    assert "Completed" in add_file(home, "a.txt", TEXT)
    assert [Catalog.read(Home(home)).read_content(document) for document in list_documents(home)] == [TEXT]


def test_saved_page_is_archived_with_its_asset_directory(home, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    (home / "inbox/page_files").mkdir(parents=True)
    (home / "inbox/page_files/notes.txt").write_text(synthetic_corpus.make_speech("Tarn", 2040))
    (home / "inbox/page.html").write_bytes(VALID_FILES["old.html"])

    for _ in range(2):
        collect_speeches(Home(home), load_settings(home))

    assert [document.source for document in list_documents(home)] == ["page.html"]
    assert (home / "inbox/done/page_files/notes.txt").exists()


def test_longer_text_with_another_date_does_not_replace(home):
    add_file(home, "a.txt", TEXT[:2_000])

    assert "labels conflict" in add_file(home, "b.txt", TEXT.replace("9 February", "20 June"))
    assert [document.source for document in list_documents(home)] == ["a.txt"]


def test_full_text_replaces_both_stored_halves(home):
    for name, sentences in (("a.txt", SENTENCES[:30]), ("b.txt", SENTENCES[30:]), ("whole.txt", SENTENCES)):
        add_file(home, name, "\n".join([*LINES[:2], *sentences]), "--replace")

    assert [document.source for document in list_documents(home)] == ["whole.txt"]
