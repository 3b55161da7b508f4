"""The jobs, the schedule and the sensors of one home."""

import json
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import dagster as dg

from sona_assets.defs.assets.corpus import check_inbox, check_sources
from sona_assets.defs.cached_asset import to_asset_key
from sona_assets.defs.runs import compute_retry_delay, fail_dead_runs, get_run_tags, is_busy, list_recent_runs
from sona_assets.errors import SonaError
from sona_assets.ingest import inbox
from sona_assets.ingest.known_addresses import is_fetch_enabled
from sona_assets.ingest.scraping.scraper import poll_sources
from sona_assets.modelling.registry import build_registry
from sona_assets.settings import load_settings
from sona_assets.storage.asset_records import CATALOG_ASSET, AssetRecords
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.state import HomeState
from sona_assets.versioning import compute_digest

_DATA_VERSION_TAG = "dagster/data_version"
_RECENT_EVENT_COUNT = 20
_TIMEZONE = "Africa/Johannesburg"
# Files that are added a few seconds apart are imported by one run.
_INBOX_DEBOUNCE_SECONDS = 15
# Dagster ends a sensor tick after 60 s, and then discards its cursor.
_POLL_TIMEOUT_SECONDS = 40
_BUSY_MESSAGE = "A run is in progress."

type _Evaluator = Callable[[dg.SensorEvaluationContext, Home], dg.SensorResult]


def build_automation(home: Home) -> dg.Definitions:
    tags = get_run_tags(home)
    refresh = dg.define_asset_job(
        "refresh",
        description="Fetch new addresses, and rebuild the assets whose inputs changed.",
        run_tags=tags,
    )
    publish = dg.define_asset_job(
        "publish",
        dg.AssetSelection.all() - dg.AssetSelection.assets(CATALOG_ASSET),
        description="Rebuild the assets whose inputs changed, without fetching.",
        run_tags=tags,
    )
    yearly_refresh = dg.ScheduleDefinition(
        name="yearly_refresh",
        job=refresh,
        cron_schedule="0 6 1 3 *",
        execution_timezone=_TIMEZONE,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Runs `refresh` on 1 March, in case `site_watch` missed the year's address.",
    )

    def build_sensor(name: str, evaluate: _Evaluator, job: Any, interval_seconds: int) -> dg.SensorDefinition:
        @dg.sensor(
            name=name,
            job=job,
            description=evaluate.__doc__,
            minimum_interval_seconds=interval_seconds,
            default_status=dg.DefaultSensorStatus.RUNNING,
        )
        def evaluate_tick(context: dg.SensorEvaluationContext) -> dg.SensorResult:
            try:
                return evaluate(context, home)
            except SonaError as error:  # for example an invalid sona.toml, which the next tick reads again
                return dg.SensorResult(skip_reason=str(error))

        return evaluate_tick

    sensors = [
        build_sensor("inbox_sensor", _evaluate_inbox, refresh, 5),
        build_sensor("publish_sensor", _evaluate_publication, publish, 5),
        build_sensor("site_watch", _evaluate_sources, refresh, 30),
    ]
    return dg.Definitions(jobs=[refresh, publish], schedules=[yearly_refresh], sensors=sensors)


def _evaluate_inbox(context: dg.SensorEvaluationContext, home: Home) -> dg.SensorResult:
    """Starts one run for the files in inbox/, once no file has been added for 15 seconds."""
    if not (files := inbox.list_pending_files(home)):
        return dg.SensorResult(skip_reason="The inbox is empty.")
    if is_busy(context.instance, home):
        return dg.SensorResult(skip_reason=_BUSY_MESSAGE)
    # Unlike mtime, ctime is reset by a move or copy.
    last_added_at = max(file.stat().st_ctime for file in files)
    if 0 <= time.time() - last_added_at < _INBOX_DEBOUNCE_SECONDS:
        return dg.SensorResult(skip_reason="Waiting for more files.")
    if delay := compute_retry_delay(context.instance, home, since=last_added_at):
        return dg.SensorResult(
            skip_reason=f"A run failed before it read these files. Retrying in {delay:.0f} s."
        )
    load_settings(home.path)
    return dg.SensorResult([dg.RunRequest()])


def _evaluate_publication(context: dg.SensorEvaluationContext, home: Home) -> dg.SensorResult:
    """Publishes after a partial, failed or killed run of this home, with that run's configuration."""
    instance = context.instance
    fail_dead_runs(instance, home)
    if is_busy(instance, home):
        return dg.SensorResult(skip_reason=_BUSY_MESSAGE)
    catalog = Catalog.read(home)
    inbox_check = check_inbox(home)
    cursor = compute_digest(inbox_check.description)
    events = _list_catalog_events(catalog) if _is_catalog_unreported(instance, catalog) else []
    if not events and cursor != context.cursor and catalog.documents:
        events = [_to_check_evaluation(inbox_check)]
    runs = [record.dagster_run for record in list_recent_runs(instance, home)]
    if reason := _find_skip_reason(instance, catalog, runs):
        return dg.SensorResult(skip_reason=reason, asset_events=events, cursor=cursor)
    if is_busy(instance, home):  # a run that was launched during this tick would count as a partial one
        return dg.SensorResult(skip_reason=_BUSY_MESSAGE)
    run_config: Any = runs[0].run_config
    config = dict(run_config.get("resources", {}).get("home", {}).get("config", {}))
    if config.get("grid") not in build_registry(home.path, load_settings(home.path)).grids:
        config.pop("grid", None)
    if runs[0].is_failure:  # `publish` omits `raw_scrape`, which would otherwise still show the failure
        events = _list_catalog_events(catalog)
    request = dg.RunRequest(run_config={"resources": {"home": {"config": config}}})
    return dg.SensorResult([request], asset_events=events, cursor=cursor)


