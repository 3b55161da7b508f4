"""The routes of the checklist: its pages, its spreadsheets, and the forms that record assessments."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response, UploadFile
from fastapi.responses import HTMLResponse, RedirectResponse

from sona_assets.checklist import sheet
from sona_assets.checklist.edits import EditParser, normalise_cell
from sona_assets.checklist.items import Checklist
from sona_assets.checklist.log import AssessmentLog
from sona_assets.checklist.merge import Outcome, merge_edit, record_edit
from sona_assets.checklist.sheet_import import SheetFile, import_sheet
from sona_assets.errors import SonaError
from sona_assets.formats.writers import encode_csv, write_xlsx
from sona_assets.reporting.checklist_pages import render_assessment, render_checklist
from sona_assets.reporting.pages import PageRenderer
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.warehouse import Row
from sona_assets.web.csrf import CSRF_PROTECTION, CSRF_TOKEN
from sona_assets.web.dependencies import get_home, open_renderer
from sona_assets.web.page_routes import create_csv_response

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)
_SOURCE_NAME = "the web app"
_XLSX_MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_FORM_FIELDS = (*sheet.LAYOUT.editable_columns, "revision", "text", "speech_id")
_CONFLICT_MESSAGE = (
    "Someone else changed this assessment after you opened it. Theirs is shown below, and yours is in the "
    "form and in the history. Save again to replace theirs."
)


async def _read_cells(request: Request) -> dict[str, str]:
    form = await request.form()
    return {name: normalise_cell(str(form[name])) for name in _FORM_FIELDS if name in form}


Cells = Annotated[dict[str, str], Depends(_read_cells)]


@router.get("/promises/{speech_id}.html")
def get_checklist_page(request: Request, speech_id: str) -> str:
    return _render_checklist(request, speech_id, [])


@router.post("/promises/{speech_id}.html", dependencies=CSRF_PROTECTION)
def import_checklist(
    request: Request, speech_id: str, file: UploadFile, overwrite: Annotated[bool, Form()] = False
) -> Response:
    sheet_file = SheetFile(PureWindowsPath(file.filename or "checklist.csv").name, file.file.read())
    try:
        report = import_sheet(get_home(request), sheet_file, overwrite=overwrite)
    except SonaError as error:
        return HTMLResponse(_render_checklist(request, speech_id, [str(error)]), 422)
    messages = [report.summary, *report.conflicts, *report.warnings]
    return HTMLResponse(_render_checklist(request, speech_id, messages))


@router.get("/promises/{speech_id}.{suffix}")
def download_checklist(request: Request, speech_id: str, suffix: Literal["csv", "xlsx"]) -> Response:
    with _open_checklist(request) as (_, checklist):
        _require_speech(checklist, speech_id)
        rows = [sheet.build_sheet_row(item, checklist.log.revision) for item in checklist.list_items([speech_id])]
    name = f"checklist-{speech_id}"
    if suffix == "csv":
        return create_csv_response(name, encode_csv(sheet.COLUMNS, [rows]))
    write_xlsx(buffer := BytesIO(), sheet.COLUMNS, rows, sheet.LAYOUT)
    headers = {"Content-Disposition": f'attachment; filename="{name}.xlsx"'}
    return Response(buffer.getvalue(), media_type=_XLSX_MEDIA_TYPE, headers=headers)


@router.post("/assessments/new", dependencies=CSRF_PROTECTION)
def add_commitment(request: Request, cells: Cells) -> Response:
    _, commitment_id = _save_cells(request, cells)
    return RedirectResponse(commitment_id, 303)


@router.get("/assessments/{commitment_id}")
def get_assessment_page(request: Request, commitment_id: str) -> str:
    return _render_assessment(request, commitment_id)


@router.post("/assessments/{commitment_id}", dependencies=CSRF_PROTECTION)
def save_assessment(request: Request, commitment_id: str, cells: Cells) -> Response:
    """Store the form's values. After an error or a conflict, the form is shown again with them."""
    try:
        outcome, _ = _save_cells(request, cells | {"commitment_id": commitment_id})
        if outcome != "conflict":
            with _open_checklist(request) as (_, checklist):
                speech_id = _find_item(checklist, commitment_id)["speech_id"]
            return RedirectResponse(f"../promises/{speech_id}.html#{commitment_id}", 303)
        status_code, message = 409, _CONFLICT_MESSAGE
    except SonaError as error:
        status_code, message = 422, f"Nothing was saved: {error}."
    cells = dict.fromkeys(_FORM_FIELDS, "") | cells
    return HTMLResponse(_render_assessment(request, commitment_id, messages=[message], cells=cells), status_code)


@contextmanager
def _open_checklist(request: Request) -> Iterator[tuple[PageRenderer, Checklist]]:
    home = get_home(request)
    with open_renderer(request) as renderer:
        yield renderer, Checklist(renderer.warehouse, Catalog.read(home), AssessmentLog(home))


def _save_cells(request: Request, cells: dict[str, str]) -> tuple[Outcome, str]:
    """Merge the row `cells` into the log, and return the outcome and the commitment's id."""
    home = get_home(request)
    with open_renderer(request) as renderer, AssessmentLog.open_for_update(home) as log:
        parser = EditParser(Checklist(renderer.warehouse, Catalog.read(home), log), _SOURCE_NAME)
        edit = parser.parse_row(cells, None)
        outcome = merge_edit(log, edit)
        conflicts = log.list_open_conflicts(edit.commitment_id)
        # Saving a form that showed a conflict resolves it, even if the stored values are kept.
        if outcome == "unchanged" and conflicts and conflicts[0].revision <= edit.base_revision:
            record_edit(log, edit, log.get_values(edit.commitment_id))
    return outcome, edit.commitment_id


def _render_checklist(request: Request, speech_id: str, messages: list[str]) -> str:
    with _open_checklist(request) as (renderer, checklist):
        _require_speech(checklist, speech_id)
        return render_checklist(renderer, checklist, speech_id, token=CSRF_TOKEN, messages=messages)


def _render_assessment(request: Request, commitment_id: str, **context: Any) -> str:
    with _open_checklist(request) as (renderer, checklist):
        item = _find_item(checklist, commitment_id)
        return render_assessment(renderer, checklist, item, token=CSRF_TOKEN, **context)


def _require_speech(checklist: Checklist, speech_id: str) -> None:
    if all(row["speech_id"] != speech_id for row in checklist.speeches):
        raise HTTPException(404, "The last run published no such speech.")


def _find_item(checklist: Checklist, commitment_id: str) -> Row:
    for item in checklist.list_items():
        if item["commitment_id"] == commitment_id:
            return item
    raise HTTPException(404, "There is no such commitment.")
