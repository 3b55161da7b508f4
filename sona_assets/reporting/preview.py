"""Compute the tables of a speech's brief without a run, by the code that a run uses. Nothing is stored.

The stored `text_analysis` is reused for the earlier speeches that it covers, and the others are analysed now.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import date
from typing import Any

import pandas as pd
import pyarrow as pa

from sona_assets.errors import SonaError
from sona_assets.ingest.corpus_tables import build_sentences_table, build_speeches_table
from sona_assets.ingest.known_addresses import find_missing_addresses
from sona_assets.monitoring.drift import detect_drift
from sona_assets.monitoring.quarantine import validate_speeches
from sona_assets.monitoring.stylometry import build_speeches
from sona_assets.promises.tables import build_commitment_clauses_table, build_figures_table
from sona_assets.promises.text_analysis import TextAnalysis, compute_analysis_version
from sona_assets.promises.thread_links import ThreadLinkBuilder
from sona_assets.retrieval.embedding_model import find_usable_model
from sona_assets.retrieval.subject_usage import build_subject_usage_table, build_term_usage_table
from sona_assets.runtime import suspend_gc
from sona_assets.settings import Settings, load_settings
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.cache import ReadOnlyCache
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.scratch_warehouse import ScratchWarehouse, open_scratch_warehouse
from sona_assets.storage.sql_project import quote_identifier
from sona_assets.storage.state import HomeState
from sona_assets.storage.warehouse import Warehouse
from sona_assets.text import word_tables
from sona_assets.text.segmentation.sentences import Sentence

# Only a run fills these tables, because they need trained models.
_EMPTY_TABLES = ("lda_topics", "attributions")


@contextmanager
def open_preview(catalog: Catalog, speech_id: str) -> Iterator[Warehouse]:
    """Yield a warehouse of the speeches of `catalog` up to `speech_id`, with the tables of its brief."""
    with open_scratch_warehouse(catalog.home) as warehouse:
        # DuckDB releases the GIL, so all the SQL runs in a second thread, beside the Python steps.
        with suspend_gc(), ThreadPoolExecutor(1) as executor:
            _PreviewBuilder(catalog, speech_id, warehouse, executor).add_tables()
        yield warehouse


class _PreviewBuilder:
    def __init__(
        self, catalog: Catalog, speech_id: str, warehouse: ScratchWarehouse, executor: Executor
    ) -> None:
        self._catalog = catalog
        self._home = catalog.home
        self._settings = load_settings(self._home.path)
        self._warehouse = warehouse
        self._executor = executor
        self._futures: list[Future[Any]] = []
        self._stored = _load_analysis(self._home, self._settings)
        speeches = build_speeches_table(catalog, self._settings.aliases)
        self._speeches = speeches[: speeches.speech_id.tolist().index(speech_id) + 1]

    def add_tables(self) -> None:
        """Add every table that a brief reads. Comparisons are complete for the last speech only."""
        settings = self._settings
        tables = _analyse_sentences(self._stored, self._speeches, settings)
        sentences = tables["sentences"]
        self._add_tables(**tables, **dict.fromkeys(_EMPTY_TABLES, ()))
        self._add_tables(
            vocabulary=word_tables.build_vocabulary_table(sentences, tables["all_words"].to_pandas()),
            word_lists=word_tables.build_word_lists_table(settings.topics, settings.stop_words),
        )
        self._submit(
            self._warehouse.build_models, "staging/terms", "staging/topic_matches", "staging/descriptors"
        )
        speeches = self._validate_speeches(sentences)
        self._add_tables(speeches=speeches.drop(columns=["text", "earlier_texts"]))
        self._submit(self._build_last_rows, "staging/comparisons")
        candidates = self._submit(self._build_last_rows, "staging/term_candidates")
        topic_airtime = self._submit(self._fetch_model, "topic_airtime")
        self._submit(self._warehouse.build_models, "recycled_sentences", "topic_changes", "voice_stretches")
        self._add_tables(thread_links=self._link_threads(speeches, tables))
        due_commitments = self._submit(self._build_last_rows, "staging/due_commitments")
        model = find_usable_model(settings.embedding_model, self._home.path)
        self._add_tables(
            term_usage=build_term_usage_table(candidates.result(), speeches, sentences, model),
            subject_usage=build_subject_usage_table(due_commitments.result(), speeches, sentences),
        )
        self._submit(self._warehouse.build_models, "term_changes", "fallen_due", "announcement_candidates")
        drift_inputs = build_speeches(speeches, word_tables.select_prose(sentences), topic_airtime.result())
        results = detect_drift(drift_inputs, ReadOnlyCache(self._home.cache)).values()
        missing_addresses = find_missing_addresses(self._catalog, settings, date.today())
        self._add_tables(
            drift=pa.Table.from_pylist([result.to_row() for result in results]),
            missing_addresses=pa.Table.from_pylist(list(map(vars, missing_addresses))),
        )
        for future in self._futures:
            future.result()

    def _validate_speeches(self, sentences: pd.DataFrame) -> pd.DataFrame:
        lines = defaultdict(list)
        for speech_id, kind, text in sentences[["speech_id", "kind", "text"]].to_numpy():
            lines[speech_id].append(Sentence(kind, text))
        return validate_speeches(self._speeches, HomeState(self._home).admissions.read(), lines)[0]

    def _link_threads(self, speeches: pd.DataFrame, tables: dict[str, Any]) -> pd.DataFrame:
        builder, sentences = ThreadLinkBuilder(self._settings.threads), tables["sentences"]
        if self._stored and self._stored.has_threads_before(speeches):
            builder, sentences = self._stored.thread_builder, sentences[len(self._stored.sentences) :]
        builder.add_speeches(speeches, sentences, tables["figures"], tables["commitment_clauses"])
        return builder.finish_table()

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        self._futures.append(future := self._executor.submit(function, *arguments))
        return future

    def _add_tables(self, **tables: Any) -> None:
        for name, rows in tables.items():
            # DuckDB would need the GIL to scan a DataFrame of Python objects.
            is_frame = isinstance(rows, pd.DataFrame)
            table = pa.Table.from_pandas(rows, preserve_index=False, nthreads=1) if is_frame else rows
            self._submit(self._warehouse.add_table, name, table)

    def _build_last_rows(self, name: str) -> pd.DataFrame:
        """Build the SQL model `name`, keep only its rows of the last speech, and return them."""
        self._warehouse.build_models(name)
        self._warehouse.fetch_table(
            f"delete from {quote_identifier(name)} where sequence < {len(self._speeches)}"
        )
        return self._fetch_model(name)

    def _fetch_model(self, name: str) -> pd.DataFrame:
        self._warehouse.build_models(name)
        return self._warehouse.fetch_frame(f"from {quote_identifier(name)}")


def _load_analysis(home: Home, settings: Settings) -> TextAnalysis | None:
    """Return the stored analysis, or None if it is missing, damaged, or from other code or settings."""
    store = AssetStore(home)
    with suppress(SonaError):
        analysis: TextAnalysis = store.load_value(store.get_record("text_analysis"))
        return analysis if analysis.version == compute_analysis_version(settings) else None
    return None


def _analyse_sentences(
    stored: TextAnalysis | None, speeches: pd.DataFrame, settings: Settings
) -> dict[str, Any]:
    """Return the tables whose rows depend on one speech. The rows that `stored` has are reused."""
    common_ids = stored.list_common_ids(speeches) if stored else []
    parts = []
    if stored and common_ids:
        sentences = stored.sentences[stored.sentences.speech_id.isin(common_ids)]
        clauses = stored.commitment_clauses
        parts.append(
            (
                sentences.assign(said_on=sentences.said_on.astype(str)),
                stored.figures[stored.figures.speech_id.isin(common_ids)],
                clauses.merge(sentences[["sentence_id"]]),
                stored.all_words.slice(0, len(sentences)),
            )
        )
    if len(new_speeches := speeches[len(common_ids) :]):
        sentences = build_sentences_table(new_speeches.assign(held_because=None), settings.aliases, [], True)
        figures = build_figures_table(sentences)
        clauses = build_commitment_clauses_table(speeches, sentences, figures)
        parts.append((sentences, figures, clauses, word_tables.build_all_words_table(speeches, sentences)))
    *frames, word_parts = zip(*parts, strict=True)
    names = ("sentences", "figures", "commitment_clauses")
    tables = {name: pd.concat(items, ignore_index=True) for name, items in zip(names, frames, strict=True)}
    return tables | {"all_words": pa.concat_tables(part.cast(word_parts[-1].schema) for part in word_parts)}
