"""Find many subjects in a text in one pass, in any inflection, spacing or abbreviation.

A subject's key concatenates its normalised words, so "whistle-blowers" and "whistleblower" have one key.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from simplemma import lemmatize

from sona_assets.text.lexicon import is_dictionary_word, is_plural_noun, stem_word, unify_spelling

_WORD_PATTERN = re.compile(r"[^\W_]+(?:'s\b)?")
# A Bill becomes an Act.
_EQUIVALENT_WORDS = {"act": "bill"}
# A name from a Nguni language is written with or without its initial vowel: eThekwini, Thekwini.
_NAME_PREFIX_PATTERN = re.compile(r"^[aeiou](?=[^aeiou]\w{5})")


class Word(NamedTuple):
    """A word at `start:end` of a text. The words of an abbreviation's expansion share its offsets."""

    text: str
    singular: str
    stem: str
    start: int
    end: int


class SubjectMatch[Value](NamedTuple):
    """An occurrence at `words[start:end]` of the subject that was added with `value`."""

    value: Value
    start: int
    end: int


class SubjectMatcher[Value]:
    """A set of subjects. With `match_stems`, "painted homes" is also an occurrence of "painting homes"."""

    def __init__(self, *, match_stems: bool = False) -> None:
        self._fields = [Word._fields.index(name) for name in ("singular", "stem")[: 1 + match_stems]]
        self._values = defaultdict[str, list[Value]](list)
        self._prefixes: set[str] = set()

    def add_subject(self, words: Sequence[Word], value: Value) -> None:
        for key in dict.fromkeys("".join(str(word[field]) for word in words) for field in self._fields):
            self._values[key].append(value)
            self._prefixes.update(key[:length] for length in range(1, len(key) + 1))

    def find_matches(self, words: Sequence[Word]) -> Iterator[SubjectMatch[Value]]:
        """Yield every occurrence in `words`, including overlapping ones. With stems, one may be repeated."""
        for field in self._fields:
            forms: list = [word[field] for word in words]
            for start, key in enumerate(forms):
                end = start + 1
                while key in self._prefixes:
                    for value in self._values.get(key, ()):
                        yield SubjectMatch(value, start, end)
                    if end == len(forms):
                        break
                    key += forms[end]
                    end += 1


def parse_words(text: str, abbreviations: Mapping[str, str]) -> list[Word]:
    """Return the words of `text`, with each key of `abbreviations` replaced by the words of its expansion.

    An abbreviation in parentheses is dropped, because it follows its expansion.
    """
    words = []
    for match in _WORD_PATTERN.finditer(text):
        spelling, singular, stem, _, _ = _normalise_word(match[0])
        start, end = match.span()
        if spelling.islower() or not (expansion := abbreviations.get(spelling.rstrip("'s"))):
            words.append(Word(spelling, singular, stem, start, end))
        elif text[start - 1 : start] + text[end : end + 1] != "()":
            words += [word._replace(start=start, end=end) for word in list_words(expansion)]
    return words


def list_words(text: str) -> list[Word]:
    """Return the words of `text` without offsets, several times as fast as `parse_words`."""
    return list(map(_normalise_word, _WORD_PATTERN.findall(text)))


def build_key(words: Sequence[Word]) -> str:
    """Return the string that the spellings and plurals of the subject `words` share."""
    return "".join(word.singular for word in words)


@lru_cache(maxsize=200_000)
def _normalise_word(text: str) -> Word:
    """Return the word `text`. Its `singular` has no final "s", so that it also suits unknown plurals."""
    word = text.lower().removesuffix("'s")
    if is_plural_noun(word):
        word = lemmatize(word, "en")
    singular = (
        _EQUIVALENT_WORDS.get(word, word) if is_dictionary_word(word) else _NAME_PREFIX_PATTERN.sub("", word)
    )
    return Word(text, unify_spelling(singular).removesuffix("s") or singular, stem_word(word), 0, 0)
