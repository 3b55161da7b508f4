"""The components and grids that a home can run: the built-in ones, merged with its plugins and overrides."""

import inspect
from annotationlib import Format
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

from sona_assets.errors import SonaError
from sona_assets.modelling.builtin_components import FEATURE_SETS, GRIDS, MODELS, RESAMPLERS
from sona_assets.modelling.components import (
    EXTERNAL_FEATURES,
    TABULAR_TYPES,
    Experiment,
    FeatureSet,
    FeatureType,
    Model,
    Resampler,
)
from sona_assets.modelling.evaluation.training import FEATURES_PREFIX, Hyperparameters
from sona_assets.modelling.features.encoders import encode_texts, encode_views_and_texts
from sona_assets.modelling.features.pretrained_files import list_directory_revisions
from sona_assets.offline import register_home
from sona_assets.plugins import Plugin
from sona_assets.settings import PluginConfig, Settings
from sona_assets.text.tokenization import collect_vocabulary
from sona_assets.versioning import Symbol, compute_code_version, compute_digest

COMPONENT_KINDS = Experiment._fields
_BUILTIN_MODULE = f"{__package__}.builtin_components"
_BUILTIN_SYMBOLS = {
    "features": (_BUILTIN_MODULE, "FEATURE_SETS"),
    "resampling": (_BUILTIN_MODULE, "RESAMPLERS"),
    "model": (_BUILTIN_MODULE, "MODELS"),
}


@dataclass(frozen=True)
class Registry:
    """Components by name. Each `kind` argument is "features", "resampling" or "model"."""

    features: Mapping[str, FeatureSet] = field(default_factory=FEATURE_SETS.copy)
    resampling: Mapping[str, Resampler] = field(default_factory=RESAMPLERS.copy)
    model: Mapping[str, Model] = field(default_factory=MODELS.copy)
    grids: Mapping[str, Sequence[str]] = field(default_factory=GRIDS.copy)
    home: Path = Path()
    directory_revisions: Sequence[str | None] = ()

    @property
    def grid_experiments(self) -> list[Experiment]:
        return self.parse_valid_experiments(chain.from_iterable(self.grids.values()))

    def expand_grid(self, grid: str) -> list[Experiment]:
        """Return the distinct experiments of `grid` whose libraries are installed."""
        if not self.grids.get(grid):
            raise SonaError(f"There is no grid named {grid!r}. Choose from: {', '.join(self.grids)}.")
        experiments = list(dict.fromkeys(chain.from_iterable(map(self._expand_line, self.grids[grid]))))
        for model in (self.model[experiment.model] for experiment in experiments):
            if model.required_extra and not model.is_installed:
                raise SonaError(f"The grid {grid!r} needs an extra: pip install '.[{model.required_extra}]'")
        return [experiment for experiment in experiments if self.model[experiment.model].is_installed]

    def parse_experiments(self, line: str) -> list[Experiment]:
        """Expand a grid's `line`, such as "words + none,smote + logistic", to its installed experiments."""
        return [item for item in self._expand_line(line) if self.model[item.model].is_installed]

    def _expand_line(self, line: str) -> list[Experiment]:
        parts = [[name.strip() for name in part.split(",")] for part in line.split("+")]
        if len(parts) != 3:
            raise SonaError(f"Write the experiment {line!r} as 'features + resampling + model'.")
        for names, components in zip(parts, (self.features, self.resampling, self.model), strict=True):
            if unknown_names := [name for name in names if name not in components]:
                raise SonaError(
                    f"{unknown_names[0]!r} in {line!r} is unknown. Choose from: {', '.join(components)}."
                )
        experiments = [Experiment(*names) for names in product(*parts)]
        for experiment in experiments:
            if reason := self.find_incompatibility(experiment):
                raise SonaError(f"The experiment {experiment.id} cannot run: {reason}.")
        return experiments

    def parse_valid_experiments(self, lines: Iterable[str]) -> list[Experiment]:
        """Expand `lines`, and skip any that is invalid, as when its component no longer exists."""
        experiments = []
        for line in lines:
            with suppress(SonaError):
                experiments += self.parse_experiments(line)
        return experiments

    def find_incompatibility(self, experiment: Experiment) -> str | None:
        """Return the reason that the resampler or model of `experiment` rejects its features, or None."""
        features, resampling, model = experiment
        feature_type = self.features[features].feature_type
        for kind, name in (("resampling", resampling), ("model", model)):
            if feature_type not in getattr(self, kind)[name].accepted_types:
                has_view = name == "stack" and feature_type == FeatureType.CUSTOM
                hint = f"; use views_{features}" if has_view else ""
                return f"{features} gives {feature_type}, which {name} does not accept{hint}"
        return None

    def list_candidates(self, experiment: Experiment) -> list[Hyperparameters]:
        """Return the product of the model's and the feature set's candidates for `experiment`."""
        return [
            model_params | {FEATURES_PREFIX + name: value for name, value in feature_params.items()}
            for feature_params in self.features[experiment.features].candidates
            for model_params in self.model[experiment.model].candidates
        ]

    def is_custom(self, kind: str, name: str) -> bool:
        """Return whether the component `name` of `kind` is a plugin or has parameters from sona.toml."""
        return getattr(getattr(self, kind)[name], "is_custom", False)

    def list_custom_components(self, experiment: Experiment) -> list[str]:
        return [
            name for kind, name in zip(COMPONENT_KINDS, experiment, strict=True) if self.is_custom(kind, name)
        ]

    def get_plugin(self, kind: str, name: str) -> Plugin | None:
        return getattr(getattr(self, kind)[name].build, "plugin", None)

    def record_inputs(self, kind: str, name: str) -> AbstractContextManager[None]:
        """Add the files that the block reads to the version of `name` in later runs, if it is a plugin."""
        return plugin.record_inputs() if (plugin := self.get_plugin(kind, name)) else nullcontext()

    def get_symbols(self, kind: str, name: str) -> list[Symbol]:
        """Return the symbols in sona that implement the component `name`."""
        if self.get_plugin(kind, name):
            return [_REGISTRY_SYMBOL]
        return [_REGISTRY_SYMBOL, (*_BUILTIN_SYMBOLS[kind], name)]

    def get_version(self, kind: str, name: str) -> str:
        """Return a digest of the code, libraries, parameters and input files of the component `name`."""
        component = getattr(self, kind)[name]
        plugin = self.get_plugin(kind, name)
        encoder_params = getattr(getattr(component, "encode", None), "keywords", None)
        params = [getattr(component, "search", None), encoder_params]
        if (kind, name) == ("model", "language_models"):
            params.append(self.directory_revisions)
        return compute_digest(
            compute_code_version(*self.get_symbols(kind, name)), plugin and plugin.version, params
        )


