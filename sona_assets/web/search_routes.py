"""The search page and its download."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import HTMLResponse, Response

from sona_assets.errors import SonaError
from sona_assets.formats.writers import encode_csv
from sona_assets.reporting.pages import PageRenderer
from sona_assets.retrieval import MATCH_MODES
from sona_assets.retrieval.concordance import KWIC_COLUMNS, list_kwic_rows
from sona_assets.retrieval.search import SearchResult, describe_speaker, search_alternatives, search_sentences
from sona_assets.storage.home import Home
from sona_assets.web.dependencies import get_home, open_renderer
from sona_assets.web.page_routes import create_csv_response

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)
QueryText = Annotated[str, Query(max_length=2_000)]
_MATCHES_PER_PAGE = 200
_MAX_ALTERNATIVE_MATCHES = 10


@dataclass(frozen=True)
class _SearchQuery:
    """The query parameters of the search page and of its CSV."""

    q: QueryText = ""
    match: QueryText = "phrase"
    speaker: QueryText = ""
    year: QueryText = ""
    speech: QueryText = ""
    view: QueryText = ""
    sort: QueryText = ""

    @property
    def is_concordance(self) -> bool:
        return self.view == "kwic" and self.match != "semantic"

    def find_sentences(self, home: Home) -> SearchResult:
        return search_sentences(
            home, self.q, self.match, self.speaker, self.year, speech_id=self.speech, keeps_index=True
        )


@router.get("/search")
def get_search_page(
    request: Request, query: Annotated[_SearchQuery, Depends()], page: Annotated[int, Query(ge=1)] = 1
) -> Response:
    home = get_home(request)
    with open_renderer(request) as renderer:
        result, alternatives, error_message = SearchResult(query.match), [], None
        kwic_rows = []
        try:
            result = query.find_sentences(home)
            if query.is_concordance:
                kwic_rows = list_kwic_rows(result, query.sort)
            if query.q.strip() and not query.speech:
                alternatives = list(search_alternatives(home, result, query.q, query.speaker, query.year))
        except SonaError as error:
            error_message = str(error)
        page_count = max(1, math.ceil(len(kwic_rows or result.rows) / _MATCHES_PER_PAGE))
        page = min(page, page_count)
        html = renderer.render_template(
            "search.html",
            query={"q": query.q.strip(), "match": query.match, "speaker": query.speaker, "year": query.year}
            | {name: value for name in ("speech", "view", "sort") if (value := getattr(query, name))},
            kwic_rows=kwic_rows[(page - 1) * _MATCHES_PER_PAGE :][:_MATCHES_PER_PAGE],
            modes=MATCH_MODES,
            error=error_message,
            result=result,
            matches=_format_matches(result, (page - 1) * _MATCHES_PER_PAGE, _MATCHES_PER_PAGE),
            alternatives=[
                (item, _format_matches(item, 0, _MAX_ALTERNATIVE_MATCHES)) for item in alternatives
            ],
            page=page,
            page_count=page_count,
            **_count_matches(result, renderer),
        )
    return HTMLResponse(html, 422 if error_message else 200)


@router.get("/search.csv")
def download_matches(request: Request, query: Annotated[_SearchQuery, Depends()]) -> Response:
    result = query.find_sentences(get_home(request))
    if query.is_concordance:
        return create_csv_response(
            "concordance", encode_csv(KWIC_COLUMNS, [list_kwic_rows(result, query.sort)])
        )
    return create_csv_response("search", encode_csv(result.columns, [result.rows]))


def _format_matches(result: SearchResult, offset: int, limit: int) -> list[dict[str, Any]]:
    return [
        row | {"spans": result.get_match_offsets(row), "speaker": describe_speaker(row)}
        for row in result.rows[offset : offset + limit]
    ]


def _count_matches(result: SearchResult, renderer: PageRenderer) -> dict[str, Any]:
    """Return the template variables with the counts of `result`. A speech that was not searched has none."""
    match_counts = result.counts_by_speech
    shares = {key: match_counts[key] / size.sentence_count for key, size in result.searched_sizes.items()}
    speech_counts = [(speech, match_counts[speech["speech_id"]]) for speech in reversed(renderer.speeches)]
    chart = renderer.timeline.build_share_chart(shares)
    plotted_speakers = {speech["speaker"] for speech in renderer.speeches if speech["speech_id"] in shares}
    chart.speakers = [speaker for speaker in chart.speakers if speaker in plotted_speakers]
    return {
        "speech_counts": [(speech, count) for speech, count in speech_counts if count],
        "speaker_counts": Counter(map(describe_speaker, result.rows)).most_common(),
        "chart": chart,
    }