def _find_skip_reason(
    instance: dg.DagsterInstance, catalog: Catalog, runs: list[dg.DagsterRun]
) -> str | None:
    home = catalog.home
    if not (runs and catalog.documents) or inbox.list_pending_files(home):
        return "Nothing is waiting to be published."
    if next((run.status for run in runs if not run.is_failure), None) == dg.DagsterRunStatus.CANCELED:
        return "A run was cancelled, so none is started until you start one."
    if runs[0].is_failure:
        delay = compute_retry_delay(instance, home)
        return f"The last run failed. Retrying in {delay:.0f} s." if delay else None
    # A catalog change by a command makes `report` stale only if the latest run materialised `raw_scrape`.
    is_stale = AssetRecords(home).find_stale(["report"], _find_catalog_version(instance, runs[0].run_id))
    return None if is_stale else "Nothing is waiting to be published."


def _evaluate_sources(context: dg.SensorEvaluationContext, home: Home) -> dg.SensorResult:
    """In `watch_months`, polls the sources, and starts a run for a new link or a changed page."""
    settings = load_settings(home.path)
    now = datetime.now(ZoneInfo(_TIMEZONE))
    if (
        settings.offline
        or not is_fetch_enabled(Catalog.read(home), settings)
        or now.month not in settings.watch_months
    ):
        return dg.SensorResult(skip_reason="This home does not watch the sources now.")
    error_state = HomeState(home).source_errors
    previous_errors = error_state.read() or []
    is_due = time.time() >= _parse_poll_time(context.cursor) + 60 * settings.watch_minutes
    if not is_due or is_busy(context.instance, home):
        return dg.SensorResult(skip_reason=" ".join(previous_errors) or "The next poll is not due yet.")
    cursor = json.dumps(time.time())
    try:
        links, errors = poll_sources(home, settings, _POLL_TIMEOUT_SECONDS)
    except TimeoutError:  # request a run, which has no such timeout
        links, errors = ["timeout"], previous_errors
    error_state.write(errors)
    # Errors are reported to the check `sources_answered`, which fails until the sources respond.
    events: list[Any] = [_to_check_evaluation(check_sources(home))] if errors or previous_errors else []
    if not links:
        reason = " ".join(errors) or "Nothing new is listed."
        return dg.SensorResult(skip_reason=reason, asset_events=events, cursor=cursor)
    # The run key includes the date, so a page that fails is retried once per day.
    return dg.SensorResult(
        [dg.RunRequest(run_key=compute_digest(links, now.date()))], asset_events=events, cursor=cursor
    )


def _parse_poll_time(cursor: str | None) -> float:
    """Return the timestamp in `cursor`, or 0 if it is missing or invalid."""
    try:
        return float(cursor or 0)
    except ValueError:
        return 0


def _is_catalog_unreported(instance: dg.DagsterInstance, catalog: Catalog) -> bool:
    """Return whether a command such as `sona add` changed `catalog` after its latest materialisation."""
    event = instance.get_latest_materialization_event(to_asset_key(CATALOG_ASSET))
    known_tags = (event and event.asset_materialization and event.asset_materialization.tags) or {}
    return bool(catalog.documents or catalog.removed) and known_tags.get(_DATA_VERSION_TAG) != catalog.version


def _list_catalog_events(catalog: Catalog) -> list[Any]:
    """Return a materialisation of `raw_scrape` with the version of `catalog`, and its check results."""
    metadata = {"dagster/row_count": len(catalog.documents)}
    tags = {_DATA_VERSION_TAG: catalog.version}
    # Dagster hides the check results of an earlier materialisation, so they are reported again.
    checks = check_inbox(catalog.home), check_sources(catalog.home)
    return [
        dg.AssetMaterialization(CATALOG_ASSET, "The stored catalog.", metadata, tags=tags),
        *map(_to_check_evaluation, checks),
    ]


def _find_catalog_version(instance: dg.DagsterInstance, run_id: str) -> str | None:
    """Return the version of the catalog that the run `run_id` materialised, or None if it did not."""
    for record in instance.fetch_materializations(
        to_asset_key(CATALOG_ASSET), limit=_RECENT_EVENT_COUNT
    ).records:
        if record.run_id == run_id and record.asset_materialization:
            return (record.asset_materialization.tags or {}).get(_DATA_VERSION_TAG)
    return None


def _to_check_evaluation(result: dg.AssetCheckResult) -> dg.AssetCheckEvaluation:
    return dg.AssetCheckEvaluation(
        asset_key=to_asset_key(CATALOG_ASSET),
        check_name=str(result.check_name),
        passed=result.passed,
        metadata=result.metadata,
        severity=result.severity,
        description=result.description,
    )
