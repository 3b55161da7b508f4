"""Load and verify a static (Model2Vec) embedding model."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from model2vec_rs import StaticModel
from numpy.typing import NDArray

from sona_assets.errors import SonaError
from sona_assets.file_tracking import fingerprint_file
from sona_assets.retrieval.model_files import (
    MODEL_FILE_NAMES,
    download_model,
    find_model_directory,
    parse_hub_name,
)
from sona_assets.versioning import compute_digest

_PROBE_TEXT = "The government will build 100 new schools."


@dataclass(frozen=True)
class ModelStatus:
    """The state of the model `name`: its `revision` if it is usable, or else the `problem`.

    `is_error` is false if `name` is empty, or if an offline run has no copy of the model yet.
    """

    name: str
    revision: str | None = None
    problem: str | None = None
    is_error: bool = False

    def describe_fallback(self) -> str:
        """Return a sentence that says why ranking is lexical, or "" if the model is usable."""
        return f"Search ranks by wording, not by meaning, because {self.problem}." if self.problem else ""


class EmbeddingModel:
    def __init__(self, directory: Path) -> None:
        """Load the model in `directory`. Raise SonaError if its files are missing or invalid."""
        if missing_names := [name for name in MODEL_FILE_NAMES if not (directory / name).is_file()]:
            raise SonaError(f"{directory} has no {missing_names[0]}")
        try:
            self._model = StaticModel.from_pretrained(directory, normalize=True)
            probe_vector = self.encode([_PROBE_TEXT])
        except Exception as error:  # each file format has its own exception class
            cause = _summarise_error(error)
            raise SonaError(f"the files in {directory} are damaged or not Model2Vec ({cause})") from error
        if not (np.isfinite(probe_vector).all() and probe_vector.any()):
            raise SonaError(f"the weights in {directory} are damaged")

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return unit vectors of shape (n_texts, n_dimensions). A text without known tokens gets zeros."""
        return self._model.encode(list(texts))


def check_model(name: str, home: Path, is_offline: bool) -> ModelStatus:
    """Return the status of the local copy of the model `name`, without network access."""
    if not name:
        return ModelStatus(name, problem="the setting embedding_model is empty")
    directory = find_model_directory(name, home)
    if not directory:
        problem = f"the model {name} is not on this machine; an online `sona run` downloads it"
        return ModelStatus(name, problem=problem, is_error=not is_offline)
    try:
        EmbeddingModel(directory)
    except SonaError as error:
        remedy = "; an online `sona run` downloads it again" if parse_hub_name(name, home) else ""
        return ModelStatus(name, problem=f"the model {name} cannot be loaded: {error}{remedy}", is_error=True)
    if parse_hub_name(name, home):
        return ModelStatus(name, directory.name)
    return ModelStatus(
        name, compute_digest([fingerprint_file(directory / file) for file in MODEL_FILE_NAMES])
    )


def prepare_model(name: str, home: Path, is_offline: bool) -> ModelStatus:
    """Return the status of the model `name`. Unless `is_offline`, download a missing or damaged copy."""
    status = check_model(name, home, is_offline)
    if status.revision or is_offline or not (hub_model := parse_hub_name(name, home)):
        return status
    try:
        download_model(hub_model)
    except Exception as error:  # the hub's client raises HTTP, file and validation errors
        problem = f"the model {name} could not be downloaded ({_summarise_error(error.__cause__ or error)})"
        return ModelStatus(name, problem=problem, is_error=True)
    return check_model(name, home, is_offline)


def load_model(status: ModelStatus, home: Path) -> EmbeddingModel:
    """Load the local copy of the model that `status` describes. Raise SonaError if that is impossible."""
    directory = status.revision and find_model_directory(status.name, home, status.revision)
    if not directory:
        raise SonaError(status.problem or f"the model {status.name} is no longer on this machine")
    return EmbeddingModel(directory)


def find_usable_model(name: str, home: Path) -> EmbeddingModel | None:
    """Load the local copy of the model `name`. Return None if there is no usable one."""
    directory = find_model_directory(name, home) if name else None
    try:
        return EmbeddingModel(directory) if directory else None
    except SonaError:
        return None


def _summarise_error(error: BaseException) -> str:
    return textwrap.shorten(str(error).partition("\n")[0], 120).rstrip(".")
