"""Tests of runs on imported, added and fetched texts."""

import pytest

from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import find_free_port, get_rows, query_rows, run_cli
from sona_assets_tests.helpers.dagster import materialize_assets
from sona_assets_tests.helpers.file_builders import write_csv
from sona_assets_tests.helpers.mock_site import NEW_MARKUP, render_listing, render_speech_page


def test_run_with_unreachable_sources_warns_or_fails_with_a_hint(home, mutable_home, site, monkeypatch):
    monkeypatch.setenv("SONA_SITE_URL", f"http://127.0.0.1:{find_free_port()}")
    monkeypatch.setenv("SONA_FETCH", "true")

    assert "[sources_answered]" in run_cli(mutable_home, "run").stderr
    assert query_rows(mutable_home, "select count(*) as n from champion_history") == [{"n": 2}]
    assert "`sona add PATH`, or try `sona demo`" in run_cli(home, "run", expect_success=False).stderr


def test_missing_address_is_listed_by_run_brief_and_report(mutable_home, site, monkeypatch):
    site.known.write_text("delivered_on\n2021-02-11\n2022-02-10\n2031-02-09\n")
    monkeypatch.setenv("SONA_FETCH", "true")
    expected = "addresses of 11 February 2021 and 10 February 2022"

    first, second = (run_cli(mutable_home, "run", "--offline").stderr for _ in range(2))

    assert "[no_address_is_missing]" in first
    assert "Nothing has changed" in second
    for output in (
        first,
        second,
        " ".join(run_cli(mutable_home, "brief").stdout.split()),
        (mutable_home / "reports/index.html").read_text(),
    ):
        assert expected in output


def test_unchanged_sources_skip_the_run_and_each_run_fetches_the_listing_once(mutable_home, site):
    site.pages["/state-nation-address"] = render_listing({})
    (mutable_home / "sona.toml").write_text((mutable_home / "sona.toml").read_text() + "fetch = true\n")
    first, second = (run_cli(mutable_home, "run").output for _ in range(2))
    site.pages["/state-nation-address"] = render_listing({"/a": "2037 State of the Nation Address"})
    site.pages["/a"] = render_speech_page(NEW_MARKUP, "Tarn", 2037)
    run_cli(mutable_home, "run")

    assert ["Nothing has changed" in output for output in (first, second)] == [False, True]
    assert len(site.get_statuses("/state-nation-address")) == 3
    assert len(query_rows(mutable_home, "from speeches")) == 7


def test_speaker_column_is_kept_and_disables_south_african_sources(home, site, tmp_path):
    rows = [
        f'{name},2015-02-12,"{" ".join(synthetic_corpus.make_sentences("Quill", name))}"'
        for name in ("Ivo Lune", "Noor Osk")
    ]
    (tmp_path / "a.csv").write_text("\n".join(["president,date,text", *rows]))
    run_cli(home, "add", tmp_path / "a.csv")

    assert "corpus is missing" not in run_cli(home, "run").output
    assert query_rows(home, "select speaker from speeches") == [
        {"speaker": "Ivo Lune"},
        {"speaker": "Noor Osk"},
    ]
    assert site.requests == []
    assert "South Africa" not in (home / "reports/index.html").read_text()


def test_run_completes_a_stalled_inbox_copy_and_lists_its_overruled_speaker(home):
    body = " ".join(synthetic_corpus.make_sentences("Quill", 1))
    text = f"State of the Nation Address by President Thabo Mbeki\n12 February 2015\n{body} I thank you."
    (home / "inbox").mkdir()
    with (home / "inbox/a.txt").open("w", buffering=1) as file:
        file.write(text[:900])
        assert materialize_assets(home, "raw_scrape").success
        file.write(text[900:])

    output = run_cli(home, "run", "--offline").output

    assert "Completed" in output
    assert "No model was trained" in output
    assert query_rows(home, "select text from sentences order by position")[-1] == {"text": "I thank you."}
    assert query_rows(home, "select named_speaker, speaker from corrections") == [
        {"named_speaker": "Mbeki", "speaker": "Zuma"}
    ]


def test_tiny_corpus_gives_a_model_with_a_warning_and_a_commitment_with_its_deadline(home, tmp_path):
    commitment = "We will open the ferry within six months."
    quill_texts = ["Mend the nets.", "Paint the boats.", f"The sea is rough. {commitment} That is all."]
    tarn_texts = ["Nobody asked us.", "You said so before.", "It never happened.", "Where is the money?"]
    rows = [
        (text, "Quill" if text in quill_texts else "Tarn", "2031-02-13") for text in quill_texts + tarn_texts
    ]
    run_cli(home, "import", write_csv(tmp_path / "a.csv", [("text", "label", "date"), *rows]))

    assert "will never be confident" in run_cli(home, "run", "--offline").stderr
    (prediction,) = get_rows(home, "predict", "Mend the boats.")
    assert sum(prediction["probabilities"].values()) == pytest.approx(1, abs=1e-4)
    assert query_rows(home, "select text, due_on from commitments") == [
        {"text": commitment, "due_on": "2031-08-13"}
    ]


def test_run_archives_the_inbox_drops_a_removed_speech_and_keeps_other_ids(mutable_home):
    expected_rows = query_rows(
        mutable_home, "select sentence_id, text from sentences where speech_id < '2036'"
    )
    (mutable_home / "inbox" / "early.txt").write_text(synthetic_corpus.make_speech("Vesper", 2030))
    (mutable_home / "inbox" / "undated.txt").write_text(
        " ".join(synthetic_corpus.make_sentences("Vesper", 1))
    )
    run_cli(mutable_home, "remove", "2036-02-09-tarn")

    assert "[inbox_was_accepted]" in run_cli(mutable_home, "run").output
    assert (
        query_rows(mutable_home, "select sentence_id, text from sentences where speaker != 'Vesper'")
        == expected_rows
    )
    assert query_rows(mutable_home, "from speeches where speech_id like '2036%'") == []
    assert list(mutable_home.glob("reports/*/2036*")) == []
    reasons = query_rows(
        mutable_home,
        "select distinct excluded_because from sentences where position = 9 and speaker = 'Vesper'",
    )
    assert reasons == [{"excluded_because": "speaker has one speech"}]
    assert (mutable_home / "inbox/done/early.txt").exists()
    assert "--date" in (mutable_home / "inbox/refused/undated.txt.why.txt").read_text()
