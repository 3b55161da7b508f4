"""Find each number in a sentence with its sign and its unit from `units.csv`, before ranges are joined."""

import re
from functools import cache
from typing import NamedTuple

from sona_assets.package_data import read_reference_table
from sona_assets.text.amounts.numbers import (
    MAX_NUMBER_LENGTH,
    NUMBER_REGEX,
    SCALE_REGEX,
    get_trailing_scales,
    parse_number,
)
from sona_assets.text.dates import MONTH_NAME_REGEX
from sona_assets.text.word_lists import get_word_list, is_noun_in_list

# The maximum number of characters in a symbol, with its sign and space.
_MAX_SYMBOL_LENGTH = 9
_MAX_NAME_WORDS = 4
_SYMBOL_PATTERN = re.compile(
    r"""(?x)(?<![\w$])
    (?P<symbol>(?:US\ |U\.S\.\ ?|[A-Za-z]{1,3})?[$¢£¥€\u0e3f\u09f3\u20a0-\u20bf] | [A-Z][A-Za-z]{0,3}
        | (?:Rs|K?[Ss]hs?)\.)
    (?P<gap>\ ?-?)\Z"""
)
_NAME_START_PATTERN = re.compile(r" of |[ -]?")
_NAME_WORD_PATTERN = re.compile(r" ?(?:%|[A-Z]{0,2}[$£€](?! ?\d)|U\.S\.|[^\W\d_]+(?![\w$]))|-[^\W\d_]+")
_NATIONAL_CURRENCY_PATTERN = re.compile(r"(?:[A-Z]\w+ ){1,2}(?P<noun>[A-Za-z]+)")

