"""Parse candidate speaker labels such as `NAME:`, and grade how strongly each indicates a speaker."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

from sona_assets.package_data import read_reference_words
from sona_assets.text.lexicon import OTHER_LANGUAGES_REGEX, is_dictionary_word, is_proper_noun
from sona_assets.text.person_names import (
    OFFICES,
    PARTICLES,
    TITLES,
    fold_text,
    is_full_name,
    is_honorific,
    may_be_surname,
    parse_name,
)

type Delimiter = Literal["chat", "colon", "dash", "line", "none", "period"]

_TIME_REGEX = r"\d{1,2}[:.]\d\d(?:[:.]\d+){0,2}(?: ?[AaPp]\.? ?[Mm]\.?)?"
_DAY_REGEX = r"\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4}\.?"
# iPhone writes "[day, time] ", Android "day, time - ", and a copied message has the time first.
CHAT_TIMESTAMP_PATTERN = re.compile(
    rf"\[?(?:({_DAY_REGEX}),? (?:\w{{1,4}} )?{_TIME_REGEX}|{_TIME_REGEX}, ({_DAY_REGEX}))(?:\]| -) "
)
_CHAT_SENDER_PATTERN = re.compile(r'~? ?([^:"]{1,60}):(?: |$)')
_CLOCK_REGEX = rf"[\[(]?{_TIME_REGEX}[\])]?"
_NAME_REGEX = r"(?P<name>(?:'n )?[^\W\d_][\w .,'&-]{0,120}?)"
_ASIDE_REGEX = r"(?: ?\([^()]{1,120}\)| ?\[[^][]{1,120}\])"
_LABEL_PATTERNS: dict[Delimiter, re.Pattern[str]] = {
    # An upper-case name before a dash or a period, as in the Congressional Record.
    "dash": re.compile(
        r"(?P<name>(?:[A-Z][a-z]+\.? ){0,2}(?:[A-Z]\.? ){0,3}(?![IVX]+\b)(?:Ma?c)?[A-Z'-]{3,}"
        r"(?: [A-Z'-]{2,}){0,5}|Q)(?: of(?: [A-Z][a-z]+){1,2}| pro tempore)?"
        rf"(?P<aside>{_ASIDE_REGEX}?)(?:(?: -(?![A-Z ,&-]+:)|(?<=^Q)) (?=\W?[A-Z])|\. (?![a-z])|(?=\.\.\. ))"
    ),
    # A whole line with a timestamp, or with a constituency and a party.
    "line": re.compile(rf"{_NAME_REGEX}(?P<aside> {_CLOCK_REGEX}|{_ASIDE_REGEX}{{2,3}})$"),
    "colon": re.compile(
        rf"(?:{_CLOCK_REGEX} )?\**{_NAME_REGEX}(?P<aside>{_ASIDE_REGEX}{{0,3}})(?: {_CLOCK_REGEX})?"
        rf"\** ?:\**(?: {_CLOCK_REGEX}(?=$|(?<=[\])]) ))?(?: |$)"
    ),
    # The American Presidency Project's convention.
    "period": re.compile(
        r"(?P<name>Audience [Mm]embers?|The (?:Vice )?President|The Speaker"
        r"|Speaker of the House(?: [A-Z][\w.]+){0,3}"
        r"|[A-Z]\w+\.?(?: [A-Z]\.| [A-Z][\w'-]+){0,3} [A-Z][\w'-]+)(?P<aside>)\. "
    ),
}
_BARE_NAME_PATTERN = re.compile(r"[^\W\d_][\w .'-]{1,60}\w")
CROWD_PATTERN = re.compile(
    r"(?i)(?:an? |the |some |several )?(?:audience(?: members?)?|crowd|heckler|interjections?|voices?"
    r"|(?:unidentified|unknown)\b.*)|(?:an|some) hon(?:\.|ourable)? members?"
    r"|(?-i:HON\.? MEMBERS?|(?:'n )?AGB (?:LID|LEDE))"
)
HEAD_OF_STATE_PATTERN = re.compile(r"(?i)(?:the )?(?:acting |state )?president(?: of (?!the senate).*)?")
_ROLE_PATTERN = re.compile(
    r"(?i)speaker[ _]?\d+|q|a|question|answer|journalist|reporter|interviewer|moderator|host"
)
_OFFICE_PATTERN = re.compile(
    rf"(?i)(?:{'|'.join(sorted(OFFICES))}|chair(?:person|man|woman)?|voorsitter|whip|leader|officer|clerk"
    r"|chancellor|\bmec)\b"
)
# A date header, or Hansard's marker of a change of language.
_NON_NAME_PATTERN = re.compile(rf"(?i).*\b\d{{4}}\b.*|english|{OTHER_LANGUAGES_REGEX}")
_CONNECTIVES = PARTICLES | {"of", "the", "and", "in", "for", "on", "to", "n", "member", "members", ""}
_HONORIFICS = {"mr", "madam", "madame", "hon", "honourable", "honorable", "his", "her", "comrade"}
_ADDRESS_WORDS = read_reference_words("address_words")


class Evidence(IntEnum):
    """The strength of the evidence, from a label's name alone, that the label starts a speaker's turn."""

    VOCATIVE = 0  # "Madam Speaker"
    WORD = 1  # "Note", or any name before a lower-case word or a quotation
    NAME = 2  # "Eskom", "Noor", "Journalist"
    FULL_NAME = 3  # "Ivo Lune"
    PERSON = 4  # "Mr Lune", "IVO LUNE", "The Speaker"
    CONCLUSIVE = 5  # "Mr I LUNE", "The SPEAKER", "Audience member"


class Label(NamedTuple):
    """A speaker label that ends at offset `end` of its paragraph.

    `day` is set only in a chat. A chat's system notice has an empty `name`.
    """

    name: str
    end: int
    delimiter: Delimiter
    evidence: Evidence
    aside: str = ""
    day: str = ""

    @property
    def office_holder(self) -> str:
        """The name in parentheses after an office, as in "The CHAIRPERSON (Mr I Lune)"; otherwise empty."""
        is_office = self.name[:4].lower() == "the " or not parse_name(self.name).surname
        return self.aside[1:].partition(")")[0] if is_office else ""


def parse_label(paragraph: str) -> Label | None:
    """Return the candidate label that opens `paragraph`. `find_turns` decides whether it starts a turn."""
    if timestamp := CHAT_TIMESTAMP_PATTERN.match(paragraph):
        sender = _CHAT_SENDER_PATTERN.match(paragraph, timestamp.end())
        name, end = (sender[1], sender.end()) if sender else ("", timestamp.end())
        return Label(name, end, "chat", Evidence.CONCLUSIVE, day=timestamp[1] or timestamp[2])
    is_upper_case = paragraph[:200].isupper()
    for delimiter, pattern in _LABEL_PATTERNS.items():
        if delimiter in ("colon", "line") and ":" not in paragraph[:300] and not paragraph.endswith(")"):
            continue
        match = pattern.match(paragraph)
        if not match or not _is_name_shaped(name := match["name"].strip()):
            continue
        evidence = _grade_name(name)
        first_character = paragraph[match.end() : match.end() + 1]
        if evidence < Evidence.CONCLUSIVE and (first_character.islower() or first_character == '"'):
            evidence = min(evidence, Evidence.WORD)
        elif is_upper_case and name.isupper() and not HEAD_OF_STATE_PATTERN.fullmatch(name):
            # In upper-case text, an upper-case name adds no evidence.
            evidence = min(evidence, Evidence.FULL_NAME)
        elif evidence == Evidence.PERSON and delimiter == "colon" and " of " in name and not match["aside"]:
            evidence = Evidence.FULL_NAME  # "The Minister of Ports:" may be a subheading.
        if delimiter == "period" and evidence < Evidence.PERSON:
            continue
        if delimiter != "dash" or not is_upper_case:
            return Label(name, match.end(), delimiter, evidence, match["aside"].strip())
    return None


def parse_bare_label(paragraph: str) -> Label | None:
    """Return a candidate label if `paragraph` is only a name, like the first cell of a table row."""
    if not _BARE_NAME_PATTERN.fullmatch(paragraph) or not _is_name_shaped(paragraph):
        return None
    evidence = min(_grade_name(paragraph), Evidence.FULL_NAME)
    return Label(paragraph, len(paragraph), "none", evidence) if evidence >= Evidence.NAME else None


def is_role(name: str) -> bool:
    """Return whether `name` is an anonymous participant, such as "Q" or "Speaker 2"."""
    return bool(_ROLE_PATTERN.fullmatch(name))


def mentions_office(name: str) -> bool:
    return bool(_OFFICE_PATTERN.search(name))


def _is_name_shaped(name: str) -> bool:
    words = name.split()
    is_capitalised = all(not word[0].islower() or fold_text(word) in _CONNECTIVES for word in words)
    is_short = (is_capitalised and len(words) <= 18) or (name.islower() and len(words) <= 3)
    return is_short and not _NON_NAME_PATTERN.fullmatch(name)


@lru_cache(maxsize=10_000)
def _grade_name(name: str) -> Evidence:
    words = name.split()
    keys = list(map(fold_text, words))
    parsed_name = parse_name(name)
    if CROWD_PATTERN.fullmatch(name):
        return Evidence.CONCLUSIVE
    if is_role(name) or name.lower() in OFFICES:
        return Evidence.NAME
    is_upper_case = sum(map(str.isupper, words[-1])) > max(1, len(words[-1]) / 2)
    if keys[0] in ("the", "die") and mentions_office(name):
        is_conclusive = words[1].isupper() or HEAD_OF_STATE_PATTERN.fullmatch(name)
        return Evidence.CONCLUSIVE if is_conclusive else Evidence.PERSON
    is_greeting = keys[0] in ("fellow", "dear", "ladies") or keys[-1] in _ADDRESS_WORDS - TITLES
    if is_greeting or (keys[0] in _HONORIFICS and keys[-1] in TITLES and not parsed_name.surname):
        return Evidence.VOCATIVE
    has_honorific = bool(parsed_name.titles) and is_honorific(parsed_name.titles[-1])
    has_initials = any(len(key) == 1 for key in keys[1:-1])
    has_surname = bool(parsed_name.surname) and (
        may_be_surname(words[-1]) or (has_honorific and not parsed_name.given)
    )
    if is_upper_case and parsed_name.surname and not name.isupper() and (parsed_name.titles or has_initials):
        return Evidence.CONCLUSIVE
    if parsed_name.titles and has_surname and (has_honorific or not is_dictionary_word(words[-1])):
        return Evidence.CONCLUSIVE if name.isupper() or (has_honorific and has_initials) else Evidence.PERSON
    if is_full_name(words) and has_surname and (len(words) == 2 or not is_dictionary_word(words[-1])):
        return Evidence.PERSON if name.isupper() and not is_dictionary_word(words[-1]) else Evidence.FULL_NAME
    is_short_name = len(words) == 1 and is_proper_noun(name) and may_be_surname(name)
    is_name = is_short_name or bool(parsed_name.titles) or not all(map(is_dictionary_word, words))
    return Evidence.NAME if is_name and not name.islower() else Evidence.WORD
