"""Highlight terms in a text for display. Unlike phrase search, matching ignores inflection."""

import re
from collections.abc import Iterable
from functools import lru_cache

from sona_assets.text.lexicon import stem_word

_WORD_PATTERN = re.compile(r"\w+(?:'s\b)?")
_MAX_TERM_WORDS = 6
_CONTEXT_CHARACTERS = 350

# The consecutive parts of a text, each with whether it is highlighted.
type Segments = list[tuple[str, bool]]


def find_term_spans(text: str, terms: Iterable[str]) -> list[tuple[int, int]]:
    """Return the character spans of `terms` in `text`, taking the longest match at each offset."""
    keys, prefixes = _build_term_keys(tuple(terms))
    words = list(_WORD_PATTERN.finditer(text)) if keys else []
    spans: list[tuple[int, int]] = []
    for index, first_word in enumerate(words):
        if (spans and first_word.start() < spans[-1][1]) or first_word[0][:2].lower() not in prefixes:
            continue
        stems = spelling = ""
        end = None
        for word in words[index : index + _MAX_TERM_WORDS]:
            stems += stem_word(word[0])
            spelling += word[0].lower()
            end = word.end() if stems in keys or spelling.removesuffix("s") in keys else end
            if stems not in prefixes and spelling not in prefixes:
                break
        if end:
            spans.append((first_word.start(), end))
    return spans


def highlight_terms(text: str, terms: Iterable[str] = (), literals: Iterable[str] = ()) -> Segments:
    """Split `text` into segments that highlight `terms` in any inflection, and `literals` verbatim."""
    spans = [(start, start + len(literal)) for literal in literals if (start := text.find(literal)) >= 0]
    return highlight_spans(text, find_term_spans(text, terms) + spans)


def highlight_spans(text: str, spans: Iterable[tuple[int, int]]) -> Segments:
    """Split `text` at `spans`. Long segments are shortened, because an imported row may be an article."""
    return [(_shorten_segment(part), is_highlighted) for part, is_highlighted in split_at_spans(text, spans)]


def split_at_spans(text: str, spans: Iterable[tuple[int, int]]) -> Segments:
    segments = []
    offset = 0
    for start, end in sorted(spans):
        if end > max(start, offset):
            segments += [(text[offset:start], False), (text[max(start, offset) : end], True)]
            offset = end
    segments.append((text[offset:], False))
    return [(segment, is_highlighted) for segment, is_highlighted in segments if segment]


def _shorten_segment(text: str) -> str:
    is_short = len(text) <= 2 * _CONTEXT_CHARACTERS
    return text if is_short else f"{text[:_CONTEXT_CHARACTERS]} … {text[-_CONTEXT_CHARACTERS:]}"


@lru_cache(maxsize=1_000)
def _build_term_keys(terms: tuple[str, ...]) -> tuple[set[str], set[str]]:
    """Return the keys of `terms` (their concatenated stems and words), and all prefixes of those keys."""
    keys = set()
    for words in (_WORD_PATTERN.findall(term.lower()) for term in terms):
        keys |= {"".join(map(stem_word, words)), "".join(words).removesuffix("s")} - {""}
    return keys, {key[:length] for key in keys for length in range(1, len(key) + 1)}
