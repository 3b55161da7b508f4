"""Exclude from a credit the words that are also in the stored sentence, as in `Madiba said: "..."`."""

from collections.abc import Iterator
from itertools import takewhile

from sona_assets.retrieval.credits import Credit, CreditParser
from sona_assets.retrieval.phrase_index import PhraseIndex
from sona_assets.retrieval.speaker_names import SpeakerNames
from sona_assets.retrieval.tokenization import Span, TokenizedText

# The number of tokens beside a credit that are used to locate it in the corpus.
_MIN_ANCHOR_TOKENS = 3
_MAX_ANCHOR_TOKENS = 6
_MAX_OCCURRENCES_COMPARED = 20


def find_external_credits(
    text: TokenizedText, index: PhraseIndex, speaker_names: SpeakerNames
) -> list[Credit]:
    """Return the credits in `text`, trimmed of tokens that belong to the quoted sentence in `index`."""
    parser = CreditParser(text, speaker_names)
    credits = (_trim_credit(credit, text, index, parser) for credit in parser.find_credits())
    return list(filter(None, credits))


def _trim_credit(
    credit: Credit, text: TokenizedText, index: PhraseIndex, parser: CreditParser
) -> Credit | None:
    start, end = credit.span
    if text.is_sentence_boundary(start) and text.is_sentence_boundary(end):
        return None if end - start == len(text) or _is_stored_row(credit.span, text, index) else credit
    for step in (-1, 1):
        keys = text.keys[start:end][::step]
        shared_count = 0
        for context in _find_source_contexts(credit.span, step, text, index):
            if _is_within_one_edit(keys, context):
                return None
            shared_count = max(shared_count, _count_common_prefix(keys, context))
        has_quote = text.has_opening_quote(end) if step < 0 else text.has_closing_quote(start)
        if shared_count and not has_quote:
            trimmed_span = (start, end - shared_count) if step < 0 else (start + shared_count, end)
            return parser.parse_credit(trimmed_span)
    return credit


def _is_stored_row(span: Span, text: TokenizedText, index: PhraseIndex) -> bool:
    """Return whether `span` of `text` equals a whole stored row, such as a greeting.

    The tokens on one side of `span` must also occur next to it in `index`.
    """
    start, end = span
    extended_spans = {
        (max(0, start - _MIN_ANCHOR_TOKENS), end),
        (start, min(len(text), end + _MIN_ANCHOR_TOKENS)),
    }
    return any(map(index.covers_whole_rows, index.find_occurrences(text, span))) and any(
        index.find_occurrences(text, other) for other in extended_spans - {span}
    )


def _find_source_contexts(
    span: Span, step: int, text: TokenizedText, index: PhraseIndex
) -> Iterator[list[bytes]]:
    """Yield the corpus keys at the position of `span`, in order of distance from the quoted words.

    `step` is -1 if those words follow `span`, and 1 if they precede it.
    """
    edge = span[1] if step < 0 else span[0]
    offsets = range(edge, edge - step * _MAX_ANCHOR_TOKENS, -step)
    length = len(list(takewhile(lambda offset: not text.is_sentence_boundary(offset), offsets)))
    if not length:
        return
    anchor = (edge, edge + length) if step < 0 else (edge - length, edge)
    if length < _MIN_ANCHOR_TOKENS:
        if index.find_occurrences(text, (min(*anchor, *span), max(*anchor, *span))):
            yield text.keys[slice(*span)][::step]
        return
    context_length = span[1] - span[0] + 1
    for occurrence in index.find_occurrences(text, anchor)[:_MAX_OCCURRENCES_COMPARED]:
        row, (start, end) = index.split_by_row(occurrence)[0 if step < 0 else -1]
        keys = index.tokenize_row(row).keys
        yield (keys[:start][::-1] if step < 0 else keys[end:])[:context_length]


def _count_common_prefix(keys: list[bytes], context: list[bytes]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(keys, context, strict=False))))


def _is_within_one_edit(keys: list[bytes], context: list[bytes]) -> bool:
    """Return whether `context` starts with `keys`, apart from one edit that leaves a key in common."""
    shared_count = _count_common_prefix(keys, context)
    if shared_count == len(keys) or len(keys) == 1:
        return shared_count == len(keys)
    substitution, insertion, deletion = (1, 1), (1, 0), (0, 1)
    return any(
        (rest := keys[shared_count + skipped_keys :])
        == context[shared_count + skipped_context :][: len(rest)]
        for skipped_keys, skipped_context in (substitution, insertion, deletion)
    )
