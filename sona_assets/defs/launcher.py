"""Launches a run on a home's Dagster instance from the CLI, and reports its warnings and failures."""

from dataclasses import dataclass, field
from typing import Any

import dagster as dg
from sqlalchemy.exc import DatabaseError

from sona_assets.defs.assets.plugin_checks import PLUGIN_CHECK_NAME
from sona_assets.defs.builder import build_definitions
from sona_assets.defs.cached_asset import to_asset_key
from sona_assets.defs.progress import get_step_name
from sona_assets.defs.runs import get_run_tags
from sona_assets.errors import SonaError
from sona_assets.ingest.scraping.results import ScrapeResult
from sona_assets.modelling.registry import build_registry
from sona_assets.settings import load_settings
from sona_assets.storage.home import Home

_INTERRUPT_ERROR_NAMES = ("KeyboardInterrupt", "DagsterExecutionInterruptedError")
_CLI_TAGS = {"sona/launcher": "cli"}


@dataclass
class RunReport:
    """The outcome of a run. `failures` can list errors in the user's plugins or SQL even if `is_success`."""

    is_success: bool
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def launch_run(
    home: Home,
    asset_names: list[str] | None = None,
    scrape_result: ScrapeResult | None = None,
    **overrides: Any,
) -> RunReport:
    """Run the job `refresh`, or only `asset_names`, in this process. The caller holds the home's run lock.

    `scrape_result` is the caller's recent scrape, which the run reuses. Each truthy value in `overrides`
    replaces the home's setting of that name for this run.
    """
    try:
        return _build_report(
            _execute_job(
                home, asset_names, scrape_result, {name: value for name, value in overrides.items() if value}
            )
        )
    except DatabaseError as error:
        raise SonaError(
            f"Dagster cannot write its records in {home.dagster}: {error.orig}. "
            "Is the disk full? If the directory is damaged, delete it."
        ) from error


def _execute_job(
    home: Home, asset_names: list[str] | None, scrape_result: ScrapeResult | None, overrides: dict[str, Any]
) -> dg.ExecuteInProcessResult:
    config = {
        "resources": {"home": {"config": overrides}},
        "loggers": {"terminal": {}},
    }
    settings = load_settings(home.path, **overrides)
    build_registry(home.path, settings).expand_grid(settings.grid)  # a clearer error than Dagster's
    tags = get_run_tags(home) | _CLI_TAGS
    with open_instance(home) as instance:
        # The caller holds the run lock, so no other command's run can be alive.
        for killed_run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED], tags=tags)):
            instance.report_run_failed(killed_run, "The process that ran it was killed.")
        job = build_definitions(home, scrape_result).resolve_job_def("refresh")
        selection = [to_asset_key(name) for name in asset_names] if asset_names else None
        return job.execute_in_process(
            config, instance, raise_on_error=False, asset_selection=selection, tags=tags
        )


def open_instance(home: Home) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(home.create_dagster_directory()))


def _build_report(result: dg.ExecuteInProcessResult) -> RunReport:
    report = RunReport(result.success)
    for check in result.get_asset_check_evaluations():
        # `own_code_ran` reports the same plugin errors.
        if check.passed or check.check_name == PLUGIN_CHECK_NAME:
            continue
        if check.severity == dg.AssetCheckSeverity.ERROR:
            report.failures.append(str(check.description))
        else:
            report.warnings.append(f"{check.description} [{check.check_name}]")
    for event in result.all_events:
        if event.is_step_failure or event.is_resource_init_failure:
            report.failures += _describe_failure(event)
    report.failures = list(dict.fromkeys(report.failures)) or ([] if result.success else ["The run failed."])
    return report


def _describe_failure(event: dg.DagsterEvent) -> list[str]:
    """Return the message of a `SonaError` in `event` unchanged, or any other error with its step's name."""
    data: Any = event.event_specific_data
    if failure := getattr(data, "user_failure_data", None):
        return [failure.description]
    if (error := data.error) is None:
        return [str(event.message)]
    while error.cause and error.cls_name not in (SonaError.__name__, *_INTERRUPT_ERROR_NAMES):
        error = error.cause
    if error.cls_name in _INTERRUPT_ERROR_NAMES:
        raise KeyboardInterrupt
    if error.cls_name == "DagsterAssetCheckFailedError":  # the check's description has the cause
        return []
    if error.cls_name == SonaError.__name__:
        return [error.message.strip().partition(": ")[2]]
    return [f"The step {get_step_name(event)} failed: {error.message.strip().splitlines()[0]}"]
