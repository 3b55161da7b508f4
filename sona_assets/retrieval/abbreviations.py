"""Learn a corpus's abbreviations and their expansions, such as NPA for National Prosecuting Authority."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice

from sona_assets.text.lexicon import FUNCTION_WORDS, get_pos_tag, is_dictionary_word

# An abbreviation in capitals, without a plural or possessive ending.
ABBREVIATION_PATTERN = re.compile(r"\b[A-Z]{2,10}(?=s?\b)")
_DEFINITION_PATTERN = re.compile(r"(?:\(|, or (?:the )?)([A-Z][A-Za-z]{1,9}?)'?s?(?=\)|[,.])")
_WORD_PATTERN = re.compile(r"[^\W\d_]+(?:'s)?|[^\w\s,-]")
_NAME_PATTERN = re.compile(r"[A-Z][a-z]+(?:[ -](?:(?:of|for|and|on|the) ){0,2}[A-Z][a-z]+){2,9}")
_ANY_CASE_PATTERN = re.compile(r"\b[A-Za-z]{2,10}\b")
_CAPITALISED_PATTERN = re.compile(r"\b[A-Z][A-Za-z]{1,9}\b")
_MAX_EXPANSION_CHARACTERS = 150
_MAX_LETTERS_PER_WORD = 4


def find_abbreviations(texts: Iterable[str]) -> dict[str, str]:
    """Return the expansion of each abbreviation in capitals, according to `texts`.

    A definition such as "Road Accident Fund (RAF)" takes precedence. Otherwise the initials of a capitalised
    name of three or more words are its abbreviation, unless they spell a dictionary word. Of several
    expansions, the most frequent is used.
    """
    definitions = defaultdict[str, Counter[str]](Counter)
    names = Counter[str]()
    for text in texts:
        names.update(_NAME_PATTERN.findall(text))
        for abbreviation, expansion in find_definitions(text):
            definitions[abbreviation][expansion] += 1
    expansions = {}
    for name, _ in reversed(names.most_common()):
        name = " ".join(dropwhile(lambda word: word.lower() in FUNCTION_WORDS, name.split()))
        initials = "".join(filter(str.isupper, name))
        if len(initials) > 2 and not is_dictionary_word(initials):
            expansions[initials] = name
    return expansions | {key: counts.most_common(1)[0][0] for key, counts in definitions.items()}


def find_definitions(text: str) -> Iterator[tuple[str, str]]:
    """Yield each abbreviation that `text` defines, in capitals, with the words before it that it shortens."""
    for match in _DEFINITION_PATTERN.finditer(text):
        abbreviation = match[1]
        start = max(0, match.start() - _MAX_EXPANSION_CHARACTERS)
        words = list(_WORD_PATTERN.finditer(text, start, match.start()))
        # In "Nersa", unlike "NERSA", only parentheses show that it is an abbreviation.
        is_marked = abbreviation.isupper() or (match[0][0] == "(" and len(abbreviation) > 2)
        for word_count in range(2, min(len(words), 2 * len(abbreviation)) + 1) if is_marked else ():
            candidate = [word[0].lower() for word in words[-word_count:]]
            if candidate[0] not in FUNCTION_WORDS and _is_abbreviation_of(abbreviation.lower(), candidate):
                yield abbreviation.upper(), text[words[-word_count].start() : words[-1].end()]
                break


def _is_abbreviation_of(letters: str, words: list[str]) -> bool:
    """Return whether `letters` joins a prefix of each of `words`, of which function words may be skipped."""
    if not words:
        return not letters
    word, *remaining_words = words
    lengths = islice(range(len(letters) + 1), word not in FUNCTION_WORDS, _MAX_LETTERS_PER_WORD + 1)
    return any(
        word.startswith(letters[:length]) and _is_abbreviation_of(letters[length:], remaining_words)
        for length in lengths
    )


class AbbreviationExpander:
    """Replaces the abbreviations of a corpus with their expansions."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._expansions = find_abbreviations(texts)
        # "npa" and "Npa" can only be NPA, but "yes" is not YES.
        self._case_insensitive_keys = {key for key in self._expansions if not get_pos_tag(key.title())}

    def expand_query(self, text: str) -> str:
        return _ANY_CASE_PATTERN.sub(self._get_expansion, text)

    def expand_sentence(self, text: str) -> str:
        """As `expand_query`, but faster: in edited prose, an abbreviation starts with a capital."""
        return _CAPITALISED_PATTERN.sub(self._get_expansion, text)

    def _get_expansion(self, match: re.Match[str]) -> str:
        for word in (match[0], match[0].removesuffix("s")):
            if word in self._expansions or word.upper() in self._case_insensitive_keys:
                return self._expansions[word.upper()]
        return match[0]
