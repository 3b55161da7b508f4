"""The brief of a text that no run has published, and the comparison of two editions."""

import shutil

import pytest

from sona_assets import Bench
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets_tests.helpers.cli import create_web_client, get_rows, run_cli
from sona_assets_tests.helpers.sample_homes import ANNOUNCEMENT, MILL_SENTENCES, REPEATED_PROMISE
from sona_assets_tests.helpers.synthetic_corpus import make_speech

NEW_PROMISE = "I am establishing a Fog Horn Authority with R9 billion by 2041."


def read_speech(home, year):
    catalog = Catalog.read(Home(home))
    return catalog.read_content(catalog.get_document(f"{year}-02-09-tarn"))


def list_items(rows):
    return [row for row in rows if row["section"] != "Notice"]


def list_file_versions(home):
    return {path: path.stat().st_mtime_ns for path in home.rglob("*")}


@pytest.fixture
def embargoed_file(tmp_path):
    path = tmp_path / "embargoed.txt"
    path.write_text(f"EMBARGOED UNTIL DELIVERY\n\n{make_speech('Tarn', 2999)}\n{NEW_PROMISE}\n\nI thank you.")
    return path


def test_the_brief_of_a_file_equals_the_one_that_a_run_publishes(brief_home, built_home, tmp_path):
    """The copy's stored analysis ends two speeches earlier, and the other home's has the speech itself."""
    home = shutil.copytree(built_home, tmp_path / "home")
    for year in (2037, 2038):
        (tmp_path / f"{year}.txt").write_text(read_speech(brief_home, year))
    run_cli(home, "add", tmp_path / "2037.txt")
    arguments = ["brief", "--words", 5_000]
    expected = list_items(get_rows(brief_home, *arguments))

    assert {"Announcements", "Promised again", "Deadline passed"} <= {row["section"] for row in expected}
    for other_home in (home, brief_home):
        assert list_items(get_rows(other_home, *arguments, "--file", tmp_path / "2038.txt")) == expected
    shutil.rmtree(home / "cache")
    assert list_items(get_rows(home, *arguments, "--file", tmp_path / "2038.txt")) == expected


def test_the_brief_of_a_file_names_its_embargo_and_stores_nothing(brief_home, embargoed_file, tmp_path):
    versions = list_file_versions(brief_home)

    rows = Bench(brief_home).brief(file=embargoed_file, against="Quill")
    response = create_web_client(brief_home).post(
        "/brief", files={"file": ("a.txt", embargoed_file.read_bytes())}
    )
    run_cli(brief_home, "brief", "--file", embargoed_file, "--output", tmp_path / "brief.html")

    assert rows.text[0].startswith("Under embargo")
    assert any(NEW_PROMISE in text for text in rows.text)
    assert "Fog Horn Authority" in response.text
    assert 'href="speeches/' not in (tmp_path / "brief.html").read_text()
    assert list_file_versions(brief_home) == versions


def test_decision_that_is_no_commitment_is_an_announcement(brief_home, tmp_path):
    decision = "Cabinet has approved a fuel subsidy of R7 billion for the ferries."
    path = tmp_path / "decision.txt"
    path.write_text(f"{make_speech('Tarn', 2999)}\n{decision}\n\nI thank you.")

    rows = get_rows(brief_home, "brief", "--file", path)

    assert f'"{decision}"' in [row["text"] for row in rows if row["section"] == "Announcements"]


def test_after_add_the_brief_is_of_the_new_speech(mutable_home, embargoed_file):
    run_cli(mutable_home, "add", embargoed_file, "--delivered")

    rows = get_rows(mutable_home, "brief")

    assert {row["speech_id"] for row in rows} == {"2999-02-09-tarn"}
    assert "sona run" in rows[0]["text"]
    assert "sona run" in run_cli(mutable_home, "promises").stderr
    assert "brief?speech=2999-02-09-tarn" in create_web_client(mutable_home).get("/").text
    assert "sona run" not in run_cli(mutable_home, "brief", 2036).stdout


def test_diff_lists_commitments_and_figures_first_and_marks_the_words(brief_home, tmp_path):
    old_mill, new_mill = MILL_SENTENCES[0], MILL_SENTENCES[0].replace("makes", "<i>sells</i>")
    figure = "Last year 4 000 gulls nested on the cliffs."
    promise = REPEATED_PROMISE.replace("R3", "R4")
    path = tmp_path / "delivered.txt"
    text = read_speech(brief_home, 2038).replace(old_mill, f"{new_mill}\n\n{figure}")
    path.write_text(text.replace(REPEATED_PROMISE, promise).replace(ANNOUNCEMENT, "[Applause.]"))

    rows = get_rows(brief_home, "diff", 2038, path)
    output = run_cli(brief_home, "diff", 2038, path).stdout
    files = {"new_file": (path.name, path.read_bytes())}
    page = create_web_client(brief_home).post("/diff", data={"old": "2038"}, files=files).text

    assert [(row["change_type"], row["old_text"], row["new_text"]) for row in rows] == [
        ("changed", REPEATED_PROMISE, promise),
        ("removed", ANNOUNCEMENT, None),
        ("added", None, figure),
        ("changed", old_mill, new_mill),
    ]
    assert "with [R4] billion" in output
    assert "Not listed: 1 difference" in output
    assert "<del>R3</del>" in page
    assert "<i>" not in page
    assert Bench(brief_home).diff(path, path).empty
    assert (
        "neither a file nor" in run_cli(brief_home, "diff", "missing.txt", path, expect_success=False).stderr
    )
