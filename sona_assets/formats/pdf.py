"""Extract the text of a PDF in reading order, with a form feed between pages.

pdfminer's own order interleaves justified and three-column text. This module divides each page into
horizontal bands, finds the gutters of each band, and reads one column at a time.
"""

import logging
from collections.abc import Iterator
from io import BytesIO
from itertools import groupby, islice, pairwise
from statistics import median_high, median_low
from typing import NamedTuple

from pdfminer.high_level import extract_pages
from pdfminer.layout import LAParams, LTChar, LTContainer, LTItem, LTTextLine
from pdfminer.pdfpage import PDFPage

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.text.superscripts import mark_superscript

type _Row = list[_TextBox]

# The minimum gap between columns, in multiples of the font size.
_MIN_GUTTER_WIDTH = 0.8
# The vertical distance that separates a page's footer from its columns, in multiples of the font size.
_MIN_BAND_SPACING = 3.5
# A gap within this fraction of the text width from an edge is a hanging indent, not a gutter.
_MARGIN_FRACTION = 0.2
# The vertical distance that starts a paragraph, in multiples of the line spacing.
_MIN_PARAGRAPH_SPACING = 1.25
# pdfminer only joins characters into text boxes; a narrow margin keeps it from bridging a gutter.
_LAYOUT_PARAMETERS = LAParams(char_margin=1.0, boxes_flow=None, all_texts=True)
# As fractions of the line's font size: a superscript's maximum size, and its minimum rise.
_MAX_SUPERSCRIPT_SIZE = 0.9
_MIN_SUPERSCRIPT_RISE = 0.2

logging.getLogger("pdfminer").setLevel(logging.ERROR)  # pdfminer warns about every unusual font


class _TextBox(NamedTuple):
    left: float
    right: float
    center_y: float
    font_size: float
    text: str


def read_pdf(data: bytes, warnings: list[str]) -> str:
    if any(islice(PDFPage.get_pages(BytesIO(data)), limits.MAX_PDF_PAGES, None)):
        raise SonaError(f"it has more than the limit of {limits.MAX_PDF_PAGES:,} pages")
    layouts = extract_pages(BytesIO(data), laparams=_LAYOUT_PARAMETERS)
    pages = [_join_page(list(_find_text_boxes(layout))) for layout in layouts]
    if not any(pages):
        raise SonaError("it is a scan without text. Run it through OCR first")
    if any("(cid:" in page for page in pages):
        warnings.append("Some characters are in a font without a Unicode mapping, and appear as (cid:N).")
    if blank_pages := [str(number) for number, page in enumerate(pages, start=1) if not page]:
        page_numbers = ", ".join(blank_pages[:20])
        warnings.append(f"These pages have no text, and may be scans that need OCR: {page_numbers}.")
    return "\f".join(pages).replace("\u00ad", "-")  # a soft hyphen in a PDF is a visible hyphen


def _join_page(boxes: list[_TextBox]) -> str:
    """Return the text of `boxes`, with a blank line where the spacing widens or the font size changes."""
    lines = list(map(_join_row, _sort_rows(boxes)))
    spacings = [upper_line.center_y - below.center_y for upper_line, below in pairwise(lines)]
    positive_spacings = sorted(spacing for spacing in spacings if spacing > 0)
    line_spacing = median_low(positive_spacings[: len(positive_spacings) // 2 + 1] or [0])
    parts = [line.text for line in lines[:1]]
    for (upper_line, below), spacing in zip(pairwise(lines), spacings, strict=True):
        is_resized = abs(upper_line.font_size - below.font_size) > 0.2 * below.font_size
        starts_paragraph = is_resized or spacing > _MIN_PARAGRAPH_SPACING * line_spacing
        parts += ["\n\n" if starts_paragraph else "\n", below.text]
    return "".join(parts)


def _join_row(row: _Row) -> _TextBox:
    """Join the boxes of `row`. A smaller, higher box is a superscript that was drawn separately."""
    longest_box = max(row, key=lambda box: len(box.text))
    text = "".join(
        mark_superscript(box.text)
        if box.font_size < 0.8 * longest_box.font_size
        and box.center_y - longest_box.center_y > 0.1 * longest_box.font_size
        else f" {box.text}"
        for box in row
    )
    return longest_box._replace(text=text.lstrip())


def _sort_rows(boxes: list[_TextBox]) -> Iterator[_Row]:
    if not boxes:
        return
    left, right = min(box.left for box in boxes), max(box.right for box in boxes)
    inner_spans = [(left + _MARGIN_FRACTION * (right - left), right - _MARGIN_FRACTION * (right - left))]
    band: list[_TextBox] = []
    gutters = inner_spans
    for row in _group_rows(boxes):
        is_near = band and band[-1].center_y - row[0].center_y < _MIN_BAND_SPACING * row[0].font_size
        if not (is_near and (narrowed_spans := _narrow_gutters(gutters, row))):
            yield from _split_columns(band, gutters)
            band = []
            narrowed_spans = _narrow_gutters(inner_spans, row)
        band = band + row
        gutters = narrowed_spans
    yield from _split_columns(band, gutters)


def _split_columns(band: list[_TextBox], gutters: list[tuple[float, float]]) -> Iterator[_Row]:
    columns = [sum(box.left > start for start, _ in gutters) for box in band]
    for column in sorted(set(columns)):
        yield from _group_rows(
            [box for box, box_column in zip(band, columns, strict=True) if box_column == column]
        )


def _narrow_gutters(spans: list[tuple[float, float]], row: _Row) -> list[tuple[float, float]]:
    """Return the parts of `spans` that `row` does not cover and that are wide enough for a gutter."""
    for box in row:
        parts = [((start, min(end, box.left)), (max(start, box.right), end)) for start, end in spans]
        min_width = _MIN_GUTTER_WIDTH * box.font_size
        spans = [(start, end) for pair in parts for start, end in pair if end - start > min_width]
    return spans


def _group_rows(boxes: list[_TextBox]) -> list[_Row]:
    rows: list[_Row] = []
    for box in sorted(boxes, key=lambda box: -box.center_y):
        if rows and rows[-1][0].center_y - box.center_y < 0.5 * max(box.font_size, rows[-1][0].font_size):
            rows[-1].append(box)
        else:
            rows.append([box])
    return list(map(sorted, rows))


def _read_line(line: LTTextLine, characters: list[LTChar]) -> str:
    """Return the text of `line` with its small, raised characters marked as superscripts."""
    size = median_high(character.size for character in characters)
    bottom = median_high(character.y0 for character in characters if character.size >= size)

    def is_superscript(item: object) -> bool:
        if not isinstance(item, LTChar) or not item.upright:
            return False
        return item.size < _MAX_SUPERSCRIPT_SIZE * size and item.y0 - bottom > _MIN_SUPERSCRIPT_RISE * size

    groups = groupby(line, is_superscript)
    spans = ((is_raised, "".join(item.get_text() for item in group)) for is_raised, group in groups)
    return "".join(mark_superscript(text) if is_raised else text for is_raised, text in spans).strip()


def _find_text_boxes(item: LTItem) -> Iterator[_TextBox]:
    if isinstance(item, LTTextLine):
        characters = [child for child in item if isinstance(child, LTChar) and child.get_text().strip()]
        if characters:
            # Rotated text in a margin is sorted after all the upright lines.
            center_y = (item.y0 + item.y1) / 2 if characters[0].upright else -item.y0
            text = _read_line(item, characters)
            yield _TextBox(characters[0].x0, characters[-1].x1, center_y, item.height, text)
    elif isinstance(item, LTContainer):
        for child in item:
            yield from _find_text_boxes(child)
