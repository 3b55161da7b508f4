"""Measure the duration of runs, of their steps, and of grid search against a baseline."""

import shutil
import subprocess
from functools import cache, partial
from pathlib import Path

from benchmarks.harness import (
    ResultRows,
    Workspace,
    build_command,
    format_speedup,
    load_asset,
    measure_process,
    measure_seconds,
    sum_step_seconds,
)
from benchmarks.plain import run_fold
from benchmarks.study import estimate_study_seconds
from sona_assets.modelling.components import Experiment
from sona_assets.modelling.evaluation import cross_validation
from sona_assets.modelling.evaluation.cross_validation import EvaluationDataset, ExperimentResults
from sona_assets.modelling.evaluation.grid_search import GridSearchRunner
from sona_assets.modelling.registry import Registry
from sona_assets.modelling.worker_pool import WorkerPool
from sona_assets.storage.cache import Cache

_REGISTRY = Registry()
# For each feature, the steps of a cold run that no other feature requires.
_STEPS_BY_FEATURE = {
    "Monitoring": """verdicts proxy_model_scores model_scores successions staging__descriptors
        measurements drift_reports drift drift_measures attributions""",
    "Commitments, figures and threads": """figures commitment_clauses thread_links commitments thread_mentions
        staging__thread_members staging__due_commitments subject_usage fallen_due announcement_candidates""",
    "The report, with its marts and topics": """report lda_topics word_lists all_words vocabulary
        staging__prose_tokens staging__terms staging__speaker_terms staging__comparisons
        staging__term_candidates term_usage
        staging__topic_evidence staging__topic_matches
        term_changes topic_airtime topic_changes recycled_sentences speech_stats
        sentence_tone voice_stretches distinctive_terms top_terms roc_curves calibration""",
}


def measure_training(workspace: Workspace) -> ResultRows:
    cold_cost, dataset = workspace.cold_run_cost, load_asset(workspace.standard_home, "dataset")
    yield "A cold default run", f"{cold_cost.seconds:.0f} s, {cold_cost.gigabytes:.1f} GB", "", ""
    rerun_seconds = measure_seconds(
        lambda: subprocess.run(
            build_command(workspace.standard_home, "run"), capture_output=True, check=True
        ),
        5,
    )
    yield (
        "A run with nothing changed",
        f"{rerun_seconds:.2f} s",
        f"{cold_cost.seconds:.0f} s",
        f"{rerun_seconds / cold_cost.seconds:.1%}",
    )
    for label, steps in _STEPS_BY_FEATURE.items():
        feature_seconds = sum_step_seconds(workspace.standard_home, steps)
        yield (
            label,
            f"{feature_seconds:.1f} s",
            f"{cold_cost.seconds - feature_seconds:.0f} s",
            f"adds {feature_seconds / (cold_cost.seconds - feature_seconds):.0%}",
        )

    yield _measure_added_experiment(workspace)

    grid = [experiment for experiment in _REGISTRY.expand_grid("default") if experiment.model != "stack"]
    yield format_speedup(
        "The default grid without the stack",
        *_measure_against_baseline(dataset, grid, workspace.directory / "a"),
    )


def measure_classic(workspace: Workspace) -> ResultRows:
    evaluation_dataset = load_asset(workspace.create_home("classic"), "dataset")
    seconds = measure_seconds(
        lambda: _run_experiments(
            evaluation_dataset, _REGISTRY.expand_grid("classic"), 0, workspace.directory / "c"
        )
    )
    yield format_speedup(
        "The classic grid on the random split", seconds, estimate_study_seconds(evaluation_dataset.dataset)
    )


def _measure_added_experiment(workspace: Workspace) -> tuple[str, ...]:
    home, cold_seconds = (
        shutil.copytree(workspace.standard_home, workspace.directory / "one-more"),
        workspace.cold_run_cost.seconds,
    )
    (home / "sona.toml").write_text(
        'offline = true\n[models.ridge]\nestimator = "sklearn.linear_model:RidgeClassifier"\n'
        '[grids]\nmine = ["words + none + ridge"]'
    )
    seconds = measure_process(build_command(home, "run", "--grid", "mine")).seconds
    return (
        "A run that adds a linear experiment",
        f"{seconds:.1f} s",
        f"{cold_seconds:.0f} s",
        f"{seconds / cold_seconds:.0%}",
    )


def _run_experiments(
    dataset: EvaluationDataset, grid: list[Experiment], finalists: int, cache_directory: Path
) -> ExperimentResults:
    """Run `grid` on `dataset` as the assets from `features` to `cross_validation` do."""
    get_features = cache(lambda name: cross_validation.build_features(name, dataset, _REGISTRY))
    get_matrices = cache(
        lambda name, method: cross_validation.resample_split(method, get_features(name).prepared, _REGISTRY)
    )
    with WorkerPool(None, None) as workers:
        runner = GridSearchRunner(_REGISTRY, Cache(cache_directory), workers, [])
        random_split_results = cross_validation.fit_on_random_split(
            {experiment: get_matrices(experiment.features, experiment.resampling) for experiment in grid},
            runner,
        )
        selection = cross_validation.choose_finalists(
            dataset,
            random_split_results,
            {experiment: [""] for experiment in grid},
            None,
            finalists,
            _REGISTRY,
        )
        return cross_validation.cross_validate(selection, get_features, runner)


def _measure_against_baseline(
    evaluation_dataset: EvaluationDataset, grid: list[Experiment], cache_directory: Path
) -> tuple[float, float]:
    """Return the seconds that sona and the baseline take for `grid`, both with cold worker processes."""
    sona_seconds = measure_seconds(lambda: _run_experiments(evaluation_dataset, grid, 3, cache_directory))
    jobs = [
        (None, partial(run_fold, experiment, evaluation_dataset.dataset, fold))
        for experiment, protocol in _run_experiments(evaluation_dataset, grid, 3, cache_directory).results
        for fold in evaluation_dataset.folds[protocol]
    ]
    with WorkerPool(None, None) as workers:
        return sona_seconds, measure_seconds(
            lambda: [future.result() for _, future in workers.run_jobs(jobs)]
        )
