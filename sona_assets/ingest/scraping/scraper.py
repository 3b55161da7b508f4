"""Fetch the addresses that are missing from a home, and revisions of recent or quarantined ones."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from hashlib import sha256
from pathlib import PurePosixPath

from sona_assets.errors import SonaError
from sona_assets.formats.documents import read_document
from sona_assets.formats.files import is_url
from sona_assets.ingest.known_addresses import KnownAddress, find_address_document, load_known_addresses
from sona_assets.ingest.scraping.discovery import LinkFinder
from sona_assets.ingest.scraping.http_client import FetchError, HttpClient, PageCache
from sona_assets.ingest.scraping.page_filters import (
    ADDRESS_STATUS,
    RELATED_PAGE_STATUS,
    TOO_SHORT_STATUS,
    CandidateLink,
    find_rejection_reason,
    is_address_title,
    parse_page,
)
from sona_assets.ingest.scraping.results import ScrapeResult
from sona_assets.ingest.speech_import import SpeechImporter
from sona_assets.ingest.speech_metadata import ImportOptions, IncomingDocument, resolve_date
from sona_assets.settings import Settings
from sona_assets.storage.catalog import Catalog, Document
from sona_assets.storage.home import Home
from sona_assets.storage.state import list_quarantined_documents
from sona_assets.text.dates import find_date
from sona_assets.versioning import compute_digest

_MAX_PAGES_PER_RUN = 60
# A page may have its publication date instead of the delivery date.
_MAX_PUBLICATION_DELAY_DAYS = 3
# The debate on an address ends within two weeks.
_MAX_DEBATE_DAYS = 21
_RECENT_PERIOD = timedelta(days=60)


class Scraper:
    """Fetches and stores addresses. With `is_dry_run`, it classifies links and stores nothing."""

    def __init__(
        self, home: Home, settings: Settings, is_dry_run: bool = False, can_retry: bool = True
    ) -> None:
        self._home = home
        self._settings = settings
        self._is_dry_run = is_dry_run
        self._cache = PageCache(home, HttpClient(settings.pause_seconds, can_retry), is_dry_run)
        self._addresses = load_known_addresses(home, settings)
        self._result = ScrapeResult()
        self._finder = LinkFinder(settings, self._addresses, self._cache, self._result)
        self._catalog = Catalog.read(home)
        self._quarantined = list_quarantined_documents(self._catalog)
        self._fetched_days: set[date] = set()
        # The URL, rejection reason and date of each page that may be an address.
        self._rejected_pages: list[tuple[str, str, date | None]] = []

    def fetch_addresses(self) -> ScrapeResult:
        """Fetch from every source. A source that fails is reported, and the others are still tried."""
        self._fetch_archive()
        for document, incoming in self._fetch_changed_pages():
            self._store_revision(document, incoming)
        missing_addresses = filter(self._is_missing, self._addresses)
        links = [link for address in missing_addresses for link in self._finder.get_known_links(address)]
        links += self._finder.read_listings()
        if self._is_dry_run:  # read a stored address too, to check that the site's markup still parses
            for address in [a for a in self._addresses if a.site_path and not self._is_missing(a)][-1:]:
                self._process_link(replace(self._finder.get_known_links(address)[0], found_in="probe"))
        self._process_links(links)
        self._report_rejected_pages()
        return self._result

    def find_unread_links(self) -> tuple[list[str], list[str]]:
        """Return the URLs that may have a new or revised address, and the errors of the sources.

        The URL of a changed page ends in a digest of its text, so that each revision is distinct.
        """
        urls = [
            f"{d.source}#{compute_digest(incoming.content.text)}"
            for d, incoming in self._fetch_changed_pages()
        ]
        urls += [link.url for link in self._finder.read_listings() if not self._find_skip_reason(link)]
        return urls, self._result.errors

    def _fetch_changed_pages(self) -> Iterator[tuple[Document, IncomingDocument]]:
        """Yield the quarantined, recent and latest addresses whose page now has a different text."""
        documents = [document for document in self._catalog.sorted_documents if document.is_address]
        quarantined_documents = list_quarantined_documents(self._catalog)
        first_recent_day = str(date.today() - _RECENT_PERIOD)
        for document in documents:
            link = CandidateLink(document.source, "stored")
            may_change = document.delivered_on >= first_recent_day or document in quarantined_documents
            is_due = may_change or document is documents[-1]
            is_web_page = document.is_fetched and is_url(link.url)
            if not (is_due and is_web_page) or self._result.is_host_down(link.url):
                continue
            try:
                page = self._cache.fetch_page(link.url)
                incoming = None if document.has_original(page.body) else parse_page(link, page)
            except SonaError as error:
                self._result.record_status(link, str(error))
                # An old page that has moved is not an error, because its text is stored.
                if isinstance(error, FetchError) and (error.is_outage or may_change):
                    self._result.record_error(error, link.url)
                continue
            if incoming and not document.has_content(incoming.content.text):
                yield document, incoming
            else:
                self._result.record_status(link, f"{ADDRESS_STATUS}: {document.speech_id} has not changed")

    def _store_revision(self, document: Document, incoming: IncomingDocument) -> None:
        link = CandidateLink(document.source, "stored")
        stored_day = date.fromisoformat(document.delivered_on)
        day = self._resolve_day(incoming, link) or stored_day
        if reason := find_rejection_reason(incoming.titles, incoming.content.text, is_expected=True):
            status = f"is now {reason}; {document.speech_id} is kept"
            self._result.errors.append(f"{document.source} {status}")
        elif abs((day - stored_day).days) > _MAX_DEBATE_DAYS:  # the site has reused the URL
            self._process_link(link)
            return
        elif self._is_dry_run:
            status = f"{ADDRESS_STATUS}: a new edition of {document.speech_id}"
        else:
            with SpeechImporter.open_home(self._home) as importer:
                self._catalog = importer.catalog
                if document not in self._catalog.documents:  # removed or replaced since it was read
                    return
                import_result = importer.revise_speech(document, incoming)
            status = self._result.record_import(import_result)
        self._result.record_status(link, status)

    def _is_missing(self, address: KnownAddress) -> bool:
        """Return whether the home has no text of `address`, or only a quarantined one."""
        stored_document = find_address_document(address.day, self._catalog.documents + self._catalog.removed)
        return (
            not stored_document or stored_document in self._quarantined
        ) and address.day not in self._fetched_days

    def _fetch_archive(self) -> None:
        # A static file host permits a higher request rate.
        client = HttpClient(self._settings.pause_seconds / 10)
        archived_addresses = (address for address in self._addresses if address.archive_path)
        required_addresses = [
            a for a in archived_addresses if self._is_missing(a) or self._find_fallback_document(a)
        ]
        for index, address in enumerate(required_addresses):
            url = self._settings.archive_url.rstrip("/") + address.archive_path
            if self._is_dry_run and index:  # the host's hourly download quota is reserved for real runs
                status = f"not read: a run fetches {address.day} from here"
                self._fetched_days.add(address.day)
            else:
                status = self._fetch_archive_file(client, url, address)
            self._result.record_status(CandidateLink(url, "archive"), status)

    def _fetch_archive_file(self, client: HttpClient, url: str, address: KnownAddress) -> str:
        """Download, verify and store `address` from `url`, and return the status of the link."""
        if self._result.is_host_down(url, "archive"):
            return "not read: the host is down"
        try:
            body = client.fetch_page(url).body
        except FetchError as error:
            return self._result.record_error(error, url, "archive")
        if sha256(body).hexdigest() != address.sha256:
            self._result.errors.append(f"{url} does not match its checksum")
            return "does not match its checksum"
        name = PurePosixPath(url).name
        incoming = IncomingDocument(read_document(name, body), name, body, is_fetched=True)
        return self._store_address(incoming, address.day, self._find_fallback_document(address))

    def _find_fallback_document(self, address: KnownAddress) -> Document | None:
        """Return the stored document that was fetched in place of the archive file of `address`, or None.

        Return None if the user added the document from a file, or if the archive file was stored before.
        """
        stored_document = find_address_document(address.day, self._catalog.documents)
        if not stored_document or not is_url(stored_document.source):
            return None
        versions = [stored_document, *self._catalog.replaced]
        was_archived = any(version.original.startswith(address.sha256[:16]) for version in versions)
        return None if was_archived else stored_document

    def _process_links(self, links: list[CandidateLink]) -> None:
        """Process `links`, with PDFs last because their text is less accurate."""
        queue = sorted(links, key=lambda link: link.is_pdf)
        seen_urls = set()
        page_count = 0
        for link in queue:
            if link.url in seen_urls:
                continue
            seen_urls.add(link.url)
            if reason := self._find_skip_reason(link):
                self._result.record_status(link, f"not read: {reason}")
            elif (page_count := page_count + 1) <= _MAX_PAGES_PER_RUN:
                queue += self._process_link(link)
        errors = self._result.errors
        if page_count > _MAX_PAGES_PER_RUN:
            errors.append(f"{page_count - _MAX_PAGES_PER_RUN} pages were left for the next run")
        listing = [link for link in links if link.found_in == "listing"]
        if listing and not (errors or self._rejected_pages or any(map(self._is_address_link, listing))):
            errors.append(f"{self._finder.listing_url} lists no address; the site may have changed")

    def _find_skip_reason(self, link: CandidateLink) -> str | None:
        if link.address and not self._is_missing(link.address):
            return f"the address of {link.address.day} is here"
        if reason := self._finder.find_skip_reason(link):
            return reason
        if any(document.source == link.url for document in self._quarantined):
            return "its text is held in quarantine, and was requested again"
        status = None if link.address else self._cache.get_final_status(link.url)
        # While an address is quarantined, another source of it may have the whole text.
        has_quarantined_year = any(link.year == int(d.delivered_on[:4]) for d in self._quarantined)
        if status and not (status == ADDRESS_STATUS and has_quarantined_year):
            return f"previously classified as {status}"
        if self._is_year_complete(link.year):
            return f"all addresses of {link.year} are here"
        return "the host is down" if self._result.is_host_down(link.url) else None

    def _is_year_complete(self, year: int | None) -> bool:
        """Return whether all the addresses of `year` are known and stored."""
        is_known = year and any(address.day.year > year for address in self._addresses)
        return bool(is_known) and not any(a.day.year == year and self._is_missing(a) for a in self._addresses)

    def _is_address_link(self, link: CandidateLink) -> bool:
        title = f"{link.label} {link.context}"[:80]
        has_title = is_address_title(title) and self._is_year_complete(link.year)
        if link.address or has_title or self._cache.get_final_status(link.url) == ADDRESS_STATUS:
            return True
        statuses = (row.verdict for row in self._result.link_statuses if row.url == link.url)
        return any(status.startswith(ADDRESS_STATUS) for status in statuses)

    def _process_link(self, link: CandidateLink) -> list[CandidateLink]:
        """Fetch `link`, and store it if it is an address. Return its PDF links if it is a placeholder."""
        try:
            page = self._cache.fetch_page(link.url)
            incoming = parse_page(link, page)
        except FetchError as error:
            self._result.record_status(link, self._result.record_error(error, link.url))
            return []
        except SonaError as error:
            self._rejected_pages.append((link.url, f"unreadable: {error}", None))
            self._result.record_status(link, f"unreadable: {error}")
            return []
        day = self._resolve_day(incoming, link)
        is_expected = bool(link.address and day == link.address.day)
        if not (reason := find_rejection_reason(incoming.titles, incoming.content.text, is_expected)):
            status = self._store_address(incoming, day, None)
            if status.startswith(ADDRESS_STATUS):
                self._cache.set_final_status(link.url, ADDRESS_STATUS)
            self._result.record_status(link, status)
            return []
        self._result.record_status(link, reason)
        has_title = link.address or any(map(is_address_title, [*incoming.titles[:1], link.label]))
        is_too_short = reason == TOO_SHORT_STATUS
        # A block page is temporary, so its status is not final.
        if (has_title and (link.address or reason != RELATED_PAGE_STATUS)) or (is_too_short and not day):
            self._rejected_pages.append((link.url, reason, day))
        else:
            self._cache.set_final_status(link.url, reason)
        if has_title and is_too_short and not link.is_pdf:
            return [child for child in self._finder.extract_links(page, "page") if child.is_pdf]
        return []

    def _resolve_day(self, incoming: IncomingDocument, link: CandidateLink) -> date | None:
        with suppress(SonaError):
            day = resolve_date(incoming.content, incoming.titles)
            known_days = (address.day for address in self._addresses)
            return next((d for d in known_days if 0 <= (day - d).days <= _MAX_PUBLICATION_DELAY_DAYS), day)
        listed_days = set(find_date(link.context).values())
        return link.address.day if link.address else listed_days.pop() if len(listed_days) == 1 else None

    def _store_address(
        self, incoming: IncomingDocument, delivered_on: date | None, replaced: Document | None
    ) -> str:
        """Import `incoming` as the address of `delivered_on`, and return the status of its link."""
        if delivered_on and find_address_document(delivered_on, self._catalog.removed):
            return f"{ADDRESS_STATUS}, of {delivered_on}, which was removed"
        if self._is_dry_run:
            import_result = SpeechImporter(self._catalog).preview_speech(incoming, delivered_on)
        else:
            with SpeechImporter.open_home(self._home) as importer:
                import_result = importer.add_speech(incoming, ImportOptions(day=delivered_on), replaced)
            self._catalog = importer.catalog
        stored_document = delivered_on and find_address_document(delivered_on, self._catalog.documents)
        if delivered_on and import_result.action != "refused" and stored_document not in self._quarantined:
            self._fetched_days.add(delivered_on)
        return self._result.record_import(import_result, self._is_dry_run)

    def _report_rejected_pages(self) -> None:
        """Record an error for each rejected page that may be an address, so that it is requested again."""
        documents = self._catalog.documents + self._catalog.removed
        days = self._fetched_days | {date.fromisoformat(d.delivered_on) for d in documents if d.is_address}
        for url, reason, day in self._rejected_pages:
            if day and any(-_MAX_PUBLICATION_DELAY_DAYS <= (day - d).days <= _MAX_DEBATE_DAYS for d in days):
                self._cache.set_final_status(url, reason)
            else:
                self._result.errors.append(f"{url} may be an address, but was classified as {reason}")


def poll_sources(home: Home, settings: Settings, timeout_seconds: float) -> tuple[list[str], list[str]]:
    """Return the URLs that may have a new or revised address, and the errors of the sources.

    No request is retried. Raise TimeoutError after `timeout_seconds`, even if a request is still open.
    """
    scraper = Scraper(home, settings, can_retry=False)
    executor = ThreadPoolExecutor(1)
    try:
        return executor.submit(scraper.find_unread_links).result(timeout_seconds)
    finally:
        executor.shutdown(wait=False)
