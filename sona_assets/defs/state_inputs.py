"""The state that earlier runs and commands stored, declared as external assets under `state/`.

An asset that reads such state names it as an argument, so that the lineage shows it and its files are
part of the cache key.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg

from sona_assets.checklist.log import AssessmentLog
from sona_assets.modelling.inference.champion import ServingChampion
from sona_assets.storage.home import Home
from sona_assets.storage.state import HomeState, list_external_prediction_files, list_leaderboard_files
from sona_assets.storage.warehouse import PublishedWarehouse
from sona_assets.versioning import compute_digest

STATE_PREFIX = "state/"


@dataclass(frozen=True)
class StateInput:
    """An external asset. `load` returns a list of paths, or an object with a file or directory `path`."""

    description: str
    load: Callable[[Home], Any]

    def compute_version(self, home: Home) -> str:
        value = self.load(home)
        paths: list[Path] = value if isinstance(value, list) else [value.path, *value.path.glob("*")]
        files = [path for path in sorted(paths) if path.is_file()]
        return compute_digest([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


STATE_INPUTS = {
    "admissions": StateInput(
        "The speeches that passed validation in an earlier run, and the quarantined texts.",
        lambda home: HomeState(home).admissions,
    ),
    "assessment_log": StateInput("The assessments that users recorded, with their history.", AssessmentLog),
    "seen_speeches": StateInput(
        "The speeches that earlier runs checked for drift, from which new ones are identified.",
        lambda home: HomeState(home).seen_speeches,
    ),
    "requested_reports": StateInput(
        "The speeches for which `sona drift` asked for a drift report.",
        lambda home: HomeState(home).requested_reports,
    ),
    "scored_experiments": StateInput(
        "The experiments that earlier runs scored on each version of the dataset.",
        lambda home: HomeState(home).scored_experiments,
    ),
    "champion_scores": StateInput(
        "For each speech, the probabilities from the champion that was serving when it was added.",
        lambda home: HomeState(home).champion_scores,
    ),
    "succession_history": StateInput(
        "Earlier comparisons of a new champion with the one before it.",
        lambda home: HomeState(home).succession_history,
    ),
    "serving_champion": StateInput("champion.zip as the previous run published it.", ServingChampion),
    "published_warehouse": StateInput("sona.duckdb as the previous run published it.", PublishedWarehouse),
    "leaderboard_files": StateInput("The leaderboard of each earlier run.", list_leaderboard_files),
    "external_predictions": StateInput(
        "The predictions that `sona score` imported.", list_external_prediction_files
    ),
}


def build_state_specs() -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            dg.AssetKey.from_user_string(STATE_PREFIX + name),
            description=state.description,
            group_name="state",
        )
        for name, state in STATE_INPUTS.items()
    ]
