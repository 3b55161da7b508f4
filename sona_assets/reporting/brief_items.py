"""The items of a brief, and the names of its sections."""

import textwrap
from dataclasses import dataclass, field
from functools import cached_property

ANNOUNCEMENTS = "Announcements"
PROMISED_AGAIN = "Promised again"
DEADLINE_PASSED = "Deadline passed"
KEY_FIGURES = "Key figures"
SAID_BEFORE = "Said before"
OVERVIEW = "Overview"
TOPIC_SECTIONS = ("More attention", "Less attention")
TERM_SECTIONS = ("New words", "Rising words", "Gone words")
SECTIONS = (
    *(ANNOUNCEMENTS, PROMISED_AGAIN, DEADLINE_PASSED, KEY_FIGURES),
    *(*TOPIC_SECTIONS, *TERM_SECTIONS, SAID_BEFORE, OVERVIEW),
)

_MAX_QUOTE_LENGTH = 420


@dataclass(frozen=True)
class Quote:
    """A sentence or an excerpt of it. `note` explains a reference to an earlier sentence."""

    sentence_id: str
    text: str
    label: str = ""
    note: str = ""

    @property
    def display_text(self) -> str:
        return shorten_quotation(self.text)

    def __str__(self) -> str:
        parts = [self.label and f"{self.label}:", f'"{self.display_text}"', self.note and f"[{self.note}]"]
        return " ".join(filter(None, parts))


@dataclass(frozen=True)
class BriefItem:
    """One entry of a section. Pages highlight `terms` in any inflection, and `literals` only verbatim.

    An item that `is_minor` is in its section's whole list, but not in a brief of the default length.
    """

    section: str
    summary: str
    quotes: list[Quote] = field(default_factory=list)
    sentence_ids: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)
    literals: list[str] = field(default_factory=list)
    news_score: float = 0.0
    is_minor: bool = False

    @cached_property
    def text(self) -> str:
        return " ".join(filter(None, [self.summary, *map(str, self.quotes)]))

    @cached_property
    def word_count(self) -> int:
        """The number of words in `text`, and one for the item's bullet or number."""
        return len(self.text.split()) + 1

    @property
    def evidence_ids(self) -> list[str]:
        return list(dict.fromkeys([*(quote.sentence_id for quote in self.quotes), *self.sentence_ids]))


def shorten_quotation(text: str) -> str:
    if len(text) <= _MAX_QUOTE_LENGTH:
        return " ".join(text.split())
    return textwrap.shorten(text, _MAX_QUOTE_LENGTH, placeholder=" ...", break_on_hyphens=False)
