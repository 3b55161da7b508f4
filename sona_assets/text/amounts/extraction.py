"""Find the amounts in a sentence: money, percentages, measures and counts, but not dates or durations."""

import math
import re
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from sona_assets.text.amounts.numbers import get_trailing_scales, may_contain_number, round_value
from sona_assets.text.amounts.quantities import Quantity, find_quantities, get_preceding_text
from sona_assets.text.dates import MONTH_NAME_REGEX
from sona_assets.text.lexicon import FUNCTION_WORDS, get_pos_tag, is_plural_noun
from sona_assets.text.word_lists import is_noun_in_list

_MAX_PHRASE_WORDS = 5
_QUALIFIERS_PATTERN = re.compile(r"(?: (?:more|additional|further|new|extra|such|other|full)\b(?!-))*")
_WORD_PATTERN = re.compile(r" ([^\W\d_]+(?:-[^\W\d_]+)*)\b")
_MONTH_PATTERN = re.compile(MONTH_NAME_REGEX)

_YEAR_PATTERN = re.compile(r"(?:1[6-9]|20)\d\d(?:[-/]\d\d|/\d{4})?")
_SUBUNIT_NAME_PATTERN = re.compile(r" (?:cents?|pence|paise|kobo)\b")
# The first number takes the scale of the second only if the second is then larger by at most this factor,
_MAX_ASCENDING_RATIO = 100
# or smaller by at most this one: "from R30 to R20 billion", but not "from R900 to R2 billion".
_MAX_DESCENDING_RATIO = 5
# A first number that is smaller by at most this factor takes no scale: "fifty to two hundred".
_MAX_UNSCALED_RATIO = 20
_CONNECTOR_PATTERN = re.compile(
    r"""(?x)
      (?P<dash>\ ?-\ ?)
    | [ -](?P<word>to|and|or)[ -]
      (?:(?:about|around|approximately|almost|nearly|some|(?:just\ )?(?:over|under)|(?:more|less)\ than)\ )?
    | [ -](?P<ratio>(?:in|out\ of)(?:\ every)?|(?:of|for|to)\ every|per)[ -]"""
)
_BETWEEN_PATTERN = re.compile(r"(?i)(?<!difference )(?<!gap )(?<!choice )\bbetween (?:\w+ )?\Z")
_RANGING_FROM_PATTERN = re.compile(
    r"(?i)\b(?:rang\w+|var(?:y|ies|ied|ying)|anywhere|anything) (?:\w+ ){0,2}from "
)
_FROM_PATTERN = re.compile(r"(?i)\bfrom (?:[a-z]+ ){0,4}\Z")
_BY_PATTERN = re.compile(r"(?i)\b(?:by|up|down|rose|fell|grew|(?:in|de)crease[sd]?(?: of)?) (?:[a-z]+ )?\Z")
_DATE_PREPOSITION_PATTERN = re.compile(
    rf"(?i)\b(?:in|by|since|from|to|of|year|until|during|{MONTH_NAME_REGEX}) \Z"
)
# A smaller number without a unit or a noun is seldom an amount.
_MIN_BARE_COUNT = 1_000
_DENOMINATOR_PREFIX_PATTERN = re.compile(r"(?i)\b(?:per|every) \Z")


class _CountedNoun(NamedTuple):
    """The noun after a number. `end` is its end offset. `is_time` is true for a duration or a date."""

    text: str
    end: int
    is_time: bool


class _Relation(Enum):
    NONE = auto()
    RANGE = auto()  # "15-20 per cent"
    SHARED_UNIT = auto()  # "from 5 to 7 per cent"
    RATIO = auto()  # "one in five"
    SUBUNIT = auto()  # "five dollars and fifty cents"


class Amount(NamedTuple):
    """A parsed amount at offset `start`, with its source `text`.

    For a count, `unit` is the counted noun. For a range, `value` and `value_max` are the bounds.
    """

    start: int
    text: str
    value: float
    unit: str
    kind: str
    value_max: float | None = None


def find_amounts(sentence: str) -> list[Amount]:
    """Return the amounts of `sentence` in order. An expression that cannot be parsed whole is omitted."""
    if not may_contain_number(sentence):
        return []
    return [amount for group in _group_quantities(sentence) for amount in _parse_group(sentence, *group)]


def compute_weight(amount: Amount) -> float:
    """Return the salience of `amount`, from 0 to 2.5. A billion in money, or a count of 100,000, scores 2."""
    size = math.log10(max(1, abs(amount.value), abs(amount.value_max or 0)))
    weights = {"money": (size - 3) / 3, "count": min(2, 0.4 * size), "measure": 0.5 * size, "percentage": 1.0}
    return round(min(2.5, max(0.0, weights[amount.kind])), 3)


