"""Tests of the three search modes through the CLI, Python, HTTP and the pages."""

import json
import shutil

import pytest
from bs4 import BeautifulSoup

from sona_assets import Bench, Predictor
from sona_assets_tests.helpers.cli import create_web_client, get_rows, query_rows, run_cli
from sona_assets_tests.helpers.embedding_model import write_model
from sona_assets_tests.helpers.sample_homes import ANNOUNCEMENT, FIRST_PROMISE

pytestmark = pytest.mark.xdist_group("search")
PARAPHRASE = "sending maritime sentries"


@pytest.fixture(scope="module")
def semantic_home(brief_home, tmp_path_factory):
    """A read-only home after a run with a model in which `PARAPHRASE` resembles `ANNOUNCEMENT`."""
    home = shutil.copytree(brief_home, tmp_path_factory.mktemp("semantic") / "home")
    texts = [row["text"] for row in query_rows(home, "select text from sentences")]
    write_model(
        home / "model", texts, list(zip(["deploying", "coast", "guards"], PARAPHRASE.split(), strict=True))
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SONA_EMBEDDING_MODEL", "model")
        run_cli(home, "run")
        assert "Nothing has changed" in run_cli(home, "run").stderr
    return home


def get_page(home, path, **parameters):
    return BeautifulSoup(create_web_client(home).get(path, params=parameters).text, "lxml")


@pytest.mark.parametrize(
    ("match", "query", "expected"),
    [
        ("phrase", "coast guards", ANNOUNCEMENT),
        ("all", "billion establ* 2037", FIRST_PROMISE),
        ("all", 'year 5 500 "coast guards"', ANNOUNCEMENT),
        ("semantic", PARAPHRASE, ANNOUNCEMENT),
    ],
)
def test_every_interface_returns_the_same_rows(semantic_home, match, query, expected):
    rows = get_rows(semantic_home, "search", query, "--match", match)
    client = create_web_client(semantic_home)
    csv_lines = client.get("/search.csv", params={"q": query, "match": match}).text.splitlines()
    items = get_page(semantic_home, "/search", q=query, match=match).select("#matches li")

    assert rows[0]["text"] == expected
    assert ("score" in rows[0], len(rows)) == ((True, 20) if match == "semantic" else (False, 1))
    assert client.get("/api/search", params={"q": query, "match": match}).json()["rows"] == rows
    assert list(Bench(semantic_home).search(query, match).text) == [row["text"] for row in rows]
    assert len(csv_lines) - 1 == len(items) == len(rows)
    assert expected in items[0].text


def test_the_run_records_the_model(semantic_home):
    (row,) = query_rows(semantic_home, "select versions from this_run")

    assert json.loads(row["versions"])["model"]


def test_salutations_never_rank(semantic_home):
    query = "Honoured guests of the Kelp Guild"

    assert get_rows(semantic_home, "search", query)[0]["kind"] == "salutation"
    assert {row["kind"] for row in get_rows(semantic_home, "search", query, "--match", "semantic")} == {
        "body"
    }


def test_a_phrase_without_hits_shows_the_other_modes_labelled(semantic_home):
    result = run_cli(semantic_home, "search", "guards coast")
    page = get_page(semantic_home, "/search", q="guards coast")

    assert "No match" in result.stderr
    assert result.stdout.index("(--match all)") < result.stdout.index("(--match semantic)")
    assert get_rows(semantic_home, "search", "guards coast") == []
    assert [heading.text for heading in page.select("h3")] == [
        "All the words, in any order",
        "Closest in meaning",
    ]
    assert ANNOUNCEMENT in page.select_one("#matches-all").text


def test_the_page_has_speaker_totals_and_plots_only_searched_speeches(semantic_home):
    rows = get_rows(semantic_home, "search", "the", "--speaker", "quill")
    page = get_page(semantic_home, "/search", q="the", speaker="Quill")

    assert page.select_one("#speaker-counts strong").text == f"{len(rows):,}"
    assert {marker["aria-label"].split(",")[0] for marker in page.select(".dot a")} == {"Quill"}


def test_a_report_leads_with_five_related_sentences(semantic_home):
    claim = f"Tarn said he was {PARAPHRASE}"
    (prediction,) = Predictor.load(semantic_home).predict(claim)
    html = create_web_client(semantic_home).post("/predict", data={"text": claim}).text
    output = run_cli(semantic_home, "predict", claim).stdout

    assert prediction.is_report
    assert not prediction.is_confident
    assert [source["speaker"] for source in prediction.nearest] == ["Tarn"] * 5
    assert prediction.nearest[0]["text"] == ANNOUNCEMENT
    assert html.index("Related sentences") < html.index('class="headline"')
    assert output.index("nearest") < output.index("not sure")


@pytest.mark.parametrize("damage", ["delete", "truncate", "replace"])
def test_a_lost_model_leaves_lexical_ranking_and_a_message(semantic_home, tmp_path, damage):
    home = shutil.copytree(semantic_home, tmp_path / "home")
    match damage:
        case "delete":
            shutil.rmtree(home / "model")
        case "truncate":
            (home / "model/model.safetensors").write_bytes(b"")
        case "replace":
            write_model(home / "model", ["the coast guards"], seed=1)
    result = run_cli(home, "search", "guarding the coasts", "--match", "semantic", "--format", "json")

    assert json.loads(result.stdout)[0]["text"] == ANNOUNCEMENT
    assert "not by meaning, because the model model " in result.stderr


def test_a_damaged_index_is_rebuilt_from_the_warehouse(semantic_home, tmp_path, monkeypatch):
    monkeypatch.setenv("SONA_EMBEDDING_MODEL", "model")
    home = shutil.copytree(semantic_home, tmp_path / "home")
    (home / "search.index").write_bytes((home / "search.index").read_bytes()[:-100])

    assert Bench(home).search(PARAPHRASE, "semantic").text[0] == ANNOUNCEMENT


@pytest.mark.parametrize(
    "parameters", [{"match": "fuzzy"}, {"limit": 5}, {"match": "semantic", "limit": 0}, {"speaker": "Nobody"}]
)
def test_invalid_parameters_are_refused(semantic_home, parameters):
    response = create_web_client(semantic_home).get("/api/search", params={"q": "ferry"} | parameters)

    assert response.status_code == 422
    assert response.json()["detail"]


@pytest.mark.parametrize("match", ["phrase", "all", "semantic"])
def test_filters_that_exclude_everything_are_not_reported_as_an_absence(semantic_home, match):
    result = run_cli(semantic_home, "search", "the", "--match", match, "--year", "2050")

    assert "Nothing was searched" in result.stderr


def test_an_amount_is_highlighted_by_value(semantic_home):
    output = run_cli(semantic_home, "search", "two billion rand", "--match", "semantic").stdout

    assert "with [R2 billion]." in output
