"""Look up words in the lists of `promise_words.csv`."""

import re
from functools import cache, lru_cache

from sona_assets.package_data import read_reference_table
from sona_assets.text.lexicon import stem_word

_VERB_LISTS = ("changes", "acts", "founding")


@cache
def get_word_list(list_name: str) -> frozenset[str]:
    (words,) = (row["words"] for row in read_reference_table("promise_words") if row["list"] == list_name)
    return frozenset(words.split())


@cache
def _index_verbs() -> dict[str, str]:
    verbs = ((name, verb.split("-")) for name in _VERB_LISTS for verb in get_word_list(name))
    return {" ".join(map(stem_word, parts)): name for name, parts in verbs}


def classify_verb(tokens: list[str]) -> tuple[str | None, int]:
    """Return the name of the list that has the verb at the start of `tokens`, and the verb's token count."""
    stems = [part for word in tokens[:3] for part in _stem_parts(word)]
    for length in (3, 2, 1):
        if kind := _index_verbs().get(" ".join(stems[:length])):
            return kind, 1 if "-" in tokens[0] else min(length, len(tokens))
    if tokens and tokens[0].lower().startswith("re-"):  # "re-" with any listed verb
        return _index_verbs().get(stem_word(tokens[0][3:])), 1
    return None, 1


@lru_cache(maxsize=100_000)
def _stem_parts(word: str) -> tuple[str, ...]:
    return tuple(map(stem_word, re.sub("(?i)^re-", "re", word).split("-")))


@cache
def _list_base_forms() -> frozenset[str]:
    return frozenset(verb.split("-")[0] for name in _VERB_LISTS for verb in get_word_list(name))


def is_listed_verb(word: str) -> bool:
    """Return whether `word` is the base form of a listed verb, as it is after "to"."""
    return word.lower() in _list_base_forms() and not word.endswith(("tion", "ment"))


@lru_cache(maxsize=100_000)
def is_entity_noun(word: str) -> bool:
    """Return whether `word` is a noun for a law, body, fund, event or plan."""
    return is_noun_in_list(word, "bodies") or is_noun_in_list(word, "plans")


@lru_cache(maxsize=200_000)
def is_noun_in_list(noun: str, list_name: str) -> bool:
    """Return whether `noun` or its singular is in the list `list_name`."""
    noun = noun.lower()
    return not get_word_list(list_name).isdisjoint((noun, re.sub("ies$", "y", noun).removesuffix("s")))
