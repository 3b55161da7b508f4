"""State that persists between runs: typed JSON files, earlier leaderboards and imported predictions."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from pydantic import TypeAdapter

from sona_assets.atomic_write import write_bytes
from sona_assets.errors import SonaError
from sona_assets.storage.catalog import Catalog, Document
from sona_assets.storage.home import Home


class Admissions(TypedDict):
    """Validation results: `speeches` maps valid ids to content files; `held` lists quarantined contents."""

    speeches: dict[str, str]
    held: list[str]


class SeenSpeeches(TypedDict):
    """The speech ids for detecting new speeches: `seen` have a drift result, and `last` were added last."""

    seen: list[str]
    last: list[str]


class ChampionScores(TypedDict):
    """A serving champion's probabilities for a new speech, whose sentences have the digest `text`."""

    text: str
    recipe: dict[str, Any]
    speakers: list[str]
    probabilities: list[list[float]]


# By dataset version and experiment id: the grids in which the experiment ran.
type ScoredExperiments = dict[str, dict[str, list[str]]]
# By speech id: a row of the table `successions`.
type SuccessionHistory = dict[str, dict[str, Any]]
# The keys are speech ids.
type RequestedReports = dict[str, bool]


@dataclass(frozen=True)
class StateFile[Value]:
    path: Path
    schema: Any

    def read(self) -> Value | None:
        """Return the parsed content of the file, or None if it does not exist."""
        try:
            return TypeAdapter(self.schema).validate_python(json.loads(self.path.read_bytes()))
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise SonaError(
                f"{self.path} is damaged. Restore it from a backup, or delete it to discard that state."
            ) from error

    def write(self, value: Value) -> None:
        if value != self.read():
            write_bytes(self.path, json.dumps(value, indent=1).encode())


@dataclass(frozen=True)
class StateDirectory[Value]:
    """One `StateFile` per speech id."""

    path: Path
    schema: Any

    def __getitem__(self, speech_id: str) -> StateFile[Value]:
        return StateFile(self.path / f"{speech_id}.json", self.schema)


class HomeState:
    def __init__(self, home: Home) -> None:
        history = home.history
        self.admissions = StateFile[Admissions](history / "admissions.json", Admissions)
        self.seen_speeches = StateFile[SeenSpeeches](history / "arrivals.json", SeenSpeeches)
        self.requested_reports = StateFile[RequestedReports](history / "reports.json", RequestedReports)
        self.scored_experiments = StateFile[ScoredExperiments](
            history / "experiments.json", ScoredExperiments
        )
        self.succession_history = StateFile[SuccessionHistory](
            history / "successions.json", SuccessionHistory
        )
        self.champion_scores = StateDirectory[ChampionScores](history / "scored", ChampionScores)
        # The errors of the latest request to the sources, by a run or by the sensor.
        self.source_errors = StateFile[list[str]](home.cache / "source_problems.json", list[str])


def list_quarantined_documents(catalog: Catalog) -> list[Document]:
    """Return the documents of `catalog` that the last run quarantined, and that are not yet accepted."""
    admissions = HomeState(catalog.home).admissions.read()
    quarantined_contents = admissions["held"] if admissions else []
    return [
        document
        for document in catalog.documents
        if document.content in quarantined_contents and not document.is_accepted
    ]


def get_leaderboard_path(home: Home, run_id: str) -> Path:
    return home.history / f"{run_id}.parquet"


def list_leaderboard_files(home: Home) -> list[Path]:
    return sorted(home.history.glob("*.parquet"))


def get_external_predictions_path(home: Home, dataset_version: str, name: str) -> Path:
    return home.history / "outside" / dataset_version / f"{name}.parquet"


def list_external_prediction_files(home: Home) -> list[Path]:
    return sorted(home.history.glob("outside/*/*.parquet"))


def read_tables(files: list[Path], effect_of_deleting: str) -> Any:
    import pandas as pd  # slow to import, and `sona add` does not need it

    tables = []
    for file in files:
        try:
            tables.append(pd.read_parquet(file, partitioning=None))
        except (ValueError, OSError) as error:
            raise SonaError(
                f"{file} is damaged. Restore it from a backup, or delete it to {effect_of_deleting}."
            ) from error
    return pd.concat(tables) if tables else pd.DataFrame()
