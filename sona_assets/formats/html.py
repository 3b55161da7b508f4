"""Extract the article and the links of an HTML page: gov.za's old or new markup, or any other."""

import re
from dataclasses import dataclass
from itertools import takewhile
from urllib.parse import urldefrag, urljoin
from warnings import catch_warnings

from bs4 import BeautifulSoup, Tag

from sona_assets.formats.css import find_styled_elements
from sona_assets.formats.files import describe_omissions
from sona_assets.text.dates import find_stated_date
from sona_assets.text.lexicon import OTHER_LANGUAGES_REGEX
from sona_assets.text.normalization import fold_text
from sona_assets.text.superscripts import mark_superscript, remove_footnote_marks

_TITLE_SELECTORS = ("h1.page-title", "#page-title", "h1.title", "main h1", "title", "h1")
_DATE_SELECTORS = ("span.date-display-single", "main time[datetime]", "article time[datetime]", "time")
_BODY_SELECTORS = ("main article.node .field--name-body", ".field-type-text-with-summary")
_BOILERPLATE_SELECTOR = (
    "script, style, noscript, nav, aside, .language-switcher-locale-url, #block-languageswitcher"
)
_BLOCK_SELECTOR = (
    "p, div, li, ul, ol, dl, dt, dd, tr, td, th, caption, br, hr, pre, blockquote, section, article, main, "
    "header, footer, figure, figcaption, details, summary, address, center, h1, h2, h3, h4, h5, h6"
)
_CSS_KEYWORDS = {"text-decoration-line": "line-through", "vertical-align": "super"}
# `_annotate_styles` sets the `data-sona-` attributes.
_STRUCK_OUT_SELECTOR = "s, strike, del, [data-sona-line-through]"
_SUPERSCRIPT_SELECTOR = "sup, [role=doc-noteref], [data-sona-super], a[href*='#']"
_MAX_SUPERSCRIPT_LENGTH = 20
_MAX_DATE_OFFSET = 5
_MAX_DATELINE_LENGTH = 80
_LANGUAGE_PATTERN = re.compile(f"(?i)english|{OTHER_LANGUAGES_REGEX}")


@dataclass(frozen=True)
class Link:
    """A hyperlink. `context` is the text of the list item or paragraph that contains it."""

    url: str
    label: str = ""
    context: str = ""


def read_article(html: str, warnings: list[str], margin_lines: list[str]) -> str:
    """Return the title, date and main text of `html`.

    Append each omission to `warnings`, and the other lines of the page to `margin_lines`.
    """
    page = BeautifulSoup(html, "lxml")
    _annotate_styles(page)
    for element in page.select(_BOILERPLATE_SELECTOR):
        element.decompose()
    struck_out = [tag.extract().get_text() for tag in reversed(page.select(_STRUCK_OUT_SELECTOR))]
    warnings += describe_omissions("Struck-out passages", struck_out[::-1])
    _mark_superscripts(page)
    title = _select_first(page, _TITLE_SELECTORS)
    date = _select_first(page, _DATE_SELECTORS)
    body = _select_first(page, _BODY_SELECTORS)
    title_line = _get_inline_text(title).split(" | ")[0]
    date_line = str(date.get("datetime", ""))[:10] or _get_inline_text(date) if date else ""
    extracted_text = "" if body else _extract_main_text(str(page))
    _mark_blocks(page)
    page_lines = _split_lines(page.body or page)
    lines = _split_lines(body) if body else _select_main_lines(page_lines, extracted_text)
    if body is None:
        lines[:3] = [line for line in lines[:3] if line not in (title_line, _get_inline_text(date))]
    heading = _get_inline_text(page.select_one("h1") or title)
    date_line = date_line or _find_dateline(page_lines, heading, lines)
    included_lines = {*lines, title_line, _get_inline_text(title), date_line}
    margin_lines += [line for line in page_lines if line not in included_lines]
    omitted_lines = [remove_footnote_marks(line)[0] for line in margin_lines if line.count(" ") > 3]
    text, marks = remove_footnote_marks("\n\n".join(lines))
    warnings += describe_omissions("Lines outside its main text", omitted_lines)
    warnings += describe_omissions("Footnote marks", marks)
    headings = [remove_footnote_marks(line)[0] for line in (title_line, date_line)]
    return "\n\n".join(filter(None, [*headings, text]))


