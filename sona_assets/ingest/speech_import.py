"""Import speeches into a home: validate each, resolve duplicates, and store it with its original file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from sona_assets.errors import SonaError
from sona_assets.formats.documents import UnreadableFile, read_speeches
from sona_assets.formats.files import is_url, list_files, read_file
from sona_assets.ingest.deduplication import DuplicateIndex, describe_changes, has_overlap, is_truncation_of
from sona_assets.ingest.embargo import refuse_embargoed_text
from sona_assets.ingest.scraping.http_client import HttpClient
from sona_assets.ingest.speakers import Attribution
from sona_assets.ingest.speech_metadata import (
    ImportOptions,
    ImportResult,
    IncomingDocument,
    SpeakerResolver,
    resolve_date,
)
from sona_assets.ingest.speech_validation import describe_other_content, require_english, require_prose
from sona_assets.storage.catalog import Catalog, Document
from sona_assets.storage.home import Home
from sona_assets.storage.state import list_quarantined_documents
from sona_assets.text.segmentation.paragraph_types import (
    PROSE_KINDS,
    is_titled_as_address,
    is_untitled,
)
from sona_assets.text.segmentation.sentences import split_speech, split_stored_speech

# Real versions of one address differ in length by less than 10%.
_MIN_VERSION_LENGTH_RATIO = 0.8


class SpeechImporter:
    def __init__(self, catalog: Catalog) -> None:
        catalog.require_kind("sona", "us")
        self.catalog = catalog
        self._resolver = SpeakerResolver(catalog)

    @classmethod
    @contextmanager
    def open_home(cls, home: Home) -> Iterator[SpeechImporter]:
        with Catalog.open_for_update(home) as catalog:
            yield cls(catalog)

    def add_sources(self, sources: Iterable[str], options: ImportOptions) -> Iterator[ImportResult]:
        """Import `sources`, which are files, directories and URLs. A failure affects only its own file."""
        client = HttpClient(delay_seconds=1)
        for source in sources:
            if is_url(source):
                try:
                    page = client.fetch_page(source)
                    yield from self._add_file(source, page.body, options, page.utf8_body)
                except (SonaError, ValueError) as error:
                    yield ImportResult.from_error(source, str(error).removeprefix(f"{source} "))
                continue
            files = list_files(Path(source))
            if not files:
                yield ImportResult.from_error(source, "the directory contains no files")
            for file in files:
                try:
                    yield from self._add_file(file.name, read_file(file), options)
                except SonaError as error:
                    yield ImportResult.from_error(str(file), error)

    def add_speech(
        self, incoming: IncomingDocument, options: ImportOptions, replaced: Document | None = None
    ) -> ImportResult:
        """Import `incoming`. If `replaced` is given, replace it without looking for duplicates."""
        content = incoming.content
        try:
            require_english(content.text)
            if not options.is_delivered:
                refuse_embargoed_text(incoming, options.day, "add it with `sona add --delivered`")
            documents = {document.speech_id: document for document in self.catalog.documents}
            duplicate_ids = [] if replaced else self._index.find_duplicates(content.text)
            duplicates = [documents[speech_id] for speech_id in duplicate_ids]
            resolutions = (self._resolve_duplicate(stored, incoming, options) for stored in duplicates)
            result = next(filter(None, resolutions), None) or self._import_speech(incoming, options, replaced)
            if result.action in ("completed", "replaced"):
                result = result.append_details(*self._replace_excerpts(duplicates, content.text))
        except SonaError as error:
            result = ImportResult.from_error(content.source, error)
        return result.append_details(*content.warnings)

    def revise_speech(self, stored: Document, incoming: IncomingDocument) -> ImportResult:
        """Replace `stored` with `incoming`, the new text of its page, unless that is much shorter."""
        old_prose = self._read_prose(stored)
        new_prose = _extract_prose(incoming.content.text, stored.name)
        is_shorter = len(new_prose) < _MIN_VERSION_LENGTH_RATIO * len(old_prose)
        if (
            is_shorter or is_truncation_of(new_prose, old_prose)
        ) and stored not in list_quarantined_documents(self.catalog):
            return ImportResult.from_error(
                stored.source,
                f"it now has {len(new_prose.split()):,} spoken words, and {stored.speech_id} has "
                f"{len(old_prose.split()):,}. The stored text is kept. "
                "To use the page, save it and run `sona remove` and `sona add`",
            )
        result = self.add_speech(incoming, ImportOptions(), stored)
        if stored.is_accepted and result.speech_id and has_overlap(old_prose, new_prose):
            self.catalog.accept_document(result.speech_id)
        return result

    def preview_speech(self, incoming: IncomingDocument, delivered_on: date | None) -> ImportResult:
        """Return the speaker and date that `add_speech` would give `incoming`, without storing it."""
        content = incoming.content
        try:
            delivered_on = delivered_on or resolve_date(content, incoming.titles)
            speaker = self._resolver.attribute_speech(incoming, delivered_on, None).speaker
        except SonaError as error:
            return ImportResult.from_error(content.source, error)
        return ImportResult(
            "added", content.source, f"{speaker}, {delivered_on}, {len(content.text.split()):,} words"
        )

    def add_edition(self, incoming: IncomingDocument, options: ImportOptions) -> tuple[Document, list[str]]:
        """Add `incoming` in place of any speech of its date and speaker, whether or not it is embargoed.

        Return its document, and warnings about its content.
        """
        require_english(incoming.content.text)
        day = options.day or resolve_date(incoming.content, incoming.titles)
        attribution = self._resolver.attribute_speech(incoming, day, options.speaker)
        speaker = attribution.speaker
        sentences = split_stored_speech(incoming.content.text, attribution.full_name or speaker)
        require_prose(sentences, speaker)
        documents = self.catalog.documents
        if replaced := next(
            (d for d in documents if (d.delivered_on, d.speaker) == (str(day), speaker)), None
        ):
            self.catalog.mark_replaced(replaced)
        document = self.store_speech(incoming, day, attribution, replaced)
        return document, list(describe_other_content(sentences, speaker))

    def store_speech(
        self,
        incoming: IncomingDocument,
        delivered_on: date,
        attribution: Attribution,
        replaced: Document | None = None,
    ) -> Document:
        """Add `incoming` to the catalog without validation, as a later edition of `replaced` if given.

        A speech that the user removed and adds again is a later edition too.
        """
        content_name = self.catalog.store_content(incoming.content.text)
        ascii_name = normalize("NFKD", attribution.speaker).encode("ascii", "ignore").decode()
        speech_id = "-".join([str(delivered_on), *re.findall(r"[a-z0-9]+", ascii_name.lower()[:60])])
        if replaced and (replaced.speaker, replaced.delivered_on) == (attribution.speaker, str(delivered_on)):
            speech_id = replaced.speech_id
        if any(document.speech_id == speech_id for document in self.catalog.documents):
            speech_id += f"-{content_name[:6]}"
        removed_editions = [removed for removed in self.catalog.removed if removed.speech_id == speech_id]
        previous = replaced or next(reversed(removed_editions), None)
        first_id = (previous.first_id or previous.speech_id) if previous else None
        document = Document(
            speech_id,
            attribution.speaker,
            str(delivered_on),
            incoming.content.source,
            self.catalog.store_original(incoming.file_name, incoming.data),
            content_name,
            attribution.decided_by,
            attribution.overruled_speaker,
            attribution.full_name,
            incoming.is_fetched,
            incoming.is_fetched or is_titled_as_address(incoming.titles) or is_untitled(incoming.titles),
            first_id=None if first_id == speech_id else first_id,
        )
        self.catalog.kind = "us" if self.catalog.kind == "us" else "sona"
        self.catalog.documents.append(document)
        self.catalog.replaced += removed_editions
        self.catalog.removed = [removed for removed in self.catalog.removed if removed.speech_id != speech_id]
        self._resolver.registry.add_speaker(attribution.speaker, attribution.full_name)
        return document

    @cached_property
    def _index(self) -> DuplicateIndex:
        index = DuplicateIndex()
        for document in self.catalog.documents:
            with suppress(SonaError):  # a run reports a corrupt text, which must not block other imports
                index.add_speech(document.speech_id, self.catalog.read_content(document))
        return index

    def _add_file(
        self, name: str, data: bytes, options: ImportOptions, utf8_data: bytes = b""
    ) -> Iterator[ImportResult]:
        for content in read_speeches(name, utf8_data or data, options.columns):
            if isinstance(content, UnreadableFile):
                yield ImportResult.from_error(content.source, content.reason)
            else:
                yield self.add_speech(IncomingDocument(content, name, data), options)

    def _resolve_duplicate(
        self, stored: Document, incoming: IncomingDocument, options: ImportOptions
    ) -> ImportResult | None:
        """Skip `incoming`, or replace `stored` with it. Return None if their prose does not overlap."""
        old_text, new_text = self.catalog.read_content(stored), incoming.content.text
        stored_id = stored.speech_id
        detail = f"it is already here as {stored_id}."
        skipped_result = ImportResult("skipped", incoming.content.source, detail, stored_id)
        conflict = self._describe_conflict(stored, incoming, options)
        if new_text == old_text and not (options.replace or options.speaker):
            return skipped_result.append_details(conflict)
        old_prose = _extract_prose(old_text, stored.name)
        new_prose = _extract_prose(new_text, options.speaker or stored.name)
        if not new_prose or not has_overlap(new_prose, old_prose):
            return None
        old_count, new_count = len(old_prose.split()), len(new_prose.split())
        lengths = f"It has {new_count:,} spoken words, and the stored text {old_count:,}."
        is_quarantined = stored in list_quarantined_documents(self.catalog)
        is_incomplete = is_quarantined and old_count < _MIN_VERSION_LENGTH_RATIO * new_count
        if new_count > old_count and not conflict and (is_incomplete or is_truncation_of(old_text, new_text)):
            result = self._import_speech(incoming, options, stored)
            return replace(result, action="completed").append_details(lengths)
        is_truncated = new_count < old_count and is_truncation_of(new_text, old_text)
        if is_truncated or new_count < _MIN_VERSION_LENGTH_RATIO * old_count:
            hint = f"The whole is kept; to store this part alone, first run `sona remove {stored_id}`."
            return replace(skipped_result, detail=f"it is a part of {stored_id}. {lengths} {hint}")
        # A version that was already replaced is not restored, so that two corrupt sources do not alternate.
        is_new_version = not any(document.has_content(new_text) for document in self.catalog.replaced)
        if options.replace or (is_quarantined and incoming.is_fetched and not conflict and is_new_version):
            result = self._import_speech(incoming, options, stored)
            conflict = self._describe_conflict(self.catalog.documents[-1], incoming, options)
            return result.append_details(lengths, conflict)
        return skipped_result.append_details(
            lengths, conflict or "To use this edition, add it with --replace."
        )

    def _replace_excerpts(self, duplicates: list[Document], full_text: str) -> Iterator[str]:
        """Mark as replaced the `duplicates` that are excerpts of `full_text`, and yield messages."""
        *older_documents, newest_document = self.catalog.documents
        for part in filter(older_documents.__contains__, duplicates):
            is_same_speech = (part.speaker, part.delivered_on) == (
                newest_document.speaker,
                newest_document.delivered_on,
            )
            if is_same_speech and has_overlap(self._read_prose(part), full_text):
                self.catalog.mark_replaced(part)
                self._index.remove_speech(part.speech_id)
                yield f"It also replaces {part.speech_id}, which stays in originals/{part.original}."

    def _describe_conflict(self, stored: Document, incoming: IncomingDocument, options: ImportOptions) -> str:
        """Return a message if `incoming` has another speaker or date than `stored`, or else ""."""
        speaker = stored.speaker
        day = date.fromisoformat(stored.delivered_on)
        with suppress(SonaError):
            day = options.day or resolve_date(incoming.content, incoming.titles)
        with suppress(SonaError):
            speaker = self._resolver.attribute_speech(incoming, day, options.speaker).speaker
        if (speaker, str(day)) == (stored.speaker, stored.delivered_on):
            return ""
        return (
            f"Its labels conflict: it says {speaker}, {day}, and the stored one {stored.speaker}, "
            f"{stored.delivered_on}. If it is right, add it with --replace --speaker NAME --date DATE."
        )

    def _import_speech(
        self, incoming: IncomingDocument, options: ImportOptions, replaced: Document | None
    ) -> ImportResult:
        """Date, attribute, validate and store `incoming`, in place of `replaced` if that is given."""
        content = incoming.content
        stored_day = replaced and date.fromisoformat(replaced.delivered_on)
        day = options.day or stored_day or resolve_date(content, incoming.titles)
        if replaced and not options.speaker:
            attribution = self._resolver.attribute_replacement(replaced, incoming, day)
        else:
            attribution = self._resolver.attribute_speech(incoming, day, options.speaker)
        speaker = attribution.speaker
        quarantined_document = None if replaced else self._find_quarantined(day, speaker)
        replaced = replaced or (quarantined_document if options.replace else None)
        sentences = split_speech(content.text, attribution.full_name or speaker)
        require_prose(sentences, speaker)
        known_speakers = [term.speaker for term in self._resolver.terms]
        is_known = speaker in known_speakers or any(d.speaker == speaker for d in self.catalog.documents)
        index = self._index  # built before the catalog changes
        if replaced:
            self.catalog.mark_replaced(replaced)
            index.remove_speech(replaced.speech_id)
        document = self.store_speech(incoming, day, attribution, replaced)
        index.add_speech(document.speech_id, content.text)

        summary = f"{speaker}, {day}, as {document.speech_id}."
        result = ImportResult("added", content.source, summary, document.speech_id)
        details = [] if is_known else [f"{speaker} is a new speaker here."]
        if (overruled_speaker := attribution.overruled_speaker) and not replaced:
            result = replace(result, action="corrected")
            details.append(f"It was labelled {overruled_speaker}, but {speaker} held office that day.")
        details += describe_other_content(sentences, speaker)
        if replaced:
            result = replace(result, action="replaced")
            details += [] if document.speech_id == replaced.speech_id else [f"It was {replaced.speech_id}."]
            if replaced.content != document.content:
                with suppress(SonaError):  # the stored text is corrupt
                    old_sentences = split_speech(self.catalog.read_content(replaced), replaced.name)
                    details.append(describe_changes(old_sentences, sentences))
                details.append(f"The text that it replaces stays in originals/{replaced.original}.")
        elif quarantined_document:
            details.append(
                f"{quarantined_document.speech_id} is still held in quarantine; `sona remove` deletes it."
            )
        return result.append_details(*details)

    def _find_quarantined(self, delivered_on: date, speaker: str) -> Document | None:
        documents = list_quarantined_documents(self.catalog)
        return next(
            (d for d in documents if (d.delivered_on, d.speaker) == (str(delivered_on), speaker)), None
        )

    def _read_prose(self, document: Document) -> str:
        return _extract_prose(self.catalog.read_content(document), document.name)


def _extract_prose(text: str, speaker: str | None) -> str:
    return " ".join(sentence.text for sentence in split_speech(text, speaker) if sentence.kind in PROSE_KINDS)
