"""Cached, parallel hyperparameter search on each fold, and the ranking of its results on validation."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sona_assets.errors import SonaError
from sona_assets.file_tracking import call_traced
from sona_assets.modelling.components import Experiment
from sona_assets.modelling.evaluation.splits import Fold, is_large
from sona_assets.modelling.evaluation.training import (
    Hyperparameters,
    Matrices,
    Scores,
    Trial,
    compute_scores,
    extract_feature_params,
    run_trial,
)
from sona_assets.modelling.registry import Registry
from sona_assets.modelling.worker_pool import WorkerPool
from sona_assets.plugins import format_error
from sona_assets.runtime import log_progress
from sona_assets.storage.cache import Cache

# An experiment and a fold index.
_SearchKey = tuple[Experiment, int]
# Takes an experiment, a fold, whether this is the refit, and the feature set's parameters.
_MatrixProvider = Callable[[Experiment, Fold, bool, Hyperparameters], Matrices]


@dataclass(frozen=True)
class CandidateScores:
    settings: Hyperparameters
    training: Scores | None
    validation: Scores
    seconds: float


@dataclass(frozen=True)
class FoldResult:
    """The result of one experiment on `fold`.

    `trials` maps each split to the trial that scored it, `search` has the scores of each hyperparameter
    candidate, and `seconds` is their total duration.
    """

    fold: Fold
    trials: dict[str, Trial]
    search: list[CandidateScores]
    seconds: float


FoldResults = list[FoldResult]
ResultsByProtocol = dict[tuple[Experiment, str], FoldResults]


def pool_predictions(results: FoldResults, split: str) -> tuple[NDArray, NDArray]:
    """Return the row indices of `split` in all folds of `results`, and their probabilities."""
    rows = np.concatenate([getattr(result.fold, split) for result in results])
    return rows, np.vstack([result.trials[split].get_probabilities(split) for result in results])


def get_modal_params(results: FoldResults) -> Hyperparameters:
    """Return the hyperparameters that most folds of `results` selected."""
    selected_params = [result.trials["validation"].params for result in results]
    return max(selected_params, key=selected_params.count)


def find_best_index(search: list[CandidateScores]) -> int:
    """Return the first index of the highest validation macro-F1 in `search`."""
    return max(range(len(search)), key=lambda index: search[index].validation.macro_f1)


def rank_experiments(
    results: dict[Experiment, FoldResults], labels: NDArray, serving: Experiment | None = None
) -> dict[Experiment, float]:
    """Return each experiment's pooled validation macro-F1, best first. `serving` wins a tie."""
    scores = {}
    for experiment, fold_results in results.items():
        rows, probabilities = pool_predictions(fold_results, "validation")
        scores[experiment] = round(compute_scores(labels[rows], probabilities).macro_f1, 12)
    return dict(sorted(scores.items(), key=lambda item: (-item[1], item[0] != serving, item[0].id)))