_MAX_LABEL_LENGTH = 20
_LABEL_PREFIX_PATTERN = re.compile(
    rf"""(?x)(?:
        {MONTH_NAME_REGEX}\ (?:the\ )?
      | (?i:\b(?:(?:phase|grade|section|chapter|article|level|stage|clause|schedule|rule|ward|page
            |paragraph)s?
            |act|no\.?|number|window|agenda|vision|resolution|ages?(?:\ of)?|aged|class\ of|title|top|round
            |part|route|item|annexure|covid))\ (?:between\ )?
      | [^\W\d]-                               # "COVID-19", "under-20"
    )\Z"""
)
# A scale before the hyphen makes it a range: "1 million-2 million".
_SCALE_AND_HYPHEN_PATTERN = re.compile(r"(?:illion|thousand|hundred|\d ?[a-z]n)-\Z")
_ROAD_NOUN_REGEX = (
    r"(?i:road|route|highway|freeway|motorway|corridor|interchange|bypass|bridge|intersection)s?\b"
)
_ROAD_NUMBERS_REGEX = r"(?:[A-Z]\d{1,3}(?:,? and |,? or |, |/)(?:the )?)*"
_ROADWORKS_REGEX = (
    r"(?:upgrad|widen|resurfac|rehabilitat|repair|rebuil[dt]|pav|tarr?|reopen)(?:e?[sd]?|ing)\b"
)
_ROAD_PREFIX_PATTERN = re.compile(
    rf"(?:{_ROAD_NOUN_REGEX}|(?i:\b(?:{_ROADWORKS_REGEX}|along|(?:works?|traffic) on))|\bN\d\d?(?:,| and))"
    rf" {_ROAD_NUMBERS_REGEX}\Z"
)
_ROAD_SUFFIX_PATTERN = re.compile(
    rf"""(?x)(?:,?\ (?:and\ )?[A-Z]\d{{1,3}})*
    (?: (?:\ [A-Z][\w-]+|\ toll){{0,3}}\ {_ROAD_NOUN_REGEX}
      | \ (?:between|near)\ [A-Z]
      | (?:\ \w+){{0,2}}\ (?:be|been|being)\ {_ROADWORKS_REGEX}
    )"""
)
_DEFINITE_ARTICLE_PATTERN = re.compile(rf"(?i:\bthe) {_ROAD_NUMBERS_REGEX}\Z")
_RATE_SUFFIX_PATTERN = re.compile(r"[ -](?:an?|per)[ -]|/[a-z]")
_NOUN_PHRASE_END_PATTERN = re.compile(r"[,.;:]| (?:and|to|by|from|in|on|with|for|at|so|will|is|was)\b")
# The number of characters before an expression that the context patterns read.
_CONTEXT_LENGTH = 60
# The lookahead skips the long alternation at most offsets.
_NUMBER_PATTERN = re.compile(rf"(?i:(?=[\d.]|\b[abcdefhlmnopqstz])){NUMBER_REGEX}")
_BETWEEN_PATTERN = re.compile(
    r"\b[Bb]etween (?:(?:about|around|some|\w+ly) )?(?:minus |-)?(?:[^a-z\d\s]{1,3} ?)?\Z"
)
_CONJUNCTION_PATTERN = re.compile(r",? and (?!a half|(?:a|one|three) quarter)")
_NEXT_BOUND_PATTERN = re.compile(rf" and (?:minus |[^a-z\d]{{1,4}})?{NUMBER_REGEX}")
_SIGN_PATTERN = re.compile(r"(?i)(?:\b(?:minus|negative) |(?<![^\s(\[=\"])-)\Z")
# "Plus or minus 3%" is a tolerance, and "R5 million minus R1 million" a subtraction.
_NOT_A_SIGN_PATTERN = re.compile(
    r"(?i)(?:\bplus(?: or)?[ -]|(?:[\d%]|illion|cent) (?=minus |-\Z))(?:minus |-)\Z"
)
# The rest of a token that the number and its unit do not cover: "21st", "10:30", "1.5°C", "50 km/h".
_UNPARSED_SUFFIX_PATTERN = re.compile(
    rf"""(?x)[\w°'^] | :\d | /(?!day|week|month|year|[kl]) | \.%
    | \ ?[x×*]\ ?\d++\^    # the coefficient in "R3 x 10^9"
    | [ -](?:\([\w -]{{1,40}}\)|odd|plus|something|or\ (?:so|more))\ {SCALE_REGEX}    # "R5 or so billion"
    """
)
_UNPARSED_PREFIX_PATTERN = re.compile(r"(?:[\w/$#^]|\^[-+]|\d:|\d\.)\Z")
_ONE_SEPARATOR_PATTERN = re.compile(r"[1-9]\d{0,2}(?P<separator>[.,])\d{3}(?P<scale>\D*)")
_ONE_LETTER_SCALE_PATTERN = re.compile(r"(?i)\d ?[kmbt]\Z")


class Unit(NamedTuple):
    """A currency or unit. `start` and `end` are the offsets of its symbol or name in the sentence."""

    name: str
    kind: str
    start: int
    end: int


class Quantity(NamedTuple):
    """A number with its sign and unit, from offset `start` to `end`.

    `value` is None if the number is invalid.
    """

    start: int
    end: int
    number: str
    value: float | None
    unit: Unit | None
    has_unit_name: bool


def find_symbol(sentence: str, number_start: int) -> Unit | None:
    """Return the currency whose symbol or ISO code directly precedes offset `number_start`.

    An unlisted symbol such as "Z$" is its own unit, so that it is never compared with US dollars.
    """
    match = _SYMBOL_PATTERN.search(sentence, max(0, number_start - _MAX_SYMBOL_LENGTH), number_start)
    if not match:
        return None
    symbol = match["symbol"]
    name = _load_symbols().get(symbol.removesuffix(".")) or (None if symbol.rstrip(".").isalpha() else symbol)
    return Unit(name, "money", match.start(), match.end("symbol")) if name else None


def find_unit_name(sentence: str, number_end: int) -> Unit | None:
    """Return the unit with the longest name that directly follows offset `number_end`."""
    separator = _NAME_START_PATTERN.match(sentence, number_end)
    assert separator
    start = end = separator.end()
    unit = None
    for _ in range(_MAX_NAME_WORDS):
        if not (word := _NAME_WORD_PATTERN.match(sentence, end)):
            break
        end = word.end()
        if entry := _get_unit(sentence[start:end]):
            unit = Unit(*entry, start, end)
    return unit