def read_links(html: str, url: str) -> list[Link]:
    """Return the links in the content of `html`, without its menus, resolved against `url`."""
    page = BeautifulSoup(html, "lxml")
    for element in page.select(f"{_BOILERPLATE_SELECTOR}, body > header, footer"):
        element.decompose()
    content = _select_first(page, ("main", *_BODY_SELECTORS)) or page
    links: dict[str, Link] = {}
    for anchor in content.select("a[href]"):
        try:
            target = urldefrag(urljoin(url, str(anchor["href"]).strip())).url
        except ValueError:
            continue
        parent = anchor.find_parent(["li", "p", "tr"]) or anchor.find_parent(class_="views-row") or anchor
        links.setdefault(target, Link(target, _get_inline_text(anchor), _get_inline_text(parent)[:200]))
    return [link for link in links.values() if link.url != url]


def _annotate_styles(page: BeautifulSoup) -> None:
    """Set the attribute `data-sona-KEYWORD` on each element that CSS gives one of `_CSS_KEYWORDS`."""
    for name, elements in find_styled_elements(page, _CSS_KEYWORDS).items():
        for element in elements:
            element[f"data-sona-{_CSS_KEYWORDS[name]}"] = ""


def _mark_superscripts(page: BeautifulSoup) -> None:
    """Mark the superscripts of `page`. A fragment link counts if bracketed or attached to preceding text."""
    for tag in page.select(_SUPERSCRIPT_SELECTOR):
        text, previous = tag.get_text(), tag.previous_sibling
        is_attached = previous is not None and bool(previous.get_text()[-1:].strip())
        is_note = tag.name != "a" or tag.has_attr("role") or is_attached or text.startswith("[")
        if is_note and len(text) <= _MAX_SUPERSCRIPT_LENGTH:
            # The brackets keep a linked note number from being read as an exponent.
            is_note_number = text.strip().isdigit() and _is_note_link(tag)
            tag.replace_with(mark_superscript(re.sub(r"\d+", r"[\g<0>]", text) if is_note_number else text))


def _is_note_link(tag: Tag) -> bool:
    return tag.name == "a" or tag.get("role") == "doc-noteref" or tag.find("a") is not None


def _find_dateline(page_lines: list[str], heading: str, body_lines: list[str]) -> str:
    """Return the date line of `page_lines` between `heading` and `body_lines`, or an empty string."""
    start = page_lines.index(heading) + 1 if heading in page_lines else 0
    lines = takewhile(lambda line: line not in body_lines, page_lines[start : start + _MAX_DATE_OFFSET])
    return next((line for line in lines if len(line) < _MAX_DATELINE_LENGTH and find_stated_date(line)), "")


def _select_first(page: BeautifulSoup, selectors: tuple[str, ...]) -> Tag | None:
    """Return the element of the first of `selectors` that matches in `page`.

    Of several body elements, return the longest, because teasers match the same selectors.
    """
    for selector in selectors:
        if matches := page.select(selector):
            is_body = selector in _BODY_SELECTORS
            return max(matches, key=lambda tag: len(tag.get_text())) if is_body else matches[0]
    return None


def _get_inline_text(tag: Tag | None) -> str:
    return " ".join(tag.get_text().split()) if tag else ""


def _mark_blocks(page: BeautifulSoup) -> None:
    for block in page.select("ul, p"):
        if block.find("a") and not _LANGUAGE_PATTERN.sub("", block.get_text()).strip(" \n\t\r\xa0|,"):
            block.clear()  # links to translations
    for block in page.select("pre"):
        block.string = block.get_text().replace("\n", "\1")
    for block in page.select(_BLOCK_SELECTOR):
        block.insert_before("\0* " if block.name == "li" and not block.find("p") else "\0")
        block.insert_after("\0")


def _split_lines(element: Tag) -> list[str]:
    lines = (" ".join(line.split()).replace("\1", "\n") for line in element.get_text().split("\0"))
    return [line for line in lines if line.strip("* ")]


def _select_main_lines(lines: list[str], extracted_text: str) -> list[str]:
    """Return the slice of `lines` that `extracted_text` spans. trafilatura skips and repeats lines."""
    extracted_keys = set(map(fold_text, extracted_text.splitlines())) - {""}
    full_key = fold_text(extracted_text)
    keys = list(map(fold_text, lines))
    indices = [
        i for i, key in enumerate(keys) if key in extracted_keys or (len(key) > 40 and key in full_key)
    ]
    return lines[indices[0] : indices[-1] + 1] if indices else extracted_text.splitlines()


def _extract_main_text(html: str) -> str:
    with catch_warnings(action="ignore"):  # it warns that it cannot fetch through a SOCKS proxy
        import trafilatura  # slow to import, and needed only for unknown markup

    return trafilatura.extract(html, include_comments=False, favor_recall=True) or ""
