"""Digests for cache keys: of values, of installed libraries, and of the code that a function depends on.

A code version follows the names in the syntax tree, so comments, docstrings and unrelated definitions do not
affect it. Nothing is imported, and function-level imports are followed too.
"""

import ast
import hashlib
import json
import platform
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from sona_assets.package_data import PACKAGE_DIRECTORY, REFERENCE_DIRECTORY, SQL_DIRECTORY

# A module name, an optional top-level name in that module, and an optional key if that name is a dict.
Symbol = tuple[str, ...]

# The top-level module of an import statement, or of a string such as `resources.files` takes.
_MODULE_NAME_PATTERN = re.compile(rb'\n *(?:from|import) (\w+)|"(\w+)"')
# A top-level module in a distribution's RECORD file.
_RECORD_ENTRY_PATTERN = re.compile(r"\n(\w+)(?:/|\.[\w.-]*(?:py|so|pyd),)")
_PICKLED_SOURCES = ("array_codec.py", "text", "retrieval", "modelling")
# These modules decide where results are stored and how steps are executed, which cannot change a result.
_IGNORED_MODULES = (
    "defs.cached_asset",
    "defs.resources",
    "errors",
    "file_tracking",
    "modelling.worker_pool",
    "offline",
    "plugins",
    "runtime",
    "settings",
    "storage.asset_records",
    "storage.asset_store",
    "storage.home",
    "versioning",
)
# Only the requested entries of these dicts are versioned, so that editing one model invalidates no other.
_REGISTRY_NAMES = ("FEATURE_SETS", "RESAMPLERS", "MODELS", "GRIDS")


class _ParsedModule(NamedTuple):
    definitions: dict[str, list[ast.stmt]]
    imports: dict[str, Symbol]


def compute_digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:16]


def get_pickle_version() -> str:
    """Return a digest of everything that could break a pickled model or change its predictions."""
    return _scan_sources(*(PACKAGE_DIRECTORY / name for name in _PICKLED_SOURCES), REFERENCE_DIRECTORY)[0]


def get_product_version() -> str:
    return _scan_sources(PACKAGE_DIRECTORY, SQL_DIRECTORY, REFERENCE_DIRECTORY)[0]


def get_versions(*distributions: str) -> dict[str, str]:
    """Return the versions of Python, sona, the libraries that it imports, and `distributions`."""
    requested_versions = {
        name: version for name in ("sona", *distributions) if (version := get_installed_version(name))
    }
    libraries = _scan_sources(PACKAGE_DIRECTORY, SQL_DIRECTORY, REFERENCE_DIRECTORY)[1]
    return {"python": platform.python_version()} | requested_versions | libraries


def get_library_versions(modules: Iterable[str]) -> dict[str, str]:
    """Return the version of each installed distribution that provides one of the top-level `modules`."""
    installed_modules = _index_distributions().keys() & set(modules) - {PACKAGE_DIRECTORY.name}
    return dict(sorted(item for module in installed_modules for item in _read_versions(module).items()))


def get_installed_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


@cache
def compute_code_version(*roots: Symbol | Callable[..., Any]) -> str:
    """Return a digest of `roots`, their transitive dependencies in sona, libraries and reference files.

    A root is a top-level function or class, or a `Symbol`. Raise LookupError if it does not exist.
    """
    stack = [root if isinstance(root, tuple) else (root.__module__, root.__name__) for root in roots]
    digests = {}
    while stack:
        if (symbol := stack.pop()) not in digests:
            digests[symbol], dependencies = _analyse_symbol(symbol)
            stack += dependencies
    return compute_digest(sorted(digests.items()))


@cache
def _scan_sources(*roots: Path) -> tuple[str, dict[str, str]]:
    """Return a digest of the files under `roots` and their libraries, and those libraries' versions."""
    paths = (path for root in roots for path in (root, *root.rglob("*.*")))
    files = sorted(path for path in paths if "__pycache__" not in path.parts and path.is_file())
    contents = {path: path.read_bytes() for path in files}
    code = b"".join(b"\n" + content for path, content in contents.items() if path.suffix == ".py")
    matches = set(_MODULE_NAME_PATTERN.findall(code))
    libraries = get_library_versions(b"".join(match).decode() for match in matches)
    checksum = hashlib.sha256(b"".join(path.name.encode() + content for path, content in contents.items()))
    return compute_digest(sys.version_info[:2], checksum.hexdigest(), libraries), libraries


