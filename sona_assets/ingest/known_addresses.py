"""The addresses that are known to exist, and which of them are missing from a home."""

from dataclasses import dataclass
from datetime import date

from sona_assets.errors import SonaError
from sona_assets.formats.files import add_file_name_to_errors, read_file
from sona_assets.formats.tables import read_table
from sona_assets.ingest.speakers import find_term, load_terms_of_office
from sona_assets.package_data import REFERENCE_DIRECTORY
from sona_assets.settings import Settings
from sona_assets.storage.catalog import Catalog, Document
from sona_assets.storage.home import Home
from sona_assets.text.dates import parse_date_column

_PRESIDENCY_LISTING = "https://thepresidency.gov.za/speeches-statements-advisories?page=0"


@dataclass(frozen=True)
class KnownAddress:
    day: date
    archive_path: str
    sha256: str
    site_path: str
    other_urls: list[str]


@dataclass(frozen=True)
class MissingAddress:
    """An address that is not stored. `delivered_on` is None if its `year` is overdue with no known date."""

    year: int
    delivered_on: date | None


def load_known_addresses(home: Home, settings: Settings) -> list[KnownAddress]:
    file = (
        home.path / settings.known_addresses
        if settings.known_addresses
        else REFERENCE_DIRECTORY / "addresses.csv"
    )
    with add_file_name_to_errors(file):
        table = read_table(file.name, read_file(file), "delivered_on")
        days = parse_date_column(table.get_cells(table.require_column("date", "delivered_on", "")))
        if None in days:
            raise SonaError(f"row {days.index(None) + 2} has no date")
    columns = [
        table.get_cells(table.columns.index(name) if name in table.columns else None)
        for name in ("archive_path", "sha256", "site_path", "other_urls")
    ]
    # If `site_url` is a mirror, the built-in hosts must not be contacted.
    is_mirrored = not settings.known_addresses and settings.site_url != Settings().site_url
    return [
        KnownAddress(
            day, path, checksum, page, settings.other_urls.get(day, [] if is_mirrored else urls.split())
        )
        for day, path, checksum, page, urls in zip(days, *columns, strict=True)
        if day
    ]


def get_other_listings(settings: Settings) -> list[str]:
    """Return `settings.other_listings`, or if that is None, the default listings.

    There are no default listings if `settings.site_url` is overridden.
    """
    if settings.other_listings is not None:
        return settings.other_listings
    return [_PRESIDENCY_LISTING] if settings.site_url == Settings().site_url else []


def is_south_african(catalog: Catalog) -> bool:
    """Return whether `catalog` is empty, or is a SONA corpus with a fetched or presidential speech."""
    presidents = {term.speaker for term in load_terms_of_office()}
    documents = catalog.documents + catalog.removed
    has_addresses = any(document.is_fetched or document.speaker in presidents for document in documents)
    return catalog.kind in (None, "sona") and (has_addresses or not catalog.documents)


def is_fetch_enabled(catalog: Catalog, settings: Settings) -> bool:
    """Return whether the home of `catalog` tracks South Africa's addresses, ignoring `settings.offline`."""
    if settings.fetch is None:
        return is_south_african(catalog)
    return settings.fetch and catalog.kind in (None, "sona")


def find_address_document(delivered_on: date, documents: list[Document]) -> Document | None:
    """Return the president's speech of `delivered_on` among `documents`, ignoring other speakers."""
    term = find_term(delivered_on, load_terms_of_office())
    same_day = (document for document in documents if document.delivered_on == str(delivered_on))
    matches = (d for d in same_day if d.is_fetched or (d.speaker == term.speaker if term else d.is_address))
    return next(matches, None)


def find_missing_addresses(catalog: Catalog, settings: Settings, today: date) -> list[MissingAddress]:
    """Return the known addresses not in `catalog`, and later years with none by 1 March.

    An address that the user removed is not missing.
    """
    documents = catalog.documents + catalog.removed
    if not catalog.documents or not is_fetch_enabled(catalog, settings):
        return []
    known_days = sorted(address.day for address in load_known_addresses(catalog.home, settings))
    years = {int(document.delivered_on[:4]) for document in documents if document.is_address}
    first_year = known_days[-1].year + 1 if known_days else min(years, default=today.year)
    overdue_years = [year for year in range(first_year, today.year + (today.month >= 3)) if year not in years]
    missing_days = [day for day in known_days if day <= today and not find_address_document(day, documents)]
    return [MissingAddress(day.year, day) for day in missing_days] + [
        MissingAddress(year, None) for year in overdue_years
    ]
