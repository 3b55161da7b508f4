"""The prediction fields that list the stored sentences most related to a text."""

from typing import Any

from sona_assets import limits
from sona_assets.retrieval.index_file import load_index
from sona_assets.retrieval.quotations import build_source
from sona_assets.storage.home import Home

_NEAREST_COUNT = 5
# Enough to leave `_NEAREST_COUNT` after repeated sentences are removed.
_RANKED_COUNT = 100


def find_nearest_sentences(home: Home | None, text: str) -> dict[str, Any]:
    """Return `nearest`, `nearest_notes` and `is_report` for `text`; empty if `home` has published nothing."""
    if not home or not (home.search_index.exists() or home.warehouse.exists()):
        return {"nearest": [], "nearest_notes": [], "is_report": False}
    ranking = load_index(home).rank_sentences(text[: limits.MAX_QUERY_CHARACTERS], _RANKED_COUNT)
    row_by_text: dict[str, Any] = {}
    for row in ranking.rows:
        row_by_text.setdefault(row["text"], row)
    return {
        "nearest": [build_source(row, row["score"]) for row in list(row_by_text.values())[:_NEAREST_COUNT]],
        "nearest_notes": ranking.notes,
        "is_report": ranking.claim.is_report,
    }
