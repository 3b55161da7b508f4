"""The brief: a summary of what is new in a speech, within a word limit, with its evidence."""

import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from sona_assets.reporting import brief_sections
from sona_assets.reporting.brief_commitments import CommitmentItemBuilder
from sona_assets.reporting.brief_items import ANNOUNCEMENTS, OVERVIEW, SAID_BEFORE, SECTIONS, BriefItem, Quote
from sona_assets.reporting.brief_sections import SpeechChanges, read_query
from sona_assets.reporting.brief_selection import remove_repeated_quotes, select_item_indices
from sona_assets.storage.warehouse import Row, Warehouse
from sona_assets.text.formatting import (
    describe_missing_addresses,
    describe_speeches,
    format_list,
    format_long_date,
    format_quarantine_warning,
    format_speech_title,
)

# Up to this limit, minor items are left out even if words remain.
DEFAULT_MAX_WORDS = 900
_WARNING = "Warning"
_LINE_WIDTH = 96
_MAX_EVIDENCE_PER_TERM = 20
# The number of earlier speeches that a backtest's model is trained on.
_TRAINING_WINDOW = 36


class Brief:
    """The brief of `speech`, which is compared with earlier speeches by default.

    To compare it with `against` instead, pass its `topic_changes` and `term_changes` rows as `changes`.
    `notices` are printed first. A speech that `is_published` has a page, to which the text refers.
    """

    def __init__(
        self,
        warehouse: Warehouse,
        speech: Row,
        max_words: int = DEFAULT_MAX_WORDS,
        against: Sequence[Row] = (),
        changes: tuple[list[Row], list[Row]] | None = None,
        notices: Sequence[str] = (),
        is_published: bool = True,
    ) -> None:
        self.warehouse = warehouse
        self._max_words = max_words
        self._against = list(against)
        self.speech = speech
        self.noun, self.unit = ("address", "sentence") if speech["speaker"] else ("batch", "row")
        self.title = format_speech_title(speech)
        self.notices = list(notices)
        self.is_published = is_published
        earlier = warehouse.fetch_rows(
            "from speeches where sequence < $1 order by sequence", speech["sequence"]
        )
        self._earlier = [row for row in earlier if not row["held_because"]]
        self._quarantined_dates = [
            format_long_date(row["delivered_on"]) for row in earlier if row["held_because"]
        ]
        self.stats = self._select_rows("speech_stats")[0]
        self.drift = next(iter(self._select_rows("drift")), None)
        self.topics = self._select_rows("topic_airtime", "share desc, topic")
        self._changes = changes or (self._select_rows("topic_changes"), self._select_rows("term_changes"))

    @cached_property
    def notice_items(self) -> list[BriefItem]:
        """What precedes the sections: `notices`, the quarantine warning and the missing addresses."""
        items = [BriefItem("Notice", notice) for notice in self.notices]
        if self.speech["held_because"]:
            items.append(BriefItem(_WARNING, format_quarantine_warning(self.speech)))
        if missing := self.warehouse.fetch_rows(read_query("missing_addresses"), self.speech["delivered_on"]):
            text = f"{describe_missing_addresses(missing)} Comparisons use only the stored ones."
            items.append(BriefItem("Notice", text))
        return items

    @cached_property
    def all_items(self) -> list[BriefItem]:
        """The whole list of every section, whatever the word limit."""
        changes = self._collect_changes()
        topic_items = list(brief_sections.build_topic_items(changes))
        reported_terms = {term for item in topic_items for term in item.terms}
        candidates = [
            *CommitmentItemBuilder(self.warehouse, self.speech).build_items(),
            *topic_items,
            *brief_sections.build_term_items(changes, self.noun, reported_terms),
            *self._build_recycled_items(),
            *(BriefItem(OVERVIEW, line) for line in self._list_overview_lines()),
        ]
        return sorted(remove_repeated_quotes(candidates), key=lambda item: SECTIONS.index(item.section))

    @cached_property
    def items(self) -> list[BriefItem]:
        """The items of `all_items` that fit the word limit together with the notices and headings."""
        item_words = self._max_words
        while True:
            indices = select_item_indices(
                self.all_items, item_words, fills_limit=self._max_words > DEFAULT_MAX_WORDS
            )
            items = [
                item for i, item in enumerate(self.all_items) if i in indices or item.section == OVERVIEW
            ]
            excess = len(self._format_items(items).split()) - self._max_words
            if excess <= 0 or not indices:
                return items
            item_words -= excess

    @cached_property
    def omitted_items(self) -> list[BriefItem]:
        selected = set(map(id, self.items))
        return [item for item in self.all_items if id(item) not in selected]

    @cached_property
    def unlimited_word_count(self) -> int:
        """A round word limit at which the brief has `all_items`."""
        word_count = len(self._format_sections(self.all_items).split()) + len(self._page_reference.split())
        return max(DEFAULT_MAX_WORDS + 100, 100 * math.ceil(word_count / 100))

    @cached_property
    def background_items(self) -> list[BriefItem]:
        """The items that only the speech's page shows: length, predicted speaker and tone."""
        known_speakers = {row["speaker"] for row in self._earlier[-_TRAINING_WINDOW:]}
        tones = self._select_rows("sentence_tone", "n_positive - n_negative desc, sentence_id")
        return [
            *brief_sections.build_length_items(self.stats, self.noun, self.unit),
            *brief_sections.build_attribution_items(
                self.segments, self.speech["speaker"], known_speakers, self.unit
            ),
            *brief_sections.build_tone_items(tones, self.stats, self.noun),
        ]

    @cached_property
    def segments(self) -> list[Row]:
        return self._select_rows("voice_stretches")

    @cached_property
    def recycled_pairs(self) -> list[Row]:
        return self.warehouse.fetch_rows(read_query("recycled_pairs"), self.speech["speech_id"])

    @cached_property
    def topic_terms(self) -> dict[str, list[str]]:
        query = "select topic, list(term) as terms from word_lists where list = 'topic' group by topic"
        return defaultdict(list, {row["topic"]: row["terms"] for row in self.warehouse.fetch_rows(query)})

    def list_rows(self) -> list[Row]:
        """Return a row per notice and item, and then one for each section that has omitted items."""
        shown_counts = _count_by_section(self.items)
        omissions = [
            BriefItem("Omitted", f"{section}: {shown_counts[section]} of {total} shown. {self._limit_hint}")
            for section, total in _count_by_section(self.all_items).items()
            if shown_counts[section] < total
        ]
        return [
            {
                "speech_id": self.speech["speech_id"],
                "section": item.section,
                "text": item.text,
                "sentence_ids": item.evidence_ids,
            }
            for item in (*self.notice_items, *self.items, *omissions)
        ]

    def format_text(self) -> str:
        return self._format_items(self.items)

    @property
    def _limit_hint(self) -> str:
        return f"--words {self.unlimited_word_count} gives every item."

    @property
    def _page_reference(self) -> str:
        page = f"reports/speeches/{self.speech['speech_id']}.html"
        reference = f"The whole lists and the evidence are in {page}. `sona promises` lists every commitment."
        return reference if self.is_published else ""

    def _format_items(self, items: list[BriefItem]) -> str:
        shown_counts = _count_by_section(items)
        absent_sections = [
            f"{section} ({total})"
            for section, total in _count_by_section(self.all_items).items()
            if not shown_counts[section]
        ]
        footer = [
            f"Left out: {', '.join(absent_sections)}." if absent_sections else "",
            self._limit_hint if len(items) < len(self.all_items) else "",
            self._page_reference,
        ]
        footer_text = "\n".join(_wrap_paragraph(line) for line in footer if line)
        return f"{self._format_sections(items)}\n\n{footer_text}".rstrip()

    def _format_sections(self, items: list[BriefItem]) -> str:
        """Return the title, the notices and `items`, under headings that give the total of a cut section."""
        lines = [self.title, "=" * len(self.title)]
        for notice in self.notice_items:
            prefix = "WARNING: " if notice.section == _WARNING else ""
            lines += ["", _wrap_paragraph(prefix + notice.text)]
        totals, shown_counts = _count_by_section(self.all_items), _count_by_section(items)
        for section, section_items in groupby(items, lambda item: item.section):
            is_cut = shown_counts[section] < totals[section]
            lines += ["", f"{section} ({shown_counts[section]} of {totals[section]})" if is_cut else section]
            for number, item in enumerate(section_items, 1):
                indent = f"{number:>2}. " if section == ANNOUNCEMENTS else "  - "
                for paragraph in filter(None, [item.summary, *map(str, item.quotes)]):
                    lines.append(_wrap_paragraph(paragraph, indent, "    "))
                    indent = "    "
        return "\n".join(lines)

    def _select_rows(self, table: str, order_by: str = "all") -> list[Row]:
        return self.warehouse.fetch_rows(
            f"from {table} where speech_id = $1 order by {order_by}", self.speech["speech_id"]
        )

    def _collect_changes(self) -> SpeechChanges:
        topic_changes, term_changes = self._changes
        references = {
            "last": self._against or self._earlier[-1:],
            "recent": self._against or self._earlier[-5:],
            "norm": [row for row in self._earlier if row["speaker"] == self.speech["speaker"]],
        }
        labels = {name: f"in {describe_speeches(rows)}" if rows else "" for name, rows in references.items()}
        if len(references["norm"]) > 1:
            labels["norm"] = f"on average for {self.speech['speaker']}"
        evidence_ids = {key for row in term_changes for key in row["sentence_ids"][:_MAX_EVIDENCE_PER_TERM]}
        sentences = self.warehouse.fetch_rows(read_query("evidence_sentences"), " ".join(evidence_ids))
        return SpeechChanges(
            self.speech, self.unit, self.stats["n_sentences"], labels, topic_changes, self.topics,
            term_changes, self.topic_terms, {row["sentence_id"]: row for row in sentences},
        )  # fmt: skip

    def _build_recycled_items(self) -> Iterator[BriefItem]:
        """Yield an item for each commitment that repeats a sentence of an earlier speech."""
        commitment_ids = {row["sentence_id"] for row in self._select_rows("commitments", "sentence_id")}
        for row in [row for row in self.recycled_pairs if row["sentence_id"] in commitment_ids]:
            date_suffix = f" in {row['said_on']:%B %Y}" if row["said_on"] else ""
            comparison = "the same" if row["similarity"] == 1 else "nearly the same"
            summary = f"{row['speaker']} said {comparison}{date_suffix}."
            yield BriefItem(
                SAID_BEFORE, summary, [Quote(row["sentence_id"], row["text"])], [row["earlier_sentence_id"]]
            )

    def _list_overview_lines(self) -> Iterator[str]:
        if not self.drift:
            yield "The corpus has no earlier text to compare it with."
        elif self.drift["is_alert"] or self.drift["style_score"] is None:
            yield self.drift["reason"]
        if self._quarantined_dates:
            dates = format_list(self._quarantined_dates)
            yield f"Held text of {dates} is in quarantine, and is left out of every comparison."


def _count_by_section(items: list[BriefItem]) -> Counter[str]:
    return Counter(item.section for item in items)


def _wrap_paragraph(text: str, first_indent: str = "", indent: str = "") -> str:
    return textwrap.fill(
        text,
        _LINE_WIDTH,
        initial_indent=first_indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
