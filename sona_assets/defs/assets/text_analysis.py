"""The source tables of the SQL about words, topics, commitments and threads."""

import dagster as dg
import pandas as pd
import pyarrow as pa

from sona_assets.defs.cached_asset import AssetContext, cached_asset
from sona_assets.defs.metadata import build_warning_result
from sona_assets.defs.resources import HOME_RESOURCE
from sona_assets.promises import tables
from sona_assets.promises.custom_threads import list_config_warnings
from sona_assets.promises.text_analysis import TextAnalysis, compute_analysis_version
from sona_assets.promises.thread_links import ThreadLinkBuilder
from sona_assets.retrieval.embedding_model import ModelStatus, load_model
from sona_assets.retrieval.subject_usage import build_subject_usage_table, build_term_usage_table
from sona_assets.text import word_tables


@cached_asset(group_name="language")
def all_words(context: AssetContext, speeches: pd.DataFrame, sentences: pd.DataFrame) -> pa.Table:
    return word_tables.build_all_words_table(speeches, sentences)


@cached_asset(group_name="language")
def vocabulary(context: AssetContext, sentences: pd.DataFrame, all_words: pd.DataFrame) -> pa.Table:
    return word_tables.build_vocabulary_table(sentences, all_words)


@cached_asset(group_name="language")
def lda_topics(context: AssetContext, sentences: pd.DataFrame) -> pd.DataFrame:
    from sona_assets.modelling.features.feature_names import (
        assign_sentence_topics,  # scikit-learn takes 2 s to import
    )

    return assign_sentence_topics(sentences, context.settings.n_topics, context.settings.stop_words)


@cached_asset(group_name="language")
def word_lists(context: AssetContext) -> pd.DataFrame:
    return word_tables.build_word_lists_table(context.settings.topics, context.settings.stop_words)


@cached_asset(group_name="language", deps=["staging/term_candidates"])
def term_usage(
    context: AssetContext, speeches: pd.DataFrame, sentences: pd.DataFrame, embedding_model: ModelStatus
) -> pd.DataFrame:
    model = load_model(embedding_model, context.run.home.path) if embedding_model.revision else None
    return build_term_usage_table(context.load_input("staging/term_candidates"), speeches, sentences, model)


@cached_asset(group_name="promises")
def figures(context: AssetContext, sentences: pd.DataFrame) -> pd.DataFrame:
    return tables.build_figures_table(sentences)


@cached_asset(group_name="promises")
def commitment_clauses(
    context: AssetContext, speeches: pd.DataFrame, sentences: pd.DataFrame, figures: pd.DataFrame
) -> pd.DataFrame:
    return tables.build_commitment_clauses_table(speeches, sentences, figures)


@cached_asset(group_name="promises", cache_key=lambda run: compute_analysis_version(run.settings))
def text_analysis(
    context: AssetContext,
    speeches: pd.DataFrame,
    sentences: pd.DataFrame,
    all_words: pd.DataFrame,
    figures: pd.DataFrame,
    commitment_clauses: pd.DataFrame,
) -> TextAnalysis:
    """The threads so far, with the tables behind them. The brief of a new text continues from this value."""
    builder = ThreadLinkBuilder(context.settings.threads)
    builder.add_speeches(speeches, sentences, figures, commitment_clauses)
    return TextAnalysis(
        compute_analysis_version(context.run.settings),
        speeches.drop(columns=["text", "earlier_texts"]),
        sentences,
        pa.Table.from_pandas(all_words),
        figures,
        commitment_clauses,
        builder,
    )


@cached_asset(group_name="promises")
def thread_links(context: AssetContext, text_analysis: TextAnalysis) -> pd.DataFrame:
    return text_analysis.thread_builder.finish_table()


@dg.asset_check(asset=thread_links, required_resource_keys=HOME_RESOURCE)
def custom_threads_match(
    context: dg.AssetCheckExecutionContext, thread_links: pd.DataFrame
) -> dg.AssetCheckResult:
    """Warns if a thread in sona.toml matches no sentence, or names a thread that does not exist."""
    warnings = list_config_warnings(context.resources.home.settings.threads, thread_links)
    return build_warning_result("custom_threads_match", warnings)


@cached_asset(group_name="promises", deps=["staging/due_commitments"])
def subject_usage(context: AssetContext, speeches: pd.DataFrame, sentences: pd.DataFrame) -> pd.DataFrame:
    return build_subject_usage_table(context.load_input("staging/due_commitments"), speeches, sentences)
