"""Separate a claim's content from the speaker and year that it names: "In 2031, Quill promised a ferry"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from sona_assets.retrieval.credits import Credit, find_credits
from sona_assets.retrieval.speaker_names import SpeakerNames
from sona_assets.retrieval.tokenization import Span, TokenizedText, mask_offsets
from sona_assets.text.lexicon import FUNCTION_WORDS, is_dictionary_word
from sona_assets.text.normalization import fold_text
from sona_assets.text.person_names import PARTICLES, TITLES

# A longer text is a passage, whose names and years are content.
_MAX_CLAIM_CHARACTERS = 600
_YEAR_PATTERN = re.compile(r"(?<!\d)(?:1[6-9]|20)\d\d(?!\d)")
# A name after one of these words is the topic of the claim, and not its speaker.
_TOPIC_MARKERS = frozenset(b"about against at for like of on says than to with".split())
_EVENT_WORDS = frozenset({b"address", b"sona", b"speech", b"state"})


@dataclass(frozen=True)
class Claim:
    """The `content` of a claim, with the `speakers` and the `year` that it names.

    `name_term` and `year_term` are set if the name or year may instead be the topic. `unstored_year` dates
    the claim to a year without a speech. `is_report` is true if the claim says what a person said or did.
    """

    content: str
    speakers: Sequence[str] = ()
    year: int | None = None
    name_term: str | None = None
    year_term: str | None = None
    unstored_year: int | None = None
    is_report: bool = False

    def list_notes(self) -> list[str]:
        """Return sentences that describe the filters of this claim."""
        speakers = " or ".join(self.speakers)
        phrases = [f"by{' or about' * bool(self.name_term)} {speakers}"] if speakers else []
        if self.year:
            phrases.append(
                f"from {self.year}" + f" or {self.year + 1}, or about {self.year}," * bool(self.year_term)
            )
        notes = [f"Only sentences {' and '.join(phrases)} were ranked."] if phrases else []
        if self.unstored_year:
            notes.append(
                f"No speech {f'by {speakers} ' * bool(speakers)}from {self.unstored_year} is stored."
            )
        return notes


class ClaimParser:
    def __init__(
        self, names: SpeakerNames, years_by_speaker: Mapping[str, set[int]], ambiguous_names: set[str]
    ) -> None:
        """`ambiguous_names` are lower-case words that denote a speaker only in a reporting clause."""
        self._names = names
        self._years_by_speaker = years_by_speaker
        self._ambiguous_names = ambiguous_names

    def parse_claim(self, text: str, find_speaker: bool = True, find_year: bool = True) -> Claim:
        """Parse the normalised `text`. Without `find_speaker` or `find_year`, names or years are content."""
        if len(text) > _MAX_CLAIM_CHARACTERS:
            return Claim(text)
        tokens = TokenizedText(text)
        credit = next(find_credits(tokens, self._names), None)
        speakers = self._resolve_name(credit.name) if credit and credit.name and find_speaker else []
        # The name of anyone else, as in "The auditor Ada Reed said", is content.
        is_speaker_credit = bool(credit and (speakers or not credit.name))
        masked_offsets = [credit.offsets] if credit and is_speaker_credit else []
        name_term, is_report = None, bool(credit)
        if find_speaker and not speakers and (name_span := self._find_subject_span(tokens)):
            speakers = self._resolve_name(tokens.get_text(name_span))
            name_term = tokens.tokens[name_span[1] - 1]
            start, end = _extend_name_span(tokens, name_span)
            masked_offsets.append(tokens.get_offsets((start, end)))
            is_report |= start == 0

        years = (self._years_by_speaker[speaker] for speaker in speakers or self._years_by_speaker)
        stored_years = set().union(*years)
        year = year_term = unstored_year = None
        for index, is_delivery_year in _find_years(tokens, credit if is_speaker_credit else None):
            if not find_year or year:
                break
            if (value := int(tokens.tokens[index])) in stored_years:
                year, year_term = value, None if is_delivery_year else str(value)
                masked_offsets.append(tokens.get_offsets((index, index + 1)))
            elif is_delivery_year and is_report:
                unstored_year = value

        content = " ".join(mask_offsets(text, masked_offsets).split())
        if FUNCTION_WORDS.issuperset(map(str.lower, TokenizedText(content).tokens)):
            return Claim(text)
        return Claim(content, speakers, year, name_term, year_term, unstored_year, is_report)

    def _resolve_name(self, name: str) -> list[str]:
        return [speaker for speaker in self._years_by_speaker if self._names.is_name_of(name, speaker)]

    def _find_subject_span(self, text: TokenizedText) -> Span | None:
        """Return the token span of the only speaker's name in `text`, or else of the one that starts it."""
        spans = list(self._find_name_spans(text))
        if len(spans) > 1:
            start, end = _extend_name_span(text, spans[0])
            return spans[0] if start == 0 and text.keys[end] not in (b"and", b"or") else None
        return next(iter(spans), None)

    def _find_name_spans(self, text: TokenizedText) -> Iterator[Span]:
        """Yield the token span of each speaker's name in `text` that is not clearly a topic."""
        for end, token in enumerate(text.tokens, start=1):
            if fold_text(token) not in self._names.name_words or token.lower() in self._ambiguous_names:
                continue
            start = end - 1
            while start and self._continues_name(text, start - 1):
                start -= 1
            name = text.get_text((start, end))
            previous_index = _extend_name_span(text, (start, end))[0] - 1
            is_topic = previous_index >= 0 and text.keys[previous_index] in _TOPIC_MARKERS
            following = text.tokens[end] if end < len(text) and text.get_gap(end) in (" ", "-") else ""
            # As in "Quill Day". In a headline, every word has a capital.
            is_in_longer_name = following.istitle() and not text.text.istitle()
            if is_topic or is_in_longer_name or not self._names.has_known_surname(name):
                continue
            if self._resolve_name(name):
                yield start, end

    def _continues_name(self, text: TokenizedText, index: int) -> bool:
        """Return whether token `index` of `text` is part of the name that follows it."""
        token = text.tokens[index]
        if text.get_gap(index + 1) not in (" ", "-", ".", ". "):
            return False
        if fold_text(token) in self._names.name_words or token.lower() in PARTICLES:
            return True
        return token.istitle() and (len(token) == 1 or not is_dictionary_word(token))


