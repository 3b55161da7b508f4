"""Numbers in digits or words. `NUMBER` matches a maximal expression, and `parse_number` validates it."""

import re
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, takewhile
from operator import mul

from text_to_num import text2num

_SCALE_WORDS = {
    "dozen": 12,
    "hundred": 1e2,
    "thousand": 1e3,
    "lakh": 1e5,
    "million": 1e6,
    "crore": 1e7,
    "billion": 1e9,
    "trillion": 1e12,
}
_SCALE_ABBREVIATIONS = {
    "k": 1e3,
    **dict.fromkeys(("m", "mn", "mln", "mil"), 1e6),
    "cr": 1e7,
    **dict.fromkeys(("b", "bn", "bln", "bil"), 1e9),
    **dict.fromkeys(("t", "tn", "trn"), 1e12),
}
_SCALES = _SCALE_WORDS | {f"{word}s": scale for word, scale in _SCALE_WORDS.items()} | _SCALE_ABBREVIATIONS
_DENOMINATORS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "eighth": 8, "tenth": 10}
# No valid number is longer. The limit bounds the time and the recursion depth of one parse.
MAX_NUMBER_LENGTH = 300

CARDINAL_REGEX = (
    r"(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|eleven|twelve|zero|nought|one|two|three|four|five|six|seven|eight|nine|ten)\b"
)
ORDINAL_REGEX = (
    r"(?:first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|hundred|thousand)th"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teenth|(?:twen|thir|for|fif|six|seven|eigh|nine)tieth)"
)
# Misspelt and unsupported scales match too, so that "R5 billon" is rejected and not read as R5.
SCALE_REGEX = r"(?:dozen|hundred|thousand|lakh|lac|crore|milliard|(?:[mbz]|tr|quadr|quint)il+i?on)s?\b"
_DENOMINATOR_REGEX = rf"(?:{'|'.join(_DENOMINATORS)})s?\b"
_DIGITS_REGEX = r"""(?:
    (?:19|20)\d\d[-/]\d\d(?!\d)                     # a financial year
    | (?:1[6-9]|20)\d\d(?=[,.]?\ \d)                # a year ends before the next number: "in 1998, 300 ..."
    | (?:(?<![^\s$£€(-])\.)?\d++(?:(?:['/⁄\ ]|\ ?[,.]\ ?)\d++)*+
)"""
_FRACTION_END_REGEX = rf"{_DENOMINATOR_REGEX}(?:(?:[ -]of)?[ -]an?\b|\ of\ (?:one|1)\b(?![,.]\d))?"
_AFTER_SCALE_REGEX = r"(?:(?<=illion)|(?<=sand)|(?<=dred)|(?<=lakh)|(?<=crore))"
NUMBER_REGEX = rf"""(?ix:
    (?: {_DIGITS_REGEX}(?:\ ?(?:{"|".join(_SCALE_ABBREVIATIONS)})\b(?!(?<=\ .)[-&'])|{SCALE_REGEX})?
      | \b(?: {CARDINAL_REGEX} | {SCALE_REGEX}
            | point(?=\ {CARDINAL_REGEX})
            | an?(?=[ -]{SCALE_REGEX})
            | (?:an?[ -])?(?=half|{_DENOMINATOR_REGEX}[ -](?:of[ -](?:an?|one)\b|{SCALE_REGEX}))
              {_FRACTION_END_REGEX}
        )
    )
    (?: [ -]{SCALE_REGEX}
      | (?<!\d{{4}})\ {CARDINAL_REGEX} | (?<=[a-z])-{CARDINAL_REGEX}
      | [ -]and[ -](?:a|{CARDINAL_REGEX})[ -]{_DENOMINATOR_REGEX}
      | (?<=[a-z])[ -]{_FRACTION_END_REGEX}(?!-(?!{SCALE_REGEX}))
      | {_AFTER_SCALE_REGEX}(?:,?\ and\ |-and-|,\ )(?:{CARDINAL_REGEX}|a(?=\ {SCALE_REGEX}))
      | (?<=[a-z]{{3}})\ {_DIGITS_REGEX}
      | [ -](?:point|comma)(?=[ -](?:{CARDINAL_REGEX}|oh\b|\d))(?:\ oh\b|\ \d++)* | \ oh\b
      | (?<=[a-z])(?:\ and)?[ -]{ORDINAL_REGEX}s?\b(?!-)     # "twenty-first" is one expression, and invalid
    )*+
)"""

