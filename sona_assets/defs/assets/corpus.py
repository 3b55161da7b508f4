"""The corpus assets: from the raw scrape to sentences and their splits."""

import logging
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import dagster as dg
import pandas as pd
import pyarrow as pa

from sona_assets.defs.cached_asset import AssetContext, cached_asset, convert_errors_to_failures
from sona_assets.defs.metadata import build_markdown_table, build_skipped_result, build_warning_result
from sona_assets.defs.resources import HOME_RESOURCE, RunContext
from sona_assets.ingest import inbox
from sona_assets.ingest.collection import collect_speeches, create_no_speeches_error
from sona_assets.ingest.corpus_tables import build_sentences_table, build_speeches_table
from sona_assets.ingest.known_addresses import MissingAddress, find_missing_addresses, is_fetch_enabled
from sona_assets.modelling.evaluation.cross_validation import EvaluationDataset, build_evaluation_dataset
from sona_assets.modelling.evaluation.result_tables import build_splits_table
from sona_assets.modelling.evaluation.splits import NO_MODEL_MESSAGE, Dataset
from sona_assets.monitoring.quarantine import validate_speeches
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.state import Admissions, HomeState, StateFile
from sona_assets.text.formatting import (
    MISSING_ADDRESS_HINT,
    describe_missing_addresses,
    format_quarantine_warning,
)

_CHECK_DESCRIPTIONS = {
    "sources_answered": "Warns if a request to the archive, gov.za or another source failed.",
    "inbox_was_accepted": "Warns while inbox/refused has a file that could not be read.",
}
_OFFLINE_MESSAGE = (
    "No source was requested. To fetch, run without `offline`, in a home of South Africa's addresses."
)
# An address comes every February, so a corpus that no run has refreshed for a year is overdue.
_YEARLY_FRESHNESS_POLICY = dg.FreshnessPolicy.time_window(
    fail_window=timedelta(days=380), warn_window=timedelta(days=366)
)


@dg.asset(
    group_name="corpus",
    kinds={"python"},
    required_resource_keys=HOME_RESOURCE,
    code_version="1",  # the asset is never cached, and its output depends only on the user's data
    check_specs=[
        dg.AssetCheckSpec(name, asset="raw_scrape", description=text)
        for name, text in _CHECK_DESCRIPTIONS.items()
    ],
)
def raw_scrape(context: dg.AssetExecutionContext) -> Iterator[Any]:
    """The catalog of speeches as received: from `sona add`, the inbox, the pinned archive and gov.za."""
    run: RunContext = context.resources.home
    is_online = not run.settings.offline and is_fetch_enabled(Catalog.read(run.home), run.settings)
    with convert_errors_to_failures():
        scrape_result = run.scrape_result or collect_speeches(run.home, run.settings)
        HomeState(run.home).source_errors.write(scrape_result.errors)
        catalog = run.store.get_catalog(reload=True)
        if run.home.warehouse.exists() and any(
            item.action == "added" for item in scrape_result.import_results
        ):
            logging.getLogger("sona").info(
                "`sona brief` can summarise the new speech while this run continues."
            )
        if catalog.documents:
            results_table = build_markdown_table([vars(result) for result in scrape_result.import_results])
            metadata: dict[str, Any] = {"dagster/row_count": len(catalog.documents), "added": results_table}
            yield dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(catalog.version))
        yield (
            check_sources(run.home)
            if is_online
            else build_skipped_result("sources_answered", _OFFLINE_MESSAGE)
        )
        yield check_inbox(run.home)
        if not catalog.documents:
            raise create_no_speeches_error(run.home, scrape_result.errors)


def check_sources(home: Home) -> dg.AssetCheckResult:
    errors = HomeState(home).source_errors.read() or []
    return build_warning_result("sources_answered", errors, "The stored speeches are used meanwhile.")


def check_inbox(home: Home) -> dg.AssetCheckResult:
    return build_warning_result(
        "inbox_was_accepted", inbox.read_rejection_reasons(home), "Fix or delete each file in inbox/refused."
    )


@cached_asset(group_name="corpus", freshness_policy=_YEARLY_FRESHNESS_POLICY)
def speeches(context: AssetContext, raw_scrape: Catalog, admissions: StateFile[Admissions]) -> pd.DataFrame:
    table, outcome = validate_speeches(
        build_speeches_table(raw_scrape, context.settings.aliases), admissions.read()
    )
    if outcome:
        admissions.write(outcome)
    return table


@dg.asset_check(asset=speeches)
def arrivals_are_sound(speeches: pd.DataFrame) -> dg.AssetCheckResult:
    """Warns if a speech is held in quarantine: truncated, in another language, or not by its speaker."""
    quarantined_rows = speeches.dropna(subset="held_because").to_dict("records")
    return build_warning_result(
        "arrivals_are_sound",
        [f"{row['speech_id']}: {format_quarantine_warning(row)}" for row in quarantined_rows],
    )


@cached_asset(group_name="corpus")
def sentences(context: AssetContext, speeches: pd.DataFrame) -> pd.DataFrame:
    settings = context.settings
    return build_sentences_table(
        speeches, settings.aliases, settings.speakers, settings.include_single_speech_speakers
    )


@cached_asset(group_name="corpus")
def splits(context: AssetContext, sentences: pd.DataFrame) -> pa.Table:
    modelled_dataset = Dataset.from_sentences(sentences)
    return (
        build_splits_table(modelled_dataset, context.settings.seed)
        if modelled_dataset.is_trainable
        else pa.table({})
    )


@cached_asset(group_name="corpus")
def dataset(context: AssetContext, sentences: pd.DataFrame, splits: pd.DataFrame) -> EvaluationDataset | None:
    """The modelled sentences as tokens, with their labels and folds."""
    if splits.empty:
        context.metadata["empty"] = NO_MODEL_MESSAGE
        return None
    result = build_evaluation_dataset(sentences, splits)
    context.metadata |= {"sentences": len(result.dataset.ids), "speakers": len(result.dataset.speakers)}
    return result


def _find_missing_addresses(run: RunContext) -> list[MissingAddress]:
    return find_missing_addresses(run.store.get_catalog(), run.settings, date.today())


@cached_asset(group_name="corpus", deps=["raw_scrape"], cache_key=_find_missing_addresses)
def missing_addresses(context: AssetContext) -> pa.Table:
    return pa.Table.from_pylist(list(map(vars, _find_missing_addresses(context.run))))


@dg.asset_check(asset=missing_addresses)
def no_address_is_missing(missing_addresses: pd.DataFrame) -> dg.AssetCheckResult:
    """Warns if a known address is missing, or if a later year has no address by 1 March."""
    rows = missing_addresses.to_dict("records")
    return build_warning_result(
        "no_address_is_missing", [describe_missing_addresses(rows)] if rows else [], MISSING_ADDRESS_HINT
    )