@cache
def _read_versions(module: str) -> dict[str, str]:
    # Reversed, so that of two installations the imported one takes precedence.
    headers = [distribution.metadata for distribution in reversed(_index_distributions()[module])]
    return {header["Name"]: header["Version"] for header in headers}


@cache
def _index_distributions() -> dict[str, list[metadata.Distribution]]:
    """Map module names to distributions. This is faster than `metadata.packages_distributions`."""
    index: dict[str, list[metadata.Distribution]] = {}
    for distribution in metadata.distributions():
        modules = (distribution.read_text("top_level.txt") or "").split()
        modules = modules or _RECORD_ENTRY_PATTERN.findall(f"\n{distribution.read_text('RECORD')}")
        for module in set(modules) - {"__pycache__"}:
            index.setdefault(module, []).append(distribution)
    return index


@cache
def _analyse_symbol(symbol: Symbol) -> tuple[str, set[Symbol]]:
    """Return the digest of the definition of `symbol`, and the symbols that it refers to."""
    package, _, submodule = symbol[0].partition(".")
    if package != PACKAGE_DIRECTORY.name or submodule in _IGNORED_MODULES:
        return compute_digest(get_library_versions([package])), set()
    definitions, imports = _parse_module(symbol[0])
    if len(symbol) == 1:
        return "", {(symbol[0], name) for name in definitions}
    if symbol[1] not in definitions:  # a re-exported name, or a submodule
        return "", {imports.get(symbol[1], (".".join(symbol),))}
    trees: list[ast.AST] = [*definitions[symbol[1]]]
    if len(symbol) == 3:
        trees = [value for tree in trees for value in _find_dict_values(tree, symbol[2])]
        if not trees:
            raise LookupError(f"{symbol[0]}.{symbol[1]} has no key {symbol[2]!r}")
    nodes = [node for tree in trees for node in ast.walk(tree)]
    names = {node.id for node in nodes if isinstance(node, ast.Name)} - set(_REGISTRY_NAMES)
    strings = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    dependencies: set[Symbol] = {(symbol[0], name) for name in names & definitions.keys()}
    dependencies |= {imports[name] for name in names & imports.keys()}
    files = [text for stem, text in _read_reference_files().items() if stem in strings]
    # A string can name a library too, as the argument of `resources.files` does.
    return compute_digest(list(map(ast.dump, trees)), files, get_library_versions(strings)), dependencies


def _find_dict_values(assignment: ast.AST, key: str) -> Iterator[ast.AST]:
    if isinstance(literal := getattr(assignment, "value", None), ast.Dict):
        pairs = zip(literal.keys, literal.values, strict=True)
        yield from (value for name, value in pairs if isinstance(name, ast.Constant) and name.value == key)


@cache
def _parse_module(module_name: str) -> _ParsedModule:
    """Return the top-level definitions of `module_name`, without docstrings, and its imports at any level."""
    path = PACKAGE_DIRECTORY.joinpath(*module_name.split(".")[1:])
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    if not path.exists():
        raise LookupError(f"{module_name} does not exist")
    tree = ast.parse(path.read_bytes())
    definitions, imports = module = _ParsedModule({}, {})
    for node in _walk_statements(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node, clean=False):
            node.body = node.body[1:]
        elif isinstance(node, ast.Import):
            imports |= {(alias.asname or alias.name).split(".")[0]: (alias.name,) for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imports |= {alias.asname or alias.name: (str(node.module), alias.name) for alias in node.names}
    for statement in tree.body:
        for name in _list_defined_names(statement):
            definitions.setdefault(name, []).append(statement)
    return module


def _walk_statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield `node` and its descendants except for expressions, which are most of a tree."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _walk_statements(child)


def _list_defined_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    nodes = ast.walk(statement)
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


@cache
def _read_reference_files() -> dict[str, str]:
    return {file.stem: file.read_text(encoding="utf-8") for file in sorted(REFERENCE_DIRECTORY.glob("*.*"))}
