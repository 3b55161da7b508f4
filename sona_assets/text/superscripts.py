"""Remove footnote marks, so that they do not merge with a number or word, and keep other superscripts."""

import re

# Readers enclose raised text in these noncharacters, which no document contains.
_START_MARKER, _END_MARKER = "\ufdd0", "\ufdd1"
SUPERSCRIPT_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_DIGIT_TRANSLATION = str.maketrans(SUPERSCRIPT_DIGITS + "⁺⁻−–", "0123456789+---")
_SUPERSCRIPT_PATTERN = re.compile(
    rf"{_START_MARKER}(?P<marked>[^{_END_MARKER}]*){_END_MARKER}|[⁺⁻]?[{SUPERSCRIPT_DIGITS}]+(?:,[{SUPERSCRIPT_DIGITS}]+)*"
    r"|(?<=[^\s\[])\[\^?\d{1,3}\]"
)
_FOOTNOTE_MARK_PATTERN = re.compile(r"(?:[\s,;*†‡§^()\[\]–-]|\d|\b(?:[a-z]|[ivx]{2,4})\b)*+")
# "R5m" is an amount of money, not a length.
_LENGTH_UNIT_PATTERN = re.compile(r"(?:(?:^|[\s(])[\d.,]*|/)(?:[kcdm]?m|ft)$")
_EXPONENT_PATTERN = re.compile(r"[-+]?(?:\d+(?:\.\d+)?|[knx])")
_SCIENTIFIC_BASE_PATTERN = re.compile(r"[x×] ?10$")
# The base of a power is 10, or one digit without a currency symbol. After any other number, a superscript is
# a footnote mark.
_POWER_BASE_PATTERN = re.compile(r"(?<!\d)(?<!\d[.,])(?:10|(?<![\w$£€])[2-9])$")
_DENOMINATOR_PATTERN = re.compile(r"[/⁄][\d₀-₉]")
_CONTEXT_LENGTH = 20


def mark_superscript(text: str) -> str:
    """Return `text` enclosed for `remove_footnote_marks`."""
    return f"{_START_MARKER}{text}{_END_MARKER}"


def remove_footnote_marks(text: str) -> tuple[str, list[str]]:
    """Return `text` without footnote marks, and each removed mark with the word before it."""
    removed_marks = []
    text = text.replace(_END_MARKER + _START_MARKER, "")

    def replace_superscript(match: re.Match[str]) -> str:
        superscript = match[0] if match["marked"] is None else match["marked"]
        mark = superscript.strip().translate(_DIGIT_TRANSLATION)
        prefix = text[max(0, match.start() - _CONTEXT_LENGTH) : match.start()]
        next_character = text[match.end() : match.end() + 1]
        trailing_space = " " if superscript[-1:].isspace() else ""
        if mark.isdigit() and _DENOMINATOR_PATTERN.match(text, match.end()):
            return f" {mark}"  # The numerator of a fraction.
        if _is_exponent(mark, prefix):
            return f"^{mark}{trailing_space}"
        if not mark or not _FOOTNOTE_MARK_PATTERN.fullmatch(mark):
            return superscript.replace(_START_MARKER, "")  # An ordinal's suffix, or words.
        if mark in ("2", "3") and _LENGTH_UNIT_PATTERN.search(prefix):
            return SUPERSCRIPT_DIGITS[int(mark)] + trailing_space
        if mark == "o" and prefix[-1:].isdigit():
            return "°" + trailing_space
        previous_word = "".join(prefix.rpartition(_END_MARKER)[2].split()[-1:])
        removed_marks.append(f"{previous_word}[{mark.strip('[^]')}]")
        return " " if next_character.isalnum() else trailing_space

    return _SUPERSCRIPT_PATTERN.sub(replace_superscript, text), removed_marks


def _is_exponent(mark: str, prefix: str) -> bool:
    """Return whether the superscript `mark` may be an exponent of the end of `prefix`."""
    if not _EXPONENT_PATTERN.fullmatch(mark):
        return False
    if mark[0] in "+-":
        return prefix[-1:].isalnum()
    is_power = mark != "1" and _POWER_BASE_PATTERN.search(prefix)
    return bool(is_power or _SCIENTIFIC_BASE_PATTERN.search(prefix))
