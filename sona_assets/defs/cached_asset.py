"""`cached_asset`: an asset that reuses its stored value while its inputs, code and settings are unchanged."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

import dagster as dg

from sona_assets.defs.metadata import build_table_metadata
from sona_assets.defs.progress import forward_progress_log
from sona_assets.defs.resources import HOME_RESOURCE, RunContext
from sona_assets.defs.state_inputs import STATE_INPUTS, STATE_PREFIX
from sona_assets.errors import SonaError
from sona_assets.plugins import format_error
from sona_assets.settings import Settings
from sona_assets.storage.asset_records import AssetRecord
from sona_assets.storage.sql_project import get_source_description
from sona_assets.versioning import compute_code_version, compute_digest

type AssetFunction = Callable[..., Any]


class AssetContext:
    """The first argument of an asset's function.

    `inputs` has the record of each upstream asset. The function may add `metadata`, and `errors` of the
    user's plugins, which stop no other work. Each field that it reads from `settings` joins the cache key.
    """

    def __init__(self, name: str, run: RunContext, inputs: dict[str, AssetRecord]) -> None:
        self.name = name
        self.run = run
        self.inputs = inputs
        self.metadata: dict[str, Any] = {}
        self.errors: list[str] = []
        self.read_settings: set[str] = set()
        self.settings = cast(Settings, _RecordingProxy(run.settings, self.read_settings))

    def load_input(self, name: str) -> Any:
        if name not in self.inputs:
            raise SonaError(
                f"The home has changed, so that {self.name} reads {name}. Reload the definitions."
            )
        return self.run.store.load_value(self.inputs[name])

    @contextmanager
    def capture_errors(self, is_plugin: bool) -> Iterator[None]:
        """If `is_plugin`, add an exception in the block to `errors` instead of failing the run."""
        try:
            yield
        except Exception as error:
            if not is_plugin:
                raise
            self.errors.append(f"Your entry {self.name} failed: {format_error(error, self.run.home.path)}")


class _RecordingProxy:
    def __init__(self, target: object, names: set[str]) -> None:
        self._target = target
        self._names = names

    def __getattr__(self, name: str) -> Any:
        self._names.add(name)
        return getattr(self._target, name)


def cached_asset(
    *,
    name: str | None = None,
    deps: Sequence[str] = (),
    cache_key: Callable[[RunContext], object] = lambda run: None,
    extra_code: object = None,
    **options: Any,
) -> Callable[[AssetFunction], dg.AssetsDefinition]:
    """Define an asset from a function of an `AssetContext` and the assets that its other arguments name.

    The asset is materialised in every run. If it has nothing to do, its value is empty.

    Args:
        name: The asset's key; by default the function's name.
        deps: Further upstream assets, which the function reads with `AssetContext.load_input`.
        cache_key: Returns anything else on which the value depends.
        extra_code: A version of code that the function reaches through a registry, or that is not Python.
        options: Arguments of `dagster.asset`.
    """

    def decorate(function: AssetFunction) -> dg.AssetsDefinition:
        asset_name = name or function.__name__
        arguments = list(inspect.signature(function).parameters)[1:]
        state_names = [argument for argument in arguments if argument in STATE_INPUTS]
        parents = [
            STATE_PREFIX + parent if parent in state_names else parent for parent in (*arguments, *deps)
        ]
        code = compute_digest(
            compute_code_version((function.__module__, function.__qualname__.split(".")[0])), extra_code
        )
        description = get_source_description(asset_name) or inspect.getdoc(function)
        defaults: dict[str, Any] = {"kinds": {"python"}, "description": description}

        # The parents are declared as `deps`, so that they are loaded only on a cache miss.
        @dg.asset(
            key=to_asset_key(asset_name),
            deps=list(map(to_asset_key, parents)),
            code_version=code,
            required_resource_keys=HOME_RESOURCE,
            output_required=False,
            **defaults | options,
        )
        def materialize(context: dg.AssetExecutionContext) -> Iterator[dg.Output]:
            run: RunContext = context.resources.home
            with convert_errors_to_failures(), forward_progress_log(context):
                inputs = {
                    parent: run.store.get_record(parent)
                    for parent in parents
                    if not parent.startswith(STATE_PREFIX)
                }
                if stale_inputs := run.store.records.find_stale(inputs):
                    _refuse_stale_inputs(context, stale_inputs)
                    return
                state_versions = [STATE_INPUTS[state].compute_version(run.home) for state in state_names]
                key = compute_digest(code, repr(cache_key(run)), state_versions)
                record = run.store.find_record(asset_name)
                if not (record and _is_reusable(record, key, inputs, run.settings)):
                    record = _compute_and_store(
                        function, arguments, AssetContext(asset_name, run, inputs), key
                    )
            metadata: Any = dg.deserialize_value(record.metadata)
            yield dg.Output(record, metadata=metadata, data_version=dg.DataVersion(record.version))

        return materialize

    return decorate


def to_asset_key(name: str) -> dg.AssetKey:
    return dg.AssetKey.from_user_string(name)


@contextmanager
def convert_errors_to_failures() -> Iterator[None]:
    """Convert a `SonaError` in the block to `dagster.Failure`, which the UI shows without a traceback."""
    try:
        yield
    except SonaError as error:
        raise dg.Failure(str(error), allow_retries=False) from error.__cause__


def _refuse_stale_inputs(context: dg.AssetExecutionContext, stale_inputs: list[str]) -> None:
    """Raise SonaError for `stale_inputs` if the run selects one asset; otherwise log a warning.

    "Materialize unsynced" selects only the direct children of a changed asset, so other parents may be stale.
    `publish_sensor` then materialises the skipped assets.
    """
    message = f"These upstream assets are out of date: {', '.join(stale_inputs[:8])}."
    if len(context.run.asset_selection or ()) == 1:
        raise SonaError(f"{message} Materialise them first, or run `sona run`.")
    context.log.warning(f"{message} This asset is left for the next whole run.")


def _is_reusable(stored: AssetRecord, key: str, inputs: dict[str, AssetRecord], settings: Settings) -> bool:
    current = key, _get_versions(inputs), _digest_settings(settings, stored.settings)
    return not stored.errors and (stored.key, stored.inputs, stored.settings) == current


def _compute_and_store(
    function: AssetFunction, arguments: list[str], context: AssetContext, key: str
) -> AssetRecord:
    run = context.run
    values = [
        STATE_INPUTS[name].load(run.home) if name in STATE_INPUTS else context.load_input(name)
        for name in arguments
    ]
    value = function(context, *values)
    temp_record = value if isinstance(value, AssetRecord) else run.store.write_temp(context.name, value)
    errors = list(dict.fromkeys(context.errors))
    metadata = (
        build_table_metadata(run, temp_record, context.inputs) if temp_record.n_rows is not None else {}
    )
    metadata |= context.metadata | ({"errors": errors} if errors else {})
    return replace(
        temp_record,
        key=key,
        inputs=_get_versions(context.inputs),
        settings=_digest_settings(run.settings, context.read_settings),
        errors=errors,
        metadata=dg.serialize_value(metadata),
    )


def _get_versions(inputs: dict[str, AssetRecord]) -> dict[str, str]:
    return {name: record.version for name, record in inputs.items()}


def _digest_settings(settings: Settings, names: Iterable[str]) -> dict[str, str]:
    return {name: compute_digest(repr(getattr(settings, name, None))) for name in names}
