from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sona_assets.retrieval.abbreviations import find_abbreviations
from sona_assets.retrieval.embedding_model import ModelStatus, check_model
from sona_assets.retrieval.sentence_index import SentenceIndex
from sona_assets.text.amounts.extraction import find_amounts
from sona_assets_tests.helpers.embedding_model import write_model

TEXTS_BY_SPEECH = {
    ("Ada Quill", 2031): [
        "We will create 500 000 jobs on the docks.",
        "We will create 20 000 jobs on the farms.",
        "The Harbour Safety Board (HSB) met in winter.",
        "We will buy a new ferry for the islands.",
        "The Young Explorers Scheme (YES) has begun.",
    ],
    ("Ada Quill", 2032): [
        "The HSB will inspect every crane.",
        "The sea wall will cost R7,8 billion.",
        "The lighthouse will cost R2 billion.",
        "The Island Wool Council will inspect every loom.",
    ],
    ("Bram Tarn", 2035): [
        "We will create 500 000 jobs in the forests.",
        "Quill Day is a holiday for the islands.",
        "The ferry will be painted by 2031.",
        "Growth was 20 per cent.",
        "We say yes to the orchards.",
    ],
    ("Isa Vorn", 2040): ["Winter has come early."],
}
TEXTS = [text for texts in TEXTS_BY_SPEECH.values() for text in texts]


def build_index(status, home, texts_by_speech=TEXTS_BY_SPEECH):
    rows = [
        {
            "sentence_id": f"{year}:{position}",
            "speech_id": str(year),
            "group_id": str(year),
            "speaker": speaker,
            "said_on": date(year, 2, 9),
            "text": text,
            "kind": "body",
        }
        for (speaker, year), texts in texts_by_speech.items()
        for position, text in enumerate(texts, start=1)
    ]
    amounts = [(row["sentence_id"], a.value, a.kind) for row in rows for a in find_amounts(row["text"])]
    index = SentenceIndex({name: [row[name] for row in rows] for name in rows[0]}, amounts)
    return index, index.add_embeddings(status, home, home / "vectors")


@pytest.fixture(scope="module")
def model_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("model_home")
    write_model(home / "model", TEXTS, [("ferry", "boat"), ("buy", "purchase")])
    return home


@pytest.fixture(scope="module")
def semantic_index(model_home):
    return build_index(check_model("model", model_home, is_offline=True), model_home)[0]


@pytest.fixture(scope="module", params=["semantic", "lexical"])
def index(request, semantic_index, model_home):
    return semantic_index if request.param == "semantic" else build_index(ModelStatus(""), model_home)[0]


def rank_texts(index, query, limit=1, **filters):
    return [row["text"] for row in index.rank_sentences(query, limit, **filters).rows]


def test_synonyms_match_only_with_a_model(semantic_index, model_home):
    lexical_index, _ = build_index(check_model("", model_home, is_offline=True), model_home)

    assert rank_texts(semantic_index, "purchase boat") == ["We will buy a new ferry for the islands."]
    assert semantic_index.rank_sentences("purchase boat", 1).notes == []
    assert rank_texts(lexical_index, "purchase boat") == []
    assert "by wording, not by meaning" in lexical_index.rank_sentences("boat", 1).notes[0]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("half a million jobs", "500 000"),
        ("0.5m jobs", "500 000"),
        ("500,000", "500 000"),
        ("twenty thousand jobs", "20 000"),
        ("it will cost R7.8bn", "R7,8 billion"),
        ("it will cost nearly R8bn", "R7,8 billion"),
        ("it will cost two billion rand", "R2 billion"),
        ("20%", "20 per cent"),
    ],
)
def test_amounts_match_by_value(index, query, expected):
    assert expected in rank_texts(index, query)[0]


@pytest.mark.parametrize("query", ["HSB", "hsb", "Harbour Safety Board"])
def test_an_abbreviation_and_its_expansion_find_each_other(index, query):
    assert set(rank_texts(index, query, 2)) == {TEXTS[2], TEXTS[5]}


def test_initials_find_a_name_but_a_common_word_does_not(index):
    assert rank_texts(index, "IWC") == ["The Island Wool Council will inspect every loom."]
    assert rank_texts(index, "YES") == ["The Young Explorers Scheme (YES) has begun."]
    assert rank_texts(index, "yes") == ["We say yes to the orchards."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is the Office of Tides and Winds (OTW).", {"OTW": "Office of Tides and Winds"}),
        ("We fund small and medium farms (SMFs).", {"SMF": "small and medium farms"}),
        ("The kelp trade board, or KTB, met.", {"KTB": "kelp trade board"}),
        ("We met the island ferry company (Isfeco).", {"ISFECO": "island ferry company"}),
        ("We visited the old harbour (Skerry).", {}),
        ("It rained on the docks (ABC).", {}),
    ],
)
def test_a_definition_needs_matching_letters(text, expected):
    assert find_abbreviations([text]) == expected