def _find_counted_noun(sentence: str, number_end: int) -> _CountedNoun | None:
    """Return the noun phrase at offset `number_end`, up to its last plural noun, or None without one."""
    qualifiers = _QUALIFIERS_PATTERN.match(sentence, number_end)
    assert qualifiers
    offset = qualifiers.end()
    phrase: list[str] = []
    noun = None
    while len(phrase) < _MAX_PHRASE_WORDS and (match := _WORD_PATTERN.match(sentence, offset)):
        word, offset = match[1], match.end()
        if not noun and is_noun_in_list(word.removesuffix("-old").removesuffix("-olds"), "times"):
            return _CountedNoun(word, offset, is_time=True)
        if _ends_phrase(word, phrase, has_noun=noun is not None):
            break
        phrase.append(word)
        if is_plural_noun(word):
            noun = _CountedNoun(" ".join(phrase), offset, is_time=False)
    return noun


def _ends_phrase(word: str, phrase: list[str], *, has_noun: bool) -> bool:
    joins_adjectives = word == "and" and bool(phrase) and get_pos_tag(phrase[-1]) == "JJ"
    if (word.lower() in FUNCTION_WORDS and not joins_adjectives) or _MONTH_PATTERN.fullmatch(word):
        return True
    return not is_plural_noun(word) and (has_noun or get_pos_tag(word) in ("VBD", "VBZ", "VBP", "RB"))


def _classify_pair(sentence: str, first: Quantity, second: Quantity) -> _Relation:
    if first.unit and first.unit.kind == "money" and _SUBUNIT_NAME_PATTERN.match(sentence, second.end):
        return _Relation.SUBUNIT if sentence[first.end : second.start] in (" ", " and ") else _Relation.NONE
    connector = _CONNECTOR_PATTERN.fullmatch(sentence, first.end, second.start)
    if not connector:
        return _Relation.NONE
    if connector["ratio"]:
        is_smaller = not first.unit and (first.value or 0) <= (second.value or 0)
        is_ratio = is_smaller and not _YEAR_PATTERN.fullmatch(second.number)
        return _Relation.RATIO if is_ratio else _Relation.NONE
    preceding = get_preceding_text(sentence, first.start)
    if _is_year(preceding, first, second):
        return _Relation.NONE
    is_between = connector["word"] == "and" and bool(_BETWEEN_PATTERN.search(preceding))
    if not _have_same_unit(sentence, first, second, is_bound=is_between or connector[0] == "-"):
        return _Relation.NONE
    if is_between or connector[0] == "-":
        return _Relation.RANGE
    if connector["word"] == "and" or (connector["word"] == "to" and _is_change(preceding, first)):
        return _Relation.SHARED_UNIT
    low, high = _infer_scaled_value(first, second), second.value
    if low and high and low >= high:
        return _Relation.NONE if connector["dash"] else _Relation.SHARED_UNIT
    return _Relation.RANGE


def _infer_scaled_value(first: Quantity, second: Quantity) -> float | None:
    """Return the value of `first`, with the scale of `second` if it omits one. Return None if ambiguous."""
    scales = get_trailing_scales(second.number)
    if not (first.value and second.value and scales) or first.has_unit_name:
        return first.value
    first_size, second_size = abs(first.value), abs(second.value)
    first_scale = min(get_trailing_scales(first.number), default=1)
    if first_scale >= 1e3 or second_size / first_size <= _MAX_UNSCALED_RATIO:
        return first.value
    ratios = {scale: first_size * scale / second_size for scale in scales}
    ascending_scales = [scale for scale in scales if 1 / _MAX_ASCENDING_RATIO <= ratios[scale] < 1]
    descending_scales = [scale for scale in scales if 1 <= ratios[scale] <= _MAX_DESCENDING_RATIO]
    if candidates := ascending_scales + descending_scales:
        return round_value(first.value * min(candidates, key=lambda scale: abs(math.log(ratios[scale]))))
    return first.value if first_size >= 1e3 else None


def _is_year(preceding: str, first: Quantity, second: Quantity) -> bool:
    """Return whether `first` is a year, and not the lower bound in "between 1800 and 2500 MW"."""
    if first.unit or not _YEAR_PATTERN.fullmatch(first.number):
        return False
    is_hyphenated = second.start == first.end + 1
    is_comparable = second.number.isdigit() and first.number < second.number and len(second.number) == 4
    return not (is_comparable or is_hyphenated) or bool(_DATE_PREPOSITION_PATTERN.search(preceding))


def _is_change(preceding: str, first: Quantity) -> bool:
    """Return whether "X to Y" after `preceding` is an old and a new value, or an increment and its result."""
    if _FROM_PATTERN.search(preceding):
        return not _RANGING_FROM_PATTERN.search(preceding)
    return first.unit is not None and bool(_BY_PATTERN.search(preceding))