@dataclass(frozen=True)
class _PluginModelFactory:
    plugin: Plugin

    def __call__(self, **params: Any) -> Any:
        methods = ["predict", "predict_proba", "decision_function"]
        return _instantiate_plugin(self.plugin, params, "classifier", methods)


@dataclass(frozen=True)
class _PluginTransformerFactory:
    plugin: Plugin
    is_extra_view: bool = False

    def __call__(self, **params: Any) -> Any:
        # A no-change run must not import scikit-learn.
        from sona_assets.modelling.features.transformers import ExtraViewTransformer, TextTransformer

        transformer = TextTransformer(_instantiate_plugin(self.plugin, params, "transformer", ["transform"]))
        return ExtraViewTransformer(transformer) if self.is_extra_view else transformer


def build_registry(home: Path, settings: Settings) -> Registry:
    """Return the registry of `home` under `settings`. Its plugins are not imported until they are run."""
    register_home(home)
    features, models = dict(FEATURE_SETS), dict(MODELS)
    stop_words = collect_vocabulary(settings.stop_words)
    for name, feature_set in FEATURE_SETS.items():
        if stop_words and feature_set.drops_stop_words:
            features[name] = replace(feature_set, encode=partial(feature_set.encode, stop_words=stop_words))
        if settings.n_topics and name.startswith("topics"):
            features[name] = replace(features[name], search={"n_topics": [settings.n_topics]})
    model = MODELS["language_models"]
    build = partial(model.build, cache_directory=home / "cache" / "language_models")
    models["language_models"] = replace(model, build=build)
    for name, config in settings.features.items():
        if config.transformer and name != EXTERNAL_FEATURES:
            features |= _build_plugin_features(
                name, Plugin.from_config(config.transformer, home, config), config
            )
        else:
            _require_builtin(features.get(name), f"features.{name}", "a transformer", FEATURE_SETS)
            features[name] = _apply_config(features[name], config)
    for name, model_config in settings.models.items():
        if reference := model_config.estimator:
            description = model_config.description or f"Your own model: `{reference}`."
            factory = _PluginModelFactory(Plugin.from_config(reference, home, model_config))
            models[name] = Model(description, factory, TABULAR_TYPES | {FeatureType.TEXT})
        _require_builtin(models.get(name), f"models.{name}", "an estimator", MODELS)
        models[name] = _apply_config(models[name], model_config)
    return Registry(
        features, RESAMPLERS, models, {**GRIDS, **settings.grids}, home, list_directory_revisions(settings)
    )


