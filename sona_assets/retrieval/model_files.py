"""Find and download the files of the embedding model that the setting `embedding_model` names."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants

from sona_assets.storage.home import get_file_version

MODEL_FILE_NAMES = ("config.json", "tokenizer.json", "model.safetensors")
_PINNED_REVISIONS = {"minishlab/potion-base-8M": "bf8b056651a2c21b8d2565580b8569da283cab23"}
_HUB_NAME_PATTERN = re.compile(r"(\w(?:[\w.-]{0,94}\w)?/\w(?:[\w.-]{0,94}\w)?)(?:@([\w.-]+))?", re.ASCII)


class HubModel(NamedTuple):
    repository: str
    revision: str | None


def parse_hub_name(name: str, home: Path) -> HubModel | None:
    """Parse a `name` of the form "owner/model[@revision]". Return None if it is a directory."""
    match = _HUB_NAME_PATTERN.fullmatch(name)
    if not match or (home / name).is_dir() or "--" in name or ".." in name:
        return None
    return HubModel(match[1], match[2] or _PINNED_REVISIONS.get(match[1]))


def find_model_directory(name: str, home: Path, revision: str | None = None) -> Path | None:
    """Return the directory of the model `name`, or None for a hub model that is not in the hub's cache."""
    if not (model := parse_hub_name(name, home)):
        return home / Path(name).expanduser()
    # This reads the cache's documented layout, because the client's lookup takes 0.15 s to import.
    repository = Path(constants.HF_HUB_CACHE, f"models--{model.repository.replace('/', '--')}")
    revision = revision or model.revision or "main"
    if (reference := repository / "refs" / revision).is_file():
        revision = reference.read_text()
    directory = repository / "snapshots" / revision
    return directory if (directory / MODEL_FILE_NAMES[0]).exists() else None


def list_model_file_versions(name: str, home: Path) -> list[object]:
    """Return a cache key for the local files of the model `name`; empty if there are none."""
    directory = find_model_directory(name, home) if name else None
    return [get_file_version(directory / file_name) for file_name in MODEL_FILE_NAMES] if directory else []


def download_model(model: HubModel) -> None:
    """Download the files of `model` to the hub's cache, replacing any that are there."""
    from huggingface_hub import hf_hub_download  # slow to import, and needed once
    from huggingface_hub.utils import disable_progress_bars

    logging.getLogger("sona").info("Downloading the embedding model %s", model.repository)
    disable_progress_bars()
    revision = model.revision
    for file_name in MODEL_FILE_NAMES:
        path = hf_hub_download(model.repository, file_name, revision=revision, force_download=True)
        revision = Path(path).parent.name  # all files must come from one commit
