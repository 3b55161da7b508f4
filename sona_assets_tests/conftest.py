import os
import shutil
import sys
from contextlib import redirect_stderr, suppress
from pathlib import Path

import dagster as dg
import pytest
from filelock import FileLock
from hypothesis import settings
from playwright.sync_api import sync_playwright

from sona_assets_tests.helpers import sample_homes, synthetic_corpus
from sona_assets_tests.helpers.cli import run_cli
from sona_assets_tests.helpers.mock_site import MockSite

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")

# Tests may send requests only to the servers that they start.
os.environ["SONA_OFFLINE"] = "true"
os.environ.pop("SONA_HOME", None)
# Results must not depend on the models in this machine's cache.
os.environ["SONA_EMBEDDING_MODEL"] = ""
# The environment for the one download that needs TLS.
DOWNLOAD_ENVIRONMENT = dict(os.environ)

# Optax's logging keeps the stream that is current on import, and closes it when Dagster resets
# logging. That must not be pytest's.
with redirect_stderr(sys.__stderr__), suppress(ImportError):
    import absl.logging  # noqa: F401

QUICK_SETTINGS = 'grid = "quick"\nworkers = 1\n'
# Settings for tests of a large corpus that do not test the models.
SINGLE_EXPERIMENT_SETTINGS = (
    'workers = 1\nfinalists = 0\ngrid = "one"\ngrids.one = ["words + none + naive_bayes"]\n'
)

_MARKER_BY_DIRECTORY = {"system": "slow", "acceptance": "real_data"}


def pytest_itemcollected(item):
    if marker := _MARKER_BY_DIRECTORY.get(item.path.parent.name):
        item.add_marker(marker)


def _create_home(path):
    path.mkdir()
    (path / "sona.toml").write_text(QUICK_SETTINGS)
    return path


@pytest.fixture(scope="session", autouse=True)
def no_ca_certificates():
    """Hide the CA certificates, which httpx2 would load for each request. The tests' servers use no TLS."""
    os.environ["SSL_CERT_DIR"] = str(Path(__file__).parent)
    os.environ.pop("SSL_CERT_FILE", None)


@pytest.fixture(autouse=True)
def ephemeral_dagster_instance(request, monkeypatch):
    """Use an in-memory Dagster instance unless the test is marked `reads_run_history`. SQLite is slower."""
    if not request.node.get_closest_marker("reads_run_history"):
        monkeypatch.setattr(
            "sona_assets.defs.launcher.open_instance", lambda _: dg.DagsterInstance.ephemeral()
        )


@pytest.fixture
def home(tmp_path):
    """An empty home with `QUICK_SETTINGS`."""
    return _create_home(tmp_path / "home")


@pytest.fixture(scope="session")
def speech_directory(tmp_path_factory):
    return synthetic_corpus.write_speeches(tmp_path_factory.mktemp("speeches"))


@pytest.fixture(scope="session")
def get_shared_home(tmp_path_factory, worker_id):
    """A function that builds a home once per session, and returns this pytest worker's copy of it."""
    worker_directory = tmp_path_factory.getbasetemp()
    shared_directory = worker_directory if worker_id == "master" else worker_directory.parent

    def get_home(add_speeches, base_home=None):
        path = shared_directory / f"shared-{add_speeches.__name__}"
        with FileLock(f"{path}.lock"):
            if not path.exists():
                add_speeches(shutil.copytree(base_home, path) if base_home else _create_home(path))
                run_cli(path, "run")
        return shutil.copytree(path, tmp_path_factory.mktemp("built") / "home")

    return get_home


@pytest.fixture(scope="session")
def built_home(get_shared_home, speech_directory):
    """A read-only home after a run on the synthetic speeches. To write, use `mutable_home`."""

    def add_synthetic_speeches(home):
        run_cli(home, "add", speech_directory)

    return get_shared_home(add_synthetic_speeches)


@pytest.fixture(scope="session")
def brief_home(get_shared_home, built_home):
    return get_shared_home(sample_homes.add_brief_speeches, built_home)


@pytest.fixture(scope="session")
def quotation_home(get_shared_home, built_home):
    return get_shared_home(sample_homes.add_quotation_speech, built_home)


@pytest.fixture(scope="session")
def markup_home(get_shared_home, built_home):
    return get_shared_home(sample_homes.add_markup_speeches, built_home)


@pytest.fixture
def mutable_home(built_home, tmp_path):
    return Path(shutil.copytree(built_home, tmp_path / "mutable"))


@pytest.fixture
def site(monkeypatch, tmp_path):
    """A mock of every source, configured through environment variables, with no known addresses."""
    server = MockSite()
    known_addresses_path = tmp_path / "known.csv"
    known_addresses_path.write_text("delivered_on,archive_path,sha256,site_path\n")
    for name, value in {
        "ARCHIVE_URL": server.url,
        "SITE_URL": server.url,
        "KNOWN_ADDRESSES": known_addresses_path,
        "PAUSE_SECONDS": 0,
        "OFFLINE": "false",
    }.items():
        monkeypatch.setenv(f"SONA_{name}", str(value))
    server.known = known_addresses_path
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SONA_TEST_DATA"):
        pytest.skip("SONA_TEST_DATA does not name the directory of real speeches")
    return Path(os.environ["SONA_TEST_DATA"])


@pytest.fixture(scope="session")
def real_corpus_home(real_data, tmp_path_factory):
    """A read-only home after a run on the 36 real addresses."""
    home = tmp_path_factory.mktemp("real") / "home"
    run_cli(home, "add", real_data / "sona")
    # The grid `quick` contains the default grid's champion.
    run_cli(home, "run", "--offline", "--grid", "quick")
    return home


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def browser_page(browser):
    """A page of headless Chromium. Any console error or external request fails the test."""
    page = browser.new_page()
    page.errors = []
    external_urls = []

    def block_request(route):
        external_urls.append(route.request.url)
        route.abort()

    page.route(
        lambda url: not url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")), block_request
    )
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    yield page
    page.context.close()
    assert external_urls == []
    assert page.errors == []
