"""Build input files for tests, and parse them into a table of sentences."""

import csv
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pysubs2
from docx.oxml import parse_xml
from xlsxwriter import Workbook

from sona_assets.ingest.corpus_tables import build_sentences_table, build_speeches_table
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home

_XML_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


def build_pdf(pages):
    """Return a minimal PDF of `pages`, each a list of lines. A line is its text or (x, y, text)."""
    page_references = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{page_references}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for index, lines in enumerate(pages):
        positioned_lines = [
            line if isinstance(line, tuple) else (30, 800 - 11 * line_index, line)
            for line_index, line in enumerate(lines)
        ]
        text = "\n".join(f"BT /F1 9 Tf {x} {y} Td ({line}) Tj ET" for x, y, line in positioned_lines)
        resources = "/MediaBox[0 0 595 842]/Resources<</Font<</F1 3 0 R>>>>"
        objects += [
            f"<</Type/Page/Parent 2 0 R{resources}/Contents {5 + 2 * index} 0 R>>",
            f"<</Length {len(text)}>>stream\n{text}\nendstream",
        ]
    body_text = "".join(f"{index} 0 obj\n{body}\nendobj\n" for index, body in enumerate(objects, start=1))
    return f"%PDF-1.4\n{body_text}trailer\n<</Root 1 0 R>>\n%%EOF".encode()


def build_docx(paragraphs):
    """Return a docx file of `paragraphs`. One that starts with "<" is raw XML."""
    document, file = docx.Document(), BytesIO()
    for paragraph in paragraphs:
        if paragraph.startswith("<"):
            document.element.body[-1].addprevious(parse_xml(f"<w:p {_XML_NAMESPACES}>{paragraph}</w:p>"))
        else:
            document.add_paragraph(paragraph)
    document.save(file)
    return file.getvalue()


def build_workbook(*sheets):
    file = BytesIO()
    with Workbook(file) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for row_index, row in enumerate(rows):
                sheet.write_row(row_index, 0, row)
    return file.getvalue()


def build_zip(entries):
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return file.getvalue()


def build_run_xml(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def build_subtitles(lines, suffix):
    file = pysubs2.SSAFile()
    file.extend(
        pysubs2.SSAEvent(3_000 * index, 3_000 * index + 2_900, text=line) for index, line in enumerate(lines)
    )
    return file.to_string(suffix).encode()


def write_csv(path, table, encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file).writerows(table)
    return path


def build_sentences(home):
    """Return the table `sentences` of `home` without a run. No speech is quarantined."""
    speeches = build_speeches_table(Catalog.read(Home(home)), {}).assign(held_because=None)
    return build_sentences_table(speeches, {}, [], False)
