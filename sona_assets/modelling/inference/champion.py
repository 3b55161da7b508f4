"""The served model as a zip archive, with the specification and sentences from which it can be refitted."""

import json
import logging
import pickle
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import zstandard
from numpy.typing import NDArray

from sona_assets.atomic_write import write_bytes
from sona_assets.errors import SonaError
from sona_assets.modelling.evaluation.splits import Dataset
from sona_assets.modelling.inference.abstention import Verifier, build_known_vocabulary
from sona_assets.modelling.inference.calibration import Calibration, compute_clipped_log
from sona_assets.modelling.inference.fitted_model import TextModel
from sona_assets.modelling.inference.sentence_lookup import SentenceLookup
from sona_assets.offline import register_home
from sona_assets.storage.home import Home
from sona_assets.storage.released_formats import upgrade_recipe
from sona_assets.text.normalization import normalise_for_model
from sona_assets.text.tokenization import tokenise_texts
from sona_assets.versioning import get_installed_version, get_pickle_version

if TYPE_CHECKING:
    from sona_assets.modelling.registry import Registry

_PROBE_TEXT_COUNT = 1_000


@dataclass(frozen=True)
class ModelSpec:
    """The content of recipe.json. `settings` are hyperparameters; `entries` are the plugins' settings."""

    experiment: list[str]
    settings: dict[str, Any]
    seed: int
    calibration: Calibration
    entries: dict[str, Any] = field(default_factory=dict)

    @property
    def experiment_id(self) -> str:
        return "+".join(self.experiment)

    def build_registry(self, home: Path) -> Registry:
        from sona_assets.modelling.registry import (
            build_registry,  # slow to import, and prediction needs neither
        )
        from sona_assets.settings import Settings

        return build_registry(home, Settings(**self.entries))

    def fit_model(self, dataset: Dataset, home: Path) -> TextModel:
        from sona_assets.modelling.evaluation.training import fit_text_model  # prediction does not need it

        registry = self.build_registry(home)
        features, resampling, model = self.experiment
        components = registry.features[features], resampling, registry.model[model]
        return fit_text_model(*components, self.settings, dataset, self.seed)


@dataclass(frozen=True)
class Champion:
    spec: ModelSpec
    speakers: list[str]
    log_prior: NDArray[np.float64]
    model: TextModel
    vocabulary: frozenset[str]
    verifier: Verifier
    sentence_lookup: SentenceLookup
    plugin_libraries: dict[str, str]

    @classmethod
    def from_compressed_pickle(cls, data: bytes) -> Champion:
        champion = pickle.loads(zstandard.decompress(data))
        vars(champion)["compressed_pickle"] = data  # pickling it again would take seconds
        return champion

    @cached_property
    def compressed_pickle(self) -> bytes:
        """Plugins are pickled by value, so that later edits cannot alter the champion."""
        import cloudpickle  # prediction does not need it

        # Zstandard decompresses five times as fast as deflate.
        return zstandard.compress(cloudpickle.dumps(self, protocol=5))


@dataclass(frozen=True)
class ServingChampion:
    """The champion.zip that `home` serves. It may be missing or damaged."""

    home: Home

    @property
    def path(self) -> Path:
        return self.home.champion

    def load(self) -> Champion:
        return load_champion(self.home)

    def read_experiment_id(self) -> str | None:
        spec = self._read_member("recipe.json")
        return "+".join(spec["experiment"]) if spec else None

    def list_speech_ids(self) -> set[str]:
        """Return the ids of the speeches in the champion's corpus."""
        sentence_ids = self._read_member("sentences.json").get("sentence_id", [])
        return {sentence_id.rpartition(":")[0] for sentence_id in sentence_ids}

    def _read_member(self, name: str) -> dict[str, Any]:
        with suppress(OSError, BadZipFile, KeyError, zlib.error), ZipFile(self.path) as archive:
            return json.loads(archive.read(name))
        return {}


def parse_model_spec(stored: dict[str, Any]) -> ModelSpec:
    fields = upgrade_recipe(stored)
    fields["calibration"] = Calibration(**fields["calibration"])
    return ModelSpec(**fields)


def train_champion(spec: ModelSpec, sentences: dict[str, list[Any]], home: Path) -> Champion:
    dataset = Dataset.from_sentences(sentences)
    model = spec.fit_model(dataset, home)
    model.predict_proba(tokenise_texts(dataset.texts[:_PROBE_TEXT_COUNT]))  # raises unless they are finite
    registry = spec.build_registry(home)
    features, _, model_name = spec.experiment
    plugins = filter(
        None, [registry.get_plugin("features", features), registry.get_plugin("model", model_name)]
    )
    libraries = {library: version for plugin in plugins for library, version in plugin.libraries.items()}
    log_prior = compute_clipped_log(np.bincount(dataset.labels) / len(dataset.labels))
    tokens = tokenise_texts([normalise_for_model(text) for text in sentences["text"]])
    vocabulary = build_known_vocabulary(tokens)
    verifier = Verifier(dataset, tokenise_texts(dataset.texts))
    lookup = SentenceLookup(sentences, tokens)
    return Champion(spec, dataset.speakers, log_prior, model, vocabulary, verifier, lookup, libraries)


def serialize_champion(spec: ModelSpec, sentences: dict[str, list[Any]], champion: Champion) -> bytes:
    """Return the zip archive of `champion`."""
    members = {
        "version": get_pickle_version().encode(),
        "libraries.json": json.dumps(champion.plugin_libraries).encode(),
        "recipe.json": json.dumps(asdict(spec)).encode(),
        "sentences.json": json.dumps(sentences).encode(),
        "model.pickle.zst": champion.compressed_pickle,
    }
    buffer = BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED if name.endswith(".json") else ZIP_STORED, 1)
    return buffer.getvalue()


def load_champion(home: Home) -> Champion:
    """Load the champion of `home`. If its code or libraries have changed, refit it instead."""
    if not home.champion.exists():
        raise home.build_missing_error("model")
    register_home(home.path)
    saved_at = home.champion.stat().st_mtime_ns
    try:
        with ZipFile(home.champion) as archive:
            if archive.read("version").decode() == get_pickle_version() and _has_matching_libraries(archive):
                with suppress(ImportError, AttributeError):  # the refit reports which code is missing
                    return Champion.from_compressed_pickle(archive.read("model.pickle.zst"))
            stored, sentences = (json.loads(archive.read(name)) for name in ("recipe.json", "sentences.json"))
    except (BadZipFile, KeyError, zlib.error) as error:
        raise SonaError(f"{home.champion} is damaged. `sona run` makes it again.") from error
    logging.getLogger("sona").info("Another version of sona or its libraries saved this model. Refitting it.")
    spec = parse_model_spec(stored)
    try:
        champion = train_champion(spec, sentences, home.path)
    except SonaError as error:
        raise SonaError(
            f"The code of the champion, {spec.experiment_id}, is missing or broken: {error}\n"
            "Restore it, or use `sona run` to choose another champion."
        ) from error
    with suppress(OSError):  # a read-only home can still predict
        if home.champion.stat().st_mtime_ns == saved_at:  # unless a run has replaced it meanwhile
            write_bytes(home.champion, serialize_champion(spec, sentences, champion))
    return champion


def _has_matching_libraries(archive: ZipFile) -> bool:
    libraries = json.loads(archive.read("libraries.json"))
    return all(get_installed_version(name) == version for name, version in libraries.items())
