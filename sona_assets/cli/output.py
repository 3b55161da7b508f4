"""Terminal output. Results go to standard output, and messages and progress to standard error."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

import click

from sona_assets.atomic_write import write_bytes
from sona_assets.formats.writers import (
    Row,
    encode_csv,
    encode_json,
    format_latex_table,
    format_markdown_table,
    get_column,
)

_TIMER_DELAY_SECONDS = 1
_TIMER_TICK_SECONDS = 0.2
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
# Rich wraps about 3,000 rows a second, so a longer table is printed without wrapping.
_MAX_WRAPPED_ROWS = 500
_MAX_PADDED_WIDTH = 36
_CONTEXT_CHARACTERS = 150
_DOCUMENT_WRITERS = {"markdown": format_markdown_table, "latex": format_latex_table}


class _ElapsedTimer:
    """Shows the elapsed seconds in a terminal while a command prints nothing."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._stopped = Event()
        self._line = ""
        self._last_output_time = 0.0

    @contextmanager
    def activate(self) -> Iterator[None]:
        self._stopped = Event()
        self._last_output_time = time.monotonic()
        if sys.stderr.isatty():
            Thread(target=self._update_until_stopped, args=(self._stopped,), daemon=True).start()
        try:
            yield
        finally:
            self.stop()

    @contextmanager
    def suspend(self) -> Iterator[None]:
        """Erase the timer's line, and prevent updates while the block writes other output."""
        with self._lock:
            if self._line:
                self._print_line(" " * len(self._line))
            self._line = ""
            self._last_output_time = time.monotonic()
            yield

    def stop(self) -> None:
        with self.suspend():
            self._stopped.set()

    def _update_until_stopped(self, stopped: Event) -> None:
        start_time = time.monotonic()
        while not stopped.wait(_TIMER_TICK_SECONDS):
            with self._lock:
                line = f"Working... {int(time.monotonic() - start_time)} s"
                is_idle = time.monotonic() > self._last_output_time + _TIMER_DELAY_SECONDS
                if is_idle and line != self._line and not stopped.is_set():
                    self._print_line(line)

    def _print_line(self, line: str) -> None:
        self._line = line
        print(line, end="\r", file=sys.stderr, flush=True)


ELAPSED_TIMER = _ElapsedTimer()


def print_message(message: str, to_stderr: bool = True) -> None:
    """Print `message` to stdout, or to stderr if `to_stderr`. Control characters become spaces."""
    with ELAPSED_TIMER.suspend():
        click.echo(_CONTROL_CHARACTER_PATTERN.sub(" ", message), err=to_stderr)


def print_result(text: str) -> None:
    print_message(text, to_stderr=False)


def print_rows(
    batches: Iterable[Sequence[Row]], output_format: str, columns: Sequence[str] | None = None
) -> None:
    """Print each of `batches` as it is produced. `columns` defaults to the keys of the first row."""
    batches = iter(batches)
    first_batch = next(batches, [])
    columns = list(first_batch[0] if first_batch and columns is None else columns or [])
    if sys.stdout.isatty():
        ELAPSED_TIMER.stop()
    stream = sys.stdout.buffer
    if output_format == "json":
        stream.write(b"[" + encode_json(list(first_batch))[1:-1])
        stream.writelines(b"," + encode_json(list(batch))[1:-1] for batch in batches)
        stream.write(b"]\n")
    elif output_format == "csv":
        stream.writelines(encode_csv(columns, chain([first_batch], batches)))
    elif write_document := _DOCUMENT_WRITERS.get(output_format):
        rows = list(chain(first_batch, *batches))
        cells = [list(map(_format_cell, columns)), *_format_rows(rows, columns)]
        stream.write(write_document(cells, [_is_numeric(rows, column) for column in columns]).encode())
    else:
        for batch in chain([first_batch], batches):
            (_print_unwrapped_table if len(batch) > _MAX_WRAPPED_ROWS else _print_table)(columns, batch)
    stream.flush()


def write_text_file(path: Path, text: str) -> None:
    write_bytes(path, text.encode())
    print_message(f"Wrote {path}.")


def bracket_spans(text: str, spans: list[Any]) -> str:
    """Return `text` with each (start, end) of `spans` in brackets, truncated to the surrounding context."""
    for start, end in sorted(spans, reverse=True):
        text = f"{text[:start]}[{text[start:end]}]{text[end:]}" if start < end else text
    spans_start, spans_end = (min(spans)[0], max(spans)[1]) if spans else (0, 2 * _CONTEXT_CHARACTERS)
    start = text.rfind(" ", 0, max(0, spans_start - _CONTEXT_CHARACTERS)) + 1
    end = f"{text} ".find(" ", min(len(text), spans_end + _CONTEXT_CHARACTERS))
    return f"{'...' if start else ''}{text[start:end]}{'...' if end < len(text) else ''}"


def _print_table(columns: Sequence[str], rows: Sequence[Row]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = _format_rows(rows, columns)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    min_width = 0
    for index, column in enumerate(columns):
        width = max(len(text) for text in [column, *(row_cells[index] for row_cells in cells)])
        min_width += min(width, _MAX_PADDED_WIDTH) + 2
        justify: Any = "right" if _is_numeric(rows, column) else "left"
        header = Text(_format_cell(column))
        table.add_column(header, justify=justify, overflow="fold", no_wrap=width <= _MAX_PADDED_WIDTH)
    for row_cells in cells:
        table.add_row(*map(Text, row_cells))
    # Below `min_width`, Rich would drop columns.
    Console(width=max(min_width, Console().width if sys.stdout.isatty() else 160)).print(table)


def _print_unwrapped_table(columns: Sequence[str], rows: Sequence[Row]) -> None:
    padded_columns = []
    for column in columns:
        cells = [_format_cell(column), *map(_format_cell, get_column(rows, column))]
        width = min(max(map(len, cells)), _MAX_PADDED_WIDTH)
        padded_columns.append(
            map(str.rjust if _is_numeric(rows, column) else str.ljust, cells, repeat(width))
        )
    sys.stdout.write("\n".join(map(str.rstrip, map("  ".join, zip(*padded_columns, strict=True)))) + "\n")


def _is_numeric(rows: Sequence[Row], column: str) -> bool:
    return not {int, float}.isdisjoint(map(type, get_column(rows, column)))


def _format_rows(rows: Sequence[Row], columns: Sequence[str]) -> list[list[str]]:
    return [[_format_cell(row[column]) for column in columns] for row in rows]


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.001 or not value else f"{value:.2g}"
    text = "" if value is None else str(value)
    return text if text.isprintable() else _CONTROL_CHARACTER_PATTERN.sub(" ", text)
