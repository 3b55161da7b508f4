"""Store each asset's latest value: a table as Parquet, and anything else as a pickle."""

import hashlib
import pickle
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sona_assets.atomic_write import make_temp_path
from sona_assets.errors import SonaError
from sona_assets.storage import cache, parquet
from sona_assets.storage.asset_records import CATALOG_ASSET, AssetRecord, AssetRecords
from sona_assets.storage.cache import Cache
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.sql_project import SqlProject, load_project


@dataclass(frozen=True)
class OutputFiles:
    """The value of an asset that writes files for users. It is valid only while they are intact."""

    paths: list[Path]
    metadata: dict[str, Any] = field(default_factory=dict)


class AssetStore:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.records = AssetRecords(home)
        self._array_directory = Cache(home.cache).array_directory
        self._catalog: Catalog | None = None

    @cached_property
    def project(self) -> SqlProject:
        return load_project(self.home)

    def get_catalog(self, reload: bool = False) -> Catalog:
        """Return the cached catalog, or read it again if `reload`.

        Because of the cache, a speech that is added during a run is processed by the next run.
        """
        if reload or self._catalog is None:
            self._catalog = Catalog.read(self.home)
        return self._catalog

    def find_record(self, name: str) -> AssetRecord | None:
        if name != CATALOG_ASSET:
            return self.records.read(name)
        catalog = self.get_catalog()
        return AssetRecord(name, self.home.catalog, catalog.version) if catalog.documents else None

    def get_record(self, name: str) -> AssetRecord:
        if record := self.find_record(name):
            return record
        raise SonaError(
            f"The upstream asset {name} is not stored in {self.home.path}. "
            "Materialise it and what it reads first; or use Materialize all, or `sona run`."
        )

    def load_value(self, record: AssetRecord) -> Any:
        if record.name == CATALOG_ASSET:
            return self.get_catalog()
        try:
            if record.n_rows is not None:
                return parquet.read_frame(record.path)
            return cache.deserialize_value(record.path.read_bytes(), self._array_directory)
        except (pickle.UnpicklingError, EOFError, AttributeError, ImportError, ValueError, OSError) as error:
            self.records.delete(record.name)
            message = f"The stored asset {record.name} cannot be read. The next run rebuilds it."
            raise SonaError(message) from error

    def write_temp(self, name: str, value: Any) -> AssetRecord:
        """Write `value` to a temporary file, which `commit` moves into the store."""
        is_table = value is not None and self.project.is_table(name)
        path = make_temp_path(self.records.get_value_path(name, is_table))
        if is_table:
            return AssetRecord(name, path, *parquet.write_table(self.home, name, value, path))
        files = value.paths if isinstance(value, OutputFiles) else []
        if files:  # relative to the home, which may move
            value = OutputFiles([file.relative_to(self.home.path) for file in files], value.metadata)
        data, arrays = cache.serialize_value(value, self._array_directory)
        path.write_bytes(data)
        sizes = self._get_file_sizes([*files, *arrays])
        return AssetRecord(name, path, hashlib.sha256(data).hexdigest()[:16], sizes=sizes)

    def commit(self, temp_record: AssetRecord) -> None:
        """Move `temp_record` into the store. The record is written last, so it always matches the value."""
        self.records.delete(temp_record.name)
        path = temp_record.path.replace(
            self.records.get_value_path(temp_record.name, temp_record.n_rows is not None)
        )
        self.records.write(replace(temp_record, sizes=temp_record.sizes | self._get_file_sizes([path])))

    def delete_unused_arrays(self) -> None:
        cache.delete_unreferenced_arrays(self._array_directory)

    def _get_file_sizes(self, files: list[Path]) -> dict[str, int]:
        return {file.relative_to(self.home.path).as_posix(): file.stat().st_size for file in files}
