"""Measure each speech's accuracy, distribution drift and data quality against thresholds from earlier ones.

The results feed Evidently's reports and the tables `drift`, `drift_measures` and `attributions`.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from math import sqrt
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from sona_assets.monitoring.backtesting import MIN_TEST_SENTENCES, ModelCheck, SpeechPredictions, check_model
from sona_assets.monitoring.drift import Baselines, DriftResult
from sona_assets.monitoring.text_quality import DEFECT_TYPES, MAX_DEFECT_FRACTION, classify_lines
from sona_assets.runtime import log_progress
from sona_assets.storage.cache import Cache
from sona_assets.text.formatting import format_quarantine_warning
from sona_assets.versioning import compute_code_version, compute_digest

TEXT_MEASURES = ("words per sentence", "unknown words (%)", "reading ease", "figures per sentence", "tone")
MODEL_MEASURES = ("probability of the right speaker", "confidence")
_DRIFT_MEASURES = (*TEXT_MEASURES, *MODEL_MEASURES)
ACCURACY = "accuracy"
_BASELINE_SPEECHES = 30
_BASELINE_QUANTILE = 0.95
# Two samples of one distribution seldom differ by more than this many standard errors.
_MIN_STANDARD_ERRORS = 3
# Evidently's lower bound on the standard deviation that normalises a Wasserstein distance.
_MIN_SCALE = 0.001


@dataclass(frozen=True)
class ReportInput:
    """Evidently's data for one speech. `thresholds` has the columns whose drift is measurable."""

    drift_result: DriftResult
    current: pd.DataFrame
    reference: pd.DataFrame
    thresholds: dict[str, float]
    min_accuracy: float | None


@dataclass(frozen=True)
class SentenceDescriptors:
    """Every line of every speech, with the text measures and backtest `predictions` of the prose."""

    table: pd.DataFrame
    predictions: Mapping[str, SpeechPredictions]

    @classmethod
    def from_tables(
        cls, sentences: pd.DataFrame, counts: pd.DataFrame, predictions: Mapping[str, SpeechPredictions]
    ) -> SentenceDescriptors:
        oov_percent = 100 * counts.n_unknown / counts.n_words.clip(lower=1)
        values = counts.n_words, oov_percent, counts.reading_ease, counts.n_figures, counts.net_tone
        measures = pd.DataFrame(dict(zip(TEXT_MEASURES, values, strict=True)), dtype=float)
        lines = sentences[["sentence_id", "speech_id", "speaker", "kind", "text", "is_prose"]]
        return cls(lines.join(measures.set_index(counts.sentence_id), on="sentence_id"), predictions)

    def get_current_and_reference(self, result: DriftResult) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the lines of `result.speech_id`, and those of the speeches in `result.compared_with`.

        Only the first table has the column `quality`.
        """
        predictions = self.predictions.get(result.speech_id)
        experiment = predictions.experiment if predictions else None
        current = self._get_speech_columns(result.speech_id, experiment)
        current["quality"] = classify_lines(list(current["kind"]), list(current["text"]))
        parts = [self._get_speech_columns(speech_id, experiment) for speech_id in result.compared_with]
        reference = {
            name: np.concatenate([current[name][:0], *(part[name] for part in parts)])
            for name in ("is_prose", *_DRIFT_MEASURES)
        }
        return pd.DataFrame(current), pd.DataFrame(reference)

    def get_version(self, speech_id: str) -> str:
        lines_checksum = crc32(self._row_hashes[self._row_indices[speech_id]])
        if not (result := self.predictions.get(speech_id)):
            return compute_digest(lines_checksum)
        checksum = crc32(result.probabilities.tobytes())
        return compute_digest(lines_checksum, result.scored_by, result.experiment, result.speakers, checksum)

    def __reduce__(self) -> tuple[type, tuple[pd.DataFrame, Mapping[str, SpeechPredictions]]]:
        return SentenceDescriptors, (self.table, self.predictions)

    def _get_speech_columns(self, speech_id: str, experiment: str | None) -> dict[str, Any]:
        """Return the descriptor and prediction columns of the lines of `speech_id`.

        The prediction columns are null unless `experiment` produced them.
        """
        columns = {name: column[self._row_indices[speech_id]] for name, column in self._columns.items()}
        is_prose = columns["is_prose"]
        likelihood, confidence = np.full((2, len(is_prose)), np.nan)
        predicted_speakers = np.full(len(is_prose), None)
        if (result := self.predictions.get(speech_id)) and result.experiment == experiment:
            labels = pd.Index(result.speakers).get_indexer(columns["speaker"][is_prose])
            likelihood[is_prose] = np.where(
                labels < 0, np.nan, result.probabilities[np.arange(len(labels)), labels]
            )
            confidence[is_prose] = result.probabilities.max(axis=1)
            predicted_speakers[is_prose] = result.predicted_speakers
        columns |= dict(zip(MODEL_MEASURES, (likelihood, confidence), strict=True))
        return columns | {"sounds_like": predicted_speakers, "is_known": ~np.isnan(likelihood)}

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        return {name: column.to_numpy() for name, column in self.table.items()}

    @cached_property
    def _row_hashes(self) -> np.ndarray:
        return pd.util.hash_pandas_object(self.table, index=False).to_numpy()

    @cached_property
    def _row_indices(self) -> dict[str, np.ndarray]:
        return self.table.groupby("speech_id").indices


@dataclass(frozen=True)
class Measurement:
    """One speech's results. `measures` holds its rows of `drift_measures`, by name."""

    version: str
    speech: dict[str, Any]
    drift_result: DriftResult
    model_check: ModelCheck
    measures: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Measurements:
    descriptors: SentenceDescriptors
    by_speech: dict[str, Measurement]

    def build_report_input(self, speech_id: str) -> ReportInput:
        measurement = self.by_speech[speech_id]
        measures = measurement.measures
        thresholds = {name: measures[name]["threshold"] for name in _DRIFT_MEASURES if name in measures}
        frames = self.descriptors.get_current_and_reference(measurement.drift_result)
        return ReportInput(
            measurement.drift_result, *frames, thresholds, measurement.model_check.min_accuracy
        )


