"""Parse personal names, and decide whether two spellings denote one person."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from sona_assets.package_data import read_reference_words
from sona_assets.text.lexicon import FUNCTION_WORDS, is_dictionary_word, is_plural_noun, is_proper_noun
from sona_assets.text.normalization import fold_text, normalise_text

ABBREVIATED_TITLES = frozenset(title for title in read_reference_words("titles") if title.endswith("."))
TITLES = frozenset(title.rstrip(".") for title in read_reference_words("titles"))
OFFICES = frozenset(
    "president deputy vice prime minister premier mayor speaker secretary governor".split()  # noqa: SIM905
)
PARTICLES = frozenset({"de", "den", "der", "du", "le", "la", "van", "von", "da", "dos", "di", "ka", "bin"})
_SUFFIXES = frozenset({"jr", "jnr", "sr", "snr", "ii", "iii", "iv"})
_IGNORED_WORDS = _SUFFIXES | {"the", "mp", ""}
_MALE_TITLES = {"mr", "mnr", "mnu", "sir"}
_FEMALE_TITLES = {"mrs", "ms", "miss", "mev", "mej", "nksz", "nkk", "dame"}


@dataclass(frozen=True)
class Name:
    """A parsed name. `surname` is as written; the other fields are folded with `fold_text`."""

    titles: tuple[str, ...]
    given: tuple[str, ...]
    surname: str
    suffix: str

    def is_compatible_with(self, other: Name) -> bool:
        """Return whether this name and `other` can denote the same person."""
        titles = {*self.titles, *other.titles}
        if not self.surname or fold_text(self.surname) != fold_text(other.surname):
            return False
        if titles & _MALE_TITLES and titles & _FEMALE_TITLES:
            return False
        shorter, longer = sorted((self.given, other.given), key=len)
        remaining_names = iter(longer)
        given_names_match = all(any(_is_same_given_name(a, b) for b in remaining_names) for a in shorter)
        return given_names_match and (not shorter or self.suffix == other.suffix)


@lru_cache(maxsize=10_000)
def parse_name(text: str) -> Name:
    """Parse `text` such as "Mr A. Quill", "QUILL, Ada", "AB van Quill Jr" or "Ada Quill, President"."""
    text = re.sub(r"\(.*?\)", "", expand_titles(normalise_text(text)))
    parts = [part.replace(".", ". ").split() for part in text.split(",")]
    suffix = next((key for part in parts for key in map(fold_text, part) if key in _SUFFIXES), "")
    words, *other_parts = ([word for word in part if fold_text(word) not in _IGNORED_WORDS] for part in parts)
    is_surname_only = sum(fold_text(word) not in PARTICLES for word in words) == 1
    if is_surname_only and other_parts and not _is_office(other_parts[0]):
        words = other_parts[0] + words
    titles = tuple(takewhile(TITLES.__contains__, map(fold_text, words)))
    words = words[len(titles) :]
    if words and fold_text(words[0]) in ("of", "for", "in"):  # an office: "President of the Republic"
        words = []
    while len(words) > 2 and re.fullmatch(r"[A-Z]{2,4}", words[-1]) and words[1].istitle():  # "SC", "MEP"
        words.pop()
    given_words = list(takewhile(lambda word: fold_text(word) not in PARTICLES, words[:-1]))
    given_names = tuple(name for word in given_words for name in _split_given_names(word))
    return Name(titles, given_names, " ".join(words[len(given_words) :]).rstrip("."), suffix)


def find_matching_speakers(
    text: str, full_names: Mapping[str, str], fully_named: frozenset[str] = frozenset()
) -> list[str]:
    """Return the speakers that `text` may denote. `full_names` maps each to their longest known name.

    `text` must have all the given names or only initials, so that John Adams does not match John Quincy
    Adams. Speakers in `fully_named` are exempt.
    """
    name = parse_name(text)

    def is_match(speaker: str) -> bool:
        known_name = parse_name(full_names[speaker])
        is_spelt_out = all(
            any(len(given) > 1 for given in parsed_name.given) for parsed_name in (name, known_name)
        )
        omits_name = is_spelt_out and len(name.given) != len(known_name.given) and speaker not in fully_named
        return name.is_compatible_with(known_name) and not omits_name

    return list(filter(is_match, full_names))


def is_full_name(words: list[str]) -> bool:
    """Return whether `words` are two to four names: "Mark Quill", but not "Operation Harbour"."""
    words = [word for word in words if word.lower() not in PARTICLES]
    if not 2 <= len(words) <= 4 or any(w.islower() or w.lower() in FUNCTION_WORDS - {"a"} for w in words):
        return False
    first, last = words[0], words[-1]
    if is_dictionary_word(first):
        return len(first) <= 4 and is_proper_noun(first) and last.isalpha() and not is_dictionary_word(last)
    return last.isalpha() and (is_proper_noun(last) or not is_dictionary_word(last))


def may_be_surname(word: str) -> bool:
    """Return False if `word` is in the dictionary, unless it is short or an occupation ("Bush", "Turner")."""
    is_surname_shaped = len(word) <= 5 or word.lower().endswith("er")
    return not is_dictionary_word(word) or (is_surname_shaped and not is_plural_noun(word))


def expand_titles(text: str) -> str:
    """Replace "H.E." before a full name in `text`, so that it is not parsed as initials."""
    return re.sub(r"\bH\.? ?E\b\.?(?= \S+ \S)", "Excellency", text)


def is_honorific(word: str) -> bool:
    """Return whether `word` is an abbreviated title such as "Mr" or "Dr."."""
    return f"{fold_text(word)}." in ABBREVIATED_TITLES


def count_given_letters(name: Name) -> int:
    """Return the length of the given names in `name`, which ranks spellings by completeness."""
    return sum(map(len, name.given))


def _is_office(words: list[str]) -> bool:
    return not words or fold_text(words[-1]) in TITLES or "of" in map(fold_text, words)


def _split_given_names(word: str) -> list[str]:
    """Return the given names in `word`: two for initials such as "FW"."""
    name = fold_text(word)
    is_initials = word.isupper() and (len(name) == 2 or not re.search("[aeiouy]", name))
    return list(name) if is_initials else [name]


def _is_same_given_name(name: str, other: str) -> bool:
    return name == other or (min(len(name), len(other)) == 1 and name[0] == other[0])
