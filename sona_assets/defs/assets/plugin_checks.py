"""Checks that report errors in the user's plugins or SQL. Such an error does not fail the run."""

import dagster as dg

from sona_assets.defs.cached_asset import to_asset_key
from sona_assets.defs.resources import HOME_RESOURCE
from sona_assets.modelling.registry import Registry
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.sql_project import SqlProject

PLUGIN_CHECK_NAME = "has_no_error"


def build_plugin_checks(
    asset_names: list[str], registry: Registry, project: SqlProject
) -> list[dg.AssetChecksDefinition]:
    """Return a check on each asset that runs the user's code, and a summary of them on `warehouse`."""
    plugin_assets = {
        *(f"features/{name}" for name in registry.features if registry.is_custom("features", name)),
        *(f"fits/{name}" for name in registry.model if registry.is_custom("model", name)),
        *(name for name, model in project.models.items() if model.is_custom),
    }

    @dg.asset_check(asset="warehouse", required_resource_keys=HOME_RESOURCE)
    def own_code_ran(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
        """Fails if a custom feature set, model or mart was excluded because of an error."""
        store: AssetStore = context.resources.home.store
        errors = [*store.project.errors, *_list_errors(store, asset_names)]
        return _create_result(errors, "The rest was published. Fix that, and run again.")

    return [own_code_ran, *map(_build_asset_check, sorted(plugin_assets & set(asset_names)))]


def _build_asset_check(asset_name: str) -> dg.AssetChecksDefinition:
    @dg.asset_check(
        asset=to_asset_key(asset_name), name=PLUGIN_CHECK_NAME, required_resource_keys=HOME_RESOURCE
    )
    def evaluate_check(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
        """Fails if a plugin or custom mart raised an error in this asset, whose value is then incomplete."""
        return _create_result(_list_errors(context.resources.home.store, [asset_name]))

    return evaluate_check


def _list_errors(store: AssetStore, asset_names: list[str]) -> list[str]:
    return [error for record in map(store.find_record, asset_names) if record for error in record.errors]


def _create_result(errors: list[str], *advice: str) -> dg.AssetCheckResult:
    lines = [*(error if error.endswith("?") else f"{error}." for error in dict.fromkeys(errors)), *advice]
    return dg.AssetCheckResult(passed=not errors, description="\n".join(lines) if errors else None)
