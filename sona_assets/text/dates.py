"""Parse dates and ranges of years. An ambiguous date such as 01/02/2024 gives one date per field order."""

import re
from contextlib import suppress
from datetime import date, timedelta

from dateutil import parser

from sona_assets.errors import SonaError

MONTH_NAME_REGEX = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_MONTH_REGEX = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY_REGEX = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE_PATTERN = re.compile(
    rf"(?i)(?<!\d)(?:(?P<iso>\d{{4}}[-/._ ]\d{{1,2}}[-/._ ]\d{{1,2}}|(?:19|20)\d\d[01]\d[0-3]\d)"
    rf"|{_DAY_REGEX}(?: of)?[-/_ .]{{1,2}}{_MONTH_REGEX}[-/_ ,]{{1,2}}(?:\d{{4}}|\d\d(?!:))"
    rf"|{_MONTH_REGEX}[-_ ]{_DAY_REGEX}[-_ ,]{{1,2}}(?:[\d:]{{8}} \S{{3,5}} )?\d{{4}}"
    r"|\d{1,2}[-/._]\d{1,2}[-/._](?:\d{4}|\d\d))(?!\d)"
)
_DELIMITED_PREFIX_PATTERN = re.compile(r"(?i)(?:^\W*|[,:(|-] ?)(?:[a-z]+day,? )?(?:the )?$")
_INTRODUCING_PREFIX_PATTERN = re.compile(
    r"(?:(?i:\b(?:on|dated|(?:address|speech|sitting) of)(?: the)?)|[A-Z\d]\w*) $"
)
_PAST_EVENT_PATTERN = re.compile(
    r"(?i)anniversar|commemorat|remember|memory|\b(?:since|after|before|until|from) $"
)
_NEXT_NOUN_PATTERN = re.compile(r"(?i) (?!(?:at|in|by|to|on|am|pm)\b)(?-i:[a-z])")


def find_date(text: str) -> dict[str, date]:
    """Return the first date in `text`, keyed by each field order ("dmy", "mdy") in which it is valid.

    A two-digit year never gives a future date.
    """
    match = _DATE_PATTERN.search(text)
    if not match:
        return {}
    date_text = match.group().replace("_", "-")
    numeric_match = re.fullmatch(r"(\d{1,2})\D(\d{1,2})\D\d+", date_text)
    dates_by_order = {}
    for order, month_group in (("dmy", 2), ("mdy", 1)):
        if numeric_match and int(numeric_match[month_group]) > 12:
            continue
        with suppress(ValueError):
            day_first = order == "dmy" and not match["iso"]
            day = parser.parse(date_text, dayfirst=day_first, ignoretz=True).date()
            is_wrong_century = day > date.today() and not re.search(r"\d{4}", date_text)
            dates_by_order[order] = day.replace(year=day.year - 100) if is_wrong_century else day
    return dates_by_order


def parse_unambiguous_date(text: str) -> date:
    """Return the date that a user typed as `text`. Raise SonaError unless it has exactly one reading."""
    candidates = set(find_date(text).values())
    if len(candidates) != 1:
        cause = "can be read two ways" if candidates else "is not a date"
        raise SonaError(f"{text!r} {cause}. Write it as YYYY-MM-DD.")
    return candidates.pop()


def find_cell_date(cell: str) -> dict[str, date]:
    """As `find_date`, for a table cell, which may also have a spreadsheet's serial number."""
    return find_date(cell) or _parse_excel_serial(cell)


def parse_date_column(cells: list[str], order: str | None = None) -> list[date | None]:
    """Parse `cells` in `order`, or else in the one order of day and month that is valid for all of them."""
    dates_by_cell = {cell: find_cell_date(cell) for cell in dict.fromkeys(cells)}
    orders = [order] if order else ["dmy", "mdy"]
    orders = [name for name in orders if all(name in dates for dates in dates_by_cell.values() if dates)]
    if not orders:
        raise SonaError("no single order of day and month is valid for all of them")
    for cell, dates in dates_by_cell.items():
        if dates and len({dates[name] for name in orders}) > 1:
            raise SonaError(f"{cell!r} can be read two ways")
    return [dates_by_cell[cell].get(orders[0]) for cell in cells]


def parse_year_range(text: str) -> range | None:
    """Return the years in `text`, such as "2018", "2014-2018" or "2014 to 2018"; None for other text."""
    match = re.fullmatch(r"(\d{4})(?: ?(?:-|–|to|\.\.) ?(\d{4}))?", text.strip())
    if not match:
        return None
    years = [int(year) for year in match.groups() if year]
    return range(min(years), max(years) + 1)


def split_leading_date(line: str) -> list[str]:
    """Split `line` after its leading date and weekday. Return `[line]` if it starts with no date."""
    match = _DATE_PATTERN.search(line[:50])
    if match and re.fullmatch(r"(?i)\W*(?:[a-z]+day,? )?", line[: match.start()]):
        return [line[: match.end()], line[match.end() :]]
    return [line]


def ends_in_date(line: str) -> bool:
    """Return whether `line` ends with a date that follows a delimiter, as in a title."""
    matches = (match for match in _DATE_PATTERN.finditer(line) if match.end() == len(line))
    return any(_DELIMITED_PREFIX_PATTERN.search(line[: match.start()]) for match in matches)


def find_stated_date(line: str) -> dict[str, date]:
    """Return the delivery date in the title `line`, ignoring a mentioned one such as "of 27 April 1994"."""
    for match in _DATE_PATTERN.finditer(line):
        prefix, suffix = line[: match.start()], line[match.end() :]
        clause = re.split(r"[,:(|]| - ", prefix)[-1]
        is_introduced = _DELIMITED_PREFIX_PATTERN.search(prefix) or _INTRODUCING_PREFIX_PATTERN.search(prefix)
        if is_introduced and not (_PAST_EVENT_PATTERN.search(clause) or _NEXT_NOUN_PATTERN.match(suffix)):
            return find_date(match.group())
    return {}


def is_dateline(line: str) -> bool:
    """Return whether `line` is only a date and a location: "Cape Town, Thursday 9 February 2031"."""
    match = _DATE_PATTERN.search(line)
    if not match or not _DELIMITED_PREFIX_PATTERN.search(line[: match.start()]) or not find_stated_date(line):
        return False
    words = re.findall(r"[^\W\d]{3,}", line[: match.start()] + line[match.end() :])
    return len(words) <= 3 and not any(word.islower() for word in words)


def _parse_excel_serial(cell: str) -> dict[str, date]:
    """Parse `cell` as an Excel serial date (days since 1900), the value of an unformatted date cell."""
    days = re.fullmatch(r"\s*([2-6]\d{4})(?:[.,]\d+)?\s*", cell)
    return dict.fromkeys(("dmy", "mdy"), date(1899, 12, 30) + timedelta(int(days[1]))) if days else {}
