"""Import and version a user's plugin: a `module:name` that is installed, or is a file in the home."""

import __future__

import ast
import importlib
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from sona_assets.errors import SonaError
from sona_assets.file_tracking import InputLog, fingerprint_file, trace_file_accesses
from sona_assets.package_data import PACKAGE_DIRECTORY
from sona_assets.settings import PluginConfig, Settings
from sona_assets.versioning import compute_code_version, compute_digest, get_library_versions

_MAX_PATH_LENGTH = 1_000


class _Dependencies(NamedTuple):
    """A plugin's source fingerprints, library versions, and the paths in its string literals."""

    sources: dict[str, str | None]
    libraries: dict[str, str]
    literal_paths: list[Path]


@dataclass(frozen=True)
class Plugin:
    reference: str
    home: Path
    string_arguments: tuple[str, ...] = ()

    @classmethod
    def from_config(cls, reference: str, home: Path, config: PluginConfig) -> Plugin:
        return cls(reference, home, tuple(_list_strings([config.params, config.search])))

    @cached_property
    def target(self) -> Any:
        """The imported class or function. Once cached, it is pickled with this object for the workers."""
        module, _, name = self.reference.partition(":")
        try:
            with self.record_inputs(), _isolate_home_imports(self.home):
                return reduce(getattr, name.split("."), importlib.import_module(module))
        except (Exception, SystemExit) as error:
            raise SonaError(f"{self.reference} does not import: {format_error(error, self.home)}") from error

    @cached_property
    def version(self) -> str:
        """A digest of the plugin's source without comments, its libraries, and the files that it reads.

        The audit hook misses files that a native library or subprocess opens, so files that are named in the
        source or in `string_arguments` are included too.
        """
        module, _, name = self.reference.partition(":")
        builtin_version = None
        with suppress(LookupError):  # the import of the plugin reports an invalid name
            builtin_version = (
                compute_code_version((module, name))
                if self._top_level_module == PACKAGE_DIRECTORY.name
                else None
            )
        sources, libraries, literal_paths = self._dependencies
        literal_paths = literal_paths + _find_literal_paths(self.string_arguments, self.home)
        inputs = self.input_log.fingerprint_inputs(literal_paths)
        return compute_digest(self.reference, builtin_version, sources, libraries, inputs)

    @property
    def libraries(self) -> dict[str, str]:
        return self._dependencies.libraries

    @property
    def input_log(self) -> InputLog:
        """The log of the top-level package, which may read a file once for all of its plugins."""
        return InputLog(self.home, self._top_level_module)

    @contextmanager
    def record_inputs(self) -> Iterator[None]:
        """Add the files that the block reads to `version` in later runs."""
        with trace_file_accesses() as accesses:
            yield
        self.input_log.record_accesses(accesses)

    @property
    def _top_level_module(self) -> str:
        return self.reference.partition(":")[0].partition(".")[0]

    @cached_property
    def _dependencies(self) -> _Dependencies:
        dependencies = _Dependencies({}, {}, [])
        visited_modules = {PACKAGE_DIRECTORY.name, *sys.stdlib_module_names}
        pending_modules = [self._top_level_module]
        while pending_modules:
            if (module := pending_modules.pop().partition(".")[0]) in visited_modules:
                continue
            visited_modules.add(module)
            path = _get_spec_path(find_spec(module) or PathFinder.find_spec(module, [str(self.home)]))
            if path and {"site-packages", "dist-packages"} & set(path.parts):
                dependencies.libraries.update(get_library_versions([module]))
            elif path:
                for file in sorted(path.rglob("*.py")) if path.is_dir() else [path]:
                    imports, strings = _parse_source(file)
                    dependencies.sources[file.relative_to(path.parent).as_posix()] = fingerprint_file(file)
                    dependencies.literal_paths.extend(_find_literal_paths(strings, file.parent))
                    pending_modules += imports
        return dependencies


def list_plugins(home: Path, settings: Settings) -> list[Plugin]:
    configs = [
        *((config.transformer, config) for config in settings.features.values()),
        *((config.estimator, config) for config in settings.models.values()),
    ]
    return [Plugin.from_config(reference, home, config) for reference, config in configs if reference]


