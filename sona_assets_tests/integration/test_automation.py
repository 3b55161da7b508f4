"""Tests of the schedule and the sensors, on a home's Dagster instance."""

import socket
import time

import dagster as dg
import pytest

from sona_assets.defs import automation
from sona_assets.defs.assets.corpus import check_inbox
from sona_assets.defs.builder import build_definitions
from sona_assets.defs.runs import get_run_tags
from sona_assets.storage.home import Home
from sona_assets_tests.conftest import QUICK_SETTINGS
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import run_cli
from sona_assets_tests.helpers.dagster import (
    get_failure_message,
    get_latest_check,
    materialize_assets,
    open_home_instance,
)

YEAR_ROUND_WATCH_SETTINGS = f"watch_months = {list(range(1, 13))}\nfetch = true\n"


@pytest.fixture
def tick(monkeypatch):
    """A function that evaluates a sensor `after` seconds from now, and records its events like the daemon."""

    def evaluate(home, sensor, after=0, cursor=None, definitions=None):
        now = time.time()
        definitions = definitions or build_definitions(Home(home))
        with open_home_instance(home) as instance, monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now + after)
            context = dg.build_sensor_context(instance, cursor, definitions=definitions)
            result = definitions.resolve_sensor_def(sensor).evaluate_tick(context)
            patch.undo()
            for event in result.asset_events:
                instance.report_runless_asset_event(event)
        return result

    return evaluate


def test_schedule_requests_a_refresh_on_the_first_of_march(home):
    definitions = build_definitions(Home(home))
    schedule = definitions.resolve_schedule_def("yearly_refresh")

    assert (schedule.job_name, schedule.cron_schedule) == ("refresh", "0 6 1 3 *")
    assert schedule.execution_timezone == "Africa/Johannesburg"
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING


def test_inbox_sensor_debounces_files_and_warns_until_a_refused_file_is_deleted(mutable_home, tick):
    (mutable_home / "inbox/bad.txt").write_text("Nobody said this, and on no day.")
    assert not tick(mutable_home, "inbox_sensor", after=10).run_requests
    (mutable_home / "inbox/good.txt").write_text(synthetic_corpus.make_speech("Tarn", 2037))
    assert len(tick(mutable_home, "inbox_sensor", after=16).run_requests) == 1

    for _ in range(2):
        materialize_assets(mutable_home, "raw_scrape")
    run_cli(mutable_home, "remove", "2031-02-09-quill")
    cursor = tick(mutable_home, "publish_sensor").cursor
    assert "bad.txt" in get_latest_check(mutable_home, "raw_scrape", "inbox_was_accepted").description

    (mutable_home / "inbox/refused/bad.txt").unlink()
    tick(mutable_home, "publish_sensor", cursor=cursor)
    assert get_latest_check(mutable_home, "raw_scrape", "inbox_was_accepted").passed


def test_an_added_speech_is_published_only_after_a_run_has_read_the_catalog(mutable_home, tick, tmp_path):
    assert materialize_assets(mutable_home, "raw_scrape", "speeches").success
    run_cli(mutable_home, "add", synthetic_corpus.write_speeches(tmp_path / "new", {2037: "Tarn"}))
    assert not tick(mutable_home, "publish_sensor").run_requests

    assert materialize_assets(mutable_home, "raw_scrape").success
    assert len(tick(mutable_home, "publish_sensor").run_requests) == 1


def test_a_run_that_is_launched_during_a_tick_is_not_published_again(mutable_home, tick, monkeypatch):
    def launch_run_and_check_inbox(home):
        with open_home_instance(mutable_home) as instance:
            job = build_definitions(home).resolve_job_def("refresh")
            instance.create_run_for_job(job, tags=get_run_tags(home))
        return check_inbox(home)

    (mutable_home / "cache/assets/report.json").unlink()
    assert materialize_assets(mutable_home, "raw_scrape").success
    assert tick(mutable_home, "publish_sensor").run_requests

    monkeypatch.setattr(automation, "check_inbox", launch_run_and_check_inbox)
    assert not tick(mutable_home, "publish_sensor").run_requests


