"""Build Evidently's objects: each speech's summary and full drift report, and the dashboard's project."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, MulticlassClassification, Report
from evidently.core.metric_types import (
    SingleValue,
    SingleValueCalculation,
    SingleValueMetric,
    metric_tests_widget,
)
from evidently.core.report import Snapshot, metric_tests_stats
from evidently.legacy.renderers.html_widgets import table_data, text_widget
from evidently.metrics import Accuracy, CategoryCount, ValueDrift
from evidently.sdk.models import DashboardModel, PanelMetric, ProjectModel
from evidently.sdk.panels import line_plot_panel
from evidently.tests import gte, lte
from evidently.ui.workspace import Workspace

from sona_assets.monitoring.drift import DriftResult
from sona_assets.monitoring.measurements import (
    ACCURACY,
    MODEL_MEASURES,
    TEXT_MEASURES,
    Measurement,
    ReportInput,
)
from sona_assets.monitoring.text_quality import DEFECT_TYPES, MAX_DEFECT_FRACTION
from sona_assets.text.formatting import format_quarantine_warning

_NARROW_LAYOUT = {"legend": {"orientation": "h", "y": -0.25}, "margin": {"l": 50, "r": 10, "t": 30, "b": 10}}
_DATA_LINE_PREFIXES = ("    var metric_", "    var additional_graphs_")


class PrecomputedValue(SingleValueMetric):
    """A custom metric, through Evidently's extension API, that reports the first value of the column `name`.

    The built-in metrics always render charts, which takes 0.4 s per speech. The value is passed as data
    because a dashboard starts a new series whenever a parameter changes.
    """

    name: str


class PrecomputedValueCalculation(SingleValueCalculation[PrecomputedValue]):
    def calculate(self, context: Any, current_data: Dataset, reference_data: Dataset | None) -> SingleValue:
        result = self.result(float(current_data.column(self.metric.name).data.iloc[0]))
        result.widget = []
        return result

    def display_name(self) -> str:
        return self.metric.name


def build_summary(measurement: Measurement, report_url: str) -> Snapshot:
    """Return a snapshot with the drift result, a link to `report_url`, and each measure with its test."""
    speech = measurement.speech
    drift_result = measurement.drift_result
    check = measurement.model_check
    values, tests = _collect_drift_scores(drift_result)
    for name, row in measurement.measures.items():
        values[name] = row["value"]
        tests[name] = [_build_warning_test(name, row["threshold"])]
    if accuracy := measurement.measures.get(ACCURACY):
        values[f"{ACCURACY} threshold"] = accuracy["threshold"]
    rows = [["Held", format_quarantine_warning(speech).replace("`", "")]] if speech["held_because"] else []
    rows.append(["Alert" if drift_result.is_alert else "No alert", drift_result.reason])
    rows.append([f"Model: {check.outcome}", check.note])
    flags = {
        "alert": drift_result.is_alert,
        "held": speech["held_because"],
        "degraded": check.outcome == "degraded",
    }

    model = _run_precomputed_report(values, tests).to_snapshot_model()
    model.name = drift_result.speech_id
    model.timestamp = datetime.fromisoformat(speech["delivered_on"])
    model.tags = [*(tag for tag, is_set in flags.items() if is_set), drift_result.speech_id]
    model.widgets = [
        text_widget(text=f"[Open the full drift report]({report_url}). It can take some seconds."),
        # Evidently's UI can export a snapshot as HTML, and does not escape it.
        table_data(column_names=["", ""], data=[[cell.replace("<", "‹") for cell in row] for row in rows]),
    ]
    return Snapshot.load_model(model)


def run_metrics(report_input: ReportInput) -> dict[str, Any]:
    """Return the result of Evidently's built-in metric for each measure of `report_input`, by name."""
    # A speech has one speaker, so recall is undefined for the other classes.
    with warnings.catch_warnings(action="ignore"):
        return (
            _run_accuracy_metric(report_input)
            | _run_drift_metrics(report_input)
            | _run_quality_metrics(report_input)
        )


