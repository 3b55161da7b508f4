"""List the other wordings of a subject: abbreviated, expanded, reordered, or with a close synonym."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from sona_assets.retrieval.embedding_model import EmbeddingModel
from sona_assets.retrieval.subject_matcher import Word, build_key, list_words, parse_words
from sona_assets.text.lexicon import FUNCTION_WORDS, get_pos_tag, is_dictionary_word

# The minimum cosine of two words' embeddings, selected by reading the pairs of the SONA corpus.
_MIN_SYNONYM_SIMILARITY = 0.6
_WORD_PATTERN = re.compile(r"[^\W\d_]+")


class Abbreviations:
    """The `expansions` of abbreviations, indexed in both directions."""

    def __init__(self, expansions: Mapping[str, str]) -> None:
        self.expansions = dict(expansions)
        self._by_expansion_key = defaultdict[str, list[str]](list)
        for abbreviation, expansion in expansions.items():
            self._by_expansion_key[_build_text_key(expansion)].append(abbreviation)

    def list_variants(self, subject: str) -> list[list[Word]]:
        """Return the words of `subject` as written, expanded and abbreviated.

        In `subject`, an abbreviation may be in lower case unless it is a dictionary word.
        """
        expanded = parse_words(_WORD_PATTERN.sub(self._restore_capitals, subject), self.expansions)
        abbreviated = map(list_words, self._by_expansion_key.get(build_key(expanded), ()))
        return [words for words in (list_words(subject), expanded, *abbreviated) if words]

    def _restore_capitals(self, match: re.Match[str]) -> str:
        word = match[0]
        candidates = () if is_dictionary_word(word) else (word.upper(), word.removesuffix("s").upper())
        return next((candidate for candidate in candidates if candidate in self.expansions), word)


class SynonymFinder:
    """Finds synonyms among the dictionary words of `texts`. Without a `model`, it finds none."""

    def __init__(self, model: EmbeddingModel | None, texts: Iterable[str]) -> None:
        words = set(_WORD_PATTERN.findall(" ".join(set(" ".join(texts).lower().split())))) if model else set()
        self._words = sorted(word for word in words - FUNCTION_WORDS if is_dictionary_word(word))
        self._indices = {word: index for index, word in enumerate(self._words)}
        self._vectors = model.encode(self._words) if model and self._words else None
        self._synonyms: dict[str, list[str]] = {}

    def list_synonyms(self, term: str) -> list[str]:
        """Return each form of the lower-case `term` that has one word replaced by a close synonym."""
        words = term.split()
        return [
            " ".join([*words[:index], synonym, *words[index + 1 :]])
            for index, word in enumerate(words)
            for synonym in self._find_neighbours(word)
        ]

    def _find_neighbours(self, word: str) -> list[str]:
        if self._vectors is None or word not in self._indices:
            return []
        if word not in self._synonyms:
            similarities = self._vectors @ self._vectors[self._indices[word]]
            neighbours = (self._words[i] for i in (similarities >= _MIN_SYNONYM_SIMILARITY).nonzero()[0])
            # The model also relates words that only share a subword, such as "pandemic" and "pan".
            self._synonyms[word] = [
                other
                for other in neighbours
                if other[:3] != word[:3]
                and other not in word
                and word not in other
                and get_pos_tag(other)[:2] == get_pos_tag(word)[:2]
            ]
        return self._synonyms[word]


def list_reorderings(term: str) -> list[str]:
    """Return `term` in its other word order: "panel of experts" for "expert panel", and the reverse."""
    match term.split():
        case [modifier, head]:
            return [f"{head} of {modifier}"]
        case [head, "of", modifier]:
            return [f"{modifier} {head}"]
        case [first, "and", second]:
            return [f"{second} and {first}"]
        case _:
            return []


@lru_cache(maxsize=20_000)
def _build_text_key(text: str) -> str:
    return build_key(list_words(text))
