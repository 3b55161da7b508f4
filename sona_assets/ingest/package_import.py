"""Restore the corpus of a data package that `sona export` wrote, with its labels and settings unchanged."""

import hashlib
import json
import re
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import BaseModel, TypeAdapter

from sona_assets.atomic_write import write_bytes
from sona_assets.errors import SonaError
from sona_assets.formats.files import read_file
from sona_assets.ingest.batch_readers import LabelledRow
from sona_assets.ingest.speech_metadata import ImportResult
from sona_assets.settings import Settings, load_settings
from sona_assets.storage.catalog import Catalog, CorpusKind, Document
from sona_assets.storage.state import HomeState, ScoredExperiments

DESCRIPTOR_NAME = "datapackage.json"
PACKAGE_FORMAT = 1
# These determine the sentences and the leaderboard. None of them names code or a URL.
PORTABLE_SETTINGS = (
    *("title", "speakers", "aliases", "include_single_speech_speakers", "topics", "n_topics", "stop_words"),
    *("grid", "grids", "finalists", "seed"),
)
_SPEECH_ID_PATTERN = re.compile(r"[a-z0-9][a-z0-9-]{0,99}")


class _PackagedCorpus(BaseModel):
    format: Literal[1]
    kind: CorpusKind
    documents: list[Document]
    held: list[str]
    settings: dict[str, Any]
    has_plugins: bool
    experiments: ScoredExperiments


def get_text_path(kind: CorpusKind | None, speech_id: str) -> str:
    return f"texts/{speech_id}.{'json' if kind == 'imported' else 'txt'}"


def is_package(path: Path) -> bool:
    descriptor = path / DESCRIPTOR_NAME
    return descriptor.is_file() and b'"sona":' in read_file(descriptor)


def import_package(catalog: Catalog, directory: Path) -> list[ImportResult]:
    """Add the documents in `directory` to `catalog`. If a text is missing or altered, add none."""
    corpus, texts = _read_package(directory)
    catalog.require_kind(corpus.kind)
    was_empty = not catalog.documents
    catalog.kind = corpus.kind
    results = [_add_document(catalog, document, texts[document.speech_id]) for document in corpus.documents]
    if was_empty:
        # The exporting home has validated these speeches, and a first run would validate the latest again.
        valid = {
            item.speech_id: item.content for item in catalog.documents if item.speech_id not in corpus.held
        }
        HomeState(catalog.home).admissions.write({"speeches": valid, "held": []})
        HomeState(catalog.home).scored_experiments.write(corpus.experiments)
    results[-1] = results[-1].append_details(*_apply_settings(catalog, corpus, was_empty))
    return results


def _read_package(directory: Path) -> tuple[_PackagedCorpus, dict[str, str]]:
    """Return the validated description of the corpus in `directory`, and its texts by speech id."""
    try:
        descriptor = json.loads(read_file(directory / DESCRIPTOR_NAME))
        corpus = _PackagedCorpus.model_validate(descriptor["sona"])
        corpus.settings = {
            name: corpus.settings[name] for name in PORTABLE_SETTINGS if name in corpus.settings
        }
        Settings.model_validate(corpus.settings)
        hashes = {resource["path"]: resource["hash"] for resource in descriptor["resources"]}
        ids = [document.speech_id for document in corpus.documents]
        if not ids or len(set(ids)) < len(ids) or not all(map(_SPEECH_ID_PATTERN.fullmatch, ids)):
            raise ValueError("a speech_id is missing, repeated or invalid")
        texts = {}
        for document in corpus.documents:
            date.fromisoformat(document.delivered_on)
            path = get_text_path(corpus.kind, document.speech_id)
            data = read_file(directory / path) if (directory / path).is_file() else b""
            if f"sha256:{hashlib.sha256(data).hexdigest()}" != hashes[path]:
                raise SonaError(f"{path} is missing, or differs from its checksum. Nothing was added")
            if corpus.kind == "imported":
                TypeAdapter(list[LabelledRow]).validate_json(data)
            texts[document.speech_id] = data.decode()
    except (ValueError, KeyError, TypeError) as error:
        cause = " ".join(str(error).split("\n")[:3])[:150]
        raise SonaError(f"its {DESCRIPTOR_NAME} is damaged, or from a newer sona ({cause})") from error
    return corpus, texts


def _add_document(catalog: Catalog, document: Document, text: str) -> ImportResult:
    path = get_text_path(catalog.kind, document.speech_id)
    if stored := next((item for item in catalog.documents if item.speech_id == document.speech_id), None):
        if stored.has_content(text):
            return ImportResult(
                "skipped", path, f"it is already here as {stored.speech_id}.", stored.speech_id
            )
        return ImportResult.from_error(path, f"another text is here as {stored.speech_id}. Use a new --home")
    original = catalog.store_original(Path(path).name, text.encode())
    catalog.documents.append(replace(document, original=original, content=catalog.store_content(text)))
    catalog.removed = [item for item in catalog.removed if item.speech_id != document.speech_id]
    return ImportResult("added", path, f"as {document.speech_id}.", document.speech_id)


def _apply_settings(catalog: Catalog, corpus: _PackagedCorpus, was_empty: bool) -> list[str]:
    """Give a new home the settings of `corpus`. Return messages on anything that may change the results."""
    messages = ["The export was made with plugins, which it does not contain."] if corpus.has_plugins else []
    path = catalog.home.path / "sona.toml"
    if was_empty and corpus.settings and not path.exists():
        write_bytes(path, tomli_w.dumps(corpus.settings).encode())
        return [*messages, f"The export's settings are now in {path}."]
    current, exported = load_settings(catalog.home.path), Settings.model_validate(corpus.settings)
    if names := [name for name in PORTABLE_SETTINGS if getattr(current, name) != getattr(exported, name)]:
        values = ", ".join(f"{name} = {json.dumps(getattr(exported, name))}" for name in names)
        messages.append(f"For the same results as the export, this home needs the settings {values}.")
    return messages
