"""The grammar of one period of time, and its resolution to an interval of days."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from dateutil import parser
from dateutil.relativedelta import MO, relativedelta
from text_to_num import alpha2digit

from sona_assets.text.amounts.numbers import NUMBER_REGEX, ORDINAL_REGEX, parse_number
from sona_assets.text.dates import MONTH_NAME_REGEX, find_date

_MONTHS_PER_UNIT = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
_DAYS_PER_UNIT = {"day": 1, "week": 7, "fortnight": 14}
_DAYS_PER_MONTH = 30
_ONE_DAY = timedelta(days=1)

# A "financial year" ends in March in South Africa, India and Britain. The US "fiscal year" ends in September.
MARCH = 3
SEPTEMBER = 9
YEAR_REGEX = r"(?:1[89]|2[01])\d\d(?!\d)"
MONTH_REGEX = (
    rf"(?-i:{MONTH_NAME_REGEX}\b|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b(?:\.(?=\ \d))?)"
)
WEEKDAY_REGEX = r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
UNIT_REGEX = r"(?:day|week|fortnight|month|quarter|year|decade)"
_DAY_REGEX = rf"(?:\d\d?(?:st|nd|rd|th)?|(?:(?:twenty|thirty)[ -])?{ORDINAL_REGEX})\b"
_CALENDAR_REGEX = r"(?:financial|fiscal|budget|tax|calendar|academic|school)"
_PART_REGEX = rf"""(?:the\ )?(?:very\ )?(?:
    (?:end|close|middle|beginning|start|course|rest|remainder)\ of[ ]
  | (?:mid|end|early|late)(?:\ in\ |[ -])
  | [QH][1-4]\ (?:of\ )?
  | (?:first|second|third|fourth|last|final|latter|1st|2nd|3rd|4th)\ (?:quarter|half|week|month|day)
    \ (?:of\ (?=\w)|(?=this\ |next\ |{YEAR_REGEX}))
  | first\ \w+\ (?:months|weeks)\ of\ (?=\w)
)"""
PERIOD_PATTERN = re.compile(
    rf"""(?ix)(?<![\w/$])(?P<parts>(?:{_PART_REGEX}){{0,3}})(?:
        (?P<numeric_date>\d{{4}}-\d\d-\d\d|\d\d?[/.-]\d\d?[/.-]\d{{4}})

      | (?:{WEEKDAY_REGEX},?\ )?(?:the\ (?:month\ of\ )?)?                  # 1 May 2030, May first, next May
        (?:(?P<first_day>{_DAY_REGEX}(?:\ ?-\ ?|\ (?:to|and|or)\ (?:the\ )?))?
           (?P<day>{_DAY_REGEX})(?:(?:\ day)?\ of)?\ )?
        (?:(?P<month_deixis>this(?:\ coming)?|next|last)\ )?(?P<month>{MONTH_REGEX})
        (?(day)|(?:\ (?:the\ )?(?:\d\d?-)?(?P<day_after>{_DAY_REGEX}))?)
        (?:,?\ (?:of\ |in\ )?(?:(?:the\ year\ )?(?P<month_year>{YEAR_REGEX})
            |(?P<year_deixis>this|next|last)\ year))?

      # 2030/31
      | (?:the\ )?(?:(?P<calendar_before>{_CALENDAR_REGEX}\ (?:year\ )?|FY\ ?)|years?\ |year-end\ )?
        (?P<year>{YEAR_REGEX})(?:/(?P<next_year>{YEAR_REGEX})|[/-](?P<short_next_year>\d\d?)(?!\d))?
        (?:\ (?P<calendar_after>{_CALENDAR_REGEX})\ year)?

      # the next three weeks
      | (?:(?:the\ )?(?P<ahead>next|coming|first)\ |a\ (?:period\ of|further)\ |an?[ ]
           (?=\w+-{UNIT_REGEX}\ period))?
        (?:{NUMBER_REGEX}(?:\ (?:to|or)\ |\ ?-\ ?))?(?P<count>{NUMBER_REGEX}|a)
        [ -](?P<duration_unit>{UNIT_REGEX})s?\b
        (?: (?P<half>\ and\ a\ half)
          | ,?\ (?:and\ )?(?P<minor_count>{NUMBER_REGEX}|a)\ (?P<minor_unit>day|week|month)s?\b )?
        (?:\ period)?(?P<from_now>'?s?\ time\b|\ from\ (?:now|today)|\ of\ today)?

      | (?:the\ )?(?:(?P<edge_calendar>{_CALENDAR_REGEX})\ )?(?P<edge_unit>year|month|quarter)
        (?:'s\ |[ -])end\b
      | (?P<mid_year>mid-?year\b)
      | (?:the\ )?(?P<year_part>(?:first|second|third|fourth)\ quarter|Q[1-4])\b

      | (?P<deixis>this(?:\ coming)?|(?:the\ )?(?:next|(?:up|forth)?coming|new|current|present)|the)
        \ (?:(?P<calendar>{_CALENDAR_REGEX})\ )?(?P<unit>{UNIT_REGEX})\b(?P<unit_ahead>\ ahead)?  # next year
    )"""
)
_PART_PATTERN = re.compile(rf"(?ix){_PART_REGEX}")
_PART_INDEXES = {"first": 0, "second": 1, "third": 2, "fourth": 3, "1": 0, "2": 1, "3": 2, "4": 3}
_ORDINAL_PART_PATTERN = re.compile(
    r"(?P<letter>[qh])(?P<digit>\d)|(?P<position>\w+) (?P<unit>quarter|half|week|month|day)\b"
)
_CURRENT_DETERMINERS = ("this", "the", "current", "present")


class Interval(NamedTuple):
    """A closed interval of dates, from `first_day` to `last_day`."""

    first_day: date
    last_day: date

    @property
    def day_count(self) -> int:
        return (self.last_day - self.first_day).days + 1

    @property
    def month_count(self) -> int:
        return round(self.day_count / 365.25 * 12)


class Anchor(NamedTuple):
    """The reference for relative periods.

    `day` is the date of the speech. `context` is the period that contains a month without a year, if known.
    """

    day: date
    fiscal_year_end_month: int
    context: Interval | None = None

    def get_last_month(self, calendar: str | None) -> int:
        """Return the month in which a year of the kind `calendar`, such as "financial", ends."""
        name = (calendar or "calendar").split()[0].lower()
        if name in ("academic", "school", "tax") and self.fiscal_year_end_month != MARCH:
            raise ValueError(f"the end of the {name} year is unknown")
        if name in ("fiscal", "fy"):
            return self.fiscal_year_end_month
        return {"financial": MARCH, "budget": MARCH, "tax": 2}.get(name, 12)


def make_year(year: int, last_month: int = 12) -> Interval:
    """Return the twelve months that end with `last_month` of `year`."""
    return _make_interval(date(year, last_month, 1) - relativedelta(months=11), 1, "year")


def is_absolute(period: re.Match[str]) -> bool:
    """Return whether `period` states its year."""
    return bool(period["numeric_date"] or period["year"] or period["month_year"])


def omits_year(period: re.Match[str]) -> bool:
    """Return whether `period` recurs every year, as "March" and "the first quarter" do."""
    if period["month"]:
        return not (period["month_year"] or period["year_deixis"] or period["month_deixis"])
    return bool(period["year_part"] or period["mid_year"])


def resolve_period(period: re.Match[str], anchor: Anchor) -> Interval | None:
    """Return the days that `period`, a match of `PERIOD`, names. Return None if ambiguous or invalid."""
    try:
        interval = _resolve_base_period(period, anchor)
        for part in reversed(_PART_PATTERN.findall(period[0])):
            if part in period["parts"]:
                interval = _select_part(interval, part.lower())
    except ValueError, OverflowError:
        return None
    return interval


def _add_duration(day: date, count: float, unit: str) -> date:
    """Return `day` plus `count` of `unit`. A fraction of a month counts in days, at 30 to the month."""
    if unit in _DAYS_PER_UNIT:
        return day + timedelta(days=int(count * _DAYS_PER_UNIT[unit] + 0.5))
    months, fraction = divmod(round(count * _MONTHS_PER_UNIT[unit], 6), 1)
    return day + relativedelta(months=int(months), days=round(fraction * _DAYS_PER_MONTH))


def _make_interval(first_day: date, count: float, unit: str) -> Interval:
    return Interval(first_day, _add_duration(first_day, count, unit) - _ONE_DAY)


def _get_calendar_period(day: date, unit: str, offset: int, last_month: int = 12) -> Interval:
    """Return the week, month, quarter, year or decade `offset` periods after the one that contains `day`."""
    if unit == "week":
        first_day = day + relativedelta(weekday=MO(-1))
    elif unit == "decade":
        first_day = date(day.year // 10 * 10 + 1, 1, 1)  # "the end of this decade" is 2030
    else:
        elapsed_months = (day.month - last_month - 1) % _MONTHS_PER_UNIT[unit]
        first_day = day + relativedelta(day=1, months=-elapsed_months)
    return _make_interval(_add_duration(first_day, offset, unit), 1, unit)


def _divide_interval(interval: Interval, index: int, part_count: int) -> Interval:
    """Return part `index` (from 0) of `part_count` equal parts, in whole months where they divide evenly."""
    if interval.month_count >= part_count and interval.month_count % part_count == 0:
        size, unit = interval.month_count // part_count, "month"
    elif interval.month_count == 1:
        size, unit = _DAYS_PER_MONTH // part_count, "day"
    else:
        size, unit = max(1, round(interval.day_count / part_count)), "day"
    part = _make_interval(_add_duration(interval.first_day, index * size, unit), size, unit)
    return part._replace(last_day=interval.last_day) if index == part_count - 1 else part


def _resolve_base_period(period: re.Match[str], anchor: Anchor) -> Interval:
    if period["numeric_date"]:
        (day,) = set(find_date(period["numeric_date"]).values())  # 01/02/2031 has two readings
        return Interval(day, day)
    if period["month"]:
        return _resolve_month(period, anchor)
    if period["year"]:
        return _resolve_year(period, anchor)
    if period["count"]:
        return _resolve_duration(period, anchor)
    if period["edge_unit"]:
        last_month = anchor.get_last_month(period["edge_calendar"])
        return _get_calendar_period(anchor.day, period["edge_unit"].lower(), 0, last_month)
    if part := period["year_part"] or period["mid_year"]:
        return _select_part(anchor.context or make_year(anchor.day.year), part.lower())
    return _resolve_deictic(period, anchor)


def _parse_day(text: str) -> int:
    """Return the day of the month in `text`. `alpha2digit` skips "first" to "third", so they are mapped."""
    small_ordinals = {"first": 1, "second": 2, "third": 3}
    return small_ordinals.get(text) or int(re.sub(r"\D", "", alpha2digit(text, "en")))


def _resolve_month(period: re.Match[str], anchor: Anchor) -> Interval:
    month = parser.parserinfo().month(period["month"][:3])
    assert month
    day_text = period["day"] or period["day_after"]
    day = _parse_day(day_text.lower()) if day_text else 1
    year_offsets = {"last": -1, "this": 0, "next": 1}
    deixis = (period["month_deixis"] or "").lower()
    if period["month_year"]:
        year = int(period["month_year"])
    elif period["year_deixis"]:
        year = anchor.day.year + year_offsets[period["year_deixis"].lower()]
    elif deixis == "last":
        year = anchor.day.year - (month >= anchor.day.month)
    elif deixis in ("next", "this coming"):
        year = anchor.day.year + (month <= anchor.day.month)
    elif anchor.context:
        start = anchor.context.first_day
        year = start.year + ((month, day if day_text else 31) < (start.month, start.day))
    else:
        year = anchor.day.year
    return _make_interval(date(year, month, day), 1, "day" if day_text else "month")


def _resolve_year(period: re.Match[str], anchor: Anchor) -> Interval:
    first_year = last_year = int(period["year"])
    if digits := period["next_year"] or period["short_next_year"]:
        last_year += (int(digits) - first_year) % 10 ** len(digits)
    if last_year - first_year > 50:
        raise ValueError(f"{period[0]!r} is not a span of years")
    is_split_year = last_year == first_year + 1
    calendar = period["calendar_before"] or period["calendar_after"] or ("financial" if is_split_year else "")
    last_month = anchor.get_last_month(calendar)
    if is_split_year and last_month == 12:
        raise ValueError(f"the end of {period[0]!r} is unknown")
    return make_year(last_year, last_month)


def _resolve_duration(period: re.Match[str], anchor: Anchor) -> Interval:
    count = _parse_count(period["count"]) + (0.5 if period["half"] else 0)
    last_day = _add_duration(anchor.day, count, period["duration_unit"].lower())
    if period["minor_count"]:
        last_day = _add_duration(last_day, _parse_count(period["minor_count"]), period["minor_unit"].lower())
    return Interval(anchor.day, last_day)


def _parse_count(text: str) -> float:
    if not (count := parse_number(text)):
        raise ValueError(f"{text!r} is not a positive number")
    return count


def _resolve_deictic(period: re.Match[str], anchor: Anchor) -> Interval:
    deixis, unit = period["deixis"].lower(), period["unit"].lower()
    last_month = anchor.get_last_month(period["calendar"])
    is_next = deixis.removeprefix("the ") not in _CURRENT_DETERMINERS or bool(period["unit_ahead"])
    # "The next year" runs from the day of the speech, and "next year" is the calendar year.
    is_whole = not period["parts"] or period["parts"].lower().endswith("course of ")
    is_rolling = is_next and is_whole and deixis not in ("next", "the new") and not period["calendar"]
    if unit == "day" or (unit == "fortnight" and not is_next):
        raise ValueError(f"{period[0]!r} is not a calendar period")
    if unit == "fortnight" or (is_rolling and unit != "quarter"):
        return Interval(anchor.day, _add_duration(anchor.day, 1, unit))
    is_ending = last_month < 12 and 0 <= last_month - anchor.day.month < 2
    if unit == "year" and is_ending and not is_next and not period["parts"]:
        raise ValueError("so near its end, 'this financial year' as often means the next")
    if deixis == "the new" and unit == "year" and last_month == 12:
        is_next = anchor.day.month > 6
    return _get_calendar_period(anchor.day, unit, int(is_next), last_month)


def _select_part(interval: Interval, part: str) -> Interval:
    """Return the days of `interval` that `part`, such as "the first half of ", names."""
    part = part.removeprefix("the ").removeprefix("very ")
    if part.startswith("mid"):
        return _divide_interval(interval, 0, 2)
    if part.startswith(("beginning", "start", "early")):
        return _divide_interval(interval, 0, 4 if interval.month_count >= 12 else 3)
    if ordinal := _ORDINAL_PART_PATTERN.match(part):
        unit = ordinal["unit"] or {"q": "quarter", "h": "half"}[ordinal["letter"]]
        return _select_ordinal_part(interval, ordinal["digit"] or ordinal["position"], unit)
    if leading := re.match(r"first (\w+) (month|week)s", part):
        return _make_interval(interval.first_day, _parse_count(leading[1]), leading[2])
    return interval


def _select_ordinal_part(interval: Interval, position: str, unit: str) -> Interval:
    index = _PART_INDEXES.get(position[0] if position[0].isdigit() else position)
    if index is None:  # "last", "final" or "latter"
        return interval
    if unit in ("half", "quarter") and index < (part_count := 2 if unit == "half" else 4):
        return _divide_interval(interval, index, part_count)
    if unit == "half" or (unit in _MONTHS_PER_UNIT and interval.month_count <= index):
        raise ValueError(f"{interval} has no {position} {unit}")
    return _make_interval(_add_duration(interval.first_day, index, unit), 1, unit)
