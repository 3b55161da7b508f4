"""Query the Dagster runs that are tagged with one home. Other runs are never read or changed."""

import time
from collections.abc import Sequence
from itertools import takewhile

import dagster as dg

from sona_assets.storage.home import Home

_Status = dg.DagsterRunStatus
# By run status: the timeout for a run that neither holds the home's lock nor logs an event.
_GRACE_SECONDS = {_Status.STARTING: 120, _Status.NOT_STARTED: 120, _Status.STARTED: 20, _Status.CANCELING: 20}
_FIRST_RETRY_SECONDS = 30
_MAX_RETRY_SECONDS = 6 * 3600
_RECENT_RUN_COUNT = 20


def get_run_tags(home: Home) -> dict[str, str]:
    """Return the tags that identify a run of `home`."""
    return {"sona/home": str(home.path)}


def list_recent_runs(instance: dg.DagsterInstance, home: Home) -> Sequence[dg.RunRecord]:
    """Return the latest runs of `home`, newest first."""
    return instance.get_run_records(dg.RunsFilter(tags=get_run_tags(home)), limit=_RECENT_RUN_COUNT)


def is_busy(instance: dg.DagsterInstance, home: Home) -> bool:
    return home.is_running() or bool(_list_runs(instance, home, [_Status.QUEUED, *_GRACE_SECONDS]))


def fail_dead_runs(instance: dg.DagsterInstance, home: Home) -> None:
    """Mark the runs of `home` whose process has died as failed.

    A live run holds the home's lock or waits for it, and the system releases the lock even after `kill -9`.
    """
    if home.is_running():
        return
    for record in _list_runs(instance, home, list(_GRACE_SECONDS)):
        run = record.dagster_run
        events = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
        last_activity = max([record.update_timestamp.timestamp(), *(event.timestamp for event in events)])
        if time.time() - last_activity > _GRACE_SECONDS[run.status]:
            instance.report_run_failed(run, "The process that ran it has exited.")


def compute_retry_delay(instance: dg.DagsterInstance, home: Home, since: float = 0) -> float:
    """Return the seconds until the next retry. Each consecutive failure after `since` doubles the delay."""
    recent = (run for run in list_recent_runs(instance, home) if run.create_timestamp.timestamp() > since)
    failures = list(takewhile(lambda record: record.dagster_run.is_failure, recent))
    if not failures:
        return 0
    delay = min(_FIRST_RETRY_SECONDS * 2 ** (len(failures) - 1), _MAX_RETRY_SECONDS)
    return max(0, failures[0].update_timestamp.timestamp() + delay - time.time())


def _list_runs(instance: dg.DagsterInstance, home: Home, statuses: list[_Status]) -> Sequence[dg.RunRecord]:
    return instance.get_run_records(dg.RunsFilter(statuses=statuses, tags=get_run_tags(home)))
