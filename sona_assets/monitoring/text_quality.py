"""Classify the lines of a speech as valid, another language, boilerplate or another speaker's."""

import re
from collections import Counter
from collections.abc import Sequence

from sona_assets.text.lexicon import is_english_word, is_finite_verb
from sona_assets.text.segmentation.paragraph_types import PROSE_KINDS

NO_DEFECT = "sound"
FOREIGN_LANGUAGE = "another language"
BOILERPLATE = "page furniture"
OTHER_SPEAKERS = "other speakers"
DEFECT_TYPES = (FOREIGN_LANGUAGE, BOILERPLATE, OTHER_SPEAKERS)
# The maximum fraction of a speech's lines per defect type. Real addresses reach about half of this.
MAX_DEFECT_FRACTION = 0.15
WORD_PATTERN = re.compile(r"[^\W\d_]+")
_WEB_BOILERPLATE_PATTERN = re.compile(
    r"(?i)\b(?:cookies|privacy policy|terms (?:of use|and conditions)|all rights reserved|copyright"
    r"|javascript|subscribe|newsletter|advertisement|click here|read more|skip to|sign (?:in|up)|log ?in"
    r"|share (?:this|on)|follow us on|page \d+)\b|https?://|©| \| "
)
# A refrain can also repeat this often, but it stays under `MAX_DEFECT_FRACTION`.
_MIN_BOILERPLATE_REPEATS = 3
_FIRST_PERSON_WORDS = {"we", "We", "us", "our", "I"}
_MAX_FRAGMENT_WORDS = 12
_MIN_WORDS_FOR_LANGUAGE = 4


def classify_lines(kinds: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Return the defect type, or `NO_DEFECT`, of each of the `texts` of one speech."""
    counts = Counter(texts)
    return [_classify_line(kind, text, counts[text]) for kind, text in zip(kinds, texts, strict=True)]


def _classify_line(kind: str, text: str, repeat_count: int) -> str:
    if kind == "other_speaker":
        return OTHER_SPEAKERS
    if kind not in (*PROSE_KINDS, "heading", "footer"):
        return NO_DEFECT
    words = WORD_PATTERN.findall(text)
    # Capitalised words may be names, which belong to no language.
    lowercase_words = [word for word in words if word.islower() and len(word) > 1]
    if len(lowercase_words) >= _MIN_WORDS_FOR_LANGUAGE and sum(
        map(is_english_word, lowercase_words)
    ) < 0.55 * len(lowercase_words):
        return FOREIGN_LANGUAGE
    is_short = len(words) <= _MAX_FRAGMENT_WORDS
    is_fragment = (
        is_short and kind != "list_item" and text[-1].isalnum() and not any(map(is_finite_verb, words))
    )
    is_web_text = len(words) < 40 and _WEB_BOILERPLATE_PATTERN.search(text)
    is_repeated = repeat_count >= _MIN_BOILERPLATE_REPEATS and _FIRST_PERSON_WORDS.isdisjoint(words)
    return BOILERPLATE if kind == "footer" or is_fragment or is_web_text or is_repeated else NO_DEFECT
