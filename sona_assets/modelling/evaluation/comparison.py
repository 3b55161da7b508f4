"""Paired comparisons of test predictions, by the same method as the leaderboard's intervals."""

from dataclasses import dataclass

import pandas as pd

from sona_assets.errors import SonaError
from sona_assets.modelling import PROTOCOLS
from sona_assets.modelling.evaluation.intervals import (
    assign_clusters,
    estimate_difference_interval,
    format_cluster_warning,
)
from sona_assets.storage.home import Home
from sona_assets.storage.warehouse import Warehouse, open_warehouse


@dataclass(frozen=True)
class Comparison:
    """Test accuracies on the same sentences. `low` and `high` are the 95% interval of `difference`."""

    protocol: str
    experiment: str
    against: str
    accuracy: float
    against_accuracy: float
    difference: float
    low: float
    high: float
    n_test: int
    warning: str | None = None

    @property
    def verdict(self) -> str:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "tied"

    def __str__(self) -> str:
        verdict = {"better": "beats", "worse": "is behind", "tied": "is tied with"}[self.verdict]
        return (
            f"{self.experiment} {verdict} {self.against} under {self.protocol}: {self.accuracy:.3f} against "
            f"{self.against_accuracy:.3f}, a difference of {self.difference:+.3f} "
            f"(95% interval {self.low:+.3f} to {self.high:+.3f}). {self.warning or ''}"
        ).rstrip()


def compare_predictions(protocol: str, experiment: str, against: str, pairs: pd.DataFrame) -> Comparison:
    """Compare the columns `predicted` and `predicted_against` of `pairs` with its `speaker`.

    `pairs` also has `sentence_id`, `group_id` and optionally `source_row_id`, which define the clusters.
    """
    is_correct = (pairs.predicted == pairs.speaker).to_numpy()
    against_is_correct = (pairs.predicted_against == pairs.speaker).to_numpy()
    source_rows = pairs.get("source_row_id", pairs.sentence_id).fillna(pairs.sentence_id).to_numpy()
    clusters = assign_clusters(protocol, pairs.group_id.fillna(pairs.sentence_id).to_numpy(), source_rows)
    accuracy, against_accuracy = float(is_correct.mean()), float(against_is_correct.mean())
    return Comparison(
        protocol,
        experiment,
        against,
        accuracy,
        against_accuracy,
        accuracy - against_accuracy,
        *estimate_difference_interval(is_correct, against_is_correct, clusters),
        n_test=len(pairs),
        warning=format_cluster_warning(protocol, int(clusters.max()) + 1),
    )


def compare_experiments(home: Home, experiment: str, against: str | None) -> list[Comparison]:
    with open_warehouse(home) as warehouse:
        leaderboard = warehouse.fetch_rows("select experiment_id, protocol from leaderboard")
        experiment_ids = list(dict.fromkeys(row["experiment_id"] for row in leaderboard))
        first = _resolve_experiment_id(experiment, experiment_ids)
        second = _resolve_experiment_id(against or get_champion_id(warehouse), experiment_ids)
        comparisons = []
        for protocol in PROTOCOLS:
            if all({"experiment_id": name, "protocol": protocol} in leaderboard for name in (first, second)):
                predictions = _fetch_test_predictions(warehouse, first, protocol)
                comparisons.append(compare_with_published(warehouse, protocol, first, second, predictions))
    if not comparisons:
        raise SonaError(f"{first} and {second} ran under no protocol together.")
    return comparisons


def compare_with_published(
    warehouse: Warehouse, protocol: str, name: str, against: str, predictions: pd.DataFrame
) -> Comparison:
    published_predictions = _fetch_test_predictions(warehouse, against, protocol)
    if published_predictions.empty:
        raise SonaError(
            f"{against} did not run under {protocol}. Raise the setting `finalists`, and run again."
        )
    pairs = predictions[["sentence_id", "predicted"]].merge(
        published_predictions, on="sentence_id", suffixes=("", "_against")
    )
    return compare_predictions(protocol, name, against, pairs)


def get_champion_id(warehouse: Warehouse) -> str:
    if rows := warehouse.fetch_rows("select experiment_id from leaderboard where is_champion"):
        return rows[0]["experiment_id"]
    raise SonaError("No model was trained. `sona leaderboard` says why.")


def _fetch_test_predictions(warehouse: Warehouse, experiment: str, protocol: str) -> pd.DataFrame:
    query = """select sentence_id, columns('^(group|source_row)_id$'), predictions.speaker, predicted
        from predictions inner join sentences using (sentence_id)
        where experiment_id = $1 and protocol = $2 and split = 'test'"""
    return warehouse.fetch_frame(query, experiment, protocol)


def _resolve_experiment_id(name: str, experiment_ids: list[str]) -> str:
    """Return the one of `experiment_ids` that has all the `+`-separated components in `name`."""
    parts = {part.strip() for part in name.split("+")}
    matches = [experiment for experiment in experiment_ids if parts <= set(experiment.split("+"))]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise SonaError(f"{name!r} may be any of: {', '.join(matches)}.")
    raise SonaError(f"There is no experiment {name!r}. `sona leaderboard` lists them.")
