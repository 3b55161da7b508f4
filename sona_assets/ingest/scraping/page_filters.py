"""Classify a fetched page as an address, or as a related page such as a debate or a translation."""

import re
from dataclasses import dataclass

from sona_assets.formats.documents import ExtractedText, read_document
from sona_assets.formats.files import get_suffix
from sona_assets.ingest.bylines import extract_speaker_name
from sona_assets.ingest.known_addresses import KnownAddress
from sona_assets.ingest.scraping.http_client import Page
from sona_assets.ingest.speech_metadata import IncomingDocument
from sona_assets.text.lexicon import is_english
from sona_assets.text.person_names import OFFICES, parse_name
from sona_assets.text.segmentation.paragraph_types import (
    ADDRESS_TITLE_PATTERN,
    RELATED_TITLE_PATTERN,
    is_titled_as_address,
)
from sona_assets.text.segmentation.sentences import split_speech

# The page cache stores these statuses.
ADDRESS_STATUS = "an address"
RELATED_PAGE_STATUS = "a page about an address"
OTHER_PAGE_STATUS = "another kind of page"
TOO_SHORT_STATUS = "too short: a block page or a placeholder"
# The shortest address, de Klerk's, has 2,000 words.
_MIN_ADDRESS_WORDS = 1_000
# An address may announce its debate, but only a reply refers to the debate in the past or present tense.
_DEBATE_REPLY_PATTERN = re.compile(
    r"(?i)\bthis debate\b"
    r"|\b(?:thank|listened|participated|contributed|spoke|took part|reply|respond).{0,120}\bdebate\b"
)
_PRESIDENT_MENTION_PATTERN = re.compile(r"(?i)\b(?:the President(?:'s| said| has| announced)|Mr President,)")


@dataclass(frozen=True)
class CandidateLink:
    """A link that may lead to an address. `address` is the known address with this URL, or None."""

    url: str
    found_in: str
    address: KnownAddress | None = None
    label: str = ""
    context: str = ""

    @property
    def is_pdf(self) -> bool:
        return get_suffix(self.url) == ".pdf"

    @property
    def title(self) -> str:
        """`label`, or `context` if the label is only a word or two such as "Read more"."""
        return self.label if len(self.label.split()) > 2 else self.context or self.label

    @property
    def year(self) -> int | None:
        year = re.search(r"\b(?:19|20)\d\d\b", f"{self.label} {self.context}")
        return int(year[0]) if year else None


def parse_page(link: CandidateLink, page: Page) -> IncomingDocument:
    title = link.label if link.is_pdf else ""  # a PDF may have no title except the text of its link
    content = ExtractedText(link.url, read_document(link.url, page.utf8_body).text, title=title)
    return IncomingDocument(content, link.url, page.body, is_fetched=True)


def is_address_title(title: str) -> bool:
    return bool(ADDRESS_TITLE_PATTERN.search(title)) and not RELATED_TITLE_PATTERN.search(title)


def find_rejection_reason(titles: list[str], text: str, is_expected: bool = False) -> str | None:
    """Return why a page with `titles` and `text` is not an address, or None if it is one.

    `is_expected` means that an address is known to have been published at the page's URL.
    """
    address_titles = list(filter(ADDRESS_TITLE_PATTERN.search, titles))
    if any(map(RELATED_TITLE_PATTERN.search, address_titles or titles[:1])):
        return RELATED_PAGE_STATUS
    if len(text.split()) < _MIN_ADDRESS_WORDS:
        return TOO_SHORT_STATUS
    if not is_english(text):
        return "a translation"
    if is_expected:
        return None
    if not address_titles:
        return OTHER_PAGE_STATUS
    offices = set(parse_name(extract_speaker_name(titles, "", lambda name: False) or "").titles) & OFFICES
    if offices - {"president"} or not is_titled_as_address(titles):
        return RELATED_PAGE_STATUS
    sentences = split_speech(text)
    if not any(sentence.kind == "salutation" for sentence in sentences[:40]):
        return "not spoken to Parliament"
    first_texts = [sentence.text for sentence in sentences if sentence.kind == "body"][:12]
    is_reply = any(map(_DEBATE_REPLY_PATTERN.search, first_texts))
    if is_reply or len(_PRESIDENT_MENTION_PATTERN.findall(text)) > 3:
        return "part of the debate"
    return None
