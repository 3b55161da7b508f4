"""Build the items of a brief that quote commitments and figures. No item assesses their fulfilment."""

from collections.abc import Iterator
from dataclasses import replace

from sona_assets.promises.context import depends_on_context
from sona_assets.reporting.brief_excerpts import Excerpt, build_excerpt
from sona_assets.reporting.brief_items import (
    ANNOUNCEMENTS,
    DEADLINE_PASSED,
    KEY_FIGURES,
    PROMISED_AGAIN,
    BriefItem,
    Quote,
)
from sona_assets.reporting.brief_sections import read_query
from sona_assets.storage.warehouse import Row, Warehouse
from sona_assets.text.formatting import format_list, format_long_date

# Set on development addresses: a commitment below the first is routine, and a figure below the second
# incidental.
_MIN_NEWS_SCORE = 3.0
_MIN_FIGURE_WEIGHT = 1.4
# A passed deadline needs a higher score, because it is older news.
_MIN_DEADLINE_SCORE = 4.5
# Only a commitment of this speech is worth a longer note.
_MAX_SHORT_NOTE_WORDS = 12
# A shorter sentence seldom says what its figure is about.
_MIN_FIGURE_WORDS = 11
# Later repetitions quote the earlier promise only if its date or amount changed. The page has all of them.
_MAX_QUOTED_PAIRS = 2