def format_error(error: BaseException, home: Path) -> str:
    """Return `error` as one line, with the innermost traceback location that is in a file of `home`."""
    message = " ".join(str(error).split())[:300].rstrip(".")
    if isinstance(error, SonaError):
        return message
    # A worker's traceback is the message of the error's cause.
    lines = "".join(traceback.format_exception(error)).splitlines()
    frames = [line.split(f"{home}/")[-1].replace('"', "") for line in lines if f'File "{home}/' in line]
    locations = [", ".join(frame.split(", ")[:2]) for frame in frames if "-packages/" not in frame]
    # Code that was pickled for a worker has no file name.
    locations += [f"your {line.partition(', ')[2]}" for line in lines if 'File "<dynamic-code>"' in line]
    omits_location = not locations or isinstance(error, SyntaxError)
    return f"{type(error).__name__}: {message}" + ("" if omits_location else f" ({locations[-1]})")


@contextmanager
def _isolate_home_imports(home: Path) -> Iterator[None]:
    """Make the modules in `home` importable from source, and remove them from `sys.modules` afterwards.

    An edit then always takes effect, two homes stay isolated, and cloudpickle serialises their code by value.
    """

    def unload_home_modules() -> dict[str, Any]:
        modules = sys.modules.copy()
        top_level_specs = {name: _get_module_spec(modules[name]) for name in modules if "." not in name}
        packages = {name for name, spec in top_level_specs.items() if _is_in_home(home, spec)}
        return {name: sys.modules.pop(name) for name in modules if name.partition(".")[0] in packages}

    unloaded_modules = unload_home_modules()
    finder = _HomeFinder(home)
    sys.path.append(str(home))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        unload_home_modules()
        sys.meta_path.remove(finder)
        sys.path.remove(str(home))
        sys.modules.update(unloaded_modules)


def _get_spec_path(spec: ModuleSpec | None) -> Path | None:
    """Return the directory of the package, or the file of the module, that `spec` describes."""
    locations = [*(spec.submodule_search_locations or []), spec.origin] if spec else []
    return next((Path(location) for location in locations if location), None)


@dataclass(frozen=True)
class _HomeFinder:
    home: Path

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        package_spec = _get_module_spec(sys.modules.get(name.partition(".")[0])) if "." in name else spec
        if not (spec and isinstance(spec.loader, SourceFileLoader) and _is_in_home(self.home, package_spec)):
            return None
        spec.loader = _SourceOnlyLoader(name, spec.loader.path)
        return spec


class _SourceOnlyLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Compile the source. Cached bytecode would hide a same-size edit made within one second.

        Annotations stay strings. cloudpickle and scikit-learn would evaluate them, and fail on a name that is
        imported only for type checking.
        """
        flags = __future__.annotations.compiler_flag
        return compile(self.get_data(self.path), self.path, "exec", flags, dont_inherit=True)


def _get_module_spec(module: Any) -> ModuleSpec | None:
    return getattr(module, "__spec__", None)


def _is_in_home(home: Path, spec: ModuleSpec | None) -> bool:
    path = _get_spec_path(spec)
    return path is not None and path.parent == home and path != PACKAGE_DIRECTORY


def _parse_source(file: Path) -> tuple[list[str], list[str]]:
    """Return the modules that `file` imports, and its string literals."""
    with suppress(SyntaxError, ValueError):  # the import of the plugin reports these errors
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
        imports = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        imports += [str(node.module) for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
        return imports, _list_strings([node.value for node in nodes if isinstance(node, ast.Constant)])
    return [], []


def _list_strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [string for item in items for string in _list_strings(item)]
    return [value] if isinstance(value, str) else []


def _find_literal_paths(strings: Iterable[str], directory: Path) -> list[Path]:
    """Return the files that `strings` name relative to `directory`. A directory expands to its files."""
    paths = []
    for string in set(strings):
        if string.strip("./\\ ") and len(string) < _MAX_PATH_LENGTH:
            path = directory / string
            paths += [file for file in (path, *path.glob("*")) if file.is_file()] if path.exists() else []
    return paths