def test_a_bad_file_in_an_empty_home_is_named(home):
    (home / "inbox").mkdir()
    (home / "inbox/bad.txt").write_text("Nobody said this, and on no day.")

    assert "holds no speeches" in get_failure_message(materialize_assets(home, "raw_scrape"))
    assert "bad.txt" in get_latest_check(home, "raw_scrape", "inbox_was_accepted").description


def test_failed_run_is_retried_with_exponential_backoff(mutable_home, tick):
    def is_retried(after):
        return bool(tick(mutable_home, "publish_sensor", after).run_requests)

    assert not is_retried(0)
    (mutable_home / "inbox/new.txt").write_text(synthetic_corpus.make_speech("Tarn", 2037))
    (mutable_home / "cache/assets/dataset.json").unlink()
    assert not materialize_assets(mutable_home, "raw_scrape", "fits/xgboost").success
    assert [is_retried(20), is_retried(31)] == [False, True]
    assert not materialize_assets(mutable_home, "fits/xgboost").success
    assert [is_retried(31), is_retried(61)] == [False, True]


def test_source_check_fails_until_the_site_responds(mutable_home, site, tick):
    (mutable_home / "sona.toml").write_text(YEAR_ROUND_WATCH_SETTINGS)
    site.pages["/state-nation-address"] = [(403, {}, ""), "<html><body><a href='/'>Home</a></body></html>"]

    cursor = tick(mutable_home, "site_watch").cursor
    assert "403" in tick(mutable_home, "site_watch", 30, cursor).skip_message
    assert "403" in get_latest_check(mutable_home, "raw_scrape", "sources_answered").description
    tick(mutable_home, "site_watch", 4 * 3600, cursor)
    assert "403" not in str(get_latest_check(mutable_home, "raw_scrape", "sources_answered").description)


def test_watch_polls_only_in_watch_months(home, site, tick):
    (home / "sona.toml").write_text("watch_months = []")

    assert not tick(home, "site_watch").run_requests
    assert site.requests == []


def test_retry_keeps_the_configuration_of_the_failed_run(mutable_home, tick):
    (mutable_home / "cache/assets/dataset.json").unlink()
    assert not materialize_assets(mutable_home, "fits/xgboost", grid="default", seed=1).success

    (request,) = tick(mutable_home, "publish_sensor", after=31).run_requests

    config = request.run_config["resources"]["home"]["config"]
    assert (config["grid"], config["seed"]) == ("default", 1)


def test_sensors_survive_an_invalid_settings_file_and_the_run_that_it_failed(mutable_home, tick):
    (mutable_home / "sona.toml").write_text("grid = ")
    definitions = build_definitions(Home(mutable_home))
    with open_home_instance(mutable_home) as instance:
        result = definitions.resolve_job_def("refresh").execute_in_process(
            instance=instance, raise_on_error=False
        )
    assert not result.success

    for sensor in ("publish_sensor", "site_watch"):
        assert "not valid TOML" in tick(mutable_home, sensor, after=31, definitions=definitions).skip_message
    (mutable_home / "sona.toml").write_text(QUICK_SETTINGS)
    retry = tick(mutable_home, "publish_sensor", after=31, definitions=definitions)
    assert len(retry.run_requests) == 1
    assert isinstance(retry.asset_events[0], dg.AssetMaterialization)


def test_watch_neither_retries_nor_waits_for_a_busy_site(mutable_home, site, tick):
    (mutable_home / "sona.toml").write_text(YEAR_ROUND_WATCH_SETTINGS)
    site.pages["/state-nation-address"] = (503, {"Retry-After": "100"}, "")

    result = tick(mutable_home, "site_watch")

    assert site.get_statuses("/state-nation-address") == [503]
    assert "503" in result.skip_message
    assert result.cursor


def test_watch_requests_a_run_after_a_poll_timeout(mutable_home, site, tick, monkeypatch):
    (mutable_home / "sona.toml").write_text(YEAR_ROUND_WATCH_SETTINGS)
    monkeypatch.setattr(automation, "_POLL_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        monkeypatch.setenv("SONA_SITE_URL", f"http://127.0.0.1:{silent_server.getsockname()[1]}")
        result = tick(mutable_home, "site_watch")

    assert len(result.run_requests) == 1
    assert result.cursor
