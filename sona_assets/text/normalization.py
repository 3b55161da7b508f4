"""Decode and normalise text, identically for training and prediction.

Quotes, dashes, bullets and spaces are unified, because they identify the typist and not the speaker.
"""

import re
import unicodedata

from sona_assets.text.prefilter import map_matching_texts
from sona_assets.text.superscripts import SUPERSCRIPT_DIGITS, remove_footnote_marks

_TYPOGRAPHY_TRANSLATION = str.maketrans(
    dict.fromkeys("‘’‚‛´`′ʼ‹›", "'")
    | dict.fromkeys("“”„‟«»″", '"')
    | dict.fromkeys("‐‑‒–−", "-")
    | dict.fromkeys("—―", " - ")
    | dict.fromkeys("•◦▪■●‣·\uf0b7\uf0a7", "* ")
    | dict.fromkeys("\u00ad\u200b\u200c\u200e\u200f\u202a\u202c\u2060\u2068\u2069\ufeff¬", "")
    | dict.fromkeys(map(chr, [*range(32), 127, *range(0xD800, 0xE000)]), " ")
)
_ANSI_COLOUR_PATTERN = re.compile(r"\x1b\[[\d;]*m")
# NFKC would join the digit of "2½" to the numerator.
_MIXED_FRACTION_PATTERN = re.compile(r"(?<=[0-9])(?=[¼-¾⅐-⅞])")
_REPAIRS = [
    # A replacement character was an apostrophe if it is inside a word, and otherwise a bullet, dash or quote.
    (re.compile(r"(?<=\w)[?\ufffd](?=(?:s|t|re|ve|ll)\b)"), "'"),
    (re.compile(r"\ufffd"), " "),
    (re.compile(r"(?<=\w) \? (?=[a-z])"), " - "),
    (re.compile(r"(?<!\S)\?(?=[A-Za-z])"), '"'),
    (re.compile(r"-{2,}"), " - "),
    (re.compile(r"\.(?: ?\.){2,}"), "..."),
]
_LIST_MARK_PATTERN = re.compile(r"(?:(?:[*>]+|[-+] |\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)] ) ?)+(?=\S)")
_STAGE_DIRECTION_REGEX = r"(?i:applause|laughter|inaudible|interjections?|cheers|crosstalk|pdf)"
_ASIDE_PATTERN = re.compile(
    rf"\[(?:[^][]|\[[^][]{{0,40}}\]){{0,2000}}\]|\({_STAGE_DIRECTION_REGEX}\.?\)"
    r"|\(Translation of [^()]{0,80}\)"
)
# An editor's insertion, as in "[T]he" or "[we] dare not", is part of the sentence.
_INSERTION_PATTERN = re.compile(rf"\[(?!{_STAGE_DIRECTION_REGEX})([\w$']+(?: [\w']+)?)\]")
_STAGE_DIRECTION_PATTERN = re.compile(rf"[\[(]{_STAGE_DIRECTION_REGEX}\.?[\])]")
_BLANK_LINE_PATTERN = re.compile(r"\n[ \t\r]*\n")
_RETWEET_PATTERN = re.compile(r"(?i)^(?:RT:? @\w+:? ?)+")
_LINK_PATTERN = re.compile(r"(?i)\b(?:https?://|www\.|pic\.twitter\.com/)\S+")
_HANDLE_PATTERN = re.compile(r"(?<!\w)@\w+")
_NON_ALPHANUMERIC_PATTERN = re.compile(r"[\W_]+")
# `normalise_for_model` changes no text without a match.
_MAY_CHANGE_REGEX = r"[^ -~]|[?`\[(@/]|--|\. \.|  |www\.|^[^0-9A-Za-z\"]|^\w{1,4}[.)] | $"


def decode_bytes(data: bytes, charset: str | None = None) -> str:
    """Decode `data` with the first encoding in which it is valid.

    The order is that of a byte-order mark, `charset`, UTF-8, an HTML declaration, and cp1252.
    """
    from bs4.dammit import EncodingDetector, UnicodeDammit  # slow to import, and prediction decodes nothing

    declared_encoding = EncodingDetector.find_declared_encoding(data[:2_048], is_html=True)
    encodings = list(filter(None, [charset, "utf-8", declared_encoding, "windows-1252"]))
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or "" if data else ""


