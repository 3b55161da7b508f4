"""The dataset, folds and components of a home's last published run."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from sona_assets.errors import SonaError
from sona_assets.modelling import PROTOCOLS
from sona_assets.modelling.components import FeatureSet, FeatureType
from sona_assets.modelling.evaluation.result_tables import parse_folds
from sona_assets.modelling.evaluation.splits import NO_MODEL_MESSAGE, Dataset, Fold
from sona_assets.modelling.registry import Registry, build_registry
from sona_assets.settings import load_settings
from sona_assets.storage.home import Home
from sona_assets.storage.warehouse import open_warehouse
from sona_assets.text.tokenization import Tokens, tokenise_texts


@dataclass(frozen=True)
class PublishedRun:
    metadata: dict[str, Any]
    rows: pd.DataFrame
    dataset: Dataset
    folds: dict[str, list[Fold]]
    tokens: Tokens
    registry: Registry

    def get_fold(self, protocol: str | None, index: int) -> Fold:
        available = [name for name in PROTOCOLS if name in self.folds]
        if (protocol := protocol or available[0]) not in available:
            raise SonaError(f"This home has no protocol {protocol!r}. Choose from: {', '.join(available)}.")
        if index not in range(len(folds := self.folds[protocol])):
            raise SonaError(f"{protocol} has no fold {index}: it has {len(folds)}, counted from 0.")
        return folds[index]

    def get_feature_set(self, name: str) -> FeatureSet:
        feature_sets = self.registry.features
        unsupported = (FeatureType.VIEWS, FeatureType.VIEWS_AND_TEXT, FeatureType.SEQUENCE)
        names = [key for key in feature_sets if feature_sets[key].feature_type not in unsupported]
        if name not in names:
            raise SonaError(
                f"{name!r} is not a tabular or text feature set. Choose from: {', '.join(names)}."
            )
        return feature_sets[name]


def load_published_run(home: Home, cached_run: PublishedRun | None) -> PublishedRun:
    """Return the last published run of `home`, with the data of `cached_run` if that is the same run."""
    with open_warehouse(home) as warehouse:
        (metadata,) = warehouse.fetch_rows("from this_run")
        registry = build_registry(home.path, load_settings(home.path))
        if cached_run and cached_run.metadata == metadata:
            return replace(cached_run, registry=registry)
        splits = warehouse.fetch_frame("from splits order by protocol, fold, row_number")
        sentences = warehouse.fetch_frame(
            """from sentences
            inner join (select distinct sentence_id, row_number from splits) using (sentence_id)
            order by row_number"""
        )
    if splits.empty:
        raise SonaError(NO_MODEL_MESSAGE)
    dataset = Dataset.from_sentences(sentences)
    rows = sentences[["sentence_id", "speaker", "group_id"]].assign(text=dataset.texts)
    tokens = tokenise_texts(dataset.texts)
    return PublishedRun(metadata, rows, dataset, parse_folds(splits), tokens, registry)
