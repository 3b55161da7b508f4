"""Search the sentences of a home for a phrase, for several words, or by meaning."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.retrieval import MATCH_MODES
from sona_assets.retrieval.highlighting import find_term_spans
from sona_assets.retrieval.phrase_corpus import (
    MIN_CROSS_SENTENCE_TOKENS,
    clear_phrase_cache,
    load_candidates,
    load_whole_corpus,
)
from sona_assets.retrieval.phrase_index import PhraseIndex
from sona_assets.retrieval.speaker_names import find_speakers
from sona_assets.retrieval.tokenization import Span, TokenizedText, mask_offsets
from sona_assets.storage.home import Home
from sona_assets.storage.warehouse import Row
from sona_assets.text.dates import parse_year_range
from sona_assets.text.formatting import describe_stored_texts, format_count
from sona_assets.text.normalization import normalise_text
from sona_assets.text.tokenization import is_content_token

if TYPE_CHECKING:
    from sona_assets.text.amounts.extraction import Amount

_DEFAULT_RANKED_COUNT = 20
_ALTERNATIVE_RANKED_COUNT = 5
_RESULT_COLUMNS = ["sentence_id", "speaker", "said_on", "text", "kind"]
# The sentence kinds that are not the main speaker's words.
_NON_SPEAKER_KINDS = {"other_speaker": "another speaker", "stage_direction": "a note", "footer": "a footer"}
# With `all`, each word, phrase in quotation marks or number with spaces is one term.
_TERM_PATTERN = re.compile(r'"[^"]+"|\S+(?:(?<=\d) \d{3}\b\S*)*')
_UNSUPPORTED_WILDCARD_PATTERN = re.compile(r"\*(?!$)|(?<![^\W_])\*|\w\?\w")


class SearchedSize(NamedTuple):
    sentence_count: int
    word_count: int


@dataclass(frozen=True)
class SearchResult:
    """The `rows` that the mode `match` found: most relevant first for "semantic", else latest speech first.

    `token_spans` has the matches by sentence id, and `searched_sizes` the text per speech that
    passed the filters. A semantic result has the `terms` and `amounts` of its query instead, and its `notes`
    say which filters the query implied, and why ranking was lexical.
    """

    match: str
    rows: list[Row] = field(default_factory=list)
    summary: str = ""
    notes: list[str] = field(default_factory=list)
    token_spans: dict[str, list[Span]] = field(default_factory=dict)
    terms: list[str] = field(default_factory=list)
    amounts: list[Amount] = field(default_factory=list)
    searched_sizes: dict[str, SearchedSize] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return [*_RESULT_COLUMNS, "score"] if self.match == "semantic" else _RESULT_COLUMNS

    @property
    def counts_by_speech(self) -> Counter[str]:
        return Counter(row["speech_id"] for row in self.rows)

    def list_public_rows(self) -> list[Row]:
        return [{name: row[name] for name in self.columns} for row in self.rows]

    def get_match_offsets(self, row: Row) -> list[Span]:
        """Return the character offsets of the matches in `row`."""
        if self.match == "semantic":
            from sona_assets.retrieval.amount_index import find_amount_spans  # as in `_rank_sentences`

            amount_spans = sorted(set(find_amount_spans(row["text"], self.amounts)))
            term_spans = find_term_spans(mask_offsets(row["text"], amount_spans), self.terms)
            return sorted([*amount_spans, *term_spans])
        return list(map(TokenizedText(row["text"]).get_offsets, self.token_spans[row["sentence_id"]]))


def search_sentences(
    home: Home,
    query: str,
    match: str = "phrase",
    speaker: str = "",
    years: str = "",
    limit: int | None = None,
    *,
    speech_id: str = "",
    keeps_index: bool = False,
) -> SearchResult:
    """Return the sentences of `home` by `speaker` in `years` that `query` finds in the mode `match`.

    "phrase" and "all" return every match. "semantic" returns the `limit` most relevant sentences, and has
    no `speech_id` filter. `keeps_index` makes the first search slower, and later ones in this process faster.
    """
    year_range = parse_year_range(years)
    if years.strip() and not year_range:
        raise SonaError(f"{years[:40]!r} is not a year. Give one as 2018, or several as 2014-2018.")
    if match not in MATCH_MODES:
        raise SonaError(f"Unknown match {match[:40]!r}. Choose from: {', '.join(MATCH_MODES)}")
    if len(query) > limits.MAX_QUERY_CHARACTERS:
        raise SonaError(f"The query is longer than the limit of {limits.MAX_QUERY_CHARACTERS:,} characters.")
    if limit is not None and (match != "semantic" or not 0 < limit <= limits.MAX_RANKED_SENTENCES):
        raise SonaError(f"A limit is for a semantic search, and from 1 to {limits.MAX_RANKED_SENTENCES:,}.")
    if match == "semantic":
        return _rank_sentences(home, query, speaker, year_range, limit or _DEFAULT_RANKED_COUNT)
    return _match_sentences(home, normalise_text(query), match, speaker, year_range, speech_id, keeps_index)


def search_alternatives(
    home: Home, result: SearchResult, query: str, speaker: str, years: str
) -> Iterator[SearchResult]:
    """If `result` is empty, yield the non-empty result of each less strict mode for the same arguments."""
    modes = list(MATCH_MODES)
    for match in () if result.rows else modes[modes.index(result.match) + 1 :]:
        limit = _ALTERNATIVE_RANKED_COUNT if match == "semantic" else None
        if (alternative := search_sentences(home, query, match, speaker, years, limit)).rows:
            yield alternative


def describe_speaker(row: Row) -> str:
    """Return the speaker of the sentence `row`, or a phrase such as "a footer in Quill's speech"."""
    source = _NON_SPEAKER_KINDS.get(row["kind"])
    return f"{source} in {row['speaker']}'s speech" if source else row["speaker"]


def clear_corpus_cache() -> None:
    from sona_assets.retrieval.index_file import clear_index_cache  # as in `_rank_sentences`

    clear_phrase_cache()
    clear_index_cache()


def _rank_sentences(home: Home, query: str, speaker: str, years: range | None, limit: int) -> SearchResult:
    # Slow to import, and a phrase search needs neither.
    from sona_assets.retrieval.abbreviations import ABBREVIATION_PATTERN
    from sona_assets.retrieval.index_file import load_index

    index = load_index(home)
    ranking = index.rank_sentences(query, limit, _resolve_speaker(speaker, index.speakers), years)
    searched = format_count(ranking.searched_count, "sentence")
    searched += (
        f" in the {index.description}" if ranking.searched_count == len(index) else " within the filters"
    )
    if ranking.rows:
        summary = f"The {len(ranking.rows):,} most relevant of {searched}.".replace("The 1 most", "The most")
    else:
        summary = f"Nothing is related among {searched}."
    if not ranking.searched_count:
        summary = _describe_empty_selection(index.description)
    abbreviations = ABBREVIATION_PATTERN.findall(ranking.claim.content)
    terms = [*filter(is_content_token, ranking.query.words), *abbreviations]
    return SearchResult(
        "semantic", ranking.rows, summary, ranking.notes, terms=terms, amounts=ranking.query.amounts
    )


def _match_sentences(
    home: Home, query: str, match: str, speaker: str, years: range | None, speech_id: str, keeps_index: bool
) -> SearchResult:
    terms = [
        [phrase.strip('" ') for phrase in term.split("|")]
        for term in dict.fromkeys(_TERM_PATTERN.findall(query) if match == "all" else [query])
    ]
    if any(_UNSUPPORTED_WILDCARD_PATTERN.search(phrase) for term in terms for phrase in term):
        raise SonaError("The only wildcard is * at the end of a phrase, as in land expropriat*.")
    phrases = list(filter(None, (list(filter(len, map(TokenizedText, term))) for term in terms)))
    rows, index, parts = load_whole_corpus(home) if keeps_index else load_candidates(home, phrases)
    speaker = _resolve_speaker(speaker, speaker and dict.fromkeys(part["speaker"] for part in parts[::-1]))

    def is_selected(row: Row, year: int | None) -> bool:
        if (years and year not in years) or speech_id not in ("", row["speech_id"]):
            return False
        return not speaker or (row["speaker"] == speaker and row["kind"] not in _NON_SPEAKER_KINDS)

    spans = _find_all_phrases(index, phrases)
    indices = [i for i in spans if is_selected(rows[i], rows[i]["said_on"] and rows[i]["said_on"].year)]
    indices.sort(key=lambda i: -rows[i]["sequence"])
    matches = [rows[i] for i in indices]
    searched_parts = [part for part in parts if is_selected(part, part["year"])]
    sizes: dict[str, SearchedSize] = {}
    for part in searched_parts:
        sentence_count, word_count = sizes.get(part["speech_id"], (0, 0))
        sizes[part["speech_id"]] = SearchedSize(
            sentence_count + part["sentence_count"], word_count + part["word_count"]
        )
    if matches:
        speech_count = len({row["speech_id"] for row in matches})
        speeches = format_count(speech_count, "batch" if parts[0]["is_imported"] else "speech")
        summary = f"{format_count(len(matches), 'sentence')} in {speeches}."
    elif searched_parts:
        summary = f"No match in the {_describe_parts(searched_parts)}."
    else:
        summary = _describe_empty_selection(_describe_parts(parts))
    token_spans = {rows[i]["sentence_id"]: _merge_spans(spans[i]) for i in indices}
    return SearchResult(match, matches, summary, token_spans=token_spans, searched_sizes=sizes)


def _describe_parts(parts: list[Row]) -> str:
    speech_ids = {part["speech_id"] for part in parts}
    row_count = sum(part["sentence_count"] for part in parts)
    count, noun = (row_count, "row") if parts[0]["is_imported"] else (len(speech_ids), "speech")
    return describe_stored_texts(count, noun, (part["year"] for part in parts))


def _describe_empty_selection(corpus_description: str) -> str:
    return f"Nothing was searched: the filters exclude all of the {corpus_description}."


def _find_phrase(index: PhraseIndex, phrase: TokenizedText) -> Iterator[tuple[int, Span]]:
    """Yield the row and the token span of each occurrence of `phrase`."""
    is_prefix = phrase.text.endswith("*")
    # In a single word, only the apostrophe tells "it's" from "its".
    is_word = " " not in phrase.text and not is_prefix
    for occurrence in index.find_occurrences(phrase, (0, len(phrase)), is_prefix):
        parts = index.split_by_row(occurrence)
        is_respaced = occurrence[1] - occurrence[0] != len(phrase)
        if is_word and is_respaced:
            row, span = parts[-1]
            if _ends_in_clitic(index.tokenize_row(row).get_text(span)) != _ends_in_clitic(phrase.text):
                continue
        if len(parts) == 1 or len(phrase) >= MIN_CROSS_SENTENCE_TOKENS:
            yield from parts


def _ends_in_clitic(text: str) -> bool:
    return text.lower().endswith("'s")


def _merge_spans(spans: list[Span]) -> list[Span]:
    """Return `spans` in order, without any that lies inside another."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or span[1] > kept[-1][1]:
            kept.append(span)
    return kept


def _find_all_phrases(index: PhraseIndex, terms: list[list[TokenizedText]]) -> dict[int, list[Span]]:
    """Return the token spans by row, for the rows of `index` that contain a phrase of each of `terms`."""
    spans: dict[int, list[Span]] | None = None
    for alternatives in terms:
        phrase_spans = defaultdict(list)
        for phrase in alternatives:
            for row, span in _find_phrase(index, phrase):
                phrase_spans[row].append(span)
        spans = (
            phrase_spans
            if spans is None
            else {row: spans[row] + phrase_spans[row] for row in spans if row in phrase_spans}
        )
        if not spans:
            break
    return spans or {}


def _resolve_speaker(name: str, speakers: Collection[str]) -> str:
    """Return the one of `speakers` that `name` denotes, or "" if `name` is empty."""
    if not name:
        return name
    matches = find_speakers(name, speakers)
    if len(matches) != 1:
        problem = "Ambiguous" if matches else "Unknown"
        raise SonaError(f"{problem} speaker {name!r}. Choose from: {', '.join(matches or speakers)}")
    return matches[0]
