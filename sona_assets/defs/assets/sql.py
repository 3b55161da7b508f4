"""An asset for each SQL model in `dbt_like_sql/`, and a blocking check for each query in `checks/`."""

import re

import dagster as dg

from sona_assets.defs.cached_asset import AssetContext, cached_asset, convert_errors_to_failures, to_asset_key
from sona_assets.defs.metadata import build_markdown_table, build_skipped_result
from sona_assets.defs.resources import HOME_RESOURCE
from sona_assets.errors import SonaError
from sona_assets.storage.asset_records import AssetRecord
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.parquet import Select, open_tables
from sona_assets.storage.sql_project import SqlModel, SqlProject, load_schema
from sona_assets.storage.warehouse import read_macros

# A SQL model's asset gets the group of the first of these tables that is upstream of the model.
_GROUP_BY_UPSTREAM_TABLE = {
    "predictions": "leaderboard",
    "attributions": "monitoring",
    "thread_links": "promises",
    "all_words": "language",
}


def build_sql_assets(project: SqlProject) -> list[dg.AssetsDefinition]:
    return [_build_asset(model, project) for model in project.models.values() if model.layer != "checks"]


def build_sql_checks(project: SqlProject) -> list[dg.AssetChecksDefinition]:
    return [_build_check(model, project) for model in project.models.values() if model.layer == "checks"]


def _build_asset(model: SqlModel, project: SqlProject) -> dg.AssetsDefinition:
    upstream = project.find_upstream_tables(model.name)
    group = next((group for table, group in _GROUP_BY_UPSTREAM_TABLE.items() if table in upstream), "corpus")

    @cached_asset(
        group_name="own" if model.is_custom else group,
        name=model.name,
        description=f"{model.description}\n\n```sql\n{model.select}```",
        deps=model.dependencies,
        cache_key=lambda run: run.run_id if model.is_volatile else None,
        extra_code=re.sub(r"(?m)^\s*--.*\n", "", read_macros() + model.select),
        kinds={"duckdb"},
        tags={"layer": model.layer},
    )
    def materialize_model(context: AssetContext) -> AssetRecord | None:
        if failed_inputs := [name for name, record in context.inputs.items() if record.errors]:
            context.errors.append(f"Your select {model.name} is left out, because {failed_inputs[0]} failed")
            return None
        files = {name: record.path for name, record in context.inputs.items()}
        with context.capture_errors(model.is_custom):
            return context.run.store.write_temp(model.name, Select(model.select, files, model.is_custom))
        return None

    return materialize_model


def _build_check(model: SqlModel, project: SqlProject) -> dg.AssetChecksDefinition:
    """Return a check on the most downstream table that `model` reads, which avoids a dependency cycle."""
    sources = list(load_schema()["sources"])
    *other_tables, checked_table = sorted(
        model.dependencies or ["sentences"],
        key=lambda table: (
            sources.index(table)
            if table in sources
            else len(sources) + len(project.find_upstream_tables(table))
        ),
    )

    @dg.asset_check(
        asset=to_asset_key(checked_table),
        additional_deps=list(map(to_asset_key, other_tables)),
        name=model.name.removeprefix("checks/"),
        description=model.description,
        blocking=True,
        required_resource_keys=HOME_RESOURCE,
    )
    def evaluate_check(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
        with convert_errors_to_failures():
            return run_check(model, context.resources.home.store)

    return evaluate_check


def run_check(model: SqlModel, store: AssetStore) -> dg.AssetCheckResult:
    name = model.name.removeprefix("checks/")
    try:
        inputs = {table: store.get_record(table) for table in model.dependencies}
        if failed_inputs := [table for table, record in inputs.items() if record.errors]:
            return build_skipped_result(name, f"{failed_inputs[0]} failed, and is not published.")
        files = {table: record.path for table, record in inputs.items()}
        with open_tables(store.home, files, as_published=model.is_custom) as tables:
            tables.fetch_table(f"create table result as {model.select}")
            rows = tables.fetch_rows("from result limit 5")
            failing_count = tables.fetch_rows("select count(*) as row_count from result")[0]["row_count"]
    except SonaError as error:
        raise SonaError(f"The check {name} cannot run, so nothing was published: {error}") from error
    return dg.AssetCheckResult(
        passed=not failing_count,
        description=f"Nothing was published: {failing_count:,} rows fail {name}." if failing_count else None,
        metadata={"offending rows": failing_count, "examples": build_markdown_table(rows)},
    )
