"""Keep a home's Evidently workspace up to date: one snapshot per measured speech, and a dashboard."""

import json
from pathlib import Path
from urllib.parse import quote
from uuid import NAMESPACE_URL, uuid5

from sona_assets.atomic_write import write_bytes
from sona_assets.monitoring.measurements import Measurement, Measurements
from sona_assets.storage.home import Home
from sona_assets.versioning import compute_code_version

PROJECT_ID = uuid5(NAMESPACE_URL, "sona")
# Where `sona evidently` mounts the web app, which renders a full drift report on request.
WEB_APP_PREFIX = "/sona"
_PROJECT_FILES = ("dashboard.json", "metadata.json")


def write_workspace(home: Home, measurements: Measurements) -> list[Path]:
    """Write the snapshots that are new or changed, each atomically. Return all paths of the workspace.

    A snapshot's id is derived from its inputs, so an unchanged workspace does not import Evidently.
    """
    directory = home.evidently / str(PROJECT_ID)
    version = compute_code_version(write_workspace)
    expected = {
        f"snapshots/{uuid5(PROJECT_ID, version + measurement.version)}.json": measurement
        for measurement in measurements.by_speech.values()
    }
    missing_files = [name for name in (*_PROJECT_FILES, *expected) if not _is_valid_json(directory / name)]
    if missing_files:
        _write_project(directory, {name: expected[name] for name in missing_files if name in expected})
    paths = [directory / name for name in (*_PROJECT_FILES, *expected)]
    for path in set(directory.glob("snapshots/*.json")).difference(paths):
        path.unlink()
    return paths


def _write_project(directory: Path, measurements: dict[str, Measurement]) -> None:
    # Evidently takes seconds to import.
    from sona_assets.monitoring.evidently_adapter import build_summary, serialise_project

    snapshots = (
        (name, build_summary(item, f"{WEB_APP_PREFIX}/drift/{quote(item.drift_result.speech_id)}.html"))
        for name, item in measurements.items()
    )
    for name, content in serialise_project(PROJECT_ID, snapshots):
        write_bytes(directory / name, content, durable=False)


def _is_valid_json(path: Path) -> bool:
    try:
        json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return False
    return True
