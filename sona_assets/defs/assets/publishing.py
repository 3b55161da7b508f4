"""The published assets: the warehouse with its champion, and the report."""

import json
import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd

from sona_assets.atomic_write import replace_atomically, write_bytes
from sona_assets.defs.cached_asset import AssetContext, cached_asset
from sona_assets.defs.metadata import build_report_link, get_reports_url
from sona_assets.defs.resources import RunContext
from sona_assets.modelling import PROTOCOLS
from sona_assets.modelling.evaluation.cross_validation import ExperimentResults
from sona_assets.modelling.evaluation.experiment_plan import record_plan
from sona_assets.modelling.evaluation.grid_search import ResultsByProtocol
from sona_assets.modelling.evaluation.splits import list_dataset_warnings
from sona_assets.modelling.features.pretrained_files import find_revision, list_revisions
from sona_assets.modelling.inference.champion import ServingChampion
from sona_assets.modelling.registry import list_base_models
from sona_assets.package_data import read_reference_table
from sona_assets.plugins import list_plugins
from sona_assets.reporting.static_site import write_report
from sona_assets.retrieval.embedding_model import ModelStatus
from sona_assets.storage.asset_store import OutputFiles
from sona_assets.storage.parquet import publish_warehouse
from sona_assets.storage.sql_project import SqlProject
from sona_assets.storage.state import get_leaderboard_path, read_tables
from sona_assets.versioning import compute_digest, get_product_version, get_versions

_MODEL_ASSETS = {
    "champion",
    "embeddings",
    "entries",
    "past_leaderboards",
    "predictions",
    "searches",
    "served",
    "this_run",
    "trials",
}


def _digest_run_settings(run: RunContext) -> str:
    """Return a digest of the settings and code of `run`. An identical run adds no history."""
    return compute_digest(run.settings.cache_key_fields, get_product_version())


@cached_asset(group_name="leaderboard", cache_key=_digest_run_settings)
def this_run(
    context: AssetContext,
    speeches: pd.DataFrame,
    cross_validation: ExperimentResults,
    outside: ResultsByProtocol,
    external_predictions: list[Path],
    embedding_model: ModelStatus,
) -> pd.DataFrame:
    settings = context.run.settings
    corpus = next(row for row in read_reference_table("corpora") if row["kind"] == speeches.corpus.iloc[0])
    contents = speeches[["speech_id", "speaker", "delivered_on", "content"]].to_numpy().tolist()
    dataset = cross_validation.evaluation_dataset
    libraries = [
        name for plugin in list_plugins(context.run.home.path, settings) for name in plugin.libraries
    ]
    outdated = sorted(
        {file.stem for file in external_predictions} - {experiment.model for experiment, _ in outside}
    )
    revisions = dict(list_revisions(settings))
    if any(experiment.model == "language_models" for experiment in cross_validation.grids):
        base_models = list_base_models(context.run.registry.model["language_models"])
        revisions |= {name: find_revision(name) or "" for name in base_models}
    if embedding_model.revision:
        revisions[embedding_model.name] = embedding_model.revision
    row = {
        "run_id": context.run.run_id,
        "ran_at": datetime.now(UTC).replace(tzinfo=None),
        "grid": settings.grid,
        "corpus_version": compute_digest(
            contents, (settings.speakers, settings.aliases, settings.include_single_speech_speakers)
        ),
        "title": settings.title or corpus["title"],
        "credit": corpus["credit"],
        "notes": list_dataset_warnings(dataset.dataset if dataset else None)
        + [f"The outside entry {name} was made on other splits, and is left out." for name in outdated],
        "seed": settings.seed,
        "versions": json.dumps(get_versions(*libraries) | revisions),
        "dataset_version": dataset and dataset.version,
    }
    return pd.DataFrame([row])


