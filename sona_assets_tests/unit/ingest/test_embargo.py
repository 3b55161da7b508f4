from datetime import date, timedelta
from io import BytesIO

import docx
import pytest

from sona_assets.ingest.drafts import read_single_speech
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets_tests.helpers.cli import run_cli
from sona_assets_tests.helpers.synthetic_corpus import make_body, make_title

TODAY = date.today()
BODY = make_body("Quill", 2031)
NOTICE = "EMBARGOED UNTIL DELIVERY"


def add_speech(home, first_line, day=TODAY, *flags, expect_success):
    path = home.parent / "speech.txt"
    path.write_text("\n\n".join([first_line, make_title("Quill", day.year), str(day), *BODY]))
    return run_cli(home, "add", path, *flags, expect_success=expect_success)


@pytest.mark.parametrize(
    "notice",
    [
        NOTICE,
        "Embargo: 19:00",
        "*** Strictly embargoed ***",
        "Check against delivery. Under embargo.",
        "Draft 7 (embargoed)",
        "DRAFT | EMBARGO",
        "This text is embargoed until the President has spoken.",
        "Not for publication before 19h00",
        "Under embargo until the President has spoken",
        "Check against delivery | Embargo 19h00",
        "Do not publish or broadcast before 7pm",
        "HOLD FOR RELEASE",
        "E M B A R G O E D",
    ],
)
def test_an_embargoed_text_is_not_stored_on_its_day(home, notice):
    result = add_speech(home, notice, expect_success=False)

    assert "--delivered" in result.stderr
    assert not any(home.glob("*/*.txt"))
    assert read_single_speech("speech.txt", (home.parent / "speech.txt").read_bytes()).titles[-1] == str(
        TODAY
    )


def test_an_embargoed_text_replaces_no_similar_speech_and_is_no_corpus(home, tmp_path):
    add_speech(home, "", date(2020, 2, 9), expect_success=True)
    (tmp_path / "turns.txt").write_text(f"{NOTICE}\n\n" + "\n\n".join(f"QUILL: {line}" for line in BODY))

    assert "--delivered" in add_speech(home, NOTICE, TODAY, "--replace", expect_success=False).stderr
    assert (
        NOTICE in run_cli(tmp_path / "other", "import", tmp_path / "turns.txt", expect_success=False).stderr
    )


@pytest.mark.parametrize(
    "line",
    [
        "Check against delivery",
        "Embargo: none",
        "THE ARMS EMBARGO",
        "We will lift the embargo on herring, and trade under an embargo of no kind.",
    ],
)
def test_other_uses_of_the_word_do_not_stop_an_import(home, line):
    add_speech(home, line, TODAY, "--date", TODAY, "--speaker", "Quill", expect_success=True)

    assert len(Catalog.read(Home(home)).documents) == 1


@pytest.mark.parametrize(("day", "flags"), [(TODAY - timedelta(1), []), (TODAY, ["--delivered"])])
def test_an_embargo_ends_with_its_day_or_with_delivery(home, day, flags):
    add_speech(home, NOTICE, day, *flags, expect_success=True)

    assert len(Catalog.read(Home(home)).documents) == 1


def test_a_notice_in_a_page_header_or_outside_an_article_counts(home, tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = NOTICE
    for line in BODY:
        document.add_paragraph(line)
    document.save(buffer := BytesIO())
    (tmp_path / "a.docx").write_bytes(buffer.getvalue())
    article = "".join(f"<p>{line}</p>" for line in BODY)
    (tmp_path / "a.html").write_text(f"<html><body><header>{NOTICE}</header><article>{article}</article>")

    for name in ("a.docx", "a.html"):
        result = run_cli(
            home, "add", tmp_path / name, "--speaker", "Quill", "--date", TODAY, expect_success=False
        )
        assert f'marked "{NOTICE}"' in result.stderr
