"""Find changes of meaning in a verbatim quotation: omitted negations, conditions and sentence boundaries."""

import re
from bisect import bisect_left
from typing import NamedTuple

from sona_assets.retrieval.alignment import Difference, DifferenceKind, Edit, create_difference, describe_edit
from sona_assets.retrieval.phrase_index import PhraseIndex
from sona_assets.retrieval.tokenization import Span, TokenizedText, compute_key_offsets, is_amount_key

_NEGATOR_PATTERN = re.compile(
    r"""(?ix) \b(?:
        not(?!\ (?:only|just|least|merely|simply)\b)
        | no(?!\ (?:doubt|less|fewer|later|wonder)\b|\.\ ?\d)
        | \w+n't | cannot | never | neither | nor | none | nobody | nothing | nowhere | hardly | scarcely
        | refus(?:e[sd]?|ing|al) | reject(?:s|ed|ing)? | oppos(?:e[sd]?|ing) | fail(?:s|ed|ing|ure)?\ to
        | unable | unwilling | unlikely | impossible | ruled?\ out
    )\b"""
)
# These negate a claim at any position in the sentence.
_DENIAL_PATTERN = re.compile(
    r"""(?ix) \b(?:
        false(?:ly|hoods?)? | untrue | incorrect(?:ly)? | unfounded | baseless | nonsense | mistaken(?:ly)?
        | myths? | fallacy | misconceptions? | rumou?rs? | fabricat\w+ | (?:a|the|are)\ lies? | wrongly
        | (?:is|are|was|were|be)\ (?:\w+ly\ )?wrong | den(?:y|ie[sd])(?=\ that\b|\ it\b|[,.]) | refut\w+
        | (?:not|\w+n't)\ (?:\w+\ )?(?:true|correct|the\ case|so(?=[,.;]))
        | (?:notion|claim|perception|impression|suggestion|allegation|illusion|wrong\ \w+)s?\ that
        | (?:some|critics|those\ who)\ (?:\w+\ )?(?:say|claim|argue|suggest|believe|think)
        | no\ (?:truth|basis) | contrary\ to
    )\b"""
)
# These negate only the phrase that follows them directly.
_LOCAL_NEGATOR_PATTERN = re.compile(r"(?i)\b(?:without(?! doubt)|instead of|rather than|far from) (?:\w+ )?$")
_CONDITION_PATTERN = re.compile(
    r"(?i)\b(?:(?<!even )(?<!as )if|unless|whether|only (?:when|once|after)"
    r"|provided that|(?:as|so) long as)\b"
)
_CONTRAST_PATTERN = re.compile(r"(?i);|\b(?:but|yet|however|instead(?! of))\b")
_COORDINATED_CLAUSE_PATTERN = re.compile(
    r"(?i)(?:,| -) (?:and|so) (?=(?:we|I|they|it|he|she|you|our|the|this)\b)"
)
_SUBORDINATE_CLAUSE_PATTERN = re.compile(
    r"(?i)\W*(?:(?:and|but) )?"
    r"(?:while|whilst|although|though|even|if|unless|because|as|since|when|whether)\b[^,]*,"
)
_CLAUSE_END_PATTERN = re.compile(
    r"(?i)[,;:(]| - |\b(?:and|but|or|so|that|which|who|whose|where|when|while|because|if|unless|as|to)\b"
)
# The scope of a negation is searched within this many characters, because an imported row may be an article.
_MAX_SCOPE_CHARACTERS = 600

_CLAUSE_PUNCTUATION_PATTERN = re.compile(r"[.!?;:]")


class RowComparison(NamedTuple):
    """The comparison of `pasted`, a part of the pasted text, with the token `span` of the stored `row`."""

    row: int
    span: Span
    pasted: TokenizedText
    differences: list[Difference]


def compare_occurrence(pasted: TokenizedText, occurrence: Span, index: PhraseIndex) -> list[RowComparison]:
    """Compare `pasted` with each stored row that `occurrence` covers."""
    pasted_offsets = compute_key_offsets(pasted.keys)
    parts = index.split_by_row(occurrence)
    is_whole = index.covers_whole_rows(occurrence)
    results = []
    byte_offset = 0
    for row, span in parts:
        source = index.tokenize_row(row)
        start = bisect_left(pasted_offsets, byte_offset)
        byte_offset += sum(map(len, source.keys[slice(*span)]))
        end = bisect_left(pasted_offsets, byte_offset)
        part = pasted if len(parts) == 1 else TokenizedText(pasted.get_text((start, end)))
        differences = _find_added_terminators(part, source, span) + find_omissions(part, source, span)
        is_cut = span != (0, len(source))
        if not is_whole and is_cut and len(parts) > 1 and pasted.get_gap(start or end) == " ":
            differences.append(_describe_joined_sentences(part, source, is_first=not start))
        results.append(RowComparison(row, span, part, differences))
    return results


def find_omissions(pasted: TokenizedText, source: TokenizedText, span: Span) -> list[Difference]:
    """Return the words outside `span` of `source` that `pasted` cannot omit without changing its meaning."""
    if span == (0, len(source)):
        return []
    if qualifier := _find_omitted_qualifier(source, span):
        kind, offsets = qualifier
        offset = 0 if offsets[1] <= source.get_offsets(span)[0] else len(pasted.text)
        return [create_difference(kind, pasted.text, (offset, offset), source.text, offsets)]
    differences = []
    for truncation in _find_truncations(source, span):
        edge = 0 if truncation[0] < span[0] else len(pasted)
        differences.append(describe_edit("wording", Edit((edge, edge), truncation), pasted, source))
    return differences


