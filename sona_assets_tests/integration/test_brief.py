import re

import pytest

from sona_assets.reporting.brief import Brief
from sona_assets.storage.home import Home
from sona_assets.storage.warehouse import open_warehouse
from sona_assets_tests.helpers.cli import get_rows, query_rows, run_cli
from sona_assets_tests.helpers.sample_homes import (
    ANNOUNCEMENT,
    DROPPED_PROMISE,
    MILL_SENTENCES,
    RECYCLED_PROMISE,
    REPEATED_PROMISE,
)

pytestmark = pytest.mark.xdist_group("brief")


def get_section_lines(home, section, *arguments):
    return [item["text"] for item in get_rows(home, "brief", *arguments) if item["section"] == section]


def test_announcements_come_first_and_are_quoted(brief_home):
    output = run_cli(brief_home, "brief").stdout

    assert get_section_lines(brief_home, "Announcements")[0] == f'"{ANNOUNCEMENT}"'
    assert output.index(ANNOUNCEMENT) < output.index("Promised again")


@pytest.mark.parametrize("words", [150, 250, 900])
def test_brief_respects_the_word_limit(brief_home, words):
    assert 60 < len(run_cli(brief_home, "brief", "--words", words).stdout.split()) <= words


def test_cut_section_gives_its_total_and_the_limit_that_prints_everything(brief_home):
    short_text = run_cli(brief_home, "brief", "--words", 150).stdout
    words = re.search(r"--words (\d+) gives every item", short_text)[1]
    whole_rows = get_rows(brief_home, "brief", "--words", words)
    deadline_count = sum(row["section"] == "Deadline passed" for row in whole_rows)

    assert deadline_count == len(query_rows(brief_home, "from fallen_due where speech_id like '2038%'"))
    assert re.search(rf"Deadline passed \((\d+ of )?{deadline_count}\)", " ".join(short_text.split()))
    assert "Omitted" not in {row["section"] for row in whole_rows}
    assert any(
        re.match(rf"Deadline passed: \d+ of {deadline_count} shown", line)
        for line in get_section_lines(brief_home, "Omitted", "--words", 150)
    )


def test_speech_page_has_every_item(brief_home):
    rows = get_rows(brief_home, "brief", "--words", 100_000)
    page = (brief_home / f"reports/speeches/{rows[0]['speech_id']}.html").read_text()

    assert page[: page.index('id="topics"')].count('class="item"') == len(rows)


def test_notices_come_first_and_an_unpublished_brief_refers_to_no_page(brief_home):
    with open_warehouse(Home(brief_home)) as warehouse:
        speech = warehouse.fetch_rows("from speeches order by sequence")[-1]
        brief = Brief(warehouse, speech, notices=["Embargoed until noon."], is_published=False)
        text, rows = brief.format_text(), brief.list_rows()

    assert text.splitlines()[3] == rows[0]["text"] == "Embargoed until noon."
    assert "reports/" not in text


def test_repeated_promise_reports_changed_deadline_and_amount(brief_home):
    (line,) = [line for line in get_section_lines(brief_home, "Promised again") if REPEATED_PROMISE in line]

    assert "also promised in 2037. The date moves from June 2037 to December 2039." in line
    assert "It was R2 billion then, and is R3 billion here." in line


def test_passed_deadline_reports_whether_its_subject_is_mentioned(brief_home):
    rows = query_rows(brief_home, "from fallen_due where speech_id like '2038%' and subject is not null")

    assert {row["subject"]: row["is_mentioned"] for row in rows} == {
        "Sea Wall Agency": True,
        "Lighthouse Keepers Bill": False,
    }
    assert [
        line
        for line in get_section_lines(brief_home, "Deadline passed")
        if DROPPED_PROMISE in line and "is not mentioned in this address" in line
    ]


def test_term_item_lists_the_sentences_that_contain_the_term(brief_home):
    texts = {row["sentence_id"]: row["text"] for row in query_rows(brief_home, "from sentences")}
    (item,) = [item for item in get_rows(brief_home, "brief") if item["text"].startswith('"tide mill"')]

    assert item["text"].startswith('"tide mill" is in 7 sentences, and in no earlier address')
    assert {texts[key] for key in item["sentence_ids"]} == set(MILL_SENTENCES)


def test_inflections_salutations_and_foreign_words_are_not_new_terms(brief_home):
    changes = query_rows(brief_home, "from term_changes where speech_id like '2038%'")
    new_words = " ".join(row["term"] for row in changes if row["change"] == "new").split()

    assert "mill" in new_words
    assert {"kelp", "technologies", "shedding", "ke", "ya", "ho"}.isdisjoint(new_words)
    assert "orchard" in [row["term"] for row in changes if row["change"] == "gone"]


def test_topic_changes_must_be_significant_and_ignore_idioms(brief_home):
    airtime = query_rows(brief_home, "from topic_airtime where speech_id like '2037%' and method = 'named'")

    assert {row["topic"]: row["n_sentences"] for row in airtime}["Energy"] == 3
    assert "Climate" not in {row["topic"] for row in airtime}
    assert get_section_lines(brief_home, "More attention")[0].startswith(
        "Energy gets more attention than usual"
    )
    assert (
        get_section_lines(brief_home, "Less attention")
        == get_section_lines(brief_home, "Less attention", "2036")
        == []
    )


def test_speech_and_against_arguments_select_the_comparison(brief_home):
    (energy,) = get_section_lines(brief_home, "More attention", "2038", "--against", "quill")

    assert energy.endswith("against 0.0% in the 3 addresses of 2031 to 2033.")
    assert get_section_lines(brief_home, "More attention", "--against", "2031-2033") == [energy]
    assert (
        "may be 2031-02-09-quill, 2032" in run_cli(brief_home, "brief", "Quill", expect_success=False).stderr
    )
    assert "Give a year, such as 2038" in run_cli(brief_home, "brief", "1066", expect_success=False).stderr
    assert "itself" in run_cli(brief_home, "brief", "--against", "2038", expect_success=False).stderr


def test_a_repeated_promise_is_found_and_a_greeting_is_not(brief_home):
    recycled_rows = query_rows(
        brief_home, "select text from recycled_sentences inner join sentences using (sentence_id)"
    )

    assert {"text": RECYCLED_PROMISE.replace("long", "next")} in recycled_rows
    assert not [row for row in recycled_rows if "thank" in row["text"]]


def test_brief_is_unchanged_by_later_speeches(brief_home, built_home):
    assert get_rows(brief_home, "brief", "2035") == get_rows(built_home, "brief", "2035-02-09-tarn")
    assert "no earlier text" in run_cli(built_home, "brief", "2031").stdout


def test_lda_topics_are_named_by_words_of_the_corpus(built_home):
    names = [
        row["topic"]
        for row in query_rows(built_home, "select distinct topic from topic_airtime where method = 'lda'")
    ]
    corpus_text = " ".join(row["text"] for row in query_rows(built_home, "from sentences")).lower()

    assert len(names) > 1
    assert all(word.isalpha() and word in corpus_text for name in names for word in name.split(", "))
