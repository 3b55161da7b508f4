"""Give each sentence an id that depends on its words, and that it keeps in a corrected edition."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import pairwise, product

from sona_assets.promises.time_expressions import find_time_expressions
from sona_assets.retrieval.tokenization import is_amount_key, mask_offsets
from sona_assets.text.lexicon import FUNCTION_WORDS, is_dictionary_word, stem_word
from sona_assets.text.sentence_diff import align_sentences, list_comparable_words

_DIGEST_LENGTH = 10
_NEGATION_PATTERN = re.compile(r"(?i)\b(?:not|no|never|cannot)\b|n't\b")
_MIN_SPELLING_SIMILARITY = 0.8


def create_commitment_id(speech_id: str, text: str, occurrence: int = 0) -> str:
    """Return the id of `text` in `speech_id`. Users' assessments refer to it, so it must never change."""
    key = " ".join([str(occurrence), *list_comparable_words(text)])
    return f"{speech_id}-{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:_DIGEST_LENGTH]}"


def assign_commitment_ids(first_speech_id: str, editions: Sequence[Sequence[str]]) -> list[str]:
    """Return an id for each sentence of the last of `editions`, which are in the order of import.

    A sentence has the id of the one that it corrects, or else the id that the same words had in any edition.
    """
    ids_by_key: dict[str, str] = {}
    ids: list[str] = []
    for previous, current in pairwise([(), *editions]):
        keys = _list_own_ids(first_speech_id, current)
        inherited_ids = {index: ids[old_index] for index, old_index in _match_sentences(previous, current)}
        reserved_ids = set(inherited_ids.values())
        ids = []
        for index, key in enumerate(keys):
            commitment_id = inherited_ids.get(index) or ids_by_key.get(key, key)
            while index not in inherited_ids and commitment_id in reserved_ids:
                commitment_id = create_commitment_id(first_speech_id, commitment_id)
            reserved_ids.add(commitment_id)
            ids.append(commitment_id)
        ids_by_key.update(zip(keys, ids, strict=True))
    return ids


def _list_own_ids(speech_id: str, texts: Sequence[str]) -> list[str]:
    counts = Counter[str]()
    ids = []
    for text in texts:
        first_id = create_commitment_id(speech_id, text)
        ids.append(create_commitment_id(speech_id, text, counts[first_id]) if counts[first_id] else first_id)
        counts[first_id] += 1
    return ids


def is_correction(old: str, new: str) -> bool:
    """Return whether `new` is about the same thing as `old`.

    Its numbers, dates and spelling may differ, and it may have more or fewer words. It may not replace a content
    word, or add or drop a negation.
    """
    old_words, new_words = _list_undated_words(old), _list_undated_words(new)
    removed_words = _list_unmatched_words(old_words, new_words)
    added_words = _list_unmatched_words(new_words, old_words)
    is_negated = [bool(_NEGATION_PATTERN.search(text)) for text in (old, new)]
    return not (removed_words and added_words) and is_negated[0] == is_negated[1]


def _match_sentences(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Return the index of each sentence of `new` that is or corrects one of `old`, with the index of that."""
    matches: dict[int, int] = {}
    for pair in align_sentences(old, new, is_correction) if old else ():
        candidates = list(product(pair.new, pair.old))
        if candidates:  # of a split sentence, the longest part has its id
            new_index, old_index = max(candidates, key=lambda item: len(new[item[0]]) + len(old[item[1]]))
            matches[new_index] = old_index
    return list(matches.items())


def _list_undated_words(text: str) -> list[str]:
    spans = [(expression.start, expression.period.end()) for expression in find_time_expressions(text)]
    return list_comparable_words(mask_offsets(text, spans))


def _list_unmatched_words(words: list[str], other_words: list[str]) -> list[str]:
    """Return the content words of `words` that `other_words` has in no inflection, spacing or misspelling."""
    other_stems = set(map(stem_word, [*other_words, *map("".join, pairwise(other_words))]))
    compound_parts = {
        part for pair in pairwise(words) if stem_word("".join(pair)) in other_stems for part in pair
    }
    return [
        word
        for word in set(words) - FUNCTION_WORDS - compound_parts
        if word.isalpha()
        and not is_amount_key(word.encode())
        and stem_word(word) not in other_stems
        and not any(
            not (is_dictionary_word(word) and is_dictionary_word(other))
            for other in get_close_matches(word, other_words, 1, _MIN_SPELLING_SIMILARITY)
        )
    ]
