"""Write and load the `SentenceIndex` that a home publishes."""

import pickle
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import zstandard

from sona_assets.retrieval.embedding_model import check_model
from sona_assets.retrieval.sentence_index import INDEXED_COLUMNS, SentenceIndex
from sona_assets.storage.home import Home, get_file_version
from sona_assets.versioning import get_pickle_version

_SENTENCES_QUERY = f"""
    select {", ".join(f"sentences.{name}" for name in INDEXED_COLUMNS)}
    from sentences inner join speeches using (speech_id)
    where kind in ('body', 'list_item') and held_because is null order by sequence, position"""


def serialize_index(index: SentenceIndex) -> bytes:
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    return _get_header() + compressor.compress(pickle.dumps(index, protocol=5))


def load_index(home: Home) -> SentenceIndex:
    """Return the index of `home`, which stays in memory until the next run is published.

    If the file is missing, damaged or from another version of sona, build the index from the warehouse.
    """
    return _load_index(home.path, get_file_version(home.search_index), get_file_version(home.warehouse))


def clear_index_cache() -> None:
    _load_index.cache_clear()


def _get_header() -> bytes:
    return f"{get_pickle_version()}\n".encode()


@lru_cache(maxsize=2)
def _load_index(home_path: Path, *_file_versions: object) -> SentenceIndex:
    home = Home(home_path)
    with suppress(OSError, zstandard.ZstdError), home.search_index.open("rb") as file:
        if file.readline() == _get_header():
            index: SentenceIndex = pickle.loads(zstandard.decompress(file.read()))
            index.attach_model(home.path)
            return index
    return _build_from_warehouse(home)


def _build_from_warehouse(home: Home) -> SentenceIndex:
    # Slow to import, and a prediction needs neither while the file is valid.
    from sona_assets.settings import load_settings
    from sona_assets.storage.warehouse import open_warehouse

    with open_warehouse(home) as warehouse:
        _, rows = warehouse.fetch_table(_SENTENCES_QUERY)
        _, amounts = warehouse.fetch_table("select sentence_id, value, kind from figures")
    index = SentenceIndex({name: [row[i] for row in rows] for i, name in enumerate(INDEXED_COLUMNS)}, amounts)
    model_name = load_settings(home.path).embedding_model
    index.add_embeddings(check_model(model_name, home.path, is_offline=True), home.path)
    return index
