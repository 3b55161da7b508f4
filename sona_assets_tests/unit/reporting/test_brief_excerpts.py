import pytest

from sona_assets.reporting.brief_excerpts import Excerpt, build_excerpt

PRECEDING = ["Many crews depend on it.", "The Winter Crew Grant began in 2031."]


def get_excerpt(sentence, context=None, preceding=()):
    return build_excerpt(sentence, context, lambda: list(preceding))


@pytest.mark.parametrize(
    "opening",
    [
        "Finally, ",
        "To this end, ",
        "To address this challenge, ",
        "Building on past success, ",
        "That is why ",
        "I am pleased to announce that ",
        "In this context, I should also mention that ",
    ],
)
def test_connective_or_anaphoric_opening_is_omitted(opening):
    excerpt = get_excerpt(f"{opening}we will build six piers.", "The harbour is full.")

    assert excerpt == Excerpt("... we will build six piers.")


@pytest.mark.parametrize(
    "sentence",
    [
        "To protect the reefs, we will ban trawling.",
        "During this year, we will build six piers.",
        "Over R6 billion will be spent on piers.",
        "It is our intention to build six piers.",
        "Portnet will double its fleet.",
        "We will appoint two panels of pilots to assist government as it works to ensure that every ferry "
        "can dock safely in all weathers.",
        "Government will keep its promise to build six piers.",
        "We have declared kelp blight a national disaster and will send divers to deal with this crisis.",
        "We will build six piers at Holm and four more piers at Wick so that ferries can dock, but only if "
        "the council of each town agrees.",
    ],
)
def test_self_contained_sentence_is_quoted_whole(sentence):
    assert get_excerpt(sentence, "The harbour is full.") == Excerpt(sentence)


def test_long_statement_of_purpose_is_omitted():
    commitment = "We will appoint a Commission of Inquiry into the sinking of the Skerry ferry"
    sentence = f"{commitment}, to ensure that the people can again have confidence in our institutions."

    assert get_excerpt(sentence).text == f"{commitment} ..."


@pytest.mark.parametrize(
    ("lead_in", "expected"),
    [
        ("To speed up trade, government will:", "... government will: ... review port charges"),
        ("During 2032, we will:", "During 2032, we will: ... review port charges"),
        ("If prices fall, we will:", "If prices fall, we will: ... review port charges"),
    ],
)
def test_list_item_is_joined_to_its_lead_in(lead_in, expected):
    assert get_excerpt("review port charges; and", lead_in) == Excerpt(expected)


def test_unexplained_reference_after_the_object_is_incidental():
    sentence = "I will convene a summit of all the harbour masters and pilots to discuss the plan."

    assert get_excerpt(sentence) == Excerpt(sentence)


def test_definite_noun_is_explained_by_the_nearest_name():
    excerpt = get_excerpt("We will double the grant in May.", preceding=PRECEDING)

    assert excerpt.note == "the grant: Winter Crew Grant"


def test_opening_is_kept_if_the_main_clause_refers_to_it():
    sentence = "Given this merger, I have asked a judge to oversee the merger process."

    assert get_excerpt(sentence, "Two ports will merge.") == Excerpt(
        sentence, 'After: "Two ports will merge."'
    )


@pytest.mark.parametrize(
    "sentence",
    [
        "We will launch the strategy in May.",
        "Next year the council and the pilots' guild will together fund 300 apprenticeships in this sector.",
        "More will be recruited this year.",
        "I will return the Bill to Parliament, because the Bill is flawed.",
        "The following programmes will start in May.",
    ],
)
def test_unexplained_reference_is_dangling(sentence):
    assert get_excerpt(sentence, preceding=PRECEDING).is_dangling


def test_a_plan_that_its_own_sentence_identifies_gets_no_note():
    sentence = "We will fund the programme to dredge the harbour."

    assert get_excerpt(sentence, preceding=["The Night Ferry Programme began."]) == Excerpt(sentence)


def test_a_context_that_starts_with_a_pronoun_explains_nothing():
    assert get_excerpt("This will be done by May.", "He came at a difficult time.").is_dangling


@pytest.mark.parametrize("opening", ["As it reopens", "While it repairs", "Once they reopen"])
def test_pronoun_before_its_own_subject_gets_no_note(opening):
    sentence = f"{opening} two piers, Portnet will hire 300 pilots."

    assert get_excerpt(sentence, "Railnet has a new plan.") == Excerpt(sentence)


def test_empty_lead_in_is_replaced_by_the_sentence_before_it():
    excerpt = get_excerpt("dredging the harbour;", "We have three priorities for trade. These include:")

    assert excerpt.text == "We have three priorities for trade. ... dredging the harbour"


def test_purpose_of_generic_measures_is_kept():
    sentence = (
        "I have told the harbour police to put measures in place, with immediate effect, to ensure that "
        "every theft from a ferry is investigated and prosecuted."
    )

    assert get_excerpt(sentence) == Excerpt(sentence)
