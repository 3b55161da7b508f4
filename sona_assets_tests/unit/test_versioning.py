"""Tests that a cache key covers the files, libraries and code that a result depends on."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from sona_assets import SonaError, package_data, versioning
from sona_assets.modelling import builtin_components, components
from sona_assets.plugins import Plugin
from sona_assets.versioning import compute_code_version


def write_files(directory, contents):
    for name, text in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def run_plugin(home, statement):
    """Run `statement` as a plugin's function, and return the plugin's version."""
    imports = "import os, sqlite3, threading\nfrom pathlib import Path\nHOME = Path(__file__).parent"
    write_files(home, {"plugin.py": f"{imports}\ndef run(name):\n    {statement}"})
    code = Plugin("plugin:run", home)
    version = code.version
    with code.record_inputs():
        code.target("lists/words")
    assert get_version(home) == version
    return version


def get_version(home):
    return Plugin("plugin:run", home).version


@pytest.mark.parametrize(
    ("statement", "changed_file"),
    [
        ("(HOME / name).read_text()", "home/lists/words"),
        ("open(name).close()", "lists/words"),
        ("os.close(os.open(HOME.parent / name, os.O_RDONLY))", "lists/words"),
        ("list((HOME / name).parent.glob('*'))", "home/lists/new"),
        ("sqlite3.connect(HOME / name).close()", "home/lists/words"),
        ("(t := threading.Thread(target=(HOME / name).read_text)).start(); t.join()", "home/lists/words"),
        ("try: open(HOME / (name + '2'))\n    except OSError: pass", "home/lists/words2"),
        ("os.system('cat ' + str(HOME / 'lists' / 'words'))", "home/lists/words"),
    ],
)
def test_a_plugins_version_changes_with_each_file_that_it_reads(statement, changed_file, home, monkeypatch):
    monkeypatch.chdir(home.parent)
    write_files(home.parent, {"home/lists/words": "ferry", "lists/words": "ferry"})
    version = run_plugin(home, statement)

    write_files(home.parent, {changed_file: "coast"})

    assert get_version(home) != version


def test_a_plugins_version_ignores_its_outputs_other_files_and_the_homes_location(home):
    write_files(home, {"lists/words": "ferry"})
    version = run_plugin(home, "(HOME / 'fit.log').write_text((HOME / name).read_text())")

    write_files(home, {"lists/words": "ferry", "lists/unread": "coast", "fit.log": "more"})
    copy = shutil.copytree(home, home.with_name("copy"))
    assert get_version(home) == get_version(copy) == version

    write_files(copy, {"lists/words": "coast"})
    assert get_version(copy) != get_version(home)


def test_versions_change_with_imported_libraries_and_registry_code(tmp_path):
    for directory in ("sona_assets", "dbt_like_sql", "data/reference"):
        shutil.copytree(package_data.PACKAGE_DIRECTORY.parent / directory, tmp_path / directory)
    script = """from sona_assets.modelling.registry import Registry
from sona_assets.versioning import compute_code_version, get_product_version
print(get_product_version(), compute_code_version(("sona_assets.promises.tables",)))
print(Registry().get_version("model", "logistic"))"""

    def get_versions():
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-P", "-c", script], env=environment).split()

    original = get_versions()
    metadata = {"METADATA": "Name: text2num\nVersion: 99", "RECORD": "text_to_num/__init__.py,,"}
    write_files(tmp_path / "text2num-99.dist-info", metadata)
    upgraded_versions = get_versions()
    registry = tmp_path / "sona_assets/modelling/registry.py"
    registry.write_text(
        registry.read_text().replace("model_params | {FEATURES_PREFIX", "{} | {FEATURES_PREFIX")
    )

    assert [old != new for old, new in zip(original, upgraded_versions, strict=True)] == [True, True, False]
    assert get_versions()[2] != upgraded_versions[2]


@pytest.mark.parametrize(
    "symbol",
    [
        ("sona_assets.missing",),
        (components.__name__, "missing"),
        (builtin_components.__name__, "MODELS", "missing"),
    ],
)
def test_a_missing_symbol_raises_lookup_error(symbol):
    with pytest.raises(LookupError, match="missing"):
        compute_code_version(symbol)


def test_a_class_and_its_symbol_have_the_same_version():
    assert compute_code_version(components.Model) == compute_code_version((components.__name__, "Model"))


def test_ignored_modules_and_registry_names_exist():
    assert all(find_spec(f"sona_assets.{name}") for name in versioning._IGNORED_MODULES)
    assert all(hasattr(builtin_components, name) for name in versioning._REGISTRY_NAMES)


def test_a_misspelt_builtin_plugin_fails_on_import_not_on_versioning(home):
    plugin = Plugin("sona_assets:Missing", home)

    assert plugin.version
    with pytest.raises(SonaError, match="does not import"):
        _ = plugin.target
