"""Build the tables `figures` and `commitment_clauses`."""

from collections import defaultdict
from datetime import date
from operator import itemgetter
from typing import Any

import pandas as pd

from sona_assets.promises.commitments import (
    Commitment,
)
from sona_assets.promises.context import find_context, find_lead_ins
from sona_assets.promises.identifiers import assign_commitment_ids
from sona_assets.promises.periods import MARCH, SEPTEMBER
from sona_assets.promises.sentence_commitments import SentenceContext, parse_commitment
from sona_assets.text.amounts.extraction import Amount, compute_weight, find_amounts
from sona_assets.text.segmentation.sentences import split_sentences, split_speech
from sona_assets.text.word_tables import select_prose


def build_figures_table(sentences: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (row.sentence_id, row.speech_id, *amount, compute_weight(amount))
        for row in _select_prose(sentences)
        for amount in find_amounts(row.text)
    ]
    return pd.DataFrame(rows, columns=["sentence_id", "speech_id", *Amount._fields, "weight"])


def build_commitment_clauses_table(
    speeches: pd.DataFrame, sentences: pd.DataFrame, figures: pd.DataFrame
) -> pd.DataFrame:
    """Return one row per commitment. An imported row is represented by its most concrete sentence."""
    is_imported = speeches.corpus.iloc[0] == "imported"
    fiscal_year_end_month = MARCH if speeches.corpus.iloc[0] == "sona" else SEPTEMBER
    amounts = defaultdict(list)
    for sentence_id, text in zip(figures.sentence_id, figures.text, strict=True):
        amounts[sentence_id].append(text)
    prose = _select_prose(sentences)
    lead_ins = {} if is_imported else find_lead_ins(prose)
    commitment_ids = _identify_sentences(speeches, sentences)
    rows = []
    for index, row in enumerate(prose):
        texts = split_sentences(row.text) if is_imported else [row.text]
        context = SentenceContext(
            said_on=row.said_on and date.fromisoformat(str(row.said_on)),
            fiscal_year_end_month=fiscal_year_end_month,
            amounts=amounts.get(row.sentence_id, []),
            may_be_list_item=row.kind == "list_item" or (is_imported and len(texts) == 1),
            lead_in=prose[lead_ins[index]].text if index in lead_ins else None,
        )
        if candidates := [values for text in texts if (values := parse_commitment(text, context))]:
            context_text = None if is_imported else find_context(prose, index, lead_ins)
            values = max(candidates, key=itemgetter(0))
            rows.append((row.sentence_id, commitment_ids[row.sentence_id], context_text, *values))
    columns = [
        "sentence_id",
        "commitment_id",
        "context",
        *Commitment._fields,
        "deadline",
        "due_on",
        "is_firm",
        "words",
    ]
    return pd.DataFrame(rows, columns=columns, dtype=object)


def _identify_sentences(speeches: pd.DataFrame, sentences: pd.DataFrame) -> dict[str, str]:
    """Return the id that each of `sentences` has if it is a commitment, by `sentence_id`."""
    speeches_by_id = {speech.speech_id: speech for speech in speeches.itertuples()}
    ids: dict[str, str] = {}
    for speech_id, rows in sentences.groupby("speech_id"):
        speech = speeches_by_id[speech_id]
        editions = [
            [row.text for row in split_speech(text, speech.full_name)] for text in speech.earlier_texts
        ]
        commitment_ids = assign_commitment_ids(speech.first_id, [*editions, rows.text.tolist()])
        ids.update(zip(rows.sentence_id.tolist(), commitment_ids, strict=True))
    return ids


def _select_prose(sentences: pd.DataFrame) -> list[Any]:
    """Return the prose as named tuples. Object columns iterate several times faster than Arrow columns."""
    columns = ["sentence_id", "speech_id", "kind", "text", "said_on"]
    return list(select_prose(sentences)[columns].astype(object).itertuples())
