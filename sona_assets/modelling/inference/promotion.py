"""Derive the calibration, specification and corpus of the served model from the leaderboard's champion."""

import json
import math
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from sona_assets.modelling.components import Experiment
from sona_assets.modelling.evaluation.cross_validation import ExperimentResults
from sona_assets.modelling.evaluation.grid_search import get_modal_params, pool_predictions
from sona_assets.modelling.inference.calibration import Calibration, fit_calibration
from sona_assets.modelling.inference.champion import ModelSpec
from sona_assets.modelling.registry import extract_component_settings
from sona_assets.settings import Settings

_CHAMPION_COLUMNS = ["sentence_id", "speaker", "text", "said_on", "group_id", "is_modelled"]


def build_served_table(leaderboard: pd.DataFrame, experiments: ExperimentResults) -> pd.DataFrame:
    """Return a table with the champion's calibration, or an empty one if no model was trained.

    The calibration is fitted on the validation rows of the strictest protocol.
    """
    if not experiments.evaluation_dataset:
        return pd.DataFrame()
    row = leaderboard[leaderboard.is_champion].iloc[0]
    result = experiments.results[Experiment(row.features, row.resampling, row.model), row.protocol]
    labels = experiments.evaluation_dataset.dataset.labels
    rows, probabilities = pool_predictions(result, "validation")
    # Exclude rows whose speaker is missing from their fold's training set. They would bias the calibration,
    # because the served model is trained on every speaker.
    folds = [fold_result.fold for fold_result in result]
    is_trained_class = np.concatenate(
        [np.isin(labels[fold.validation], labels[fold.train]) for fold in folds]
    )
    mask = is_trained_class | ~is_trained_class.any()
    calibration = fit_calibration(labels, rows[mask], probabilities[mask])
    served_row = {"experiment_id": row.experiment_id, "protocol": row.protocol, **asdict(calibration)}
    return pd.DataFrame([served_row]).replace(math.inf, None)


def serialize_champion_spec(served: pd.DataFrame, experiments: ExperimentResults, settings: Settings) -> str:
    """Return the `ModelSpec` of the `served` experiment as deterministic JSON."""
    assert experiments.evaluation_dataset, "a leaderboard with rows has a dataset"
    (row,) = json.loads(served.to_json(orient="records", double_precision=15))
    experiment = Experiment(*row.pop("experiment_id").split("+"))
    protocol = row.pop("protocol")
    spec = ModelSpec(
        list(experiment),
        get_modal_params(experiments.results[experiment, protocol]),
        experiments.evaluation_dataset.seed,
        Calibration(**row | {"threshold": row["threshold"] or math.inf}),
        extract_component_settings(experiment, settings),
    )
    return json.dumps(asdict(spec))


def build_quotable_corpus(speeches: pd.DataFrame, sentences: pd.DataFrame) -> dict[str, list[Any]]:
    """Return the champion's copy of the corpus, for `QuotationChecker`, without quarantined speeches."""
    speeches = speeches[speeches.held_because.isna()]
    sentences = sentences[sentences.speech_id.isin(speeches.speech_id)]
    is_spoken = sentences.is_prose | (sentences.kind == "salutation")
    columns = sentences.loc[is_spoken, _CHAMPION_COLUMNS].to_dict("list")
    unspoken = sentences[~is_spoken & (sentences.kind != "other_speaker")]
    return columns | {
        "said_on": [day and str(day) for day in columns["said_on"]],
        "speaker_names": speeches[["speaker", "full_name"]].dropna().drop_duplicates().to_numpy().tolist(),
        "unspoken_lines": unspoken[["speech_id", "text"]].to_numpy().tolist(),
    }