def _find_omitted_qualifier(source: TokenizedText, span: Span) -> tuple[DifferenceKind, Span] | None:
    """Return the kind and character offsets of a negation or condition that governs `span` from outside it.

    The offsets extend from the qualifying word to the fragment; a following condition is included whole.
    """
    sentence_start, sentence_end = next(s for s in source.sentence_spans if s[0] <= span[0] < s[1])
    sentence_end = max(sentence_end, next(end for _, end in source.sentence_spans if end >= span[1]))
    if (sentence_start, sentence_end) == span:
        return None
    start, end = source.get_offsets(span)
    left, right = source.get_offsets((sentence_start, sentence_end))
    left, right = max(left, start - _MAX_SCOPE_CHARACTERS), min(right + 1, end + _MAX_SCOPE_CHARACTERS)
    if (negator := _find_preceding_negator(source.text, left, start)) is not None:
        return "negation", (negator, source.get_gap_offsets(span[0])[0])
    if (negator := _find_following_negator(source.text, end, right)) is not None:
        return "negation", (source.get_gap_offsets(span[1])[1], negator)
    clause_start = max(left, source.text.rfind(";", left, start))
    if condition := _CONDITION_PATTERN.search(source.text, clause_start, start):
        return "condition", (condition.start(), source.get_gap_offsets(span[0])[0])
    condition = _CONDITION_PATTERN.search(source.text, end, right)
    if condition and not _CONTRAST_PATTERN.search(source.text, end, condition.start()):
        return "condition", (condition.start(), min(right - 1, len(source.text)))
    return None


def _find_truncations(source: TokenizedText, span: Span) -> list[Span]:
    """Return the token spans of `source` that complete an amount or compound which `span` truncates."""
    start, end = span
    while _is_inside_expression(source, start):
        start -= 1
    while _is_inside_expression(source, end):
        end += 1
    return [part for part in ((start, span[0]), (span[1], end)) if part[0] < part[1]]


def _is_inside_expression(source: TokenizedText, index: int) -> bool:
    if not 0 < index < len(source):
        return False
    gap, keys = source.get_gap(index), source.keys[index - 1 : index + 1]
    if gap in ("", "-") or (gap == " " and all(map(is_amount_key, keys))):
        return True
    return any(_is_range_connective(source, connective) for connective in (index - 1, index))


def _is_range_connective(source: TokenizedText, index: int) -> bool:
    """Return whether token `index` is the "to" of a range such as "300 to 500"."""
    keys = source.keys[max(0, index - 1) : index + 2]
    return len(keys) == 3 and keys[1] == b"to" and keys[0][:1].isdigit() and keys[2][:1].isdigit()


def _find_preceding_negator(text: str, left: int, start: int) -> int | None:
    """Return the start offset of a negator in `text[left:start]` whose clause reaches `start`."""
    # A connective at the start of the fragment also ends the preceding clause.
    lookahead = start + 12
    for contrast in _CONTRAST_PATTERN.finditer(text, left, lookahead):
        if contrast.start() <= start:
            left = min(start, contrast.end())
    denial = _DENIAL_PATTERN.search(text, left, lookahead)
    if denial and denial.start() < start:
        return denial.start()
    if subordinate_clause := _SUBORDINATE_CLAUSE_PATTERN.match(text, left, start):
        left = subordinate_clause.end()
    for clause in _COORDINATED_CLAUSE_PATTERN.finditer(text, left, lookahead):
        if clause.start() <= start and " that " not in text[left : clause.start()]:
            left = min(start, clause.end())
    # A colon ends the scope, unless the negator introduces what follows, as in "We will not:".
    colon_offset = text.rfind(":", left, start)
    if colon_offset >= 0 and not _NEGATOR_PATTERN.search(" ".join(text[left:colon_offset].split()[-3:])):
        left = colon_offset
    negators = [_NEGATOR_PATTERN.search(text, left, lookahead)]
    negators.append(_LOCAL_NEGATOR_PATTERN.search(text, left, start))
    return min((negator.start() for negator in negators if negator and negator.start() < start), default=None)


def _find_following_negator(text: str, end: int, right: int) -> int | None:
    """Return the end offset of a denial in `text[end:right]`, or of a negator in the same clause."""
    if denial := _DENIAL_PATTERN.search(text, end, right):
        return denial.end()
    clause_end = _CLAUSE_END_PATTERN.search(text, end, right)
    negator = _NEGATOR_PATTERN.search(text, end, right)
    if negator and (not clause_end or negator.start() < clause_end.start()):
        return negator.end()
    return None


def _find_added_terminators(pasted: TokenizedText, source: TokenizedText, span: Span) -> list[Difference]:
    if len(pasted.sentence_spans) == 1:
        return []
    pasted_offsets = compute_key_offsets(pasted.keys)
    source_offsets = compute_key_offsets(source.keys[slice(*span)])
    differences = []
    for index, _ in pasted.sentence_spans[1:]:
        source_index = span[0] + bisect_left(source_offsets, pasted_offsets[index])
        if pasted.has_terminator(index) and not _CLAUSE_PUNCTUATION_PATTERN.search(
            source.get_gap(source_index)
        ):
            # A masked credit may lie in the gap, so the difference is reported on the words around it.
            edit = Edit((index - 1, index + 1), (source_index - 1, min(source_index + 1, len(source))))
            differences.append(describe_edit("sentence_boundary", edit, pasted, source))
    return differences


def _describe_joined_sentences(pasted: TokenizedText, source: TokenizedText, is_first: bool) -> Difference:
    """Describe a fragment that `pasted` attaches to the neighbouring sentence without any punctuation."""
    length = min(len(pasted), len(source))
    source_span = (len(source) - length, len(source)) if is_first else (0, length)
    return describe_edit("sentence_boundary", Edit((0, len(pasted)), source_span), pasted, source)
