"""A warehouse in memory, in which the bundled SQL models run on tables that no run has stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from duckdb import DuckDBPyConnection

from sona_assets.storage.home import Home
from sona_assets.storage.parquet import connect_in_memory, create_source_table
from sona_assets.storage.sql_project import get_bundled_model, load_schema, quote_identifier
from sona_assets.storage.warehouse import Warehouse


class ScratchWarehouse(Warehouse):
    def __init__(self, connection: DuckDBPyConnection) -> None:
        super().__init__(connection)
        self._table_names: set[str] = set()

    def add_table(self, name: str, rows: Any) -> None:
        """Create the table `name` from a DataFrame or an Arrow table. A source gets its declared columns."""
        if name in load_schema()["sources"]:
            create_source_table(self._connection, name, name, rows)
        else:
            self._connection.register("incoming", rows)
            self._connection.execute(f"create table {quote_identifier(name)} as from incoming")
        self._table_names.add(name)

    def build_models(self, *names: str) -> None:
        """Create each missing table of `names` from its SQL model, after the models that it reads."""
        for name in names:
            if name not in self._table_names:
                model = get_bundled_model(name)
                self.build_models(*model.dependencies)
                self._connection.execute(f"create table {quote_identifier(name)} as {model.select}")
                self._table_names.add(name)


@contextmanager
def open_scratch_warehouse(home: Home) -> Iterator[ScratchWarehouse]:
    with connect_in_memory(home, {}) as connection:
        yield ScratchWarehouse(connection)
