"""Classify paragraphs as prose, titles, salutations, headings, footers or other speakers' turns."""

import re
from collections.abc import Iterator

from sona_assets.package_data import read_reference_words
from sona_assets.text.dates import find_date, is_dateline
from sona_assets.text.lexicon import OTHER_LANGUAGES_REGEX, is_finite_verb
from sona_assets.text.normalization import extract_asides, split_list_mark
from sona_assets.text.segmentation.boilerplate import FIRST_PERSON_PATTERN, classify_clerk_line
from sona_assets.text.segmentation.speaker_labels import CHAT_TIMESTAMP_PATTERN, Evidence, parse_label
from sona_assets.text.segmentation.speaker_turns import find_turns

ADDRESS_TITLE_PATTERN = re.compile(r"(?i)state.of.the.(?:nation|union)|opening.of.parliament|\bsona(?![a-z])")
RELATED_TITLE_PATTERN = re.compile(
    r"(?i)\b(?:debate|reply|replies|response|responds?|reaction|highlights?|fast facts|statement|briefing|"
    rf"advisory|accreditation|summary|in numbers|key messages|{OTHER_LANGUAGES_REGEX})\b"
)
# "Post State of the Nation Address breakfast", "... unpacks the State of the Nation Address"
_ADDRESS_MENTION_PATTERN = re.compile(
    r"\b(?:(?i:post|pre|youth|mock|alternative|for|on|about|ahead of|after)"
    r"|(?!delivers|the|his|her|s\b)[a-z]+)"
    rf"[ -](?:the )?(?:\d{{4}} )?(?i:{ADDRESS_TITLE_PATTERN.pattern.removeprefix('(?i)')})"
)
SPEECH_TYPE_REGEX = (
    "address|speech|sona|remarks|statement|lecture|keynote|eulogy|tribute|toast|oration|message|"
    "reply|response|debate|vote|transcript|interview"
)
_CLAUSE_PATTERN = re.compile(
    r"(?i)\b(?:i|we|us|it|you|they|he|she|this|is|are|was|were|has|have|had|will|shall|must|"
    r"let|can|should|would|said|thank)\b(?!\.\w)"
)
_TITLE_KEYWORD_PATTERN = re.compile(
    rf"(?i)\b(?:{SPEECH_TYPE_REGEX})\b|^(?:issued by|speaker|venue|title|by)\b:? (?!of|and)"
)

PROSE_KINDS = ("body", "list_item")
_FORMS_OF_ADDRESS = read_reference_words("address_words")
_SALUTATION_WORDS = frozenset(
    "and the of our all as well other your their in to former special invited traditional "  # noqa: SIM905
    "religious political parties judiciary diplomatic corps present local government national "
    "provinces provincial legislatures institutions organisations faith based dear my de van "
    "house senate assembly congress parliament south africans americans council".split()
)
_GREETING_PATTERN = re.compile(r"(?i)(?:good (?:evening|morning|afternoon)|dumelang|sanibonani|molweni)\b")
_FOOTER_PATTERN = re.compile(
    r"(?i)#GovZAUpdates|\W*ends\W*$|(?:issued by|more from|more on|enquiries|notes? to editors)(?:$|:)"
    r"|share this page|for (?:media |further )?enquiries"
)
_OFFICE_LABEL_PATTERN = re.compile(r"The [A-Z]{4}")


def count_title_lines(paragraphs: list[str]) -> int:
    """Return the number of leading `paragraphs` up to the last title line before any prose."""
    count = 0
    for index, text in enumerate(paragraphs[:30]):
        word_count = len(text.split())
        is_turn = CHAT_TIMESTAMP_PATTERN.match(text) or (parse_label(text) and text.endswith(("!", "?")))
        is_sentence = text.endswith(".") and word_count > 6
        has_keyword = _TITLE_KEYWORD_PATTERN.search(text) and not text.endswith(tuple(".,;:!?]"))
        # A title may quote a slogan, but it does not start with one.
        unquoted_text = re.split(r': |"| - ', text)[0] if has_keyword else text
        if len(text) > 300 or (word_count > 5 and _CLAUSE_PATTERN.search(unquoted_text)) or is_turn:
            break
        if has_keyword or ADDRESS_TITLE_PATTERN.search(text) or (find_date(text) and not is_sentence):
            count = index + 1
        elif is_sentence:
            break
    return count


def is_titled_as_address(titles: list[str]) -> bool:
    """Return whether `titles` name a State of the Nation Address itself, and not a text about one."""
    lines = [t for t in titles if ADDRESS_TITLE_PATTERN.search(t) and "of the union" not in t.lower()]
    is_related = any(map(RELATED_TITLE_PATTERN.search, lines))
    return not is_related and not all(map(_ADDRESS_MENTION_PATTERN.search, lines))


def is_untitled(titles: list[str]) -> bool:
    return all(is_dateline(line) or re.match(r"(?i)issued by|venue", line) for line in titles)


