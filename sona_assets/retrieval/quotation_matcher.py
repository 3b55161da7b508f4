"""Find the token spans of a pasted text that occur in a corpus, verbatim or with a few edits."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from sona_assets.retrieval.alignment import Alignment, align_tokens
from sona_assets.retrieval.phrase_index import PhraseIndex
from sona_assets.retrieval.tokenization import Span, TokenizedText, find_spans, is_amount_key
from sona_assets.text.lexicon import FUNCTION_WORDS

# Returns the rows whose words are most similar to a text.
SimilarRowFinder = Callable[[str], list[int]]

# The minimum length of a quoted fragment. A whole stored sentence may be shorter.
_MIN_FRAGMENT_TOKENS = 4
_MIN_QUOTED_CONTENT_WORDS = 2
# A verbatim run inside a sentence is found from a probe of this length.
_PROBE_TOKENS = 6
# An unquoted run must cover half of its sentence, clamped to between these two token counts.
_MIN_RUN_TOKENS = 8
_LONG_RUN_TOKENS = 12
_MAX_ALIGNED_SENTENCES = 100
_MAX_ROWS_PER_RUN = 3
# Word similarity does not find a short sentence in which an amount was changed.
_MAX_SHORT_SENTENCE_TOKENS = 14
_MAX_AMOUNT_TOKENS = 5
_MAX_AMOUNT_CANDIDATES = 50


@dataclass(frozen=True)
class Match:
    """A token span of the pasted text and its source.

    A verbatim match has `occurrences`. Otherwise `alignments` holds the closest stored rows.
    `is_embedded` means that `span` is only a part of its pasted sentence.
    """

    span: Span
    occurrences: list[Span]
    alignments: list[tuple[int, Alignment]]
    is_embedded: bool = False
    is_in_quotes: bool = False

    @property
    def token_count(self) -> int:
        return self.span[1] - self.span[0]


class QuotationMatcher:
    def __init__(
        self, pasted: TokenizedText, index: PhraseIndex, find_similar_rows: SimilarRowFinder
    ) -> None:
        self._pasted = pasted
        self._index = index
        self._find_similar_rows = find_similar_rows
        self._remaining_alignments = _MAX_ALIGNED_SENTENCES
        # A short phrase may have thousands of occurrences, and may be repeated in `pasted`.
        self._occurrence_cache: dict[str, list[Span]] = {}
        self._whole_row_cache: dict[str, list[Span]] = {}

    def find_matches(self) -> Iterator[Match]:
        """Yield matches from left to right. Sentences that are consecutive in the corpus form one match."""
        sentences = self._pasted.sentence_spans
        position = 0
        while position < len(sentences):
            sentence_count = _find_max_count(
                partial(self._find_sentences, position), len(sentences) - position
            )
            span = sentences[position][0], sentences[position + max(1, sentence_count) - 1][1]
            if sentence_count and (occurrences := self._find_quotable_occurrences(span)):
                yield Match(span, occurrences, [])
                position += sentence_count
            else:
                yield from self._match_inside_sentence(sentences[position])
                position += 1

    def _find_sentences(self, position: int, count: int) -> list[Span]:
        sentences = self._pasted.sentence_spans
        return self._find_occurrences((sentences[position][0], sentences[position + count - 1][1]))

    def _match_inside_sentence(self, sentence: Span) -> Iterator[Match]:
        runs = list(self._find_runs(sentence))
        quoted_spans = [s for s in find_spans(sentence, self._pasted.is_quoted.__getitem__) if s != sentence]
        alignments = self._align_span(sentence, runs)
        if alignments and (not quoted_spans or self._shares_unquoted_token(sentence, alignments[0][1])):
            yield Match(sentence, [], alignments)
            return
        matches = [run for run in runs if self._is_notable_run(run, sentence)]
        for span in quoted_spans:
            if any(run.span[0] <= span[0] and span[1] < run.span[1] for run in matches):
                continue
            if match := self._match_quoted_span(span, runs):
                matches = [run for run in matches if run.span[1] <= span[0] or span[1] <= run.span[0]]
                matches.append(match)
        yield from sorted(matches, key=lambda match: match.span)

    def _shares_unquoted_token(self, sentence: Span, alignment: Alignment) -> bool:
        edited_indices = {
            sentence[0] + index for edit in alignment.edits for index in range(*edit.pasted_span)
        }
        return any(
            not self._pasted.is_quoted[index] and index not in edited_indices for index in range(*sentence)
        )

    def _match_quoted_span(self, span: Span, runs: list[Match]) -> Match | None:
        content_count = sum(key.decode() not in FUNCTION_WORDS for key in self._pasted.keys[slice(*span)])
        is_distinctive = content_count >= _MIN_QUOTED_CONTENT_WORDS
        find_occurrences = self._find_occurrences if is_distinctive else self._find_quotable_occurrences
        occurrences = find_occurrences(span)
        alignments = [] if occurrences else self._align_span(span, runs)
        if occurrences or alignments:
            return Match(span, occurrences, alignments, is_embedded=True, is_in_quotes=True)
        return None

    def _find_runs(self, sentence: Span) -> Iterator[Match]:
        """Yield the maximal verbatim runs of at least `_PROBE_TOKENS` tokens in `sentence`."""
        min_start, max_end = sentence
        last_probe = max_end - _PROBE_TOKENS
        for probe in [*range(min_start, last_probe, _PROBE_TOKENS // 2), last_probe]:
            if probe >= min_start and self._find_occurrences((probe, probe + _PROBE_TOKENS)):
                span = self._extend_run((probe, probe + _PROBE_TOKENS), min_start, max_end)
                min_start = span[1]
                yield Match(span, self._find_occurrences(span), [], is_embedded=True)

    def _extend_run(self, span: Span, min_start: int, max_end: int) -> Span:
        start, end = span
        end += _find_max_count(lambda count: self._find_occurrences((start, end + count)), max_end - end)
        start -= _find_max_count(
            lambda count: self._find_occurrences((start - count, end)), start - min_start
        )
        return start, end

    def _is_notable_run(self, run: Match, sentence: Span) -> bool:
        min_tokens = min(_LONG_RUN_TOKENS, max(_MIN_RUN_TOKENS, (sentence[1] - sentence[0]) / 2))
        is_beside_ellipsis = any("..." in self._pasted.get_gap(index) for index in run.span)
        return run.token_count >= min_tokens or is_beside_ellipsis or bool(self._find_whole_rows(run.span))

    def _align_span(self, span: Span, runs: list[Match]) -> list[tuple[int, Alignment]]:
        """Return the stored rows whose alignment with `span` has the lowest edit cost."""
        if not self._remaining_alignments:
            return []
        self._remaining_alignments -= 1
        text = TokenizedText(self._pasted.get_text(span))
        starts = (start for run in runs for start, _ in run.occurrences[:_MAX_ROWS_PER_RUN])
        rows = list(map(self._index.get_row, starts))
        rows += self._find_similar_rows(text.text)
        rows += self._find_rows_with_other_amount(text)
        candidates = ((row, align_tokens(text, self._index.tokenize_row(row))) for row in sorted(set(rows)))
        alignments = [(row, alignment) for row, alignment in candidates if alignment]
        min_cost = min((alignment.cost for _, alignment in alignments), default=0)
        return [(row, alignment) for row, alignment in alignments if alignment.cost == min_cost]

    def _find_rows_with_other_amount(self, text: TokenizedText) -> list[int]:
        """Return the rows of similar length to `text` that contain its longest non-numeric token sequence."""
        is_amount = list(map(is_amount_key, text.keys))
        if len(text) > _MAX_SHORT_SENTENCE_TOKENS or not any(is_amount) or all(is_amount):
            return []
        spans = find_spans((0, len(text)), lambda index: not is_amount[index])
        longest_span = max(spans, key=lambda span: sum(map(len, text.keys[slice(*span)])))
        rows = [self._index.get_row(start) for start, _ in self._index.find_occurrences(text, longest_span)]
        rows = [row for row in rows if abs(self._index.count_tokens(row) - len(text)) <= _MAX_AMOUNT_TOKENS]
        return rows[:_MAX_AMOUNT_CANDIDATES]

    def _find_quotable_occurrences(self, span: Span) -> list[Span]:
        is_long_enough = span[1] - span[0] >= _MIN_FRAGMENT_TOKENS
        return self._find_occurrences(span) if is_long_enough else self._find_whole_rows(span)

    def _find_occurrences(self, span: Span) -> list[Span]:
        if span[1] - span[0] > _LONG_RUN_TOKENS:
            return self._index.find_occurrences(self._pasted, span)
        text = self._pasted.get_text(span)
        if text not in self._occurrence_cache:
            self._occurrence_cache[text] = self._index.find_occurrences(self._pasted, span)
        return self._occurrence_cache[text]

    def _find_whole_rows(self, span: Span) -> list[Span]:
        text = self._pasted.get_text(span)
        if text not in self._whole_row_cache:
            occurrences = self._find_occurrences(span)
            self._whole_row_cache[text] = list(filter(self._index.covers_whole_rows, occurrences))
        return self._whole_row_cache[text]


def _find_max_count(predicate: Callable[[int], object], limit: int) -> int:
    """Return the largest count up to `limit` for which the monotonic `predicate` holds, or 0.

    Exponential search keeps the work proportional to the result instead of to `limit`.
    """
    low, high = 0, 1
    while high <= limit and predicate(high):
        low, high = high, 2 * high
    counts = range(low + 1, min(high, limit + 1))
    return low + bisect_left(counts, True, key=lambda count: not predicate(count))
