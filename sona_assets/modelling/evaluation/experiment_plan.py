"""Plan a run's experiments: its grid, those scored earlier on the same data, and the serving champion."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain

from sona_assets.errors import SonaError
from sona_assets.modelling.components import Experiment
from sona_assets.modelling.inference.champion import ServingChampion
from sona_assets.modelling.registry import Registry
from sona_assets.storage.home import Home
from sona_assets.storage.state import HomeState, ScoredExperiments


def build_plan(
    home: Home, dataset_version: str, grid: str, registry: Registry
) -> dict[Experiment, list[str]]:
    """Return each experiment to run, with the grids in which it has run on `dataset_version`."""
    scored_grids = _read_scored_experiments(home).get(dataset_version, {})
    plan = {
        experiment: set(scored_grids[experiment.id])
        for experiment in registry.parse_valid_experiments(scored_grids)
    }
    for experiment in registry.expand_grid(grid):
        plan.setdefault(experiment, set()).add(grid)
    if serving_experiment := get_serving_experiment(home, registry):
        plan.setdefault(serving_experiment, set())
    return {experiment: sorted(plan[experiment]) for experiment in sorted(plan)}


def record_plan(home: Home, version: str, grids: Mapping[str, Iterable[str]], registry: Registry) -> None:
    """Record `grids` for the dataset `version`. A failed experiment stays planned while any grid lists it."""
    history = _read_scored_experiments(home)
    listed_ids = {experiment.id for experiment in registry.grid_experiments}
    scored_grids = {
        name: grid_names for name, grid_names in history.get(version, {}).items() if name in listed_ids
    }
    scored_grids |= {name: list(grid_names) for name, grid_names in grids.items()}
    HomeState(home).scored_experiments.write(history | {version: scored_grids})


def get_serving_experiment(home: Home, registry: Registry) -> Experiment | None:
    return next(
        iter(registry.parse_valid_experiments([ServingChampion(home).read_experiment_id() or ""])), None
    )


def list_possible_experiments(home: Home, registry: Registry) -> list[Experiment]:
    """Return every experiment that a run on `home` can plan, with any grid. They define the asset graph."""
    experiment_ids = {ServingChampion(home).read_experiment_id() or ""}
    with suppress(SonaError):  # a run reports a corrupt history
        experiment_ids.update(chain.from_iterable(_read_scored_experiments(home).values()))
    return sorted({*registry.grid_experiments, *registry.parse_valid_experiments(experiment_ids)})


def find_grids_using(kind: str, name: str, registry: Registry) -> list[str]:
    return [
        grid
        for grid, lines in registry.grids.items()
        if any(getattr(experiment, kind) == name for experiment in registry.parse_valid_experiments(lines))
    ]


def _read_scored_experiments(home: Home) -> ScoredExperiments:
    return HomeState(home).scored_experiments.read() or {}
