import pytest
from hypothesis import given
from hypothesis import strategies as st

from sona_assets.promises.identifiers import assign_commitment_ids, create_commitment_id

SPEECH_ID = "2031-02-09-quill"
PROMISE = "We will build 200 new schools in Holm by 2035."
OTHERS = ["The sea is calm tonight.", "Our ferries carried more people than ever.", "I thank you."]


def get_last_id(text, *editions):
    return assign_commitment_ids(SPEECH_ID, editions)[editions[-1].index(text)]


def test_the_id_of_a_text_never_changes():
    """Stored assessments refer to this value."""
    assert create_commitment_id(SPEECH_ID, PROMISE) == "2031-02-09-quill-32b7fbff62"


@pytest.mark.parametrize(
    "corrected",
    [
        PROMISE,
        "We will build 250 new schools in Holm by 2036.",
        "We will build 200 new shcools in Holm by 2035.",
        "We will build ninety new school rooms in Holm within six years.",
        "Moreover, we will build 200 new primary schools in Holm by 2035!",
    ],
)
def test_a_corrected_sentence_keeps_its_id_in_another_position(corrected):
    editions = [PROMISE, *OTHERS], [*OTHERS[:2], corrected, OTHERS[2]]

    assert get_last_id(corrected, *editions) == create_commitment_id(SPEECH_ID, PROMISE)


@pytest.mark.parametrize(
    "other",
    [
        PROMISE.replace("schools", "clinics"),
        PROMISE.replace("Holm", "Wick"),
        PROMISE.replace("will", "will not"),
    ],
)
def test_a_promise_about_something_else_does_not_inherit_the_id(other):
    assert get_last_id(other, [PROMISE, *OTHERS], [other, *OTHERS]) != create_commitment_id(
        SPEECH_ID, PROMISE
    )


def test_the_id_goes_to_the_correction_and_not_to_a_more_similar_other_promise():
    promise = (
        "To meet the growing demand in every district, we will hire 90 new harbour inspectors this year."
    )
    other, corrected = (
        promise.replace("harbour", "health"),
        promise.replace("90 new", "20").replace("this", "next"),
    )

    assert get_last_id(corrected, [promise], [other, corrected]) == create_commitment_id(SPEECH_ID, promise)


def test_a_sentence_that_returns_in_a_later_edition_has_its_earlier_id():
    corrected = PROMISE.replace("200", "250")
    editions = [PROMISE, *OTHERS], [corrected, *OTHERS], OTHERS, [*OTHERS, corrected]

    assert get_last_id(corrected, *editions) == create_commitment_id(SPEECH_ID, PROMISE)


@given(st.lists(st.lists(st.sampled_from([PROMISE, PROMISE.replace("200", "9"), *OTHERS])), min_size=1))
def test_ids_are_unique(editions):
    assert len(set(assign_commitment_ids(SPEECH_ID, editions))) == len(editions[-1])
