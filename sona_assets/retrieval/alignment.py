"""Align a pasted sentence with a stored one, and list their differences."""

from difflib import SequenceMatcher
from typing import Literal, NamedTuple, TypedDict

from sona_assets.retrieval.tokenization import Span, TokenizedText, has_same_words, is_amount_key

DifferenceKind = Literal["wording", "negation", "condition", "sentence_boundary"]

_MIN_SHARED_WITH_FRAGMENT = 5
_MIN_SHARED_WITH_SENTENCE = 3
_MIN_SHARED_IF_ONLY_AMOUNTS_DIFFER = 2
# One edit is always accepted. More edits are accepted up to this fraction of the pasted token count.
_MAX_EDIT_FRACTION = 0.2
# Alignment takes time proportional to the product of the two lengths.
_MAX_PASTED_TOKENS = 400
_MAX_SOURCE_TOKENS = 4_000


class Difference(TypedDict):
    """One difference between the `pasted` words and the stored words, `said`.

    `pasted_span` and `span` are character offsets into the pasted text and the stored sentence.
    """

    kind: DifferenceKind
    pasted: str
    said: str
    pasted_span: list[int]
    span: list[int]


class Edit(NamedTuple):
    pasted_span: Span
    source_span: Span


class Alignment(NamedTuple):
    """The `edits` from one stored sentence to the pasted text, and their total `cost`.

    `source_span` is the token span of the stored sentence that aligns with the pasted tokens.
    """

    edits: list[Edit]
    cost: int
    source_span: Span


def create_difference(
    kind: DifferenceKind, pasted_text: str, pasted_offsets: Span, source_text: str, source_offsets: Span
) -> Difference:
    return {
        "kind": kind,
        "pasted": pasted_text[slice(*pasted_offsets)],
        "said": source_text[slice(*source_offsets)],
        "pasted_span": list(pasted_offsets),
        "span": list(source_offsets),
    }


def describe_edit(
    kind: DifferenceKind, edit: Edit, pasted: TokenizedText, source: TokenizedText
) -> Difference:
    pasted_offsets = pasted.get_offsets(edit.pasted_span)
    source_offsets = source.get_offsets(edit.source_span)
    return create_difference(kind, pasted.text, pasted_offsets, source.text, source_offsets)


def align_tokens(pasted: TokenizedText, source: TokenizedText) -> Alignment | None:
    """Return the edits from `source` to `pasted`, or None if there are none or too many.

    Source tokens before and after the aligned part are not edits.
    """
    if len(pasted) > _MAX_PASTED_TOKENS or len(source) > _MAX_SOURCE_TOKENS:
        return None
    max_cost = max(1, int(_MAX_EDIT_FRACTION * len(pasted)))
    source_keys = set(source.keys)
    # A compound that is spaced differently adds up to two unknown keys.
    if sum(key not in source_keys and not is_amount_key(key) for key in pasted.keys) > max_cost + 2:
        return None
    edits, source_span = _find_edits(pasted, source)
    cost = sum(_compute_cost(edit, pasted, source) for edit in edits)
    shared_count = len(pasted) - sum(end - start for (start, end), _ in edits)
    min_shared = _MIN_SHARED_WITH_FRAGMENT
    if source_span == (0, len(source)):
        only_amounts_differ = all(_is_amount_edit(edit, pasted, source) for edit in edits)
        min_shared = _MIN_SHARED_IF_ONLY_AMOUNTS_DIFFER if only_amounts_differ else _MIN_SHARED_WITH_SENTENCE
    if not edits or shared_count < min_shared or cost > max_cost:
        return None
    return Alignment(edits, cost, source_span)


def _find_edits(pasted: TokenizedText, source: TokenizedText) -> tuple[list[Edit], Span]:
    edits = []
    aligned_start, aligned_end = 0, len(source)
    opcodes = SequenceMatcher(None, pasted.keys, source.keys, autojunk=False).get_opcodes()
    for operation, start, end, source_start, source_end in opcodes:
        if operation == "equal":
            continue
        edit = Edit((start, end), (source_start, source_end))
        # At either end of `pasted`, an edit replaces an equal number of source tokens, or one amount.
        if start == end or not _is_amount_edit(edit, pasted, source):
            if start == 0:
                aligned_start = source_start = max(source_start, source_end - (end - start))
            if end == len(pasted):
                aligned_end = source_end = min(source_end, source_start + (end - start))
        if not has_same_words(pasted, (start, end), source, (source_start, source_end)):
            edits.append(Edit((start, end), (source_start, source_end)))
    return edits, (aligned_start, aligned_end)


def _compute_cost(edit: Edit, pasted: TokenizedText, source: TokenizedText) -> int:
    pasted_keys, source_keys = pasted.keys[slice(*edit.pasted_span)], source.keys[slice(*edit.source_span)]
    if "..." in pasted.get_gap(edit.pasted_span[0]):  # an ellipsis stands for any number of tokens
        return len(pasted_keys)
    if _is_amount_edit(edit, pasted, source) or b"".join(pasted_keys) == b"".join(source_keys):
        return 1
    return max(len(pasted_keys), len(source_keys))


def _is_amount_edit(edit: Edit, pasted: TokenizedText, source: TokenizedText) -> bool:
    keys = [*pasted.keys[slice(*edit.pasted_span)], *source.keys[slice(*edit.source_span)]]
    return all(map(is_amount_key, keys))
