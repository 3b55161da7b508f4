from datetime import date

import pandas as pd

from sona_assets.promises.tables import build_commitment_clauses_table, build_figures_table


def get_due_dates(*rows):
    """Return the due date of each commitment among `rows` of (kind, text), by row index."""
    sentences = pd.DataFrame(rows, columns=["kind", "text"]).assign(
        sentence_id=range(len(rows)), speech_id="2031-quill", said_on="2031-02-13", is_prose=True
    )
    commitments = build_commitment_clauses_table(
        pd.DataFrame(
            [{"corpus": "sona", "speech_id": "2031-quill", "first_id": "2031-quill", "earlier_texts": []}]
        ),
        sentences,
        build_figures_table(sentences),
    )
    return dict(zip(commitments.sentence_id, commitments.due_on, strict=True))


def test_list_item_inherits_the_deadline_unless_it_has_a_date():
    due_dates = get_due_dates(
        ("body", "These are our tasks for the next two years:"),
        ("list_item", "build 40 new piers on the coast;"),
        ("list_item", "build 12 new ferries by June;"),
        ("list_item", "hire 90 new pilots from 2035."),
        ("body", "We will build a lighthouse."),
    )

    assert due_dates == {1: date(2033, 2, 13), 2: date(2031, 6, 30), 3: None, 4: None}


def test_unmarked_list_ends_at_the_first_sentence_that_is_not_parallel():
    due_dates = get_due_dates(
        ("body", "These are our goals within the next ten years:"),
        ("body", "We will build 40 piers."),
        ("body", "We will build 12 ferries."),
        ("body", "The sea is rough."),
        ("body", "We will build a lighthouse."),
    )

    assert due_dates == {1: date(2041, 2, 13), 2: date(2041, 2, 13), 4: None}


def test_items_of_a_reported_list_are_not_commitments():
    rows = [("list_item", "build 40 new piers by March;")]

    assert get_due_dates(("body", "Four years ago we said that we would:"), *rows) == {}
    assert get_due_dates(("body", "Our tasks are to:"), *rows) == {1: date(2031, 3, 31)}
