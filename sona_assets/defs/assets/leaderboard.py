"""The assets from the finalists to the champion.

`predictions` has one row per held-out sentence, `trials` has one row per fit, and `rankings` orders the
experiments by validation score. dbt_like_sql/marts/leaderboard.sql joins the three.
"""

import json
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd
import pyarrow as pa

from sona_assets.defs.assets.training import PLAN_INPUTS, list_names
from sona_assets.defs.cached_asset import AssetContext, cached_asset
from sona_assets.defs.metadata import build_markdown_table, build_skipped_result, build_warning_result
from sona_assets.defs.resources import RunContext
from sona_assets.errors import SonaError
from sona_assets.modelling.components import Experiment
from sona_assets.modelling.evaluation import cross_validation as evaluation
from sona_assets.modelling.evaluation import result_tables
from sona_assets.modelling.evaluation.cross_validation import ExperimentResults
from sona_assets.modelling.evaluation.grid_search import FoldResults, GridSearchRunner, ResultsByProtocol
from sona_assets.modelling.evaluation.splits import NO_MODEL_MESSAGE, is_large
from sona_assets.modelling.inference.calibration import NEVER_CONFIDENT_MESSAGE
from sona_assets.modelling.inference.champion import parse_model_spec, serialize_champion, train_champion
from sona_assets.modelling.inference.promotion import (
    build_quotable_corpus,
    build_served_table,
    serialize_champion_spec,
)
from sona_assets.modelling.registry import COMPONENT_KINDS, list_component_symbols
from sona_assets.research.external_predictions import load_external_results
from sona_assets.storage.cache import Cache
from sona_assets.versioning import compute_code_version, get_pickle_version


def build_ranking_assets(possible_experiments: list[Experiment]) -> list[dg.AssetsDefinition]:
    @cached_asset(
        group_name="leaderboard",
        deps=[*PLAN_INPUTS, *(f"fits/{name}" for name in list_names("model", possible_experiments))],
        cache_key=lambda run: (run.plan, run.serving_experiment),
        extra_code=compute_code_version(*list_component_symbols()),
    )
    def finalists(context: AssetContext) -> ExperimentResults:
        """Selects the experiments to cross-validate: the best of each grid, and the serving champion."""
        run = context.run
        if not run.plan:
            context.metadata["empty"] = NO_MODEL_MESSAGE
            return ExperimentResults()
        results = _load_fits(context)
        grids = {experiment: names for experiment, names in run.plan.items() if experiment in results}
        dataset = context.load_input("dataset")
        selection = evaluation.choose_finalists(
            dataset, results, grids, run.serving_experiment, context.settings.finalists, run.registry
        )
        rows = [{"experiment": experiment.id} for experiment in selection.finalists]
        context.metadata |= {"experiments": len(grids), "finalists": build_markdown_table(rows)}
        return selection

    @cached_asset(
        group_name="leaderboard",
        deps=[f"features/{name}" for name in list_names("features", possible_experiments)],
        cache_key=lambda run: [
            run.registry.get_version("model", name) for name in list_names("model", run.plan)
        ],
        extra_code=compute_code_version(*list_component_symbols()),
    )
    def cross_validation(context: AssetContext, finalists: ExperimentResults) -> ExperimentResults:
        """All experiment results, after cross-validating the finalists under kfold and unseen_speech."""
        run = context.run
        runner = GridSearchRunner(run.registry, Cache(run.home.cache), run.workers, context.errors)
        if finalists.evaluation_dataset and is_large(finalists.evaluation_dataset.dataset.labels):
            run.workers.release_memory()  # the workers retain gigabytes of memory from the first round
        results = evaluation.cross_validate(
            finalists, lambda name: context.load_input(f"features/{name}"), runner
        )
        run.workers.stop_local_workers()
        context.metadata["results"] = len(results.results)
        return results

    return [finalists, cross_validation]


def _load_fits(context: AssetContext) -> dict[Experiment, FoldResults]:
    """Return the fold results of each planned experiment.

    Raise SonaError if an experiment has no result and no plugin error explains that.
    """
    plan = context.run.plan
    asset_names = [f"fits/{name}" for name in list_names("model", plan)]
    results = {
        fitted_experiment: result
        for name in asset_names
        for fitted_experiment, result in context.load_input(name).items()
    }
    for experiment in sorted(plan.keys() - results.keys()):
        if not context.inputs[f"fits/{experiment.model}"].errors:
            raise SonaError(f"{experiment.id} is not fitted. Materialise fits/{experiment.model} first.")
    if results.keys().isdisjoint(plan):
        cause = context.inputs[asset_names[0]].errors[0]
        raise SonaError(f"{cause}.\nNo experiment succeeded, so nothing was published.")
    return results


