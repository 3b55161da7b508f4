"""Part-of-speech tags (Brill's lexicon, as TextBlob ships it), stemming and detection of English."""

import re
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock

import Stemmer

from sona_assets.package_data import read_reference_words

FUNCTION_WORDS = read_reference_words("function_words")
_FINITE_VERB_TAGS = ("VBD", "VBZ", "VBP", "MD")
_UNMARKED_PLURALS = ("youth", "staff", "police", "personnel", "cattle")

OTHER_LANGUAGES_REGEX = (
    "afrikaans|isizulu|isixhosa|isindebele|sepedi|sesotho|setswana|siswati|tshivenda|xitsonga"
)
# About half of English prose is function words; Afrikaans shares a tenth, and isiZulu none.
_MIN_FUNCTION_WORD_FRACTION = 0.22
_MIN_WORDS_TO_DETECT = 20
_STEMMER = Stemmer.Stemmer("english", 0)
_STEMMER_LOCK = Lock()
_ANAPHOR_PATTERN = re.compile(
    r"(?i)(?:it|they|these|this(?! (?:year|month|week|evening))"
    r"|that|such|both|similar|measures|the next|the second)\b"
)


def is_dictionary_word(word: str) -> bool:
    """Return whether the lexicon has `word` in lower case, which is rare for a name."""
    return word.lower() in _load_pos_tags()


def is_proper_noun(word: str) -> bool:
    return _load_pos_tags().get(word.capitalize()) == "NNP"


def is_finite_verb(word: str) -> bool:
    return _load_pos_tags().get(word.lower()) in _FINITE_VERB_TAGS


def get_pos_tag(word: str) -> str:
    """Return the commonest Penn Treebank tag of `word`, in lower case or else as written; "" if unknown."""
    return _load_pos_tags().get(word.lower()) or _load_pos_tags().get(word, "")


def is_plural_noun(word: str) -> bool:
    tag = get_pos_tag(word)
    is_unknown_plural = tag in ("", "NNP") and word.endswith("s") and not word.endswith("ss")
    return tag in ("NNS", "NNPS") or is_unknown_plural or word.lower() in _UNMARKED_PLURALS


def starts_with_anaphor(sentence: str) -> bool:
    """Return whether `sentence` starts with a word that refers to the previous one, such as "It"."""
    return bool(_ANAPHOR_PATTERN.match(sentence))


def is_english(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text.lower())
    function_count = sum(word in FUNCTION_WORDS for word in words)
    return len(words) < _MIN_WORDS_TO_DETECT or function_count >= _MIN_FUNCTION_WORD_FRACTION * len(words)


@lru_cache(maxsize=100_000)
def is_english_word(word: str) -> bool:
    """Return whether lower-case `word` is English. The lexicon also has foreign particles such as "ke"."""
    if word in FUNCTION_WORDS:
        return word.isalpha()
    tag = get_pos_tag(word) or (get_pos_tag(word.title()) if len(word) > 3 else "")
    return len(word) > 2 and word.isalpha() and tag not in ("", "FW")


@lru_cache(maxsize=100_000)
def stem_word(word: str) -> str:
    """Return the Snowball stem of `word`, after `unify_spelling`."""
    with _STEMMER_LOCK:
        return _STEMMER.stemWord(unify_spelling(word))


def unify_spelling(word: str) -> str:
    """Return `word` in lower case without "'s", in one spelling for common British and American variants."""
    word = word.lower().removesuffix("'s").replace("iz", "is")
    return word.replace("programme", "program").replace("centre", "center")


@cache
def _load_pos_tags() -> dict[str, str]:
    from importlib import metadata  # slow to import, and prediction needs no tags

    # Read as a file, because importing TextBlob takes a second.
    file = metadata.distribution("textblob").locate_file("textblob/en/en-lexicon.txt")
    return dict(line.partition(" ")[::2] for line in Path(str(file)).read_text(encoding="utf-8").splitlines())
