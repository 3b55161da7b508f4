"""Parse the commitment in each sentence of a speech, with its deadline and the lead-in of its list."""

from collections.abc import Sequence
from datetime import date
from types import SimpleNamespace
from typing import NamedTuple

from sona_assets.promises.commitments import find_commitment_clauses, mentions_named_entity, score_commitment
from sona_assets.promises.context import find_lead_ins
from sona_assets.promises.cues import is_reporting_clause
from sona_assets.promises.deadlines import find_deadline, has_start_date
from sona_assets.promises.periods import MARCH
from sona_assets.promises.time_expressions import find_time_expressions
from sona_assets.text.amounts.extraction import find_amounts
from sona_assets.text.segmentation.paragraph_types import PROSE_KINDS
from sona_assets.text.segmentation.sentences import Sentence


class SentenceContext(NamedTuple):
    said_on: date | None
    fiscal_year_end_month: int
    amounts: list[str]
    may_be_list_item: bool
    lead_in: str | None


def find_commitment_indices(sentences: Sequence[Sentence], said_on: date) -> set[int]:
    """Return the indices of those of `sentences`, the lines of one speech, that are commitments."""
    prose = [
        SimpleNamespace(row._asdict(), index=index, speech_id=None)
        for index, row in enumerate(sentences)
        if row.kind in PROSE_KINDS
    ]
    lead_ins = find_lead_ins(prose)
    indices = set()
    for index, row in enumerate(prose):
        amounts = [amount.text for amount in find_amounts(row.text)]
        lead_in = prose[lead_ins[index]].text if index in lead_ins else None
        if parse_commitment(
            row.text, SentenceContext(said_on, MARCH, amounts, row.kind == "list_item", lead_in)
        ):
            indices.add(row.index)
    return indices


def parse_commitment(text: str, context: SentenceContext) -> tuple | None:
    """Return the fields of `commitment_clauses` after `sentence_id`, or None for no commitment."""
    clauses = find_commitment_clauses(text, context.may_be_list_item)
    if not clauses or (context.lead_in and is_reporting_clause(context.lead_in)):
        return None
    deadline = find_deadline(text, context.said_on, context.fiscal_year_end_month)
    if not deadline and context.lead_in and not find_time_expressions(text):
        deadline = find_deadline(context.lead_in, context.said_on, context.fiscal_year_end_month)
    has_amount = any(amount in text for amount in context.amounts)
    is_dated = bool(deadline) or has_start_date(text)
    is_firm = bool(deadline and deadline.is_firm)
    commitment = score_commitment(clauses, has_amount + is_dated + is_firm + mentions_named_entity(text))
    return commitment and (*commitment, *(deadline or (None, None, False)), text)
