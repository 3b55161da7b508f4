"""Serves Evidently's UI beside the pages that its snapshots link to."""

from starlette.applications import Starlette
from starlette.responses import RedirectResponse
from starlette.routing import Mount, Route

from sona_assets.monitoring.evidently_ui import ReloadingEvidentlyApp
from sona_assets.monitoring.evidently_workspace import PROJECT_ID, WEB_APP_PREFIX
from sona_assets.storage.home import Home
from sona_assets.web.app import create_app


def create_evidently_server(home: Home) -> Starlette:
    routes = [
        Route("/", RedirectResponse(f"/projects/{PROJECT_ID}")),
        Mount(WEB_APP_PREFIX, create_app(home)),
        Mount("/", ReloadingEvidentlyApp(home.evidently)),
    ]
    return Starlette(routes=routes)
