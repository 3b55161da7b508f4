"""The routes for a text that no run has published: its brief, and its differences from another edition."""

from pathlib import PureWindowsPath
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import HTMLResponse

from sona_assets.errors import SonaError
from sona_assets.reporting import edition_diff
from sona_assets.reporting.brief_loading import BriefOptions, open_brief, open_file_brief
from sona_assets.reporting.pages import render_page
from sona_assets.reporting.standalone_pages import render_brief_page, render_diff_page
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.speech_selection import list_stored_speeches
from sona_assets.text.dates import parse_unambiguous_date
from sona_assets.web.dependencies import get_home, get_page_context

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)
FormText = Annotated[str, Form(max_length=200)]
# A page of an embargoed text must not stay in a cache.
_PRIVATE_HEADERS = {"Cache-Control": "no-store"}


@router.get("/new")
def get_new_text_form(request: Request) -> Response:
    return _render_form(request, [], 200)


@router.get("/brief")
def get_stored_brief(request: Request, speech: str | None = None) -> str:
    """Return the brief of a stored `speech`, by default the latest, whether or not a run has published it."""
    with open_brief(get_home(request), speech, BriefOptions()) as brief:
        return render_brief_page(brief, **get_page_context(request))


@router.post("/brief")
def create_file_brief(request: Request, file: UploadFile, speaker: FormText = "", date: FormText = "") -> Response:
    try:
        delivered_on = parse_unambiguous_date(date) if date.strip() else None
        with open_file_brief(
            get_home(request), _get_name(file), file.file.read(), BriefOptions(), speaker or None, delivered_on
        ) as brief:
            return HTMLResponse(render_brief_page(brief, **get_page_context(request)), headers=_PRIVATE_HEADERS)
    except SonaError as error:
        return _render_form(request, [str(error)], 422)


@router.post("/diff")
def compare_editions(
    request: Request,
    old: FormText = "",
    new: FormText = "",
    old_file: UploadFile | None = None,
    new_file: UploadFile | None = None,
) -> Response:
    catalog = Catalog.read(get_home(request))

    def load_edition(selector: str, file: UploadFile | None) -> edition_diff.Edition:
        if bool(selector) == bool(file and file.filename):
            raise SonaError("For each edition, choose either a file or a stored speech.")
        if file and file.filename:
            return edition_diff.read_edition(catalog, _get_name(file), file.file.read())
        return edition_diff.load_stored_edition(catalog, selector)

    try:
        diff = edition_diff.compare_editions(load_edition(old, old_file), load_edition(new, new_file))
    except SonaError as error:
        return _render_form(request, [str(error)], 422)
    return HTMLResponse(render_diff_page(diff, **get_page_context(request)), headers=_PRIVATE_HEADERS)


def _render_form(request: Request, errors: list[str], status_code: int) -> Response:
    speeches = list_stored_speeches(Catalog.read(get_home(request)))
    html = render_page("new_text.html", speeches=speeches, errors=errors, **get_page_context(request))
    return HTMLResponse(html, status_code)


def _get_name(file: UploadFile) -> str:
    return PureWindowsPath(file.filename or "speech.txt").name
