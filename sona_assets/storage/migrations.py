"""Migrate a home of format 1 at the start of a run. Before that, readers use `released_formats`."""

import shutil
from contextlib import suppress

from sona_assets.errors import SonaError
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.state import HomeState
from sona_assets.storage.warehouse import open_warehouse


def migrate_home(home: Home) -> None:
    """Derive the state files from what format 1 published, and delete its cache. Needs the run lock."""
    state = HomeState(home)
    if home.warehouse.exists() and not state.admissions.path.exists():
        with suppress(SonaError), open_warehouse(home) as warehouse:
            rows = warehouse.fetch_rows("from speeches order by sequence")
            _write_state(home, state, [row["speech_id"] for row in rows if not row["held_because"]])
    if (home.cache / "matrices").exists():
        shutil.rmtree(home.cache)


def _write_state(home: Home, state: HomeState, published_ids: list[str]) -> None:
    """Record `published_ids` in `state` as valid and drift-tested, which publication implied in format 1."""
    contents = {document.speech_id: document.content for document in Catalog.read(home).documents}
    if not state.seen_speeches.path.exists():
        state.seen_speeches.write({"seen": published_ids, "last": []})
    admitted_contents = {
        speech_id: contents[speech_id] for speech_id in published_ids if speech_id in contents
    }
    state.admissions.write({"speeches": admitted_contents, "held": []})
