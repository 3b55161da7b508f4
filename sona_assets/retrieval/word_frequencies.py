"""Count words over a growing corpus, to tell how rare a phrase is and how similar two passages are."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from sona_assets.retrieval.subject_matcher import Word


class WordFrequencies:
    """The number of sentences that have each word, each pair of adjacent words, and each stem."""

    def __init__(self) -> None:
        self.sentence_count = 0
        self._phrase_counts = Counter[str]()
        self._stem_counts = Counter[str]()

    def add_sentences(self, sentences: Iterable[Sequence[Word]]) -> None:
        for words in sentences:
            self._phrase_counts.update({*(word.singular for word in words), *_list_ngram_keys(words)})
            self._stem_counts.update({word.stem for word in words})
            self.sentence_count += 1

    def count_sentences(self, phrase: Sequence[Word]) -> int:
        """Return the number of sentences with `phrase`; for over two words, with its rarest n-gram."""
        return min(self._phrase_counts[key] for key in _list_ngram_keys(phrase) or [phrase[0].singular])

    def compute_similarity(
        self, first: Mapping[str, int], second: Mapping[str, int], ignored_stems: Collection[str] = ()
    ) -> float:
        """Return the TF-IDF cosine of the stem counts `first` and `second`, without `ignored_stems`."""
        first_weights, second_weights = (
            {
                stem: count * math.log((self.sentence_count + 2) / (self._stem_counts[stem] + 1))
                for stem, count in counts.items()
                if stem not in ignored_stems
            }
            for counts in (first, second)
        )
        product = sum(weight * second_weights.get(stem, 0) for stem, weight in first_weights.items())
        return product and product / math.hypot(*first_weights.values()) / math.hypot(
            *second_weights.values()
        )


def _list_ngram_keys(words: Sequence[Word]) -> list[str]:
    """Return the key of each pair of adjacent `words`, and of each triple whose middle word has a capital."""
    pairs = [first.singular + second.singular for first, second in pairwise(words)]
    triples = zip(pairs, words[1:], words[2:], strict=False)
    return pairs + [pair + last.singular for pair, middle, last in triples if not middle.text.islower()]