def find_quantities(sentence: str) -> list[Quantity]:
    """Return the numeric expressions of `sentence` in order, including the invalid ones."""
    spans = (span for match in _NUMBER_PATTERN.finditer(sentence) for span in _split_conjunction(match))
    return [_parse_quantity(sentence, start, end) for start, end in spans]


def get_preceding_text(sentence: str, offset: int) -> str:
    return sentence[max(0, offset - _CONTEXT_LENGTH) : offset]


def _get_unit(text: str) -> tuple[str, str] | None:
    """Return the name and kind of the unit `text`. "Zimbabwe dollars" is unlisted, and so its own unit."""
    names = _load_names()
    if entry := names.get(text.lower()) or names.get(f"{text.lower()}s" if " " in text else ""):
        return entry
    if (len(text) == 3 or not text[-1].isalpha()) and text in _load_symbols():
        return _load_symbols()[text], "money"
    national = _NATIONAL_CURRENCY_PATTERN.fullmatch(text)
    if national and names.get(national["noun"].lower(), ("", ""))[1] == "money":
        return text, "money"
    return None


@cache
def _load_symbols() -> dict[str, str]:
    rows = read_reference_table("units")
    return {symbol: row["unit"] for row in rows for symbol in row["symbols"].split(";") if symbol}


@cache
def _load_names() -> dict[str, tuple[str, str]]:
    return {
        name.lower(): (row["unit"], row["kind"])
        for row in read_reference_table("units")
        for name in (row["unit"], *row["names"].split(";"))
        if name and name not in row["symbols"].split(";")
    }


def _is_identifier(preceding: str, text: str, following: str, unit: Unit | None) -> bool:
    """Return whether the number `text`, between `preceding` and `following`, is not an amount."""
    if unit is None:
        is_name = text[0].isupper() and preceding[-2:-1].isalpha()  # "District Six"
        return is_name or bool(
            _LABEL_PREFIX_PATTERN.search(preceding, max(0, len(preceding) - _MAX_LABEL_LENGTH))
            and not _SCALE_AND_HYPHEN_PATTERN.search(preceding)
        )
    if unit.name == "pounds" and text.endswith(("pound", "pounds")):
        return text.endswith("pound") or following.startswith(" of ") or "weigh" in preceding + following
    code = re.fullmatch(r"(?P<letters>[A-Z]+)(?P<space> ?)(?P<digits>\d{1,4})", text)
    if not code:
        return False
    if code["letters"] == "R":
        if preceding.endswith(("No ", "No. ", "Notice ", "Regulation ")):  # the number of a gazetted notice
            return True
        return len(code["digits"]) <= 3 and _is_road_number(preceding, following)
    return len(code["letters"]) == 1 or code["letters"] in get_word_list("ambiguous_codes")  # "N2", "COP 17"


def _is_road_number(preceding: str, following: str) -> bool:
    """Return whether a code such as "R350", between `preceding` and `following`, names a road.

    After "the", it is money only as a rate or before a payment noun: "the R350 grant".
    """
    if _RATE_SUFFIX_PATTERN.match(following):
        return False
    noun_phrase = _NOUN_PHRASE_END_PATTERN.split(following, maxsplit=1)[0].lower().split()
    if any(is_noun_in_list(word, "payments") for word in noun_phrase):
        return False
    has_road_prefix = _ROAD_PREFIX_PATTERN.search(preceding) or _DEFINITE_ARTICLE_PATTERN.search(preceding)
    return bool(has_road_prefix or _ROAD_SUFFIX_PATTERN.match(following))


