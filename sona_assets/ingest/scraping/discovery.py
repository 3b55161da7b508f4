"""Find candidate links in the known addresses, the site's listing and feed, and other sites' listings."""

from contextlib import suppress
from io import BytesIO
from urllib.parse import unquote, urljoin, urlsplit

from bs4 import BeautifulSoup

from sona_assets.formats.files import get_suffix
from sona_assets.formats.html import Link, read_links
from sona_assets.ingest.known_addresses import KnownAddress, get_other_listings
from sona_assets.ingest.scraping.http_client import FetchError, Page, PageCache, is_same_site
from sona_assets.ingest.scraping.page_filters import (
    OTHER_PAGE_STATUS,
    RELATED_PAGE_STATUS,
    CandidateLink,
    is_address_title,
)
from sona_assets.ingest.scraping.results import ScrapeResult
from sona_assets.settings import Settings
from sona_assets.text.normalization import decode_bytes
from sona_assets.text.segmentation.paragraph_types import ADDRESS_TITLE_PATTERN, RELATED_TITLE_PATTERN

_OTHER_LISTING = "other listing"
# Other sites list all speeches newest first, so a new address is on one of the first pages.
_MAX_PAGE_COUNTS = {"listing": 10, _OTHER_LISTING: 3}
_NEXT_PAGE_SELECTOR = "[rel~=next][href], .pager-next a[href], .pager__item--next a[href]"
_SKIPPED_SUFFIXES = (".doc", ".docx", ".jpg", ".jpeg", ".png", ".mp3", ".mp4", ".zip")
_SITE_FAILURE_HINT = "the site may have changed or be blocking us"


class LinkFinder:
    """Fetches listings through `cache`, and records each source that fails in `result`."""

    def __init__(
        self, settings: Settings, addresses: list[KnownAddress], cache: PageCache, result: ScrapeResult
    ) -> None:
        self._settings = settings
        self._addresses = addresses
        self._cache = cache
        self._result = result
        self.listing_url = urljoin(settings.site_url, settings.listing_path)
        other_urls = (url for address in addresses for url in address.other_urls)
        self._allowed_sites = [settings.site_url, *get_other_listings(settings), *other_urls]

    def get_known_links(self, address: KnownAddress) -> list[CandidateLink]:
        site_urls = [urljoin(self._settings.site_url, address.site_path)] if address.site_path else []
        return [CandidateLink(url, "known", address) for url in site_urls + address.other_urls]

    def read_listings(self) -> list[CandidateLink]:
        """Return the links of the site's listing, its feed and the other listings."""
        sources = [("listing", self.listing_url)]
        if self._settings.feed_path:
            sources.append(("feed", urljoin(self._settings.site_url, self._settings.feed_path)))
        sources += [(_OTHER_LISTING, url) for url in get_other_listings(self._settings)]
        links: list[CandidateLink] = []
        for found_in, url in sources:
            if self._result.is_host_down(url):
                continue
            try:
                if found_in == "feed":
                    links += self._read_feed(url)
                    continue
                listing = self._read_paged_listing(url, found_in)
                links += listing
                if not listing or (found_in == "listing" and all(map(self.find_skip_reason, listing))):
                    raise FetchError(url, f"lists no address; {_SITE_FAILURE_HINT}", 200)
            except FetchError as error:
                is_optional = found_in == "feed" and error.status == 404
                status = error.cause if is_optional else self._result.record_error(error, url)
                self._result.record_status(CandidateLink(url, found_in), status)
        return links

    def extract_links(self, page: Page, found_in: str) -> list[CandidateLink]:
        links = read_links(decode_bytes(page.body, page.charset), page.url)
        return [self._create_candidate(link, found_in) for link in links]

    def find_skip_reason(self, link: CandidateLink) -> str | None:
        """Return the reason that `link` is not an address, based on its URL and label, or else None."""
        if link.address:
            return None
        if not any(is_same_site(site, link.url) for site in self._allowed_sites):
            return "on another site"
        if get_suffix(link.url) in _SKIPPED_SUFFIXES:
            return "not a page or a PDF"
        if RELATED_TITLE_PATTERN.search(link.label):
            return RELATED_PAGE_STATUS
        # The feed and other listings have every minister's speeches, and a page links to unrelated files.
        if link.found_in in ("feed", _OTHER_LISTING) and not is_address_title(link.title):
            return OTHER_PAGE_STATUS
        description = f"{link.label} {link.context} {unquote(link.url)}".replace("_", " ")
        if link.is_pdf and link.found_in == "listing" and not ADDRESS_TITLE_PATTERN.search(description):
            return "another kind of file"
        return None

    def _read_feed(self, url: str) -> list[CandidateLink]:
        import feedparser  # slow to import, and an offline run does not need it

        page = self._cache.fetch_page(url)
        feed = feedparser.parse(BytesIO(page.body), response_headers={"content-location": page.url})
        if not feed.get("version"):
            raise FetchError(page.url, f"is not an RSS feed; {_SITE_FAILURE_HINT}", 200)
        links = [Link(item.link, item.get("title", "")) for item in feed.entries if item.get("link")]
        return [self._create_candidate(link, "feed") for link in links]

    def _read_paged_listing(self, url: str, found_in: str) -> list[CandidateLink]:
        """Return the links of the listing at `url` and of its next pages. Only the first page must load."""
        pages = [self._cache.fetch_page(url)]
        while len(pages) < _MAX_PAGE_COUNTS[found_in] and (next_url := _find_next_page(pages[-1])):
            if any(page.url == next_url for page in pages):
                break
            try:
                pages.append(self._cache.fetch_page(next_url))
            except FetchError as error:
                self._result.record_error(error, next_url)
                break
        # The pager's own links differ from the listing's URL only in their query.
        listing_paths = {urlsplit(page.url).path for page in pages if len(pages) > 1}
        links = [link for page in pages for link in self.extract_links(page, found_in)]
        return [link for link in links if urlsplit(link.url).path not in listing_paths]

    def _create_candidate(self, link: Link, found_in: str) -> CandidateLink:
        def has_url(address: KnownAddress) -> bool:
            is_site_page = bool(address.site_path) and link.url.endswith(address.site_path)
            return is_site_page or link.url in address.other_urls

        address = next(filter(has_url, self._addresses), None)
        return CandidateLink(link.url, found_in, address, link.label, link.context)


def _find_next_page(page: Page) -> str | None:
    anchor = BeautifulSoup(decode_bytes(page.body, page.charset), "lxml").select_one(_NEXT_PAGE_SELECTOR)
    with suppress(ValueError):
        if anchor and is_same_site(page.url, url := urljoin(page.url, str(anchor["href"]))):
            return url
    return None
