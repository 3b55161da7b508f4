"""Export a home's corpus and splits as a Frictionless data package, which `sona add` reads back."""

import hashlib
import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from sona_assets.atomic_write import make_temp_path
from sona_assets.errors import SonaError
from sona_assets.formats.writers import encode_csv
from sona_assets.ingest.package_import import (
    DESCRIPTOR_NAME,
    PACKAGE_FORMAT,
    PORTABLE_SETTINGS,
    get_text_path,
)
from sona_assets.settings import load_settings
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.speech_selection import list_stored_speeches
from sona_assets.storage.state import HomeState
from sona_assets.storage.warehouse import Row, Warehouse, open_warehouse
from sona_assets.text.formatting import format_count

_PRIMARY_KEYS = {
    "speeches": ["speech_id"],
    "sentences": ["sentence_id"],
    "splits": ["protocol", "fold", "sentence_id"],
    "leaderboard": ["protocol", "experiment_id"],
}
_FOREIGN_KEYS = {"sentences": ("speech_id", "speeches"), "splits": ("sentence_id", "sentences")}
_FIELD_TYPES = {
    "VARCHAR": "string",
    "DOUBLE": "number",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "VARCHAR[]": "array",
}
_COLUMNS_QUERY = """
    select column_name, data_type, comment from duckdb_columns()
    where database_name = 'sona' and table_name = $1 order by column_index"""
_FILE_DESCRIPTIONS = {
    "texts/": "The text of each speech by `speech_id`, as sona extracted it; "
    "for an imported batch, its rows as JSON.",
    "sentences.parquet": "The table `sentences`, exactly. In a CSV file, text that a spreadsheet would "
    "evaluate, because it starts with =, +, - or @, has an apostrophe in front.",
    DESCRIPTOR_NAME: "The schemas and checksums, and the settings and library versions of the run.",
    "SHA256SUMS": "The checksum of every other file. Verify them with `sha256sum -c SHA256SUMS`.",
}


