"""The catalog of a corpus's documents. It is written after their files, so it refers to no missing file."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

from sona_assets.atomic_write import write_bytes
from sona_assets.errors import SonaError
from sona_assets.storage.home import FORMAT_VERSION, Home
from sona_assets.versioning import compute_digest

CorpusKind = Literal["sona", "us", "imported"]
_DOCUMENT_LIST_FIELDS = ("documents", "removed", "replaced")
_CORPUS_DESCRIPTIONS = {"sona": "speeches", "us": "the US addresses", "imported": "an imported corpus"}


@dataclass(frozen=True)
class Document:
    """A speech, or a batch of imported rows. `original` and `content` are file names.

    `full_name` is the speaker's name as supplied. `is_address` is False if the title names another kind of
    speech. `is_accepted` exempts it from quarantine. `first_id` is the id of its first edition, if a
    corrected speaker or date has changed that. Format 1 has only the first eight fields, and format 2 twelve.
    """

    speech_id: str
    speaker: str | None
    delivered_on: str
    source: str
    original: str
    content: str
    decided_by: str
    named_speaker: str | None = None
    full_name: str | None = None
    is_fetched: bool = False
    is_address: bool = True
    is_accepted: bool = False
    first_id: str | None = None

    @property
    def name(self) -> str | None:
        return self.full_name or self.speaker

    def has_content(self, text: str) -> bool:
        return self.content.startswith(compute_checksum(text.encode(errors="replace")))

    def has_original(self, data: bytes) -> bool:
        return self.original.startswith(compute_checksum(data))


@dataclass
class Catalog:
    home: Home
    kind: CorpusKind | None = None
    documents: list[Document] = field(default_factory=list)
    removed: list[Document] = field(default_factory=list)
    replaced: list[Document] = field(default_factory=list)

    @classmethod
    def read(cls, home: Home) -> Catalog:
        catalog_json = home.read_catalog()
        document_lists = (
            [Document(**row) for row in catalog_json.get(key, [])] for key in _DOCUMENT_LIST_FIELDS
        )
        return cls(home, catalog_json.get("kind"), *document_lists)

    @classmethod
    @contextmanager
    def open_for_update(cls, home: Home) -> Iterator[Catalog]:
        with home.acquire_lock("catalog"):
            catalog = cls.read(home)
            original_json = catalog._to_json()
            yield catalog
            if (updated_json := catalog._to_json()) != original_json:
                write_bytes(home.catalog, updated_json)

    @property
    def sorted_documents(self) -> list[Document]:
        """Speeches in order of date, or batches in order of import."""
        if self.kind == "imported":
            return self.documents
        return sorted(self.documents, key=lambda document: (document.delivered_on, document.speech_id))

    @property
    def version(self) -> str:
        return compute_digest(self.kind, self.documents, self.removed)

    def require_kind(self, *kinds: CorpusKind) -> None:
        """Raise SonaError if the catalog has a corpus whose kind is not in `kinds`."""
        if self.documents and self.kind not in kinds:
            corpus = _CORPUS_DESCRIPTIONS[self.kind or "sona"]
            raise SonaError(
                f"{self.home.path} holds {corpus}, and corpora do not mix. "
                "Choose another directory with --home."
            )

    def store_original(self, name: str, data: bytes) -> str:
        safe_name = re.sub(r"[^A-Za-z0-9._-]+", "_", name)[-100:]
        return _store_by_checksum(self.home.originals, f"-{safe_name}", data)

    def store_content(self, content: str) -> str:
        return _store_by_checksum(self.home.texts, ".txt", content.encode(errors="replace"))

    def read_content(self, document: Document) -> str:
        file = self.home.texts / document.content
        data = file.read_bytes() if file.exists() else b""
        if not document.content.startswith(compute_checksum(data)):
            raise SonaError(
                f"{file} is missing or was altered. Run `sona remove {document.speech_id}`, "
                f"then add {self.home.originals / document.original} again."
            )
        return data.decode()

    def read_earlier_editions(self, document: Document) -> list[str]:
        """Return the intact texts that `document` replaced, oldest first."""
        texts = []
        for edition in self.replaced:
            if (edition.first_id or edition.speech_id) == (document.first_id or document.speech_id):
                with suppress(SonaError):
                    texts.append(self.read_content(edition))
        return texts

    def find_current_edition(self, speech_id: str) -> Document | None:
        """Return the document that has or once had `speech_id`; None if there is none, or it was removed."""
        editions = [*self.documents, *self.replaced]
        first_id = next(
            (item.first_id or speech_id for item in editions if item.speech_id == speech_id), None
        )
        return next((item for item in self.documents if (item.first_id or item.speech_id) == first_id), None)

    def get_document(self, speech_id: str) -> Document:
        for document in self.documents:
            if document.speech_id == speech_id:
                return document
        example = f" Ids look like {self.sorted_documents[-1].speech_id}." if self.documents else ""
        raise SonaError(f"There is no speech {speech_id!r} in {self.home.path}.{example}")

    def remove_document(self, speech_id: str) -> Document:
        document = self.get_document(speech_id)
        self.documents.remove(document)
        self.removed.append(document)
        return document

    def accept_document(self, speech_id: str) -> None:
        document = self.get_document(speech_id)
        self.documents[self.documents.index(document)] = replace(document, is_accepted=True)

    def mark_replaced(self, document: Document) -> None:
        """Move `document` to `replaced`, because a newer version of its text is stored. Its files remain."""
        self.documents.remove(document)
        self.replaced.append(document)

    def _to_json(self) -> bytes:
        lists = {key: list(map(asdict, getattr(self, key))) for key in _DOCUMENT_LIST_FIELDS}
        catalog_json = {"format": FORMAT_VERSION, "kind": self.kind} | lists
        return json.dumps(catalog_json, indent=1).encode()


def compute_checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _store_by_checksum(directory: Path, suffix: str, data: bytes) -> str:
    file = directory / (compute_checksum(data) + suffix)
    if not file.exists() or file.read_bytes() != data:
        write_bytes(file, data)
    return file.name