def _extend_name_span(text: TokenizedText, span: Span) -> Span:
    """Return the name `span` with the titles before it and the possessive ending after it."""
    start, end = span
    while start and (text.tokens[start - 1].lower() in TITLES or text.keys[start - 1] == b"former"):
        start -= 1
    return start, end + (text.keys[end : end + 1] == [b"s"])


def _find_years(text: TokenizedText, credit: Credit | None) -> Iterator[tuple[int, bool]]:
    """Yield the token index of each year that may date the speech, and whether it certainly does."""
    # In "Quill said that in 2031, ...", the year belongs to the reported clause.
    credit_span = credit.span if credit else (0, 0)
    credit_indices = list(takewhile(lambda index: text.keys[index] != b"that", range(*credit_span)))
    for index, token in enumerate(text.tokens):
        if _YEAR_PATTERN.fullmatch(token):
            is_delivery_year = index in credit_indices or _is_delivery_year(text, index)
            if is_delivery_year or text.keys[index - 1] in (b"in", b"during"):
                yield index, is_delivery_year


def _is_delivery_year(text: TokenizedText, index: int) -> bool:
    """Return whether the year at token `index` dates a speech, as in "his 2031 address" or "ferry 2031"."""
    previous, following = text.keys[max(0, index - 1) : index], text.keys[index + 1 : index + 2]
    if not _EVENT_WORDS.isdisjoint([*previous, *following]):
        return True
    is_keyword_query = FUNCTION_WORDS.isdisjoint(map(str.lower, text.tokens))
    is_in_name = any(token.istitle() for token in text.tokens[index + 1 : index + 2]) and index > 0
    return is_keyword_query and not is_in_name
