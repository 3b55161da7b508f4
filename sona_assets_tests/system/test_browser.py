"""Tests of the report and the web app in Chromium."""

import csv
from datetime import date, timedelta
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from sona_assets.reporting.charts import Timeline, assign_colours
from sona_assets.reporting.template_environment import get_template_environment
from sona_assets_tests.helpers.browser import measure_contrast
from sona_assets_tests.helpers.cli import get_rows, query_rows, start_server
from sona_assets_tests.helpers.sample_homes import (
    ABSTENTION_CASES,
    ADJACENT_SENTENCES,
    FIRST_PROMISE,
    MARKUP_SENTENCE,
    MARKUP_SPEAKER,
    QUOTATION,
    REPEATED_PROMISE,
)

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def markup_url(markup_home):
    with start_server(markup_home, "serve") as url:
        yield url


@pytest.fixture(scope="module")
def brief_url(brief_home):
    with start_server(brief_home, "serve") as url:
        yield url


@pytest.fixture(scope="module")
def quotation_url(quotation_home):
    with start_server(quotation_home, "serve") as url:
        yield url


def test_the_promises_page_filters_by_speaker_and_has_a_csv(brief_home, browser_page):
    browser_page.set_viewport_size({"width": 390, "height": 800})
    browser_page.goto((brief_home / "reports/promises.html").as_uri())
    thread = browser_page.locator(".thread", has_text="Sea Wall Agency")
    thread.locator("summary").click()
    with (brief_home / "reports/promises.csv").open(encoding="utf-8-sig") as file:
        table = {row["text"]: row for row in csv.DictReader(file)}

    assert thread.locator("mark").all_inner_texts()[:2] == ["Sea Wall Agency", "by June 2037"]
    assert browser_page.evaluate("document.documentElement.scrollWidth") == 390
    browser_page.get_by_role("radio", name="Tarn").check()
    assert thread.is_visible()
    assert table[REPEATED_PROMISE]["follows"] == table[FIRST_PROMISE]["sentence_id"]
    assert table[REPEATED_PROMISE]["previous_deadline"] == "by June 2037"
    assert thread.locator(".tag.promise").all_inner_texts() == ["new promise", "promised again"]


@pytest.mark.parametrize("is_served", [False, True])
def test_promises_page_searches_and_restores_its_state_on_back(
    is_served, brief_home, brief_url, browser_page
):
    browser_page.goto(f"{brief_url if is_served else (brief_home / 'reports').as_uri()}/promises.html")
    threads = browser_page.locator(".thread:visible")
    thread_count = threads.count()
    query = threads.last.locator("summary b").inner_text().upper()

    browser_page.get_by_label("Search the threads").fill("zeppelin")
    assert browser_page.locator("h2:visible, .thread:visible").count() == 0
    assert browser_page.get_by_role("status").inner_text() == f"Showing 0 of {thread_count}, for: zeppelin"
    browser_page.get_by_label("Search the threads").fill(query)
    threads.last.locator("summary").click()
    browser_page.locator(".thread[open] li a").first.click()
    browser_page.wait_for_url("**/speeches/*")
    browser_page.go_back()

    expect(browser_page.get_by_label("Search the threads")).to_have_value(query)
    expect(browser_page.locator(".thread[open] summary b")).to_have_text(query, ignore_case=True)


@pytest.mark.parametrize("has_javascript", [True, False])
def test_link_to_a_thread_opens_it(has_javascript, brief_home, browser):
    (row,) = query_rows(
        brief_home, "select distinct thread_id from thread_mentions where title like 'Sea Wall%'"
    )

    with browser.new_page(java_script_enabled=has_javascript) as page:
        page.goto(f"{(brief_home / 'reports/promises.html').as_uri()}#thread-{quote(row['thread_id'])}")

        expect(page.locator(".thread[open]")).to_contain_text(FIRST_PROMISE)
        expect(page.locator(".thread[open] summary")).to_be_in_viewport()


def test_printed_promises_page_has_every_thread_and_the_sentences_of_open_ones(brief_home, browser_page):
    browser_page.goto((brief_home / "reports/promises.html").as_uri())
    browser_page.emulate_media(media="print")
    assert browser_page.locator(".thread:visible").count() == browser_page.locator(".thread").count() > 0
    assert browser_page.locator(":is(input, button, nav):visible").count() == 0

    browser_page.emulate_media(media="screen")
    browser_page.get_by_role("button", name="Open all").click()
    browser_page.emulate_media(media="print")
    assert FIRST_PROMISE in browser_page.inner_text("main")


def test_previous_and_next_links_visit_every_speech_in_order(built_home, browser_page):
    urls = [path.as_uri() for path in sorted(built_home.glob("reports/speeches/*"))]
    browser_page.goto(urls[0])

    for relation, expected_urls in (("next", urls[1:]), ("prev", urls[-2::-1])):
        for url in expected_urls:
            browser_page.locator(f"[rel={relation}]").first.click()
            browser_page.wait_for_url(url)
        assert browser_page.locator(f"[rel={relation}]").count() == 0


