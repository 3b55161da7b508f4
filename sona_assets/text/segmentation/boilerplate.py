"""Detect boilerplate: page numbers, codes, headers, footers, and the clerk's lines in a transcript."""

import re
from collections import Counter
from itertools import chain, islice
from typing import Literal

from sona_assets.text.dates import find_date

_PAGE_MARK_PATTERN = re.compile(
    r"(?i)(?:page )?\d{1,3}(?: of |/)\d{1,3}|\d{1,3}|- \d{1,3} -"
    r"|(?:(?:[a-z]+day,? )?\d{1,2} [a-z]+ \d{4} )?(?:page:?|take:) \d{1,3}(?: of \d{1,3})?"
    r"|https?://\S+(?: \d{1,3}/\d{1,3})?|\d{1,2}/\d{1,2}/\d{2,4},? .{0,160}\|.{0,60}"
)
# A document's code has digits and no words, as in "A/70/PV.13" or "31-40417 12 (E)".
_DOCUMENT_CODE_PATTERN = re.compile(r"(?!R ?\d|.*[A-Z]{4})(?=.*\d[-/.]|.*[-/.]\d)[A-Z\d/.()| -]{3,40}(?<!\.)")
_EDGE_LINE_COUNT = 2

type ClerkLine = Literal["opening", "adjournment", "decision", "note"]
_MAX_CLERK_LINE_LENGTH = 300
_MAX_TITLE_LINES = 20
_BODY_REGEX = (
    r"(?:house|council|committee|sitting|senate|assembly|chamber|meeting|session|plenary|parliament)"
)
_TITLE_REGEX = r"(?:(?-i:[A-Z][\w'.-]*|of|the|and|on) ){0,14}"
_CLOCK_REGEX = r"(?:\d{1,2}(?:[:.h]\d\d| o'clock(?: and \d+ minutes)?|(?= ?[ap]\.?m))(?: ?[ap]\.?m)?)"
_ITEM_REGEX = (
    r"(?:debate|question|motion|bill|report|vote|amendment|clause|schedule|division|resolution|declaration"
    r"|order|proceedings|(?:first|second|third) reading)s?"
)
_OUTCOME_REGEX = (
    r"(?:agreed to|put|concluded|adjourned|negatived|adopted|withdrawn|demanded|approved|disposed of"
    r"|read a \w+ time)"
)
# Each pattern must match a whole paragraph.
_CLERK_LINE_PATTERNS: dict[ClerkLine, re.Pattern[str]] = {
    "adjournment": re.compile(
        rf"(?i){_TITLE_REGEX}(?:{_BODY_REGEX} {_TITLE_REGEX}(?:was |then |thereupon )?(?:adjourned|rose)"
        rf"|adjourned the {_TITLE_REGEX}{_BODY_REGEX})"
        rf"(?: at {_CLOCK_REGEX}(?:,? until [\w ,:.]+)?|(?<=adjourned))\.?"
    ),
    "opening": re.compile(
        rf"(?i){_TITLE_REGEX}(?:(?:met|assembled|resumed)(?: in {_TITLE_REGEX})? ?at {_CLOCK_REGEX}"
        rf"|{_BODY_REGEX} resumed|took the chair(?: and [\w ]+| at {_CLOCK_REGEX})?)\.?"
    ),
    "decision": re.compile(
        rf"(?i)(?:{_ITEM_REGEX}(?: \d+)?(?:, as amended,)? {_TITLE_REGEX}(?:accordingly |not )?"
        rf"{_OUTCOME_REGEX}|agreed to)(?:(?: and| accordingly)+ {_OUTCOME_REGEX})*"
        r"(?:, \w+ \w+| \([^()]+\)|: That .+| in accordance .+)?\.?"
        rf"|the {_BODY_REGEX} divided[.:]|there was no debate\.|declarations? of vote:?"
    ),
    "note": re.compile(
        rf"(?i){_TITLE_REGEX}(?:(?:members? )?interject(?:ing|ed)|rose(?= ?-))[ .-]*"
        rf"|(?:business|proceedings|{_BODY_REGEX}|debate) (?:suspended|interrupted)"
        r"(?: (?:at|from) \d[\w :.]+)?\.?"
    ),
}
# A notice that a text must not be published yet. "The arms embargo" and "an embargo on oil" are none.
_EMBARGO_PATTERN = re.compile(
    r"(?i)(?<!arms )(?<!trade )(?<!oil )(?<![a-z])e ?m ?b ?a ?r ?g ?o(?! (?:on|of|against(?! deliv))\b)"
    r"|\bnot (?:for |to be )?(?:publi(?:sh|cation)|release|broadcast)|\bhold for release"
)
FIRST_PERSON_PATTERN = re.compile(r"(?i)\b(?:i|we|our|my)\b(?! [A-Z]\b)")


