"""The checklist through the CLI, `Bench` and the web app, on a home that is already built."""

import csv
import re
import shutil
from datetime import date
from io import BytesIO

import openpyxl
import pytest

from sona_assets import Bench
from sona_assets_tests.helpers.checklists import edit_workbook, export_checklist, get_items_by_text
from sona_assets_tests.helpers.cli import create_web_client, get_rows, query_rows, run_cli
from sona_assets_tests.helpers.sample_homes import DROPPED_PROMISE, FIRST_PROMISE, REPEATED_PROMISE

SPEECH_ID = "2037-02-09-tarn"
COMMENT = '=1+1, "said" <b>Zoë</b>\n- second line'


@pytest.fixture
def home(brief_home, tmp_path):
    """A writable copy of the files of `brief_home` that a checklist reads."""
    (path := tmp_path / "home").mkdir()
    for name in ("catalog.json", "sona.duckdb"):
        shutil.copy(brief_home / name, path)
    return path


@pytest.fixture
def sheet(home, tmp_path):
    return export_checklist(home, tmp_path / "checklist.xlsx", 2037)


def import_checklist(home, path, *flags, expect_success=True):
    return run_cli(home, "promises", "--import", path, *flags, expect_success=expect_success).output


def test_every_commitment_is_listed_with_its_deadline_thread_and_later_mentions(home):
    rows = get_rows(home, "promises", 2037)
    item = get_items_by_text(home)[FIRST_PROMISE]

    commitments = query_rows(home, f"from commitments where speech_id = '{SPEECH_ID}'")
    assert [row["commitment_id"] for row in rows] == [row["commitment_id"] for row in commitments]
    assert (item["subject"], item["due_on"], item["status"]) == (
        "Sea Wall Agency",
        "2037-06-30",
        "not_assessed",
    )
    assert item["thread"] == "Sea Wall Agency"
    assert item["later_mentions"] == f'February 2038, promise: "{REPEATED_PROMISE}"'
    assert Bench(home).promises(2037).commitment_id.tolist() == [row["commitment_id"] for row in rows]


def test_filters_cover_every_speech_unless_one_is_named(home, sheet):
    edit_workbook(sheet, FIRST_PROMISE, status="Partly Kept")
    import_checklist(home, sheet)

    def list_texts(*arguments):
        return [row["text"] for row in get_rows(home, "promises", *arguments)]

    assert list_texts("--status", "partly kept") == [FIRST_PROMISE]
    assert list_texts(2038, "--status", "partly kept") == []
    assert list_texts(2037, "--due-by", "1 June 2037") == [DROPPED_PROMISE]
    assert FIRST_PROMISE not in list_texts("--topic", "education")
    assert "Education" in run_cli(home, "promises", "--topic", "gulls", expect_success=False).stderr


@pytest.mark.parametrize(
    ("separator", "encoding", "date_format"),
    [(",", "utf-8-sig", "%Y/%m/%d"), (";", "cp1252", "%d/%m/%Y"), ("\t", "utf-16", "%m/%d/%y")],
)
def test_a_csv_round_trips_as_excel_saves_it(home, sheet, tmp_path, separator, encoding, date_format):
    edit_workbook(sheet, DROPPED_PROMISE, comment=COMMENT)
    import_checklist(home, sheet)
    path = export_checklist(home, tmp_path / "checklist.csv", 2037)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = {row["text"]: row for row in csv.DictReader(file)}
    rows[FIRST_PROMISE] |= {"status": "IN PROGRESS", "assessed_on": "2038-03-04", "due_on": "2039-01-02"}
    with path.open("w", encoding=encoding, newline="") as file:
        file.write("Our checklist\r\n\r\n")
        writer = csv.DictWriter(file, ["Priority", *reversed(rows[FIRST_PROMISE])], delimiter=separator)
        writer.writeheader()
        for row in (rows[DROPPED_PROMISE], rows[FIRST_PROMISE]):
            days = {key: row[key] for key in ("said_on", "due_on", "assessed_on") if row[key]}
            writer.writerow(
                row | {key: format(date.fromisoformat(day), date_format) for key, day in days.items()}
            )

    output = import_checklist(home, path)

    items = get_items_by_text(home)
    assert "1 assessment saved" in output
    assert "not imported: Priority" in output
    assert [items[FIRST_PROMISE][key] for key in ("status", "assessed_on", "due_on")] == [
        "in_progress",
        "2038-03-04",
        "2039-01-02",
    ]
    assert (items[DROPPED_PROMISE]["comment"], items[DROPPED_PROMISE]["due_on"]) == (COMMENT, "2037-05-09")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"status": "mostly done"}, "'mostly done' is not a status"),
        ({"due_on": "soon"}, "is not a full date"),
        ({"commitment_id": "2037-other"}, "has no commitment"),
        ({"revision": "7"}, "was altered"),
    ],
)
def test_an_invalid_row_is_named_and_nothing_is_imported(home, sheet, cells, message):
    edit_workbook(sheet, FIRST_PROMISE, status="kept")
    edit_workbook(sheet, DROPPED_PROMISE, **cells)
    row_number = 2 + [row["text"] for row in get_rows(home, "promises", 2037)].index(DROPPED_PROMISE)

    output = import_checklist(home, sheet, expect_success=False)

    assert re.search(f"row {row_number}: .*{message}", output)
    assert not (home / "assessments.json").exists()


