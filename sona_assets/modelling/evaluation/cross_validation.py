"""Evaluate experiments in two rounds: all on the random split, then the finalists by cross-validation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sona_assets.modelling.components import Experiment
from sona_assets.modelling.evaluation.grid_search import (
    FoldResults,
    GridSearchRunner,
    ResultsByProtocol,
    rank_experiments,
)
from sona_assets.modelling.evaluation.result_tables import parse_folds
from sona_assets.modelling.evaluation.splits import Dataset, Fold, is_large
from sona_assets.modelling.evaluation.training import (
    Hyperparameters,
    Matrices,
    build_matrices,
    resample_matrices,
)
from sona_assets.modelling.registry import Registry
from sona_assets.runtime import PROGRESS_LOGGER, format_duration
from sona_assets.text.tokenization import Tokens, tokenise_texts
from sona_assets.versioning import compute_code_version, compute_digest

_MIN_ESTIMATED_SECONDS = 120


@dataclass(frozen=True)
class EvaluationDataset:
    """A dataset with its folds. `version` changes with the sentences, their labels or their folds."""

    dataset: Dataset
    tokens: Tokens
    folds: dict[str, list[Fold]]
    seed: int
    version: str


@dataclass(frozen=True)
class PreparedSplit:
    """The random split's `matrices`, by digest of the feature parameters. `key` is their cache key."""

    matrices: dict[str, Matrices]
    fold: Fold
    labels: NDArray[np.intp]
    seed: int
    key: str


@dataclass(frozen=True)
class Features:
    """A feature set's output. `encoded` is stateless, so every fold can use it."""

    encoded: Any
    prepared: PreparedSplit


@dataclass(frozen=True)
class ExperimentResults:
    """The `results` so far, the `grids` of each experiment, and the `finalists` to cross-validate."""

    evaluation_dataset: EvaluationDataset | None = None
    results: ResultsByProtocol = field(default_factory=dict)
    grids: dict[Experiment, list[str]] = field(default_factory=dict)
    finalists: list[Experiment] = field(default_factory=list)


def build_evaluation_dataset(sentences: pd.DataFrame, splits: pd.DataFrame) -> EvaluationDataset:
    dataset = Dataset.from_sentences(sentences)
    folds = parse_folds(splits)
    seed = int(splits.seed.iloc[0])
    test_rows = [fold.test.tolist() for fold in chain.from_iterable(folds.values())]
    version = compute_digest(
        dataset.ids, dataset.texts, dataset.speakers, dataset.labels.tolist(), test_rows, seed
    )
    return EvaluationDataset(dataset, tokenise_texts(dataset.texts), folds, seed, version)


def build_features(name: str, data: EvaluationDataset, registry: Registry) -> Features:
    feature_set = registry.features[name]
    (fold,) = data.folds["random"]
    encoded = feature_set.encode(data.tokens)
    with registry.record_inputs("features", name):
        matrices = {
            compute_digest(params): build_matrices(
                feature_set, params, encoded, data.dataset, *fold.get_rows(False)
            )[0]
            for params in feature_set.candidates
        }
    data_key = compute_digest(data.version, data.tokens.words, len(data.tokens.ids))
    key = _extend_key(data_key, build_features, registry.get_version("features", name))
    return Features(encoded, PreparedSplit(matrices, fold, data.dataset.labels, data.seed, key))


def resample_split(name: str, split: PreparedSplit, registry: Registry) -> PreparedSplit:
    resampled_matrices = {
        key: resample_matrices(matrices, name, split.seed) for key, matrices in split.matrices.items()
    }
    return replace(
        split,
        matrices=resampled_matrices,
        key=_extend_key(split.key, resample_matrices, registry.get_version("resampling", name)),
    )


def fit_on_random_split(
    splits: Mapping[Experiment, PreparedSplit], runner: GridSearchRunner
) -> dict[Experiment, FoldResults]:
    def get_matrices(experiment: Experiment, fold: Fold, refit: bool, params: Hyperparameters) -> Matrices:
        return splits[experiment].matrices[compute_digest(params)]

    if not splits:
        return {}
    keys = {
        experiment: _extend_key(
            split.key, GridSearchRunner, runner.registry.get_version("model", experiment.model)
        )
        for experiment, split in splits.items()
    }
    first_split = next(iter(splits.values()))
    return runner.run_experiments(keys, [first_split.fold], first_split.labels, get_matrices)