@pytest.mark.parametrize(
    ("claim", "speakers", "year"),
    [
        ("Tarn promised half a million jobs", ["Bram Tarn"], None),
        ("President Bram Tarn said he would create jobs", ["Bram Tarn"], None),
        ("Did Tarn promise jobs?", ["Bram Tarn"], None),
        ("Tarn's jobs plan", ["Bram Tarn"], None),
        ("tarn jobs", ["Bram Tarn"], None),
        ("Jobs are coming, according to Tarn", ["Bram Tarn"], None),
        ("In 2031, Quill said jobs were coming", ["Ada Quill"], 2031),
        ("In his 2035 address, the president promised jobs", [], 2035),
        ("jobs 2035", [], 2035),
        ("Quill promised jobs by 2032", ["Ada Quill"], None),
        ("Tarn promised jobs for the 2035 harvest", ["Bram Tarn"], None),
        ("Jobs were promised in 2050", [], None),
        ("Tarn promised a holiday for Quill", ["Bram Tarn"], None),
        ("Tarn blamed Vorn for the jobs", ["Bram Tarn"], None),
        ("Tarn and Vorn want jobs", [], None),
        ("A tribute to Tarn", [], None),
        ("The Tarn Foundation has jobs", [], None),
        ("Ysolde Tarn wants jobs", [], None),
        ("Tarn", [], None),
    ],
)
def test_a_speaker_or_year_in_a_claim_is_a_filter(index, claim, speakers, year):
    ranking = index.rank_sentences(claim, 20)

    assert (list(ranking.claim.speakers), ranking.claim.year) == (speakers, year)
    if speakers or year:
        assert ranking.rows
        assert "Only sentences" in ranking.notes[0]
        assert {row["speaker"] for row in ranking.rows} <= set(speakers or ["Bram Tarn"])
        assert {row["said_on"].year for row in ranking.rows} <= ({year} if year else {2031, 2032, 2035})


def test_a_year_that_may_be_the_topic_also_admits_sentences_that_mention_it(index):
    assert rank_texts(index, "A ferry was painted in 2031") == ["The ferry will be painted by 2031."]


def test_explicit_filters_replace_those_of_the_claim(index):
    assert rank_texts(index, "Quill holiday", speaker="Bram Tarn") == [
        "Quill Day is a holiday for the islands."
    ]
    assert rank_texts(index, "500 000 jobs", years=range(2033, 2040)) == [TEXTS[9]]


def test_only_new_sentences_are_embedded(tmp_path):
    write_model(tmp_path / "model", TEXTS)
    status = check_model("model", tmp_path, is_offline=True)
    extended = TEXTS_BY_SPEECH | {("Bram Tarn", 2036): ["We will buy a loom.", TEXTS[0]]}

    assert [build_index(status, tmp_path, texts)[1] for texts in (TEXTS_BY_SPEECH, extended)] == [
        len(TEXTS),
        1,
    ]


@given(
    st.text() | st.lists(st.sampled_from([*" ".join(TEXTS).split(), "Tarn", "said", "2035"])).map(" ".join)
)
def test_any_query_gives_distinct_rows_in_descending_order_of_score(index, query):
    rows = index.rank_sentences(query, 5).rows
    scores = [row["score"] for row in rows]

    assert len({row["sentence_id"] for row in rows}) == len(rows) <= 5
    assert scores == sorted(scores, reverse=True)
    assert all(0 <= score <= 1 for score in scores)


def test_a_closer_match_outside_the_filter_is_reported(index):
    misattributed, attributed = (
        index.rank_sentences(f"{name} promised a sea wall costing R7.8bn", 1) for name in ("Tarn", "Quill")
    )

    assert 'by Ada Quill, 9 February 2032: "The sea wall' in " ".join(misattributed.notes)
    assert "Outside that filter" not in " ".join(attributed.notes)


def test_a_year_in_the_reported_clause_admits_the_next_speech(index):
    assert rank_texts(index, "Quill said that in 2031, a lighthouse cost R2bn") == [TEXTS[7]]


def test_a_credited_year_without_a_speech_is_reported(index):
    notes = index.rank_sentences("In 2033, Quill promised jobs", 1).notes

    assert "No speech by Ada Quill from 2033 is stored." in notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Tarn blamed the tides", True), ("He said the wall fell", True), ("We thank Tarn for the wall", False)],
)
def test_a_text_about_a_speaker_is_a_report(index, text, expected):
    assert index.rank_sentences(text, 1).claim.is_report == expected