_NUMERIC_WORD_PATTERN = re.compile(rf"(?i)\d|\b(?:{CARDINAL_REGEX}|{SCALE_REGEX}|{_DENOMINATOR_REGEX})")
_TOKEN_PATTERN = re.compile(r"[a-z]+|\.?\d(?:[\d.,'/⁄ -]*\d)?|,")
# Each style has the groups `integer` and `fraction`. The first style that matches the whole literal applies.
_DIGIT_STYLES = [
    re.compile(rf"(?P<integer>{integer})(?:{decimal_mark}(?P<fraction>\d+))?")
    for integer, decimal_mark in (
        (r"[1-9]\d{0,2}(?:, ?\d{3})+", r"\."),  # 1,234,567.5
        (r"[1-9]\d?(?:,\d\d)+,\d{3}", r"\."),  # 12,34,567.5
        (r"[1-9]\d{0,2}(?:[ ']\d{3})+", "[.,]"),  # 1 234 567,5
        (r"[1-9]\d*|0?", "[.,]"),  # 1234567.5
        (r"[1-9]\d{0,2}(?:\.\d{3})+", ","),  # 1.234.567,5
    )
]
_SPACED_DECIMAL_PATTERN = re.compile(r"(\d{1,3})(?: [,.] ?|[,.] )(\d\d?)(?!\d)")
# Normalisation writes "1½" with a fraction slash (U+2044) and no space.
_DIGIT_FRACTION_PATTERN = re.compile(
    r"(?:(?P<integer>\d+)(?: |(?=\d⁄)))?(?P<numerator>[1-9])[/⁄](?P<denominator>[2-58]|10)"
)
_WORD_FRACTION_PATTERN = re.compile(
    rf"(?:(?P<integer>.+) and )?(?:(?P<numerator>an?|{CARDINAL_REGEX}) )?"
    rf"(?P<denominator>{_DENOMINATOR_REGEX})(?: (?:of )?an?| of (?:one|1))?"
)


def may_contain_number(text: str) -> bool:
    """Return False only if `text` has no valid number. This is several times faster than `NUMBER`."""
    return any(map(_is_numeric_word, text.replace("-", " ").split()))


@lru_cache(maxsize=100_000)
def _is_numeric_word(word: str) -> bool:
    return bool(_NUMERIC_WORD_PATTERN.search(word))


def parse_number(text: str, *, allow_spaced_decimal: bool = False) -> float | None:
    """Return the value of the whole of `text`, or None if it is not exactly one number.

    "1, 5" is 1.5 if a scale follows or `allow_spaced_decimal` is set; otherwise it may be a list.
    """
    if len(text) > MAX_NUMBER_LENGTH:
        return None
    tokens = _TOKEN_PATTERN.findall(text.lower())
    spaced_match = _SPACED_DECIMAL_PATTERN.fullmatch(tokens[0]) if tokens else None
    if spaced_match and (allow_spaced_decimal or tokens[-1] in _SCALES):
        tokens[0] = ".".join(spaced_match.groups())
    with suppress(ValueError):
        return round_value(_parse_scaled_fraction(tokens) or _parse_tokens(tokens))
    return None


def round_value(value: float) -> float:
    """Return `value` without the floating-point error of a multiplication by a scale."""
    return float(f"{value:.15g}")


def get_trailing_scales(text: str) -> list[float]:
    """Return the multipliers with which `text` ends, ascending: [1e3, 1e5] for "two hundred thousand"."""
    scales = [_SCALES.get(token, 0) for token in _TOKEN_PATTERN.findall(text.lower()[:MAX_NUMBER_LENGTH])]
    if not scales or scales[-1] < max(scales):  # "two thousand six hundred" is not a multiple of one scale
        return []
    return list(accumulate(takewhile(bool, reversed(scales)), mul))


