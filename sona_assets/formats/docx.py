"""Extract the text of a Word document, as Word shows it with all changes accepted.

Every visible run is read, including those inside insertions, fields and content controls.
"""

from io import BytesIO
from itertools import groupby
from typing import Any, Literal

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from lxml import etree

from sona_assets.formats.files import describe_omissions, open_zip
from sona_assets.text.superscripts import mark_superscript

_NAMESPACES = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006",
}
# A text box is stored twice, the second time as a fallback for older programs.
_HIDDEN_XPATH = etree.XPath(
    ".//w:del[w:r] | .//w:moveFrom[w:r] | .//w:rt | .//mc:Fallback[../mc:Choice//w:t]"
    " | .//w:r[w:rPr/w:vanish[not(@w:val = '0' or @w:val = 'false')]]",
    namespaces=_NAMESPACES,
)
_RUN_CONTENT_XPATH = etree.XPath(
    ".//w:r/*[self::w:t or self::w:tab or self::w:ptab or self::w:br or self::w:cr or self::w:noBreakHyphen]",
    namespaces=_NAMESPACES,
)
_LIST_ITEM_XPATH = etree.XPath(
    "w:pPr/w:numPr | w:pPr/w:pStyle[starts-with(@w:val, 'ListB')]", namespaces=_NAMESPACES
)
_DELETED_BREAK_XPATH = etree.XPath("w:pPr/w:rPr/w:del", namespaces=_NAMESPACES)
_FOOTNOTE_XPATH = etree.XPath(".//w:footnoteReference | .//w:endnoteReference", namespaces=_NAMESPACES)
_EMBEDDED_XPATH = etree.XPath(".//w:altChunk", namespaces=_NAMESPACES)
_STRIKETHROUGH_XPATH = etree.XPath("w:rPr/w:strike | w:rPr/w:dstrike", namespaces=_NAMESPACES)
_ALIGNMENT_XPATH = etree.XPath("w:rPr/w:vertAlign/@w:val", namespaces=_NAMESPACES)
_STYLE_ID_XPATH = etree.XPath("w:rPr/w:rStyle/@w:val | ../w:pPr/w:pStyle/@w:val", namespaces=_NAMESPACES)
_VALUE_ATTRIBUTE = f"{{{_NAMESPACES['w']}}}val"
_PARAGRAPH_TAG = f"{{{_NAMESPACES['w']}}}p"
_CHARACTERS_BY_TAG = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def read_docx(data: bytes, warnings: list[str], margin_lines: list[str]) -> str:
    """Return the text of `data`, with superscripts marked.

    Append each omission to `warnings`, and the paragraphs of its page headers and footers to `margin_lines`.
    """
    open_zip(data)
    document = docx.Document(BytesIO(data))
    body = document.element.body
    for hidden_element in _HIDDEN_XPATH(body):
        hidden_element.getparent().remove(hidden_element)
    if count := len(_FOOTNOTE_XPATH(body)):
        warnings.append(f"Its footnotes and endnotes ({count}) were left out.")
    if _EMBEDDED_XPATH(body):
        warnings.append("An embedded document was left out. Save the file again in Word to merge it.")
    styles = {style.style_id: style.element for style in document.styles}
    struck_out: list[str] = []
    text = "".join(_read_paragraph(paragraph, styles, struck_out) for paragraph in body.iter(_PARAGRAPH_TAG))
    warnings += describe_omissions("Struck-out passages", struck_out)
    for relationship in document.part.rels.values():
        if relationship.reltype in (RELATIONSHIP_TYPE.HEADER, RELATIONSHIP_TYPE.FOOTER):
            margin = relationship.target_part.element
            margin_lines += [_read_paragraph(item, styles, []) for item in margin.iter(_PARAGRAPH_TAG)]
            margin_lines += margin.xpath(".//@string")  # a watermark
    return text


def _read_paragraph(paragraph: Any, styles: dict[str, Any], struck_out: list[str]) -> str:
    """Return the text of `paragraph`, and append its strikethrough text to `struck_out`.

    Paragraphs that are nested in a text box are excluded, because the caller reads them separately.
    """
    elements = [
        e for e in _RUN_CONTENT_XPATH(paragraph) if next(e.iterancestors(_PARAGRAPH_TAG)) is paragraph
    ]
    text = ""
    for run_format, group in groupby(elements, lambda element: _get_format(element.getparent(), styles)):
        span = "".join(_CHARACTERS_BY_TAG.get(etree.QName(e).localname, e.text or "") for e in group)
        if run_format == "strikethrough":
            struck_out.append(span)
            text += " " if span != span.strip() else ""
        else:
            text += mark_superscript(span) if run_format == "superscript" else span
    bullet = "* " if text.strip() and _LIST_ITEM_XPATH(paragraph) else ""
    return bullet + text + ("" if _DELETED_BREAK_XPATH(paragraph) else "\n\n")


def _get_format(run: Any, styles: dict[str, Any]) -> Literal["strikethrough", "superscript", "plain"]:
    """Return the format of `run` from its properties, else its character style, else its paragraph style."""
    sources = [run, *(styles[style_id] for style_id in reversed(_STYLE_ID_XPATH(run)) if style_id in styles)]
    strikes: list[Any] = next(filter(None, map(_STRIKETHROUGH_XPATH, sources)), [])
    if any(strike.get(_VALUE_ATTRIBUTE) not in ("0", "false", "off") for strike in strikes):
        return "strikethrough"
    alignments: list[str] = next(filter(None, map(_ALIGNMENT_XPATH, sources)), [])
    return "superscript" if alignments == ["superscript"] else "plain"
