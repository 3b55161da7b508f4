"""The result of a scrape: what was stored, the status of each link, and which hosts failed."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sona_assets.ingest.scraping.http_client import FetchError
from sona_assets.ingest.scraping.page_filters import ADDRESS_STATUS, CandidateLink
from sona_assets.ingest.speech_metadata import ImportResult

# An unreachable host counts as this many failures at once.
_MAX_FAILURES_PER_HOST = 2


@dataclass(frozen=True)
class LinkStatus:
    """One row of `sona sources`."""

    found_in: str
    verdict: str
    label: str
    url: str


@dataclass
class ScrapeResult:
    import_results: list[ImportResult] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    link_statuses: list[LinkStatus] = field(default_factory=list)
    _failure_counts: Counter[str] = field(default_factory=Counter)

    def record_status(self, link: CandidateLink, status: str) -> None:
        self.link_statuses.append(LinkStatus(link.found_in, status, link.label, link.url))

    def record_import(self, result: ImportResult, is_dry_run: bool = False) -> str:
        """Record the `result` of importing an address, and return the status of its link."""
        if result.action == "refused":
            self.errors.append(str(result))
            return f"refused: {result.detail}"
        if result.action != "skipped" and not is_dry_run:
            self.import_results.append(result)
            logging.getLogger("sona").info("%s", result)
        return f"{ADDRESS_STATUS}: {result.detail}"

    def record_error(self, error: FetchError, url: str, source: str | None = None) -> str:
        """Count `error` against `source`, by default the host of `url`, and return its cause."""
        failure_count = _MAX_FAILURES_PER_HOST if error.status is None else error.is_outage
        self._failure_counts[source or urlsplit(url).netloc] += failure_count
        self.errors.append(str(error))
        return error.cause

    def is_host_down(self, url: str, source: str | None = None) -> bool:
        return self._failure_counts[source or urlsplit(url).netloc] >= _MAX_FAILURES_PER_HOST