def normalise_text(text: str) -> str:
    """Return `text` on one line, with normalised typography."""
    # One repair can expose another, as in text that was mis-decoded twice.
    while _may_need_repair(text) and (repaired_text := _repair_typography(" ".join(text.split()))) != text:
        text = repaired_text
    return text.strip()


def fix_mojibake(text: str) -> str:
    """Return `text` with encoding errors such as "ZoÃ«" reversed."""
    if text.isascii():
        return text
    from ftfy import fix_encoding  # slow to import, and seldom needed

    return fix_encoding(text)


def split_list_mark(line: str) -> tuple[bool, str]:
    """Return whether normalised `line` starts with a bullet or list number, and `line` without it."""
    mark = _LIST_MARK_PATTERN.match(line)
    return (True, line[mark.end() :]) if mark else (False, line)


def normalise_for_model(text: str) -> str:
    text = split_list_mark(normalise_text(text))[1]
    if "[" in text or "(" in text:
        text = extract_asides(text)[0]
    if "@" in text:
        text = _HANDLE_PATTERN.sub("@user", _RETWEET_PATTERN.sub("", text))
    if "/" in text or "www." in text:
        text = _LINK_PATTERN.sub("weblink", text)
    return text


def normalise_all_for_model(texts: list[str]) -> list[str]:
    """Return `normalise_for_model` of each of `texts`. It is faster for a long list."""
    return map_matching_texts(normalise_for_model, _MAY_CHANGE_REGEX, texts)


def normalise_for_quotation(text: str) -> str:
    """Return `text` with one line per paragraph. Unlike `normalise_for_model`, keep every word and link."""
    paragraphs = map(normalise_text, _BLANK_LINE_PATTERN.split(text))
    text = "\n".join(split_list_mark(paragraph)[1] for paragraph in paragraphs)
    return _INSERTION_PATTERN.sub(r"\1", text) if "[" in text else text


def mask_stage_directions(text: str) -> str:
    """Replace each stage direction in `text`, such as "[Applause.]", with as many spaces."""
    return _STAGE_DIRECTION_PATTERN.sub(lambda match: " " * len(match[0]), text)


def remove_links(text: str) -> str:
    may_have_link = "@" in text or "/" in text or "www." in text
    return _HANDLE_PATTERN.sub(" ", _LINK_PATTERN.sub(" ", text)) if may_have_link else text


def remove_non_alphanumeric(text: str) -> str:
    return _NON_ALPHANUMERIC_PATTERN.sub("", text)


def fold_text(text: str) -> str:
    """Return `text` without case, accents, spaces and punctuation."""
    return remove_non_alphanumeric(unicodedata.normalize("NFKD", text).casefold())


def make_duplicate_key(text: str) -> str:
    """Return a key that ignores the case, spacing and punctuation of `text`, but not its accents."""
    return remove_non_alphanumeric(text.lower()) or text


def extract_asides(text: str) -> tuple[str, list[str]]:
    """Return `text` without its stage directions and editors' notes, and the list of those."""
    text = _INSERTION_PATTERN.sub(r"\1", text)
    asides = _ASIDE_PATTERN.findall(text)
    if asides:
        # Transcripts mark the interruption on both sides: "... [Applause.] ...".
        text = re.sub(r"(?:\.\.\.|-) ?\0 ?(?:\.\.\.|-)|\0", " ", _ASIDE_PATTERN.sub("\0", text))
    return " ".join(text.split()), asides


def _may_need_repair(text: str) -> bool:
    """Return False if `text` needs no repair. These tests are several times faster than a regex."""
    is_plain = text.isascii() and text.isprintable()
    return not is_plain or "?" in text or "`" in text or "--" in text or ". ." in text or "  " in text


def _repair_typography(text: str) -> str:
    text = _MIXED_FRACTION_PATTERN.sub(" ", _ANSI_COLOUR_PATTERN.sub("", text))
    repaired_text = text.replace("”¦", "...").translate(_TYPOGRAPHY_TRANSLATION)
    if not repaired_text.isascii():
        text = fix_mojibake(text)
        if not set(SUPERSCRIPT_DIGITS).isdisjoint(text):  # NFKC would turn "R530¹" into "R5301".
            text = remove_footnote_marks(text)[0]
        repaired_text = unicodedata.normalize(
            "NFKC", text.replace("”¦", "...").translate(_TYPOGRAPHY_TRANSLATION)
        )
    for pattern, replacement in _REPAIRS:
        repaired_text = pattern.sub(replacement, repaired_text)
    return " ".join(repaired_text.split())
