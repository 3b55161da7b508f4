"""The inputs and result of importing one speech, and the resolution of its date and speaker."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Literal

from sona_assets.errors import SonaError
from sona_assets.formats.documents import ExtractedText
from sona_assets.formats.tables import ColumnOptions
from sona_assets.ingest.bylines import extract_speaker_name
from sona_assets.ingest.known_addresses import is_south_african
from sona_assets.ingest.speakers import (
    MISSING_LABEL_VALUES,
    Attribution,
    SpeakerRegistry,
    apply_term_of_office,
    find_term,
    load_terms_of_office,
)
from sona_assets.package_data import read_reference_table
from sona_assets.storage.catalog import Catalog, Document
from sona_assets.text.dates import find_date, find_stated_date, is_dateline
from sona_assets.text.segmentation.paragraph_types import find_title_lines, is_titled_as_address, is_untitled
from sona_assets.text.segmentation.paragraphs import split_paragraphs


@dataclass(frozen=True)
class ImportOptions:
    speaker: str | None = None
    day: date | None = None
    replace: bool = False
    columns: ColumnOptions = field(default_factory=ColumnOptions)
    is_delivered: bool = False


@dataclass(frozen=True)
class ImportResult:
    action: Literal["added", "corrected", "completed", "replaced", "skipped", "refused"]
    source: str
    detail: str
    speech_id: str | None = None

    @classmethod
    def from_error(cls, source: str, error: object) -> ImportResult:
        return cls("refused", source, f"{str(error).rstrip('.')}.")

    def append_details(self, *details: str) -> ImportResult:
        return replace(self, detail=" ".join(filter(None, [self.detail, *details])))

    def __str__(self) -> str:
        return f"{self.action.capitalize()} {self.source}: {self.detail}"


@dataclass(frozen=True)
class IncomingDocument:
    """A speech to import, with the name and the original bytes of its file."""

    content: ExtractedText
    file_name: str
    data: bytes
    is_fetched: bool = False

    @cached_property
    def titles(self) -> list[str]:
        title_lines = find_title_lines(split_paragraphs(self.content.text)[0])
        return [self.content.title, *title_lines] if self.content.title else title_lines


def resolve_date(content: ExtractedText, titles: list[str]) -> date:
    """Return the first unambiguous date in the table cell, a dateline, the file name or `titles`."""
    file_name = "" if content.is_row else content.source.rstrip("/").rpartition("/")[2]
    matches = [
        find_date(content.date),
        *map(find_stated_date, filter(is_dateline, titles)),
        find_date(file_name),
        *map(find_stated_date, titles),
        find_date(content.source),
    ]
    candidates = [set(dates.values()) for dates in matches if dates]
    for days in candidates:
        if len(days) == 1 and (len(candidates[0]) == 1 or days <= candidates[0]):
            return min(days)
    if candidates:
        options = " or ".join(f"--date {day}" for day in sorted(candidates[0]))
        raise SonaError(f"its date can be read two ways. Add it with {options}")
    cause = "it has no date in its name or first lines"
    if content.date.strip():
        cause = f"its date cell, {content.date[:40]!r}, is not a full date"
    elif mentioned_days := [day for line in titles for day in find_date(line).values()]:
        cause = f"its title mentions {mentioned_days[0]}, but does not say when it was given"
    raise SonaError(f"{cause}. Add it with --date YYYY-MM-DD")


class SpeakerResolver:
    """Attributes a speech by --speaker, its table cell, its title or file name, or the terms of office."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.terms = [] if catalog.kind == "us" else load_terms_of_office()
        stored_names = [(str(document.speaker), document.full_name) for document in catalog.documents]
        self.registry = SpeakerRegistry(self.terms, stored_names)
        self._address_days = {row["delivered_on"] for row in read_reference_table("addresses")}

    def attribute_speech(
        self, incoming: IncomingDocument, delivered_on: date, speaker_flag: str | None
    ) -> Attribution:
        if speaker_flag and speaker_flag.strip():
            speaker = self.registry.resolve_speaker(speaker_flag, is_label=True)
            return Attribution(speaker, "flag", full_name=speaker_flag)
        attribution = self._attribute_by_name(incoming)
        # Other countries have a State of the Nation Address too, so a title counts only among South Africa's.
        is_address = (
            incoming.is_fetched
            or (is_titled_as_address(incoming.titles) and (attribution or is_south_african(self._catalog)))
            or (str(delivered_on) in self._address_days and is_untitled(incoming.titles))
        )
        term = find_term(delivered_on, self.terms) if is_address else None
        if attribution := apply_term_of_office(attribution, term, self.terms):
            return attribution
        cause = f"its name and title do not make clear who spoke on {delivered_on}"
        raise SonaError(f"{cause}. Add it with --speaker NAME")

    def attribute_replacement(
        self, stored: Document, incoming: IncomingDocument, delivered_on: date
    ) -> Attribution:
        """Return the attribution of `incoming`, which replaces `stored`.

        The speaker of `stored` is kept if the user set it, or if `incoming` has neither a name nor a new
        date.
        """
        with suppress(SonaError):
            attribution = self.attribute_speech(incoming, delivered_on, None)
            has_evidence = attribution.full_name or str(delivered_on) != stored.delivered_on
            if has_evidence and attribution.speaker != stored.speaker and stored.decided_by != "flag":
                return attribution
        return Attribution(str(stored.speaker), stored.decided_by, stored.named_speaker, stored.full_name)

    def _attribute_by_name(self, incoming: IncomingDocument) -> Attribution | None:
        content = incoming.content
        name: str | None = content.speaker.strip()
        is_label = name not in (*MISSING_LABEL_VALUES, "Unknown", "unknown")
        if not is_label:
            file_name = "" if content.is_row else content.source
            name = extract_speaker_name(incoming.titles, file_name, self.registry.has_speaker, content.text)
        if not name:
            return None
        return Attribution(self.registry.resolve_speaker(name, is_label), "name", full_name=name)
