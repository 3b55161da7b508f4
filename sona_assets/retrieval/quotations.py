"""Check a pasted text against the stored speeches, and report its speaker, date and differences."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any

from sona_assets.retrieval.alignment import Difference, describe_edit
from sona_assets.retrieval.credits import Credit
from sona_assets.retrieval.external_credits import find_external_credits
from sona_assets.retrieval.phrase_index import PhraseIndex
from sona_assets.retrieval.quotation_matcher import Match, QuotationMatcher, SimilarRowFinder
from sona_assets.retrieval.speaker_names import SpeakerNames
from sona_assets.retrieval.tokenization import Span, TokenizedText, extract_keys, find_spans, mask_offsets
from sona_assets.retrieval.verbatim import compare_occurrence, find_omissions
from sona_assets.text.formatting import describe_searched_corpus
from sona_assets.text.normalization import mask_stage_directions

Source = dict[str, Any]

_SAID = "said"
_NEARLY_SAID = "nearly said"
_PARTLY_SAID = "partly said"

_SOURCE_COLUMNS = ("sentence_id", "speaker", "said_on", "text")
_MAX_OCCURRENCES_LISTED = 50
_MAX_SOURCES_LISTED = 1_000
# Inside a longer text, a shorter match such as "I thank you" is treated as a coincidence.
_MIN_PARTIAL_MATCH_TOKENS = 6
_MIN_PARTIAL_FRACTION = 0.5
# A text up to this length that has a credited or marked quotation is a report of that quotation.
_MAX_REPORT_TOKENS = 80
# Two credits are equally near a quotation if their distances differ only by its punctuation.
_MAX_PUNCTUATION_CHARACTERS = 6


@dataclass
class _Evidence:
    """The sources of one match. `rows` are those against which a credit is checked."""

    rows: list[int] = field(default_factory=list)
    quotations: list[Source] = field(default_factory=list)
    misquotations: list[Source] = field(default_factory=list)


class QuotationChecker:
    def __init__(self, corpus: Mapping[str, Sequence[Any]]) -> None:
        """Index `corpus`, which has the sentence columns, and optionally two lists of pairs.

        `speaker_names` pairs a speaker with a full name. `unspoken_lines` pairs a speech id with a title,
        heading, footer or stage direction of that speech.
        """
        self._columns = {name: corpus[name] for name in _SOURCE_COLUMNS}
        self._index = PhraseIndex(corpus)
        self._index.build_suffix_array()
        labels = [(speaker, speaker) for speaker in dict.fromkeys(corpus["speaker"])]
        self._speaker_names = SpeakerNames([*labels, *corpus.get("speaker_names", ())])
        self._speech_ids_by_line = defaultdict[tuple[bytes, ...], set[str]](set)
        for speech_id, line in corpus.get("unspoken_lines", ()):
            self._speech_ids_by_line[tuple(extract_keys(line))].add(speech_id)
        speech_ids = list(map(self._get_speech_id, range(len(corpus["text"]))))
        self._corpus_description = describe_searched_corpus(speech_ids, corpus["group_id"], corpus["said_on"])

    def check_text(self, text: str, find_similar_rows: SimilarRowFinder) -> dict[str, Any]:
        """Return the prediction fields that come from the corpus. `text` is typographically normalised."""
        original = TokenizedText(mask_stage_directions(text))
        credits = find_external_credits(original, self._index, self._speaker_names)
        unspoken_lines = self._find_unspoken_lines(text, credits)
        masked_offsets = [*(credit.offsets for credit in credits), *unspoken_lines]
        pasted = TokenizedText(mask_offsets(original.text, masked_offsets)) if masked_offsets else original

        matches = list(QuotationMatcher(pasted, self._index, find_similar_rows).find_matches())
        is_complete = sum(match.token_count for match in matches if not match.is_embedded) == len(pasted)
        if not is_complete:
            matches = [m for m in matches if m.is_in_quotes or m.token_count >= _MIN_PARTIAL_MATCH_TOKENS]
        credits_by_match = [_select_credits(credits, pasted.get_offsets(match.span)) for match in matches]
        evidence = self._collect_evidence(pasted, matches, credits_by_match)

        speech_ids = [set(map(self._get_speech_id, item.rows)) for item in evidence]
        unrelated_lines = [
            span for span, ids in unspoken_lines.items() if all(map(ids.isdisjoint, speech_ids))
        ]
        is_complete = is_complete and not unrelated_lines and not self._mixes_speeches(matches)
        misquotations = [source for item in evidence for source in item.misquotations][:_MAX_SOURCES_LISTED]
        quotations = (source for item in evidence for source in item.quotations)
        mismatches = map(self._find_credit_mismatch, evidence, credits_by_match, strict=True)
        return {
            "record": _classify_text(pasted, matches, is_complete, bool(misquotations)),
            "quotations": list(islice(quotations, _MAX_SOURCES_LISTED)),
            "n_uses": min((len(match.occurrences) for match in matches if match.occurrences), default=0),
            "nearly": misquotations,
            "unmatched": _list_unmatched(pasted, matches, text, unrelated_lines) if matches else [],
            "is_spliced": _joins_separate_passages(original, pasted, matches),
            "credit_mismatch": next(filter(None, mismatches), None),
            "searched": self._corpus_description,
        }

    def _create_source(self, row: int, similarity: float) -> Source:
        return build_source({name: values[row] for name, values in self._columns.items()}, similarity)

    def _get_speech_id(self, row: int) -> str:
        return self._columns["sentence_id"][row].rpartition(":")[0]

    def _find_unspoken_lines(self, text: str, credits: list[Credit]) -> dict[Span, set[str]]:
        """Map each line of `text` that is a stored title, heading or footer to the ids of its speeches."""
        if "\n" not in text:
            return {}
        credit_keys = {tuple(extract_keys(credit.text)) for credit in credits}
        lines = {line.span(): tuple(extract_keys(line[0])) for line in re.finditer(".+", text)}
        return {
            offsets: self._speech_ids_by_line[keys]
            for offsets, keys in lines.items()
            if keys in self._speech_ids_by_line and keys not in credit_keys
        }

    def _collect_evidence(
        self, pasted: TokenizedText, matches: list[Match], credits_by_match: list[list[Credit]]
    ) -> list[_Evidence]:
        cache: dict[tuple[str, ...], _Evidence] = {}
        evidence = []
        for match, credits in zip(matches, credits_by_match, strict=True):
            text = pasted.get_text(match.span)
            key = (text, *(credit.text for credit in credits))
            if key not in cache:
                describe = self._describe_verbatim if match.occurrences else self._describe_misquotation
                cache[key] = describe(TokenizedText(text), match, credits)
            evidence.append(cache[key])
        return evidence

    def _describe_verbatim(self, pasted: TokenizedText, match: Match, credits: list[Credit]) -> _Evidence:
        """Describe the occurrences of `match` that omit no negation or condition, or else its first one."""
        credited_occurrences = [
            occurrence
            for occurrence in (match.occurrences if credits else ())
            if self._satisfies_credits(self._index.get_row(occurrence[0]), credits)
        ]
        occurrences = sorted({*_sample_evenly(credited_occurrences), *_sample_evenly(match.occurrences)})
        comparisons = {span: compare_occurrence(pasted, span, self._index) for span in occurrences}
        exact_matches = [parts for parts in comparisons.values() if not any(p.differences for p in parts)]
        evidence = _Evidence()
        for parts in exact_matches or [comparisons[(credited_occurrences or occurrences)[0]]]:
            for row, span, part, differences in parts:
                source = self._index.tokenize_row(row)
                similarity = round((span[1] - span[0]) / len(source), 3)
                evidence.rows.append(row)
                offsets = list(source.get_offsets(span))
                evidence.quotations.append(self._create_source(row, similarity) | {"span": offsets})
                if differences:
                    evidence.misquotations.append(self._create_misquotation(row, part, differences))
        return evidence

    def _describe_misquotation(self, pasted: TokenizedText, match: Match, credits: list[Credit]) -> _Evidence:
        """Describe the stored row closest to `pasted`, preferring a duplicate that matches `credits`."""
        candidates = []
        for row, alignment in match.alignments:
            source = self._index.tokenize_row(row)
            differences = [describe_edit("wording", edit, pasted, source) for edit in alignment.edits]
            differences += find_omissions(pasted, source, alignment.source_span)
            occurrences = self._index.find_occurrences(source, (0, len(source))) if credits else []
            repeats = (self._index.get_row(start) for start, _ in occurrences)
            credited_rows = (repeat for repeat in repeats if self._columns["text"][repeat] == source.text)
            row = next((repeat for repeat in credited_rows if self._satisfies_credits(repeat, credits)), row)
            is_credited = self._satisfies_credits(row, credits)
            candidates.append((not is_credited, _count_characters(differences), row, differences))
        _, _, row, differences = min(candidates, key=lambda candidate: candidate[:3])
        return _Evidence([row], [], [self._create_misquotation(row, pasted, differences)])

    def _create_misquotation(self, row: int, pasted: TokenizedText, differences: list[Difference]) -> Source:
        similarity = round(max(0, 1 - _count_characters(differences) / len(pasted.text)), 3)
        return self._create_source(row, similarity) | {"pasted": pasted.text, "differences": differences}

    def _mixes_speeches(self, matches: list[Match]) -> bool:
        """Return whether the verbatim `matches` include a sentence fragment and have no speech in common."""
        verbatim_occurrences = [
            match.occurrences[:_MAX_SOURCES_LISTED] for match in matches if match.occurrences
        ]
        if len(verbatim_occurrences) < 2 or all(
            any(map(self._index.covers_whole_rows, spans)) for spans in verbatim_occurrences
        ):
            return False
        rows = (
            [self._index.get_row(start) for start, _ in spans]
            for spans in set(map(tuple, verbatim_occurrences))
        )
        return not set.intersection(*(set(map(self._get_speech_id, group)) for group in rows))

    def _satisfies_credits(self, row: int, credits: list[Credit]) -> bool:
        speaker, said_on = self._columns["speaker"][row], self._columns["said_on"][row]
        return all(
            (not credit.name or self._speaker_names.is_name_of(credit.name, speaker))
            and credit.matches_date(said_on)
            for credit in credits
        )

    def _find_credit_mismatch(self, evidence: _Evidence, credits: list[Credit]) -> dict[str, Any] | None:
        if any(self._satisfies_credits(row, credits) for row in evidence.rows):
            return None
        row = evidence.rows[0]
        return {
            "credited_speaker": next((credit.name for credit in credits if credit.name), None),
            "credited_date": ", ".join(text for credit in credits for text in credit.dates) or None,
            "speaker": self._columns["speaker"][row],
            "said_on": self._columns["said_on"][row],
        }


def build_source(sentence: Mapping[str, Any], similarity: float) -> Source:
    """Return the entry of a prediction's evidence for the stored `sentence`."""
    speech_id, _, position = sentence["sentence_id"].rpartition(":")
    return {name: sentence[name] for name in _SOURCE_COLUMNS} | {
        "said_on": sentence["said_on"] and str(sentence["said_on"]),
        "similarity": similarity,
        "link": f"speeches/{speech_id}.html#s{int(position)}",
    }


