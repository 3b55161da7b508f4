"""Determine whether the clause at an offset is quoted, past or future."""

import re
from bisect import bisect_left
from enum import Enum, auto

from sona_assets.text.lexicon import get_pos_tag

_QUOTATION_MARK_PATTERN = re.compile(r"\"|(?<![^\s(])'(?=\w)|(?<=[^\ss])'(?!\w)")
_TENSE_MARKER_PATTERN = re.compile(
    r"""(?ix)
        (?P<future>\b(?:will|shall|must|should|(?:going|aims?|plans?|intends?)\ to
            |(?:am|is|are)\ \w+(?:ing|\ to))\b|'ll\b)
      | (?P<perfect>\b(?:has|have|be|been|is|are)\ (?:\w+\ )?\w+ed\b)
      | (?P<past>\b(?:was|were|had|did)\b|\bwould\b(?!\ like))
      | \b(?:we|I|he|she|they|it|which|who|that|government)\ (?:\w+ly\ |also\ |first\ )?(?=(?P<verb>\w+))
      | \b(?P<participle>\w+ed|held|made|begun|built)(?=\ (?:in|on|during)\ )"""
)
_RELATIVE_PRONOUN_PATTERN = re.compile(r"\b(?:that|which|who|where|when)\b")
_CLAUSE_LINK_PATTERN = re.compile(r";|\b(?:and|but|so|that|which|who)\b")
# The maximum number of characters from a phrase that opens a clause to the verb of that clause.
_MAX_FRONTED_DISTANCE = 100
_REPORTED_PROMISE_PATTERN = re.compile(r"(?i)\b(?:said|promised|pledged|undertook|announced|told|vowed)\b")


class Tense(Enum):
    FUTURE = auto()
    PAST = auto()
    EMBEDDED_PAST = auto()  # "we will repair the schools that were damaged"
    UNKNOWN = auto()


class QuotedSpans:
    """The parts of a sentence inside quotation marks. A quotation may start or end in another sentence."""

    def __init__(self, sentence: str) -> None:
        marks = [mark.start() for mark in _QUOTATION_MARK_PATTERN.finditer(sentence)]
        double_marks = [offset for offset in marks if sentence[offset] == '"']
        single_marks = [offset for offset in marks if sentence[offset] == "'"]
        if double_marks and double_marks[0] and sentence[double_marks[0] - 1] not in " ([:-":
            double_marks.insert(0, -1)  # the first mark closes a quotation
        is_balanced = len(single_marks) % 2 == 0  # else an apostrophe
        self._marks = [double_marks, single_marks if is_balanced else []]

    def __contains__(self, offset: int) -> bool:
        return any(bisect_left(marks, offset) % 2 for marks in self._marks)


class ClauseTenses:
    """The tense at each offset of a sentence, from the nearest verb before it, or else the first after it."""

    def __init__(self, sentence: str) -> None:
        self._sentence = sentence
        self._offsets: list[int] = []
        self._tenses: list[Tense] = []
        previous_end = 0
        for marker in _TENSE_MARKER_PATTERN.finditer(sentence):
            if tense := self._classify_marker(marker, previous_end):
                self._offsets.append(marker.start())
                self._tenses.append(tense)
                previous_end = marker.start()

    def get_tense(self, offset: int) -> Tense:
        if not self._tenses:
            return Tense.UNKNOWN
        index = bisect_left(self._offsets, offset)
        if index == 0 or (index < len(self._offsets) and self._opens_clause(offset, self._offsets[index])):
            return self._tenses[index]
        return self._tenses[index - 1]

    def _opens_clause(self, offset: int, verb_offset: int) -> bool:
        """Return whether the phrase at `offset` modifies the verb at `verb_offset`, as in "and by May we
        will".
        """
        if verb_offset - offset > _MAX_FRONTED_DISTANCE:
            return False
        starts_clause = self._sentence.endswith((", ", "; ", "and ", "but "), 0, offset)
        return starts_clause and not _CLAUSE_LINK_PATTERN.search(self._sentence, offset, verb_offset)

    def _classify_marker(self, marker: re.Match[str], previous_end: int) -> Tense | None:
        if marker["future"] or marker["perfect"]:
            return Tense.FUTURE if marker["future"] else Tense.UNKNOWN
        if marker["verb"] and get_pos_tag(marker["verb"]) not in ("VBD", "VBN"):
            return None
        previous = self._tenses[-1] if self._tenses else None
        if marker[0].lower() == "would" and previous is not Tense.PAST:
            return None  # a conditional, unless it follows "we said"
        if marker["participle"]:
            return Tense.PAST if previous is Tense.PAST else Tense.EMBEDDED_PAST
        is_relative = _RELATIVE_PRONOUN_PATTERN.search(marker.string, previous_end, marker.end())
        is_promise = _REPORTED_PROMISE_PATTERN.fullmatch(marker["verb"] or "")
        is_embedded = previous not in (None, Tense.PAST) and is_relative and not is_promise
        return Tense.EMBEDDED_PAST if is_embedded else Tense.PAST