def render_charts(report_input: ReportInput) -> str:
    """Return a whole HTML page with the charts and tests of `report_input`."""
    results = run_metrics(report_input)
    drift_snapshot = _run_precomputed_report(*_collect_drift_scores(report_input.drift_result))
    tests = [
        test
        for result in (*drift_snapshot.metric_results.values(), *results.values())
        for test in result.tests
    ]
    model = drift_snapshot.to_snapshot_model()
    model.widgets = [
        widget for name in results if name not in DEFECT_TYPES for widget in results[name].widget
    ]
    model.tests_widgets = [_build_status_counters(tests), metric_tests_widget(tests)]
    for widget in model.widgets:
        for tab in widget.tabs:
            tab.widget.params["layout"] |= _NARROW_LAYOUT
    return _escape_script_data(Snapshot.load_model(model).get_html_str(as_iframe=False))


def _build_status_counters(tests: list[Any]) -> Any:
    """Return Evidently's counts of `tests` by status, without the statuses that no test has."""
    widget = metric_tests_stats(tests)
    widget.params["counters"] = [counter for counter in widget.params["counters"] if counter["value"] != "0"]
    return widget


def _build_warning_test(measure_name: str, threshold: float) -> Any:
    """Return a test whose worst status is WARNING. FAIL is reserved for the tests that raise an alert."""
    return (gte if measure_name == ACCURACY else lte)(threshold, is_critical=False)


def _escape_script_data(html: str) -> str:
    """Escape `<` in the data that Evidently embeds in `html`, where `</script>` would end the script."""
    lines = html.split("\n")
    indices = [index for index, line in enumerate(lines) if line.startswith(_DATA_LINE_PREFIXES)]
    if len(indices) != len(_DATA_LINE_PREFIXES):
        raise RuntimeError("This version of Evidently lays out its HTML in a way that sona cannot escape.")
    for index in indices:
        lines[index] = lines[index].replace("<", "\\u003c")
    return "\n".join(lines)


def _collect_drift_scores(drift_result: DriftResult) -> tuple[dict[str, float], dict[str, Any]]:
    """Return the style and topic scores with their thresholds, and a test for each score."""
    values, tests = {}, {}
    for drift_type, drift_score in drift_result.scores.items():
        name = f"{drift_type.capitalize()} change"
        values[name] = drift_score.score
        values[f"{name} threshold"] = drift_score.threshold
        tests[name] = [lte(drift_score.threshold)]
    return values, tests


def _run_precomputed_report(values: dict[str, float], tests: dict[str, Any]) -> Snapshot:
    metrics: list[Any] = [PrecomputedValue(name=name, tests=tests.get(name)) for name in values]
    # Declared as categorical, because Evidently's statistics of numerical columns take longer.
    return Report(metrics).run(_build_dataset(pd.DataFrame([values]), categorical=list(values)))


def _run_accuracy_metric(report_input: ReportInput) -> dict[str, Any]:
    if report_input.min_accuracy is None:
        return {}
    known_speaker_rows = report_input.current[report_input.current.is_known]
    # As integer codes, which scikit-learn's metrics sort far faster than names.
    codes = pd.factorize(
        np.column_stack([known_speaker_rows.speaker, known_speaker_rows.sounds_like]).ravel()
    )[0].reshape(-1, 2)
    labels = pd.DataFrame(codes, columns=["speaker", "predicted"])
    columns: Any = {"target": "speaker", "prediction_labels": "predicted"}
    # Evidently treats any two labels as a binary task.
    task = BinaryClassification(**columns) if codes.max() == 1 else MulticlassClassification(**columns)
    dataset = _build_dataset(labels, categorical=list(labels), classification=[task])
    return _run_report(
        {ACCURACY: Accuracy(tests=[_build_warning_test(ACCURACY, report_input.min_accuracy)])}, dataset
    )


