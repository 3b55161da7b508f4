"""Measure the accuracy and the cost of the grid `accurate`. Requires the extra `pretrained`."""

import shutil
import time

import numpy as np

from benchmarks import plain_fine_tuning
from benchmarks.harness import (
    ResultRows,
    Workspace,
    build_command,
    format_ratio,
    load_asset,
    measure_process,
    query_frame,
)
from sona_assets import Bench, Predictor
from sona_assets.modelling.builtin_components import FEATURE_SETS, MODELS
from sona_assets.modelling.evaluation.training import build_matrices, run_trial
from sona_assets.modelling.features.pretrained_files import load_encoder, load_language_model
from sona_assets.modelling.inference.calibration import compute_clipped_log
from sona_assets.modelling.registry import build_registry
from sona_assets.settings import Settings

_EXPERIMENT_ID = "views_and_text+none+language_models"


def measure_accurate(workspace: Workspace) -> ResultRows:
    _download_base_models()
    home = shutil.copytree(workspace.standard_home, workspace.directory / "accurate")
    cost = measure_process(build_command(home, "run", "--grid", "accurate"))
    megabytes = (home / "champion.zip").stat().st_size / 1e6
    yield (
        "The run",
        f"{cost.seconds / 60:.0f} minutes",
        f"{cost.gigabytes:.1f} GB",
        f"{megabytes:.0f} MB champion",
    )
    for comparison in Bench(home).compare(_EXPERIMENT_ID, "views+none+stack"):
        yield "Against the stack", str(comparison)
    sentences = query_frame(
        workspace.latest_home, "from sentences where is_modelled and year(said_on) = 2026"
    )
    for predictor in map(Predictor.load, (workspace.standard_home, home)):
        start_time = time.perf_counter()
        predicted = [prediction.speaker for prediction in predictor.predict(sentences.text)]
        yield (
            f"The {len(sentences)} sentences of 2026, by {predictor.experiment_id}",
            f"{np.mean(predicted == sentences.speaker):.3f}",
            f"{len(sentences) / (time.perf_counter() - start_time):.0f} sentences a second",
        )


def measure_fine_tuning(workspace: Workspace) -> ResultRows:
    """Time one fit and its test scores on the first `unseen_speech` fold, from an empty cache.

    Both sides have fixed blend weights. sona's search for them is a second fit, which is timed apart.
    """
    _download_base_models()
    data = load_asset(workspace.create_home("fine-tuning"), "dataset")
    fold, labels = data.folds["unseen_speech"][0], data.dataset.labels
    search, refit, stack_refit = (
        build_matrices(features, {}, features.encode(data.tokens), data.dataset, *fold.get_rows(is_refit))[0]
        for name, is_refit in (("views_and_text", False), ("views_and_text", True), ("views", True))
        for features in [FEATURE_SETS[name]]
    )
    model = build_registry(workspace.directory / "fine-tuning", Settings()).model["language_models"]
    trial = run_trial(model, model.candidates[0], refit, has_spare_core=True)
    search_seconds = run_trial(model, model.candidates[0], search, has_spare_core=True).seconds

    start_time = time.perf_counter()
    likelihoods = plain_fine_tuning.compute_log_likelihoods(data.dataset.texts, labels, refit.rows, fold.test)
    plain_seconds = time.perf_counter() - start_time
    yield format_ratio("One fold, against the plain loop", trial.seconds, plain_seconds)
    yield format_ratio("The same, with the search", trial.seconds + search_seconds, plain_seconds)
    stack_scores = compute_clipped_log(run_trial(MODELS["stack"], {}, stack_refit).probabilities["test"])
    plain_scores = np.dstack([stack_scores, likelihoods]) @ plain_fine_tuning.BLEND_WEIGHTS
    scores = {"sona": trial.probabilities["test"], "the plain loop": plain_scores, "the stack": stack_scores}
    for name, values in scores.items():
        yield f"Its accuracy with {name}", f"{np.mean(values.argmax(axis=1) == labels[fold.test]):.3f}"


def _download_base_models() -> None:
    """Download them here, because the homes are offline."""
    (params,) = MODELS["language_models"].candidates
    load_language_model(params["model"], None)
    load_encoder(params["encoder"], None, None)