def classify_paragraphs(paragraphs: list[str], speaker: str | None) -> Iterator[tuple[str, str]]:
    """Yield the kind and text of each of `paragraphs`. A label of `speaker` is yielded separately."""
    start = len(find_title_lines(paragraphs))
    end = max(start, _find_footer_start(paragraphs))
    yield from (("title", paragraph) for paragraph in paragraphs[:start])
    body = paragraphs[start:end]
    is_opening = True
    in_list = False
    for index, (paragraph, turn) in enumerate(zip(body, find_turns(body, speaker), strict=True)):
        if turn.label and turn.is_main_speaker:
            yield "stage_direction", paragraph[: turn.label.end].strip()
            paragraph = paragraph[turn.label.end :]
        has_list_marker, text = split_list_mark(paragraph)
        if not turn.is_main_speaker:
            kind, text = "other_speaker", paragraph
        elif _FOOTER_PATTERN.match(text) and not _CLAUSE_PATTERN.search(text):
            kind = "footer"
        elif has_list_marker:
            kind = "list_item"
        elif is_salutation(text) or (is_opening and _is_opening_salutation(text, bool(turn.label))):
            kind = "salutation"
        elif in_list and (text[:1].islower() or re.search(r";(?: and,?)?$", text[-7:])):
            kind = "list_item"
        elif not turn.label and _is_heading(text, body[index - 1], body[index + 1 : index + 2]):
            kind = "heading"
        else:
            kind = "body"
        is_opening = is_opening and kind != "body"
        in_list = text.endswith(":") or kind == "list_item"
        yield kind, text
    yield from (("footer", paragraph) for paragraph in paragraphs[end:])


def find_title_lines(paragraphs: list[str]) -> list[str]:
    """Return the `paragraphs` above the speech, which may give its date and speaker."""
    has_opening = False
    for index, paragraph in enumerate(paragraphs[:200]):
        # Hansard opens with the clerk's account, in which nobody says "I" or "we".
        label = parse_label(paragraph)
        is_conclusive = label and label.evidence == Evidence.CONCLUSIVE
        if is_conclusive and (has_opening or _OFFICE_LABEL_PATTERN.match(paragraph)):
            return paragraphs[:index]
        has_opening = has_opening or classify_clerk_line(paragraph) == "opening"
        if FIRST_PERSON_PATTERN.search(paragraph) or (label and paragraph.endswith((".", "!", "?"))):
            break
    return paragraphs[: count_title_lines(paragraphs)]


def is_salutation(text: str) -> bool:
    words = re.findall(r"[^\W\d]+", text)
    if _CLAUSE_PATTERN.search(text) or not words:
        return False
    if _GREETING_PATTERN.match(text):
        return True
    is_name_list = any(word.lower() in _FORMS_OF_ADDRESS for word in words) and all(
        word[0].isupper() or word in _FORMS_OF_ADDRESS or word in _SALUTATION_WORDS for word in words
    )
    # In title case, capitalisation does not identify names.
    return is_name_list and not ((text.isupper() or text.istitle()) and _is_statement(text))


def _is_opening_salutation(text: str, is_labelled: bool) -> bool:
    """Return whether `text`, which precedes the first prose, has no clause and so is a salutation."""
    text = extract_asides(text)[0]
    words = re.findall(r"\w+", text.lower())
    has_address_words = sum(word in _FORMS_OF_ADDRESS for word in words) > 0.15 * len(words)
    is_unterminated = not text.endswith((".", "!", "?")) and len(words) < 40 and not is_labelled
    return (is_unterminated or has_address_words) and not (
        _CLAUSE_PATTERN.search(text) or _is_statement(text)
    )


def _is_statement(text: str) -> bool:
    if not text.endswith((".", "!", "?")):
        return False
    words = set(re.findall(r"[^\W\d]+", text.lower())) - _FORMS_OF_ADDRESS - _SALUTATION_WORDS
    return len(text.split()) > 3 and any(is_finite_verb(word) or word.endswith("ed") for word in words)


def _is_heading(text: str, previous: str, following: list[str]) -> bool:
    if not text[-1:].isalnum() or len(text.split()) > 12:
        return False
    is_isolated = previous.endswith(".") and any(line.endswith((".", ",")) for line in following)
    return text.isupper() or (is_isolated and text[0].isupper() and not _CLAUSE_PATTERN.search(text))


def _find_footer_start(paragraphs: list[str]) -> int:
    """Return the index of the first footer line that follows the closing thanks or precedes no prose."""
    for index in range(max(1, len(paragraphs) - 25), len(paragraphs)):
        if _FOOTER_PATTERN.match(paragraphs[index]):
            precedes_prose = any(p.endswith(".") and p.count(" ") > 5 for p in paragraphs[index + 1 :])
            follows_thanks = "thank you" in paragraphs[index - 1][-20:].lower()
            if follows_thanks or not precedes_prose or re.match(r"(?i)#|\W*ends|note", paragraphs[index]):
                return index
    return len(paragraphs)
