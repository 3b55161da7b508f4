"""Records of each stored asset's inputs, which are the only basis for deciding staleness."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sona_assets.atomic_write import write_bytes
from sona_assets.storage.home import Home

# This asset's value is the catalog, which `sona add` also writes. It has no record.
CATALOG_ASSET = "raw_scrape"


@dataclass(frozen=True)
class AssetRecord:
    """The record of one stored value.

    `version` is a digest of the value, and `key` is a digest of the code and external inputs that produced
    it. `inputs` maps each upstream asset to its version, `settings` maps each setting that was read to a
    digest, and `sizes` maps each file of the value to its size. `errors` are failures of the user's plugins
    or SQL.
    """

    name: str
    path: Path
    version: str
    n_rows: int | None = None
    key: str = ""
    inputs: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    metadata: str = ""


class AssetRecords:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._directory = home.cache / "assets"

    def get_value_path(self, name: str, is_table: bool) -> Path:
        return self._directory / f"{name}.{'parquet' if is_table else 'pickle'}"

    def read(self, name: str) -> AssetRecord | None:
        """Return the record of `name`, or None if it is missing or one of its files has another size."""
        try:
            fields = json.loads(self._get_record_path(name).read_bytes())
            record = AssetRecord(**fields, path=self.get_value_path(name, fields["n_rows"] is not None))
            is_intact = all(
                (self.home.path / file).stat().st_size == size for file, size in record.sizes.items()
            )
        except FileNotFoundError, ValueError:
            return None
        return record if is_intact else None

    def write(self, record: AssetRecord) -> None:
        fields = asdict(record)
        del fields["path"]
        write_bytes(self._get_record_path(record.name), json.dumps(fields).encode(), durable=False)

    def delete(self, name: str) -> None:
        self._get_record_path(name).unlink(missing_ok=True)

    def find_stale(self, names: Iterable[str], catalog_version: str | None = None) -> list[str]:
        """Return those of `names` and their ancestors that are missing, or whose inputs have changed.

        A change of the catalog counts only if `catalog_version` is given.
        """
        records: dict[str, AssetRecord | None] = {}
        stack = list(names)
        while stack:
            if (name := stack.pop()) not in records and name != CATALOG_ASSET:
                records[name] = record = self.read(name)
                stack += record.inputs if record else []
        versions = {name: record and record.version for name, record in records.items()}
        if catalog_version:
            versions[CATALOG_ASSET] = catalog_version
        return sorted(
            name
            for name, record in records.items()
            if not record
            or any(versions.get(parent, version) != version for parent, version in record.inputs.items())
        )

    def _get_record_path(self, name: str) -> Path:
        return self._directory / f"{name}.json"
