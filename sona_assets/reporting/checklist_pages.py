"""Renders the checklist of a speech, and the assessment of one commitment."""

from collections import Counter
from typing import Any

from sona_assets.checklist import STATUSES
from sona_assets.checklist.items import Checklist
from sona_assets.checklist.sheet import RevisionToken
from sona_assets.reporting.pages import PageRenderer
from sona_assets.storage.warehouse import Row
from sona_assets.text.formatting import format_speech_title

# An imported batch can have too many commitments for a page.
_MAX_ITEMS_SHOWN = 1_000


def render_checklist(renderer: PageRenderer, checklist: Checklist, speech_id: str, **context: Any) -> str:
    items = checklist.list_items([speech_id])
    shown_items = items[:_MAX_ITEMS_SHOWN]
    index = next(index for index, row in enumerate(renderer.speeches) if row["speech_id"] == speech_id)
    defaults: dict[str, Any] = {"messages": []}
    return renderer.render_template(
        "checklist.html",
        root="../",
        speech=renderer.speeches[index],
        title=format_speech_title(renderer.speeches[index]),
        previous_speech=renderer.speeches[index - 1] if index else None,
        next_speech=next(iter(renderer.speeches[index + 1 :]), None),
        items=shown_items,
        item_count=len(items),
        statuses=STATUSES,
        status_counts=Counter(item["status"] for item in items),
        topics=sorted({topic for item in shown_items for topic in item["topics"]}),
        due_dates=sorted({item["due_on"] for item in shown_items if item["due_on"]}),
        **defaults | context,
    )


def render_assessment(renderer: PageRenderer, checklist: Checklist, item: Row, **context: Any) -> str:
    """Render the form and the history of `item`. `cells` in `context` replaces the stored values."""
    log = checklist.log
    defaults = {"messages": [], "cells": item}
    return renderer.render_template(
        "assessment.html",
        root="../",
        item=item,
        statuses=STATUSES,
        revision=RevisionToken.create(log.revision, item["stated_due_on"]),
        history=checklist.list_history_rows([item])[::-1],
        **defaults | context,
    )
