"""The JSON API."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.formats.writers import encode_json
from sona_assets.modelling.inference.reason_codes import ABSTENTION_MESSAGES
from sona_assets.retrieval import MATCH_MODES
from sona_assets.retrieval.search import search_sentences
from sona_assets.web.dependencies import get_home, get_predictor

router = APIRouter(prefix="/api")
# Below this size, dispatching to a thread costs more than the prediction.
_MAX_INLINE_CHARACTERS = 1_000


class PredictionRequest(BaseModel):
    texts: Annotated[
        list[Annotated[str, Field(max_length=limits.MAX_TEXT_CHARACTERS)]],
        Field(min_length=1, max_length=limits.MAX_REQUEST_TEXTS),
    ]
    explain: bool | None = Field(None, description="Give evidence. By default, for up to 20 texts.")
    passage: bool = Field(False, description="Make one prediction for all the texts together.")


class PredictionResponse(BaseModel):
    text: str
    speaker: str = Field(description="The closest of the speakers whom the model knows.")
    confidence: float = Field(description="That speaker's probability.")
    probabilities: dict[str, float]
    is_confident: bool = Field(description="Whether the prediction can be trusted.")
    doubt: str | None = Field(
        description=f"Null if confident; else one of: {', '.join(ABSTENTION_MESSAGES)}."
    )
    record: str | None = Field(None, description="With evidence: said, nearly said, partly said, or null.")
    n_uses: int = Field(0, description="With evidence: how many times the quoted words were said.")
    nearly: list[dict[str, Any]] = Field(
        [], description="With evidence: sentences that it misquotes, and how."
    )
    unmatched: list[str] = Field([], description="With evidence: the parts that match no stored sentence.")
    is_spliced: bool = Field(
        False, description="With evidence: it joins separate passages without an ellipsis."
    )
    credit_mismatch: dict[str, str | None] | None = Field(
        None, description="With evidence: the credited speaker and date beside the true ones, if they differ."
    )
    searched: str | None = Field(None, description="With evidence: the speeches that were searched.")
    words: list[dict[str, Any]] = Field(
        [], description="With evidence: the words that support the prediction."
    )
    quotations: list[dict[str, Any]] = Field([], description="With evidence: where exactly this was said.")
    nearest: list[dict[str, Any]] = Field([], description="With evidence: the five most related sentences.")
    nearest_notes: list[str] = Field([], description="With evidence: filters and limits of `nearest`.")
    is_report: bool = Field(False, description="With evidence: the text reports what someone said.")
    stretches: list[dict[str, Any]] = Field([], description="For a passage: a prediction for each segment.")


class SearchResponse(BaseModel):
    rows: list[dict[str, Any]] = Field(description="The sentences. A semantic search adds `score`.")
    summary: str = Field(description="How many were found, and in which speeches.")
    notes: list[str] = Field(description="The filters that the query implied, and why ranking was lexical.")


@router.post("/predict", name="predict", response_model=list[PredictionResponse])
async def predict_speakers(body: PredictionRequest, request: Request) -> Response:
    """Return each text's source or closest known speaker, as `sona predict --format json` does."""
    predictor = get_predictor(request)

    def compute_json() -> bytes:
        if body.passage:
            return encode_json([predictor.predict_passage("\n".join(body.texts))])
        return encode_json(predictor.predict(body.texts, body.explain))

    is_small = sum(len(text) + 100 for text in body.texts) < _MAX_INLINE_CHARACTERS
    return Response(
        compute_json() if is_small else await run_in_threadpool(compute_json), media_type="application/json"
    )


@router.get("/search", name="search", response_model=SearchResponse)
def search_corpus(
    request: Request,
    q: str,
    match: Annotated[str, Query(description=f"One of: {', '.join(MATCH_MODES)}.")] = "phrase",
    speaker: str = "",
    year: Annotated[str, Query(description="A year, or a range such as 2014-2018.")] = "",
    limit: Annotated[int | None, Query(description="For a semantic search; by default 20.")] = None,
) -> Response:
    """Return the sentences that `q` finds, as `sona search --format json` does."""
    home = get_home(request)
    if not home.warehouse.exists():
        raise home.build_missing_error("warehouse")
    try:
        result = search_sentences(home, q, match, speaker, year, limit, keeps_index=True)
    except SonaError as error:
        raise HTTPException(422, str(error)) from error
    body = {"rows": result.list_public_rows(), "summary": result.summary, "notes": result.notes}
    return Response(encode_json(body), media_type="application/json")


@router.get("/health", name="health")
async def get_health(request: Request) -> dict[str, str | bool]:
    """Return whether the server is up, and whether its home has a model."""
    return {"status": "ok", "has_model": get_home(request).champion.exists()}