def _classify_text(
    pasted: TokenizedText, matches: list[Match], is_complete: bool, is_altered: bool
) -> str | None:
    if not matches:
        return None
    if is_complete:
        return _NEARLY_SAID if is_altered else _SAID
    is_report = len(pasted) <= _MAX_REPORT_TOKENS and any(match.is_in_quotes for match in matches)
    is_mostly_quoted = sum(match.token_count for match in matches) >= _MIN_PARTIAL_FRACTION * len(pasted)
    return _PARTLY_SAID if is_report or is_mostly_quoted else None


def _joins_separate_passages(original: TokenizedText, pasted: TokenizedText, matches: list[Match]) -> bool:
    """Return whether two of `matches` are adjacent in `original`, with no ellipsis, but not in the corpus."""
    gaps = (
        original.text[slice(*pasted.get_gap_offsets(second.span[0]))]
        for first, second in pairwise(matches)
        if first.span[1] == second.span[0] and first.occurrences and second.occurrences
    )
    return any(not re.search(r"""\.\.\.|["'\n]|\w""", gap) for gap in gaps)


def _select_credits(credits: list[Credit], offsets: Span) -> list[Credit]:
    """Return the `credits` inside `offsets`, and the applicable credit on each side of it.

    If the credits on both sides have a name, the nearer one is used.
    """
    first, last = (bisect_left(credits, offset, key=lambda credit: credit.offsets[0]) for offset in offsets)
    before = [credit for credit in credits[max(0, first - 1) : first] if credit.is_leading]
    after = [credit for credit in credits[last : last + 1] if credit.is_trailing]
    if before and after and before[0].name and after[0].name:
        distance_before, distance_after = offsets[0] - before[0].offsets[1], after[0].offsets[0] - offsets[1]
        if distance_before > distance_after + _MAX_PUNCTUATION_CHARACTERS:
            before = []
        elif distance_after > distance_before + _MAX_PUNCTUATION_CHARACTERS:
            after = []
    return [*before, *credits[first:last], *after]


def _list_unmatched(pasted: TokenizedText, matches: list[Match], text: str, lines: list[Span]) -> list[str]:
    matched_indices = {index for match in matches for index in range(*match.span)}
    spans = find_spans((0, len(pasted)), lambda index: index not in matched_indices)
    offsets = sorted([*lines, *map(pasted.get_offsets, spans)])
    return [" ".join(text[start:end].split()) for start, end in offsets]


def _sample_evenly(occurrences: list[Span]) -> list[Span]:
    return occurrences[:: 1 + (len(occurrences) - 1) // _MAX_OCCURRENCES_LISTED] if occurrences else []


def _count_characters(differences: list[Difference]) -> int:
    return sum(len(difference["pasted"]) + len(difference["said"]) for difference in differences)
