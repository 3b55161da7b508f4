import re
import textwrap
import time
from datetime import date
from hashlib import sha256

import pytest

from sona_assets import limits
from sona_assets.ingest.known_addresses import (
    MissingAddress,
    find_missing_addresses,
    get_other_listings,
    load_known_addresses,
)
from sona_assets.ingest.scraping.scraper import Scraper
from sona_assets.settings import load_settings
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import get_rows, read_prose, run_cli
from sona_assets_tests.helpers.file_builders import build_pdf
from sona_assets_tests.helpers.mock_site import (
    NEW_MARKUP,
    OLD_MARKUP,
    UNKNOWN_MARKUP,
    render_listing,
    render_speech_page,
)

LISTING_PATH, FEED_PATH = "/state-nation-address", "/speeches-feed"
ADDRESS_PAGE = render_speech_page(NEW_MARKUP, "Tarn", 2035)
BLOCK_PAGE = "<html><title>Just a moment</title><body><p>Checking your browser.</p></body></html>"


def run_scraper(home):
    return Scraper(Home(home), load_settings(home)).fetch_addresses().errors


def list_speech_ids(home):
    return [document.speech_id for document in Catalog.read(Home(home)).sorted_documents]


def serve_listed_pages(site, responses):
    site.pages |= {LISTING_PATH: render_listing(dict.fromkeys(responses, "Read more")), **responses}


def test_archive_checksum_mismatch_falls_back_to_the_site(home, site):
    texts = {year: synthetic_corpus.make_speech("Quill", year) for year in (2031, 2032)}
    rows = [
        f"{year}-02-09,/{year}.txt,{sha256(t.encode()).hexdigest()},/node/{year}\n"
        for year, t in texts.items()
    ]
    site.known.write_text(site.known.read_text() + "".join(rows))
    site.pages |= {"/2031.txt": texts[2031], "/2032.txt": texts[2032] + "Tampered with."}
    serve_listed_pages(
        site,
        {
            "/node/2031": render_speech_page(OLD_MARKUP, "Quill", 2031),
            "/node/2032": render_speech_page(OLD_MARKUP, "Quill", 2032),
        },
    )

    assert run_scraper(home) == [f"{site.url}/2032.txt does not match its checksum"]
    assert [document.source for document in Catalog.read(Home(home)).sorted_documents] == [
        "2031.txt",
        f"{site.url}/node/2032",
    ]
    assert site.get_statuses("/node/2031") == []


def test_addresses_are_distinguished_from_related_pages_in_every_markup(home, site):
    debate_lines = synthetic_corpus.make_body("Quill", 1, count=110)
    debate_lines[2] = "I thank every member who spoke in this debate."
    zulu_lines = ["Somlomo,", "Malungu,", *["Sizolungisa itheku labantu bethu bonke namuhla."] * 300]
    serve_listed_pages(
        site,
        {
            "/old": render_speech_page(OLD_MARKUP, "Quill", 2031),
            "/new": render_speech_page(NEW_MARKUP, "Quill", 2032),
            "/unknown": render_speech_page(UNKNOWN_MARKUP, "Vesper", 2037),
            "/moved": (301, {"Location": "/target"}, ""),
            "/debate": render_speech_page(
                NEW_MARKUP, "Quill", 2040, title="A Quill: Debate on State of the Nation Address"
            ),
            "/reply": render_speech_page(NEW_MARKUP, "Quill", 2041, lines=debate_lines),
            "/facts": render_speech_page(
                NEW_MARKUP, "Quill", 2042, lines=synthetic_corpus.make_sentences("Quill", 2, 110)
            ),
            "/zu": render_speech_page(NEW_MARKUP, "Quill", 2043, lines=zulu_lines),
            "/after": render_speech_page(
                NEW_MARKUP, "Quill", 2045, title="B Lune: Post State of the Nation Address breakfast"
            ),
            "/deputy": render_speech_page(
                NEW_MARKUP, "Quill", 2046, title="Deputy President B Lune: State of the Nation Address"
            ),
            "/budget": render_speech_page(NEW_MARKUP, "Quill", 2044, title="Minister B Lune: Budget speech"),
        },
    )
    site.pages["/target"] = ADDRESS_PAGE

    assert [error.removeprefix(site.url) for error in run_scraper(home)] == [
        "/reply may be an address, but was classified as part of the debate",
        "/facts may be an address, but was classified as not spoken to Parliament",
        "/zu may be an address, but was classified as a translation",
    ]
    assert [speech_id[:4] for speech_id in list_speech_ids(home)] == ["2031", "2032", "2035", "2037"]
    assert ADDRESS_PAGE.encode() in [file.read_bytes() for file in (home / "originals").iterdir()]