def test_a_text_beside_another_commitments_id_is_refused(home, sheet):
    items = get_items_by_text(home)
    for text, other in ((FIRST_PROMISE, DROPPED_PROMISE), (DROPPED_PROMISE, FIRST_PROMISE)):
        edit_workbook(sheet, text, commitment_id=items[other]["commitment_id"], status="kept")

    assert "only some columns were sorted" in import_checklist(home, sheet, expect_success=False)


def test_two_copies_merge_and_a_conflict_is_reported_and_kept(home, sheet, tmp_path):
    other = shutil.copy(sheet, tmp_path / "other.xlsx")
    edit_workbook(sheet, FIRST_PROMISE, status="kept", assessed_by="Ada")
    edit_workbook(sheet, DROPPED_PROMISE, status="broken", assessed_by="Ada")
    edit_workbook(other, FIRST_PROMISE, status="broken", comment="No office yet", assessed_by="Bo")
    edit_workbook(other, DROPPED_PROMISE, comment="Not tabled", assessed_by="Bo")

    import_checklist(home, sheet)
    for _ in range(2):
        assert "1 conflict" in import_checklist(home, other, expect_success=False)

    items = get_items_by_text(home)
    merged = [items[DROPPED_PROMISE][key] for key in ("status", "comment", "assessed_by")]
    assert merged == ["broken", "Not tabled", "Ada; Bo"]
    assert items[FIRST_PROMISE]["status"] == "kept"
    assert (
        items[FIRST_PROMISE]["note"] == 'Conflict: other.xlsx has the status broken, "No office yet", by Bo.'
    )
    assert sum(not row["is_applied"] for row in get_rows(home, "promises", 2037, "--history")) == 1
    import_checklist(home, other, "--overwrite")
    import_checklist(home, sheet)
    item = get_items_by_text(home)[FIRST_PROMISE]
    assert (item["status"], item["note"]) == ("broken", None)


def test_one_copy_can_be_edited_again_and_a_stale_copy_changes_nothing(home, sheet, tmp_path):
    stale = shutil.copy(sheet, tmp_path / "stale.xlsx")
    for status in ("in progress", "kept"):
        edit_workbook(sheet, FIRST_PROMISE, status=status)
        import_checklist(home, sheet)

    assert "0 assessments saved" in import_checklist(home, stale)
    assert [row["status"] for row in get_rows(home, "promises", 2037, "--history")] == ["in_progress", "kept"]
    assert get_items_by_text(home)[FIRST_PROMISE]["status"] == "kept"


def test_a_copy_that_replaces_an_imported_file_undoes_nothing(home, sheet, tmp_path):
    original = sheet.read_bytes()
    edit_workbook(sheet, FIRST_PROMISE, status="kept")
    import_checklist(home, sheet)
    sheet.write_bytes(original)

    assert "which is kept" in import_checklist(home, sheet)
    assert get_items_by_text(home)[FIRST_PROMISE]["status"] == "kept"


