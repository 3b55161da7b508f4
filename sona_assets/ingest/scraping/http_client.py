"""An HTTP client that obeys robots.txt, and the cache of the pages that a home has fetched."""

import json
import re
import time
from dataclasses import dataclass
from email.message import Message
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from protego import Protego
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from urllib3.exceptions import HTTPError

from sona_assets import limits
from sona_assets.atomic_write import write_bytes
from sona_assets.errors import SonaError
from sona_assets.formats.files import ZIP_SIGNATURE
from sona_assets.storage.home import Home
from sona_assets.text.normalization import decode_bytes
from sona_assets.versioning import compute_digest

_PRODUCT_TOKEN = "sona"
_USER_AGENT = f"{_PRODUCT_TOKEN} (research on State of the Nation Addresses)"
# Protego would match a robots.txt group such as "so" to this agent. RFC 9309 requires the whole product
# token.
_OTHER_AGENT_PATTERN = re.compile(
    rf"(?im)^([ \t]*user-agent[ \t]*:[ \t]*)(?!{_PRODUCT_TOKEN}(?![a-z_-])|\*)\S.*"
)
_RETRY_POLICY = Retry(
    total=3,
    connect=0,
    read=1,
    redirect=False,
    backoff_factor=0.5,
    status_forcelist=(429, 500, 502, 503, 504),
    retry_after_max=120,
    raise_on_status=False,
)
_CONNECT_AND_READ_TIMEOUTS = (4, 30)
_MAX_DOWNLOAD_SECONDS = 120
_MAX_REDIRECTS = 5
_VALIDATOR_HEADERS = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}


class FetchError(SonaError):
    def __init__(self, url: str, cause: str, status: int | None = None) -> None:
        super().__init__(f"{url} {cause}")
        self.cause = cause
        self.status = status

    @property
    def is_outage(self) -> bool:
        """Whether the error is a connection failure, 429 or 5xx, and so likely affects the whole host."""
        return self.status is None or self.status == 429 or self.status >= 500


@dataclass(frozen=True)
class Page:
    """A response. `validators` are the headers for a conditional request; `charset` is from Content-Type."""

    url: str
    body: bytes
    validators: dict[str, str]
    charset: str | None = None

    @property
    def utf8_body(self) -> bytes:
        """The body in UTF-8 if it is text in a declared charset, and otherwise as received."""
        return decode_bytes(self.body, self.charset).encode() if self.charset else self.body


class HttpClient:
    """Obeys robots.txt, pauses between requests, and follows redirects only within a site."""

    def __init__(self, delay_seconds: float, can_retry: bool = True) -> None:
        self._delay_seconds = delay_seconds
        self._last_request_time = float("-inf")
        self._robots: dict[str, Protego] = {}
        self._session = requests.Session()
        self._session.headers["User-Agent"] = _USER_AGENT
        self._session.hooks["response"].append(_discard_redirect_body)
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=_RETRY_POLICY if can_retry else 0))

    def fetch_page(self, url: str, cached: Page | None = None, is_robots_file: bool = False) -> Page:
        """Return the page at `url`, or `cached` if the response status is 304.

        If `is_robots_file`, robots.txt rules are not applied and cross-site redirects are allowed (RFC 9309).
        """
        request = None
        for _ in range(_MAX_REDIRECTS + 1):
            robots = Protego.parse("") if is_robots_file else self._load_robots(url)
            if not robots.can_fetch(url, _PRODUCT_TOKEN):
                raise FetchError(url, "is closed to robots by robots.txt", 403)
            delay = min(60, robots.crawl_delay(_PRODUCT_TOKEN) or 0)
            time.sleep(max(0, self._last_request_time + max(self._delay_seconds, delay) - time.monotonic()))
            response, body = self._send_request(url, request, cached.validators if cached else {})
            if response.status_code == 304 and cached:
                return cached
            if response.status_code == 200:
                return _create_page(url, response, body)
            if not (request := response.next):
                raise FetchError(url, f"returned status {response.status_code}", response.status_code)
            if not (is_robots_file or is_same_site(url, str(request.url))):
                raise FetchError(url, f"redirects to another site, {request.url}", response.status_code)
            url = str(request.url)
        raise FetchError(url, "redirects too often", 302)

    def _load_robots(self, url: str) -> Protego:
        robots_url = urljoin(url, "/robots.txt")
        if robots_url not in self._robots:
            try:
                page = self.fetch_page(robots_url, is_robots_file=True)
                rules = page.body.decode("utf-8-sig", "replace")
            except FetchError as error:
                # By RFC 9309, a missing robots.txt allows all requests, and an unreachable one disallows
                # them.
                if error.is_outage or error.status == 200:
                    raise
                rules = ""
            self._robots[robots_url] = Protego.parse(_OTHER_AGENT_PATTERN.sub(r"\1other", rules))
        return self._robots[robots_url]

    def _send_request(
        self, url: str, redirect: requests.PreparedRequest | None, headers: dict[str, str]
    ) -> tuple[requests.Response, bytes]:
        """Send the request `redirect`, or else a new one for `url`. Return the response and its body.

        The body is read within the size and time limits.
        """
        deadline = time.monotonic() + _MAX_DOWNLOAD_SECONDS
        body = bytearray()
        status = None
        try:
            request = redirect or self._session.prepare_request(requests.Request("GET", url, headers))
            options: Any = self._session.merge_environment_settings(url, {}, True, None, None)
            options["timeout"] = _CONNECT_AND_READ_TIMEOUTS
            with self._session.send(request, allow_redirects=False, **options) as response:
                status = response.status_code
                while status == 200 and (chunk := response.raw.read1(65_536, decode_content=True)):
                    body += chunk
                    if len(body) > limits.MAX_PAGE_BYTES or time.monotonic() > deadline:
                        raise FetchError(url, "is too large or too slow to download", status)
        except ValueError as error:
            raise FetchError(url, "is, or redirects to, a malformed URL", 400) from error
        except (requests.RequestException, HTTPError) as error:
            cause = "was cut off" if status else f"cannot be reached ({type(error).__name__})"
            raise FetchError(url, cause, status) from error
        finally:
            self._last_request_time = time.monotonic()
        return response, bytes(body)


