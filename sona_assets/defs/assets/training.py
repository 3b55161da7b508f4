"""An asset for each feature set, resampler and model, on the random split.

An asset that no planned experiment uses is materialised empty, so that it never shows a stale result.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import dagster as dg

from sona_assets.defs.cached_asset import AssetContext, cached_asset
from sona_assets.defs.metadata import build_markdown_table
from sona_assets.defs.resources import RunContext
from sona_assets.errors import SonaError
from sona_assets.modelling.components import Experiment
from sona_assets.modelling.evaluation import cross_validation
from sona_assets.modelling.evaluation.cross_validation import Features, PreparedSplit
from sona_assets.modelling.evaluation.experiment_plan import find_grids_using
from sona_assets.modelling.evaluation.grid_search import FoldResults, GridSearchRunner, find_best_index
from sona_assets.modelling.evaluation.splits import NO_MODEL_MESSAGE, is_large
from sona_assets.modelling.registry import Registry
from sona_assets.settings import Settings
from sona_assets.storage.cache import Cache

# The assets that `RunContext.plan` reads.
PLAN_INPUTS = ("dataset", "state/scored_experiments", "state/serving_champion")


def build_training_assets(
    registry: Registry, settings: Settings, possible_experiments: list[Experiment]
) -> list[dg.AssetsDefinition]:
    """Return the training assets, with the dependencies that `possible_experiments` require.

    `possible_experiments` is the union of all selectable grids.
    """
    features, resamplers, models = (
        set(list_names(part, possible_experiments)) for part in Experiment._fields
    )
    return [
        *(_build_features_asset(name, registry) for name in sorted(features | settings.features.keys())),
        *(
            _build_resampled_asset(name, registry, possible_experiments)
            for name in sorted(resamplers - {"none"})
        ),
        *(
            _build_fits_asset(name, registry, possible_experiments)
            for name in sorted(models | settings.models.keys())
        ),
    ]


def list_names(part: str, experiments: Iterable[Experiment]) -> list[str]:
    return sorted({getattr(experiment, part) for experiment in experiments})


def _build_features_asset(name: str, registry: Registry) -> dg.AssetsDefinition:
    @cached_asset(
        name=f"features/{name}",
        deps=PLAN_INPUTS,
        cache_key=lambda run: (
            name in list_names("features", run.plan),
            run.registry.get_version("features", name),
        ),
        group_name="features",
        kinds={"scikitlearn"},
        **_describe_component(registry, "features", name),
    )
    def features(context: AssetContext) -> Features | None:
        if _get_experiments(context, "features", name):
            with context.capture_errors(registry.is_custom("features", name)):
                result = cross_validation.build_features(
                    name, context.load_input("dataset"), context.run.registry
                )
                context.metadata |= _describe_matrices({name: result.prepared})
                return result
        return None

    return features


def _build_resampled_asset(
    name: str, registry: Registry, possible_experiments: list[Experiment]
) -> dg.AssetsDefinition:
    def list_features(experiments: Iterable[Experiment]) -> list[str]:
        return list_names("features", _filter_experiments(experiments, "resampling", name))

    @cached_asset(
        name=f"resampled/{name}",
        deps=[*PLAN_INPUTS, *(f"features/{features}" for features in list_features(possible_experiments))],
        cache_key=lambda run: list_features(run.plan),
        group_name="resampled",
        **_describe_component(registry, "resampling", name),
    )
    def resampled(context: AssetContext) -> dict[str, PreparedSplit]:
        matrices = {}
        for features_name in list_features(_get_experiments(context, "resampling", name)):
            for prepared_split in _load_matrices(context, f"features/{features_name}").values():
                matrices[features_name] = cross_validation.resample_split(
                    name, prepared_split, context.run.registry
                )
        context.metadata |= _describe_matrices(matrices)
        return matrices

    return resampled


def _build_fits_asset(
    name: str, registry: Registry, possible_experiments: list[Experiment]
) -> dg.AssetsDefinition:
    def get_cache_key(run: RunContext) -> object:
        return _filter_experiments(run.plan, "model", name), run.registry.get_version("model", name)

    @cached_asset(
        name=f"fits/{name}",
        deps=[
            *PLAN_INPUTS,
            *sorted(set(map(_get_matrix_asset, _filter_experiments(possible_experiments, "model", name)))),
        ],
        cache_key=get_cache_key,
        group_name="fits",
        **_describe_component(registry, "model", name),
    )
    def fits(context: AssetContext) -> dict[Experiment, FoldResults]:
        run = context.run
        load_matrices = cache(lambda asset_name: _load_matrices(context, asset_name))
        matrices = {}
        for experiment in _get_experiments(context, "model", name):
            asset_name = _get_matrix_asset(experiment)
            if prepared_split := load_matrices(asset_name).get(experiment.features):
                matrices[experiment] = prepared_split
            elif not context.inputs[asset_name].errors:
                raise SonaError(
                    f"{asset_name} was made for another grid. Materialise it with this one first."
                )
        runner = GridSearchRunner(run.registry, Cache(run.home.cache), run.workers, context.errors)
        results = cross_validation.fit_on_random_split(matrices, runner)
        if run.registry.model[name].required_module != "sklearn" and any(
            is_large(rows.labels) for rows in matrices.values()
        ):
            # JAX and XGBoost retain memory that the widest matrices need.
            run.workers.release_memory()
        context.metadata |= _describe_scores(results)
        return results

    return fits


def _filter_experiments(experiments: Iterable[Experiment], part: str, name: str) -> list[Experiment]:
    return [experiment for experiment in experiments if getattr(experiment, part) == name]


def _get_experiments(context: AssetContext, part: str, name: str) -> list[Experiment]:
    """Return the planned experiments whose `part` is `name`. If there are none, set the metadata `empty`."""
    run = context.run
    experiments = _filter_experiments(run.plan, part, name)
    if not experiments:
        reason = f"No experiment of this run uses {name}. {_format_usage(run.registry, part, name)}"
        context.metadata["empty"] = reason if run.plan else NO_MODEL_MESSAGE
    return experiments


def _get_matrix_asset(experiment: Experiment) -> str:
    """Return the name of the asset that holds the training rows of `experiment`."""
    is_resampled = experiment.resampling != "none"
    return f"resampled/{experiment.resampling}" if is_resampled else f"features/{experiment.features}"


def _load_matrices(context: AssetContext, asset_name: str) -> dict[str, PreparedSplit]:
    """Return the matrices of `asset_name` by feature set, and add its errors to `context.errors`."""
    value = context.load_input(asset_name)
    context.errors += context.inputs[asset_name].errors
    return (
        {asset_name.removeprefix("features/"): value.prepared} if isinstance(value, Features) else value or {}
    )


def _describe_component(registry: Registry, part: str, name: str) -> dict[str, Any]:
    description = getattr(registry, part)[name].description
    if "default" not in find_grids_using(part, name, registry):
        description += f"\n\nIt is empty under the default grid. {_format_usage(registry, part, name)}"
    return {"description": description, "extra_code": registry.get_version(part, name)}


def _format_usage(registry: Registry, part: str, name: str) -> str:
    if grids := find_grids_using(part, name, registry):
        return f"To run it, use `sona run --grid {grids[0]}`, or that grid in the launchpad."
    return "To run it, add it to a grid in sona.toml."


def _describe_matrices(prepared: dict[str, PreparedSplit]) -> dict[str, Any]:
    matrices = {name: next(iter(variants.matrices.values())) for name, variants in prepared.items()}
    rows = [
        {
            "features": name,
            "training rows x columns": (len(matrix.train_indices), *getattr(matrix.train, "shape", ())[1:]),
        }
        for name, matrix in matrices.items()
    ]
    row_count = max((len(matrix.train_indices) for matrix in matrices.values()), default=0)
    return {"training rows": row_count, "matrices": build_markdown_table(rows)}


def _describe_scores(results: dict[Experiment, FoldResults]) -> dict[str, Any]:
    best_trials = {
        experiment: fold.search[find_best_index(fold.search)] for experiment, (fold,) in results.items()
    }
    rows = [
        {
            "experiment": experiment.id,
            "validation macro-F1": trial.validation.macro_f1,
            "settings": trial.settings,
        }
        for experiment, trial in best_trials.items()
    ]
    metadata: dict[str, Any] = {"experiments": len(rows), "scores": build_markdown_table(rows)}
    if best_trials:
        metadata["best validation macro-F1"] = max(
            trial.validation.macro_f1 for trial in best_trials.values()
        )
    return metadata
