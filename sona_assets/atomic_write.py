"""Atomic file replacement through a temporary file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from sona_assets.errors import SonaError

TEMP_SUFFIX = ".unfinished"


def make_temp_path(path: Path) -> Path:
    """Return a unique temporary path in the directory of `path`.

    If a killed process leaves the file behind, the next run deletes it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid4().hex}{TEMP_SUFFIX}")


@contextmanager
def replace_atomically(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` unless the block raises. `durable` adds an fsync."""
    temp_path = make_temp_path(path)
    try:
        yield temp_path
        if durable:
            with temp_path.open("rb+") as file:
                os.fsync(file.fileno())
        temp_path.replace(path)
    finally:
        temp_path.unlink(missing_ok=True)


def require_new_file(path: Path, suffix: str) -> Path:
    """Return `path`, which a user named for output. Raise SonaError if it exists or has another `suffix`."""
    if path.suffix.lower() != suffix or path.exists():
        raise SonaError(f"Cannot write {path}: name a {suffix} file that does not exist yet.")
    return path


def write_bytes(path: Path, data: bytes, durable: bool = True) -> None:
    with replace_atomically(path, durable) as temp_path:
        temp_path.write_bytes(data)