class CommitmentItemBuilder:
    """The sections of the brief of `speech` that quote commitments and figures."""

    def __init__(self, warehouse: Warehouse, speech: Row) -> None:
        self._warehouse = warehouse
        self._speech = speech

    def build_items(self) -> Iterator[BriefItem]:
        """Yield every item, in the order in which sections claim a sentence that several of them have."""
        for rank, row in enumerate(self._fetch_rows("repeated_commitments")):
            yield self._build_repetition(row, quotes_earlier=rank < _MAX_QUOTED_PAIRS)
        yield from map(self._build_announcement, self._fetch_rows("announcements", _MIN_NEWS_SCORE))
        due_rows = self._fetch_rows("passed_deadlines", _MIN_DEADLINE_SCORE, self._speech["sequence"])
        yield from map(self._build_passed_deadline, due_rows)
        yield from map(self._build_key_figure, self._fetch_rows("key_figures", _MIN_FIGURE_WEIGHT))

    def _fetch_rows(self, query_name: str, *parameters: object) -> list[Row]:
        return self._warehouse.fetch_rows(read_query(query_name), self._speech["speech_id"], *parameters)

    def _build_announcement(self, row: Row) -> BriefItem:
        # Only a commitment has a stored context.
        if not row["is_commitment"] and depends_on_context(row["text"]):
            row = row | {"context": next(iter(self._fetch_preceding_sentences(row)), None)}
        excerpt = self._build_excerpt(row)
        return BriefItem(
            ANNOUNCEMENTS,
            "",
            [self._build_quote(row, excerpt)],
            literals=_list_literals(row),
            news_score=row["news_score"],
            is_minor=excerpt.is_dangling,
        )

    def _build_key_figure(self, row: Row) -> BriefItem:
        excerpt = self._build_excerpt(row)
        is_short = len(row["text"].split()) < _MIN_FIGURE_WORDS
        is_minor = excerpt.is_dangling or _has_long_note(excerpt) or is_short
        quotes = [self._build_quote(row, excerpt)]
        return BriefItem(KEY_FIGURES, "", quotes, literals=_list_literals(row), is_minor=is_minor)

    def _build_repetition(self, row: Row, *, quotes_earlier: bool) -> BriefItem:
        mentions = [
            item for item in row["earlier_mentions"] if item["first_promised_in"] == row["first_promised_in"]
        ]
        speakers = list(dict.fromkeys(mention["speaker"] for mention in mentions))
        attribution = "" if speakers == [row["speaker"]] else f", by {format_list(speakers)}"
        title = row["title"][0].upper() + row["title"][1:]
        summary = f"{title}: also promised in {_format_years(mentions, row)}{attribution}."
        quoted_ids = {row["previous_deadline_in"] or row["repeats"]}
        if row["previous_due_on"]:
            summary += f" The date moves from {row['previous_due_on']:%B %Y} to {row['due_on']:%B %Y}."
        if row["previous_amount"]:
            summary += f" It was {row['previous_amount']} then, and is {row['amount']} here."
            quoted_ids.add(row["repeats"])
        reports = [
            item
            for item in row["earlier_mentions"]
            if item["mention_type"] == "progress" and item["said_on"] > mentions[-1]["said_on"]
        ]
        if reports:
            summary += f" Progress was reported in {_format_years(reports, row, mentions[-1])}."
        is_changed = bool(row["previous_due_on"] or row["previous_amount"])
        # With both sentences, an editor can check that they are about the same thing.
        excerpts = [
            (item, self._build_excerpt(item)) for item in mentions if item["sentence_id"] in quoted_ids
        ]
        quotes = [
            _build_dated_quote(mention, excerpt)
            for mention, excerpt in excerpts
            if is_changed or (quotes_earlier and not (excerpt.is_dangling or _has_long_note(excerpt)))
        ]
        excerpt = self._build_excerpt(row)
        quote = self._build_quote(row, excerpt)
        quotes.append(replace(quote, label="Now") if quotes and self._speech["speaker"] else quote)
        return BriefItem(
            PROMISED_AGAIN,
            summary,
            quotes,
            [mention["sentence_id"] for mention in (*mentions, *reports)],
            [mention["subject"] for mention in (row, *mentions) if mention["subject"]],
            _list_literals(row),
            row["news_score"],
            is_minor=excerpt.is_dangling or (row["news_score"] < _MIN_NEWS_SCORE and not is_changed),
        )

    def _build_passed_deadline(self, row: Row) -> BriefItem:
        summary = f"Due by {format_long_date(row['due_on'])}"
        excerpt = self._build_excerpt(row)
        quotes = [_build_dated_quote(row, excerpt)]
        is_minor = row["is_minor"] or excerpt.is_dangling or _has_long_note(excerpt)
        if row["subject"] and row["is_mentioned"]:
            is_promise = row["mention_type"] == "promise"
            follow_up = "is the subject of another promise" if is_promise else "is mentioned again"
            summary += f'; "{row["subject"]}" {follow_up}'
            mention = {"sentence_id": row["mentioned_in"], "text": row["mention_text"], "context": None}
            mention_excerpt = self._build_excerpt(mention)
            quotes.append(Quote(row["mentioned_in"], mention_excerpt.text, "Now", mention_excerpt.note))
            is_minor |= mention_excerpt.is_dangling
        elif row["subject"] and row["is_mentioned"] is not None:
            summary += f'; "{row["subject"]}" is not mentioned in this address'
        terms = [row["subject"] or ""]
        return BriefItem(
            DEADLINE_PASSED, f"{summary}.", quotes, [], terms, _list_literals(row), is_minor=is_minor
        )

    def _build_excerpt(self, row: Row) -> Excerpt:
        """Return the excerpt of `row`. An imported row has no context, so it is quoted whole."""
        if not self._speech["speaker"]:
            return Excerpt(row["text"])
        return build_excerpt(row["text"], row["context"], lambda: self._fetch_preceding_sentences(row))

    def _fetch_preceding_sentences(self, row: Row) -> list[str]:
        rows = self._warehouse.fetch_rows(read_query("preceding_sentences"), row["sentence_id"])
        return [earlier["text"] for earlier in rows]

    def _build_quote(self, row: Row, excerpt: Excerpt) -> Quote:
        """Return `excerpt` as a quote, labelled with the speaker and date of `row` if it is imported."""
        label = ", ".join(filter(None, [row["speaker"], row["said_on"] and format_long_date(row["said_on"])]))
        return Quote(row["sentence_id"], excerpt.text, "" if self._speech["speaker"] else label, excerpt.note)


def _build_dated_quote(row: Row, excerpt: Excerpt) -> Quote:
    return Quote(row["sentence_id"], excerpt.text, f"{row['said_on']:%B %Y}", excerpt.note)


def _has_long_note(excerpt: Excerpt) -> bool:
    return len(excerpt.note.split()) > _MAX_SHORT_NOTE_WORDS


def _format_years(rows: list[Row], *other_rows: Row) -> str:
    """Return the years of `rows`. A year that one of `other_rows` shares also gets its month."""
    shared_years = {row["said_on"].year for row in other_rows}
    days = (row["said_on"] for row in rows)
    return format_list(
        list(dict.fromkeys(f"{day:%B %Y}" if day.year in shared_years else str(day.year) for day in days))
    )


def _list_literals(row: Row) -> list[str]:
    return [*row["amounts"], *filter(None, [row["deadline"]])]
