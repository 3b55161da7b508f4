"""The monitoring assets: drift, the model's accuracy on each speech, and alerts."""

from collections import Counter
from typing import Any

import dagster as dg
import pandas as pd
import pyarrow as pa

from sona_assets.defs.cached_asset import AssetContext, cached_asset, convert_errors_to_failures
from sona_assets.defs.metadata import (
    build_report_link,
    build_skipped_result,
    build_warning_result,
    get_reports_url,
)
from sona_assets.defs.resources import HOME_RESOURCE, RunContext
from sona_assets.errors import SonaError
from sona_assets.modelling.inference.champion import ServingChampion
from sona_assets.modelling.registry import list_component_symbols
from sona_assets.monitoring import backtesting
from sona_assets.monitoring.alerts import detect_new_speeches, send_alerts
from sona_assets.monitoring.backtesting import PreviousChampion, SpeechPredictions, build_succession_rows
from sona_assets.monitoring.drift import DriftResult, detect_drift
from sona_assets.monitoring.evidently_workspace import write_workspace
from sona_assets.monitoring.measurements import (
    Measurements,
    SentenceDescriptors,
    build_attributions_table,
    build_drift_rows,
    build_measure_rows,
    measure_speeches,
)
from sona_assets.monitoring.stylometry import build_speeches
from sona_assets.reporting.drift_pages import write_drift_pages
from sona_assets.storage.asset_store import OutputFiles
from sona_assets.storage.cache import Cache
from sona_assets.storage.parquet import open_tables
from sona_assets.storage.state import (
    ChampionScores,
    RequestedReports,
    SeenSpeeches,
    StateDirectory,
    StateFile,
    SuccessionHistory,
)
from sona_assets.storage.warehouse import PublishedWarehouse
from sona_assets.text.word_tables import select_prose
from sona_assets.versioning import compute_code_version, get_product_version

_NO_REFERENCE_MESSAGE = "No speech has an earlier one to be compared with."


@cached_asset(group_name="monitoring")
def verdicts(
    context: AssetContext, speeches: pd.DataFrame, sentences: pd.DataFrame, topic_airtime: pd.DataFrame
) -> dict[str, DriftResult]:
    """The drift test of each speech after the first: its scores, thresholds and explanation."""
    results = detect_drift(
        build_speeches(speeches, select_prose(sentences), topic_airtime), Cache(context.run.home.cache)
    )
    context.metadata |= {
        "speeches": len(results),
        "alerts": sum(result.is_alert for result in results.values()),
    }
    return results


@cached_asset(group_name="monitoring", extra_code=compute_code_version(*backtesting.PROXY_MODEL_SYMBOLS))
def proxy_model_scores(
    context: AssetContext, speeches: pd.DataFrame, sentences: pd.DataFrame
) -> dict[str, SpeechPredictions]:
    """Predictions by a linear SVM trained on earlier speeches, for speeches that no champion scores."""
    prose = select_prose(sentences)
    run = context.run
    scores = backtesting.predict_with_proxy_model(
        build_speeches(speeches, prose), prose, Cache(run.home.cache), run.workers
    )
    context.metadata["speeches"] = len(scores)
    return scores


@cached_asset(group_name="monitoring", extra_code=compute_code_version(*list_component_symbols()))
def model_scores(
    context: AssetContext,
    speeches: pd.DataFrame,
    sentences: pd.DataFrame,
    proxy_model_scores: dict[str, SpeechPredictions],
    recipe: str | None,
    serving_champion: ServingChampion,
    champion_scores: StateDirectory[ChampionScores],
) -> dict[str, SpeechPredictions]:
    """Each speech's predictions by a model not trained on it. The serving champion predicts new speeches."""
    prose = select_prose(sentences)
    ordered_speeches = build_speeches(speeches, prose)
    scores = backtesting.predict_with_serving_champion(ordered_speeches, serving_champion, champion_scores)
    if recipe:
        backtest_spec = backtesting.select_refit_spec(list(scores), recipe, champion_scores)
        scores = (
            backtesting.predict_with_refitted_spec(
                ordered_speeches, set(scores), prose, backtest_spec, context.run.home
            )
            | scores
        )
    scores = proxy_model_scores | scores
    context.metadata |= Counter(speech_scores.scored_by for speech_scores in scores.values())
    return scores


@cached_asset(group_name="monitoring")
def successions(
    context: AssetContext,
    model_scores: dict[str, SpeechPredictions],
    served: pd.DataFrame,
    predictions: pd.DataFrame,
    sentences: pd.DataFrame,
    serving_champion: ServingChampion,
    published_warehouse: PublishedWarehouse,
    succession_history: StateFile[SuccessionHistory],
) -> pa.Table:
    scored_ids = sorted(
        speech_id
        for speech_id, scores in model_scores.items()
        if scores.scored_by == backtesting.SCORED_BY_CHAMPION
    )
    previous_champion = PreviousChampion(serving_champion.list_speech_ids(), published_warehouse)
    return pa.Table.from_pylist(
        build_succession_rows(
            scored_ids, served, predictions, sentences, previous_champion, succession_history
        )
    )


