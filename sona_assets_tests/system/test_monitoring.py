"""Tests of alerts over several runs, and of drift reports in a browser."""

import json

import httpx2

from sona_assets.monitoring.alerts import get_report_path
from sona_assets.monitoring.evidently_workspace import PROJECT_ID
from sona_assets.reporting.drift_pages import write_drift_page, write_drift_pages
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.home import Home
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.browser import measure_contrast
from sona_assets_tests.helpers.cli import get_rows, query_rows, run_cli, start_server

MARKUP = "We shall print </script><b>x</b> on every ferry ticket."


def run_with_new_speech(home, text):
    (home / "inbox" / "new.txt").write_text(text)
    return run_cli(home, "run")


def test_a_new_president_raises_one_alert_that_survives_a_webhook_outage(mutable_home, site, monkeypatch):
    monkeypatch.setenv("SONA_OFFLINE", "true")
    monkeypatch.setenv("SONA_WEBHOOK_URL", f"{site.url}/secret")
    site.pages["/secret"] = [(302, {"Location": "/"}, ""), "ok"]

    first = run_with_new_speech(mutable_home, synthetic_corpus.make_speech("Vesper", 2037)).output
    for _ in range(2):
        run_cli(mutable_home, "run")

    assert "[no_drift_alert]" in first
    assert "does not know Vesper" in first
    assert "webhook did not accept" in first
    assert "secret" not in first
    assert site.get_statuses("/secret") == [302, 200]
    assert json.loads(site.posts[-1])["speech_id"] == "2037-02-09-vesper"
    assert (
        "It could not predict Vesper"
        in (mutable_home / "reports/speeches/2037-02-09-vesper.html").read_text()
    )


def test_a_quarantined_speech_is_reported_and_not_modelled_until_accepted(mutable_home, site, monkeypatch):
    monkeypatch.setenv("SONA_OFFLINE", "true")
    monkeypatch.setenv("SONA_WEBHOOK_URL", f"{site.url}/hook")
    site.pages["/hook"] = "ok"
    champion = (mutable_home / "champion.zip").read_bytes()

    outputs = [
        run_with_new_speech(mutable_home, synthetic_corpus.make_speech("Tarn", 2037)[:-40]).output,
        run_cli(mutable_home, "run").output,
    ]

    assert (mutable_home / "champion.zip").read_bytes() == champion
    brief = run_cli(mutable_home, "brief").stdout
    page = (mutable_home / "reports/speeches/2037-02-09-tarn.html").read_text()
    for text in (*outputs, " ".join(brief.split()[:20]), page, json.loads(site.posts[0])["text"]):
        assert "This text is held in quarantine (cut short)" in text
    assert "[arrivals_are_sound]" in outputs[0]

    run_cli(mutable_home, "accept", "2037-02-09-tarn")
    assert "is held" not in run_cli(mutable_home, "run").output
    assert (mutable_home / "champion.zip").read_bytes() != champion
    assert query_rows(mutable_home, "select speech_id from successions") == [{"speech_id": "2037-02-09-tarn"}]


def test_a_drift_report_fits_a_phone_and_escapes_markup(mutable_home, browser_page):
    home = Home(mutable_home)
    store = AssetStore(home)
    measurements = store.load_value(store.get_record("measurements"))
    measurements.descriptors.table["text"] = MARKUP
    measurements.descriptors.table["kind"] = "footer"
    get_report_path(home, "2036-02-09-tarn").unlink()

    browser_page.set_viewport_size({"width": 390, "height": 800})
    browser_page.goto(write_drift_page(home, measurements, "2036-02-09-tarn").as_uri())

    browser_page.get_by_text(MARKUP).first.wait_for()
    assert browser_page.locator("b").count() == 0
    assert browser_page.title().startswith("No alert: Tarn, 9 February 2036")
    assert browser_page.evaluate("document.documentElement.scrollWidth") == 390
    browser_page.get_by_role("tab", name="Tests").click()
    browser_page.get_by_text("Style change: Less or Equal").wait_for()
    # Every line is a footer, which exceeds the threshold for boilerplate but raises no alert.
    assert browser_page.get_by_text("WARNING", exact=True).count() == 1
    assert browser_page.get_by_text("FAIL", exact=True).count() == 0


def test_a_past_alert_has_a_linked_report_that_is_legible_in_both_colour_schemes(built_home, browser_page):
    browser_page.goto((built_home / "reports/index.html").as_uri())
    browser_page.get_by_role("row", name="9 February 2034").get_by_role("link", name="Drift report").click()
    browser_page.get_by_role("tab", name="Tests").click()
    browser_page.get_by_text("FAIL", exact=True).wait_for()

    assert browser_page.title().startswith("Alert: Tarn, 9 February 2034")
    for colour_scheme in ("light", "dark"):
        browser_page.emulate_media(color_scheme=colour_scheme)
        assert measure_contrast(browser_page, ".sona :is(h1, .raised, .lede, .tag, td)") >= 4.5


