"""Find the deadline of a sentence: the last day of the period in which something is to be done."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from sona_assets.promises.periods import (
    MARCH,
    Anchor,
    Interval,
    is_absolute,
    make_year,
    omits_year,
    resolve_period,
)
from sona_assets.promises.tense import ClauseTenses, QuotedSpans, Tense
from sona_assets.promises.time_expressions import TimeExpression, find_time_expressions
from sona_assets.text.amounts.quantities import get_preceding_text
from sona_assets.text.lexicon import FUNCTION_WORDS

# Relative periods of an undated text are resolved against this day only to validate them.
_PLACEHOLDER_DATE = date(2000, 1, 1)
# Said in November, "in January" is two months ahead. Further ahead, it may be the month just past.
_MAX_IMPLICIT_ROLLOVER = timedelta(days=125)
_VAGUE_PERIOD_PATTERN = re.compile(
    r"(?i)\b(?:in|within|over|during) (?:the )?(?:next few|coming|a few) (?:day|week|month)s\b"
)
# "We have given the panel 90 days to report", "the banks have six months to comply".
_TIME_ALLOWANCE_PATTERN = re.compile(
    r"(?i)\b(?:(?:giv(?:e|es|en|ing)|allow\w*) (?:[\w-]+ ){1,6}|ha(?:s|ve) )\Z"
)
# "Permits will be issued within 30 days" is the time that each case may take.
_CASEWORK_PATTERN = re.compile(
    r"(?i)\b(?:application|licen[cs]e|permit|visa|passport|invoice|supplier|claim|complaint)s(?: \w+){1,7} \Z"
)
_CHANGE_ORIGIN_PATTERN = re.compile(
    r"\b(?:(?P<comparison>(?:up|down) from|compared (?:to|with))|from) (?:(?! to |, ).){1,45}\Z"
)
# A present-tense relative clause describes its noun: "the depots that close in 2033".
_RELATIVE_CLAUSE_PATTERN = re.compile(r"\b(?:who|which|that) (?P<verb>[a-z]+)(?: \d+)? \Z")
_EXCLUSIVE_PREPOSITIONS = ("before", "prior to", "ahead of")


class Deadline(NamedTuple):
    """A parsed deadline. `due_on` is None for a vague period, or for a relative one in an undated text."""

    text: str
    due_on: date | None
    is_firm: bool


class _Candidate(NamedTuple):
    expression: TimeExpression
    interval: Interval


def find_deadline(sentence: str, said_on: date | None, fiscal_year_end_month: int = MARCH) -> Deadline | None:
    """Return the deadline of `sentence` that `_rank_candidate` ranks highest and is not before `said_on`."""
    anchor = Anchor(said_on or _PLACEHOLDER_DATE, fiscal_year_end_month)
    candidates = [
        c for c in _resolve_candidates(sentence, anchor) if not said_on or _get_due_date(*c) >= said_on
    ]
    if not candidates:
        return _find_vague_deadline(sentence)
    specific = [earlier for earlier, later in pairwise(candidates) if not _refines_period(later, earlier)]
    expression, interval = max([*specific, candidates[-1]], key=_rank_candidate)
    is_known = said_on or is_absolute(expression.period)
    due_on = _get_due_date(expression, interval) if is_known else None
    return Deadline(expression.text, due_on, expression.is_firm)


def has_start_date(sentence: str) -> bool:
    """Return whether `sentence` has a start date, such as "with effect from April"."""
    expressions = find_time_expressions(sentence)
    return any(expression.is_start_date and not expression.period["count"] for expression in expressions)


def _resolve_candidates(sentence: str, anchor: Anchor) -> Iterator[_Candidate]:
    """Yield the time expressions of `sentence` that refer to the future of `anchor`, with their intervals."""
    expressions = list(filter(_is_deadline, find_time_expressions(sentence)))
    if not expressions:
        return
    quoted, tenses = QuotedSpans(sentence), ClauseTenses(sentence)
    for expression in expressions:
        tense = tenses.get_tense(expression.start)
        interval = None if expression.start in quoted else _resolve_expression(expression, anchor, tense)
        if interval and _refers_to_future(expression, interval, anchor, tense):
            yield _Candidate(expression, interval)
            if interval.month_count == 12 and interval.first_day > anchor.day and not expression.is_firm:
                anchor = anchor._replace(context=interval)  # "Next year we will meet in May"


def _find_vague_deadline(sentence: str) -> Deadline | None:
    period = _VAGUE_PERIOD_PATTERN.search(sentence) if " few " in sentence or "coming " in sentence else None
    if not period or period.start() in QuotedSpans(sentence):
        return None
    is_past = ClauseTenses(sentence).get_tense(period.start()) is Tense.PAST
    return None if is_past else Deadline(period[0], None, is_firm=False)


def _is_deadline(expression: TimeExpression) -> bool:
    """Return whether `expression` denotes a point or period in time, and not a duration or a label."""
    period, preposition = expression.period, expression.preposition
    if expression.is_start_date or _is_baseline(expression) or _describes_noun(expression):
        return False
    if period["count"]:
        return _is_time_limit(expression)
    if period["deixis"]:
        is_specific = period["deixis"].lower() != "the" or period["parts"] or period["unit_ahead"]
        return bool(is_specific) or preposition == "within"
    if preposition == "to" and not expression.range_start:
        return bool(period["parts"] or period["month"])
    return bool(preposition or period["parts"] or (period["month"] and not omits_year(period)))


def _is_baseline(expression: TimeExpression) -> bool:
    """Return whether `expression` dates the old value in "from 40 in 2030 to 90 in 2035"."""
    sentence = expression.period.string
    origin = _CHANGE_ORIGIN_PATTERN.search(get_preceding_text(sentence, expression.start))
    if not origin or expression.is_firm:
        return False
    return bool(origin["comparison"]) or sentence.startswith((" to ", ", to "), expression.period.end())


def _describes_noun(expression: TimeExpression) -> bool:
    clause = _RELATIVE_CLAUSE_PATTERN.search(get_preceding_text(expression.period.string, expression.start))
    return bool(clause and not expression.is_firm and clause["verb"] not in FUNCTION_WORDS)


def _is_time_limit(expression: TimeExpression) -> bool:
    period = expression.period
    if period["ahead"] or period["from_now"]:
        return True
    first_word = expression.preposition.partition(" ")[0]
    preceding = get_preceding_text(period.string, period.start())
    if (
        first_word == "within"
        and "day" in period["duration_unit"].lower()
        and _CASEWORK_PATTERN.search(preceding)
    ):
        return False
    if first_word == "over":  # but "over a year" is "more than a year"
        return period["count"].lower() != "a"
    if first_word in ("within", "in", "inside") or expression.preposition.endswith("later than"):
        return "-" not in period[0][-len(period["duration_unit"]) - 1 :]  # not "in three-year cycles"
    return period.string.startswith(" to ", period.end()) and bool(_TIME_ALLOWANCE_PATTERN.search(preceding))


def _refers_to_future(expression: TimeExpression, interval: Interval, anchor: Anchor, tense: Tense) -> bool:
    """Return whether a clause in `tense` allows `expression` to name a time after the speech."""
    if is_absolute(expression.period) and interval.first_day > anchor.day and not expression.range_start:
        return True
    if tense is Tense.EMBEDDED_PAST:
        return expression.is_firm or bool(re.search(r"next|coming", expression.period[0]))
    return tense is not Tense.PAST


def _resolve_expression(expression: TimeExpression, anchor: Anchor, tense: Tense) -> Interval | None:
    period = expression.period
    if not omits_year(period):
        return resolve_period(period, anchor)
    if expression.range_start:
        start = resolve_period(expression.range_start, anchor)
        if not start:
            return None
        context = start if period["month"] else make_year(start.first_day.year)
        return resolve_period(period, anchor._replace(context=context))
    interval = resolve_period(period, anchor)
    if not interval or _get_due_date(expression, interval) >= anchor.day:
        return interval
    interval = resolve_period(period, anchor._replace(context=make_year(anchor.day.year + 1)))
    is_near = interval and tense is Tense.FUTURE and interval.first_day - anchor.day <= _MAX_IMPLICIT_ROLLOVER
    return interval if expression.is_firm or is_near else None


def _get_due_date(expression: TimeExpression, interval: Interval) -> date:
    """Return the last day of `interval`; but "before March" ends with February."""
    period = expression.period
    names_whole_period = not (period["count"] or period["edge_unit"] or period["mid_year"])
    if expression.preposition in _EXCLUSIVE_PREPOSITIONS and names_whole_period and interval.day_count > 1:
        starts_with_boundary = re.match(r"(?i)(?:the )?(?:beginning|start) ", period["parts"])
        is_current = (period["deixis"] or "").lower() in ("this", "the")  # "before this year is out"
        if starts_with_boundary or not (period["parts"] or is_current):
            return interval.first_day - timedelta(days=1)
    return interval.last_day


def _refines_period(later: _Candidate, earlier: _Candidate) -> bool:
    """Return whether `later` narrows `earlier`, as in "next month, on 9 May"."""
    outer, inner = earlier.interval, later.interval
    is_inside = outer.first_day <= inner.first_day and inner.last_day <= outer.last_day
    is_adjacent = later.expression.start - earlier.expression.period.end() <= len(", ")
    is_same_event = omits_year(later.expression.period) and not earlier.expression.period["count"]
    return is_inside and (is_adjacent or (is_same_event and not earlier.expression.is_firm))


def _rank_candidate(candidate: _Candidate) -> tuple[bool, bool]:
    """Return a sort key that puts a firm deadline highest, and a bare "this year" lowest."""
    expression, period = candidate.expression, candidate.expression.period
    is_bare = not (period["parts"] or expression.range_start)
    is_current = is_bare and (period["deixis"] or "").lower() == "this"
    return expression.is_firm, not is_current
