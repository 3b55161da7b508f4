"""The paths and locks of a home: the directory that holds one corpus and everything derived from it."""

import json
import logging
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sona_assets.atomic_write import TEMP_SUFFIX, write_bytes
from sona_assets.errors import SonaError

FORMAT_VERSION = 3
# This range is below the ephemeral ports, and wide enough that two homes seldom collide.
_REPORTS_PORTS = range(20_000, 32_000)
DEFAULT_HOME = Path("data/sona")
DEMO_HOME = Path("data/demo")


class Home:
    """The file layout of a home. The constructor writes nothing."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path or os.environ.get("SONA_HOME") or DEFAULT_HOME).expanduser().absolute()
        self.catalog = self.path / "catalog.json"
        self.originals = self.path / "originals"
        self.texts = self.path / "texts"
        self.pages = self.path / "pages"
        self.inbox = self.path / "inbox"
        self.assessments = self.path / "assessments.json"
        self.history = self.path / "history"
        self.cache = self.path / "cache"
        self.champion = self.path / "champion.zip"
        self.search_index = self.path / "search.index"
        self.warehouse = self.path / "sona.duckdb"
        self.reports = self.path / "reports"
        self.evidently = self.path / "evidently"
        self.dagster = self.path / "dagster"
        self.uploads = self.path / "uploads"
        if self.path.is_file():
            raise SonaError(f"{self.path} is a file. A home is a directory.")
        self.read_catalog()

    def read_catalog(self) -> dict[str, Any]:
        if not self.catalog.exists():
            return {"format": FORMAT_VERSION}
        try:
            catalog_json = json.loads(self.catalog.read_bytes())
            is_newer = catalog_json["format"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise SonaError(f"{self.catalog} is damaged. Restore it from a backup.") from error
        if is_newer:
            raise SonaError(
                f"{self.path} has format {catalog_json['format']}, which is newer than this sona. Upgrade it."
            )
        return catalog_json

    def list_custom_sql_files(self) -> list[Path]:
        directories = (self.path / "dbt_like_sql" / layer for layer in ("staging", "marts", "checks"))
        return sorted(file for directory in directories for file in directory.glob("[!.]*.[sS][qQ][lL]"))

    def build_missing_error(self, artifact: str) -> SonaError:
        hint = "Build it with `sona run`, or try `sona demo`."
        if artifact == "model" and self.warehouse.exists():
            hint = "`sona leaderboard` says why none was trained; if one was, `sona run` makes it again."
        elif self.path == DEFAULT_HOME.absolute() and DEMO_HOME.exists():
            hint = f"Build it with `sona run`, or use the demo's with --home {DEMO_HOME}."
        return SonaError(f"{self.path} has no {artifact} yet. {hint}")

    @contextmanager
    def acquire_lock(self, lock_name: str) -> Iterator[None]:
        """Hold the file lock `lock_name`, blocking until it is free. Even SIGKILL releases it."""
        from filelock import FileLock, Timeout  # slow to import, and readers never lock

        self.inbox.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / f".{lock_name}.lock", is_singleton=True)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            logging.getLogger("sona").info("Waiting for another process to finish its %s", lock_name)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def create_dagster_directory(self) -> Path:
        """Return the Dagster instance directory, configured without telemetry or the sign-up dialog."""
        if not (config := self.dagster / "dagster.yaml").exists():
            write_bytes(config, b"telemetry: {enabled: false}\nnux: {enabled: false}\n")
        return self.dagster

    def get_reports_port(self) -> int:
        """Return the port on which `sona ui` serves reports/. Links contain it, so it is chosen once."""
        file = self.dagster / "reports_port"
        if not file.exists():
            write_bytes(file, str(random.SystemRandom().choice(_REPORTS_PORTS)).encode())
        return int(file.read_bytes())

    def is_running(self) -> bool:
        from filelock import FileLock, Timeout  # slow to import, as in `acquire_lock`

        if not (self.path / ".run.lock").exists():
            return False
        try:
            with FileLock(self.path / ".run.lock", blocking=False):
                return False
        except Timeout:
            return True

    def delete_published_files(self) -> None:
        """Delete the files that a run publishes, which it cannot replace once the corpus is empty."""
        report_files = [*self.reports.rglob("*.*"), *self.evidently.rglob("*.json")]
        for file in (self.warehouse, self.champion, self.search_index, *report_files):
            file.unlink(missing_ok=True)

    def delete_temp_files(self) -> None:
        """Delete the temporary files that a killed process left. The caller must hold the run lock."""
        pattern = f".*{TEMP_SUFFIX}*"
        sources = (self.originals, self.texts, self.pages)
        outputs = (self.history, self.cache, self.reports, self.evidently)
        with self.acquire_lock("catalog"):
            nested_paths = [path for directory in (*sources, *outputs) for path in directory.rglob(pattern)]
            for path in [*self.path.glob(pattern), *nested_paths]:
                path.unlink(missing_ok=True)


def get_file_version(path: Path) -> tuple[int, int, int] | None:
    """Return a cache key that changes when the file at `path` is replaced, or None if it is missing."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