@pytest.mark.parametrize(
    "path", ["", "speeches/2038-02-09-tarn.html", "promises", "search?q=lantern", "data", "upload"]
)
def test_pages_are_legible_in_dark_mode_and_print_light(path, brief_url, browser_page):
    browser_page.emulate_media(color_scheme="dark")
    browser_page.goto(f"{brief_url}/{path}")

    assert measure_contrast(browser_page, "body :is(a, p, h1, td, mark, button, input, .tag)") >= 4.5
    expect(browser_page.locator("body")).to_have_css("background-color", "rgb(18, 18, 18)")
    browser_page.emulate_media(media="print")
    expect(browser_page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


@pytest.mark.parametrize("speech_count", [37, 237])
def test_crowded_markers_show_their_own_values(speech_count, browser_page):
    speeches = [
        {
            "speech_id": str(index),
            "speaker": f"Speaker {index // 6}",
            "delivered_on": date(2030, 2, 9) + timedelta(days=365 * index - 270 * (index % 2)),
        }
        for index in range(speech_count)
    ]
    timeline = Timeline(speeches, assign_colours(list(dict.fromkeys(row["speaker"] for row in speeches))))
    chart = timeline.build_share_chart({str(index): index * 7 % 29 / 100 for index in range(speech_count)})
    template = get_template_environment().from_string(
        '{% import "macros.html" as macros with context %}<!doctype html>'
        '<style>{% include "style.css" %}</style><div class="card">{{ macros.plot(chart, "small") }}</div>'
    )
    browser_page.set_viewport_size({"width": 390, "height": 800})
    browser_page.emulate_media(color_scheme="dark")
    browser_page.set_content(template.render(chart=chart, root="", colours={}, shapes={}))

    labels = browser_page.locator(".chart > svg").evaluate(
        """(svg, points) => {
          const { x, y, width, height } = svg.getBoundingClientRect();
          return points.map(([left, top]) => document
            .elementFromPoint(x + width * left / 100, y + height * top / 100).closest(".dot").textContent);
        }""",
        [[marker.x, marker.y] for marker in chart.markers],
    )
    browser_page.get_by_text("Table of values").click()

    assert labels == [marker.title for marker in chart.markers]
    assert browser_page.locator("tbody tr").count() == speech_count
    assert browser_page.locator("tbody tr").nth(-2).inner_text() == "2030-05-15\tSpeaker 0\t7%"
    assert measure_contrast(browser_page, ".dot [fill]", "fill") >= 3


def test_chart_marker_shows_its_value_and_links_to_its_speech(brief_home, browser_page):
    phone = browser_page.context.browser.new_page(has_touch=True, is_mobile=True)
    for page in (browser_page, phone):
        page.goto((brief_home / "reports/index.html").as_uri())
        marker = (
            page.locator("figure", has=page.get_by_role("heading", name="Energy", exact=True))
            .locator(".dot")
            .last
        )
        assert not marker.locator("text").is_visible()

        marker.locator(".tap").tap() if page is phone else marker.locator("a").focus()

        assert marker.locator("text").is_visible()
        assert marker.locator("text").text_content().startswith("Tarn, Feb 2038: 1")
        marker.locator("a").tap() if page is phone else page.keyboard.press("Enter")
        page.wait_for_url("**/speeches/2038-02-09-tarn.html")


@pytest.mark.parametrize("width", [1200, 360])
def test_every_page_fits_the_viewport_and_escapes_markup(width, markup_home, markup_url, browser_page):
    browser_page.set_viewport_size({"width": width, "height": 800})
    speech = sorted(markup_home.glob("reports/speeches/*"))[-1]
    static_urls = [(markup_home / "reports/index.html").as_uri(), speech.as_uri()]
    served_urls = [
        f"{markup_url}/{path}" for path in ("", f"speeches/{speech.name}", "search?q=lanterns", "predict")
    ]

    for page_url in [*static_urls, *served_urls, f"{markup_url}/data", f"{markup_url}/upload"]:
        assert browser_page.goto(page_url).ok
        assert browser_page.locator("#x").count() == 0
        assert browser_page.evaluate("document.documentElement.scrollWidth") <= width, page_url
        assert (MARKUP_SPEAKER in browser_page.inner_text("main")) == (page_url in static_urls + served_urls)


def test_static_report_links_match_its_files(markup_home, browser_page):
    browser_page.goto((markup_home / "reports/index.html").as_uri())
    links = {
        link.partition("#")[0]
        for link in browser_page.eval_on_selector_all(
            "a", "all => all.map(a => new URL(a.getAttribute('href') ?? '', location).href)"
        )
    }

    checklists = set((markup_home / "reports/promises").glob("*.html"))
    assert links >= {file.as_uri() for file in set((markup_home / "reports").rglob("*.html")) - checklists}
    browser_page.goto((markup_home / "reports/promises.html").as_uri())
    links |= set(browser_page.eval_on_selector_all(".checklists a", "all => all.map(a => a.href)"))
    assert links == {file.as_uri() for file in (markup_home / "reports").rglob("*.html")}


def test_prediction_search_and_drift_pages_work_by_keyboard(markup_url, browser_page):
    def submit_form(label, text):
        browser_page.get_by_label(label).fill(text)
        browser_page.get_by_role("button").focus()
        with browser_page.expect_navigation():
            browser_page.keyboard.press("Enter")
        return browser_page.inner_text("main")

    browser_page.goto(f"{markup_url}/predict")
    assert "Closest known speaker: Quill" in submit_form(
        "A sentence", "As we have promised our people, we shall not rest and we shall fund a ferry."
    )
    assert browser_page.locator("mark").count() > 0
    assert "Not sure" in submit_form("A sentence", "xq zzv plorp")
    assert "Said by" in submit_form("A sentence", MARKUP_SENTENCE)
    assert "By segment" in submit_form(
        "A sentence",
        " ".join(["As we have promised our people, we shall not rest and we shall fund a ferry."] * 3),
    )

    browser_page.goto(f"{markup_url}/search")
    assert "No match" in submit_form("a phrase or a claim", "(['\\")
    assert "2 sentences" in submit_form("a phrase or a claim", "LANTERN*")
    browser_page.locator("#matches a").first.click()
    assert browser_page.inner_text(":target") == MARKUP_SENTENCE
    browser_page.get_by_text("its drift report").click()
    browser_page.get_by_text("Style change").first.wait_for()


@pytest.fixture
def submit_text(quotation_url, browser_page):
    def submit_and_get_result(text):
        browser_page.goto(f"{quotation_url}/predict")
        browser_page.get_by_label("A sentence").fill(text)
        browser_page.get_by_role("button").click()
        return browser_page.locator("#answer")

    return submit_and_get_result


def test_quotation_shows_its_source_and_no_predicted_speaker(submit_text, browser_page):
    for text in (" ".join(ADJACENT_SENTENCES), f"{QUOTATION} Ada Vesper", QUOTATION):
        result = submit_text(text)
        assert result.locator(".headline").all_inner_texts() == ["Said by Vesper, 9 February 2037"]
        assert "Quill" not in result.inner_text()

    result.get_by_role("link").click()
    assert browser_page.inner_text(":target") == QUOTATION


def test_fragment_is_highlighted_and_a_frequent_phrase_lists_its_occurrences(submit_text):
    part = "therefore gild the oldest weathervane of Skerry"
    assert submit_text(part).locator("mark").all_inner_texts() == [part.replace("therefore", "therefore,")]

    result = submit_text("by the end of the term")
    assert "times" in result.locator(".headline").inner_text()
    assert result.locator("li").count() > 20


@pytest.mark.parametrize(
    ("old", "new", "marks"),
    [
        ("gild", "not gild", ["not"]),
        ("Skerry", "Holm", ["Holm", "Skerry"]),
        ("oldest ", "", ["oldest"]),
        ("people", "ponies", ["ponies", "people"]),
    ],
)
def test_inexact_quotation_highlights_the_difference(old, new, marks, submit_text):
    result = submit_text(QUOTATION.replace(old, new))

    assert result.locator(".headline").inner_text() == "Inexact quotation of Vesper, 9 February 2037"
    assert result.locator("mark").all_inner_texts() == marks


@pytest.mark.parametrize("text", [text for text, _ in ABSTENTION_CASES])
def test_abstention_shows_no_probabilities_or_evidence(text, submit_text):
    result = submit_text(text)

    assert result.locator(".headline").inner_text() == "Not sure"
    assert result.locator(".bar, mark").count() == 0


def test_search_page_paginates_and_filters_by_speaker(quotation_home, quotation_url, browser_page):
    browser_page.goto(f"{quotation_url}/search?q=the")
    match_count = browser_page.locator("#matches li").count()
    while (next_link := browser_page.get_by_role("link", name="Next page")).count():
        next_link.click()
        match_count += browser_page.locator("#matches li").count()
    assert match_count == len(get_rows(quotation_home, "search", "the")) > 400
    browser_page.get_by_label("Speaker").select_option("Tarn")
    browser_page.get_by_role("button").click()
    assert browser_page.locator("#counts tr").count() == 3


def test_the_static_checklist_filters_by_status_topic_and_due_date(brief_home, browser_page):
    browser_page.set_viewport_size({"width": 390, "height": 800})
    browser_page.goto((brief_home / "reports/promises/2037-02-09-tarn.html").as_uri())
    visible_items = browser_page.locator(".promise-item:visible")
    rows = get_rows(brief_home, "promises", 2037)
    topic = next(row["topic"] for row in rows if row["topic"]).partition("; ")[0]

    for name, label, flags in [
        ("due_by", "9 May 2037", ["--due-by", "2037-05-09"]),
        ("topic", topic, ["--topic", topic]),
        ("status", "Kept", ["--status", "kept"]),
    ]:
        browser_page.select_option(f"[name={name}]", label=label)
        expected_ids = [row["commitment_id"] for row in get_rows(brief_home, "promises", 2037, *flags)]
        assert visible_items.evaluate_all("all => all.map(item => item.id)") == expected_ids
        assert len(expected_ids) < len(rows)
        browser_page.select_option(f"[name={name}]", index=0)
    assert visible_items.count() == len(rows)
    assert browser_page.evaluate("document.documentElement.scrollWidth") == 390
