"""Access a home through Dagster's API, as its UI and daemon do."""

import dagster as dg

from sona_assets.defs.builder import build_definitions
from sona_assets.defs.cached_asset import to_asset_key
from sona_assets.defs.launcher import open_instance
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.home import Home


def open_home_instance(home):
    return open_instance(Home(home))


def materialize_assets(home, *names, **config):
    """Materialise the assets `names` (default: all) with their checks, as the Materialize button does."""
    with open_home_instance(home) as instance:
        return (
            build_definitions(Home(home))
            .resolve_job_def("refresh")
            .execute_in_process(
                {"resources": {"home": {"config": config}}},
                instance,
                raise_on_error=False,
                asset_selection=list(map(to_asset_key, names)) or None,
            )
        )


def build_table(home, table, **config):
    """Materialise `table` and its upstream assets only, and return it as a DataFrame."""
    graph = build_definitions(Home(home)).resolve_asset_graph()
    names = [key.to_user_string() for key in dg.AssetSelection.assets(table).upstream().resolve(graph)]
    assert materialize_assets(home, *names, **config).success
    store = AssetStore(Home(home))
    return store.load_value(store.get_record(table))


def get_materialized_names(result):
    return {event.asset_key.to_user_string() for event in result.get_asset_materialization_events()}


def get_failure_message(result):
    assert not result.success
    return " ".join(str(event.step_failure_data.error) for event in result.get_step_failure_events())


def list_runs(instance):
    """Return the job name and status of each run, oldest first."""
    return [(run.job_name, run.status.value) for run in reversed(instance.get_runs())]


def get_metadata(home, name):
    with open_home_instance(home) as instance:
        event = instance.get_latest_materialization_event(to_asset_key(name))
    return {label: value.value for label, value in event.asset_materialization.metadata.items()}


def get_latest_check(home, asset, name):
    with open_home_instance(home) as instance:
        key = dg.AssetCheckKey(to_asset_key(asset), name)
        return instance.get_latest_asset_check_evaluation_record(key).evaluation
