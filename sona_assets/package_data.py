"""Locate the bundled SQL and reference tables, in a wheel or at the root of a checkout."""

import csv
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parent
_DATA_ROOT = (
    PACKAGE_DIRECTORY / "_bundled" if (PACKAGE_DIRECTORY / "_bundled").is_dir() else PACKAGE_DIRECTORY.parent
)
SQL_DIRECTORY = _DATA_ROOT / "dbt_like_sql"
REFERENCE_DIRECTORY = _DATA_ROOT / "data" / "reference"


def read_reference_table(name: str) -> list[dict[str, str]]:
    with (REFERENCE_DIRECTORY / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_reference_words(name: str) -> frozenset[str]:
    return frozenset((REFERENCE_DIRECTORY / f"{name}.txt").read_text(encoding="utf-8").split())
