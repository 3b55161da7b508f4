"""The inbox directory, from which a run imports speech files."""

import json
import time
from pathlib import Path

from sona_assets.atomic_write import write_bytes
from sona_assets.formats.files import get_asset_directories, list_files
from sona_assets.storage.home import Home

_DONE_DIRECTORY = "done"
_REFUSED_DIRECTORY = "refused"
_SIZES_FILE = ".filed.json"
_SETTLE_SECONDS = 2


def list_pending_files(home: Home) -> list[Path]:
    """Return the new files in the inbox, and archived ones that have grown, as after a stalled copy."""
    archived_sizes = _read_archived_sizes(home)

    def is_pending(file: Path) -> bool:
        relative_path = file.relative_to(home.inbox)
        is_archived = relative_path.parts[0] in (_DONE_DIRECTORY, _REFUSED_DIRECTORY)
        archived_size = archived_sizes.get(relative_path.as_posix())
        return not is_archived or archived_size not in (None, file.stat().st_size)

    return list(filter(is_pending, list_files(home.inbox))) if home.inbox.is_dir() else []


def read_rejection_reasons(home: Home) -> list[str]:
    """Return the rejection reason of each file that is still in `inbox/refused/`."""
    files = sorted((home.inbox / _REFUSED_DIRECTORY).glob("*.why.txt"))
    files = [file for file in files if Path(str(file).removesuffix(".why.txt")).exists()]
    return [file.read_text(encoding="utf-8").strip() for file in files]


def get_settle_delay(files: list[Path]) -> float:
    """Return the seconds to wait before reading `files`, as a recently modified one may be incomplete."""
    latest_mtime = max((file.stat().st_mtime for file in files), default=0)
    age = time.time() - latest_mtime
    return _SETTLE_SECONDS - age if 0 <= age < _SETTLE_SECONDS else 0


def archive_file(home: Home, file: Path, size: int, rejection_reasons: list[str]) -> None:
    """Move `file`, which was read at `size` bytes, to `done/`, or to `refused/` with `rejection_reasons`."""
    directory = home.inbox / (_REFUSED_DIRECTORY if rejection_reasons else _DONE_DIRECTORY)
    directory.mkdir(exist_ok=True)
    paths = [path for path in (*get_asset_directories(file), file) if path.exists()]
    has_name_conflict = file.parent != directory and any((directory / path.name).exists() for path in paths)
    prefix = f"{time.time_ns()}-" if has_name_conflict else ""
    target = directory / (prefix + file.name)
    if file.parent == home.inbox / _REFUSED_DIRECTORY:
        Path(f"{file}.why.txt").unlink(missing_ok=True)
    if rejection_reasons:
        Path(f"{target}.why.txt").write_text("\n".join(rejection_reasons) + "\n", encoding="utf-8")
    for path in paths:
        path.rename(directory / (prefix + path.name))
    sizes = _read_archived_sizes(home) | {target.relative_to(home.inbox).as_posix(): size}
    write_bytes(home.inbox / _SIZES_FILE, json.dumps(sizes).encode())


def _read_archived_sizes(home: Home) -> dict[str, int]:
    file = home.inbox / _SIZES_FILE
    return json.loads(file.read_bytes()) if file.exists() else {}