def _parse_scaled_fraction(tokens: list[str]) -> float | None:
    """Return the value of the form "a billion and a half", or None for any other form."""
    if len(tokens) < 5 or tokens[-3] != "and" or _SCALES.get(tokens[-4]) in (None, 100):
        return None
    if not _WORD_FRACTION_PATTERN.fullmatch(" ".join(tokens[-2:])):
        return None
    if any(token in _SCALES for token in tokens[:-4]):
        raise ValueError(f"the fraction in {tokens} may apply to either scale")
    return (_parse_tokens(tokens[:-4]) + _parse_coefficient(tokens[-2:])) * _SCALES[tokens[-4]]


def _parse_tokens(tokens: list[str]) -> float:
    """Split `tokens` at the largest scale into a coefficient and a remainder. Raise ValueError if invalid."""
    scales = [_SCALES.get(token, 0) for token in tokens]
    scale = max(scales, default=0)
    if not scale:
        return _parse_coefficient(tokens)
    index = scales.index(scale)
    coefficient = _parse_tokens(tokens[:index])
    remainder = tokens[index + 1 :]
    if max(scales[:index], default=0) >= 1e3 and (remainder or "and" in tokens):
        raise ValueError(f"the scales of {tokens} do not descend")  # but "two thousand million" is valid
    if not remainder:
        return coefficient * scale
    if remainder[0] in ("point", "comma"):
        return coefficient * scale + _parse_coefficient(remainder)
    if not coefficient.is_integer() or (tokens[0][0].isdigit() and remainder[0] in ("and", ",")):
        raise ValueError(f"{tokens} may be two numbers")
    return coefficient * scale + _parse_remainder(remainder, scale)


def _parse_remainder(tokens: list[str], scale: float) -> float:
    """Return the value of the `tokens` after `scale`. Raise ValueError if they may be another number."""
    if tokens[:2] == [",", "and"]:
        tokens = tokens[1:]
    needs_scale = tokens[0] == "," or tokens[0][0].isdigit()
    value = _parse_tokens(tokens[1:] if tokens[0] in ("and", ",") else tokens)
    if not 1 <= value < scale or (needs_scale and _SCALES.keys().isdisjoint(tokens)):
        raise ValueError(f"{tokens} cannot follow the scale {scale}")
    return value


def _parse_coefficient(tokens: list[str]) -> float:
    """Return the value of `tokens` that contain no scale."""
    text = " ".join(tokens)
    if text in ("a", "an"):
        return 1.0
    if fraction := _WORD_FRACTION_PATTERN.fullmatch(text):
        return _evaluate_fraction(fraction, _DENOMINATORS[fraction["denominator"].removesuffix("s")])
    if fraction := _DIGIT_FRACTION_PATTERN.fullmatch(text):
        return _evaluate_fraction(fraction, int(fraction["denominator"]))
    if decimal_match := re.fullmatch(r"(?:(.+) )?(?:point|comma) (.+)", text):
        integer = _parse_coefficient([decimal_match[1]]) if decimal_match[1] else 0
        return integer + float(f"0.{_parse_decimal_places(decimal_match[2])}")
    if re.fullmatch(rf"{CARDINAL_REGEX}(?: {CARDINAL_REGEX})?", text):
        return float(text2num(text, "en"))
    for style in _DIGIT_STYLES:
        if text and (literal := style.fullmatch(text)):
            return float(f"{re.sub(r'\D', '', literal['integer'])}.{literal['fraction'] or 0}")
    raise ValueError(f"{text!r} is not a number")


def _evaluate_fraction(fraction: re.Match[str], denominator: int) -> float:
    numerator = _parse_coefficient([fraction["numerator"] or "a"])
    if numerator >= denominator:
        raise ValueError(f"{fraction[0]!r} is not a proper fraction")
    integer = _parse_coefficient([fraction["integer"]]) if fraction["integer"] else 0
    return integer + numerator / denominator


def _parse_decimal_places(text: str) -> str:
    """Return the digits of the fractional part `text`, such as "oh five", "twenty five" or "25"."""
    if text.isdigit():
        return text
    values = [text2num(word, "en") for word in text.replace("oh", "zero").split()]
    return "".join(map(str, values)) if max(values) < 10 else str(text2num(text, "en"))
