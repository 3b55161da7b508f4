"""Read the input of `sona predict --file`: streamed lines, or a table to append predictions to."""

import logging
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import batched, chain
from pathlib import Path
from typing import Any

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.formats.files import (
    ZIP_SIGNATURE,
    add_file_name_to_errors,
    get_suffix,
    is_html,
    open_file,
    read_file,
    require_prose,
)
from sona_assets.formats.subtitles import SUBTITLE_SUFFIXES, has_cues
from sona_assets.formats.tables import TABLE_SUFFIXES, read_table
from sona_assets.prediction.predictor import Predictor
from sona_assets.text.normalization import decode_bytes

_ROWS_PER_BATCH = 2_000


def is_table(name: str) -> bool:
    return get_suffix(name) in TABLE_SUFFIXES


def read_lines(file: str) -> Iterator[str]:
    """Yield the non-empty lines of `file`.

    Line ends are located in Latin-1; each block is then decoded in the file's encoding.
    """
    stream = open_file(Path(file))
    signature = stream.peek(4)
    if signature.startswith((b"%PDF", ZIP_SIGNATURE)):
        raise SonaError(f"{file} is not plain text. To attribute a whole document, add --passage.")
    is_utf16 = signature.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    text = TextIOWrapper(stream, "utf-16" if is_utf16 else "latin-1", errors="replace")
    for block_index, block in enumerate(iter(lambda: text.read(limits.MB // 4), "")):
        block += text.readline(4 * limits.MAX_TEXT_CHARACTERS + 1)
        if "\0" in block:
            raise SonaError(f"{file} is not plain text. Save it as UTF-8.")
        lines = block if is_utf16 else decode_bytes(block.encode("latin-1"))
        if not block_index:
            _require_plain_text(file, lines)
        yield from filter(None, map(str.strip, lines.split("\n")))


def _require_plain_text(file: str, first_block: str) -> None:
    if is_html(file, first_block) or has_cues(first_block) or get_suffix(file) in SUBTITLE_SUFFIXES:
        raise SonaError(f"{file} is not plain text. To attribute a whole document, add --passage.")
    with add_file_name_to_errors(file):
        require_prose(file, first_block)


def predict_table(
    predictor: Predictor, file: str, text_column: str | None, explain: bool
) -> Iterator[list[dict[str, Any]]]:
    """Yield batches of the rows of `file` with their predictions. A clashing column name gets a prefix."""
    with add_file_name_to_errors(file):
        table = read_table(file, read_file(Path(file)), text_column)
        texts = table.get_cells(table.require_column("text", text_column, "Name it with --text-column"))
    for warning in table.warnings:
        logging.getLogger("sona").info("%s", warning)
    predictions = chain.from_iterable(predictor.stream(filter(str.strip, texts), explain))
    first = next(predictions)
    predictions = chain([first], predictions)
    reserved_names = {column.casefold() for column in table.columns}
    column_names = {key: key for key in first if key != "text"}
    for key in column_names:
        while column_names[key] in reserved_names:
            column_names[key] = f"predicted_{column_names[key]}"
    empty_prediction = dict.fromkeys(column_names) | {"probabilities": dict.fromkeys(predictor.speakers)}
    for rows in batched(zip(table.rows, texts, strict=True), _ROWS_PER_BATCH, strict=False):
        batch = []
        for row, text in rows:
            prediction = next(predictions) if text.strip() else empty_prediction
            predicted_cells = {name: prediction[key] for key, name in column_names.items()}
            batch.append(dict(zip(table.columns, row, strict=True)) | predicted_cells)
        yield batch
