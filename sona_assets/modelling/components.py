"""The types of an experiment and of its components: a feature set, a resampler and a model."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple

SearchSpace = dict[str, list[Any]] | list[dict[str, list[Any]]]

# The feature set name of imported predictions.
EXTERNAL_FEATURES = "outside"


class FeatureType(StrEnum):
    """The output type of a feature set. Resamplers and models declare the types that they accept."""

    NARROW = "up to 1,000 non-negative columns"
    WIDE = "many non-negative columns"
    SIGNED = "a few hundred signed columns"
    SEQUENCE = "token sequences"
    VIEWS = "the stack's views"
    VIEWS_AND_TEXT = "the stack's views with raw text"
    CUSTOM = "custom columns"
    TEXT = "raw text"


TABULAR_TYPES = frozenset({FeatureType.NARROW, FeatureType.WIDE, FeatureType.SIGNED, FeatureType.CUSTOM})


class Experiment(NamedTuple):
    features: str
    resampling: str
    model: str

    @property
    def id(self) -> str:
        return "+".join(self)


@dataclass(frozen=True, kw_only=True)
class _Tunable:
    """A component with a hyperparameter `search`. `is_custom` means that the user wrote or configured it."""

    search: SearchSpace = field(default_factory=dict)
    is_custom: bool = False

    @property
    def candidates(self) -> list[dict[str, Any]]:
        """The distinct parameter combinations of `search`."""
        from sklearn.model_selection import ParameterGrid

        return list({repr(params): params for params in ParameterGrid(self.search)}.values())


@dataclass(frozen=True)
class FeatureSet(_Tunable):
    """A feature set: `encode` is stateless, and the transformer from `build` is fitted on training rows."""

    description: str
    feature_type: FeatureType
    encode: Callable[..., Any]
    build: Callable[..., Any] | None = None
    drops_stop_words: bool = False


@dataclass(frozen=True)
class Resampler:
    """An imbalanced-learn sampler. `build` takes the row count of each label, and a seed."""

    description: str
    accepted_types: frozenset[FeatureType]
    build: Callable[[Counter[int], int], Any] | None
    is_synthetic: bool = False


@dataclass(frozen=True)
class Model(_Tunable):
    """A classifier. `build` takes one parameter combination of `candidates` as keyword arguments."""

    description: str
    build: Callable[..., Any]
    accepted_types: frozenset[FeatureType] = TABULAR_TYPES
    # The keyword arguments of `fit`. A model that takes "blend" is a stack.
    fit_inputs: tuple[Literal["groups", "blend", "validation"], ...] = ()
    supports_sample_weight: bool = False
    uses_liblinear: bool = False
    required_module: str = "sklearn"
    # The extra that installs `required_module`. Without one, a grid omits the model if that is missing.
    required_extra: str | None = None
    # Whether a fit takes minutes. It then uses every spare core, and fewer rows for its training score.
    is_slow: bool = False
    is_always_finalist: bool = False
    # A finalist too, except on a large dataset, where its folds would take most of the run.
    is_baseline: bool = False

    @cached_property
    def is_installed(self) -> bool:
        return find_spec(self.required_module) is not None
