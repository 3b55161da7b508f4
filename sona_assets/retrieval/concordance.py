"""The matches of a search as a concordance (keywords in context), and as rates per speech."""

from collections import Counter

from sona_assets.errors import SonaError
from sona_assets.retrieval import KWIC_SORT_KEYS
from sona_assets.retrieval.search import SearchResult
from sona_assets.storage.warehouse import Row
from sona_assets.text.sentence_diff import list_comparable_words

KWIC_COLUMNS = ["sentence_id", "speaker", "said_on", "left", "match", "right", "kind"]
COUNT_COLUMNS = ["speech_id", "n_sentences", "n_searched", "share", "n_matches", "n_words", "per_10000_words"]


def list_kwic_rows(result: SearchResult, sort: str | None = None) -> list[Row]:
    """Return a row per match. `sort` orders them by the words of that column; for "left", nearest first."""
    _require_exact_matches(result)
    if sort and sort not in KWIC_SORT_KEYS:
        raise SonaError(f"Unknown sort {sort[:40]!r}. Choose from: {', '.join(KWIC_SORT_KEYS)}.")
    rows = []
    for row in result.rows:
        text = row["text"]
        for start, end in result.get_match_offsets(row):
            parts = {"left": text[:start].rstrip(), "match": text[start:end], "right": text[end:].lstrip()}
            rows.append(
                {column: parts[column] if column in parts else row[column] for column in KWIC_COLUMNS}
            )
    if sort:
        rows.sort(key=lambda row: list_comparable_words(row[sort])[:: -1 if sort == "left" else 1])
    return rows


def list_count_rows(result: SearchResult) -> list[Row]:
    """Return a row for each speech that was searched, with or without a match, the latest first."""
    _require_exact_matches(result)
    sentence_counts = result.counts_by_speech
    match_counts = Counter[str]()
    for row in result.rows:
        match_counts[row["speech_id"]] += len(result.token_spans[row["sentence_id"]])
    rows = []
    for speech_id, size in result.searched_sizes.items():
        sentence_count, match_count = sentence_counts[speech_id], match_counts[speech_id]
        values = (speech_id, sentence_count, size.sentence_count, sentence_count / size.sentence_count)
        rate = 10_000 * match_count / size.word_count
        rows.append(dict(zip(COUNT_COLUMNS, (*values, match_count, size.word_count, rate), strict=True)))
    return rows


def _require_exact_matches(result: SearchResult) -> None:
    if result.match == "semantic":
        raise SonaError("A semantic search ranks every sentence, so it has no counts and no concordance.")
