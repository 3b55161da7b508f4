"""Detect duplicate and truncated speeches by shingle overlap, and describe their differences."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator

from sona_assets.text.formatting import format_count, format_list
from sona_assets.text.segmentation.sentences import Sentence
from sona_assets.text.sentence_diff import list_changes

# Near-duplicates share at least 0.86 of the shorter text's shingles. Different addresses share 0.08.
_MIN_SHARED_FRACTION = 0.5
_SHINGLE_WORDS = 5

_MAX_CHANGES_QUOTED = 5
_CONTEXT_WORDS = 5
_MAX_EXCERPT_CHARACTERS = 200


class DuplicateIndex:
    """An inverted index from shingle hashes to the IDs of the speeches that contain them."""

    def __init__(self) -> None:
        self._speech_ids: dict[int, tuple[str, ...]] = {}
        self._first_words: dict[str, list[str]] = {}
        self._shingle_counts: dict[str, int] = {}

    def add_speech(self, speech_id: str, text: str) -> None:
        words = _split_words(text)
        shingles = _hash_shingles(words)
        self._shingle_counts[speech_id] = len(shingles)
        self._first_words[speech_id] = words[:-1][:50]
        for shingle in shingles:
            self._speech_ids[shingle] = (*self._speech_ids.get(shingle, ()), speech_id)

    def remove_speech(self, speech_id: str) -> None:
        del self._shingle_counts[speech_id]
        for shingle, speech_ids in self._speech_ids.items():
            self._speech_ids[shingle] = tuple(other for other in speech_ids if other != speech_id)

    def find_duplicates(self, text: str) -> Iterator[str]:
        """Yield the IDs of the speeches that are near-duplicates of `text`, contain it, or are part of it."""
        words = _split_words(text)
        shingles = _hash_shingles(words)
        shared_counts = Counter(speech_id for key in shingles for speech_id in self._speech_ids.get(key, ()))
        for speech_id, shared_count in shared_counts.most_common():
            stored_count = self._shingle_counts[speech_id]
            first_words = self._first_words[speech_id]
            # A short stored text that `text` only quotes is not a duplicate, unless `text` starts with it.
            if words[: len(first_words)] != first_words:
                stored_count = max(stored_count, len(shingles) // 10)
            if shared_count >= _MIN_SHARED_FRACTION * min(len(shingles), stored_count):
                yield speech_id


def has_overlap(text: str, other_text: str) -> bool:
    """Return whether most of the shorter of `text` and `other_text` is in the longer."""
    shorter, longer = sorted((_split_words(text), _split_words(other_text)), key=len)
    if len(shorter) <= _SHINGLE_WORDS:
        return " ".join(shorter[:-1]) in " ".join(longer)
    shingles, other_shingles = _hash_shingles(shorter), _hash_shingles(longer)
    return len(shingles & other_shingles) >= _MIN_SHARED_FRACTION * min(len(shingles), len(other_shingles))


def is_truncation_of(text: str, full_text: str) -> bool:
    """Return whether `text` is a prefix of `full_text` that ends before the speaker's closing thanks."""
    prefix, words = _split_words(text), _split_words(full_text)
    if len(prefix) >= len(words) or "thank" in prefix[-6:]:
        return False
    if prefix[:-1] == words[: len(prefix) - 1]:  # the last word may be truncated too
        return True
    # Another file format gives small differences, so an inexact prefix must also be much shorter.
    shingles = _hash_shingles(prefix)
    shared_shingles = shingles & _hash_shingles(words[: len(prefix) * 21 // 20])
    return len(prefix) < 0.9 * len(words) and len(shared_shingles) >= 0.95 * len(shingles)


def describe_changes(old_rows: list[Sentence], new_rows: list[Sentence]) -> str:
    """Return a message that counts the differences of `new_rows` from `old_rows`, and quotes a few."""
    changes = list_changes([row.text for row in old_rows], [row.text for row in new_rows])
    counts = Counter(dict.fromkeys(["changed", "added", "removed"], 0))
    counts.update(change.change_type for change in changes)
    excerpts = [
        _format_change(old, new)
        if old and new
        else f'{change_type.capitalize()} "{_shorten_excerpt(old or new)}"'
        for change_type, _, _, old, new in changes
    ]
    if not excerpts:
        return "No sentence differs."
    totals = format_list(
        [f"{format_count(count, 'sentence')} {name}" for name, count in counts.items() if count]
    )
    if len(excerpts) > _MAX_CHANGES_QUOTED:
        return f"It has {totals}."
    return f"It has {totals}: {'; '.join(excerpts)}."


def _split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _hash_shingles(words: list[str]) -> set[int]:
    starts = range(max(1, len(words) - _SHINGLE_WORDS + 1))
    return {hash(tuple(words[start : start + _SHINGLE_WORDS])) for start in starts}


def _format_change(old: str, new: str) -> str:
    """Return a message that quotes `old` and `new` from a few words before their first difference."""
    old_words, new_words = old.split(), new.split()
    pairs = enumerate(zip(old_words, new_words, strict=False))
    first_difference = next((index for index, (a, b) in pairs if a != b), min(len(old_words), len(new_words)))
    start = max(0, first_difference - _CONTEXT_WORDS)
    prefix = "..." if start else ""
    old, new = (prefix + _shorten_excerpt(" ".join(words[start:])) for words in (old_words, new_words))
    return f'"{old}" is now "{new}"'


def _shorten_excerpt(text: str) -> str:
    return textwrap.shorten(text, _MAX_EXCERPT_CHARACTERS, placeholder="...")
