"""The pages of keyness, trends and the style map, with their downloads."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse

from sona_assets.comparisons import keyness, trends
from sona_assets.errors import SonaError
from sona_assets.formats.writers import encode_csv
from sona_assets.reporting.comparison_charts import (
    build_search_link,
    render_keyness_chart,
    render_trends_chart,
)
from sona_assets.reporting.style_page import StylePage
from sona_assets.retrieval.topic_names import list_topics
from sona_assets.web.dependencies import get_home, open_renderer
from sona_assets.web.page_routes import create_csv_response
from sona_assets.web.search_routes import QueryText

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)
_MAX_TABLE_ROWS = 100
# A comma between digits belongs to a number.
_TERM_SEPARATOR_PATTERN = re.compile(r"(?<!\d),|,(?!\d)")


def _read_keyness_query(
    target: QueryText = "", reference: QueryText = "", terms: QueryText = "all"
) -> dict[str, str]:
    return {"target": target.strip(), "reference": reference.strip(), "terms": terms}


KeynessQuery = Annotated[dict[str, Any], Depends(_read_keyness_query)]
Topics = Annotated[list[str], Query(alias="topic", default_factory=list)]


@router.get("/style.html")
def get_style_page(request: Request) -> str:
    with open_renderer(request) as renderer:
        return StylePage(renderer).render_page()


@router.get("/keyness")
def get_keyness_page(request: Request, query: KeynessQuery) -> Response:
    context: dict[str, Any] = {"keyness": None, "error": None}
    with open_renderer(request) as renderer:
        try:
            if query["target"]:
                result = keyness.compute_keyness(renderer.warehouse, **query)
                rows = [(row, build_search_link(result, row)) for row in result.rows[:_MAX_TABLE_ROWS]]
                context |= {"keyness": result, "rows": rows, "svg": render_keyness_chart(result, None, "")}
        except SonaError as error:
            context["error"] = str(error)
        subcorpora = [*renderer.colours, *(row["speech_id"] for row in reversed(renderer.speeches))]
        html = renderer.render_template(
            "keyness.html",
            query=query,
            term_types=keyness.SIZES_BY_TERM_TYPE,
            subcorpora=subcorpora,
            **context,
        )
    return HTMLResponse(html, 422 if context["error"] else 200)


@router.get("/keyness.{suffix}")
def download_keyness(request: Request, suffix: str, query: KeynessQuery) -> Response:
    with open_renderer(request) as renderer, _refuse_invalid_query(suffix):
        result = keyness.compute_keyness(renderer.warehouse, **query)
    if suffix == "csv":
        return create_csv_response("keyness", encode_csv(keyness.COLUMNS, [result.rows]))
    return _create_svg_response(render_keyness_chart(result, None, str(request.url).partition("keyness.")[0]))


@router.get("/trends")
def get_trends_page(request: Request, topics: Topics, terms: QueryText = "") -> Response:
    context: dict[str, Any] = {"trends": None, "error": None}
    with open_renderer(request) as renderer:
        try:
            if topics or terms.strip():
                result = _compute_trends(request, terms, topics)
                context |= {"trends": result, "svg": render_trends_chart(result), "query": request.url.query}
        except SonaError as error:
            context["error"] = str(error)
        all_topics = list_topics(renderer.warehouse)
        html = renderer.render_template(
            "trends.html", terms=terms, topics=topics, all_topics=all_topics, **context
        )
    return HTMLResponse(html, 422 if context["error"] else 200)


@router.get("/trends.{suffix}")
def download_trends(request: Request, suffix: str, topics: Topics, terms: QueryText = "") -> Response:
    with _refuse_invalid_query(suffix):
        result = _compute_trends(request, terms, topics)
    if suffix == "csv":
        return create_csv_response("trends", encode_csv(trends.COLUMNS, [result.rows]))
    return _create_svg_response(render_trends_chart(result))


def _compute_trends(request: Request, terms: str, topics: list[str]) -> trends.Trends:
    phrases = map(str.strip, _TERM_SEPARATOR_PATTERN.split(terms))
    return trends.compute_trends(get_home(request), list(filter(None, phrases)), topics)


@contextmanager
def _refuse_invalid_query(suffix: str) -> Iterator[None]:
    if suffix not in ("csv", "svg"):
        raise HTTPException(404, "A download is .csv or .svg.")
    try:
        yield
    except SonaError as error:
        raise HTTPException(422, str(error)) from error


def _create_svg_response(svg: str) -> Response:
    return Response(svg, media_type="image/svg+xml")