def test_second_fetch_only_revalidates_the_listing_and_the_latest_address(home, site):
    serve_listed_pages(site, {"/a": ADDRESS_PAGE})
    run_scraper(home)
    site.requests.clear()

    assert run_scraper(home) == []
    assert [(path, status) for path, status, _ in site.requests] == [
        ("/robots.txt", 404),
        ("/a", 304),
        (LISTING_PATH, 304),
        (FEED_PATH, 404),
    ]
    assert site.requests[1][2]["User-Agent"].startswith("sona")


def test_robots_txt_applies_to_redirect_targets(home, site):
    serve_listed_pages(site, {"/search/a": ADDRESS_PAGE, "/moved": (302, {"Location": "/search/a"}, "")})
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /search/\n"

    assert "closed to robots" in run_scraper(home)[0]
    assert site.get_statuses("/search/a") == []


def test_redirect_keeps_cookies_and_a_utf8_location(home, site):
    location = "/rede-é".encode().decode("latin-1")
    serve_listed_pages(site, {"/a": (302, {"Location": location, "Set-Cookie": "consent=1; Path=/"}, "")})
    site.pages["/rede-%C3%A9"] = ADDRESS_PAGE

    assert (run_scraper(home), list_speech_ids(home)) == ([], ["2035-02-09-tarn"])
    assert [headers["Cookie"] for path, _, headers in site.requests if "rede" in path] == ["consent=1"]


@pytest.mark.parametrize(
    ("headers", "declaration"),
    [({"Content-Type": "text/html; charset=ISO-8859-2"}, ""), ({}, '<meta charset="iso-8859-2">')],
)
def test_declared_charset_is_used(headers, declaration, home, site):
    html = ADDRESS_PAGE.replace("<body>", f"<head>{declaration}</head><body>").replace(
        "harbour", "Łódź harbour"
    )
    serve_listed_pages(site, {"/a": (200, headers, html.encode("iso-8859-2"))})
    run_scraper(home)

    assert "Łódź harbour" in " ".join(read_prose(home, "2035-02-09-tarn"))


def test_paginated_other_listing_is_used_when_the_site_is_blocked(home, site):
    (home / "sona.toml").write_text(f'other_listings = ["{site.url}/speeches?page=0"]')
    row = '<div class="views-row"><a href="{}">{}</a> <span>Friday, 9 February 2035</span></div>'
    pager = '<nav><a rel="next" href="?page=1">Next</a></nav>'
    title = "State of the Nation Address by President Ada Tarn"
    undated_page = ADDRESS_PAGE.replace(synthetic_corpus.make_title("Tarn", 2035), title)
    site.pages |= {
        LISTING_PATH: BLOCK_PAGE,
        "/speeches?page=0": f"<main>{row.format('/toast', 'Toast at a state banquet')}{pager}</main>",
        "/speeches?page=1": f"<main>{row.format('/node/7', title)}</main>",
        "/node/7": re.sub(r"(?s)<time.*</time>", "", undated_page),
    }

    assert [LISTING_PATH in error for error in run_scraper(home)] == [True]
    assert list_speech_ids(home) == ["2035-02-09-tarn"]
    assert site.get_statuses("/toast") == []