# The code that builds components from settings and expands their searches.
_REGISTRY_SYMBOL = (__name__, build_registry.__name__)


def extract_component_settings(experiment: Experiment, settings: Settings) -> dict[str, Any]:
    """Return the subset of `settings` that defines the components of `experiment`."""
    features = {experiment.features, experiment.features.removeprefix("views_")}
    fields: Any = {"features": features, "models": {experiment.model}, "n_topics": True, "stop_words": True}
    return settings.model_dump(mode="json", include=fields, exclude_defaults=True)


def list_base_models(model: Model) -> list[str]:
    """Return each value of the parameters "model" and "encoder" in the search of `model`."""
    grids = [model.search] if isinstance(model.search, dict) else model.search
    return [str(name) for grid in grids for name in (*grid["model"], *grid["encoder"]) if name]


def list_component_symbols() -> list[Symbol]:
    return [*_BUILTIN_SYMBOLS.values(), _REGISTRY_SYMBOL]


def set_random_states(estimator: Any) -> Any:
    """Set each unset `random_state` of `estimator` to 0, so that runs are reproducible, and return it."""
    if hasattr(estimator, "get_params"):
        unset = [name for name, value in estimator.get_params().items() if value is None]
        estimator.set_params(**{name: 0 for name in unset if name.endswith("random_state")})
    return estimator


def _instantiate_plugin(plugin: Plugin, params: dict[str, Any], role: str, methods: list[str]) -> Any:
    """Call `plugin` with `params`. Raise SonaError unless the result has `fit` and one of `methods`."""
    arguments = {name: _convert_toml_value(value) for name, value in params.items()}
    target = plugin.target
    signature = callable(target) and inspect.signature(target, annotation_format=Format.FORWARDREF)
    if signature and "cache_folder" in signature.parameters:
        arguments.setdefault("cache_folder", plugin.home / "cache" / "own")
    instance = target(**arguments)
    has_methods = hasattr(instance, "fit") and any(hasattr(instance, method) for method in methods)
    if isinstance(instance, type) or not has_methods:
        raise SonaError(
            f"{plugin.reference} returned {instance!r:.60}, not a {role} with fit and {methods[0]}"
        )
    return set_random_states(instance)


def _convert_toml_value(value: Any) -> Any:
    """Convert a numeric list to a tuple, as `ngram_range` requires. `stop_words` must stay a list."""
    is_numeric_list = isinstance(value, list) and all(isinstance(item, int | float) for item in value)
    return tuple(value) if is_numeric_list and value else value


def _build_plugin_features(name: str, plugin: Plugin, config: PluginConfig) -> dict[str, FeatureSet]:
    description = config.description or f"Your own features: `{plugin.reference}`."
    standalone = FeatureSet(description, FeatureType.CUSTOM, encode_texts, _PluginTransformerFactory(plugin))
    extra_view = FeatureSet(
        f"The stack's six views, and {name} as a seventh.",
        FeatureType.VIEWS,
        encode_views_and_texts,
        _PluginTransformerFactory(plugin, is_extra_view=True),
    )
    return {name: _apply_config(standalone, config), f"views_{name}": _apply_config(extra_view, config)}


def _require_builtin(component: Any, section: str, key: str, names: Iterable[str]) -> None:
    if component is None or component.build is None:
        raise SonaError(
            f'[{section}] in sona.toml needs {key} = "module:name", or a built-in name: {", ".join(names)}.'
        )


def _apply_config[Component: (FeatureSet, Model)](component: Component, config: PluginConfig) -> Component:
    """Return `component` with `config.params` fixed, and `config.search` replacing its built-in search."""
    # The grids are merged without expansion, which would import scikit-learn in a no-change run.
    pinned_params = {name: [value] for name, value in config.params.items()}
    grids = [component.search] if isinstance(component.search, dict) else component.search
    if config.search is None:
        return replace(component, search=[grid | pinned_params for grid in grids], is_custom=True)
    defaults = {name: values[:1] for name, values in grids[0].items()}
    return replace(component, search=[defaults | pinned_params | config.search], is_custom=True)
