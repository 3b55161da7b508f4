"""A keyed cache of pickles, whose large arrays are compressed into separate, content-addressed files.

Each name holds only its latest value, so the cache is bounded.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from math import gcd
from pathlib import Path
from typing import Any
from zlib import crc32

from sona_assets.atomic_write import replace_atomically, write_bytes

_MIN_ARRAY_FILE_BYTES = 100_000
_ARRAY_NAME_LENGTH = 32


class Cache:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.array_directory = directory / "arrays"

    def load(self, name: str, key: str) -> Any:
        """Return the value that was saved as `name` with `key`, or None if it is missing or corrupt."""
        with suppress(FileNotFoundError), (self.directory / f"{name}.pickle").open("rb") as file:
            header = file.readline(200)
            if header.startswith(key.encode()) and header == _build_header(key, data := file.read()):
                with suppress(pickle.UnpicklingError, OSError):
                    return deserialize_value(data, self.array_directory)
        return None

    def save(self, name: str, key: str, value: Any) -> None:
        data, _ = serialize_value(value, self.array_directory)
        with (
            replace_atomically(self.directory / f"{name}.pickle", durable=False) as path,
            path.open("wb") as file,
        ):
            file.writelines([_build_header(key, data), data])

    def save_and_reload(self, name: str, key: str, value: Any) -> Any:
        """Save `value` and read it back, so that it pickles to the same bytes as it will in a later run."""
        self.save(name, key, value)
        return self.load(name, key)

    def get_or_compute(self, name: str, key: str, compute: Callable[[], Any]) -> Any:
        value = self.load(name, key)
        return self.save_and_reload(name, key, compute()) if value is None else value


class ReadOnlyCache(Cache):
    """Reuses saved values, and saves none."""

    def save_and_reload(self, name: str, key: str, value: Any) -> Any:
        return value


def serialize_value(value: Any, array_directory: Path) -> tuple[bytes, list[Path]]:
    """Return the serialised `value`, and the array files that it refers to.

    The bytes are a line of the file names, followed by the pickle. Large arrays are written to
    `array_directory`. A large pickle is itself stored as the last array.
    """
    files: list[Path] = []

    def store_buffer(buffer: pickle.PickleBuffer) -> bool:
        """Write `buffer` to a file if it is large. Return whether it must stay in the pickle."""
        if buffer.raw().nbytes < _MIN_ARRAY_FILE_BYTES:
            return True
        checksum = hashlib.sha256(buffer.raw()).hexdigest()[:_ARRAY_NAME_LENGTH]
        files.append(array_directory / f"{checksum}.u{gcd(memoryview(buffer).itemsize, 8)}")
        if not _is_complete(files[-1]):
            _write_array(files[-1], buffer.raw())
        return False

    data = pickle.dumps(value, protocol=5, buffer_callback=store_buffer)
    data = data if store_buffer(pickle.PickleBuffer(data)) else b""
    return " ".join(file.name for file in files).encode() + b"\n" + data, files


def deserialize_value(data: bytes, array_directory: Path) -> Any:
    """Unpickle `data`. Raise `pickle.UnpicklingError` or `OSError` if an array is corrupt or missing."""
    names, _, pickle_bytes = data.partition(b"\n")
    arrays = [_read_array(array_directory / name) for name in names.decode().split()]
    return pickle.loads(pickle_bytes or b"".join(arrays[-1:]), buffers=arrays)


def delete_unreferenced_arrays(array_directory: Path) -> None:
    """Delete the arrays in `array_directory` that no cached pickle refers to. Requires the run lock."""
    unused_names = {file.name for file in array_directory.glob("*")}
    for path in array_directory.parent.rglob("*.pickle") if unused_names else ():
        with path.open("rb") as file:  # the names are on the first line, or on the second after a key
            unused_names -= {*(file.readline() + file.readline(100_000)).decode(errors="ignore").split()}
    for name in unused_names:
        (array_directory / name).unlink()


def _build_header(key: str, data: bytes) -> bytes:
    return f"{key} {crc32(data)}\n".encode()


def _is_complete(path: Path) -> bool:
    """Return whether the array file `path` exists and ends with its correct 8-byte length."""
    if not path.exists() or (size := path.stat().st_size - 8) < 0:
        return False
    with path.open("rb") as file:
        file.seek(size)
        return int.from_bytes(file.read()) == size


def _write_array(path: Path, array: memoryview) -> None:
    import numpy as np  # slow to import, and a no-change run reads no array
    import zstandard

    from sona_assets.array_codec import shuffle_bytes

    planes = shuffle_bytes(np.frombuffer(array, path.suffix[1:]))
    compressed_bytes = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(planes.data)
    write_bytes(path, compressed_bytes + len(compressed_bytes).to_bytes(8), durable=False)


def _read_array(path: Path) -> memoryview:
    import numpy as np  # slow to import, as in `_write_array`
    import zstandard

    from sona_assets.array_codec import unshuffle_bytes

    dtype = np.dtype(path.suffix[1:])
    try:
        data = zstandard.decompress(path.read_bytes()[:-8])
    except zstandard.ZstdError as error:
        path.unlink()
        raise pickle.UnpicklingError(f"{path} is damaged") from error
    return unshuffle_bytes(np.frombuffer(data, np.uint8).reshape(dtype.itemsize, -1), dtype).data