def export_package(home: Home, directory: Path) -> str:
    """Write the last run of `home` to `directory`, which must be new or empty. Return a summary."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise SonaError(f"{directory} exists already, and is not overwritten. Name a new directory.")
    catalog = Catalog.read(home)
    with open_warehouse(home) as warehouse:
        speeches = warehouse.fetch_rows("from speeches order by sequence")
        if list_stored_speeches(catalog, speeches) != speeches:
            raise SonaError("The corpus has changed since the last run. Use `sona run`, and then export it.")
        temp_directory = make_temp_path(directory.resolve())
        try:
            _write_package(temp_directory, warehouse, catalog, speeches)
            temp_directory.replace(directory.resolve())
        finally:
            shutil.rmtree(temp_directory, ignore_errors=True)
    texts = format_count(len(speeches), "speech" if speeches[0]["speaker"] else "batch")
    return f"Exported {texts} and {format_count(sum(row['n_sentences'] for row in speeches), 'sentence')}."


def _write_package(directory: Path, warehouse: Warehouse, catalog: Catalog, speeches: list[Row]) -> None:
    (directory / "texts").mkdir(parents=True)
    run = warehouse.fetch_rows("from this_run")[0]
    tables = [_write_table(directory, warehouse, name) for name in _PRIMARY_KEYS]
    pq.write_table(warehouse.fetch_arrow_table("from sentences"), directory / "sentences.parquet")
    for document in catalog.documents:
        path = directory / get_text_path(catalog.kind, document.speech_id)
        path.write_bytes(catalog.read_content(document).encode())
    (directory / "codebook.md").write_text(_format_codebook(run, tables), encoding="utf-8")
    tables_by_path = {table["path"]: table for table in tables}
    resources = [
        {
            "name": name.replace("/", "-"),
            "path": name,
            "format": path.suffix[1:],
            "bytes": path.stat().st_size,
        }
        | tables_by_path.get(name, {})
        | {"hash": f"sha256:{_compute_checksum(path)}"}
        for name, path in _list_files(directory)
        if path.suffix != ".parquet"  # it repeats a CSV table, and validators cannot verify its checksum
    ]
    descriptor = {
        "$schema": "https://datapackage.org/profiles/2.0/datapackage.json",
        "name": f"sona-{run['corpus_version']}",
        "title": run["title"],
        "description": " ".join(filter(None, [run["credit"], "codebook.md describes each file and column."])),
        "created": f"{run['ran_at']:%Y-%m-%dT%H:%M:%SZ}",
        "resources": resources,
        "sona": _describe_corpus(catalog, run, speeches),
    }
    (directory / DESCRIPTOR_NAME).write_text(json.dumps(descriptor, indent=1) + "\n")
    checksums = "".join(f"{_compute_checksum(path)}  {name}\n" for name, path in _list_files(directory))
    (directory / "SHA256SUMS").write_text(checksums, newline="\n")


def _write_table(directory: Path, warehouse: Warehouse, name: str) -> dict[str, Any]:
    """Write the table `name` as CSV, and return its resource with a Table Schema."""
    columns = warehouse.fetch_rows(_COLUMNS_QUERY, name)
    with (directory / f"{name}.csv").open("wb") as file:
        file.writelines(encode_csv(*warehouse.fetch_batches(f"from sona.main.{name}"), truncates_cells=False))
    fields = [
        {
            "name": column["column_name"],
            "type": "integer"
            if "INT" in column["data_type"]
            else _FIELD_TYPES.get(column["data_type"], "any"),
            "description": column["comment"] or "",
        }
        for column in columns
    ]
    schema: dict[str, Any] = {"fields": fields, "primaryKey": _PRIMARY_KEYS[name]}
    if name in _FOREIGN_KEYS:
        column, table = _FOREIGN_KEYS[name]
        schema["foreignKeys"] = [{"fields": [column], "reference": {"resource": table, "fields": [column]}}]
    query = "select comment from duckdb_tables() where database_name = 'sona' and table_name = $1"
    description = warehouse.fetch_rows(query, name)[0]["comment"]
    return {
        "name": name,
        "type": "table",
        "path": f"{name}.csv",
        "encoding": "utf-8",
        "description": description,
        "schema": schema,
    }


def _describe_corpus(catalog: Catalog, run: Row, speeches: list[Row]) -> dict[str, Any]:
    """Return what another home needs in order to get the same sentences and leaderboard."""
    settings = load_settings(catalog.home.path, grid=run["grid"], seed=run["seed"])
    has_plugins = bool(settings.features or settings.models)
    names = set(PORTABLE_SETTINGS) - ({"grid", "grids"} if has_plugins else set())
    return {
        "format": PACKAGE_FORMAT,
        "kind": catalog.kind,
        "documents": list(map(asdict, catalog.documents)),
        "held": [row["speech_id"] for row in speeches if row["held_because"]],
        "settings": settings.model_dump(mode="json", include=names, exclude_defaults=True),
        "has_plugins": has_plugins,
        "experiments": HomeState(catalog.home).scored_experiments.read() or {},
        "versions": json.loads(run["versions"] or "{}"),
    }


def _format_codebook(run: Row, tables: list[dict[str, Any]]) -> str:
    lines = [f"# Codebook: {run['title']}", "", run["credit"] or "", ""]
    lines += [
        f"sona made these files from corpus version {run['corpus_version']}, with the seed {run['seed']}. "
        "`sona add DIRECTORY` reads them into another home. CSV files are UTF-8, and an empty cell is null.",
        "",
        *(f"- `{name}`: {description}" for name, description in _FILE_DESCRIPTIONS.items()),
    ]
    for table in tables:
        lines += [
            "",
            f"## {table['path']}",
            "",
            table["description"],
            "",
            "| Column | Type | Meaning |",
            "|---|---|---|",
        ]
        lines += [
            "| `{name}` | {type} | {description} |".format(**field) for field in table["schema"]["fields"]
        ]
    return "\n".join([*lines, ""])


def _list_files(directory: Path) -> list[tuple[str, Path]]:
    return [
        (path.relative_to(directory).as_posix(), path)
        for path in sorted(directory.rglob("*"))
        if path.is_file()
    ]


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
