"""Compare two editions of a speech. Changes to commitments come first, and then changes to figures."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from sona_assets.errors import SonaError
from sona_assets.formats.files import read_file
from sona_assets.ingest.drafts import read_single_speech
from sona_assets.ingest.embargo import find_embargo
from sona_assets.ingest.speech_metadata import SpeakerResolver, resolve_date
from sona_assets.promises.sentence_commitments import find_commitment_indices
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.speech_selection import find_speech, list_stored_speeches
from sona_assets.storage.warehouse import Row
from sona_assets.text.amounts.extraction import find_amounts
from sona_assets.text.formatting import format_count, format_list
from sona_assets.text.segmentation.paragraph_types import PROSE_KINDS
from sona_assets.text.segmentation.sentences import Sentence, split_speech
from sona_assets.text.sentence_diff import (
    SentenceChange,
    find_differing_spans,
    join_comparable_words,
    list_changes,
)

COLUMNS = ["change_type", "old_text", "new_text", "category", "old_position", "new_position"]
CATEGORY_TITLES = {
    "commitment": "Commitments",
    "figure": "Figures",
    "wording": "Other wording",
    "punctuation": "Only punctuation, capitals or the notation of a number",
}
_SPOKEN_KINDS = (*PROSE_KINDS, "salutation", "heading")


@dataclass(frozen=True)
class Edition:
    name: str
    delivered_on: date
    sentences: list[Sentence]
    warnings: list[str]


@dataclass(frozen=True)
class EditionDiff:
    """`rows` have `COLUMNS`, and the differing character spans in `old_spans` and `new_spans`.

    In each category, additions, removals and changed amounts come first.
    """

    old: Edition
    new: Edition
    rows: list[Row]
    unspoken_count: int

    @property
    def summary(self) -> str:
        counts = Counter(row["change_type"] for row in self.rows)
        totals = [f"{counts[name]:,} {name}" for name in ("changed", "added", "removed")]
        summary = f"Sentences: {format_list(totals)}." if self.rows else "No spoken sentence differs."
        if self.unspoken_count:
            count = format_count(self.unspoken_count, "difference")
            summary += (
                f" Not listed: {count} in titles, page headers, stage directions or other speakers' turns."
            )
        return summary

    @property
    def warnings(self) -> list[str]:
        return [f"{edition.name}: {text}" for edition in (self.old, self.new) for text in edition.warnings]

    def list_public_rows(self) -> list[Row]:
        return [{column: row[column] for column in COLUMNS} for row in self.rows]


def load_edition(catalog: Catalog, location: str, speaker: str | None = None) -> Edition:
    """Return the edition in the file `location`, or else the stored speech that it selects."""
    if (path := Path(location)).is_file():
        try:
            data = read_file(path)
        except SonaError as error:
            raise SonaError(f"{location}: {error}.") from error
        return read_edition(catalog, path.name, data, speaker)
    if path.suffix or len(path.parts) > 1 or not catalog.documents:
        raise SonaError(f"{location} is neither a file nor a speech in {catalog.home.path}.")
    return load_stored_edition(catalog, location)


def load_stored_edition(catalog: Catalog, selector: str) -> Edition:
    if catalog.kind == "imported" or not catalog.documents:
        raise SonaError(f"{catalog.home.path} holds no speeches. Compare two files.")
    document = catalog.get_document(find_speech(selector, list_stored_speeches(catalog))["speech_id"])
    sentences = split_speech(catalog.read_content(document), document.name)
    return Edition(document.speech_id, date.fromisoformat(document.delivered_on), sentences, [])


def read_edition(catalog: Catalog, name: str, data: bytes, speaker: str | None = None) -> Edition:
    """Return the edition in `data`. If it has several speakers' turns, `speaker` selects the spoken ones."""
    try:
        incoming = read_single_speech(name, data)
    except SonaError as error:
        raise SonaError(f"{name}: {str(error).rstrip('.')}.") from error
    delivered_on = date.today()
    with suppress(SonaError):  # a comparison needs neither the date nor the speaker
        delivered_on = resolve_date(incoming.content, incoming.titles)
        attribution = SpeakerResolver(catalog).attribute_speech(incoming, delivered_on, speaker)
        speaker = attribution.full_name or attribution.speaker
    sentences = split_speech(incoming.content.text, speaker)
    if not any(sentence.kind in PROSE_KINDS for sentence in sentences):
        raise SonaError(f"{name}: it has no text of a speech. If it is a transcript, pass --speaker.")
    embargo = find_embargo(incoming)
    notices = [f'Under embargo: the text is marked "{embargo}".'] if embargo else []
    return Edition(name, delivered_on, sentences, notices + incoming.content.warnings)


def compare_editions(old: Edition, new: Edition) -> EditionDiff:
    changes = list_changes([row.text for row in old.sentences], [row.text for row in new.sentences])
    old_commitments, new_commitments = (
        find_commitment_indices(edition.sentences, edition.delivered_on) for edition in (old, new)
    )
    rows = []
    for change in changes:
        sentences = [old.sentences[i] for i in change.old] + [new.sentences[i] for i in change.new]
        if any(sentence.kind in _SPOKEN_KINDS for sentence in sentences):
            has_commitment = not (
                old_commitments.isdisjoint(change.old) and new_commitments.isdisjoint(change.new)
            )
            rows.append(_build_row(change, has_commitment))
    rows.sort(key=lambda row: (list(CATEGORY_TITLES).index(row["category"]), not row["is_substantive"]))
    return EditionDiff(old, new, rows, len(changes) - len(rows))


def _build_row(change: SentenceChange, has_commitment: bool) -> Row:
    texts = change.old_text, change.new_text
    (old_amounts, old_words), (new_amounts, new_words) = map(_separate_amounts, texts)
    if (old_amounts, old_words) == (new_amounts, new_words):
        category = "punctuation"
    else:
        category = "commitment" if has_commitment else "figure" if old_amounts or new_amounts else "wording"
    old_spans, new_spans = find_differing_spans(*texts) if all(texts) else ([], [])
    return {
        "change_type": change.change_type,
        "old_text": change.old_text or None,
        "new_text": change.new_text or None,
        "category": category,
        "old_position": change.old.start + 1 if change.old else None,
        "new_position": change.new.start + 1 if change.new else None,
        "is_substantive": not all(texts) or old_amounts != new_amounts,
        "old_spans": old_spans,
        "new_spans": new_spans,
    }


def _separate_amounts(text: str) -> tuple[list[tuple[object, ...]], str]:
    """Return the value of each amount in `text`, and a key of its other words."""
    amounts = list(find_amounts(text))
    for amount in reversed(amounts):
        text = f"{text[: amount.start]} amount {text[amount.start + len(amount.text) :]}"
    return [(amount.value, amount.value_max, amount.unit) for amount in amounts], join_comparable_words(text)