def remove_boilerplate(pages: list[list[str]]) -> tuple[list[str], list[str]]:
    """Return the text lines of `pages`, and the boilerplate lines. An interrupted sentence is rejoined."""
    header_indices = _find_running_headers(pages)
    lines: list[str] = []
    boilerplate = []
    opening_lines = list(islice(chain.from_iterable(pages), _MAX_TITLE_LINES))
    has_notice = any(map(is_embargo_notice, opening_lines))
    dated_indices = (index for index, line in enumerate(opening_lines) if has_notice and find_date(line))
    date_index = max(dated_indices, default=-1)
    is_mid_sentence = False
    for index, line in enumerate(chain.from_iterable(pages)):
        is_code = _DOCUMENT_CODE_PATTERN.fullmatch(line) and any(reversed(lines))
        is_dateline = is_code and index < 30 and find_date(line)
        is_header = index in header_indices or (index <= date_index and _hides_title(line))
        if _PAGE_MARK_PATTERN.fullmatch(line) or (is_code and not is_dateline) or is_header:
            boilerplate.append(line)
            while lines and not lines[-1]:
                lines.pop()
            is_mid_sentence = bool(lines) and (lines[-1][-1] == "," or not _ends_clause(lines[-1]))
            lines += [] if is_mid_sentence else [""]
        elif line or not is_mid_sentence:
            lines.append(line)
            is_mid_sentence = False
    return lines, boilerplate


def classify_clerk_line(paragraph: str) -> ClerkLine | None:
    """Return the type of procedural event that `paragraph` records, or None if it may be speech."""
    is_candidate = len(paragraph) <= _MAX_CLERK_LINE_LENGTH and paragraph[:1].isupper()
    if not is_candidate or FIRST_PERSON_PATTERN.search(paragraph):
        return None
    return next((kind for kind, regex in _CLERK_LINE_PATTERNS.items() if regex.fullmatch(paragraph)), None)


def is_embargo_notice(line: str) -> bool:
    """Return whether `line`, which is outside the prose of a speech or just above it, embargoes the text."""
    is_short = len(line) <= _MAX_CLERK_LINE_LENGTH
    return is_short and bool(_EMBARGO_PATTERN.search(line)) and not FIRST_PERSON_PATTERN.search(line)


def _hides_title(line: str) -> bool:
    """Return whether `line` is an embargo notice that would be read as prose. One with a date is a title."""
    return is_embargo_notice(line) and not (find_date(line) and not line.endswith("."))


def _find_running_headers(pages: list[list[str]]) -> set[int]:
    """Return the indices of the lines of `pages` that are running headers or footers.

    Such a line recurs, ignoring digits, at the top or bottom of most pages, or recurs inside a sentence.
    """
    edge_lines: dict[int, str] = {}
    start = 0
    for page in pages if len(pages) > 1 else []:
        non_empty = [(index, line) for index, line in enumerate(page, start) if line]
        edge_lines |= dict(non_empty[:_EDGE_LINE_COUNT] + non_empty[-_EDGE_LINE_COUNT:])
        start += len(page)
    # The first lines are the title, even if later pages repeat it.
    title_indices = sorted(edge_lines)[:_EDGE_LINE_COUNT]
    templates = _find_repeated_lines(edge_lines, max(2, len(pages) // 2 + 1))
    return (templates.keys() - title_indices) | _find_unpaged_headers(pages[0])


def _find_unpaged_headers(lines: list[str]) -> set[int]:
    """Return the indices of isolated, numbered `lines` that recur and at least once interrupt a sentence."""
    isolated_lines = {
        index: line
        for index, line in enumerate(lines[1:], start=1)
        if 0 < len(line) < 100 and not any(lines[index - 1 : index + 2 : 2]) and re.search(r"\d", line)
    }
    templates = _find_repeated_lines(isolated_lines, 2)
    interrupting_templates = {templates[i] for i in templates if "".join(lines[i + 1 : i + 5])[:1].islower()}
    return {index for index, template in templates.items() if template in interrupting_templates}


def _find_repeated_lines(lines: dict[int, str], min_count: int) -> dict[int, str]:
    """Return the unpunctuated `lines`, with digits masked, that occur at least `min_count` times."""
    candidates = [index for index, line in lines.items() if not _ends_clause(line)]
    templates = {index: re.sub(r"\d+", "0", lines[index]) for index in candidates}
    counts = Counter(templates.values())
    return {index: template for index, template in templates.items() if counts[template] >= min_count}


def _ends_clause(line: str) -> bool:
    return bool(re.search(r"""[.!?:;,]["')\]]*$""", line[-5:]))
