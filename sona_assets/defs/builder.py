"""Assemble the Dagster definitions of one home."""

import warnings
from typing import Any

import dagster as dg

from sona_assets.defs.assets import (
    checklist,
    comparisons,
    corpus,
    leaderboard,
    monitoring,
    publishing,
    retrieval,
    sql,
    text_analysis,
    training,
)
from sona_assets.defs.assets.plugin_checks import build_plugin_checks
from sona_assets.defs.automation import build_automation
from sona_assets.defs.progress import terminal_logger
from sona_assets.defs.resources import build_resources
from sona_assets.defs.state_inputs import build_state_specs
from sona_assets.errors import SonaError
from sona_assets.ingest.scraping.results import ScrapeResult
from sona_assets.modelling.evaluation.experiment_plan import list_possible_experiments
from sona_assets.modelling.registry import build_registry
from sona_assets.settings import load_settings
from sona_assets.storage.home import Home
from sona_assets.storage.sql_project import load_project

warnings.filterwarnings("ignore", category=dg.BetaWarning)  # data versions are in beta


def build_definitions(home: Home, scrape_result: ScrapeResult | None = None) -> dg.Definitions:
    """Return the definitions of `home`, whose plugins, grids and SQL add assets.

    `scrape_result` is the result of a scrape that the caller has already made for this run.
    """
    try:
        settings = load_settings(home.path)
        registry = build_registry(home.path, settings)
    except SonaError:
        # Load with the defaults, so that runs and sensors can read sona.toml again and report the error.
        settings = load_settings(None)
        registry = build_registry(home.path, settings)
    project = load_project(home)
    experiments = list_possible_experiments(home, registry)
    modules = [corpus, leaderboard, monitoring, text_analysis, checklist, comparisons, retrieval, publishing]
    assets: list[Any] = [
        *dg.load_assets_from_modules(modules),
        *training.build_training_assets(registry, settings, experiments),
        *leaderboard.build_ranking_assets(experiments),
        *sql.build_sql_assets(project),
        publishing.build_warehouse_asset(project),
    ]
    definitions = dg.Definitions(
        assets=[*build_state_specs(), *assets],
        asset_checks=[
            *dg.load_asset_checks_from_modules(modules),
            *sql.build_sql_checks(project),
            *build_plugin_checks(
                [key.to_user_string() for asset in assets for key in asset.keys], registry, project
            ),
        ],
        resources=build_resources(home, settings, list(registry.grids), scrape_result),
        loggers={"console": dg.colored_console_logger, "terminal": terminal_logger},
        # A process per step would add seconds to each step. The fits run in a separate worker pool.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(definitions, build_automation(home))