def _run_drift_metrics(report_input: ReportInput) -> dict[str, Any]:
    if not report_input.thresholds:
        return {}
    metrics = {
        column: ValueDrift(
            column=column,
            method="wasserstein",
            threshold=threshold,
            tests=[_build_warning_test(column, threshold)],
        )
        for column, threshold in report_input.thresholds.items()
    }
    frames = (
        frame.loc[frame.is_prose, list(metrics)].reset_index(drop=True)
        for frame in (report_input.current, report_input.reference)
    )
    return _run_report(metrics, *(_build_dataset(frame, numerical=list(metrics)) for frame in frames))


def _run_quality_metrics(report_input: ReportInput) -> dict[str, Any]:
    metrics = {
        defect: CategoryCount(
            column="quality", category=defect, share_tests=[_build_warning_test(defect, MAX_DEFECT_FRACTION)]
        )
        for defect in DEFECT_TYPES
    }
    return _run_report(metrics, _build_dataset(report_input.current[["quality"]], categorical=["quality"]))


def _build_dataset(
    frame: pd.DataFrame, numerical: Sequence[str] = (), categorical: Sequence[str] = (), **task: Any
) -> Dataset:
    """Wrap `frame` with every column type declared, so that Evidently spends no time inferring them."""
    columns: Any = {f"{kind}_columns": [] for kind in ("text", "datetime", "unknown", "list")}
    columns |= {"numerical_columns": list(numerical), "categorical_columns": list(categorical)}
    return Dataset.from_pandas(frame, DataDefinition(**columns, **task))


def _run_report(metrics: dict[str, Any], *datasets: Dataset) -> dict[str, Any]:
    results = Report(list(metrics.values())).run(*datasets).metric_results
    return dict(zip(metrics, results.values(), strict=True))


def serialise_project(
    project_id: UUID, snapshots: Iterable[tuple[str, Snapshot]]
) -> Iterator[tuple[str, bytes]]:
    """Yield each file's path relative to the project directory, and its content.

    `snapshots` pairs such a path with a snapshot. `Workspace` writes in place and cannot open a partly
    written file, so it is given a temporary directory.
    """
    with TemporaryDirectory() as temp_directory:
        workspace = Workspace.create(temp_directory)
        workspace.add_project(
            ProjectModel(id=project_id, name="sona", description="What changed in each speech.")
        )
        workspace.save_dashboard(project_id, _build_dashboard())
        for path in Path(temp_directory, str(project_id)).glob("*.json"):
            yield path.name, path.read_bytes()
        for relative_path, snapshot in snapshots:
            yield relative_path, Path(workspace.add_run(project_id, snapshot).url).read_bytes()


def _build_dashboard() -> DashboardModel:
    alert_description = "Each point is a speech. One above its threshold raised an alert."
    distance_description = "Wasserstein distance from the speeches before, in their standard deviations."
    accuracy_description = (
        "Of a model trained only on earlier speeches. It is low until it has enough of a new speaker."
    )
    panels = [
        line_plot_panel("Style", _build_threshold_series("Style change"), alert_description),
        line_plot_panel("Topics", _build_threshold_series("Topic change"), alert_description),
        line_plot_panel("Model accuracy", _build_threshold_series(ACCURACY), accuracy_description),
        line_plot_panel(
            "Drift of the model's predictions", list(map(_build_series, MODEL_MEASURES)), distance_description
        ),
        line_plot_panel("Drift of the text", list(map(_build_series, TEXT_MEASURES)), distance_description),
        line_plot_panel(
            "Data quality", list(map(_build_series, DEFECT_TYPES)), "The fraction of lines with each defect."
        ),
    ]
    return DashboardModel(tabs=[], panels=panels)


def _build_threshold_series(name: str) -> list[PanelMetric]:
    return [_build_series(name, name.capitalize()), _build_series(f"{name} threshold", "Threshold")]


def _build_series(name: str, legend: str | None = None) -> PanelMetric:
    return PanelMetric(metric=PrecomputedValue.__name__, legend=legend or name, metric_labels={"name": name})