def measure_speeches(
    speeches: pd.DataFrame,
    descriptors: SentenceDescriptors,
    drift_results: dict[str, DriftResult],
    cache: Cache,
) -> Measurements:
    columns = ["speech_id", "speaker", "source", "delivered_on", "held_because", "hold_note"]
    rows = speeches[columns].astype({"delivered_on": str}).astype(object)
    speeches_by_id = {row["speech_id"]: row for row in rows.where(rows.notna(), None).to_dict("records")}
    baselines: Baselines = defaultdict(list)
    measurements = {}
    for speech_id, result in log_progress(drift_results.items(), "speeches measured"):
        speech = speeches_by_id[speech_id]
        input_versions = list(map(descriptors.get_version, [speech_id, *result.compared_with]))
        baseline_items = sorted(item for item in baselines.items() if item[1])
        key = compute_digest(
            compute_code_version(measure_speeches), speech, result, input_versions, baseline_items
        )
        compute = partial(_measure_speech, key, speech, result, descriptors, baselines)
        measurements[speech_id] = measurement = cache.get_or_compute(
            f"measurements/{speech_id}", key, compute
        )
        if speech["held_because"]:
            continue
        reference_speakers = {
            speeches_by_id[reference_id]["speaker"] for reference_id in result.compared_with
        }
        is_same_speaker = reference_speakers <= {speech["speaker"]}
        for name, row in measurement.measures.items():
            if name == ACCURACY:
                baselines[_get_accuracy_key(descriptors.predictions.get(speech_id))].append(row["value"])
            elif is_same_speaker and (
                name not in MODEL_MEASURES or measurement.model_check.outcome == "works"
            ):
                baselines[name].append(row["value"])
    return Measurements(descriptors, measurements)


