"""The routes that receive an upload, show its state, and retry or delete it."""

import hashlib
import re
import secrets
from pathlib import PureWindowsPath
from threading import Lock
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response, UploadFile
from fastapi.responses import HTMLResponse, RedirectResponse

from sona_assets import limits
from sona_assets.reporting.pages import render_page
from sona_assets.web.dependencies import clear_caches, get_home, get_page_context
from sona_assets.web.upload_jobs import COLUMN_ROLES, NEEDS_COLUMNS, TRAINING, Upload, list_uploads

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)
FormText = Annotated[str, Form(max_length=200)]
_CSRF_TOKEN = secrets.token_urlsafe()
# Serialises changes, so that the second request of a double click sees the result of the first.
_UPLOAD_LOCK = Lock()
_MAX_UPLOAD_MEGABYTES = limits.MAX_UPLOAD_BYTES // limits.MB
_BUSY_MESSAGE = "Two uploads are training already. Try again when one has finished."


def _verify_csrf_token(token: FormText = "") -> None:
    if not secrets.compare_digest(token.encode(), _CSRF_TOKEN.encode()):
        raise HTTPException(403, "This form is out of date. Open the upload page again.")


def _read_column_selection(
    text_column: FormText = "",
    label_column: FormText = "",
    group_column: FormText = "",
    date_column: FormText = "",
    date_order: FormText = "",
) -> dict[str, str]:
    columns = dict(zip(COLUMN_ROLES, (text_column, label_column, group_column, date_column), strict=True))
    return columns | {"date_order": date_order}


ColumnSelection = Annotated[dict[str, str], Depends(_read_column_selection)]
_CSRF_PROTECTION = [Depends(_verify_csrf_token)]


@router.get("/upload")
def get_upload_form(request: Request) -> Response:
    return _render_form(request, [], 200)


@router.post("/upload", dependencies=_CSRF_PROTECTION)
def receive_upload(request: Request, file: UploadFile, selection: ColumnSelection) -> Response:
    """Store `file` and start training.

    The upload's id is a content digest, so a duplicate is not retrained.
    """
    content = file.file.read()
    directory = get_home(request).uploads / hashlib.sha256(content).hexdigest()[:12]
    with _UPLOAD_LOCK:
        if not directory.exists():
            if _is_busy(request):
                return _render_form(request, [_BUSY_MESSAGE], 429)
            upload = Upload(directory)
            upload.received_directory.mkdir(parents=True)
            (upload.received_directory / _sanitize_file_name(file.filename)).write_bytes(content)
            if not (errors := upload.import_file(selection)):
                upload.start_training()
            elif not upload.list_columns():
                upload.delete()
                return _render_form(request, [error.partition(" Choose its")[0] for error in errors], 400)
    return RedirectResponse(f"uploads/{directory.name}/status", 303)


@router.get("/uploads/{upload}/status")
def get_status_page(request: Request) -> Response:
    upload = Upload(get_home(request).path)
    return _render_status(request, upload, upload.read_selection(), [])


@router.post("/uploads/{upload}/retry", dependencies=_CSRF_PROTECTION)
def retry_upload(request: Request, selection: ColumnSelection, anew: FormText = "") -> Response:
    """Restart training of the upload.

    If `anew` is set, first import its file with the columns in `selection`. If that import fails, an
    earlier import and its model are kept.
    """
    with _UPLOAD_LOCK:
        upload = Upload(get_home(request).path)
        if upload.state != TRAINING:
            if _is_busy(request):
                return _render_form(request, [_BUSY_MESSAGE], 429, root="../../")
            errors = upload.import_file(selection) if anew and upload.file else []
            if not errors:
                upload.start_training()
            elif upload.state != NEEDS_COLUMNS:
                return _render_status(request, upload, selection, errors)
    return RedirectResponse("status", 303)


@router.get("/uploads/{upload}/delete")
def get_delete_confirmation(request: Request) -> str:
    return render_page("delete.html", **get_page_context(request), token=_CSRF_TOKEN)


@router.post("/uploads/{upload}/delete", dependencies=_CSRF_PROTECTION)
def delete_upload(request: Request, upload: str) -> Response:
    with _UPLOAD_LOCK:
        for candidate in list_uploads(request.app.state.home):
            if candidate.id == upload:
                candidate.delete()
                clear_caches()
    return RedirectResponse("../../upload", 303)


def render_oversize_error(request: Request) -> Response:
    message = (
        f"The file is larger than the limit of {_MAX_UPLOAD_MEGABYTES} MB. "
        "Upload a part of it, or use the command sona import."
    )
    return _render_form(request, [message], 413)


def _render_status(
    request: Request, upload: Upload, selection: dict[str, str], errors: list[str]
) -> Response:
    """Render the status page with `selection` in its form. `errors` say why `selection` was rejected."""
    state = upload.state
    html = render_page(
        "status.html",
        **get_page_context(request),
        token=_CSRF_TOKEN,
        state=state,
        columns=[] if state == TRAINING else upload.list_columns(),
        roles=COLUMN_ROLES,
        selection=selection,
        errors=errors,
    )
    return HTMLResponse(html)


def _render_form(request: Request, errors: list[str], status_code: int, root: str = "") -> Response:
    uploads = list_uploads(request.app.state.home)
    html = render_page(
        "upload.html",
        root,
        True,
        token=_CSRF_TOKEN,
        uploads=uploads,
        megabytes=_MAX_UPLOAD_MEGABYTES,
        errors=errors,
    )
    return HTMLResponse(html, status_code)


def _is_busy(request: Request) -> bool:
    return sum(upload.state == TRAINING for upload in list_uploads(request.app.state.home)) >= 2


def _sanitize_file_name(name: str | None) -> str:
    return re.sub(r"[^\w. -]", "_", PureWindowsPath(name or "").name)[-100:].strip(". ") or "upload.csv"
