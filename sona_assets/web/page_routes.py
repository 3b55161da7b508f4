"""The routes of a home's pages and downloads."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse, Response, StreamingResponse

from sona_assets.formats.writers import encode_csv
from sona_assets.modelling.inference.calibration import NEVER_CONFIDENT_MESSAGE
from sona_assets.reporting.pages import read_promises_script
from sona_assets.reporting.static_site import render_chart_index
from sona_assets.storage.warehouse import open_warehouse
from sona_assets.text.segmentation.sentences import split_speech
from sona_assets.web.dependencies import get_home, get_predictor, open_renderer
from sona_assets.web.security_policies import EVIDENTLY_POLICY, build_script_policy
from sona_assets.web.table_groups import group_tables

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)
_TABLES_QUERY = (
    "select table_name, comment from duckdb_tables() where database_name = 'sona' order by table_name"
)


@router.get("/")
@router.get("/index.html")
def get_index_page(request: Request) -> str:
    with open_renderer(request) as renderer:
        return renderer.render_index()


@router.get("/speeches/{speech_id}.html")
def get_speech_page(request: Request, speech_id: str) -> str:
    with open_renderer(request) as renderer:
        if all(row["speech_id"] != speech_id for row in renderer.speeches):
            raise HTTPException(404, "There is no such speech.")
        return renderer.render_speech(speech_id)


@router.get("/promises")
@router.get("/promises.html")
def get_promises_page(request: Request) -> Response:
    headers = {"Content-Security-Policy": build_script_policy(read_promises_script())}
    with open_renderer(request) as renderer:
        return HTMLResponse(renderer.render_promises(), headers=headers)


@router.get("/promises.csv")
def download_promises(request: Request) -> Response:
    with open_renderer(request) as renderer:
        return create_csv_response(
            "promises", [renderer.render_promises_csv().encode().removeprefix(BOM_UTF8)]
        )


@router.get("/charts/index.html")
def get_chart_index(request: Request) -> str:
    with open_renderer(request) as renderer:
        return render_chart_index(renderer)


@router.get("/charts/{name}.svg")
def get_chart(request: Request, name: str) -> Response:
    for path in get_home(request).reports.glob("charts/*.svg"):
        if path.stem == name:
            return FileResponse(path)
    raise HTTPException(404, "There is no such chart. The next run draws any that are missing.")


@router.get("/drift/{speech_id}.html")
def get_drift_page(request: Request, speech_id: str) -> Response:
    """Return the stored drift report of `speech_id`, or render one from the stored measurements."""
    home = get_home(request)
    headers = {"Content-Security-Policy": EVIDENTLY_POLICY}
    for path in home.reports.glob("drift/*.html"):
        if path.stem == speech_id:
            return FileResponse(path, headers=headers)
    # These import pandas and scikit-learn, which would double the server's start-up time.
    from sona_assets.reporting.drift_pages import render_drift_page
    from sona_assets.storage.asset_store import AssetStore

    store = AssetStore(home)
    measurements = (stored := store.find_record("measurements")) and store.load_value(stored)
    if not measurements or speech_id not in measurements.by_speech:
        raise HTTPException(404, "No run has measured such a speech. `sona drift SPEECH_ID` makes its page.")
    return HTMLResponse(render_drift_page(home, measurements, speech_id), headers=headers)


@router.api_route("/predict", methods=["GET", "POST"])
def get_prediction_page(request: Request, text: Annotated[str, Form()] = "") -> str:
    predictor = get_predictor(request)
    prediction = None
    with open_renderer(request) as renderer:
        # A model of imported rows was trained on whole rows, however many sentences they have.
        if renderer.speeches[0]["speaker"] and len(split_speech(text[:2_000])) > 1:
            prediction = predictor.predict_passage(text)
        elif text.strip():
            prediction = predictor.predict(text)[0]
        warnings = [] if predictor.can_be_confident else [NEVER_CONFIDENT_MESSAGE]
        return renderer.render_template(
            "predict.html", speakers=predictor.speakers, text=text, prediction=prediction, warnings=warnings
        )


@router.get("/data")
def get_data_page(request: Request) -> str:
    with open_renderer(request) as renderer:
        groups = group_tables(renderer.warehouse.fetch_rows(_TABLES_QUERY))
        return renderer.render_template("data.html", groups=groups)


@router.get("/data/{table}.csv")
def download_table(request: Request, table: str) -> Response:
    home = get_home(request)
    with open_warehouse(home) as warehouse:
        if all(row["table_name"] != table for row in warehouse.fetch_rows(_TABLES_QUERY)):
            raise HTTPException(404, "There is no such table.")

    def stream_lines() -> Iterator[bytes]:
        with open_warehouse(home) as warehouse:
            yield from encode_csv(*warehouse.fetch_batches(f"from {table}"))

    return create_csv_response(table, stream_lines())


def create_csv_response(name: str, lines: Iterable[bytes]) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    # Without a byte-order mark, Excel misreads accents.
    return StreamingResponse(chain([BOM_UTF8], lines), media_type="text/csv", headers=headers)
