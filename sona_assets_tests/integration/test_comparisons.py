"""Keyness, the style map, trends and the concordance, against independent computations."""

import io
import re
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import chi2, chi2_contingency, zscore

from sona_assets import Bench
from sona_assets.storage.home import Home
from sona_assets.storage.scratch_warehouse import open_scratch_warehouse
from sona_assets.text import word_tables
from sona_assets_tests.helpers.cli import create_web_client, get_rows, query_rows, run_cli
from sona_assets_tests.helpers.sample_homes import MARKUP_SPEAKER


def count_words(home):
    """Return the counts of shape (n_speeches, n_words) in a home whose prose has only plain words."""
    rows = query_rows(
        home, "select speech_id, string_agg(text, ' ') as text from sentences where is_prose group by 1"
    )
    counts = {row["speech_id"]: Counter(re.findall("[a-z]+", row["text"].lower())) for row in rows}
    return pd.DataFrame(counts).T.fillna(0).sort_index()


def read_svg_texts(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_keyness_agrees_with_scipys_g_test_and_with_holms_and_griess_definitions(built_home):
    counts = count_words(built_home)
    target, reference = (counts[counts.index.str.endswith(name)] for name in ("quill", "tarn"))

    rows = Bench(built_home).keyness("Quill", "tarn", terms="words")

    assert set(rows.term) == set(counts.columns[counts.sum() >= 5])
    for row in rows.itertuples():
        table = [
            [side[row.term].sum(), side.drop(columns=row.term).sum().sum()] for side in (target, reference)
        ]
        assert (row.target_count, row.reference_total) == (table[0][0], sum(table[1]))
        expected = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
        assert row.log_likelihood == pytest.approx(expected, abs=1e-6)
        rates = [max(0.5, count) / (count + other_count) for count, other_count in table]
        assert row.log_ratio == pytest.approx(np.log2(rates[0] / rates[1]))
        side = target if row.log_ratio > 0 else reference
        shares = side[row.term] / side[row.term].sum(), side.sum(axis=1) / side.sum().sum()
        assert row.dispersion == pytest.approx(abs(shares[0] - shares[1]).sum() / 2, abs=1e-8)
    holm = np.maximum.accumulate(chi2.sf(rows.log_likelihood, 1) * np.arange(len(rows), 0, -1)).clip(max=1)
    assert rows.p_value.to_numpy() == pytest.approx(holm)


def test_keyness_selects_years_and_speeches_and_removes_the_target_from_the_reference(built_home):
    totals = count_words(built_home).sum(axis=1)

    def get_totals(*arguments):
        row = get_rows(built_home, "keyness", *arguments)[0]
        return row["target_total"], row["reference_total"]

    assert get_totals("2031-2032") == (totals[:2].sum(), totals[2:].sum())
    assert get_totals("2031-02-09-quill", "Quill") == (totals.iloc[0], totals[1:3].sum())
    for arguments, message in [
        (["Quill", "2031"], "no text outside"),
        (["1999"], "no text"),
        (["Lune"], "Tarn"),
    ]:
        assert message in run_cli(built_home, "keyness", *arguments, expect_success=False).stderr


def test_a_term_of_one_speech_is_marked_and_links_to_its_sentences(brief_home):
    client = create_web_client(brief_home)
    row = next(row for row in get_rows(brief_home, "keyness", "Tarn") if row["term"] == "tide mill")
    svg = client.get("/keyness.svg?target=2038").text
    link = next(
        item for item in ElementTree.fromstring(svg).iterfind(".//{*}a") if item[0].text == "tide mill"
    )

    assert (row["target_documents"], row["max_document_share"]) == (1, 1)
    assert client.get(link.get("href")).text.count("<mark>tide mill</mark>") == row["target_count"] == 7


def test_the_notation_of_an_amount_and_an_ize_ending_make_no_term(tmp_path):
    texts = {
        "a": "We modernise piers for R5 billion, or 3% of the real budget.",
        "b": "We modernize piers for five billion rand, or three per cent of the real budget.",
    }
    speeches = pd.DataFrame({"speech_id": list(texts), "sequence": [1, 2]})
    sentences = pd.DataFrame(
        {"sentence_id": key, "speech_id": key, "speaker": key, "text": text} for key, text in texts.items()
    ).assign(position=1, is_prose=True)
    all_words = word_tables.build_all_words_table(speeches, sentences)
    with open_scratch_warehouse(Home(tmp_path)) as warehouse:
        warehouse.add_table("sentences", sentences)
        warehouse.add_table("all_words", all_words)
        warehouse.add_table(
            "vocabulary", word_tables.build_vocabulary_table(sentences, all_words.to_pandas())
        )
        warehouse.add_table("word_lists", word_tables.build_word_lists_table({}, []))
        warehouse.build_models("term_counts")
        terms = warehouse.fetch_frame("from term_counts").groupby("speaker").term.agg(set)

    assert terms["a"] == terms["b"] >= {"#", "real", "real budget"}


def test_distances_agree_with_scipys_cosine_of_z_scores(built_home):
    counts = count_words(built_home)
    expected = squareform(pdist(zscore(counts.div(counts.sum(axis=1), axis=0)), "cosine"))

    table = Bench(built_home).table("speech_distances")

    assert len(table) == 6 * 5
    distances = table.pivot(index="speech_id", columns="other_speech_id", values="distance").fillna(0)
    assert distances.to_numpy() == pytest.approx(expected, abs=1e-8)


def test_the_dendrogram_supports_each_speakers_cluster(built_home, tmp_path):
    rows = Bench(built_home).style(chart=tmp_path / "map.svg", dendrogram=tmp_path / "tree.svg")

    texts = read_svg_texts(tmp_path / "tree.svg")
    assert (rows.speaker == rows.nearest_speaker).all()
    assert rows.x[:3].max() < 0 < rows.x[3:].min()
    assert [text.split(",")[0] for text in texts if ", Feb" in text] == ["Quill"] * 3 + ["Tarn"] * 3
    assert texts.count("100") >= 2
    assert {"Quill", "Tarn", "2031"} <= set(read_svg_texts(tmp_path / "map.svg"))
    assert (
        "does not exist yet"
        in run_cli(built_home, "style", "--chart", tmp_path / "map.svg", expect_success=False).stderr
    )


def test_trends_count_terms_and_topics_in_every_speech(brief_home, tmp_path):
    rows = pd.DataFrame(
        get_rows(
            brief_home, "trends", "tide mill|loadshed*", "--topic", "educ", "--chart", tmp_path / "a.svg"
        )
    )

    terms, topic = (rows[rows.series == name] for name in rows.series.unique())
    assert terms.n_matches.tolist() == [0] * 6 + [3, 10]
    expected = query_rows(brief_home, "from topic_airtime where topic = 'Education' order by sequence")
    assert topic.share.tolist() == pytest.approx([row["share"] for row in expected])
    assert ((rows.share_low <= rows.share) & (rows.share < rows.share_high)).all()
    texts = read_svg_texts(tmp_path / "a.svg")
    assert {"Education (topic)", "A change of speaker", "Source: sona."} <= set(texts)


def test_a_concordance_has_a_row_per_match_and_sorts_by_context(built_home):
    sentences = get_rows(built_home, "search", "the")
    rows = get_rows(built_home, "search", "the", "--kwic", "--sort", "left")
    counts = get_rows(built_home, "search", "shall not rest", "--count")

    assert len(rows) == sum(len(re.findall(r"(?i)\bthe\b", row["text"])) for row in sentences)
    assert {f"{row['left']} {row['match']} {row['right']}".strip() for row in rows} == {
        s["text"] for s in sentences
    }
    nearest_words = [re.findall(r"\w+", row["left"].lower())[-1:] for row in rows]
    assert nearest_words == sorted(nearest_words)
    assert len(counts) == 6
    assert counts[-1]["per_10000_words"] == pytest.approx(
        1e4 * counts[-1]["n_matches"] / counts[-1]["n_words"]
    )
    assert [row["share"] for row in get_rows(built_home, "search", "zeppelin", "--count")] == [0] * 6


@pytest.mark.parametrize("query", ["*ation", "rail*ay", "rail* station", "rail?ay", "*"])
def test_an_unsupported_wildcard_is_refused(built_home, query):
    assert "only wildcard" in run_cli(built_home, "search", query, expect_success=False).stderr


@pytest.mark.parametrize(
    "query", ["loadshedding", "load shed*", "Zoe", "can't", "R1.5 billion", "5500", "the"]
)
def test_a_single_search_finds_what_the_servers_whole_index_finds(quotation_home, query):
    expected = create_web_client(quotation_home).get("/api/search", params={"q": query}).json()["rows"]

    assert get_rows(quotation_home, "search", query) == expected != []


def test_a_speakers_name_stays_text_in_every_comparison_page(markup_home):
    client = create_web_client(markup_home)
    pages = [
        client.get("/keyness", params={"target": MARKUP_SPEAKER}),
        client.get("/trends", params={"terms": MARKUP_SPEAKER}),
        client.get("/style.html"),
    ]

    for page in pages:
        assert page.status_code == 200
        assert "&lt;i id=" in page.text
        assert "<i id=" not in page.text
    assert client.get("/keyness.csv?target=nobody").status_code == 422


def add_dated_rows(home):
    texts = {
        "2031-04-02": "The nation's ferry and its crew pay tax number {}.",
        "2031-05-02": "It's a debt of nations, like taxes on pier {}.",
        "": "Nobody dated the lantern of quay {}.",
    }
    lines = [
        f'{speaker},{day},"{text.format(100 * index + number)}"'
        for day, text in texts.items()
        for index, speaker in enumerate(["Quill", "Tarn"])
        for number in range(10, 16)
    ]
    (path := home.parent / "dated.csv").write_text("\n".join(["speaker,date,text", *lines]))
    run_cli(home, "import", path)


@pytest.fixture(scope="module")
def dated_home(get_shared_home):
    return get_shared_home(add_dated_rows)


def test_a_month_selects_imported_rows_by_their_own_dates(dated_home):
    rows = Bench(dated_home).keyness("2031-04", "2031-05").set_index("term")

    assert rows.loc["ferry", ["target_count", "reference_count"]].tolist() == [12, 0]
    assert "lantern" not in rows.index
    assert "no date for 12 rows" in run_cli(dated_home, "keyness", "2030", expect_success=False).stderr


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("its", ["its"]),
        ("it's", ["It's"]),
        ("nations", ["nations"]),
        ("nation's", ["nation's"]),
        ("the nations ferry", ["The nation's ferry"]),
        ("tax|taxes", ["tax", "taxes"]),
        ("tax|tax*|tax number", ["tax number", "taxes"]),
    ],
)
def test_a_concordance_has_each_use_of_the_written_words_once(dated_home, query, expected):
    matches = Counter(row["match"] for row in get_rows(dated_home, "search", query, "--kwic"))

    assert matches == dict.fromkeys(expected, 12)


def test_a_comma_inside_a_number_does_not_separate_trend_terms(quotation_home):
    response = create_web_client(quotation_home).get("/trends.csv", params={"terms": "5,500, fog"})

    assert set(pd.read_csv(io.BytesIO(response.content)).series) == {'"5,500"', '"fog"'}


def test_a_single_document_has_no_dispersion(built_home):
    rows = Bench(built_home).keyness("2036-02-09-tarn")

    assert rows.dispersion.isna().tolist() == (rows.log_ratio.gt(0) & rows.target_count.gt(0)).tolist()
    assert create_web_client(built_home).get("/keyness?target=2036-02-09-tarn").status_code == 200
