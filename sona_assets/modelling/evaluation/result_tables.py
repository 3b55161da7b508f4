"""Convert splits and experiment results to the source tables of the SQL models."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sona_assets.modelling import PROTOCOLS
from sona_assets.modelling.components import Experiment
from sona_assets.modelling.evaluation import intervals
from sona_assets.modelling.evaluation.grid_search import (
    FoldResult,
    FoldResults,
    ResultsByProtocol,
    find_best_index,
    pool_predictions,
    rank_experiments,
)
from sona_assets.modelling.evaluation.splits import Dataset, Fold, get_skip_reason, make_folds
from sona_assets.modelling.evaluation.training import MAX_FULL_PRECISION_SPEAKERS, Scores

_SPLIT_NAMES = ("train", "validation", "test")


def build_splits_table(dataset: Dataset, seed: int) -> pa.Table:
    ids = pa.array(dataset.ids)
    return pa.concat_tables(
        _build_table(
            {"protocol": protocol, "fold": fold.number, "split": split, "seed": seed},
            sentence_id=ids.take(getattr(fold, split)),
            row_number=getattr(fold, split),
            label_position=dataset.labels[getattr(fold, split)] + 1,
        )
        for protocol in reversed(PROTOCOLS)
        if not get_skip_reason(protocol, dataset)
        for fold in make_folds(protocol, dataset, seed)
        for split in _SPLIT_NAMES
    )


def parse_folds(splits: pd.DataFrame) -> dict[str, list[Fold]]:
    folds: dict[str, list[Fold]] = {}
    for (protocol, fold_index), rows in splits.groupby(["protocol", "fold"], sort=False):
        parts = [rows.row_number[rows.split == split].to_numpy(np.intp) for split in _SPLIT_NAMES]
        folds.setdefault(protocol, []).append(Fold(protocol, int(fold_index), *parts))
    return folds


def build_rankings_table(
    dataset: Dataset,
    results: ResultsByProtocol,
    grids: dict[Experiment, list[str]],
    serving: Experiment | None,
) -> pa.Table:
    """Rank `results` per protocol. External predictions rank last, because their training data is unknown."""
    rows = []
    champion_protocol = next(
        name for name in PROTOCOLS if any((experiment, name) in results for experiment in grids)
    )
    for protocol_index, protocol in enumerate(PROTOCOLS):
        by_experiment = {key[0]: result for key, result in results.items() if key[1] == protocol}
        validated_results = {
            key: result for key, result in by_experiment.items() if "validation" in result[0].trials
        }
        scores = rank_experiments(
            validated_results, dataset.labels, serving if protocol == champion_protocol else None
        )
        order = [*filter(grids.__contains__, scores), *sorted(by_experiment.keys() - grids.keys())]
        for rank, experiment in enumerate(order, start=1):
            rows.append(
                {
                    "experiment_id": experiment.id,
                    "protocol": protocol,
                    "protocol_order": protocol_index,
                    "rank": rank,
                    "validation_macro_f1": scores.get(experiment),
                    "grids": grids.get(experiment, []),
                    **_estimate_intervals(
                        dataset, protocol, by_experiment[experiment], by_experiment[order[0]]
                    ),
                }
            )
    return pa.Table.from_pylist(rows)


def _estimate_intervals(
    dataset: Dataset, protocol: str, result: FoldResults, leader: FoldResults
) -> dict[str, float]:
    """Return the interval columns of `rankings` for `result`, which has the same test rows as `leader`."""
    rows, probabilities = pool_predictions(result, "test")
    y_true, y_pred = dataset.labels[rows], probabilities.argmax(axis=1)
    leader_is_correct = pool_predictions(leader, "test")[1].argmax(axis=1) == y_true
    source_rows = None if dataset.source_rows is None else dataset.source_rows[rows]
    clusters = intervals.assign_clusters(protocol, dataset.effective_groups[rows], source_rows)
    estimates = {
        "test_accuracy": intervals.estimate_accuracy_interval(y_true == y_pred, clusters),
        "test_macro_f1": intervals.estimate_macro_f1_interval(y_true, y_pred, clusters),
        "gap_to_leader": intervals.Interval(0.0, 0.0)
        if result is leader
        else intervals.estimate_difference_interval(leader_is_correct, y_true == y_pred, clusters),
    }
    return {
        f"{name}_{bound}": round(value, 12)
        for name, interval in estimates.items()
        for bound, value in interval._asdict().items()
    }


def build_searches_table(results: ResultsByProtocol) -> pa.Table:
    rows = [
        key
        | {"settings": json.dumps(candidate.settings, default=str), "seconds": candidate.seconds}
        | {f"training_{name}": getattr(candidate.training, name) for name in Scores._fields}
        | {f"validation_{name}": getattr(candidate.validation, name) for name in Scores._fields}
        | {"is_chosen": index == find_best_index(result.search)}
        for _, key, result in _iterate_folds(results)
        for index, candidate in enumerate(result.search)
    ]
    return pa.Table.from_pylist(rows)


def build_trials_table(results: ResultsByProtocol) -> pa.Table:
    rows = [
        key
        | experiment._asdict()
        | {"split": split, "settings": json.dumps(trial.params, default=str)}
        | {"seconds": result.seconds if split == "test" else 0.0, "trained_on": trial.training_rows}
        for experiment, key, result in _iterate_folds(results)
        for split, trial in result.trials.items()
    ]
    return pa.Table.from_pylist(rows)


def build_predictions_table(dataset: Dataset, results: ResultsByProtocol) -> pa.Table:
    ids, speakers = pa.array(dataset.ids), pa.array(dataset.speakers)
    tables = []
    for _, key, result in _iterate_folds(results):
        for split, trial in result.trials.items():
            rows = getattr(result.fold, split)
            probabilities = trial.get_probabilities(split)
            rounded_probabilities = (
                probabilities.round(4) if len(speakers) > MAX_FULL_PRECISION_SPEAKERS else probabilities
            )
            table = _build_table(
                key | {"split": split},
                sentence_id=ids.take(rows),
                speaker=speakers.take(dataset.labels[rows]),
                predicted=speakers.take(probabilities.argmax(axis=1)),
                confidence=probabilities.max(axis=1),
                probabilities=pa.FixedSizeListArray.from_arrays(rounded_probabilities.ravel(), len(speakers)),
            )
            tables.append(table)
    return pa.concat_tables(tables)


def _iterate_folds(results: ResultsByProtocol) -> Iterator[tuple[Experiment, dict[str, Any], FoldResult]]:
    """Yield the experiment, the key columns and the result of each fold in `results`."""
    for (experiment, protocol), fold_results in results.items():
        for result in fold_results:
            key = {"experiment_id": experiment.id, "protocol": protocol, "fold": result.fold.number}
            yield experiment, key, result


def _build_table(constants: dict[str, str | int], **columns: pa.Array | np.ndarray) -> pa.Table:
    n_rows = len(columns["sentence_id"])
    return pa.table({name: pa.repeat(value, n_rows) for name, value in constants.items()} | columns)
