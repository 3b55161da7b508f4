"""Detects, without importing Dagster, that a run would change nothing."""

from datetime import date
from typing import TYPE_CHECKING

from sona_assets.checklist.items import list_assessment_warnings
from sona_assets.file_tracking import fingerprint_file
from sona_assets.ingest import inbox
from sona_assets.ingest.known_addresses import find_missing_addresses, is_fetch_enabled
from sona_assets.modelling.features.pretrained_files import list_directory_revisions
from sona_assets.plugins import list_plugins
from sona_assets.retrieval.model_files import list_model_file_versions
from sona_assets.settings import Settings
from sona_assets.storage.asset_records import AssetRecords
from sona_assets.storage.cache import Cache
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.sql_project import load_project
from sona_assets.storage.state import HomeState
from sona_assets.storage.warehouse import open_warehouse
from sona_assets.text.formatting import (
    MISSING_ADDRESS_HINT,
    describe_missing_addresses,
    format_quarantine_warning,
)
from sona_assets.versioning import compute_digest, get_product_version

if TYPE_CHECKING:
    from sona_assets.ingest.scraping.results import ScrapeResult

_LAST_RUN_CACHE_NAME = "last_run"


def record_successful_run(home: Home, settings: Settings) -> None:
    """Cache a digest of the external inputs of `home`, unless the next run must do its work again.

    It must if an SQL model is volatile, or if the embedding model has an error.
    """
    from sona_assets.retrieval.embedding_model import check_model  # a no-change run does not need NumPy

    has_volatile_sql = any(model.is_volatile for model in load_project(home).models.values())
    if (
        not has_volatile_sql
        and not check_model(settings.embedding_model, home.path, settings.offline).is_error
    ):
        Cache(home.cache).save(_LAST_RUN_CACHE_NAME, _digest_external_inputs(home, settings), True)


def check_freshness(home: Home, settings: Settings) -> tuple[bool, ScrapeResult | None]:
    """Return whether the home is up to date, and the result of the scrape if one was needed."""
    has_unsent_alerts = settings.can_post_alerts and any(home.history.glob("alerts/unsent/*"))
    if inbox.list_pending_files(home) or has_unsent_alerts or not _is_published(home, settings):
        return False, None
    if settings.offline or not is_fetch_enabled(Catalog.read(home), settings):
        return True, None
    from sona_assets.ingest.collection import collect_speeches

    scrape_result = collect_speeches(home, settings)
    # A source that fails or recovers needs a run, so that Dagster's check shows it.
    has_same_errors = scrape_result.errors == HomeState(home).source_errors.read()
    return has_same_errors and _is_published(home, settings), scrape_result


def list_open_warnings(home: Home, settings: Settings, scrape_result: ScrapeResult | None) -> list[str]:
    """Return the warnings that a run's asset checks would repeat for the up-to-date `home`."""
    warnings = []
    if missing := find_missing_addresses(Catalog.read(home), settings, date.today()):
        warnings.append(f"{describe_missing_addresses(list(map(vars, missing)))} {MISSING_ADDRESS_HINT}")
    warnings += [*(scrape_result.errors if scrape_result else []), *inbox.read_rejection_reasons(home)]
    with open_warehouse(home) as warehouse:
        quarantined = warehouse.fetch_rows("from speeches where held_because is not null")
        warnings += list_assessment_warnings(warehouse.fetch_rows("from assessments"))
    return warnings + [f"{row['speech_id']}: {format_quarantine_warning(row)}" for row in quarantined]


def get_custom_code_version(home: Home, settings: Settings) -> str:
    """Return a digest of the SQL files and plugins of `home`, and of the files that its models read."""
    sql = [(file.parent.name, file.name, fingerprint_file(file)) for file in home.list_custom_sql_files()]
    plugin_versions = [plugin.version for plugin in list_plugins(home.path, settings)]
    return compute_digest(sql, plugin_versions, list_directory_revisions(settings))


def _is_published(home: Home, settings: Settings) -> bool:
    if AssetRecords(home).find_stale(["report"], Catalog.read(home).version):
        return False
    return bool(Cache(home.cache).load(_LAST_RUN_CACHE_NAME, _digest_external_inputs(home, settings)))


def _digest_external_inputs(home: Home, settings: Settings) -> str:
    """Return a digest of every input that is not an asset, and of the input versions of `report`."""
    files = sorted([*home.history.glob("*.*"), *home.history.glob("outside/*/*")])
    files += [home.assessments] if home.assessments.exists() else []
    file_stats = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    missing = find_missing_addresses(Catalog.read(home), settings, date.today())
    custom_code = get_custom_code_version(home, settings)
    report = AssetRecords(home).read("report")
    return compute_digest(
        missing,
        settings.cache_key_fields,
        get_product_version(),
        file_stats,
        custom_code,
        # If the model is missing, an online run has work to do that an offline run has not.
        list_model_file_versions(settings.embedding_model, home.path)
        or bool(settings.embedding_model and settings.offline),
        report and report.inputs,
    )
