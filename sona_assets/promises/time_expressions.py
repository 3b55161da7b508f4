"""Find complete temporal expressions: a preposition with one period, or with a range of two."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sona_assets.promises.periods import MONTH_REGEX, PERIOD_PATTERN, UNIT_REGEX, WEEKDAY_REGEX, YEAR_REGEX
from sona_assets.text.amounts.numbers import CARDINAL_REGEX, NUMBER_REGEX, ORDINAL_REGEX, SCALE_REGEX
from sona_assets.text.amounts.quantities import find_symbol, find_unit_name, get_preceding_text
from sona_assets.text.lexicon import FUNCTION_WORDS, get_pos_tag, is_plural_noun

# No period starts more than this number of characters before its first temporal word.
_MAX_PERIOD_LENGTH = 80

_TEMPORAL_WORD_PATTERN = re.compile(
    rf"(?ix)(?<!\d){YEAR_REGEX}|\b{MONTH_REGEX}|\b(?:mid)?{UNIT_REGEX}s?\b|\bQ[1-4]\b"
)
_PREPOSITION_PATTERN = re.compile(
    r"""(?ix)\b(?:
        (?P<start>
            (?:starting|beginning|commencing|effective|with\ effect|as\ of|as\ from|from|since|after|beyond
              |not\ before|not\ until|no\ (?:earlier|sooner)\ than)
            (?:\ (?:from|in|on|at|with|early|later|as\ (?:early|soon)\ as))?
        )
      | (?P<firm>
            (?:by\ )?not?\ later\ than | (?:on|by|in)\ or\ before | by | before | prior\ to | ahead\ of
          | (?:up\ )?(?:until|till) | within | inside | between\ now\ and
          | from\ (?:now|today)\ (?:to|until|till)
          | (?:deadline|target\ date)\ (?:of|is) | (?:in|within)\ (?:less\ than|under|no\ more\ than)
        )
      | between | over | in | during | for | on | at | towards? | later(?:\ in)? | through(?:out|\ to)?
      | up\ to | to
    )\ (?:(?:about|around|approximately|roughly|just|only|at\ most
            |the\ (?:space|course)\ of|the\ period)\ )?\Z"""
)
_RANGE_CONNECTOR_PATTERN = re.compile(
    r" ?- ?|,? (?P<word>to|until|till|through(?: to)?|up to|and|or(?: in| by)?) "
)
# Words that leave a period relative to something else, or make it part of a longer expression.
_UNPARSED_PREFIX_PATTERN = re.compile(
    rf"""(?ix)(?:
        \b(?:earlier|last|past|previous|than|compared\ (?:to|with)|relative\ to|every|each|per|of
            |{WEEKDAY_REGEX}|spring|summer|autumn|fall|winter|{CARDINAL_REGEX}|{ORDINAL_REGEX}
            |{UNIT_REGEX}s?|this\ time|pre|post)[ -]
      | \d(?:st|nd|rd|th)?[ .-]
    )\Z"""
)
_UNPARSED_PREPOSITION_PATTERN = re.compile(
    rf"(?i)\b(?:time in|{UNIT_REGEX}s? (?:before|prior to|ahead of)|earlier in|not (?:by|in|for)) \Z"
)
_UNPARSED_SUFFIX_PATTERN = re.compile(
    rf"""(?ix)
        [\w%/] | [.,:]\d | 's | -\w | \ \d{{3}}\b(?<=\d\ \d{{3}})
      | \ (?:{SCALE_REGEX}|ago|old|earlier|later|running|onwards?|thereafter|after\ (?:next|that))\b
      | ,?\ (?:on|by)\ (?:{WEEKDAY_REGEX}\b(?!,?\ (?:the\ )?\d)
          |the\ (?:\d\d?\w\w|{ORDINAL_REGEX})(?=[,.]|\ we\b))
      | \ (?:and\ an?\ (?:{UNIT_REGEX}|half|bit)|or\ (?:{CARDINAL_REGEX}|so|more|longer))\b
      | ,?\ (?:of\ |in\ )?(?:the\ (?:following|same|previous|next)|that|each|every)\ (?:\w+\ )?year
      | \ (?:of|in)\ (?:the\ )?(?:year|{YEAR_REGEX}|(?:\w+\ ){{1,2}}year\b(?<!this\ year)(?<!next\ year))"""
)
_EVENT_SUFFIX_PATTERN = re.compile(r" (?:after|from|of|before|following|prior)\b")
_NUMBER_SUFFIX_PATTERN = re.compile(rf"(?ix)(?:\ |\ of\ |\ ')(?:{NUMBER_REGEX})")
_TEMPORAL_SUFFIX_PATTERN = re.compile(
    r"(?i) (?:to|until|till|through|or) (?:the )?(?:end|middle|mid|early|late|spring|summer|autumn|winter)\b"
)
_AUXILIARY_PATTERN = re.compile(r" (?:[\w-]+ ){0,4}(?:will|shall|must|should|would|are|can)\b")
_WORD_START_PATTERN = re.compile(r"\b\w")
_NEXT_WORD_PATTERN = re.compile(r" ([^\W\d_]+)")


class TimeExpression(NamedTuple):
    """`period` is the only period, or the last of a range that starts with `range_start`."""

    start: int
    preposition: str
    is_firm: bool
    is_start_date: bool
    period: re.Match[str]
    range_start: re.Match[str] | None

    @property
    def text(self) -> str:
        return self.period.string[self.start : self.period.end()]


@lru_cache(maxsize=8)
def find_time_expressions(sentence: str) -> tuple[TimeExpression, ...]:
    """Return the expressions of `sentence` in order. A match that is part of a longer phrase is omitted."""
    return tuple(_parse_expressions(sentence)) if any(map(_is_temporal_word, sentence.split())) else ()


def _parse_expressions(sentence: str) -> Iterator[TimeExpression]:
    for periods in _group_ranges(sentence):
        first, last = periods[0], periods[-1]
        preceding = get_preceding_text(sentence, first.start())
        preposition = _PREPOSITION_PATTERN.search(preceding)
        name = preposition[0].strip().lower() if preposition else ""
        is_range = len(periods) > 1 or bool(last["first_day"])
        if name.startswith(("since", "after", "beyond")) or (name == "between" and not is_range):
            continue
        if _is_partial(preceding, last, has_preposition=bool(preposition)):
            continue
        start = first.start() - (len(preposition[0]) if preposition else 0)
        is_firm = bool(preposition and preposition["firm"])
        is_start_date = bool(preposition and preposition["start"]) and not is_range
        range_start = periods[-2] if len(periods) > 1 else None
        yield TimeExpression(start, name, is_firm, is_start_date, last, range_start)


@lru_cache(maxsize=100_000)
def _is_temporal_word(word: str) -> bool:
    return bool(_TEMPORAL_WORD_PATTERN.search(word))


def _group_ranges(sentence: str) -> list[list[re.Match[str]]]:
    groups: list[list[re.Match[str]]] = []
    for period in _find_periods(sentence):
        if groups and _RANGE_CONNECTOR_PATTERN.fullmatch(sentence, groups[-1][-1].end(), period.start()):
            groups[-1].append(period)
        else:
            groups.append([period])
    return groups


def _find_periods(sentence: str) -> Iterator[re.Match[str]]:
    """Yield the matches of `PERIOD` in `sentence`. For speed, it is tried only near a temporal word."""
    offset = 0
    for word in _TEMPORAL_WORD_PATTERN.finditer(sentence):
        while offset <= word.start():
            offset = max(offset, word.start() - _MAX_PERIOD_LENGTH)
            period = PERIOD_PATTERN.match(sentence, offset, offset + 2 * _MAX_PERIOD_LENGTH)
            if period:
                yield period
            boundary = _WORD_START_PATTERN.search(sentence, period.end() if period else offset + 1)
            offset = boundary.start() if boundary else len(sentence)


def _is_partial(preceding: str, last: re.Match[str], *, has_preposition: bool) -> bool:
    """Return whether adjacent text changes the meaning of the expression that ends with the period `last`."""
    sentence, end = last.string, last.end()
    if (_UNPARSED_PREPOSITION_PATTERN if has_preposition else _UNPARSED_PREFIX_PATTERN).search(preceding):
        return True
    if sentence.startswith(" ", end) and PERIOD_PATTERN.match(sentence, end + 1, end + _MAX_PERIOD_LENGTH):
        return True
    if _UNPARSED_SUFFIX_PATTERN.match(sentence, end) or _TEMPORAL_SUFFIX_PATTERN.match(sentence, end):
        return True
    if last["count"] or last["year_part"] or last["deixis"] == "the":
        return not last["from_now"] and bool(_EVENT_SUFFIX_PATTERN.match(sentence, end))
    if last["month"] and not (last["month_year"] or last["year_deixis"]):
        is_count = last["day_after"] and _precedes_noun(sentence, end)  # "in March 20 schools will open"
        return bool(is_count or _NUMBER_SUFFIX_PATTERN.match(sentence, end, end + _MAX_PERIOD_LENGTH))
    if last["year"]:
        return _is_amount_or_name(last)
    return False


def _is_amount_or_name(year: re.Match[str]) -> bool:
    """Return whether `year` is an amount ("grow by 2050 buses") or qualifies a noun ("the 2040 Games")."""
    sentence, end = year.string, year.end()
    if find_unit_name(sentence, end) or find_symbol(sentence, year.start("year")):
        return True
    if year["calendar_after"] or year["calendar_before"]:
        return False
    if year[0].lower().endswith(f"the {year['year']}") or year[0].lower().startswith(f"the {year['year']}"):
        return _precedes_noun(sentence, end) or year[0].endswith(year["year"])
    word = _NEXT_WORD_PATTERN.match(sentence, end)
    return bool(word and is_plural_noun(word[1]) and not _AUXILIARY_PATTERN.match(sentence, word.end()))


def _precedes_noun(sentence: str, offset: int) -> bool:
    word = _NEXT_WORD_PATTERN.match(sentence, offset)
    return bool(
        word and word[1].lower() not in FUNCTION_WORDS and get_pos_tag(word[1])[:2] in ("NN", "JJ", "")
    )