def test_a_checker_revises_their_own_assessment_from_another_file(home, sheet, tmp_path):
    edit_workbook(sheet, FIRST_PROMISE, status="in progress", assessed_by="Ada")
    revised = shutil.copy(sheet, tmp_path / "revised.xlsx")
    edit_workbook(revised, FIRST_PROMISE, status="kept")

    for path in (sheet, revised, shutil.copy(sheet, tmp_path / "old.xlsx")):
        import_checklist(home, path)

    assert get_items_by_text(home)[FIRST_PROMISE]["status"] == "kept"


def test_a_link_behind_a_cell_is_imported_and_an_overwritten_text_is_refused(home, sheet):
    book = openpyxl.load_workbook(sheet)
    cells = dict(zip((cell.value for cell in book.active[1]), book.active[2], strict=True))
    cells["source_url"].value, cells["source_url"].hyperlink = "The Gazette", "https://example.org/a"
    cells["comment"].value = "=1+1"
    book.save(sheet)
    import_checklist(home, sheet)
    item = get_items_by_text(home)[cells["text"].value]
    cells["text"].value = "A lighthouse for every island."
    book.save(sheet)

    assert (item["source_url"], item["comment"]) == ("The Gazette https://example.org/a", "=1+1")
    assert "row 2: its text is not" in import_checklist(home, sheet, expect_success=False)


def test_a_row_without_an_id_adds_a_commitment_once_and_a_deadline_can_be_removed(home, sheet):
    edit_workbook(sheet, "Loadshedding hit Ness", status="kept", due_on=date(2040, 1, 31))
    edit_workbook(sheet, DROPPED_PROMISE, due_on=None)

    assert "1 commitment added" in import_checklist(home, sheet)
    assert "0 commitments added" in import_checklist(home, sheet)
    items = get_items_by_text(home)
    added = items["Loadshedding hit Ness"]
    assert (added["speech_id"], added["status"], added["due_on"]) == (SPEECH_ID, "kept", "2040-01-31")
    assert query_rows(
        home, f"from sentences where sentence_id = '{added['sentence_id']}' and text like '%Ness%'"
    )
    assert items[DROPPED_PROMISE]["due_on"] is None


def test_a_damaged_log_is_reported_and_not_overwritten(home, sheet):
    (home / "assessments.json").write_text("{")

    assert "is damaged" in import_checklist(home, sheet, expect_success=False)
    assert (home / "assessments.json").read_text() == "{"


def test_the_web_form_saves_text_as_text_and_reports_a_concurrent_edit(home):
    client = create_web_client(home)
    url = f"/assessments/{get_items_by_text(home)[FIRST_PROMISE]['commitment_id']}"
    form = dict(re.findall(r'name="(token|revision|due_on)" value="(.*?)"', client.get(url).text))
    edit = {"status": "kept", "comment": COMMENT, "source_url": "javascript:alert(1)"}

    assert client.post(url, data=edit).status_code == 403
    page = client.post(url, data=form | edit).text
    conflict = client.post(url, data=form | {"status": "broken"})

    assert "&lt;b&gt;Zoë" in page
    assert "<p>javascript:alert(1)</p>" in page
    assert conflict.status_code == 409
    book = openpyxl.load_workbook(BytesIO(client.get(f"/promises/{SPEECH_ID}.xlsx").content))
    assert [cell.data_type for row in book.active for cell in row if cell.value == COMMENT] == ["s"]
    form |= dict(re.findall(r'name="(revision)" value="(.*?)"', conflict.text))
    client.post(url, data=form | edit)
    item = get_items_by_text(home)[FIRST_PROMISE]
    assert (item["status"], item["note"]) == ("kept", None)


def test_the_web_app_imports_a_sheet_and_adds_a_commitment(home, sheet):
    client = create_web_client(home)
    url = f"/promises/{SPEECH_ID}.html"
    form = dict(re.findall(r'name="(token|speech_id)" value="(.*?)"', client.get(url).text))
    edit_workbook(sheet, FIRST_PROMISE, status="not a promise")

    response = client.post(url, data=form, files={"file": (sheet.name, sheet.read_bytes())})
    client.post("/assessments/new", data=form | {"text": "A lighthouse for every island."})

    items = get_items_by_text(home)
    assert "1 assessment saved" in response.text
    assert items[FIRST_PROMISE]["status"] == "not_a_promise"
    assert items["A lighthouse for every island."]["note"] == "Added by a checker, and not in these words."
