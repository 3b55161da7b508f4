"""An uploaded corpus: a separate home, which `sona import` and `sona run` build in subprocesses.

Its state is derived from its files and its run lock, so it survives a restart of the server.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from sona_assets.errors import SonaError
from sona_assets.formats.tables import TABLE_SUFFIXES, read_table
from sona_assets.modelling.inference.calibration import NEVER_CONFIDENT_MESSAGE
from sona_assets.status_file import read_status
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.warehouse import open_warehouse

COLUMN_ROLES = ("text", "label", "group", "date")
NEEDS_COLUMNS = "needs columns"
TRAINING = "training"
READY = "ready"
NO_MODEL = "no model"
STOPPED = "stopped"
_SELECTION_FILE = "columns.json"
_RUNNING_PROCESSES: dict[Path, subprocess.Popen] = {}
_COLUMN_FLAG_PATTERN = re.compile(r"--(\w+)-column")


class Upload:
    def __init__(self, directory: Path) -> None:
        self.id = directory.name
        self.home = Home(directory)
        self.received_directory = directory / "received"
        self._status_paths = {command: _get_status_path(directory, command) for command in ("import", "run")}

    @cached_property
    def file(self) -> Path | None:
        """The received file. None for an upload of format 1, which stored no copy."""
        return next(self.received_directory.glob("*"), None)

    @property
    def name(self) -> str:
        sources = (document.source for document in Catalog.read(self.home).documents)
        return self.file.name if self.file else next(sources, self.id)

    @property
    def received_at(self) -> datetime:
        source = next(filter(Path.exists, (self.received_directory, self.home.originals, self.home.path)))
        return datetime.fromtimestamp(source.stat().st_mtime)

    @property
    def state(self) -> str:
        process = _RUNNING_PROCESSES.get(self.home.path)
        if (process and process.poll() is None) or self.home.is_running():
            return TRAINING
        if not self.home.catalog.exists():
            return NEEDS_COLUMNS
        if not (self.home.reports / "index.html").exists():
            return STOPPED
        return READY if self.home.champion.exists() else NO_MODEL

    @property
    def progress(self) -> float | None:
        return read_status(self._status_paths["run"]).progress

    def list_messages(self, state: str) -> list[str]:
        """Return the messages of the import and the run, without command-line flags and paths."""
        import_status = read_status(self._status_paths["import"])
        lines = [*import_status.messages, *import_status.errors]
        if state in (READY, NO_MODEL):
            with open_warehouse(self.home) as warehouse:
                lines += warehouse.fetch_rows("select notes from this_run")[0]["notes"]
                if warehouse.fetch_rows("from served where threshold is null"):
                    lines.append(NEVER_CONFIDENT_MESSAGE)
        elif state == STOPPED:
            lines += read_status(self._status_paths["run"]).errors[-1:]
        return self._adapt_messages(lines)

    def list_columns(self) -> list[str]:
        """Return the column names of the received file, or none if it is not a table."""
        with suppress(SonaError):
            if self.file and self.file.suffix.lower() in TABLE_SUFFIXES:
                return [name for name in read_table(self.file.name, self.file.read_bytes()).columns if name]
        return []

    def read_selection(self) -> dict[str, str]:
        """Return the `selection` that the file was imported with, or an empty one if none is stored."""
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self.home.path / _SELECTION_FILE).read_bytes())
        return {}

    def import_file(self, selection: dict[str, str]) -> list[str]:
        """Import the received file, and return the error messages, which are empty on success.

        `selection` has the column name of each role, and `date_order`. The import runs in a temporary home,
        so that a failure leaves an earlier import and its model unchanged.
        """
        assert self.file
        flags = [
            f"--{role}-column={name}" for role, name in selection.items() if role in COLUMN_ROLES and name
        ]
        flags += [f"--date-order={order}" for order in ("dmy", "mdy") if selection.get("date_order") == order]
        with TemporaryDirectory(dir=self.home.path) as temp_directory:
            new_home = Path(temp_directory)
            (new_home / "sona.toml").write_text(
                f"title = {json.dumps(self.name, ensure_ascii=False)}\n", "utf-8"
            )
            (new_home / _SELECTION_FILE).write_text(json.dumps(selection))
            has_failed = _start_command(new_home, "import", str(self.file), *flags).wait() != 0
            status = read_status(_get_status_path(new_home, "import"))
            if not (has_failed and self.home.catalog.exists()):
                self._replace_home(new_home)
        if not has_failed:
            return []
        return self._adapt_messages([*status.messages, *status.errors]) or ["The import failed."]

    def start_training(self) -> None:
        _RUNNING_PROCESSES[self.home.path] = _start_command(
            self.home.path, "run", "--offline", "--grid=quick"
        )

    def delete(self) -> None:
        if process := _RUNNING_PROCESSES.pop(self.home.path, None):
            process.send_signal(signal.SIGTERM)
            process.wait()
        if self.home.is_running():
            raise SonaError(
                "It is still training from before the server's restart. Delete it when that has ended."
            )
        shutil.rmtree(self.home.path)

    def _replace_home(self, new_home: Path) -> None:
        """Replace all but the received file with the content of `new_home`, a subdirectory of the home."""
        for path in set(self.home.path.iterdir()) - {self.received_directory, new_home}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path in list(new_home.iterdir()):
            path.move_into(self.home.path)

    def _adapt_messages(self, lines: list[str]) -> list[str]:
        return list(filter(None, map(self._adapt_message, lines)))

    def _adapt_message(self, line: str) -> str:
        """Return `line` without server paths, and with form fields named in place of flags."""
        line = line.replace(f"{self.received_directory}{os.sep}", "").replace(
            str(self.home.path), "the upload"
        )
        sentences = []
        for sentence in re.split(r"(?<=[.;]) ", line):
            if roles := _COLUMN_FLAG_PATTERN.findall(sentence):
                sentences.append(
                    f"Choose its {' and '.join(roles)} column{'s' if len(roles) > 1 else ''} below."
                )
            elif "--date-order" in sentence:
                sentences.append("Choose the order of day and month below.")
            elif not re.search(r"--\w|\bsona (?:add|run|import)|\bsetting \w+_", sentence):
                sentences.append(sentence)
        return " ".join(sentences).replace("; Choose", ". Choose")


def list_uploads(home: Home) -> list[Upload]:
    """Return the uploads of `home`, latest first."""
    directories = [directory for directory in home.uploads.glob("[0-9a-f]" * 12) if directory.is_dir()]
    return sorted(map(Upload, directories), key=lambda upload: upload.received_at, reverse=True)


def _get_status_path(home_path: Path, subcommand: str) -> Path:
    return home_path / f"{subcommand}.status.json"


def _start_command(home_path: Path, subcommand: str, *arguments: str) -> subprocess.Popen:
    """Start `sona <subcommand>` with `arguments` in `home_path`. Its log file is only for debugging."""
    status_path = _get_status_path(home_path, subcommand)
    status_path.unlink(missing_ok=True)
    # The server's own settings, such as its webhook, are not the upload's.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SONA_")}
    options = [f"--home={home_path}", f"--status-file={status_path}"]
    command = [sys.executable, "-P", "-X", "utf8", "-m", "sona_assets", *options, subcommand, *arguments]
    with (home_path / f"{subcommand}.log").open("wb") as output:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment
        )
