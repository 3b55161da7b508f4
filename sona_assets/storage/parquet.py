"""Write and query tables as Parquet files, and publish them as the warehouse.

A DuckDB file cannot be written while a client has it open, so the warehouse is replaced, never updated.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb
import pandas as pd
from duckdb import DuckDBPyConnection as Connection
from pyarrow.parquet import ParquetFile

from sona_assets.atomic_write import replace_atomically
from sona_assets.errors import SonaError
from sona_assets.storage.home import Home
from sona_assets.storage.sql_project import (
    SqlProject,
    build_published_select,
    get_column_comment,
    load_schema,
    quote_identifier,
)
from sona_assets.storage.warehouse import OFFLINE_CONFIG, Warehouse, quote_literal, read_macros
from sona_assets.versioning import compute_digest


@dataclass(frozen=True)
class Select:
    """A SQL query, with the Parquet path of each table that it reads."""

    query: str
    files: Mapping[str, Path]
    as_published: bool = False


@contextmanager
def connect_in_memory(
    home: Home, files: Mapping[str, Path], as_published: bool = False
) -> Iterator[Connection]:
    """Yield a private database with a view of each of `files`, in its warehouse form if `as_published`."""
    name = f"scratch_{uuid4().hex}"
    statements = ["create schema staging", read_macros()]
    for table, file in files.items():
        source = f"read_parquet({quote_literal(file)}, hive_partitioning = false)"
        statements.append(f"create view {quote_identifier(table)} as from {source}")
    for table in files:
        if as_published and table in load_schema()["sources"]:
            statements.append(f"create temporary table {table} as {build_published_select(table)}")
    engine = _get_shared_engine(home.cache / "spill")
    try:
        with engine.cursor() as connection:
            connection.execute(f"attach ':memory:' as {name}; use {name}; set enable_progress_bar = false")
            connection.execute(";".join(statements))
            yield connection
    finally:
        engine.execute(f"detach database if exists {name}")


@lru_cache(maxsize=1)
def _get_shared_engine(spill_directory: Path) -> Connection:
    """Return a shared connection, because starting DuckDB takes longer than most of the queries."""
    options: dict[str, Any] = {
        "temp_directory": str(spill_directory),
        "memory_limit": "3GB",
        "enable_external_file_cache": False,
    }
    return duckdb.connect(config=OFFLINE_CONFIG | options)


@contextmanager
def open_tables(home: Home, files: Mapping[str, Path], as_published: bool = False) -> Iterator[Warehouse]:
    with connect_in_memory(home, files, as_published) as connection:
        yield Warehouse(connection)


def write_table(home: Home, name: str, rows: Any, path: Path) -> tuple[str, int]:
    """Write `rows`, a `Select` or data typed by schema.toml, to `path`. Return a digest and the row count."""
    files, as_published = (rows.files, rows.as_published) if isinstance(rows, Select) else ({}, False)
    with connect_in_memory(home, files, as_published) as connection:
        if isinstance(rows, Select):
            Warehouse(connection).fetch_table(f"create table result as {rows.query}")
        else:
            create_source_table(connection, "result", name, rows)
        connection.execute(
            f"copy result to {quote_literal(path)} (format parquet, compression zstd, use_tmp_file false)"
        )
        # A sum, because the order of rows from a parallel query is arbitrary.
        ((n_rows, checksum),) = connection.execute("select count(*), sum(hash(r)) from result r").fetchall()
        return compute_digest(connection.execute("describe result").fetchall(), n_rows, checksum), n_rows


def create_source_table(connection: Connection, table: str, source_name: str, rows: Any) -> None:
    """Create `table` with the columns that schema.toml declares for `source_name`, and insert `rows`."""
    source = load_schema()["sources"][source_name]
    columns = ", ".join(filter(None, (source["columns"], source.get("unpublished_columns"))))
    connection.execute(f"create table {table} ({columns})")
    if len(rows):
        connection.register("incoming", rows)
        connection.execute(f"insert into {table} by name from incoming")


def read_frame(path: Path) -> pd.DataFrame:
    """Read the table in `path`, with None for missing strings, because pandas's NaN is truthy."""
    frame = ParquetFile(path).read().to_pandas()
    for name in frame.select_dtypes("str"):
        if frame[name].hasnans:
            frame[name] = frame[name].astype(object).where(frame[name].notna(), None)
    return frame


def read_column_names(path: Path) -> list[str]:
    return ParquetFile(path).schema_arrow.names


@contextmanager
def publish_warehouse(home: Home, project: SqlProject, tables: Mapping[str, Path]) -> Iterator[None]:
    """Write `tables` to a temporary database, run the block, then replace the warehouse unless it raised."""
    try:
        with replace_atomically(home.warehouse) as temp_path:
            with connect_in_memory(home, tables) as connection:
                # Later storage versions exclude 1.x clients; earlier ones replay a stale WAL.
                database = f"new_{uuid4().hex}"
                connection.execute(
                    f"attach {quote_literal(temp_path)} as {database} (storage_version 'v1.4.0'); begin"
                )
                for table in tables:
                    _copy_table(connection, project, table, database)
                connection.execute(f"commit; checkpoint {database}; detach {database}")
            yield
            Path(f"{home.warehouse}.wal").unlink(missing_ok=True)
    except PermissionError as error:
        raise SonaError(
            f"Cannot replace {home.warehouse}. On Windows, close the programs that have it open."
        ) from error


def _copy_table(connection: Connection, project: SqlProject, table: str, database: str) -> None:
    target = f'{database}."{table}"'
    connection.execute(f"create table {target} as {build_published_select(table)}")
    statements = [f"comment on table {target} is {quote_literal(project.get_description(table))}"]
    for column, *_ in connection.execute(f"describe {target}").fetchall():
        if comment := get_column_comment(table, column):
            statements.append(f'comment on column {target}."{column}" is {quote_literal(comment)}')
    connection.execute(";".join(statements))