def _have_same_unit(sentence: str, first: Quantity, second: Quantity, *, is_bound: bool) -> bool:
    """Return whether `first` and `second` share a unit.

    `is_bound` is true if their connector implies a range.
    """
    if first.unit and second.unit:
        return first.unit.name == second.unit.name
    if first.unit:  # "R15 to 20 billion", but not "R5 million to 300 schools"
        return not first.has_unit_name and (is_bound or not _find_counted_noun(sentence, second.end))
    return second.unit is None or second.has_unit_name


def _group_quantities(sentence: str) -> list[tuple[list[Quantity], list[_Relation]]]:
    """Return each chain of related quantities, with the relation between each adjacent two."""
    groups: list[tuple[list[Quantity], list[_Relation]]] = []
    for quantity in find_quantities(sentence):
        relation = _classify_pair(sentence, groups[-1][0][-1], quantity) if groups else _Relation.NONE
        if relation is _Relation.NONE:
            groups.append(([quantity], []))
        else:
            groups[-1][0].append(quantity)
            groups[-1][1].append(relation)
    return groups


def _parse_group(sentence: str, quantities: list[Quantity], relations: list[_Relation]) -> list[Amount]:
    """Return the amounts of `quantities`, whose last element has the unit. Chained ranges give no amount."""
    if _Relation.RATIO in relations or (_Relation.RANGE, _Relation.RANGE) in pairwise(relations):
        return []
    if _Relation.SUBUNIT in relations:
        return _parse_subunit(sentence, *quantities) if len(quantities) == 2 else []
    amounts: list[Amount | None] = [_parse_single_amount(sentence, quantities[-1], quantities[0])]
    for index in reversed(range(len(relations))):
        first, second, later = quantities[index], quantities[index + 1], amounts[-1]
        amount = _parse_elided_amount(sentence, first, second, later)
        if relations[index] is _Relation.RANGE:
            amounts[-1] = _join_range(sentence, amount, later) if amount and later else None
        else:
            amounts.append(amount)
    return [amount for amount in reversed(amounts) if amount]


def _parse_subunit(sentence: str, whole: Quantity, subunit: Quantity) -> list[Amount]:
    """Parse "five dollars and fifty cents" as one amount."""
    amount = _parse_single_amount(sentence, whole, whole)
    noun = _SUBUNIT_NAME_PATTERN.match(sentence, subunit.end)
    if not (amount and noun and subunit.value and subunit.value < 100):
        return []
    value = round_value(amount.value + math.copysign(subunit.value / 100, amount.value))
    return [amount._replace(text=sentence[amount.start : noun.end()], value=value)]


def _parse_single_amount(sentence: str, quantity: Quantity, first_in_chain: Quantity) -> Amount | None:
    if quantity.value is None:
        return None
    if unit := quantity.unit or (first_in_chain.unit if not first_in_chain.has_unit_name else None):
        text = sentence[quantity.start : quantity.end]
        return Amount(quantity.start, text, quantity.value, unit.name, unit.kind)
    return _parse_count(sentence, quantity, quantity.value)


def _parse_count(sentence: str, quantity: Quantity, value: float) -> Amount | None:
    is_dash = sentence[quantity.start] == "-"  # before a count, a dash is as likely as a sign
    if abs(value) < 2 or is_dash or _YEAR_PATTERN.fullmatch(quantity.number):
        return None
    is_compound = sentence.startswith("-", quantity.end)  # "a 1 000-year flood"
    if is_compound or _DENOMINATOR_PREFIX_PATTERN.search(get_preceding_text(sentence, quantity.start)):
        return None
    noun = _find_counted_noun(sentence, quantity.end)
    if noun.is_time if noun else abs(value) < _MIN_BARE_COUNT:
        return None
    end, unit = (noun.end, noun.text) if noun else (quantity.end, "")
    return Amount(quantity.start, sentence[quantity.start : end], value, unit, "count")


def _parse_elided_amount(
    sentence: str, first: Quantity, second: Quantity, later: Amount | None
) -> Amount | None:
    """Parse `first` with the scale of `second` and the unit of `later`, the amount that `second` starts."""
    if ", " in first.number and sentence.startswith((" and ", " or "), first.end) and not first.unit:
        return None  # "100, 200 and 300 schools" is a list
    value = _infer_scaled_value(first, second)
    if value is None or (later is None and not first.has_unit_name):
        return None
    if later is None:
        return _parse_single_amount(sentence, first, first)
    return Amount(first.start, sentence[first.start : first.end], value, later.unit, later.kind)


def _join_range(sentence: str, low: Amount, high: Amount) -> Amount | None:
    """Return `low` and `high` as a range, or None if they descend or the sign is ambiguous ("minus 2-3%")."""
    text = sentence[low.start : high.start + len(high.text)]
    is_sign_ambiguous = low.value < 0 < high.value and text.removeprefix(low.text).startswith("-")
    if is_sign_ambiguous or (low.value >= high.value and low.value > 0):
        return None
    return low._replace(text=text, value=min(low.value, high.value), value_max=max(low.value, high.value))
