"""Renders the pages of texts that need not be stored: a brief, and a comparison of two editions."""

from typing import TYPE_CHECKING, Any

from sona_assets.reporting.brief import Brief
from sona_assets.reporting.pages import fetch_quoted_sentences, render_page

if TYPE_CHECKING:
    from sona_assets.reporting.edition_diff import EditionDiff

_MAX_CHANGES_SHOWN = 5_000


def render_brief_page(brief: Brief, **context: Any) -> str:
    """Render `brief` with the text of its speech. Unless it `is_served`, it links to no other page."""
    query = "from sentences where speech_id = $1 order by position"
    return render_page(
        "standalone_brief.html",
        brief=brief,
        quotes=fetch_quoted_sentences(brief),
        sentences=brief.warehouse.fetch_rows(query, brief.speech["speech_id"]),
        page_speech_id=brief.speech["speech_id"],
        **context,
    )


def render_diff_page(diff: EditionDiff, **context: Any) -> str:
    return render_page("diff.html", diff=diff, rows=diff.rows[:_MAX_CHANGES_SHOWN], **context)
