"""The resources of one home's code location: the run's context, and the IO manager."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import dagster as dg
from pydantic import Field

from sona_assets.defs.runs import get_run_tags
from sona_assets.ingest.scraping.results import ScrapeResult
from sona_assets.modelling.components import Experiment
from sona_assets.modelling.evaluation.experiment_plan import build_plan, get_serving_experiment
from sona_assets.modelling.registry import Registry, build_registry
from sona_assets.modelling.worker_pool import WorkerPool
from sona_assets.offline import set_offline
from sona_assets.settings import Settings, load_settings
from sona_assets.storage.asset_records import AssetRecord
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.home import Home
from sona_assets.storage.migrations import migrate_home

HOME_RESOURCE = {"home"}


@dataclass
class RunContext:
    """The value of the resource `home`. `scrape_result` is the CLI's earlier scrape for this run, or None."""

    run_id: str
    home: Home
    settings: Settings
    registry: Registry
    store: AssetStore
    workers: WorkerPool
    scrape_result: ScrapeResult | None

    @property
    def serving_experiment(self) -> Experiment | None:
        return get_serving_experiment(self.home, self.registry)

    @cached_property
    def plan(self) -> dict[Experiment, list[str]]:
        """The experiments to fit, with their grid names. Empty if the corpus is too small to train on."""
        dataset = self.store.load_value(self.store.get_record("dataset"))
        return build_plan(self.home, dataset.version, self.settings.grid, self.registry) if dataset else {}


def build_resources(
    home: Home, defaults: Settings, grids: list[str], scrape_result: ScrapeResult | None
) -> dict[str, Any]:
    """Return the resources of `home`, whose launchpad is prefilled from `defaults`.

    Their configuration accepts only the names in `grids` and the path of `home`.
    """
    grid_name: Any = Literal[*dict.fromkeys([*grids, defaults.grid])]
    home_path: Any = Literal[str(home.path)]

    class HomeResource(dg.ConfigurableResource):
        """The home with its settings and worker pool. A run holds the home's lock, so runs do not overlap."""

        grid: grid_name = Field(default=defaults.grid, description="A built-in grid, or one from sona.toml.")
        seed: int = Field(default=defaults.seed, description="The seed for splits and resampling.")
        offline: bool = Field(
            default=defaults.offline, description="Make no requests. An offline home stays so."
        )
        scheduler: str | None = Field(
            default=None, description="The address of a Dask scheduler to send fits to."
        )
        path: home_path = Field(
            default=str(home.path), description="The home. A code location has exactly one."
        )

        @contextmanager
        def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[RunContext]:
            run_id = context.run.run_id if context.run else ""
            if context.instance:
                context.instance.add_run_tags(run_id, get_run_tags(home))
            overrides = {"grid": self.grid, "seed": self.seed, "scheduler": self.scheduler}
            settings = load_settings(home.path, **overrides, offline=self.offline or None)
            registry = build_registry(home.path, settings)
            registry.expand_grid(settings.grid)  # raises before any work if the grid is invalid
            with (
                WorkerPool(settings.workers, settings.scheduler) as workers,
                home.acquire_lock("run"),
                set_offline(settings.offline),
            ):
                migrate_home(home)
                home.delete_temp_files()
                store = AssetStore(home)
                yield RunContext(run_id, home, settings, registry, store, workers, scrape_result)
                store.delete_unused_arrays()

    class StoreIOManager(dg.ConfigurableIOManager):
        """Stores each asset's value in cache/assets: a table as Parquet, and any other value as a pickle."""

        def handle_output(self, context: dg.OutputContext, obj: AssetRecord) -> None:
            # The value is passed as a temporary file, because its data version is a digest of that file.
            store = AssetStore(home)
            if obj != store.find_record(obj.name):
                store.commit(obj)

        def load_input(self, context: dg.InputContext) -> Any:
            store = AssetStore(home)
            return store.load_value(store.get_record(context.asset_key.to_user_string()))

    return {"home": HomeResource(), "io_manager": StoreIOManager()}