@pytest.mark.parametrize(
    "response",
    [
        BLOCK_PAGE,
        render_speech_page(
            NEW_MARKUP, "Tarn", 2035, lines=synthetic_corpus.make_body("Tarn", 2035, count=110)[:-20]
        ),
    ],
    ids=["block page", "truncated"],
)
def test_page_that_loses_its_text_does_not_replace_the_stored_address(response, home, site):
    serve_listed_pages(site, {"/a": ADDRESS_PAGE})
    run_scraper(home)
    expected_prose = read_prose(home, "2035-02-09-tarn")
    site.pages["/a"] = response

    assert "is kept" in run_scraper(home)[0]
    assert read_prose(home, "2035-02-09-tarn") == expected_prose


def test_poll_detects_a_changed_text_but_not_a_changed_sidebar(home, site):
    def list_unread_links():
        return Scraper(Home(home), load_settings(home)).find_unread_links()[0]

    serve_listed_pages(site, {"/a": ADDRESS_PAGE})
    run_scraper(home)
    site.pages["/a"] = ADDRESS_PAGE.replace("Renew your licence", "Pay your fine")
    assert list_unread_links() == []
    site.pages["/a"] = ADDRESS_PAGE.replace("harbour", "haven", 1)
    assert [link.partition("#")[0] for link in list_unread_links()] == [f"{site.url}/a"]


def test_url_that_is_reused_next_year_adds_an_address(home, site):
    serve_listed_pages(site, {"/latest": ADDRESS_PAGE})
    run_scraper(home)
    site.pages["/latest"] = render_speech_page(NEW_MARKUP, "Tarn", 2036)

    assert (run_scraper(home), list_speech_ids(home)) == ([], ["2035-02-09-tarn", "2036-02-09-tarn"])


def test_retries_honour_retry_after(home, site, monkeypatch):
    delays = []
    monkeypatch.setattr(time, "sleep", delays.append)
    serve_listed_pages(site, {"/a": [(429, {"Retry-After": "7"}, ""), (504, {}, ""), ADDRESS_PAGE]})

    assert run_scraper(home) == []
    assert site.get_statuses("/a") == [429, 504, 200]
    assert 7 in delays


