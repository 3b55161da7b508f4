"""Read the published warehouse."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from sona_assets.errors import SonaError
from sona_assets.package_data import SQL_DIRECTORY
from sona_assets.storage.home import Home
from sona_assets.storage.released_formats import add_missing_relations
from sona_assets.storage.sql_validation import validate_query

Row = dict[str, Any]
OFFLINE_CONFIG: dict[str, Any] = {"autoinstall_known_extensions": False}


class Warehouse:
    """A query interface to one DuckDB connection."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def fetch_table(self, query: str, *parameters: Any) -> tuple[list[str], list[tuple[Any, ...]]]:
        with _translate_duckdb_errors():
            result = self._connection.execute(query, parameters or None)
            return [column[0] for column in result.description], result.fetchall()

    def fetch_rows(self, query: str, *parameters: Any) -> list[Row]:
        columns, rows = self.fetch_table(query, *parameters)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def fetch_frame(self, query: str, *parameters: Any) -> Any:
        """Return the result of `query` as a pandas DataFrame."""
        with _translate_duckdb_errors():
            return self._connection.execute(query, parameters or None).df(date_as_object=True)

    def fetch_arrow_table(self, query: str) -> Any:
        return self._connection.sql(query).to_arrow_table()

    def fetch_batches(self, query: str) -> tuple[list[str], Iterator[list[Row]]]:
        """Return the column names of `query`, and an iterator over batches of its rows."""
        result = self._connection.execute(query)
        columns = [column[0] for column in result.description]
        chunks = iter(lambda: result.fetchmany(5_000), [])
        return columns, ([dict(zip(columns, row, strict=True)) for row in chunk] for chunk in chunks)

    def create_macros(self) -> None:
        """Make the functions of macros.sql available to the later queries of this connection."""
        self._connection.execute(read_macros().replace("create macro", "create or replace temporary macro"))

    def validate_query(self, query: str) -> str:
        """Return the statement to execute for a user's `query`. Raise SonaError unless it only reads."""
        with _translate_duckdb_errors():
            return validate_query(self._connection, query)


@contextmanager
def open_warehouse(home: Home) -> Iterator[Warehouse]:
    if not home.warehouse.exists():
        raise home.build_missing_error("warehouse")
    # Use ATTACH, because `connect(path)` would reuse this process's cached instance of a replaced file.
    with duckdb.connect(config=OFFLINE_CONFIG | {"temp_directory": ""}) as connection:
        try:
            connection.execute(f"attach {quote_literal(home.warehouse)} as sona (read_only); use sona")
        except duckdb.Error as error:
            raise SonaError(
                f"Cannot open the warehouse: {str(error).splitlines()[0]}\n"
                "Close any client that has it open for writing; if it is damaged, `sona run` rebuilds it."
            ) from error
        add_missing_relations(connection)
        connection.execute("set enable_external_access = false; set lock_configuration = true")
        yield Warehouse(connection)


@dataclass(frozen=True)
class PublishedWarehouse:
    """The sona.duckdb that `home` serves. It may be missing or damaged."""

    home: Home

    @property
    def path(self) -> Path:
        return self.home.warehouse

    def open(self) -> AbstractContextManager[Warehouse]:
        return open_warehouse(self.home)


@contextmanager
def _translate_duckdb_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise SonaError(" ".join(str(error).split("\n\n")[0].split())) from error


@cache
def read_macros() -> str:
    return (SQL_DIRECTORY / "macros.sql").read_text(encoding="utf-8")


def quote_literal(value: object) -> str:
    """Return `value` as an SQL string literal, for statements that accept no parameters."""
    return "'" + str(value).replace("'", "''") + "'"
