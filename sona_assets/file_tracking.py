"""Record the files that a plugin reads, so that a change to one changes the plugin's cache key.

The key is needed before the plugin runs, but the files are known only afterwards. A log therefore stores each
file's fingerprint at its first read, and the key includes only the files whose fingerprint has since changed.
Adding a file to the log does not change the key.
"""

import ast
import hashlib
import inspect
import json
import os
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from sona_assets.package_data import PACKAGE_DIRECTORY
from sona_assets.versioning import compute_digest

# A larger file, such as a model's weights, is identified by its size and modification time.
_MAX_HASHED_BYTES = 4_000_000
# The paths that sona writes in a home. If they were inputs, every run would invalidate the next.
_HOME_OUTPUTS = {"cache", "champion.zip", "dagster", "evidently", "history", "reports", "sona.duckdb"}
# Files under these directories are covered by library and code versions, or describe the running system.
_IGNORED_ROOTS = (sysconfig.get_path("stdlib"), str(PACKAGE_DIRECTORY), "/proc", "/sys")
_IGNORED_PARTS = {"site-packages", "dist-packages", "__pycache__"}
_HOME_PREFIX = "{home}/"
_OUTPUT_MARKER = "output"
_MODIFIED_IN_USE = "modified in use"


@dataclass
class FileAccesses:
    """A record of file accesses. `is_input` maps each path to whether its first access was a read."""

    started_ns: int = field(default_factory=time.time_ns)
    is_input: dict[str, bool] = field(default_factory=dict)


# By trace id: each active trace, and the ids of the threads that it ignores.
_ACTIVE_TRACES: dict[int, tuple[FileAccesses, set[int | None]]] = {}


@contextmanager
def trace_file_accesses() -> Iterator[FileAccesses]:
    """Record the paths that Python code opens or lists in this thread, or in threads started in the block."""
    _install_audit_hook()
    accesses = FileAccesses()
    other_threads = {thread.ident for thread in threading.enumerate()} - {threading.get_ident()}
    _ACTIVE_TRACES[id(accesses)] = accesses, other_threads
    try:
        yield accesses
    finally:
        del _ACTIVE_TRACES[id(accesses)]


def call_traced[Result](job: Callable[[], Result]) -> tuple[Result, FileAccesses]:
    """Call `job`, and return its result and file accesses. This needs no access to the home."""
    with trace_file_accesses() as accesses:
        return job(), accesses


@dataclass(frozen=True)
class InputLog:
    """A log of the files that the top-level plugin `module` has read or written, stored in `home`."""

    home: Path
    module: str

    def record_accesses(self, accesses: FileAccesses) -> None:
        baselines, outputs = self._read_entries()
        lines = []
        for path, is_input in accesses.is_input.items():
            if (
                _is_ignored(Path(path).absolute(), self.home)
                or (name := self._to_portable_name(path)) in baselines
            ):
                continue
            if is_input:
                is_modified = Path(path).is_file() and Path(path).stat().st_mtime_ns >= accesses.started_ns
                lines.append([name, _MODIFIED_IN_USE if is_modified else self._compute_fingerprint(name)])
            elif name not in outputs and Path(path).exists():
                lines.append([name, _OUTPUT_MARKER])
        if lines:
            with suppress(OSError):  # a read-only home has no cache to invalidate
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a", encoding="utf-8") as file:
                    file.write("".join(f"\n{json.dumps(line)}" for line in lines))

    def fingerprint_inputs(self, literal_paths: list[Path]) -> dict[str, str | None]:
        """Return fingerprints of the recorded inputs that changed, and of the non-output `literal_paths`."""
        baselines, outputs = self._read_entries()
        literal_names = {
            self._to_portable_name(str(path))
            for path in literal_paths
            if not _is_ignored(path.absolute(), self.home)
        }
        current_fingerprints = {name: self._compute_fingerprint(name) for name in sorted(baselines)}
        current_fingerprints = {
            name: value for name, value in current_fingerprints.items() if value != baselines[name]
        }
        return current_fingerprints | {
            name: value
            for name in sorted(literal_names - outputs)
            if (value := self._compute_fingerprint(name))
        }

    @property
    def _path(self) -> Path:
        return self.home / "cache" / "plugin_inputs" / f"{self.module}.jsonl"

    def _read_entries(self) -> tuple[dict[str, str | None], set[str]]:
        """Return the first fingerprint of each input, and the names of the outputs."""
        entries = []
        with suppress(FileNotFoundError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError):  # a killed run can leave a truncated line
                    entries.append(json.loads(line))
        baselines = {name: value for name, value in reversed(entries) if value != _OUTPUT_MARKER}
        return baselines, {name for name, value in entries if value == _OUTPUT_MARKER}

    def _to_portable_name(self, path: str) -> str:
        """Return `path`, relative to the home if it is inside it, because a home can be moved or copied."""
        relative = _find_relative_path(Path(path), self.home)
        return f"{_HOME_PREFIX}{relative.as_posix()}" if relative else path

    def _compute_fingerprint(self, name: str) -> str | None:
        path = self.home / name.removeprefix(_HOME_PREFIX) if name.startswith(_HOME_PREFIX) else Path(name)
        with suppress(OSError, ValueError):
            if not path.is_dir():
                return fingerprint_file(path)
            children = [child for child in path.iterdir() if not _is_ignored(child.absolute(), self.home)]
            return compute_digest(sorted(child.name for child in children))
        return None


def fingerprint_file(path: Path) -> str | None:
    """Return a digest of the content of `path`, without Python comments, or None if it is not a file."""
    if not path.is_file():
        return None
    if (status := path.stat()).st_size > _MAX_HASHED_BYTES:
        return compute_digest(status.st_size, status.st_mtime_ns)
    content = path.read_bytes()
    if path.suffix == ".py":
        with suppress(SyntaxError, ValueError):  # the import of the plugin reports these errors
            return compute_digest(ast.dump(ast.parse(content)))
    return hashlib.sha256(content).hexdigest()[:16]


def _find_relative_path(path: Path, home: Path) -> Path | None:
    return next(
        (path.relative_to(root) for root in (home, home.resolve()) if path.is_relative_to(root)), None
    )


def _is_ignored(path: Path, home: Path) -> bool:
    if not _IGNORED_PARTS.isdisjoint(path.parts) or any(map(path.is_relative_to, _IGNORED_ROOTS)):
        return True
    relative = _find_relative_path(path, home)
    top_level_name = relative.parts[0] if relative and relative.parts else ""
    return top_level_name in _HOME_OUTPUTS or top_level_name.endswith(".lock")


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_handle_audit_event)


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _ACTIVE_TRACES or event not in ("open", "os.listdir", "os.scandir", "sqlite3.connect"):
        return
    target = "." if arguments[0] is None else arguments[0]
    if not isinstance(target, str | bytes | os.PathLike):  # a file descriptor
        return
    frame = inspect.currentframe()
    caller = frame.f_back.f_globals.get("__name__", "") if frame and frame.f_back else ""
    if event != "open" and "importlib" in caller:  # importlib lists every directory on sys.path
        return
    is_input = event != "open" or not arguments[2] & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    # A relative path is also kept as it is, because the next run can have another working directory.
    path = Path(os.fsdecode(target))
    for accesses, other_threads in list(_ACTIVE_TRACES.values()):
        if threading.get_ident() not in other_threads:
            for variant in (path, path.absolute()):
                accesses.is_input.setdefault(str(variant), is_input)
