"""Parse the bundled and custom SQL models in `dbt_like_sql/`, and trace their table and column lineage."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import duckdb

from sona_assets.errors import SonaError
from sona_assets.package_data import SQL_DIRECTORY
from sona_assets.storage.home import Home
from sona_assets.storage.sql_validation import has_volatile_result, parse_select, walk_tree
from sona_assets.storage.warehouse import OFFLINE_CONFIG
from sona_assets.text.normalization import decode_bytes

# For each output column, its (table, column) sources.
Lineage = dict[str, set[tuple[str, str]]]


@dataclass(frozen=True)
class SqlModel:
    """One SQL model. `name` is its asset name: `staging/terms`, `leaderboard` or `checks/ids_are_unique`."""

    name: str
    layer: str
    description: str
    select: str
    dependencies: tuple[str, ...]
    is_custom: bool = False
    is_volatile: bool = False


@dataclass(frozen=True)
class SqlProject:
    """The valid `models` by name, and one message in `errors` for each invalid custom SQL file."""

    models: dict[str, SqlModel]
    errors: list[str]

    def is_table(self, name: str) -> bool:
        return name in load_schema()["sources"] or name in self.models

    def get_description(self, table: str) -> str:
        return get_source_description(table) or self.models[table].description

    def find_upstream_tables(self, name: str) -> set[str]:
        """Return the tables that the SQL model `name` reads, directly or transitively."""
        dependencies = self.models[name].dependencies if name in self.models else ()
        return set(dependencies).union(*map(self.find_upstream_tables, dependencies))

    def list_published_tables(self, custom: bool) -> list[str]:
        sources = [name for name, source in load_schema()["sources"].items() if source.get("published", True)]
        marts = [
            model.name
            for model in self.models.values()
            if model.layer == "marts" and model.is_custom == custom
        ]
        return marts if custom else sources + marts


@cache
def load_schema() -> dict[str, Any]:
    return tomllib.loads((SQL_DIRECTORY / "schema.toml").read_text(encoding="utf-8"))


@cache
def load_bundled_models() -> dict[str, SqlModel]:
    return {model.name: model for model in map(_parse_bundled_model, sorted(SQL_DIRECTORY.glob("*/*.sql")))}


def get_bundled_model(name: str) -> SqlModel:
    return _parse_bundled_model(SQL_DIRECTORY / f"{name if '/' in name else f'marts/{name}'}.sql")


@cache
def _parse_bundled_model(file: Path) -> SqlModel:
    return _parse_model(file)


def load_project(home: Home) -> SqlProject:
    models = dict(load_bundled_models())
    pending_models: dict[str, SqlModel] = {}
    errors = []
    reserved_names = {*models, *load_schema()["sources"], *load_schema()["other_assets"]}
    for file in home.list_custom_sql_files():
        try:
            model = _parse_model(file, is_custom=True)
            if model.name in reserved_names or not re.fullmatch(r"[a-z_][a-z0-9_]*", file.stem.lower()):
                raise SonaError(f"{file} needs another name: a new one, of letters, digits and _")
            pending_models[model.name] = model
        except SonaError as error:
            errors.append(str(error))
    available_tables = {*models, *load_schema()["sources"]}
    while ready_models := [
        name for name, model in pending_models.items() if available_tables.issuperset(model.dependencies)
    ]:
        models |= {name: pending_models.pop(name) for name in ready_models}
        available_tables.update(ready_models)
    for name, model in pending_models.items():
        missing_table = min(set(model.dependencies) - available_tables)
        errors.append(f"Your select {name} reads {missing_table}, which nothing makes before it")
    return SqlProject(models, errors)


def quote_identifier(name: str) -> str:
    return ".".join(f'"{part}"' for part in name.split("/"))


def _get_asset_name(node: dict[str, Any]) -> str:
    return "/".join(filter(None, (node["schema_name"], node["table_name"]))).lower().removeprefix("main/")


def build_published_select(table: str) -> str:
    """Return the query that derives the published form of `table` from the stored tables."""
    source = load_schema()["sources"].get(table, {})
    columns = [column.split()[0] for column in source.get("unpublished_columns", "").split(",") if column]
    exclusion = f"exclude ({', '.join(columns)})" if columns else ""
    return source.get("published_as") or f"select * {exclusion} from {quote_identifier(table)}"


def get_source_description(table: str) -> str | None:
    return load_schema()["sources"].get(table, {}).get("description")


def get_column_comment(table: str, column: str) -> str | None:
    comments = load_schema()["columns"]
    return comments.get(f"{table}.{column}") or comments.get(column)


def _parse_model(file: Path, is_custom: bool = False) -> SqlModel:
    select = decode_bytes(file.read_bytes())
    layer = file.parent.name
    header = takewhile(lambda line: line.startswith("--"), select.splitlines())
    with _get_parser_connection().cursor() as cursor:
        try:
            tree = parse_select(cursor, select)
        except SonaError as error:
            raise SonaError(f"{file} is not one valid select: {error}") from error
        is_volatile = is_custom and has_volatile_result(cursor, tree)
    nodes = list(walk_tree(tree))
    cte_names = {entry["key"].lower() for node in nodes for entry in node.get("cte_map", {}).get("map", [])}
    tables = [_get_asset_name(node) for node in nodes if node.get("type") == "BASE_TABLE"]
    dependencies = dict.fromkeys(table for table in tables if table not in cte_names)
    if is_custom and "speeches" in dependencies:  # the published `speeches` counts sentences
        dependencies["sentences"] = None
    return SqlModel(
        name=(file.stem if layer == "marts" else f"{layer}/{file.stem}").lower(),
        layer=layer,
        description=" ".join(line.removeprefix("--").strip() for line in header) or f"From {file.name}.",
        select=select,
        dependencies=tuple(dependencies),
        is_custom=is_custom,
        is_volatile=is_volatile,
    )


@cache
def _get_parser_connection() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=OFFLINE_CONFIG)


def trace_column_lineage(select: str, table_columns: Mapping[str, list[str]]) -> Lineage:
    """Return the lineage of `select`. `table_columns` maps each asset that it reads to its column names.

    Lineage is only documentation, so it is empty for a select that DuckDB accepts and sqlglot does not.
    """
    from sqlglot import exp, parse_one  # slow to import, and a cached asset does not need it
    from sqlglot.errors import SqlglotError
    from sqlglot.lineage import lineage

    column_types = {f'"{name}"': dict.fromkeys(columns, "unknown") for name, columns in table_columns.items()}
    try:
        query = parse_one(select, dialect="duckdb")
        # Rename each table to its asset, because sqlglot cannot mix qualified and unqualified tables.
        for table in query.find_all(exp.Table):
            if table.db:
                table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
                name = f"{table.db}/{table.name}".lower().removeprefix("main/")
                table.set("this", exp.to_identifier(name, quoted=True))
                table.set("db", None)
        roots = lineage(None, query, column_types, dialect="duckdb", trim_selects=False, copy=False)
    except SqlglotError:
        return {}
    return {
        column: {
            (node.source.name, exp.to_column(node.name, dialect="duckdb").name)
            for node in root.walk()
            if isinstance(node.source, exp.Table) and node.source.name in table_columns
        }
        for column, root in roots.items()
    }
