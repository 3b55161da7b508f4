"""Resolve a request to its home (the server's or an upload's), and to that home's renderer and predictor."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from fastapi import HTTPException, Request

from sona_assets.prediction.predictor import Predictor
from sona_assets.reporting.pages import PageRenderer
from sona_assets.retrieval.search import clear_corpus_cache
from sona_assets.storage.home import Home, get_file_version
from sona_assets.storage.warehouse import open_warehouse
from sona_assets.web.upload_jobs import Upload


def get_home(request: Request) -> Home:
    home: Home = request.app.state.home
    if (upload := request.path_params.get("upload")) is None:
        return home
    if not re.fullmatch(r"[0-9a-f]{12}", upload) or not (home.uploads / upload).is_dir():
        raise HTTPException(404, "There is no such upload.")
    return Home(home.uploads / upload)


def get_page_context(request: Request) -> dict[str, Any]:
    """Return the template variables that every served page needs."""
    return {
        "is_served": True,
        "upload": Upload(get_home(request).path) if "upload" in request.path_params else None,
    }


@contextmanager
def open_renderer(request: Request) -> Iterator[PageRenderer]:
    """Yield a renderer whose warehouse is open only during the request, so that it never blocks a run."""
    with open_warehouse(get_home(request)) as warehouse:
        yield PageRenderer(warehouse, **get_page_context(request))


def get_predictor(request: Request) -> Predictor:
    home = get_home(request)
    if not (file_version := get_file_version(home.champion)):
        raise HTTPException(503, str(home.build_missing_error("model")))
    return _load_predictor(str(home.path), file_version)


def clear_caches() -> None:
    """Drop the cached predictors and search indexes, which may hold a deleted upload's text."""
    _load_predictor.cache_clear()
    clear_corpus_cache()


@lru_cache(maxsize=3)
def _load_predictor(path: str, _file_version: object) -> Predictor:
    return Predictor.load(path)