def _split_conjunction(match: re.Match[str]) -> list[tuple[int, int]]:
    """Return the spans of the numbers in `match`: two if "and" separates them, and otherwise one.

    Return no span if the split is ambiguous.
    """
    sentence, (start, end) = match.string, match.span()
    if " and " not in match[0] or len(match[0]) > MAX_NUMBER_LENGTH:
        return [(start, end)]
    is_range = _is_whole_range(match)
    is_money = match[0][0].isdigit() and find_symbol(sentence, start) is not None
    splits = []
    for conjunction in _CONJUNCTION_PATTERN.finditer(sentence, start, end):
        first = parse_number(sentence[start : conjunction.start()])
        second = parse_number(sentence[conjunction.end() : end])
        if first and second and (is_money or (is_range and first < second)):
            splits.append([(start, conjunction.start()), (conjunction.end(), end)])
    if len(splits) > 1:  # prefer bounds that end with the same scale word
        scales = get_trailing_scales(match[0])[:1]
        splits = [s for s in splits if scales and get_trailing_scales(sentence[slice(*s[0])])[:1] == scales]
        return splits[0] if len(splits) == 1 else []
    return splits[0] if splits else [(start, end)]


def _is_whole_range(match: re.Match[str]) -> bool:
    """Return whether `match` follows "between" and has no further "and" after it."""
    sentence = match.string
    if not _BETWEEN_PATTERN.search(get_preceding_text(sentence, match.start())):
        return False
    unit = find_unit_name(sentence, match.end())
    return not _NEXT_BOUND_PATTERN.match(sentence, unit.end if unit else match.end())


def _parse_quantity(sentence: str, number_start: int, number_end: int) -> Quantity:
    number = sentence[number_start:number_end]
    symbol = find_symbol(sentence, number_start) if not number[0].isalpha() else None
    name = find_unit_name(sentence, number_end)
    if symbol and name and name.kind != "money":
        symbol = None  # "Vitamin K 5%"
    unit = name if name and (not symbol or symbol.name == "dollars") else symbol
    start = symbol.start if symbol else number_start
    end = name.end if name else number_end
    preceding = get_preceding_text(sentence, start)

    value = _parse_value(number, unit)
    has_prefix = _UNPARSED_PREFIX_PATTERN.search(preceding[-2:])
    is_partial = has_prefix or _UNPARSED_SUFFIX_PATTERN.match(sentence, end)
    following = sentence[end : end + _CONTEXT_LENGTH]
    if is_partial or _is_identifier(preceding, sentence[start:end], following, unit):
        value = None

    sign = _SIGN_PATTERN.search(preceding, max(0, len(preceding) - len("negative ")))
    if sign and _NOT_A_SIGN_PATTERN.search(preceding):
        sign = None
    if value and symbol and sentence[number_start - 1] == "-":
        value = None if sentence[symbol.end - 1].isalpha() else -value  # "R-5" may be a hyphenated symbol
    elif value and sign and preceding == "-":
        value = None if unit and unit.kind == "percentage" else value  # a bullet, unless it is a rate
    elif value and sign:
        start -= len(sign[0])
        value = -value
    return Quantity(start, end, number, value, unit, has_unit_name=name is not None)


def _parse_value(number: str, unit: Unit | None) -> float | None:
    kind = unit.kind if unit else "count"
    if kind != "money" and _ONE_LETTER_SCALE_PATTERN.search(number):
        return None  # "5 m" may be metres
    if literal := _ONE_SEPARATOR_PATTERN.fullmatch(number):
        separator = _resolve_separator(literal, unit)
        return None if separator is None else parse_number(number.replace(literal["separator"], separator, 1))
    return parse_number(number, allow_spaced_decimal=kind == "percentage")


def _resolve_separator(literal: re.Match[str], unit: Unit | None) -> str | None:
    """Return "." if the separator in `literal` is a decimal mark, and "" if it groups digits.

    Return None if it is ambiguous for `unit`.
    """
    scale = max(get_trailing_scales(literal[0]), default=1)
    kind = unit.kind if unit else "count"
    if "000" in literal[0] and (scale == 1 or literal["separator"] == ","):
        return ""
    if literal["separator"] == ".":
        if scale > 1 or kind == "percentage":
            return "."
        return "" if kind == "count" else None  # a count is an integer
    is_rand = unit is not None and unit.name == "rand"  # South Africa writes a decimal comma
    if scale >= 1e9:
        return "." if is_rand else None
    return None if kind == "percentage" or (is_rand and scale > 1) else ""
