"""The assets of semantic search: the embedding model, and the embedded sentences."""

import logging

import dagster as dg
import pandas as pd

from sona_assets.defs.cached_asset import AssetContext, cached_asset
from sona_assets.defs.metadata import build_warning_result
from sona_assets.retrieval.embedding_model import ModelStatus, prepare_model
from sona_assets.retrieval.index_file import serialize_index
from sona_assets.retrieval.sentence_index import INDEXED_COLUMNS, SentenceIndex
from sona_assets.versioning import get_pickle_version


# The model's files are outside the home, so every run checks them.
@cached_asset(group_name="search", cache_key=lambda run: run.run_id)
def embedding_model(context: AssetContext) -> ModelStatus:
    """The name and revision of the embedding model. An online run downloads it if it is missing."""
    run = context.run
    status = prepare_model(context.settings.embedding_model, run.home.path, run.settings.offline)
    context.metadata |= {"model": status.name, "revision": status.revision or "none"}
    if status.name and status.problem and not status.is_error:
        logging.getLogger("sona").info("%s", status.describe_fallback())
    return status


@dg.asset_check(asset=embedding_model)
def embedding_model_is_usable(embedding_model: ModelStatus) -> dg.AssetCheckResult:
    """Warns if the embedding model is damaged or cannot be downloaded."""
    warnings = [embedding_model.describe_fallback()] if embedding_model.is_error else []
    return build_warning_result("embedding_model_is_usable", warnings)


@cached_asset(group_name="search", cache_key=lambda run: get_pickle_version())
def embeddings(
    context: AssetContext,
    embedding_model: ModelStatus,
    speeches: pd.DataFrame,
    sentences: pd.DataFrame,
    figures: pd.DataFrame,
) -> bytes:
    """The search index: the embedding, words and amounts of each sentence. Embeddings are cached by text."""
    home = context.run.home
    speeches = speeches[speeches.held_because.isna()]
    prose = sentences[sentences.is_prose & sentences.speech_id.isin(speeches.speech_id)]
    index = SentenceIndex(
        prose[INDEXED_COLUMNS].to_dict("list"),
        figures[["sentence_id", "value", "kind"]].to_numpy().tolist(),
        speeches[["speaker", "full_name"]].dropna().drop_duplicates().to_numpy().tolist(),
    )
    embedded_count = index.add_embeddings(embedding_model, home.path, home.cache / "vectors")
    context.metadata |= {"sentences": len(index), "newly embedded": embedded_count}
    return serialize_index(index)