@cached_asset(group_name="leaderboard")
def outside(
    context: AssetContext, sentences: pd.DataFrame, splits: pd.DataFrame, external_predictions: list[Path]
) -> ResultsByProtocol:
    """The predictions that `sona score` imported, and that were made on the current splits."""
    results = {}
    if external_predictions and len(splits):
        results = load_external_results(
            evaluation.build_evaluation_dataset(sentences, splits), external_predictions
        )
    context.metadata["results"] = len(results)
    return results


@cached_asset(group_name="leaderboard")
def searches(context: AssetContext, cross_validation: ExperimentResults) -> pa.Table:
    return result_tables.build_searches_table(cross_validation.results)


@cached_asset(group_name="leaderboard")
def trials(
    context: AssetContext, cross_validation: ExperimentResults, outside: ResultsByProtocol
) -> pa.Table:
    return result_tables.build_trials_table(cross_validation.results | outside)


@cached_asset(group_name="leaderboard")
def predictions(
    context: AssetContext, cross_validation: ExperimentResults, outside: ResultsByProtocol
) -> pa.Table:
    if not (evaluation_dataset := cross_validation.evaluation_dataset):
        return pa.table({})
    return result_tables.build_predictions_table(
        evaluation_dataset.dataset, cross_validation.results | outside
    )


@cached_asset(
    group_name="leaderboard", deps=["state/serving_champion"], cache_key=lambda run: run.serving_experiment
)
def rankings(
    context: AssetContext, cross_validation: ExperimentResults, outside: ResultsByProtocol
) -> pa.Table:
    if not (evaluation_dataset := cross_validation.evaluation_dataset):
        return pa.table({})
    results = cross_validation.results | outside
    return result_tables.build_rankings_table(
        evaluation_dataset.dataset, results, cross_validation.grids, context.run.serving_experiment
    )


def _list_components(run: RunContext) -> list[dict[str, str]]:
    parts = {part: getattr(run.registry, part) for part in COMPONENT_KINDS}
    return [
        {"part": part, "name": name, "description": entry.description}
        for part, components in parts.items()
        for name, entry in components.items()
    ]


@cached_asset(group_name="leaderboard", cache_key=_list_components)
def entries(context: AssetContext) -> pa.Table:
    return pa.Table.from_pylist(_list_components(context.run))


@cached_asset(group_name="leaderboard")
def served(
    context: AssetContext, leaderboard: pd.DataFrame, cross_validation: ExperimentResults
) -> pd.DataFrame:
    return build_served_table(leaderboard, cross_validation)


@dg.asset_check(asset=served)
def model_can_be_confident(served: pd.DataFrame) -> dg.AssetCheckResult:
    """Warns if no probability threshold makes the champion's predictions 80% correct on validation."""
    if served.empty:
        return build_skipped_result("model_can_be_confident", NO_MODEL_MESSAGE)
    return build_warning_result(
        "model_can_be_confident", [NEVER_CONFIDENT_MESSAGE] if served.threshold.isna().any() else []
    )


@cached_asset(group_name="published")
def record(context: AssetContext, speeches: pd.DataFrame, sentences: pd.DataFrame) -> dict[str, list[Any]]:
    """The corpus for the champion's quotation lookup: the speakers' prose, without quarantined speeches."""
    corpus = build_quotable_corpus(speeches, sentences)
    context.metadata["sentences"] = len(corpus["text"])
    return corpus


@cached_asset(group_name="leaderboard", cache_key=lambda run: run.settings.cache_key_fields)
def recipe(context: AssetContext, served: pd.DataFrame, cross_validation: ExperimentResults) -> str | None:
    """The best experiment's configuration as JSON: its components, hyperparameters and calibration."""
    if served.empty:
        context.metadata["empty"] = NO_MODEL_MESSAGE
        return None
    context.metadata["experiment"] = served.experiment_id.iloc[0]
    return serialize_champion_spec(served, cross_validation, context.run.settings)


def _get_recipe_code_versions(run: RunContext) -> list[str]:
    if not (recipe_json := run.store.load_value(run.store.get_record("recipe"))):
        return []
    experiment = json.loads(recipe_json)["experiment"]
    return [get_pickle_version(), *map(run.registry.get_version, COMPONENT_KINDS, experiment, strict=True)]


@cached_asset(
    group_name="published",
    cache_key=_get_recipe_code_versions,
    extra_code=compute_code_version(*list_component_symbols()),
)
def champion(context: AssetContext, recipe: str | None, record: dict[str, list[Any]]) -> bytes | None:
    """The best experiment, refitted on all modelled sentences. `warehouse` publishes it as champion.zip."""
    if not recipe:
        context.metadata["empty"] = NO_MODEL_MESSAGE
        return None
    model_spec = parse_model_spec(json.loads(recipe))
    archive = serialize_champion(
        model_spec, record, train_champion(model_spec, record, context.run.home.path)
    )
    context.metadata["megabytes"] = round(len(archive) / 1e6, 2)
    return archive
