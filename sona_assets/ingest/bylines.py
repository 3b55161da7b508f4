"""Extract the speaker's name from a title or a file name, ignoring names that are only mentioned."""

import re
from collections.abc import Callable, Iterator
from itertools import dropwhile, takewhile
from pathlib import PurePath

from sona_assets.package_data import read_reference_words
from sona_assets.text.dates import find_date
from sona_assets.text.lexicon import FUNCTION_WORDS, is_dictionary_word, is_proper_noun
from sona_assets.text.normalization import fold_text
from sona_assets.text.person_names import (
    PARTICLES,
    TITLES,
    expand_titles,
    is_full_name,
    is_honorific,
    may_be_surname,
    parse_name,
)
from sona_assets.text.segmentation.paragraph_types import ADDRESS_TITLE_PATTERN, SPEECH_TYPE_REGEX

_TITLE_WORDS = read_reference_words("title_words")
_BYLINE_PATTERN = re.compile(
    rf"(?i)(?:^|\b(?:{SPEECH_TYPE_REGEX})\b.{{0,80}}?(?<!ed) |\b(?:delivered|presented)\b.{{0,40}}?)\bby:? "
    r"|\b(?:address|speech|remarks) of (?=\w)|^speaker: "
)
_REPLY_PATTERN = re.compile(r"(?i)\b(?:(?:response|reply|reaction) to|debate on)\b")
_THIRD_PARTY_TITLE_PATTERN = re.compile(r"(?i)lecture|tribute|eulogy|toast|reply|response|debate")
_MENTION_PREFIXES = FUNCTION_WORDS - {"his", "her"} | TITLES | {"the", "former", "late"}
_MENTION_PREFIXES |= {"honouring", "honoring", "remembering"}
_WORD_PATTERN = re.compile(r"[^\W\d_][\w'.-]*|\S")
_MAX_NAME_WORDS = 4
# What precedes the surname in the archive's file names, "1995_Name" and "1999_post_elections_Name".
_DATE_PREFIX_PATTERN = re.compile(r"^\d{4}[-_\d]*_(?:(?:pre|post)_elections_)?")


def extract_speaker_name(
    titles: list[str], file_name: str, is_known: Callable[[str], bool], text: str = ""
) -> str | None:
    """Return the speaker's name, with honorifics, as written in `titles` or `file_name`, or None.

    `is_known` tests whether a name is a known speaker's. `text` is the text of the speech.
    """
    stem = PurePath(file_name).stem
    for find_candidates in (_find_before_colon, _find_after_by, _find_after_title):
        for line in map(expand_titles, titles):
            names = (_parse_leading_name(candidate, is_known) for candidate in find_candidates(line))
            if name := next(filter(None, names), None):
                return name
    parts = [part for line in titles for part in re.split(r"[,:|(]| - ", line)] + [stem]
    if known_names := [name for name in map(_strip_title_words, parts) if name and is_known(name)]:
        return known_names[0]
    name = _strip_title_words(stem)
    for line, next_line in zip(titles, [*titles[1:], ""], strict=False):
        # A line that is only a name is a byline if the file name repeats it, or an office follows it.
        words = line.split()
        if is_full_name(words) and may_be_surname(words[-1]) and _strip_title_words(line) == line:
            office = parse_name(next_line)
            precedes_office = office.titles and not office.surname
            if precedes_office or fold_text(parse_name(line).surname) == fold_text(name):
                return line
    return name if _is_new_speaker(name, stem, text) else None


def _is_new_speaker(name: str, stem: str, text: str) -> bool:
    """Return whether `name`, from the dated file name `stem`, is a person's name.

    A name that occurs in `text` is treated as its subject or venue. A single word must be all that follows
    the date in `stem`; several words need an honorific, office, initial or particle.
    """
    words = name.split()
    if not words or not words[-1][0].isupper() or re.search(rf"(?i)\b{re.escape(words[-1])}\b", text):
        return False
    if len(words) > 1:
        return bool(find_date(stem) or _DATE_PREFIX_PATTERN.match(stem)) and _has_person_marker(words)
    # The lexicon lists place names as well as surnames, and has plurals only for common nouns.
    is_common_word = not may_be_surname(name) or is_dictionary_word(f"{name}s")
    is_listed = is_common_word if is_dictionary_word(name) else is_proper_noun(name)
    return _DATE_PREFIX_PATTERN.sub("", stem) == name != stem and not is_listed and not name.isupper()


def _has_person_marker(words: list[str]) -> bool:
    """Return whether `words` are a name with an honorific, an office, an initial or a particle."""
    titles = list(takewhile(lambda word: fold_text(word) in TITLES, words))
    names = words[len(titles) :]
    if not names or not all(map(_may_be_name, names)) or not may_be_surname(names[-1]):
        return False
    has_initial = len(names) > 1 and len(names[-2]) == 1
    # In upper case, a particle such as "DA" is an acronym.
    has_particle = any(fold_text(word) in PARTICLES and not word.isupper() for word in names[:-1])
    if sum(fold_text(word) not in PARTICLES for word in names) == 1:
        return has_particle or any(map(is_honorific, titles))
    return has_initial or (is_full_name(names) and bool(titles or has_particle))


