"""Split a speech into sentences, each with its kind."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from sentencex import segment

from sona_assets.text.lexicon import FUNCTION_WORDS
from sona_assets.text.normalization import extract_asides
from sona_assets.text.person_names import ABBREVIATED_TITLES
from sona_assets.text.segmentation.paragraph_types import PROSE_KINDS, classify_paragraphs, is_salutation
from sona_assets.text.segmentation.paragraphs import split_paragraphs

# The splitter never breaks after these, though they end a sentence if "I" or "The" comes next.
_ABBREVIATION_PATTERN = re.compile(r"(?:etc|Ltd|Inc|Co|Corp|[JS]n?r|[ap]\.m|(?:[A-Z]\.)+[A-Z]|al|km|kg)\.")


class Sentence(NamedTuple):
    kind: str
    text: str


def split_speech(text: str, speaker: str | None = None) -> list[Sentence]:
    """Return the sentences of `text`. Every word is in exactly one; only list markers are dropped.

    If `text` has speaker labels, `speaker` selects the turns that are prose.
    """
    paragraphs, boilerplate = split_paragraphs(text)
    rows: list[Sentence] = []
    for kind, paragraph in classify_paragraphs(_join_bracketed_notes(paragraphs), speaker):
        rows.extend(_split_prose(kind, paragraph) if kind in PROSE_KINDS else [Sentence(kind, paragraph)])
    rows.extend(Sentence("footer", line) for line in boilerplate)
    return [row for row in rows if re.search(r"\w", row.text)]


# A run splits the latest speeches twice: to validate a new one, and to build `sentences`.
split_stored_speech = lru_cache(maxsize=64)(split_speech)


def split_sentences(paragraph: str) -> list[str]:
    """Return the sentences of the normalised `paragraph`."""
    words = paragraph.split()
    # The splitter never breaks inside quotes or brackets, so those are stripped from its input.
    bare_words = [word.strip("\"'()[]") or "-" for word in words]
    if paragraph.islower():  # the splitter needs a capital to start a sentence
        bare_words = [word.capitalize() for word in bare_words]
    line = " ".join(bare_words)
    offsets = accumulate((len(word) + 1 for word in bare_words), initial=0)
    word_indices = {offset: index for index, offset in enumerate(offsets)}
    boundaries = {0, len(words)}
    cursor = 0
    for sentence in map(str.strip, segment("en", line)):
        cursor = max(cursor, line.find(sentence, cursor))
        if cursor in word_indices and not sentence[:1].islower() and sentence[:1].isalnum():
            boundaries.add(word_indices[cursor])
        cursor += len(sentence)
    for index, (word, following) in enumerate(pairwise(bare_words), start=1):
        if word.endswith(".") and _is_title(word):
            boundaries.discard(index)
        elif (
            _ABBREVIATION_PATTERN.fullmatch(word) and _starts_sentence(following) and not paragraph.isupper()
        ):
            boundaries.add(index)
    return [" ".join(words[start:end]) for start, end in pairwise(sorted(boundaries))]


def _is_title(word: str) -> bool:
    """Return whether `word` is a listed abbreviation, or one without a vowel such as "Cllr."."""
    has_no_vowel = re.fullmatch(r"(?!Ltd\.)[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{2,4}\.", word)
    return bool(has_no_vowel) or (word.lower() in ABBREVIATED_TITLES and word[0].isupper())


def _starts_sentence(word: str) -> bool:
    return word[0].isupper() and word.lower().split("'")[0].rstrip(",") in FUNCTION_WORDS


def _join_bracketed_notes(paragraphs: list[str]) -> list[str]:
    """Join the `paragraphs` of each bracketed editor's note that spans several."""
    joined_paragraphs = []
    index = 0
    while index < len(paragraphs):
        length = 1
        if paragraphs[index].startswith("[") and "]" not in paragraphs[index]:
            lookahead = enumerate(paragraphs[index : index + 8], start=1)
            length = next((count for count, paragraph in lookahead if paragraph.endswith("]")), 1)
        joined_paragraphs.append(" ".join(paragraphs[index : index + length]))
        index += length
    return joined_paragraphs


def _split_prose(kind: str, paragraph: str) -> Iterator[Sentence]:
    text, asides = extract_asides(paragraph)
    for sentence in split_sentences(text):
        yield Sentence("salutation" if kind == "body" and is_salutation(sentence) else kind, sentence)
    yield from (Sentence("stage_direction", aside) for aside in asides)
