"""Make the link targets and uncomputed formulas of a workbook visible to a reader of cell values."""

import re
from io import BytesIO
from warnings import catch_warnings

from sona_assets.formats.files import open_zip, wrap_parser_errors

_LINK_FORMULA_PATTERN = re.compile(r'(?i)=HYPERLINK\("([^"]+)"')


def inline_links(data: bytes) -> bytes:
    """Return the xlsx file `data` with each link's target after its text, and without formulas.

    A formula becomes its computed value, or its own text if no program has computed it.
    """
    with wrap_parser_errors("a workbook"), catch_warnings(action="ignore"):
        archive = open_zip(data)
        sheets = (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if not any(re.search(rb"<(?:hyperlink|f)[ >]", sheet) for sheet in sheets):
            return data
        from openpyxl import load_workbook  # slow to import, and few files need it

        book, formulas = load_workbook(BytesIO(data), data_only=True), load_workbook(BytesIO(data))
        for cell in (cell for sheet in formulas for row in sheet for cell in row if cell.value is not None):
            result = book[cell.parent.title][cell.coordinate]
            text = str(cell.value if result.value is None else result.value)
            formula_link = _LINK_FORMULA_PATTERN.match(str(cell.value)) if cell.data_type == "f" else None
            target = formula_link[1] if formula_link else cell.hyperlink and cell.hyperlink.target
            is_shown = not target or "://" in text or target.endswith(text)
            if result.value is None or not is_shown:
                result.value = text if is_shown else f"{text} {target}"
                result.data_type = "s"
        book.save(buffer := BytesIO())
    return buffer.getvalue()
