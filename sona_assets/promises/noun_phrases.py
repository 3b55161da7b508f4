"""Extract the noun phrases of a text for the news score, each with a key that its inflections share."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sona_assets.text.lexicon import FUNCTION_WORDS, get_pos_tag, stem_word
from sona_assets.text.word_lists import classify_verb, get_word_list, is_entity_noun, is_noun_in_list

_TOKEN_PATTERN = re.compile(r"(?:(?i:co|re|de)-)?\w+(?:'\w+)?|[^\w\s-]| - ")
_NAME_PREPOSITION_PATTERN = re.compile(r" (?:on|of|for|against) (?=[A-Z])(?!South Africa|America)")
_LAW_SUFFIX_PATTERN = re.compile(r" of (?:[A-Z]\w+ ){1,4}(?:Act|Bill)\b")
# "National Health Insurance" is the same with or without "scheme".
_OPTIONAL_HEADS = {stem_word(word) for word in ("scheme", "system", "programme", "initiative", "project")}
_LAW_SYNONYMS = {"bill": "law", "act": "law"}

PhraseKey = tuple[str, ...]


class Phrase(NamedTuple):
    """A noun phrase. `is_named_entity` means that it denotes one law, body, fund or event, in any case."""

    key: PhraseKey
    text: str
    is_named_entity: bool


def find_noun_phrases(text: str) -> list[Phrase]:
    return list(filter(None, map(_parse_phrase, _split_chunks(text))))


def collect_keys(phrases: list[Phrase]) -> set[PhraseKey]:
    """Return the keys of `phrases` and of each word in them."""
    return {phrase.key for phrase in phrases} | {(word,) for phrase in phrases for word in phrase.key}


def _split_chunks(text: str) -> Iterator[str]:
    """Yield each maximal run of `text` that may be a noun phrase."""
    chunk: list[re.Match[str]] = []
    for token in _TOKEN_PATTERN.finditer(text):
        if _may_be_in_phrase(token[0]):
            chunk.append(token)
        elif chunk and not _continues_name(chunk[-1][0], token):
            yield text[chunk[0].start() : chunk[-1].end()]
            chunk = []
    if chunk:
        yield text[chunk[0].start() : chunk[-1].end()]


def _continues_name(previous_word: str, token: re.Match[str]) -> bool:
    if not previous_word[0].isupper():
        return False
    pattern = _NAME_PREPOSITION_PATTERN if is_entity_noun(previous_word) else _LAW_SUFFIX_PATTERN
    return bool(pattern.match(token.string, token.start() - 1))


@lru_cache(maxsize=100_000)
def _may_be_in_phrase(word: str) -> bool:
    if not word[0].isalpha() or word.lower() in FUNCTION_WORDS or "'" in word or re.match(r"R\d", word):
        return False
    if is_entity_noun(word) or word.lower() in get_word_list("padding") or word[0].isupper():
        return True
    is_action = classify_verb([word])[0] and word.endswith(("ed", "ing", "tion", "ment"))
    return not (is_action or get_pos_tag(word) in ("VB", "VBD", "VBP", "VBZ", "RB"))


@lru_cache(maxsize=100_000)
def _parse_phrase(chunk: str) -> Phrase | None:
    """Return the phrase in `chunk`, which ends at its last entity noun, or else at its last content word."""
    tokens = [token for token in _TOKEN_PATTERN.finditer(chunk) if token[0] not in FUNCTION_WORDS]
    head_indices = [index for index, token in enumerate(tokens) if index and is_entity_noun(token[0])]
    if head_indices and not _NAME_PREPOSITION_PATTERN.search(chunk):
        tokens = tokens[: head_indices[-1] + 1]
    content_tokens = [token for token in tokens if token[0].lower() not in get_word_list("padding")]
    if not content_tokens:
        return None
    words = [token[0] for token in content_tokens]
    key = [_LAW_SYNONYMS.get(word.lower()) or stem_word(word.replace("-", "")) for word in words]
    while len(key) > 2 and key[-1] in _OPTIONAL_HEADS:
        key.pop()
    start = next(token.start() for token in tokens if token[0][0].isupper() or token is content_tokens[0])
    return Phrase(tuple(key), chunk[start : content_tokens[-1].end()], _is_named_entity(words))


def _is_named_entity(words: list[str]) -> bool:
    """Return True for `words` such as "state bank", but not "policy framework" or "mining companies"."""
    has_head_and_modifier = 0 < sum(map(is_entity_noun, words)) < len(words)
    is_capitalised = all(word[0].isupper() for word in words)
    if not has_head_and_modifier or not (is_capitalised or is_entity_noun(words[-1])):
        return False
    is_common_plural = not is_capitalised and words[-1].endswith("s")
    if is_common_plural and (len(words) < 3 or is_noun_in_list(words[-1], "plans")):
        return False
    return len(words) > 2 or is_noun_in_list(words[-1], "bodies")