@dataclass(frozen=True)
class GridSearchRunner:
    """Runs searches in `workers`.

    A custom component that fails is skipped, and its error is added to `errors`.
    """

    registry: Registry
    cache: Cache
    workers: WorkerPool
    errors: list[str]

    def run_experiments(
        self,
        cache_keys: dict[Experiment, str],
        folds: list[Fold],
        labels: NDArray,
        get_matrices: _MatrixProvider,
    ) -> dict[Experiment, FoldResults]:
        """Search and refit each experiment in `cache_keys` on `folds`, unless its result is cached.

        Raise SonaError if a built-in experiment failed, but only after the others are cached.
        """
        protocol = folds[0].protocol
        names = {experiment: f"fits/{experiment.id}/{protocol}" for experiment in cache_keys}
        results = {
            experiment: self.cache.load(names[experiment], key) for experiment, key in cache_keys.items()
        }
        uncached_experiments = sorted(experiment for experiment in results if not results[experiment])
        failures: dict[Experiment, Exception] = {}
        run_trials = partial(self._run_trials, folds, get_matrices, failures, is_large(labels))

        candidates = {
            experiment: self._list_candidates(experiment, labels) for experiment in uncached_experiments
        }
        plan = {
            (experiment, fold.number): candidates[experiment]
            for fold in folds
            for experiment in uncached_experiments
        }
        trials = run_trials(plan, None)
        searches = {
            key: [_score_trial(trial, labels[folds[key[1]].validation]) for trial in trials[key]]
            for key in trials
        }
        best_trials = {key: trials[key][find_best_index(search)] for key, search in searches.items()}
        refits = run_trials(
            {key: [trial.params] for key, trial in best_trials.items() if folds[0].needs_refit}, best_trials
        )

        def build_fold_result(experiment: Experiment, fold: Fold) -> FoldResult:
            key = experiment, fold.number
            refit = refits.get(key, [])
            by_split = {"validation": best_trials[key], "test": refit[0] if refit else best_trials[key]}
            return FoldResult(
                fold, by_split, searches[key], sum(trial.seconds for trial in trials[key] + refit)
            )

        for experiment in uncached_experiments:
            if experiment not in failures:
                result = [build_fold_result(experiment, fold) for fold in folds]
                results[experiment] = self.cache.save_and_reload(
                    names[experiment], cache_keys[experiment], result
                )
        for experiment, error in failures.items():
            cause = format_error(error, self.registry.home)
            if not (custom_names := self.registry.list_custom_components(experiment)):
                raise SonaError(f"{experiment.id} failed under {protocol}: {cause}") from error
            if experiment not in self.registry.grid_experiments:
                cause += f". That was in {experiment.id}, which no grid has now, so it is dropped"
            self.errors.append(f"Your entry {' with '.join(custom_names)} failed: {cause}")
        return {experiment: result for experiment, result in results.items() if result}

    def _list_candidates(self, experiment: Experiment, labels: NDArray) -> list[Hyperparameters]:
        candidates = self.registry.list_candidates(experiment)
        is_limited = is_large(labels) and not self.registry.list_custom_components(experiment)
        return candidates[:1] if is_limited else candidates

    def _run_trials(
        self,
        folds: list[Fold],
        get_matrices: _MatrixProvider,
        failures: dict[Experiment, Exception],
        has_large_jobs: bool,
        plan: dict[_SearchKey, list[Hyperparameters]],
        best_trials: dict[_SearchKey, Trial] | None,
    ) -> dict[_SearchKey, list[Trial]]:
        """Return the trials of the candidates in `plan`, and add any exception to `failures`.

        If `best_trials` is given, the trials are refits of those; otherwise they are a search.
        """
        is_refit = best_trials is not None
        job_count = sum(map(len, plan.values()))

        def generate_jobs() -> Iterator[tuple[tuple[_SearchKey, int], Callable[[], Any]]]:
            for key, candidates in plan.items():
                experiment, fold_index = key
                model = self.registry.model[experiment.model]
                plugin = self.registry.get_plugin("model", experiment.model)
                # The last fold's fit usually runs alone, but a second thread would exhaust memory in a large
                # fit.
                has_spare_core = job_count == 1 or (fold_index == folds[-1].number and not has_large_jobs)
                blend = best_trials[key].blend if best_trials else None
                try:
                    _ = plugin and plugin.target  # import it here: a worker may not have the home's files
                    for index, params in enumerate(candidates):
                        feature_params = extract_feature_params(params)
                        matrices = get_matrices(experiment, folds[fold_index], is_refit, feature_params)
                        job = partial(run_trial, model, params, matrices, blend, has_spare_core)
                        yield (key, index), partial(call_traced, job) if plugin else job
                except Exception as error:
                    failures[experiment] = error

        trials: dict[_SearchKey, dict[int, Trial]] = defaultdict(dict)
        label = f"{'refits' if is_refit else 'fits'} under {folds[0].protocol}"
        finished_jobs = self.workers.run_jobs(generate_jobs(), has_large_jobs)
        for (key, index), future in log_progress(finished_jobs, label, job_count):
            try:
                trial = future.result()
                if plugin := self.registry.get_plugin("model", key[0].model):
                    trial, accesses = trial
                    plugin.input_log.record_accesses(accesses)
                trials[key][index] = trial
            except Exception as error:
                failures[key[0]] = error
        # In the order of `plan`, not of completion, so that ties break deterministically.
        return {
            key: [trials[key][index] for index in sorted(trials[key])]
            for key in plan
            if key[0] not in failures
        }


def _score_trial(trial: Trial, labels: NDArray) -> CandidateScores:
    validation_scores = compute_scores(labels, trial.probabilities["validation"])
    return CandidateScores(trial.params, trial.training_scores, validation_scores, trial.seconds)
