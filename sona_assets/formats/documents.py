"""Extract the text of speeches from files in any supported format."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.formats.files import (
    SUPPORTED_FORMATS,
    ZIP_SIGNATURE,
    describe_omissions,
    get_suffix,
    is_html,
    list_zip_entries,
    open_zip,
    require_prose,
    wrap_parser_errors,
)
from sona_assets.formats.html import read_article
from sona_assets.formats.subtitles import SUBTITLE_SUFFIXES, has_cues, read_subtitles
from sona_assets.formats.tables import SPREADSHEET_SUFFIXES, ColumnOptions, read_table
from sona_assets.text.dates import parse_date_column
from sona_assets.text.normalization import decode_bytes
from sona_assets.text.superscripts import mark_superscript, remove_footnote_marks

_MARKDOWN_STRIKETHROUGH_PATTERN = re.compile(r"~~([^~\n]+(?:\n[^~\n]+)*)~~")


@dataclass(frozen=True)
class ExtractedText:
    """The text of one speech. A table row may supply `speaker` and `date`, and a link `title`.

    `warnings` describe the parts of the file that are omitted from `text`. `margin_text` has its page
    headers and footers, or the lines of a web page outside its article.
    """

    source: str
    text: str
    speaker: str = ""
    date: str = ""
    title: str = ""
    is_row: bool = False
    warnings: list[str] = field(default_factory=list)
    margin_text: str = ""


@dataclass(frozen=True)
class UnreadableFile:
    source: str
    reason: str


def read_speeches(
    name: str, data: bytes, columns: ColumnOptions, in_zip: bool = False
) -> Iterator[ExtractedText | UnreadableFile]:
    try:
        if get_suffix(name) in (".csv", ".tsv", ".parquet", ".jsonl", *SPREADSHEET_SUFFIXES) or columns.text:
            yield from _read_table_rows(name, data, columns)
        elif data.startswith(ZIP_SIGNATURE) and get_suffix(name) != ".docx":
            if in_zip:
                raise SonaError("it is a zip inside a zip. Unpack the outer one first")
            yield from _read_zip_entries(name, data, columns)
        else:
            yield read_document(name, data)
    except SonaError as error:
        yield UnreadableFile(name, str(error))


def read_document(name: str, data: bytes) -> ExtractedText:
    warnings: list[str] = []
    margin_lines: list[str] = []
    text, marks = remove_footnote_marks(_extract_text(name, data, warnings, margin_lines))
    warnings += describe_omissions("Footnote marks", marks)
    return ExtractedText(name, text, warnings=warnings, margin_text="\n".join(margin_lines))


def _extract_text(name: str, data: bytes, warnings: list[str], margin_lines: list[str]) -> str:
    suffix = get_suffix(name)
    if data.startswith(b"%PDF") or suffix == ".pdf":
        from sona_assets.formats.pdf import read_pdf  # the docx and PDF readers are slow to import

        with wrap_parser_errors("a PDF"):
            return read_pdf(data, warnings)
    if suffix == ".docx" or (data.startswith(ZIP_SIGNATURE) and b"word/document.xml" in data):
        from sona_assets.formats.docx import read_docx

        with wrap_parser_errors("a Word document"):
            return read_docx(data, warnings, margin_lines)
    if len(data) > limits.MAX_PAGE_BYTES:
        raise SonaError(
            f"it is larger than the limit of {limits.MAX_PAGE_BYTES // limits.MB} MB for a speech"
        )
    text = decode_bytes(data)
    if suffix in SUBTITLE_SUFFIXES or has_cues(text):
        with wrap_parser_errors("subtitles"):
            return read_subtitles(text, warnings)
    if is_html(name, text):
        return read_article(text, warnings, margin_lines)
    require_prose(name, text)
    return _strip_markdown(text, warnings) if suffix in (".md", ".markdown") else text


def _read_zip_entries(
    name: str, data: bytes, columns: ColumnOptions
) -> Iterator[ExtractedText | UnreadableFile]:
    with wrap_parser_errors("a zip"):
        archive = open_zip(data)
    if "word/document.xml" in archive.namelist():
        yield read_document(name, data)
        return
    entries = list_zip_entries(archive)
    if not entries or {"mimetype", "[Content_Types].xml"} & set(archive.namelist()):
        raise SonaError(f"it contains nothing in the formats that sona reads: {SUPPORTED_FORMATS}")
    for path, entry in entries.items():
        try:
            with wrap_parser_errors("part of a zip"):
                content = archive.read(entry)
        except SonaError as error:
            yield UnreadableFile(f"{name}/{path}", str(error))
        else:
            yield from read_speeches(f"{name}/{path}", content, columns, in_zip=True)


def _read_table_rows(name: str, data: bytes, columns: ColumnOptions) -> Iterator[ExtractedText]:
    table = read_table(name, data, columns.text)
    texts = table.get_cells(table.require_column("text", columns.text, "Name it with --text-column"))
    speakers = table.get_cells(table.find_column("label" if columns.label else "speaker", columns.label))
    dates = table.get_cells(table.find_column("date", columns.date))
    titles = table.get_cells(table.find_column("title"))
    with suppress(SonaError):  # each row's date is then resolved separately
        dates = [str(day or "") for day in parse_date_column(dates, columns.date_order)]
    if not texts:
        raise SonaError("it has no rows")
    rows = zip(texts, speakers, dates, titles, strict=True)
    for row_number, (cell, speaker, day, title) in enumerate(rows, start=1):
        text, marks = remove_footnote_marks(cell)
        warnings = (table.warnings if row_number == 1 else []) + describe_omissions("Footnote marks", marks)
        source = f"{name}, row {row_number}"
        yield ExtractedText(source, text, speaker, day, title, is_row=True, warnings=warnings)


def _strip_markdown(text: str, warnings: list[str]) -> str:
    warnings += describe_omissions("Struck-out passages", _MARKDOWN_STRIKETHROUGH_PATTERN.findall(text))
    text = _MARKDOWN_STRIKETHROUGH_PATTERN.sub("", text)
    text = re.sub(r"<sup>([^<]*)</sup>", mark_superscript(r"\1"), text)
    # Each cell of a two-column table becomes a paragraph, as in the other formats.
    text = re.sub(r"(?m)^\|([^|\n]*)\|([^|\n]*)\|[ \r]*$", r"\1\n\n\2\n", text)
    text = re.sub(r"(?m)^#{1,6} +", "", text)
    text = re.sub(r"!?\[([^][\n]{0,300})\]\([^()\s]{0,500}\)", r"\1", text)
    return re.sub(r"(?<!\w)(\*{1,3}|_{1,3})(?=[^\s*_])([^*_\n]{1,500})\1(?!\w)", r"\2", text)