@pytest.mark.parametrize(
    ("response", "error"),
    [
        ((504, {}, ""), "returned status 504"),
        ((200, {"Content-Length": len(ADDRESS_PAGE)}, ADDRESS_PAGE[:-900]), "was cut off"),
        (BLOCK_PAGE, "block page"),
        ("x" * (limits.MAX_PAGE_BYTES + 1), "too large"),
        ((302, {"Location": "/a"}, ""), "redirects too often"),
        ((302, {"Location": "http://[broken/a"}, ""), "malformed URL"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_failed_response_is_isolated_and_retried_by_the_next_fetch(response, error, home, site, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    serve_listed_pages(site, {"/a": response, "/b": render_speech_page(NEW_MARKUP, "Quill", 2031)})

    assert error in run_scraper(home)[0]
    assert list_speech_ids(home) == ["2031-02-09-quill"]
    assert len(site.get_statuses("/a")) <= 6
    site.pages["/a"] = ADDRESS_PAGE
    assert run_scraper(home) == []
    assert len(list_speech_ids(home)) == 2


@pytest.mark.parametrize(
    "response", [BLOCK_PAGE, render_listing({"/x": "Debate on the State of the Nation Address"})]
)
def test_a_listing_without_an_address_is_a_failure(response, home, site):
    site.pages[LISTING_PATH] = response

    assert "lists no address" in run_scraper(home)[0]


def test_removed_speech_is_not_fetched_from_another_url(home, site):
    serve_listed_pages(site, {"/a": ADDRESS_PAGE})
    run_scraper(home)
    run_cli(home, "remove", "2035-02-09-tarn")
    serve_listed_pages(site, {"/b": ADDRESS_PAGE})

    assert run_scraper(home) == []
    assert list_speech_ids(home) == []


def write_known_addresses(site, *rows):
    site.known.write_text("\n".join(["delivered_on,archive_path,sha256,site_path", *rows]))


def render_address_pdf(speaker, year):
    lines = [synthetic_corpus.make_title(speaker, year), f"9 February {year}", "Madam Speaker,"]
    lines += textwrap.wrap(" ".join(synthetic_corpus.make_sentences(speaker, year, 110)), 100)
    return build_pdf([lines[start : start + 60] for start in range(0, len(lines), 60)])


def test_address_that_announces_its_debate_is_accepted(home, site):
    lines = synthetic_corpus.make_body("Tarn", 2035, count=110)
    lines[3] = "We shall say more in the debate that follows next week."
    serve_listed_pages(site, {"/a": render_speech_page(NEW_MARKUP, "Tarn", 2035, lines=lines)})

    assert (run_scraper(home), list_speech_ids(home)) == ([], ["2035-02-09-tarn"])


@pytest.mark.parametrize(
    "words", [["Kyk regstreeks hier om sewe-uur vanaand."] * 5, ["Sizolungisa itheku lethu."] * 400]
)
def test_rejected_page_with_an_address_title_is_reported_and_refetched(words, home, site):
    serve_listed_pages(site, {"/a": render_speech_page(NEW_MARKUP, "Tarn", 2035, lines=words)})

    for _ in range(2):
        assert "/a may be an address" in run_scraper(home)[0]
    site.pages["/a"] = ADDRESS_PAGE
    assert (run_scraper(home), list_speech_ids(home)) == ([], ["2035-02-09-tarn"])


def test_translation_of_a_stored_address_is_not_reported(home, site):
    serve_listed_pages(
        site,
        {
            "/zu": render_speech_page(NEW_MARKUP, "Tarn", 2035, lines=["Sizolungisa itheku lethu."] * 400),
            "/a": ADDRESS_PAGE,
        },
    )

    assert run_scraper(home) + run_scraper(home) == []
    assert site.get_statuses("/zu") == [200]


def test_address_missing_from_the_listing_is_found_in_the_feed(home, site):
    items = {"/budget": "Minister B Lune: Budget vote", "/b": synthetic_corpus.make_title("Tarn", 2036)}
    feed = "".join(
        f"<item><title>{title}</title><link>{site.url}{path}</link></item>" for path, title in items.items()
    )
    serve_listed_pages(site, {"/a": ADDRESS_PAGE})
    site.pages |= {
        FEED_PATH: f'<rss version="2.0"><channel>{feed}</channel></rss>',
        "/b": render_speech_page(NEW_MARKUP, "Tarn", 2036),
    }

    assert (run_scraper(home), list_speech_ids(home)) == ([], ["2035-02-09-tarn", "2036-02-09-tarn"])
    assert site.get_statuses("/budget") == []


def test_a_pdf_is_followed_from_the_listing_or_from_a_placeholder(home, site):
    labels = {"/a.pdf": "State of the Nation Address 2035", "/b": "Read more", "/rates.pdf": "Ferry rates"}
    placeholder = render_speech_page(NEW_MARKUP, "Tarn", 2036, lines=["Download", "the text"]).replace(
        "the text", '<a href="/b.pdf">it</a>'
    )
    site.pages |= {LISTING_PATH: render_listing(labels), "/b": placeholder}
    site.pages |= {"/a.pdf": render_address_pdf("Tarn", 2035), "/b.pdf": render_address_pdf("Tarn", 2036)}

    assert (run_scraper(home), list_speech_ids(home)) == ([], ["2035-02-09-tarn", "2036-02-09-tarn"])
    assert site.get_statuses("/rates.pdf") == []


def test_address_is_fetched_from_other_urls(home, site):
    write_known_addresses(site, "2036-02-09,,,")
    (home / "sona.toml").write_text(f'[other_urls]\n2036-02-09 = ["{site.url}/b.pdf", "{site.url}/c"]')
    serve_listed_pages(site, {"/a": ADDRESS_PAGE})
    site.pages["/b.pdf"] = render_address_pdf("Tarn", 2036)

    assert run_scraper(home) == [f"{site.url}/c returned status 404"]
    assert list_speech_ids(home) == ["2035-02-09-tarn", "2036-02-09-tarn"]


def test_default_urls_are_unused_with_a_custom_site_url(home, site, monkeypatch):
    def list_other_urls():
        settings = load_settings(home)
        addresses = load_known_addresses(Home(home), settings)
        return [*get_other_listings(settings), *(url for address in addresses for url in address.other_urls)]

    monkeypatch.delenv("SONA_KNOWN_ADDRESSES")
    assert list_other_urls() == []
    monkeypatch.delenv("SONA_SITE_URL")
    assert len(list_other_urls()) == 4


def test_archive_copy_replaces_the_site_copy_once_available(home, site, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    text = synthetic_corpus.make_speech("Tarn", 2035, count=111)
    write_known_addresses(site, f"2035-02-09,/2035.txt,{sha256(text.encode()).hexdigest()},/a")
    serve_listed_pages(site, {"/a": ADDRESS_PAGE})
    site.pages["/2035.txt"] = (429, {}, "")
    run_scraper(home)
    assert [document.source for document in Catalog.read(Home(home)).documents] == [f"{site.url}/a"]

    site.pages["/2035.txt"] = text
    assert run_scraper(home) + run_scraper(home) == []
    assert [document.source for document in Catalog.read(Home(home)).documents] == ["2035.txt"]
    assert site.get_statuses("/2035.txt").count(200) == 1


@pytest.mark.parametrize(
    ("robots", "is_allowed"),
    [
        ("User-agent: *\nDisallow: /*/a$", False),
        ("User-agent: *\nDisallow: /\nAllow: /x/\nAllow: /state", True),
        (
            "User-agent: SONA\nDisallow: /y\n\nUser-agent: *\nAllow: /\n\nUser-agent: sona\nDisallow: /x",
            False,
        ),
        ("User-agent: so\nUser-agent: research\nDisallow: /", True),
        ("\ufeffUser-agent: *\nDisallow: /x", False),
        ((403, {}, ""), True),
        ((503, {}, ""), False),
    ],
)
def test_robots_txt_follows_rfc_9309(robots, is_allowed, home, site, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    serve_listed_pages(site, {"/x/a": ADDRESS_PAGE})
    site.pages["/robots.txt"] = robots
    run_scraper(home)

    assert site.get_statuses("/x/a") == ([200] if is_allowed else [])


def test_dry_run_reports_link_statuses_and_stores_nothing(site, tmp_path):
    labels = {"/a": "Read more", "/b": "Debate on the address", "/c": "Read more"}
    site.pages |= {
        LISTING_PATH: render_listing(labels),
        "/a": ADDRESS_PAGE,
        "/c": render_speech_page(NEW_MARKUP, "Tarn", 2036, lines=["Watch", "live"]),
    }

    statuses = {
        row["url"].removeprefix(site.url): row["verdict"]
        for row in get_rows(tmp_path / "new", "sources", expect_success=False)
    }

    assert statuses["/a"].startswith("an address: Tarn, 2035-02-09")
    assert statuses["/b"] == "not read: a page about an address"
    assert statuses["/c"].startswith("too short")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(("today", "years"), [(date(2038, 2, 28), [2037]), (date(2038, 3, 1), [2037, 2038])])
def test_year_without_an_address_is_missing_from_1_march(
    today, years, home, speech_directory, site, tmp_path
):
    write_known_addresses(site, "2031-02-09,,,")
    (tmp_path / "a.txt").write_text("Budget vote: Minister Ivo Lune\n3 June 2037\nWe will buy a new ferry.")
    run_cli(home, "add", speech_directory, tmp_path / "a.txt")

    missing_addresses = find_missing_addresses(
        Catalog.read(Home(home)), load_settings(home, fetch=True), today
    )

    assert missing_addresses == [MissingAddress(year, None) for year in years]