@cached_asset(group_name="leaderboard")
def past_leaderboards(
    context: AssetContext, this_run: pd.DataFrame, leaderboard_files: list[Path]
) -> pd.DataFrame:
    files = [file for file in leaderboard_files if file.stem != this_run.run_id.iloc[0]]
    rows = read_tables(files, "leave that run out of the history")
    return rows.assign(protocol_order=rows.protocol.map(PROTOCOLS.index)) if len(rows) else rows


def build_warehouse_asset(project: SqlProject) -> dg.AssetsDefinition:
    table_names = [*project.list_published_tables(custom=False), *project.list_published_tables(custom=True)]

    @cached_asset(
        group_name="published",
        deps=[*table_names, "staging/leaderboards", "champion", "embeddings"],
        cache_key=lambda run: (get_product_version(), list(map(project.get_description, table_names))),
        kinds={"duckdb"},
    )
    def warehouse(context: AssetContext) -> OutputFiles:
        """sona.duckdb, champion.zip and search.index, replaced together once every check has passed."""
        home = context.run.home
        inputs = context.inputs
        run_row = context.load_input("this_run").iloc[0]
        previous_champion = ServingChampion(home).read_experiment_id()
        tables = {name: inputs[name].path for name in table_names if not inputs[name].errors}
        files = [home.warehouse, home.search_index]
        with publish_warehouse(home, project, tables):
            files += _publish_champion(context, run_row)
            write_bytes(home.search_index, context.load_input("embeddings"))
        champion = ServingChampion(home).read_experiment_id()
        context.metadata |= {"run": run_row.run_id, "champion": champion or "none", "tables": len(tables)}
        if previous_champion and previous_champion != champion:
            _report_new_champion(context, previous_champion, champion or "none")
        text_versions = [
            record.version for name, record in inputs.items() if not _depends_on_models(name, project)
        ]
        digests = {
            "content": compute_digest([stored.version for stored in inputs.values()]),
            "speeches": compute_digest(text_versions, run_row.credit, run_row.corpus_version),
        }
        return OutputFiles(files, digests)

    return warehouse


def _depends_on_models(table: str, project: SqlProject) -> bool:
    return not _MODEL_ASSETS.isdisjoint({table, *project.find_upstream_tables(table)})


def _publish_champion(context: AssetContext, run_row: Any) -> list[Path]:
    """Write champion.zip and the history of `run_row`, and return their paths.

    If the run has no model, delete champion.zip.
    """
    home = context.run.home
    if not (archive := context.load_input("champion")):
        home.champion.unlink(missing_ok=True)
        return []
    history = context.load_input("staging/leaderboards")
    history_file = get_leaderboard_path(home, run_row.run_id)
    with replace_atomically(history_file) as temp_path:
        history[history.run_id == run_row.run_id].drop(columns="protocol_order").to_parquet(
            temp_path, index=False
        )
    leaderboard = context.load_input("leaderboard")
    fitted = leaderboard[~leaderboard.is_outside]
    grids = dict(zip(fitted.experiment_id, fitted.grids, strict=True))
    record_plan(home, run_row.dataset_version, grids, context.run.registry)
    write_bytes(home.champion, archive)
    return [home.champion, history_file]


def _report_new_champion(context: AssetContext, previous: str, current: str) -> None:
    ranked = set(context.load_input("leaderboard").experiment_id)
    cause = ", because the old one's code was removed or fails" if ranked and previous not in ranked else ""
    message = f"The champion has changed from {previous} to {current}{cause}."
    context.metadata["change of champion"] = message
    logging.getLogger("sona").info("%s", message)


@cached_asset(
    group_name="published",
    cache_key=lambda run: (get_product_version(), get_reports_url(run)),
    kinds={"html"},
)
def report(context: AssetContext, warehouse: OutputFiles) -> OutputFiles:
    """The static report: reports/index.html and one page per speech."""
    pages = write_report(
        context.run.home, compute_digest(warehouse.metadata["speeches"], get_product_version())
    )
    context.metadata |= {"report": build_report_link(context.run, "reports/index.html"), "pages": len(pages)}
    return OutputFiles(pages)
