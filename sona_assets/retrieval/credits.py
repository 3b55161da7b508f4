"""Find the credits (attributions) around a quotation: `- Ada Quill, 2031`, `As President Quill said:`.

A credit consists only of one person's name, dates, reporting verbs, names of the event and connectives.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto

from sona_assets.retrieval.speaker_names import SpeakerNames
from sona_assets.retrieval.tokenization import Span, TokenizedText, find_spans
from sona_assets.text.dates import find_date
from sona_assets.text.lexicon import FUNCTION_WORDS, is_dictionary_word, is_proper_noun
from sona_assets.text.normalization import fold_text
from sona_assets.text.person_names import PARTICLES, TITLES

_MONTH_REGEX = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY_REGEX = r"\d\d?(?:st|nd|rd|th)?"
_YEAR_REGEX = r"(?:1[6-9]|20)\d\d"
_COUNTRY_REGEX = r"(?:south\ africa|the\ united\ states|the\ republic)"
_PHRASE_PATTERN = re.compile(
    rf"""(?ix) (?<![^\W\d])(?:
    (?P<LIFESPAN> (?<=\(){_YEAR_REGEX}\ ?-\ ?(?:{_YEAR_REGEX})?(?=\)) )
    | (?P<DATE> (?<!\d)(?:
        {_YEAR_REGEX}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.]{_YEAR_REGEX}
        | (?:{_DAY_REGEX}\ (?:of\ )?{_MONTH_REGEX}|{_MONTH_REGEX}\.?\ {_DAY_REGEX}(?!\d)
          |{_MONTH_REGEX}(?=\.?,?\ {_YEAR_REGEX}))(?:\.?,?\ {_YEAR_REGEX})?
        | {_YEAR_REGEX} | (?:mon|tues|wednes|thurs|fri|satur|sun)day(?:\ (?:morning|evening|night))?
    )(?![.,]?\d))
    | (?P<EVENT>
        (?:state[ -]of[ -]the[ -](?:nation|union)|opening\ of\ parliament)(?:\ address|\ speech)?
        | sona(?:\ address|\ speech)?(?=\d{{4}}|\b) | address | speech | parliament | congress | mps
        | the\ nation | source | quoted? | speaking | addressing
    )
    | (?P<VERB>
        said | says | told | tells | wrote | writes | stated | states | declare[ds] | announce[ds]
        | promise[ds] | pledge[ds] | vow(?:ed|s) | note[ds] | add(?:ed|s) | remarked | observed | explained
        | insisted | argued | warned | urged | claim(?:ed|s) | asserted | emphasi[sz]ed | stressed | continued
        | concluded | admitted | acknowledged | proclaimed | saying
        | put\ it | according\ to | (?:in\ the\ )?words\ of
    )
    | (?P<TITLE>
        (?:(?:south\ africa(?:n|'s)|sa|u\.?s\.?)\ )?(?:(?:former|then|late|ex)[ -])?
        president(?:\ of\ {_COUNTRY_REGEX}(?:\ of\ south\ africa)?)?
    )
    )(?![^\W\d])"""
)
_CONNECTIVES = frozenset({"a", "also", "as", "at", "by", "during", "from", "had", "has", "her", "his", "in"})
_CONNECTIVES |= {"of", "on", "once", "s", "that", "the", "to", "was"}
_MAX_CREDIT_TOKENS = 28
_MAX_NAME_TOKENS = 5
_MAX_CONSECUTIVE_CONNECTIVES = 3


class _Role(Enum):
    NAME = auto()
    TITLE = auto()
    PRONOUN = auto()
    VERB = auto()
    DATE = auto()
    LIFESPAN = auto()
    EVENT = auto()
    CONNECTIVE = auto()


@dataclass(frozen=True)
class Credit:
    """An attribution. It applies to the text after it if `is_leading`, and before it if `is_trailing`."""

    span: Span
    offsets: Span
    text: str
    name: str | None
    dates: tuple[str, ...]
    is_leading: bool
    is_trailing: bool

    def matches_date(self, said_on: str | None) -> bool:
        """Return whether every credited date describes `said_on`. An undated source confirms no date."""
        return all(said_on and _describes_day(text, date.fromisoformat(said_on)) for text in self.dates)


class CreditParser:
    def __init__(self, text: TokenizedText, speaker_names: SpeakerNames) -> None:
        self._text = text
        self._speaker_names = speaker_names
        self._roles = self._assign_roles()

    def find_credits(self) -> Iterator[Credit]:
        """Yield the longest non-overlapping credits, from left to right."""
        start = 0
        while start < len(self._text):
            spans = ((start, end) for end in reversed(self._list_candidate_ends(start)))
            if credit := next(filter(None, map(self.parse_credit, spans)), None):
                yield credit
            start = credit.span[1] if credit else start + 1

    def parse_credit(self, span: Span) -> Credit | None:
        """Return the credit that consists of exactly `span`, if its words and punctuation form one."""
        text = self._text
        start, end = span
        roles = self._roles[start:end]
        if not roles or self._splits_phrase(start) or self._splits_phrase(end):
            return None
        names = self._find_role_spans(span, _Role.NAME)
        is_reported = _Role.VERB in roles and not {_Role.NAME, _Role.TITLE, _Role.PRONOUN}.isdisjoint(roles)
        if not (self._is_reporting_clause(span) if is_reported else self._is_byline(span)):
            return None
        if names and not self._is_person(names[0], span, is_reported):
            return None
        is_leading = not text.is_sentence_boundary(end) or ":" in text.get_gap(end) or start == 0
        is_trailing = start > 0 and not (is_leading and text.is_sentence_boundary(start))
        name = text.get_text(names[0]) if names else None
        dates = tuple(map(text.get_text, self._find_role_spans(span, _Role.DATE)))
        return Credit(span, text.get_offsets(span), text.get_text(span), name, dates, is_leading, is_trailing)

    def _list_candidate_ends(self, start: int) -> list[int]:
        """Return the token indices at which a credit that begins at `start` could end."""
        ends = []
        name_count = connective_count = 0
        for index in range(start, min(len(self._text), start + _MAX_CREDIT_TOKENS)):
            role, previous_role = self._roles[index], self._roles[index - 1] if index > start else None
            is_set_off = not {",", "("}.isdisjoint(self._text.get_gap(index))
            name_count += role is _Role.NAME and (previous_role is not _Role.NAME or is_set_off)
            connective_count = connective_count + 1 if role is _Role.CONNECTIVE else 0
            if not role or name_count > 1 or connective_count > _MAX_CONSECUTIVE_CONNECTIVES:
                break
            is_deadline = role is _Role.DATE and self._text.keys[index - 1] in (b"by", b"to")
            if previous_role and (is_deadline or self._is_break(index)):
                break
            ends.append(index + 1)
        return ends

    def _assign_roles(self) -> list[_Role | None]:
        text = self._text
        phrases = _PHRASE_PATTERN.finditer(text.text)
        phrase = next(phrases, None)
        roles: list[_Role | None] = []
        for match in text.matches:
            while phrase and phrase.end() <= match.start():
                phrase = next(phrases, None)
            is_in_phrase = phrase and phrase.start() <= match.start() and match.end() <= phrase.end()
            role = _Role[str(phrase.lastgroup)] if phrase and is_in_phrase else self._classify_token(match)
            roles.append(role)
        return roles

    def _classify_token(self, match: re.Match[str]) -> _Role | None:
        token, word = match[0], match[0].lower()
        if len(token) == 1 and token.isupper() and match.string.startswith(".", match.end()):
            return _Role.NAME  # an initial
        if word in _CONNECTIVES:
            return _Role.CONNECTIVE
        if word in ("he", "she"):
            return _Role.PRONOUN
        if word in FUNCTION_WORDS or not word.isalpha():
            return None
        if word in self._speaker_names.name_words or word in PARTICLES or word in ("mrs", "ms", "miss"):
            return _Role.NAME
        if word in TITLES:
            return _Role.TITLE
        return _Role.NAME if token[0].isupper() else None

    def _is_break(self, index: int) -> bool:
        """Return whether a quotation mark or the end of a sentence precedes token `index`."""
        text = self._text
        if text.get_gap(index) == " ":
            return False
        if text.has_opening_quote(index) or text.has_closing_quote(index):
            return True
        is_inside_date = self._roles[index - 1 : index + 1] == [_Role.DATE] * 2  # as in "Feb. 9"
        return "\n" in text.get_gap(index) or (text.is_sentence_boundary(index) and not is_inside_date)

    def _splits_phrase(self, index: int) -> bool:
        is_inside = 0 < index < len(self._text) and self._text.get_gap(index) in ("", " ", "-", "'", ".")
        multi_token_roles = (_Role.NAME, _Role.DATE, _Role.EVENT)
        return is_inside and self._roles[index - 1] == self._roles[index] in multi_token_roles

    def _find_role_spans(self, span: Span, role: _Role) -> list[Span]:
        return find_spans(span, lambda index: self._roles[index] is role)

    def _is_reporting_clause(self, span: Span) -> bool:
        """Return whether `span`, which has a subject and a verb, is punctuated like a credit."""
        text = self._text
        start, end = span
        if ":" in text.get_text(span):
            return False
        if text.has_closing_quote(start) or text.has_opening_quote(end):
            return True
        is_delimited = text.is_sentence_boundary(end) or bool(text.get_gap(end).strip())
        if text.is_sentence_boundary(start):
            return is_delimited or self._roles[end - 1] is _Role.VERB or text.keys[end - 1] == b"that"
        # After a comma, a date or a prepositional phrase may still belong to the quoted sentence.
        has_subject_first = self._roles[start] not in (_Role.DATE, _Role.EVENT, _Role.CONNECTIVE)
        is_opened = has_subject_first or text.keys[start] in (b"the", b"as")
        return is_delimited and is_opened and bool(text.get_gap(start).strip())

    def _is_byline(self, span: Span) -> bool:
        """Return whether `span` has the words and punctuation of a credit without a reporting clause."""
        text = self._text
        start, end = span
        roles = self._roles[start:end]
        left_gap, right_gap = text.get_gap(start), text.get_gap(end)
        has_source = _Role.NAME in roles or _Role.EVENT in roles
        if not (has_source or _Role.DATE in roles) or _Role.VERB in roles or roles[-1] is _Role.CONNECTIVE:
            return False
        starts_sentence = text.is_sentence_boundary(start)
        # Such as a publisher.
        has_continuation = text.has_closing_quote(start) and right_gap.strip() in (",", "(")
        if not (text.is_sentence_boundary(end) or has_continuation) or ":" in right_gap:
            is_introduction = ":" in right_gap or " - " in right_gap or text.has_opening_quote(end)
            return starts_sentence and has_source and is_introduction
        if roles[0] is _Role.CONNECTIVE and not (has_source and text.keys[start] != b"to"):
            return False
        has_marker = " - " in f"{left_gap} " or "(" in left_gap or "[" in left_gap or "~" in left_gap
        if text.has_closing_quote(start):
            return True
        if _Role.NAME in roles:
            return starts_sentence or has_marker
        has_event_and_date = {_Role.EVENT, _Role.DATE} <= set(roles)
        return (starts_sentence and has_marker) or (has_event_and_date and (starts_sentence or has_marker))

    def _is_person(self, name_span: Span, credit_span: Span, is_reported: bool) -> bool:
        """Return whether the tokens in `name_span`, inside `credit_span`, are a person's name.

        An unknown name also requires a reporting verb (`is_reported`), a title, an adjacent quotation mark or
        the form of a byline.
        """
        text = self._text
        words = [word for word in text.tokens[slice(*name_span)] if word.lower() not in PARTICLES | TITLES]
        if not 0 < len(words) <= _MAX_NAME_TOKENS:
            return False
        if self._speaker_names.has_known_surname(text.get_text(name_span)):
            return all(map(self._is_given_name, words[:-1]))
        start, end = credit_span
        has_title = name_span[0] > start and self._roles[name_span[0] - 1] is _Role.TITLE
        is_beside_quote = text.has_closing_quote(start) or text.has_opening_quote(end)
        has_byline_form = "-" in text.get_gap(start) or _Role.DATE in self._roles[start:end]
        is_byline = text.is_sentence_boundary(start) and has_byline_form and len(words) > 1
        if not (is_reported or has_title or is_beside_quote or is_byline):
            return False
        has_given_name = len(words) > 1 and is_proper_noun(words[0]) and not is_dictionary_word(words[0])
        if has_given_name or (has_title and len(words) == 1):
            return all(map(self._is_given_name, words[:-1]))
        return (
            all(map(self._is_given_name, words)) if is_reported else not any(map(is_dictionary_word, words))
        )

    def _is_given_name(self, word: str) -> bool:
        if len(word) <= 2 or fold_text(word) in self._speaker_names.name_words:
            return True
        return not is_dictionary_word(word) or (len(word) <= 4 and is_proper_noun(word))


def find_credits(text: TokenizedText, speaker_names: SpeakerNames) -> Iterator[Credit]:
    return CreditParser(text, speaker_names).find_credits()


def _describes_day(text: str, day: date) -> bool:
    """Return whether each weekday, day, month and year in `text` is that of `day`."""
    if re.search(r"\d[-/.]\d", text):
        return day in find_date(text).values()
    words = [word[:3].title() for word in re.findall(r"(?i)\b(?!morning|evening|night)[a-z]{3,}", text)]
    numbers = map(int, re.findall(r"\d+", text))
    return set(words) <= {f"{day:%a}", f"{day:%b}"} and set(numbers) <= {day.day, day.year}
