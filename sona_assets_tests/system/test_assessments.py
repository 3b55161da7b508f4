"""Assessments through a corrected edition, a new address and a killed run."""

import shutil

from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets_tests.helpers.checklists import edit_workbook, export_checklist, get_items_by_text
from sona_assets_tests.helpers.cli import query_rows, run_cli, wait_until
from sona_assets_tests.helpers.processes import shares_the_fork_server, start_command
from sona_assets_tests.helpers.sample_homes import DROPPED_PROMISE, FIRST_PROMISE, RECYCLED_PROMISE
from sona_assets_tests.helpers.synthetic_corpus import make_speech

CORRECTED_PROMISE = FIRST_PROMISE.replace("R2 billion", "R2.4 billion")
INSERTED_PROMISE = "We will open a Herring Research Institute, and will hire 90 divers by May 2037."
ADDED_TEXT = "Loadshedding hit Wick and its fog technology."


@shares_the_fork_server
def test_every_assessment_stays_on_its_promise(brief_home, tmp_path):
    home = shutil.copytree(brief_home, tmp_path / "home")
    sheet = export_checklist(home, tmp_path / "first.xlsx", 2037)
    late_sheet = export_checklist(home, tmp_path / "late.xlsx", 2037)
    edit_workbook(sheet, FIRST_PROMISE, status="Kept", comment="Opened in May")
    edit_workbook(sheet, DROPPED_PROMISE, status="broken")
    edit_workbook(sheet, ADDED_TEXT, status="in progress")
    edit_workbook(late_sheet, FIRST_PROMISE, source_url="https://example.org/wall")
    run_cli(home, "promises", "--import", sheet)
    ids = {text: item["commitment_id"] for text, item in get_items_by_text(home).items()}

    catalog = Catalog.read(Home(home))
    text = catalog.read_content(catalog.get_document("2037-02-09-tarn")).replace(DROPPED_PROMISE, "")
    text = text.replace(RECYCLED_PROMISE, f"{INSERTED_PROMISE}\n\n{RECYCLED_PROMISE}")
    (tmp_path / "2037.txt").write_text(text.replace(FIRST_PROMISE, CORRECTED_PROMISE))
    run_cli(home, "add", tmp_path / "2037.txt", "--replace", "--date", "2037-02-10")
    (home / "inbox/2039.txt").write_text(make_speech("Tarn", 2039))
    record = home / "cache/assets/commitments.json"
    recorded_at = record.stat().st_mtime_ns
    process = start_command(home, "run")
    wait_until(lambda: any(path.stat().st_mtime_ns > recorded_at for path in record.parent.glob(record.name)))
    process.kill()
    process.join()
    assert get_items_by_text(home)[FIRST_PROMISE]["status"] == "kept"
    output = run_cli(home, "run").output
    run_cli(home, "promises", "--import", late_sheet)

    items = get_items_by_text(home)
    published = query_rows(home, "from assessments")
    assert {row["text"]: (row["commitment_id"], row["status"], row["is_matched"]) for row in published} == {
        CORRECTED_PROMISE: (ids[FIRST_PROMISE], "kept", True),
        DROPPED_PROMISE: (ids[DROPPED_PROMISE], "broken", False),
        ADDED_TEXT: (ids[ADDED_TEXT], "in_progress", True),
    }
    assert {row["speech_id"] for row in published} == {"2037-02-10-tarn"}
    assert items[INSERTED_PROMISE]["status"] == "not_assessed"
    corrected = items[CORRECTED_PROMISE]
    assert (corrected["comment"], corrected["source_url"]) == ("Opened in May", "https://example.org/wall")
    assert f"The assessment of {ids[DROPPED_PROMISE]}" in output
    assert "Opened in May" in (home / "reports/promises/2037-02-10-tarn.html").read_text()
    assert query_rows(home, "select max(year(delivered_on)) as year from speeches") == [{"year": 2039}]
