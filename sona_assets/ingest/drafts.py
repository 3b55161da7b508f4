"""Read a speech from a file as `sona add` would, into a catalog that stores nothing."""

from dataclasses import dataclass, field
from datetime import date
from itertools import islice

from sona_assets.errors import SonaError
from sona_assets.formats.documents import ExtractedText, UnreadableFile, read_speeches
from sona_assets.ingest.embargo import find_embargo
from sona_assets.ingest.speech_import import SpeechImporter
from sona_assets.ingest.speech_metadata import ImportOptions, IncomingDocument
from sona_assets.storage.catalog import Catalog, Document, compute_checksum


@dataclass
class DraftCatalog(Catalog):
    """A copy of a catalog that keeps new texts in memory."""

    texts: dict[str, str] = field(default_factory=dict)

    def store_original(self, name: str, data: bytes) -> str:
        return name

    def store_content(self, content: str) -> str:
        name = f"{compute_checksum(content.encode(errors='replace'))}.txt"
        self.texts[name] = content
        return name

    def read_content(self, document: Document) -> str:
        return self.texts.get(document.content) or super().read_content(document)


@dataclass(frozen=True)
class Draft:
    """A `document` that only `catalog` has. `embargo` is its notice, if that is in force."""

    catalog: DraftCatalog
    document: Document
    embargo: str | None
    warnings: list[str]


def read_single_speech(name: str, data: bytes) -> IncomingDocument:
    """Return the speech in `data`, the content of the file `name`. Raise SonaError unless it has one."""
    match list(islice(read_speeches(name, data, ImportOptions().columns), 2)):
        case [UnreadableFile(reason=reason)]:
            raise SonaError(reason)
        case [ExtractedText() as content]:
            return IncomingDocument(content, name, data)
        case _:
            raise SonaError("it has several speeches. Give a file that has one")


def create_draft(
    catalog: Catalog, incoming: IncomingDocument, speaker: str | None, day: date | None
) -> Draft:
    """Add `incoming` to a copy of `catalog`, in place of a stored speech with the same date and speaker."""
    if catalog.kind == "imported":
        raise SonaError(
            f"{catalog.home.path} holds an imported corpus, which has no speeches to compare with"
        )
    copy = DraftCatalog(
        catalog.home, catalog.kind, [*catalog.documents], [*catalog.removed], [*catalog.replaced]
    )
    document, warnings = SpeechImporter(copy).add_edition(incoming, ImportOptions(speaker, day))
    embargo = find_embargo(incoming, date.fromisoformat(document.delivered_on))
    return Draft(copy, document, embargo, [*incoming.content.warnings, *warnings])