def test_current_drift_reports_are_not_rendered_again(mutable_home):
    home = Home(mutable_home)
    store = AssetStore(home)
    mtimes = {path: path.stat().st_mtime_ns for path in home.reports.glob("drift/*")}

    paths = write_drift_pages(home, store.load_value(store.get_record("measurements")), [])

    assert list(paths) == ["2034-02-09-tarn", "2036-02-09-tarn"]
    assert {path: path.stat().st_mtime_ns for path in paths.values()} == mtimes


def test_evidently_serves_a_dashboard_and_a_snapshot_per_speech(
    mutable_home, tmp_path, monkeypatch, browser_page
):
    (tmp_path / "litestar.py").write_text("raise SystemExit(1)")  # the server must not import this file
    monkeypatch.chdir(tmp_path)
    with start_server(mutable_home, "evidently") as url:
        (project,) = httpx2.get(f"{url}/api/projects").json()
        snapshots = httpx2.get(f"{url}/api/projects/{project['id']}/snapshots").json()
        browser_page.goto(url)
        for legend in ("Style change", "Topic change", "Accuracy", "confidence", "tone", "page furniture"):
            browser_page.get_by_text(legend, exact=True).wait_for()

    assert len(snapshots) == 5
    assert [snapshot["name"] for snapshot in snapshots if "alert" in snapshot["tags"]] == ["2034-02-09-tarn"]
    assert max(file.stat().st_size for file in mutable_home.glob("evidently/*/snapshots/*")) < 50_000


def test_an_open_dashboard_shows_a_new_one_sentence_speech_and_links_to_full_reports(
    mutable_home, browser_page
):
    with start_server(mutable_home, "evidently") as url:
        reports_url = f"{url}/projects/{PROJECT_ID}/reports"
        browser_page.goto(reports_url)
        browser_page.get_by_text("2036-02-09-tarn").first.wait_for()
        snapshot_times = {
            path: path.stat().st_mtime_ns for path in mutable_home.glob("evidently/*/snapshots/*")
        }

        run_with_new_speech(
            mutable_home, f"{synthetic_corpus.make_title('Tarn', 2037)}\n9 February 2037\n{MARKUP}"
        )
        browser_page.reload()
        browser_page.get_by_text("2037-02-09-tarn").first.wait_for()

        # The run rendered the report of the quarantined speech, but not that of 2035, which has no alert.
        assert not (mutable_home / "reports/drift/2035-02-09-tarn.html").exists()
        for speech_id, title in (
            ("2037-02-09-tarn", "Alert (held in quarantine): Tarn"),
            ("2035-02-09-tarn", "No alert: Tarn"),
        ):
            browser_page.goto(reports_url)
            browser_page.get_by_role("row", name=speech_id).get_by_role("link", name="View").click()
            browser_page.get_by_role("link", name="Open the full drift report").click(timeout=120_000)
            browser_page.get_by_role("heading", name=title).wait_for()
        browser_page.get_by_role("link", name="Back to the brief").click()
        assert "Tarn, 9 February 2035" in browser_page.title()
        assert httpx2.get(f"{url}/sona/drift/unknown.html").status_code == 404
        assert httpx2.get(f"{url}/sona/index.html", headers={"Host": "example.org"}).status_code == 400

    (row,) = query_rows(mutable_home, "from drift where speech_id like '2037%'")
    assert "too short to judge" in row["reason"]
    assert "</script><b>" not in (mutable_home / row["report_path"]).read_text()
    assert {claim["section"] for claim in get_rows(mutable_home, "brief")} == {"Warning", "Overview"}
    assert len(snapshot_times) == 5
    assert {path: path.stat().st_mtime_ns for path in snapshot_times} == snapshot_times


def test_a_brief_neither_quotes_nor_compares_with_a_quarantined_speech(mutable_home):
    promise = "We will establish a Lighthouse Commission by December 2037."
    for year, ending in ((2037, "It is necessary to"), (2038, "I thank you.")):
        text = synthetic_corpus.make_speech("Tarn", year).replace("I thank you.", f"{promise}\n\n{ending}")
        (mutable_home / f"inbox/{year}.txt").write_text(text)
    run_cli(mutable_home, "run")

    brief = get_rows(mutable_home, "brief", "2038")

    assert query_rows(
        mutable_home, "select year(delivered_on) as year from speeches where held_because is not null"
    ) == [{"year": 2037}]
    assert [key for line in brief for key in line["sentence_ids"] if key.startswith("2037")] == []
    assert "Held text of 9 February 2037 is in quarantine" in " ".join(line["text"] for line in brief)
    assert query_rows(mutable_home, "select earlier_speeches from speech_stats where speech_id > '2038'") == [
        {"earlier_speeches": 6}
    ]
    assert query_rows(mutable_home, "from recycled_sentences where earlier_sentence_id like '2037%'") == []
    assert (
        "only held speeches"
        in run_cli(mutable_home, "brief", "2038", "--against", "2037", expect_success=False).stderr
    )
