"""Tests of `sona ui` with a real browser, web server and daemon."""

import subprocess

from sona_assets.storage.home import Home
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import build_command, query_rows, run_cli, start_server, wait_until
from sona_assets_tests.helpers.dagster import list_runs, open_home_instance
from sona_assets_tests.helpers.graphql_client import DagsterClient
from sona_assets_tests.helpers.mock_site import NEW_MARKUP, render_listing, render_speech_page
from sona_assets_tests.integration.test_automation import YEAR_ROUND_WATCH_SETTINGS


def open_link(browser_page, link):
    with browser_page.context.expect_page() as page_event:
        browser_page.get_by_role("link", name=link).first.click()
    return page_event.value


def test_a_user_builds_changes_and_reads_a_home_in_the_ui(home, speech_directory, browser_page, tmp_path):
    run_cli(home, "add", speech_directory)
    with open_home_instance(home) as instance, start_server(home, "ui", "--offline") as url:
        browser_page.goto(f"{url}/asset-groups")
        browser_page.get_by_role("button", name="Materialize all").click(timeout=60_000, modifiers=["Shift"])
        for line in ("grid: quick", "seed: 0", "offline: true"):
            browser_page.get_by_text(line).wait_for()
        browser_page.get_by_role("dialog").get_by_role("button", name="Materialize").click()
        # Playwright processes the page's requests only during one of its own wait calls.
        wait_until(lambda: browser_page.wait_for_timeout(1_000) or list_runs(instance))
        # The run's page must show the run's completion without a reload.
        browser_page.goto(f"{url}/runs/{instance.get_runs()[0].run_id}?logs=type%3ARUN_SUCCESS")
        browser_page.get_by_text("Finished execution of run").wait_for(timeout=300_000)
        client = DagsterClient(url)
        assert len(query_rows(home, "from leaderboard")) == 12
        assert (client.list_unsynced(), client.list_unsuccessful_checks()) == (set(), set())

        browser_page.goto(f"{url}/assets/report")
        open_link(browser_page, "/index.html").get_by_text("Telling speakers apart").wait_for()
        browser_page.goto(f"{url}/assets/drift")
        open_link(browser_page, "/drift/2036").get_by_text("Style change").first.wait_for()

        run_cli(home, "add", synthetic_corpus.write_speeches(tmp_path / "new", {2037: "Tarn"}))
        wait_until(lambda: "speeches" in client.list_unsynced())
        browser_page.goto(f"{url}/assets/speeches")
        browser_page.get_by_text("Unsynced").wait_for(timeout=60_000)
        browser_page.get_by_role("button", name="Materialize").first.click()
        browser_page.get_by_text("Launched run").wait_for(timeout=60_000)
        browser_page.context.close()
        wait_until(lambda: list_runs(instance)[-1] == ("publish", "SUCCESS"), 300)
        assert len(query_rows(home, "from speeches")) == 7
        assert client.list_unsynced() == set()

    browser_page.errors.clear()  # Dagster's UI logs errors of its own


def test_the_daemon_finishes_a_killed_arrival_and_starts_one_run_for_a_new_link(mutable_home, site):
    (mutable_home / "inbox/new.txt").write_text(synthetic_corpus.make_speech("Tarn", 2037))
    killed_process = subprocess.Popen(build_command(mutable_home, "run", "--offline"))
    wait_until((mutable_home / "inbox/done/new.txt").exists)
    killed_process.kill()
    killed_process.wait()
    assert not Home(mutable_home).is_running()
    (mutable_home / "sona.toml").write_text(
        (mutable_home / "sona.toml").read_text() + YEAR_ROUND_WATCH_SETTINGS + "watch_minutes = 0"
    )
    site.pages["/state-nation-address"] = render_listing({"/a": "2038 State of the Nation Address"})
    site.pages["/a"] = render_speech_page(NEW_MARKUP, "Tarn", 2038)

    with open_home_instance(mutable_home) as instance:
        assert list_runs(instance)[1:] == [("refresh", "STARTED")]
        with start_server(mutable_home, "ui"):
            wait_until(lambda: list_runs(instance)[-1][1] == "SUCCESS", 300)
        assert [status for _, status in list_runs(instance)] == ["SUCCESS", "FAILURE", "SUCCESS"]
    assert (
        len(query_rows(mutable_home, "from drift where speech_id > '2037' and report_path is not null")) == 2
    )
