"""List, open and identify input files within the size limits, and report errors in reading them."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, BytesIO
from pathlib import Path, PurePath, PurePosixPath
from typing import Any
from urllib.parse import urlsplit
from zipfile import ZipFile, ZipInfo

from sona_assets import limits
from sona_assets.errors import SonaError

SUPPORTED_FORMATS = "txt, md, HTML, PDF, docx, subtitles, zip, or a table with a speech a row"
PLAIN_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown", ".log", ".dat", ".lst", ".list", ".asc", ".out")
_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_OTHER_FORMAT_PATTERN = re.compile(
    r"""\s*(?:\{\\rtf|<\?xml|<svg|#!/|%!PS|\\documentclass|MIME-Version:|\[?\s*\{\s*["'])"""
)
_LINE_OF_CODE_PATTERN = re.compile(
    r"^(?:/\*|\*/|//|<\?php|@media|@import|(?:import|from) [\w.]+(?:$|;| import| as)|(?:def|function) \w+\("
    r"|(?:var |let |const )?[\w.$]+ ?(?:=|<-) ?\S|[\w.]+\(.*\)$|[a-z-]+: ?[^ ]+;$)|(?:[{}]|[)}];)$"
)
_MAX_CODE_LINE_FRACTION = 0.3

_ASSET_DIRECTORY_SUFFIXES = (
    "_files",
    "-Dateien",
    "_fichiers",
    "_bestanden",
    "_archivos",
    "_ficheiros",
    "_arquivos",
)
_IGNORED_NAME_PATTERN = re.compile(
    r"(?i)\..*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini|.*\.(?:crdownload|part|tmp)"
)
ZIP_SIGNATURE = b"PK\x03\x04"


def is_url(name: str) -> bool:
    return bool(re.match(r"(?i)https?://", name))


def get_suffix(name: str) -> str:
    """Return the lower-case extension of `name`, or "" for names such as "Mr. Quill" and "speech.2031"."""
    suffix = PurePosixPath(urlsplit(name).path if is_url(name) else name).suffix.lower()
    return suffix if re.fullmatch(r"\.[a-z][a-z0-9]*", suffix) else ""


def is_html(name: str, text: str) -> bool:
    """Return whether the file `name` is HTML. `text` is sniffed only for a URL or a plain-text suffix."""
    should_sniff = is_url(name) or get_suffix(name) in PLAIN_SUFFIXES
    has_markup = re.search(r"(?i)<(?:!doctype html|html|body)\b|^\s*<(?:p|div|h1|head|meta)\b", text[:1_000])
    return get_suffix(name) in _HTML_SUFFIXES or (should_sniff and bool(has_markup))


def require_prose(name: str, text: str) -> None:
    message = f"it is in none of the formats that sona reads: {SUPPORTED_FORMATS}"
    if "\0" in text or _OTHER_FORMAT_PATTERN.match(text) or _is_code(text[:20_000]):
        raise SonaError(message)
    if get_suffix(name) not in PLAIN_SUFFIXES:
        raise SonaError(f"{message}. If it is plain text, name it .txt")


def describe_omissions(description: str, omitted: list[str]) -> list[str]:
    """Return a list of one message with the count and an example of the non-blank `omitted` texts, or []."""
    texts = [" ".join(text.split()) for text in omitted if text.strip()]
    return [f"{description} ({len(texts):,}) were left out, as in {texts[0][:60]!r}."] if texts else []


def get_asset_directories[P: PurePath](path: P) -> list[P]:
    """Return the directories in which a browser may have saved the assets of the page at `path`."""
    has_html_suffix = path.suffix.lower() in _HTML_SUFFIXES
    return [path.with_name(path.stem + suffix) for suffix in _ASSET_DIRECTORY_SUFFIXES if has_html_suffix]


def list_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    relative_paths = [file.relative_to(path) for file in path.rglob("*") if file.is_file()]
    return sorted(path / file for file in _exclude_ignored_files(relative_paths))


def open_file(path: Path) -> BufferedReader:
    """Open `path` for binary reading. `-` is standard input."""
    if str(path) != "-":
        return path.open("rb")
    # A terminal signals EOF only once, and a second read would block.
    stream: Any = BytesIO(sys.stdin.buffer.read()) if sys.stdin.isatty() else sys.stdin.buffer
    return BufferedReader(stream)


def read_file(path: Path) -> bytes:
    try:
        if str(path) == "-" or path.stat().st_size <= limits.MAX_FILE_BYTES:
            with open_file(path) as file:
                data = file.read(limits.MAX_FILE_BYTES + 1)  # a pipe has no size to check first
            if len(data) <= limits.MAX_FILE_BYTES:
                return data
    except OSError as error:
        raise SonaError(f"it cannot be read ({error.strerror})") from error
    raise SonaError(f"it is larger than the limit of {limits.MAX_FILE_BYTES // limits.MB} MB")


@contextmanager
def wrap_parser_errors(format_name: str) -> Iterator[None]:
    try:
        yield
    except SonaError:
        raise
    except Exception as error:  # each parser has its own errors, and a damaged file can raise any
        detail = str(error).partition("\n")[0][:150]
        raise SonaError(f"it cannot be read as {format_name} ({detail})") from error


@contextmanager
def add_file_name_to_errors(name: object) -> Iterator[None]:
    """Prefix the message of any SonaError with the file `name`."""
    try:
        yield
    except SonaError as error:
        raise SonaError(f"Cannot use {name}: {str(error).rstrip('.')}.") from error


def open_zip(data: bytes) -> ZipFile:
    """Open the zip `data`, after checking its entries' count, paths and sizes. Nothing is extracted."""
    archive = ZipFile(BytesIO(data))
    entries = archive.infolist()
    if len(entries) > limits.MAX_ZIP_ENTRIES:
        raise SonaError(f"it contains more than {limits.MAX_ZIP_ENTRIES:,} files, which is the limit")
    sizes = [entry.file_size for entry in entries]
    if sum(sizes) > limits.MAX_UNPACKED_BYTES or max(sizes, default=0) > limits.MAX_FILE_BYTES:
        raise SonaError(
            f"it unpacks past the limit of {limits.MAX_FILE_BYTES // limits.MB} MB a file "
            f"or {limits.MAX_UNPACKED_BYTES // limits.MB} MB in all"
        )
    for entry in entries:
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise SonaError(f"its entry {entry.filename!r} points outside the zip")
    return archive


def list_zip_entries(archive: ZipFile) -> dict[PurePosixPath, ZipInfo]:
    """Return the files of `archive` by path, without hidden files and other ignored ones."""
    entries = {PurePosixPath(entry.filename): entry for entry in archive.infolist() if not entry.is_dir()}
    return {path: entries[path] for path in _exclude_ignored_files(list(entries))}


def _is_code(text: str) -> bool:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    is_minified = text.count("{") + text.count("}") > max(6, len(text) / 100)
    code_line_count = sum(bool(_LINE_OF_CODE_PATTERN.search(line[:300])) for line in lines)
    return is_minified or code_line_count > _MAX_CODE_LINE_FRACTION * len(lines)


def _exclude_ignored_files[P: PurePath](paths: list[P]) -> list[P]:
    """Return `paths` without hidden files, lock files, partial downloads and the assets of saved pages."""
    paths = [path for path in paths if not any(map(_IGNORED_NAME_PATTERN.fullmatch, path.parts))]
    asset_directories = {directory for path in paths for directory in get_asset_directories(path)}
    return [path for path in paths if asset_directories.isdisjoint(path.parents)]
