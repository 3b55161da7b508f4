"""A command's status as a JSON file, for a parent process such as the web app."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from sona_assets.atomic_write import write_bytes
from sona_assets.errors import SonaError

# Set by `record_status`. Not a context variable, because a run reports progress from other threads.
_status_path: Path | None = None


@dataclass(frozen=True)
class CommandStatus:
    """A command's progress, messages and errors. `progress` is the fraction of finished steps, or None."""

    progress: float | None = None
    messages: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def read_status(path: Path) -> CommandStatus:
    """Return the status in `path`, or an empty one if no command has written it."""
    try:
        return CommandStatus(**json.loads(path.read_bytes()))
    except FileNotFoundError:
        return CommandStatus()


def update_status(**fields: Any) -> None:
    """Set `fields` of the running command's `CommandStatus`. Do nothing outside `record_status`."""
    if _status_path:
        status = replace(read_status(_status_path), **fields)
        write_bytes(_status_path, json.dumps(asdict(status)).encode(), durable=False)


@contextmanager
def record_status(path: Path | None) -> Iterator[None]:
    """Direct `update_status` to `path`, and record there any exception that leaves the block."""
    global _status_path
    _status_path = path
    try:
        yield
    except Exception as error:
        message = str(error) if isinstance(error, SonaError) else f"{type(error).__name__}: {error}"
        update_status(errors=message.splitlines())
        raise
    finally:
        _status_path = None