@cached_asset(group_name="monitoring", deps=["staging/descriptors"])
def measurements(
    context: AssetContext,
    speeches: pd.DataFrame,
    sentences: pd.DataFrame,
    verdicts: dict[str, DriftResult],
    model_scores: dict[str, SpeechPredictions],
) -> Measurements:
    """Evidently's metrics and tests for each speech, from which the drift tables and reports are made."""
    lines = SentenceDescriptors.from_tables(
        sentences, context.load_input("staging/descriptors"), model_scores
    )
    results = measure_speeches(speeches, lines, verdicts, Cache(context.run.home.cache))
    context.metadata["speeches"] = len(results.by_speech)
    return results


@cached_asset(
    group_name="monitoring",
    deps=["successions"],
    cache_key=lambda run: (get_product_version(), get_reports_url(run)),
    kinds={"html"},
)
def drift_reports(
    context: AssetContext,
    measurements: Measurements,
    seen_speeches: StateFile[SeenSpeeches],
    requested_reports: StateFile[RequestedReports],
) -> OutputFiles:
    """Evidently's workspace, and the drift reports of new speeches, alerts and `sona drift` requests."""
    home = context.run.home
    new_speech_ids = detect_new_speeches(seen_speeches, list(measurements.by_speech))
    pages = write_drift_pages(home, measurements, [*new_speech_ids, *sorted(requested_reports.read() or {})])
    reports = {speech_id: file.relative_to(home.path).as_posix() for speech_id, file in pages.items()}
    context.metadata |= {
        speech_id: build_report_link(context.run, path) for speech_id, path in reports.items()
    }
    files = [*write_workspace(home, measurements), *pages.values()]
    return OutputFiles(files, {"reports": reports, "arrivals": new_speech_ids})


@cached_asset(group_name="monitoring", cache_key=get_reports_url)
def drift(context: AssetContext, measurements: Measurements, drift_reports: OutputFiles) -> pa.Table:
    report_metadata = drift_reports.metadata
    rows = build_drift_rows(measurements, report_metadata["reports"], report_metadata["arrivals"])
    for row in rows:
        if row["is_arrival"]:
            context.metadata[f"report {row['speech_id']}"] = build_report_link(
                context.run, row["report_path"]
            )
    return pa.Table.from_pylist(rows)


@cached_asset(group_name="monitoring")
def drift_measures(context: AssetContext, measurements: Measurements) -> pa.Table:
    return pa.Table.from_pylist(build_measure_rows(measurements))


@cached_asset(group_name="monitoring")
def attributions(context: AssetContext, measurements: Measurements) -> pd.DataFrame:
    return build_attributions_table(measurements)


@dg.asset_check(asset=drift)
def no_drift_alert(drift: pd.DataFrame) -> dg.AssetCheckResult:
    """Warns if the style or topics of a new speech drifted past their thresholds."""
    if drift.empty:
        return build_skipped_result("no_drift_alert", _NO_REFERENCE_MESSAGE)
    alerts = drift[_get_new_speech_mask(drift) & drift.is_alert]
    return build_warning_result(
        "no_drift_alert", [f"{row.speech_id}: {row.reason}" for row in alerts.itertuples()]
    )


@dg.asset_check(asset=drift)
def model_still_works(drift: pd.DataFrame) -> dg.AssetCheckResult:
    """Warns if accuracy on a new speech is under its threshold, or its speaker is unknown to the model."""
    if drift.empty:
        return build_skipped_result("model_still_works", _NO_REFERENCE_MESSAGE)
    failing_rows = drift[
        _get_new_speech_mask(drift) & drift.model_outcome.isin(["degraded", "unknown speaker"])
    ]
    return build_warning_result(
        "model_still_works", [f"{row.speech_id}: {row.model_note}" for row in failing_rows.itertuples()]
    )


def _get_new_speech_mask(drift: pd.DataFrame) -> pd.Series:
    """Return a mask of the new speeches in `drift`, except quarantined ones, which have their own check."""
    return drift.is_arrival & drift.hold_warning.isna()


@dg.asset(
    deps=[drift, "warehouse"],
    group_name="published",
    kinds={"python"},
    code_version="1",
    check_specs=[
        dg.AssetCheckSpec(
            "alerts_were_sent", asset="alerts", description="Warns if an alert could not be posted."
        )
    ],
    required_resource_keys=HOME_RESOURCE,
)
def alerts(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """Posts each new drift alert and quarantined speech to the webhook, once the warehouse is published."""
    run: RunContext = context.resources.home
    if not run.settings.webhook_url:
        reason = "No webhook is set. Set webhook_url in sona.toml."
        return dg.MaterializeResult(
            metadata={"empty": reason}, check_results=[build_skipped_result("alerts_were_sent", reason)]
        )
    with (
        convert_errors_to_failures(),
        open_tables(run.home, {"drift": run.store.get_record("drift").path}) as tables,
    ):
        rows = tables.fetch_rows("from drift")
    metadata: dict[str, Any] = {}
    errors = []
    try:
        metadata["sent"] = send_alerts(run.home, run.settings, rows)
    except SonaError as error:
        errors.append(str(error))
    check = build_warning_result("alerts_were_sent", errors, "The next run tries again.")
    return dg.MaterializeResult(metadata=metadata, check_results=[check])
