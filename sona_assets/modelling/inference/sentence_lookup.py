"""The champion's lookups in the stored speeches: quotations and exact repeats."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sona_assets.modelling.features.ngrams import count_words, find_keys, hash_words
from sona_assets.retrieval.quotations import QuotationChecker
from sona_assets.text.tokenization import Tokens, compute_offsets, tokenise_texts

_CANDIDATE_COUNT = 3
# Below this cosine, a sentence is more than a few edits away.
_MIN_CANDIDATE_COSINE = 0.3


class _InvertedIndex:
    """Finds the sentences that a misquotation may come from, by the IDF-weighted cosine of exact words."""

    def __init__(self, tokens: Tokens, duplicate_rows: list[int]) -> None:
        self._word_indices = {word: word_id for word_id, word in enumerate(tokens.words) if word[0].isalnum()}
        index = count_words(tokens.filter_words(lambda word: word[0].isalnum())).T.tocsr()
        index.sum_duplicates()
        self._starts = index.indptr
        self._rows = index.indices
        self._weights = np.log((index.shape[1] + 1) / np.maximum(1, np.diff(index.indptr))) ** 2
        totals = np.bincount(self._rows, np.repeat(self._weights, np.diff(self._starts)), index.shape[1])
        # The floor keeps a fragment from matching on one rare word. A duplicate is never returned.
        self._norms = np.sqrt(np.maximum(totals, np.quantile(totals, 0.25))) + 1e-9
        self._norms[duplicate_rows] = np.inf

    def find_similar_rows(self, text: str) -> list[int]:
        """Return the rows of the sentences that are most similar to `text`, best first."""
        query_words = {word for word in tokenise_texts([text]).words if word[0].isalnum()}
        word_ids = sorted(self._word_indices[word] for word in query_words if word in self._word_indices)
        if not word_ids:
            return []
        rows = [self._rows[self._starts[word_id] : self._starts[word_id + 1]] for word_id in word_ids]
        weights = self._weights[word_ids]
        dot_products = np.bincount(
            np.concatenate(rows), np.repeat(weights, list(map(len, rows))), len(self._norms)
        )
        oov_weight = (len(query_words) - len(word_ids)) * np.log(len(self._norms) + 1) ** 2
        cosine = dot_products / (self._norms * np.sqrt(weights.sum() + oov_weight))
        candidates = np.flatnonzero(cosine > _MIN_CANDIDATE_COSINE)
        return candidates[np.argsort(-cosine[candidates], kind="stable")[:_CANDIDATE_COUNT]].tolist()


class SentenceLookup:
    def __init__(self, sentences: dict[str, list[Any]], tokens: Tokens) -> None:
        self._checker = QuotationChecker(sentences)
        self._fingerprints, first_rows, inverse = np.unique(
            _compute_fingerprints(tokens), return_index=True, return_inverse=True
        )
        self._index = _InvertedIndex(tokens, np.setdiff1d(np.arange(len(inverse)), first_rows).tolist())
        speakers = np.array(sentences["speaker"], object)
        self._sole_speakers = speakers[first_rows]
        self._sole_speakers[inverse[self._sole_speakers[inverse] != speakers]] = ""

    def find_sole_speakers(self, tokens: Tokens) -> NDArray:
        """Return, for each text in `tokens`, the only speaker who has it as a stored sentence, or ""."""
        indices, is_known = find_keys(self._fingerprints, _compute_fingerprints(tokens))
        return np.where(is_known, self._sole_speakers[indices], "")

    def check_text(self, text: str) -> dict[str, Any]:
        """Return the prediction fields that say whether `text` quotes a stored sentence."""
        return self._checker.check_text(text, self._index.find_similar_rows)


def _compute_fingerprints(tokens: Tokens) -> NDArray[np.uint64]:
    """Hash each text's words in order, as the sum of each word's key times an odd number for its position."""
    words = tokens.filter_words(lambda word: word[0].isalnum())
    positions = np.arange(len(words.ids)) - np.repeat(words.starts[:-1], words.lengths)
    totals = compute_offsets(
        (hash_words(words.words)[words.ids] * (2 * positions.astype(np.uint64) + 1)).view(np.intp)
    )
    return np.diff(totals[words.starts]).view(np.uint64)