def choose_finalists(
    data: EvaluationDataset,
    first_round: dict[Experiment, FoldResults],
    grids: dict[Experiment, list[str]],
    serving: Experiment | None,
    count: int | str | None,
    registry: Registry,
) -> ExperimentResults:
    """Select the finalists from the results in `first_round`.

    They are each grid's best `count` on validation, all plugins, the stack, the baselines and `serving`.
    """
    labels = data.dataset.labels
    if count is None:
        count = 1 if is_large(labels) else 3
    ranking = rank_experiments({experiment: first_round[experiment] for experiment in grids}, labels)
    selected_experiments = {
        experiment
        for experiment in ranking
        if experiment == serving
        or registry.model[experiment.model].is_always_finalist
        or (registry.model[experiment.model].is_baseline and not is_large(labels))
        or registry.get_plugin("features", experiment.features)
        or registry.get_plugin("model", experiment.model)
    }
    for grid in set(chain.from_iterable(grids.values())):
        grid_ranking = [experiment for experiment in ranking if grid in grids[experiment]]
        selected_experiments.update(grid_ranking if isinstance(count, str) else grid_ranking[:count])
    results = {(experiment, "random"): first_round[experiment] for experiment in grids}
    return ExperimentResults(
        data,
        results,
        grids,
        [experiment for experiment in grids if count and experiment in selected_experiments],
    )


def cross_validate(
    experiments: ExperimentResults, load_features: Callable[[str], Features], runner: GridSearchRunner
) -> ExperimentResults:
    """Add the finalists' results under the multi-fold protocols. The features are refitted on each fold."""
    if not (data := experiments.evaluation_dataset):
        return experiments
    load_features = cache(load_features)
    registry = runner.registry

    @lru_cache(maxsize=1)
    def build_fold_matrices(
        name: str, candidate: int, protocol: str, fold_index: int, refit: bool
    ) -> Matrices:
        feature_set = registry.features[name]
        rows = data.folds[protocol][fold_index].get_rows(refit)
        encoded = load_features(name).encoded
        with registry.record_inputs("features", name):
            return build_matrices(
                feature_set, feature_set.candidates[candidate], encoded, data.dataset, *rows
            )[0]

    def get_matrices(experiment: Experiment, fold: Fold, refit: bool, params: Hyperparameters) -> Matrices:
        candidate = registry.features[experiment.features].candidates.index(params)
        matrices = build_fold_matrices(experiment.features, candidate, fold.protocol, fold.number, refit)
        return resample_matrices(matrices, experiment.resampling, data.seed)

    keys = {}
    for experiment in experiments.finalists:
        key = load_features(experiment.features).prepared.key
        key = _extend_key(key, resample_matrices, registry.get_version("resampling", experiment.resampling))
        keys[experiment] = _extend_key(key, GridSearchRunner, registry.get_version("model", experiment.model))
    _log_time_estimate(experiments, data, runner)
    results = dict(experiments.results)
    for protocol, folds in data.folds.items():
        if protocol != "random":
            protocol_results = runner.run_experiments(keys, folds, data.dataset.labels, get_matrices)
            results |= {(experiment, protocol): result for experiment, result in protocol_results.items()}
    return replace(experiments, results=results)


def _log_time_estimate(
    experiments: ExperimentResults, data: EvaluationDataset, runner: GridSearchRunner
) -> None:
    """Log how long the folds of each slow finalist may take, from its fit on the random split."""
    fit_count = 2 * sum(len(folds) for protocol, folds in data.folds.items() if protocol != "random")
    for experiment in experiments.finalists:
        seconds = experiments.results[experiment, "random"][0].seconds * fit_count
        if runner.registry.model[experiment.model].is_slow and seconds > _MIN_ESTIMATED_SECONDS:
            message = "  %s has %d more fits, which may take up to %s unless they are cached"
            PROGRESS_LOGGER.info(message, experiment.id, fit_count, format_duration(seconds))


def _extend_key(upstream_key: str, step: Callable[..., Any], component_version: str) -> str:
    """Return the cache key of applying `step`, with one component, to the result of `upstream_key`."""
    return compute_digest(upstream_key, compute_code_version(step), component_version)