def build_drift_rows(
    measurements: Measurements, reports: dict[str, str], new_speech_ids: list[str]
) -> list[dict[str, Any]]:
    rows = []
    for speech_id, measurement in measurements.by_speech.items():
        predictions = measurements.descriptors.predictions.get(speech_id)
        row = measurement.drift_result.to_row() | {
            "model_outcome": measurement.model_check.outcome,
            "model_accuracy": measurement.model_check.accuracy,
            "model_note": measurement.model_check.note,
            "report_path": reports.get(speech_id),
            "scored_by": predictions and predictions.scored_by,
            "scoring_experiment": predictions and predictions.experiment,
            "is_arrival": speech_id in new_speech_ids,
            "hold_warning": format_quarantine_warning(measurement.speech)
            if measurement.speech["held_because"]
            else None,
        }
        rows.append(row)
    return rows


def build_measure_rows(measurements: Measurements) -> list[dict[str, Any]]:
    return [
        {"speech_id": speech_id, "measure": name} | row
        for speech_id, measurement in measurements.by_speech.items()
        for name, row in measurement.measures.items()
    ]


def build_attributions_table(measurements: Measurements) -> pd.DataFrame:
    table = measurements.descriptors.table
    predictions = measurements.descriptors.predictions
    prose = table[table.is_prose & table.speech_id.isin(predictions)]
    predicted_speakers = [predictions[speech_id].predicted_speakers for speech_id in prose.speech_id.unique()]
    return prose[["sentence_id"]].assign(sounds_like=np.concatenate([np.empty(0, str), *predicted_speakers]))


def _get_accuracy_key(predictions: SpeechPredictions | None) -> str:
    """Return the baseline key for the accuracy of `predictions`. Each experiment has a separate baseline."""
    return f"{ACCURACY} of {predictions and predictions.experiment}"


def _measure_speech(
    version: str,
    speech: dict[str, Any],
    result: DriftResult,
    descriptors: SentenceDescriptors,
    baselines: Baselines,
) -> Measurement:
    """Compute the value of Evidently's `Accuracy`, `ValueDrift` and `CategoryCount`, without charts."""
    from scipy.stats import wasserstein_distance  # slow to import, and cached measurements do not need it

    current, reference = descriptors.get_current_and_reference(result)
    predictions = descriptors.predictions.get(result.speech_id)
    check = check_model(current[current.is_prose], predictions, baselines[_get_accuracy_key(predictions)])
    measures = {}
    if check.accuracy is not None and check.min_accuracy is not None:
        measures[ACCURACY] = _build_measure(check.accuracy, check.min_accuracy)
        measures[ACCURACY]["is_unusual"] = check.accuracy < check.min_accuracy
    for name in _DRIFT_MEASURES:
        sizes = current[name].count(), reference[name].count()
        if min(sizes) >= MIN_TEST_SENTENCES and reference[name].std() > 0:
            baseline = float(np.quantile(baselines[name][-_BASELINE_SPEECHES:] or [0], _BASELINE_QUANTILE))
            threshold = round(max(baseline, _MIN_STANDARD_ERRORS * sqrt(1 / sizes[0] + 1 / sizes[1])), 3)
            values, reference_values = (
                frame[name][frame.is_prose].dropna() for frame in (current, reference)
            )
            scale = max(reference_values.std(ddof=0), _MIN_SCALE)
            measures[name] = _build_measure(wasserstein_distance(reference_values, values) / scale, threshold)
            measures[name]["mean_now"] = round(current[name].mean(), 6)
            measures[name]["mean_before"] = round(reference[name].mean(), 6)
    for defect in DEFECT_TYPES:
        measures[defect] = _build_measure((current.quality == defect).mean(), MAX_DEFECT_FRACTION)
    return Measurement(version, speech, result, check, measures)


def _build_measure(value: float, threshold: float) -> dict[str, Any]:
    value = round(float(value), 6)
    means = {"mean_now": None, "mean_before": None}
    return {"value": value, "threshold": threshold, **means, "is_unusual": value > threshold}
