"""The notebook API: a home's tables, splits, features and weights, and a paired test of any estimator."""

import datetime
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from sona_assets.atomic_write import require_new_file, write_bytes
from sona_assets.checklist import sheet
from sona_assets.checklist.items import ChecklistFilter, open_checklist
from sona_assets.comparisons import keyness, style, trends
from sona_assets.errors import SonaError
from sona_assets.formats.files import read_file
from sona_assets.modelling.components import Model
from sona_assets.modelling.evaluation.comparison import (
    Comparison,
    compare_experiments,
    compare_with_published,
    get_champion_id,
)
from sona_assets.modelling.evaluation.splits import Fold
from sona_assets.modelling.evaluation.training import build_matrices, fit_classifier, resample_matrices
from sona_assets.modelling.features.feature_names import get_feature_names
from sona_assets.modelling.inference.champion import load_champion
from sona_assets.modelling.registry import set_random_states
from sona_assets.reporting import edition_diff
from sona_assets.reporting.brief_loading import BriefOptions, open_brief, open_file_brief
from sona_assets.reporting.comparison_charts import render_keyness_chart, render_trends_chart
from sona_assets.reporting.style_charts import StyleCharts
from sona_assets.research.champion_weights import build_weight_frame
from sona_assets.research.data_package import export_package
from sona_assets.research.published_run import PublishedRun, load_published_run
from sona_assets.retrieval import concordance
from sona_assets.retrieval.search import search_sentences
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.sql_project import quote_identifier
from sona_assets.storage.warehouse import open_warehouse
from sona_assets.text.dates import parse_unambiguous_date

type PathLike = str | os.PathLike[str]


class Split(NamedTuple):
    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame


class FeatureMatrices(NamedTuple):
    """One matrix per part of a `Split`, with a column for each term of `vocabulary`."""

    train: Any
    validation: Any
    test: Any
    vocabulary: list[str]


