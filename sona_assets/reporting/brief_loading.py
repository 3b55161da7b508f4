"""Open the brief of a published speech, of one that no run has published yet, or of a file."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date

from sona_assets.errors import SonaError
from sona_assets.reporting.brief import DEFAULT_MAX_WORDS, Brief
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.storage.speech_selection import find_speech, find_speeches, list_stored_speeches
from sona_assets.storage.warehouse import Row, Warehouse, open_warehouse

_UNPUBLISHED_NOTICE = "This brief is computed from the stored texts. `sona run` publishes it."
_OUTDATED_NOTICE = (
    "The corpus has changed since the last run, and this brief is from that run. Use `sona run`."
)


@dataclass(frozen=True)
class BriefOptions:
    """`against` has selectors of the speeches to compare with, in place of the earlier ones."""

    against: Sequence[str] = ()
    max_words: int = DEFAULT_MAX_WORDS


@contextmanager
def open_brief(home: Home, selector: str | None, options: BriefOptions) -> Iterator[Brief]:
    """Yield the brief of the stored speech `selector`; by default the latest, even if it awaits a run."""
    catalog = Catalog.read(home)
    with ExitStack() as stack:
        warehouse = stack.enter_context(open_warehouse(home)) if home.warehouse.exists() else None
        published = warehouse.fetch_rows("from speeches order by sequence") if warehouse else []
        stored = list_stored_speeches(catalog, published)
        if warehouse and (catalog.kind == "imported" or not stored):
            notices = [_OUTDATED_NOTICE] if stored and stored != published else []
            yield _create_brief(home, warehouse, find_speech(selector, published), options, notices)
        elif not stored or catalog.kind == "imported":
            raise home.build_missing_error("warehouse")
        else:
            speech = find_speech(selector, stored)
            count = stored.index(speech) + 1
            if warehouse and stored[:count] == published[:count]:
                yield _create_brief(home, warehouse, speech, options, [])
            else:
                yield stack.enter_context(
                    _open_preview_brief(catalog, speech["speech_id"], options, [_UNPUBLISHED_NOTICE])
                )


@contextmanager
def open_file_brief(
    home: Home,
    file_name: str,
    data: bytes,
    options: BriefOptions,
    speaker: str | None = None,
    delivered_on: date | None = None,
) -> Iterator[Brief]:
    """Yield the brief of the speech in `data`, against the speeches of `home`. Nothing is stored."""
    from sona_assets.ingest.drafts import create_draft, read_single_speech  # imports the file readers

    catalog = Catalog.read(home)
    if not catalog.documents:
        raise SonaError(
            f"{home.path} holds no speeches to compare {file_name} with. Add them with `sona add`."
        )
    try:
        draft = create_draft(catalog, read_single_speech(file_name, data), speaker, delivered_on)
    except SonaError as error:
        raise SonaError(f"{file_name}: {str(error).replace('Add it with', 'Pass').rstrip('.')}.") from error
    notices = [f'Under embargo: the text is marked "{draft.embargo}".'] if draft.embargo else []
    notices += [f"This brief is of {file_name}, which is not stored.", *draft.warnings]
    with _open_preview_brief(draft.catalog, draft.document.speech_id, options, notices) as brief:
        yield brief


@contextmanager
def _open_preview_brief(
    catalog: Catalog, speech_id: str, options: BriefOptions, notices: list[str]
) -> Iterator[Brief]:
    from sona_assets.reporting.preview import open_preview  # imports pandas

    with open_preview(catalog, speech_id) as warehouse:
        (speech,) = warehouse.fetch_rows("from speeches where speech_id = $1", speech_id)
        yield _create_brief(catalog.home, warehouse, speech, options, notices, is_published=False)


def _create_brief(
    home: Home,
    warehouse: Warehouse,
    speech: Row,
    options: BriefOptions,
    notices: list[str],
    *,
    is_published: bool = True,
) -> Brief:
    references = _find_references(warehouse, speech, options.against) if options.against else []
    changes = None
    if references:
        from sona_assets.reporting.custom_comparison import compute_changes  # imports pandas

        changes = compute_changes(home, warehouse, speech, references)
    return Brief(warehouse, speech, options.max_words, references, changes, notices, is_published)


def _find_references(warehouse: Warehouse, speech: Row, selectors: Sequence[str]) -> list[Row]:
    speeches = warehouse.fetch_rows("from speeches order by sequence")
    ids = {row["speech_id"] for selector in selectors for row in find_speeches(selector, speeches)}
    references = [row for row in speeches if row["speech_id"] in ids - {speech["speech_id"]}]
    if not references:
        raise SonaError(f"--against names only {speech['speech_id']} itself. Name another speech.")
    if not (references := [row for row in references if not row["held_because"]]):
        raise SonaError("--against names only held speeches, which are left out of every comparison.")
    return references
