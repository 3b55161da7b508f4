"""Find the capitalised names and the common noun phrases among the words of a sentence."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from sona_assets.package_data import read_reference_words
from sona_assets.retrieval.subject_matcher import Word
from sona_assets.text.lexicon import FUNCTION_WORDS, get_pos_tag, is_dictionary_word
from sona_assets.text.word_lists import get_word_list, is_entity_noun, is_listed_verb, is_noun_in_list

# The start and end indices in a sentence's words.
type Span = tuple[int, int]

_NAME_PREPOSITIONS = ("of", "on", "for", "against")
_FILLER_WORDS = read_reference_words("filler_words")


def find_names(text: str, words: list[Word]) -> Iterator[Span]:
    """Yield the span in `words` of each maximal capitalised name in `text`."""
    start = None
    for index, word in enumerate(words):
        if start is not None and not (
            is_adjacent(text, words, index) and _continues_name(text, words, index)
        ):
            yield start, index
            start = None
        if start is None and not word.text.islower() and _starts_name(words, index):
            start = index
    if start is not None:
        yield start, len(words)


def find_noun_runs(text: str, words: list[Word]) -> Iterator[Span]:
    """Yield the span in `words` of each maximal run of adjectives and nouns in `text` that ends in a noun."""
    start = end = 0
    for index, word in enumerate(words):
        is_in_run = _may_be_in_run(text, words, index)
        is_after_plural = end == index and get_pos_tag(words[index - 1].text) == "NNS" and not is_noun(word)
        if not (is_in_run and is_adjacent(text, words, index)) or is_after_plural:
            if end > start:
                yield start, end
            start = index if is_in_run else index + 1
        if is_in_run and (
            is_noun(word) or (end == index and text[word.start - 1] == "-" and word.text in FUNCTION_WORDS)
        ):
            end = index + 1
    if end > start:
        yield start, end


def get_head(name: list[Word]) -> Word:
    """Return the head of `name`: "Fund" in "Harbour Fund", and the first word of "Operation Beacon"."""
    if name[0].text == "Operation":
        return name[0]
    heads = [word for word, following in pairwise(name) if following.text in _NAME_PREPOSITIONS]
    if heads and (is_entity_noun(heads[0].text) or not is_entity_noun(name[-1].text)):
        return heads[0]
    return name[-1]


def is_adjacent(text: str, words: list[Word], index: int) -> bool:
    """Return whether no punctuation but a hyphen is between `words[index - 1]` and `words[index]`."""
    return index > 0 and text[words[index - 1].end : words[index].start] in ("", " ", "-", "- ")


def is_capitalised(word: Word) -> bool:
    return not word.text.islower() and word.text[0].isalpha() and word.text.lower() not in FUNCTION_WORDS


def is_hyphenated(text: str, word: Word) -> bool:
    return "-" in (text[word.start - 1 : word.start], text[word.end : word.end + 1])


def spans_overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def is_padding(word: Word) -> bool:
    return word.text.lower() in get_word_list("padding")


def is_distinctive(word: Word) -> bool:
    """Return whether `word` tells one name from another, unlike any word of "National Task Team"."""
    is_qualifier = is_padding(word) or is_noun_in_list(word.text, "qualifiers")
    return not (is_qualifier or word.text.lower() in FUNCTION_WORDS or is_entity_noun(word.text))


def is_noun(word: Word) -> bool:
    return _is_noun(word.text)


def is_generic(word: Word) -> bool:
    """Return whether `word`, such as "sector" or "new", says nothing about a particular subject."""
    return _is_generic(word.text)


@lru_cache(maxsize=100_000)
def _is_noun(word: str) -> bool:
    is_tagged = get_pos_tag(word)[:2] in ("NN", "") or is_entity_noun(word)
    return is_tagged and word.isalpha() and word.lower() not in FUNCTION_WORDS


@lru_cache(maxsize=100_000)
def _is_generic(word: str) -> bool:
    word = word.lower()
    is_listed = any(is_noun_in_list(word, name) for name in ("padding", "abstract", "generic", "times"))
    is_filler = not _FILLER_WORDS.isdisjoint((word, word.removesuffix("s")))
    return is_listed or is_filler or word in FUNCTION_WORDS or len(word) < 3 or not word.isalpha()


def _starts_name(words: list[Word], index: int) -> bool:
    """Return whether the capital of `words[index]` shows a name, and not just the start of a sentence."""
    word = words[index]
    precedes_capital = index + 1 < len(words) and is_capitalised(words[index + 1])
    if index:
        return is_capitalised(word) or (precedes_capital and word.text in ("One", "Just"))
    is_modifier = precedes_capital and get_pos_tag(word.text)[:2] != "VB"
    return is_capitalised(word) and (is_modifier or not is_dictionary_word(word.text))


def _continues_name(text: str, words: list[Word], index: int) -> bool:
    word, previous = words[index], words[index - 1]
    if word.start == previous.start or "-" in text[previous.end : word.start]:  # an expansion or a compound
        return True
    if previous.text.endswith("'s"):
        return False
    if not is_capitalised(previous) and is_entity_noun(previous.text):
        return False
    if (
        is_capitalised(previous)
        and word.text in get_word_list("containers")
        and not is_entity_noun(previous.text)
    ):
        return True
    if index > 1 and words[index - 2].start == previous.start:  # after an expansion
        return is_capitalised(word) and is_entity_noun(word.text)
    if is_capitalised(word):
        return True
    following = words[index + 1 : index + 2]
    if not (following and is_capitalised(following[0]) and following[0].text.isalpha()):
        return False
    if word.text == "and":  # inside one name, but not between two
        return is_dictionary_word(previous.text) and not is_entity_noun(previous.text)
    return word.text in _NAME_PREPOSITIONS and following[0].text not in ("South", "America")


def _may_be_in_run(text: str, words: list[Word], index: int) -> bool:
    word = words[index]
    previous = words[index - 1].text.lower() if index else ""
    if text[word.start - 1 : word.start] == "-" and word.text.isalpha():  # "roll-out"
        return _may_be_in_run(text, words, index - 1) if index else False
    if previous in ("will", "shall", "must", "we") or (
        previous in ("to", "and", "also") and is_listed_verb(word.text)
    ):
        return False
    tag = get_pos_tag(word.text)
    is_inner = (
        tag in ("VB", "VBG")
        and 0 < index < len(words) - 1
        and is_noun(words[index + 1])
        and (get_pos_tag(previous) == "NN" if tag == "VB" else text[words[index - 1].start - 1] == "-")
    )  # "land use permits", "state-run trading firm"
    is_modifier = is_inner or tag == "JJ" or (tag in ("VBG", "VBN") and previous in ("a", "an"))
    return is_noun(word) or (is_modifier and word.text.lower() not in FUNCTION_WORDS)