class Bench:
    """Read-only access to the last published run of `home`. Each `protocol` defaults to the strictest one."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self._home = Home(home)
        self._cached_run: PublishedRun | None = None

    def sql(self, query: str, *parameters: Any) -> pd.DataFrame:
        with open_warehouse(self._home) as warehouse:
            return warehouse.fetch_frame(warehouse.validate_query(query), *parameters)

    def table(self, name: str) -> pd.DataFrame:
        if name not in (names := list(self.sql("show tables")["name"])):
            raise SonaError(f"There is no table {name!r}. Choose from: {', '.join(names)}.")
        return self.sql(f"from {quote_identifier(name)}")

    def search(
        self,
        words: str,
        match: str = "phrase",
        speaker: str = "",
        year: str | int = "",
        limit: int | None = None,
        *,
        kwic: bool = False,
        sort: str | None = None,
        count: bool = False,
    ) -> pd.DataFrame:
        """Return the rows of `sona search`. The frame's `attrs` have its `summary` and `notes`."""
        result = search_sentences(self._home, words, match, speaker, str(year), limit)
        if count:
            frame = pd.DataFrame(concordance.list_count_rows(result), columns=concordance.COUNT_COLUMNS)
        elif kwic or sort:
            frame = pd.DataFrame(concordance.list_kwic_rows(result, sort), columns=concordance.KWIC_COLUMNS)
        else:
            frame = pd.DataFrame(result.rows, columns=result.columns)
        frame.attrs = {"summary": result.summary, "notes": result.notes}
        return frame

    def keyness(
        self,
        target: str | int,
        reference: str | int | None = None,
        terms: str = "all",
        min_count: int = keyness.DEFAULT_MIN_COUNT,
        chart: PathLike | None = None,
    ) -> pd.DataFrame:
        """Return every row of `sona keyness`, with its `summary` in `attrs`. `chart` is a new SVG file."""
        with open_warehouse(self._home) as warehouse:
            result = keyness.compute_keyness(
                warehouse, str(target), _to_selector(reference), terms, min_count
            )
        _write_chart(chart, lambda: render_keyness_chart(result, None))
        frame = pd.DataFrame(result.rows, columns=keyness.COLUMNS)
        frame.attrs = {"summary": result.summary}
        return frame

    def trends(
        self, terms: Sequence[str] = (), topics: Sequence[str] = (), chart: PathLike | None = None
    ) -> pd.DataFrame:
        """Return the rows of `sona trends`. `chart` is a new SVG file."""
        result = trends.compute_trends(self._home, _to_list(terms), _to_list(topics))
        _write_chart(chart, lambda: render_trends_chart(result))
        return pd.DataFrame(result.rows, columns=trends.COLUMNS)

    def style(
        self,
        words: int = style.DEFAULT_WORD_COUNT,
        chart: PathLike | None = None,
        dendrogram: PathLike | None = None,
    ) -> pd.DataFrame:
        """Return the rows of `sona style`. `chart` and `dendrogram` are new SVG files."""
        with open_warehouse(self._home) as warehouse:
            style_map = style.load_drawable_map(warehouse, words)
            charts = StyleCharts(warehouse, style_map)
        _write_chart(chart, charts.render_map)
        _write_chart(dendrogram, charts.render_dendrogram)
        frame = pd.DataFrame(style_map.list_rows())
        frame.attrs = {"summary": style_map.describe_neighbours()}
        return frame

    def export(self, directory: PathLike) -> None:
        """Write the data package of `sona export` to the new `directory`."""
        export_package(self._home, Path(directory))

    def brief(
        self,
        speech: str | int | None = None,
        file: str | os.PathLike[str] | None = None,
        against: Sequence[str] = (),
        words: int = 900,
        speaker: str | None = None,
        date: datetime.date | str | None = None,
    ) -> pd.DataFrame:
        """Return the rows of `sona brief`, for a stored `speech`, or for the text in `file`."""
        options = BriefOptions(_to_list(against), words)
        if file:
            path = Path(file)
            opened = open_file_brief(self._home, path.name, read_file(path), options, speaker, _to_date(date))
        else:
            opened = open_brief(self._home, _to_selector(speech), options)
        with opened as brief:
            return pd.DataFrame(brief.list_rows())

    def diff(
        self, old: str | int | os.PathLike[str], new: str | int | os.PathLike[str], speaker: str | None = None
    ) -> pd.DataFrame:
        """Return the rows of `sona diff`. The frame's `attrs` have its `summary` and `warnings`."""
        catalog = Catalog.read(self._home)
        editions = (edition_diff.load_edition(catalog, str(location), speaker) for location in (old, new))
        result = edition_diff.compare_editions(*editions)
        frame = pd.DataFrame(result.rows, columns=edition_diff.COLUMNS)
        frame.attrs = {"summary": result.summary, "warnings": result.warnings}
        return frame.astype({"old_position": "Int64", "new_position": "Int64"})

    def promises(
        self,
        speech: str | int | None = None,
        due_by: datetime.date | str | None = None,
        status: str | None = None,
        topic: str | None = None,
    ) -> pd.DataFrame:
        """Return the rows of `sona promises`, with the current assessments. `attrs` has its `warnings`."""
        with open_checklist(self._home) as checklist:
            items = checklist.select_items(
                ChecklistFilter(_to_selector(speech), status, topic, _to_date(due_by))
            )
            rows = [sheet.build_sheet_row(item, checklist.log.revision) for item in items]
            frame = pd.DataFrame(rows, columns=sheet.COLUMNS)
            frame.attrs = {"warnings": checklist.list_warnings()}
        return frame

    def split(self, protocol: str | None = None, fold: int = 0) -> Split:
        """Return the rows of `fold` in training order. The column `text` is the models' input."""
        run = self._load_published_run()
        indices = run.get_fold(protocol, fold)
        return Split(*(run.rows.iloc[getattr(indices, split)] for split in Split._fields))

    def features(self, name: str, protocol: str | None = None, fold: int = 0) -> FeatureMatrices:
        """Return the matrices of the feature set `name`, fitted on the training rows of `fold`."""
        run = self._load_published_run()
        indices = run.get_fold(protocol, fold)
        feature_set = run.get_feature_set(name)
        encoded = feature_set.encode(run.tokens)
        held_out = {"validation": indices.validation, "test": indices.test}
        matrices, transformer = build_matrices(
            feature_set, feature_set.candidates[0], encoded, run.dataset, indices.train, held_out
        )
        vocabulary = get_feature_names(transformer, encoded)
        return FeatureMatrices(matrices.train, **matrices.held_out, vocabulary=vocabulary)

    def weights(self) -> pd.DataFrame:
        """Return the champion's weights, indexed by view and term, with a column for each speaker.

        Each row is centred, because adding a constant to every speaker's score changes no prediction.
        """
        return build_weight_frame(load_champion(self._home), self._load_published_run().tokens)

    def score(
        self, estimator: Any, protocol: str | None = None, features: str = "text", resampling: str = "none"
    ) -> Comparison:
        """Fit a clone of `estimator` on each fold, and compare its test predictions with the champion's."""
        run = self._load_published_run()
        feature_set = run.get_feature_set(features)
        if resampling not in run.registry.resampling:
            raise SonaError(
                f"Unknown resampler {resampling!r}. Choose from: {', '.join(run.registry.resampling)}."
            )
        model = Model("", lambda: set_random_states(clone(estimator, safe=False)))
        encoded = feature_set.encode(run.tokens)

        def predict_fold(fold: Fold) -> pd.DataFrame:
            train = fold.get_rows(fold.needs_refit)[0]
            params = feature_set.candidates[0]
            matrices, _ = build_matrices(
                feature_set, params, encoded, run.dataset, train, {"test": fold.test}
            )
            classifier = fit_classifier(
                model, {}, resample_matrices(matrices, resampling, run.metadata["seed"])
            )
            labels = classifier.predict_proba(matrices.held_out["test"]).argmax(axis=1)
            return run.rows.iloc[fold.test].assign(predicted=np.take(run.dataset.speakers, labels).tolist())

        protocol = run.get_fold(protocol, 0).protocol
        try:
            predictions = pd.concat(map(predict_fold, run.folds[protocol]))
        except ValueError as error:
            error.add_note(f'It was given the features "{features}". For a matrix, try features="words".')
            raise
        with open_warehouse(self._home) as warehouse:
            champion_id = get_champion_id(warehouse)
            return compare_with_published(
                warehouse, protocol, type(estimator).__name__, champion_id, predictions
            )

    def compare(self, experiment: str, against: str | None = None) -> list[Comparison]:
        """Compare `experiment` with `against` (default: the champion) under each shared protocol."""
        return compare_experiments(self._home, experiment, against)

    def _load_published_run(self) -> PublishedRun:
        self._cached_run = load_published_run(self._home, self._cached_run)
        return self._cached_run


def _write_chart(path: PathLike | None, render: Callable[[], str]) -> None:
    if path:
        write_bytes(require_new_file(Path(path), ".svg"), render().encode())


def _to_list(values: Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def _to_selector(speech: str | int | None) -> str | None:
    return None if speech is None else str(speech)


def _to_date(value: datetime.date | str | None) -> datetime.date | None:
    return None if value is None else parse_unambiguous_date(str(value))
