from types import SimpleNamespace

import pytest

from sona_assets.promises.context import find_context, find_lead_ins

PREVIOUS = "Our harbour needs a second breakwater."


def get_last_context(*lines):
    rows = [
        SimpleNamespace(speech_id="a", kind="list_item" if line[0] == "-" else "body", text=line.lstrip("- "))
        for line in lines
    ]
    return find_context(rows, len(rows) - 1, find_lead_ins(rows))


@pytest.mark.parametrize(
    "text",
    [
        "We have set aside R2 billion for this purpose.",
        "It will be finished by 2035.",
        "4 000 people will be at work by June.",
        "The project will start in May.",
        "We will complete these works by 2035.",
    ],
)
def test_a_dependent_sentence_has_the_preceding_one(text):
    assert get_last_context("The sea is calm.", PREVIOUS, text) == PREVIOUS


@pytest.mark.parametrize(
    "text",
    [
        "This year, we will build nine piers in this country.",
        "The Harbour Safety Agency will open in May.",
        "The government will fund vessels such as ferries.",
    ],
)
def test_a_self_contained_sentence_has_no_context(text):
    assert get_last_context(PREVIOUS, text) is None


def test_a_list_item_has_its_lead_in_and_what_that_depends_on():
    lead_in = "To achieve this, we will:"

    assert (
        get_last_context(PREVIOUS, lead_in, "- buy a crane;", "- hire 90 divers.") == f"{PREVIOUS} {lead_in}"
    )