def _find_after_by(line: str) -> Iterator[str]:
    for match in _BYLINE_PATTERN.finditer(line):
        suffix = line[match.end() :]
        # In "Response to the address by President X", X gave the other speech.
        if not (_REPLY_PATTERN.search(line[: match.end()]) and "president" in suffix[:40].lower()):
            yield suffix


def _find_after_title(line: str) -> Iterator[str]:
    """Yield the suffix of `line` at each title, such as "Minister", that is not a grammatical object."""
    previous = ","
    for word in _WORD_PATTERN.finditer(line):
        is_mention = previous.islower() or fold_text(previous) in _MENTION_PREFIXES
        is_title = fold_text(word[0]) in TITLES and word[0][0].isupper()
        if is_title and (not is_mention or previous in ("speech", "address")):
            yield line[word.start() :]
        previous = word[0]


def _find_before_colon(line: str) -> Iterator[str]:
    """Yield the name in a gov.za title `line`: "Minister Name: Subject", or the older "T Name: Subject"."""
    prefix, colon, subject = line.partition(": ")
    is_person = re.match(r"(?:[A-Z]\.? ?){1,3} ", prefix) or parse_name(prefix).titles
    if colon and " " in prefix and (is_person or re.match(r"(?i)(?:\d+ )?state of the nation", subject)):
        yield prefix


def _skip_office(words: list[str]) -> list[str]:
    """Return `words` from the name that follows an office such as "of Trade, Industry and Competition,"."""
    for index, word in enumerate(words):
        if word.lower() in ("at", "on", "to", "during", "by", ":"):
            break
        names = list(takewhile(_may_be_name, words[index:]))
        is_after_comma = words[index - 1] == ","
        is_title = is_honorific(word) or (is_after_comma and fold_text(word) in TITLES)
        is_name = len(names) > 1 and not all(map(is_dictionary_word, names if is_after_comma else names[:1]))
        is_name = is_name and words[index - 1].lower() not in ("of", "for", "in", "the", "and")
        if is_title or (is_name and (is_after_comma or "," not in words[index:][: len(names) + 1])):
            return words[index:]
    return []


def _parse_leading_name(text: str, is_known: Callable[[str], bool]) -> str | None:
    """Return the personal name, with its titles, at the start of `text`."""
    words = _WORD_PATTERN.findall(re.sub(r"(?i)'s\b.*", "", text))
    prefixes = list(takewhile(_is_name_prefix, words))
    words = words[len(prefixes) :]
    if prefixes and words and words[0].lower() in ("of", "for", "in"):
        words = _skip_office(words)
        prefixes += takewhile(_is_name_prefix, words)
        words = list(dropwhile(_is_name_prefix, words))
    titles = [prefix for prefix in prefixes if fold_text(prefix) in TITLES]
    names = list(takewhile(_may_be_name, words))
    if not titles and len(names) == 1 and is_dictionary_word(names[0]) and not is_known(names[0]):
        return None  # "by the Department"
    # A full stop after a whole word ends the name.
    names = names[: next((i + 1 for i, word in enumerate(names) if re.search(r"[a-z]{2}\.$", word)), None)]
    candidates = [" ".join(titles + names[:count]) for count in range(len(names), 0, -1)]
    known_name = next(filter(is_known, candidates[:-1] or candidates), None)
    # In a title-case headline, capitalisation does not mark the end of a long name.
    name_word_count = sum(len(key) > 2 and key not in PARTICLES for key in map(fold_text, names))
    if not candidates or name_word_count >= _MAX_NAME_WORDS:
        return known_name
    is_institution = [prefix.lower() for prefix in prefixes] == ["the"]  # "by the Electoral Commission"
    is_person = any(map(is_honorific, prefixes[-1:])) or (may_be_surname(names[-1]) and not is_institution)
    # "Minister Ada Shepherd": after a title and a given name, any word may be a surname.
    is_titled_full_name = parse_name(candidates[0]).titles and len(names) == 2 and is_full_name(names)
    return candidates[0] if is_person or is_titled_full_name or is_known(candidates[0]) else known_name


def _is_name_prefix(word: str) -> bool:
    return fold_text(word) in TITLES or word.lower() in ("the", ",")


def _may_be_name(word: str) -> bool:
    key = fold_text(word)
    is_other_word = len(key) > 1 and (key in _TITLE_WORDS or key in FUNCTION_WORDS or is_honorific(key))
    is_verb = len(key) > 6 and key.endswith("ing") and is_dictionary_word(key)
    return key in PARTICLES or (word[0].isupper() and not (is_other_word or is_verb) and key != "president")


def _strip_title_words(text: str) -> str:
    """Return `text`, a part of a title or file name, without dates and words such as "speech"."""
    if _THIRD_PARTY_TITLE_PATTERN.search(text):
        return ""
    text = ADDRESS_TITLE_PATTERN.sub(" ", re.sub(r"'s\b", "", text))
    words = re.findall(r"[^\W\d_]+(?:['-][^\W\d_]+)*", text)
    tokens = [token for word in words for token in (word.split("-") if word.islower() else [word])]
    return " ".join(token for token in tokens if token.lower() not in _TITLE_WORDS)