class PageCache:
    """A cache of fetched pages with their validators and statuses. With `is_dry_run`, it is read-only."""

    def __init__(self, home: Home, client: HttpClient, is_dry_run: bool = False) -> None:
        self._directory = home.pages
        self._client = client
        self._is_dry_run = is_dry_run

    def fetch_page(self, url: str) -> Page:
        """Return the page at `url`, with a conditional request if it is cached."""
        record = self._read_record(url)
        cached_page = None
        if record and (file := self._directory / record["file"]).exists():
            cached_page = Page(
                record["final_url"], file.read_bytes(), record["validators"], record.get("charset")
            )
        page = self._client.fetch_page(url, cached_page)
        if page is not cached_page and not self._is_dry_run:
            name = compute_digest(url) + (".pdf" if page.body.startswith(b"%PDF") else ".html")
            write_bytes(self._directory / name, page.body)
            response = {"final_url": page.url, "validators": page.validators, "charset": page.charset}
            self._write_record(url, record | response | {"url": url, "file": name})
        return page

    def get_final_status(self, url: str) -> str | None:
        """Return the stored classification of `url`, or None if the page must be read."""
        return self._read_record(url).get("settled_as")

    def set_final_status(self, url: str, status: str) -> None:
        if not self._is_dry_run:
            self._write_record(url, self._read_record(url) | {"settled_as": status})

    def _read_record(self, url: str) -> dict:
        file = self._directory / f"{compute_digest(url)}.json"
        return json.loads(file.read_bytes()) if file.exists() else {}

    def _write_record(self, url: str, record: dict) -> None:
        write_bytes(self._directory / f"{compute_digest(url)}.json", json.dumps(record, indent=1).encode())


def is_same_site(url: str, other: str) -> bool:
    try:
        first, second = urlsplit(url), urlsplit(other)
    except ValueError:
        return False
    same_host = first.netloc.lower().removeprefix("www.") == second.netloc.lower().removeprefix("www.")
    return same_host and second.scheme in ("http", "https")


def _discard_redirect_body(response: requests.Response, **_: Any) -> None:
    """Close `response` if it is a redirect, because `requests` would read its body without a size limit."""
    if response.is_redirect:
        response.close()


def _create_page(url: str, response: requests.Response, body: bytes) -> Page:
    validators = {
        request_header: response.headers[response_header]
        for request_header, response_header in _VALIDATOR_HEADERS.items()
        if response_header in response.headers
    }
    content_type = Message()
    content_type["Content-Type"] = response.headers.get("Content-Type", "")
    is_text = not body.startswith((b"%PDF", ZIP_SIGNATURE))
    return Page(url, body, validators, content_type.get_content_charset() if is_text else None)
