"""Align the sentences of two editions of a text, and find the words in which two sentences differ."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

type ChangeType = Literal["added", "removed", "changed"]
type Span = tuple[int, int]

# A number keeps its separators, so that "1.5" and "15" differ.
_WORD_PATTERN = re.compile(r"[^\W_]+(?:(?<=\d)[.,]\d+)*")
_TOKEN_PATTERN = re.compile(rf"{_WORD_PATTERN.pattern}|\S")
# The fraction of their words that two sentences share in order: in the same position, and elsewhere.
_MIN_SIMILARITY = 0.5
_MIN_MOVED_SIMILARITY = 0.7
# These limits keep the time linear in the number of sentences.
_MAX_POSTINGS = 100
_MAX_CANDIDATES = 5
_MAX_ALIGNED_TOKENS = 2_000


class SentencePair(NamedTuple):
    """The indices of corresponding sentences. A side is empty, or has several if a sentence was split."""

    old: range
    new: range


class SentenceChange(NamedTuple):
    change_type: ChangeType
    old: range
    new: range
    old_text: str
    new_text: str


def list_comparable_words(text: str) -> list[str]:
    return _WORD_PATTERN.findall(text.casefold())


def join_comparable_words(text: str) -> str:
    """Return a key of `text` that ignores its case, spacing and punctuation, except inside numbers."""
    return " ".join(list_comparable_words(text))


def list_changes(old: Sequence[str], new: Sequence[str]) -> list[SentenceChange]:
    """Return the differences from `old` to `new`, in order. A sentence that only moved is not one."""
    changes = []
    for pair in align_sentences(old, new):
        old_text = " ".join(old[index] for index in pair.old)
        new_text = " ".join(new[index] for index in pair.new)
        if old_text != new_text:
            change_type: ChangeType = "changed" if all(pair) else "added" if pair.new else "removed"
            changes.append(SentenceChange(change_type, *pair, old_text, new_text))
    return changes


def align_sentences(
    old: Sequence[str], new: Sequence[str], may_pair: Callable[[str, str], bool] = lambda old, new: True
) -> list[SentencePair]:
    """Return pairs that cover each sentence of `old` and `new` once, in the order of `new`.

    Two sentences that differ are paired only if they are similar, and `may_pair` accepts them.
    """
    aligner = _Aligner(old, new)
    aligner.pair_equal_sentences()
    aligner.pair_similar_sentences(may_pair)
    return aligner.list_pairs()


def find_differing_spans(old: str, new: str) -> tuple[list[Span], list[Span]]:
    """Return the character spans of the tokens that only `old` has, and of those that only `new` has."""
    old_tokens, new_tokens = (list(_TOKEN_PATTERN.finditer(text)) for text in (old, new))
    matcher = _create_matcher([token[0] for token in old_tokens], [token[0] for token in new_tokens])
    old_spans, new_spans = [], []
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if operation in ("replace", "delete"):
            old_spans.append((old_tokens[old_start].start(), old_tokens[old_end - 1].end()))
        if operation in ("replace", "insert"):
            new_spans.append((new_tokens[new_start].start(), new_tokens[new_end - 1].end()))
    return old_spans, new_spans


class _Aligner:
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        self._texts = old, new
        self._words = [list(map(list_comparable_words, texts)) for texts in self._texts]
        self._unpaired = set(range(len(old))), set(range(len(new)))
        self._pairs: list[SentencePair] = []
        # For each side, the number of the differing block that each sentence is in.
        self._block_numbers: tuple[dict[int, int], dict[int, int]] = {}, {}

    def pair_equal_sentences(self) -> None:
        old, new = self._texts
        for number, (operation, *bounds) in enumerate(_create_matcher(old, new).get_opcodes()):
            old_indices, new_indices = range(*bounds[:2]), range(*bounds[2:])
            if operation == "equal":
                for old_index, new_index in zip(old_indices, new_indices, strict=True):
                    self._add_pair(old_index, new_index)
            else:
                self._block_numbers[0].update(dict.fromkeys(old_indices, number))
                self._block_numbers[1].update(dict.fromkeys(new_indices, number))
        moved_indices = defaultdict[str, deque[int]](deque)
        for old_index in sorted(self._unpaired[0]):
            moved_indices[old[old_index]].append(old_index)
        for new_index in sorted(self._unpaired[1]):
            if indices := moved_indices[new[new_index]]:
                self._add_pair(indices.popleft(), new_index)

    def pair_similar_sentences(self, may_pair: Callable[[str, str], bool]) -> None:
        """Pair the most similar sentences first, and then attach the other parts of split sentences."""
        equal_count = len(self._pairs)
        for _, old_index, new_index in sorted(self._list_candidates()):
            is_free = old_index in self._unpaired[0] and new_index in self._unpaired[1]
            if is_free and may_pair(self._texts[0][old_index], self._texts[1][new_index]):
                self._add_pair(old_index, new_index)
        self._pairs[equal_count:] = list(map(self._extend_pair, self._pairs[equal_count:]))

    def list_pairs(self) -> list[SentencePair]:
        positions = {index: pair.new.start for pair in self._pairs for index in pair.old}
        keyed_pairs = [((pair.new.start, 0), pair) for pair in self._pairs]
        keyed_pairs += [((i, 0), SentencePair(range(0), range(i, i + 1))) for i in self._unpaired[1]]
        for index in sorted(self._unpaired[0]):  # a removed sentence follows its predecessor
            positions[index] = positions.get(index - 1, -1)
            keyed_pairs.append(
                ((positions[index], index + 1), SentencePair(range(index, index + 1), range(0)))
            )
        return [pair for _, pair in sorted(keyed_pairs, key=lambda item: item[0])]

    def _add_pair(self, old_index: int, new_index: int) -> None:
        self._pairs.append(_create_pair(old_index, new_index))
        self._unpaired[0].remove(old_index)
        self._unpaired[1].remove(new_index)

    def _list_candidates(self) -> Iterator[tuple[float, int, int]]:
        """Yield the negated similarity and the indices of each two unpaired sentences that may correspond."""
        postings = defaultdict[str, list[int]](list)
        for index in sorted(self._unpaired[0]):
            for word in set(self._words[0][index]):
                postings[word].append(index)
        for new_index in sorted(self._unpaired[1]):
            weights = Counter[int]()
            for word in dict.fromkeys(self._words[1][new_index]):
                if len(indices := postings[word]) <= _MAX_POSTINGS:
                    weights.update(dict.fromkeys(indices, _MAX_POSTINGS // max(1, len(indices))))
            for old_index, _ in weights.most_common(_MAX_CANDIDATES):
                similarity = self._compute_similarity(_create_pair(old_index, new_index))
                is_moved = self._block_numbers[0][old_index] != self._block_numbers[1][new_index]
                if similarity >= (_MIN_MOVED_SIMILARITY if is_moved else _MIN_SIMILARITY):
                    yield -similarity, old_index, new_index

    def _extend_pair(self, pair: SentencePair) -> SentencePair:
        """Add unpaired neighbours to `pair` while most of their words are in its other side."""
        for side, step in ((0, 1), (1, 1), (0, -1), (1, -1)):
            while (index := pair[side][-1 if step > 0 else 0] + step) in self._unpaired[side]:
                indices = range(min(index, pair[side].start), max(index + 1, pair[side].stop))
                extended = pair._replace(new=indices) if side else pair._replace(old=indices)
                gain = self._count_shared_words(extended) - self._count_shared_words(pair)
                if gain <= _MIN_MOVED_SIMILARITY * len(self._words[side][index]):
                    break
                self._unpaired[side].remove(index)
                pair = extended
        return pair

    def _compute_similarity(self, pair: SentencePair) -> float:
        return 2 * self._count_shared_words(pair) / max(1, sum(map(len, self._join_words(pair))))

    def _count_shared_words(self, pair: SentencePair) -> int:
        return sum(block.size for block in _create_matcher(*self._join_words(pair)).get_matching_blocks())

    def _join_words(self, pair: SentencePair) -> list[list[str]]:
        return [[word for index in pair[side] for word in self._words[side][index]] for side in (0, 1)]


def _create_pair(old_index: int, new_index: int) -> SentencePair:
    return SentencePair(range(old_index, old_index + 1), range(new_index, new_index + 1))


def _create_matcher(old: Sequence[str], new: Sequence[str]) -> SequenceMatcher[str]:
    """Return a matcher that ignores the most frequent items only where exact matching would be slow."""
    return SequenceMatcher(None, old, new, autojunk=len(new) > _MAX_ALIGNED_TOKENS)
