"""Import a user's labelled corpus into a home as batches, skipping rows that earlier batches contain."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.formats.files import add_file_name_to_errors
from sona_assets.formats.tables import ColumnOptions
from sona_assets.ingest.batch_readers import (
    LabelledRow,
    canonicalise_labels,
    make_label_key,
    merge_name_variants,
    read_batch,
    split_row,
)
from sona_assets.storage.catalog import Catalog, Document
from sona_assets.storage.home import Home
from sona_assets.text.normalization import make_duplicate_key, normalise_for_model

# A file is a re-export of a batch if it contains at least this fraction of the batch's rows.
_MIN_REEXPORT_FRACTION = 0.8
# A smaller overlap is a re-export if it has this many distinct texts of `_MIN_DISTINCTIVE_WORDS` words. Short
# texts such as "ok" recur by chance.
_MIN_SHARED_TEXTS = 10
_MIN_DISTINCTIVE_WORDS = 5
_OPTIONAL_COLUMNS = ("group", "date", "source_row_id")

type _Rows = list[LabelledRow]
# For each text key, the first row with each of its labels, by label key.
type _LabelIndex = dict[str, dict[str, LabelledRow]]


def import_corpus(
    home: Home, path: Path, columns: ColumnOptions, split_sentences: bool = False, may_replace: bool = False
) -> list[str]:
    """Store the file or directory `path` as a batch, and return messages on what was imported and skipped."""
    Catalog.read(home).require_kind("imported")
    with add_file_name_to_errors(path):
        data, batch = read_batch(path, columns, split_sentences)
        skipped_summary = ", ".join(
            f"{count:,} with {reason}" for reason, count in batch.skipped_counts.items()
        )
        if not batch.rows:
            cause = f"it has no row with both a text and a label ({skipped_summary or 'no rows'})."
            raise SonaError(" ".join([cause, *batch.messages[1:]]))
        if (label_count := len({make_label_key(row.label) for row in batch.rows})) > limits.MAX_LABELS:
            cause = f"it has {label_count:,} labels, and the limit is {limits.MAX_LABELS}"
            raise SonaError(f"{cause}. Check --label-column")
    messages = [f"Left out {skipped_summary}.", *batch.messages] if skipped_summary else batch.messages
    with Catalog.open_for_update(home) as catalog:
        catalog.require_kind("imported")
        catalog.kind = "imported"
        original = catalog.store_original(path.name + (".zip" if path.is_dir() else ""), data)
        importer = _BatchImporter(catalog, path.name, original)
        merges: list[str] = []
        if batch.has_person_labels:
            batch.rows, merges = merge_name_variants(batch.rows, importer.stored_labels)
        return [*importer.import_rows(batch.rows, may_replace), *merges, *messages]


def load_batch_rows(catalog: Catalog, document: Document) -> _Rows:
    return [LabelledRow(*row) for row in json.loads(catalog.read_content(document))]


class _BatchImporter:
    """Reconciles the rows of one file with the batches that `catalog` had before the import."""

    def __init__(self, catalog: Catalog, file_name: str, original: str) -> None:
        self._catalog = catalog
        self._file_name = file_name
        self._original = original
        self._batches = {document: load_batch_rows(catalog, document) for document in catalog.documents}
        self._indexes = {document: _index_labels(rows) for document, rows in self._batches.items()}
        self.stored_labels = list(dict.fromkeys(row.label for rows in self._batches.values() for row in rows))

    def import_rows(self, rows: _Rows, may_replace: bool) -> list[str]:
        """Store the new `rows`. With `may_replace`, also correct stored labels and replace a duplicate."""
        labels = _index_labels(rows)
        same_file = [document for document in self._batches if document.original[:16] == self._original[:16]]
        overlaps = {document: len(index.keys() & labels) for document, index in self._indexes.items()}
        reexported_batches = [
            d for d in overlaps if overlaps[d] >= _MIN_REEXPORT_FRACTION * len(self._indexes[d])
        ]
        duplicate = next(iter(same_file + reexported_batches), None)
        replaced = duplicate if may_replace else None
        retained_batches = {
            document: batch for document, batch in self._batches.items() if document is not replaced
        }
        if may_replace or not same_file:
            _require_same_splitting(rows, retained_batches)
        new_texts = set(labels).difference(*self._indexes.values())

        # In a mostly new file, a repeated text such as "ok" with another label is not a correction.
        if not may_replace or (not duplicate and 2 * len(new_texts) > len(labels)):
            hint = "This file is mostly new." if may_replace else "Import it with --replace to correct them."
            conflicts = self._describe_conflicts(labels, f"The stored labels are kept. {hint}")
            new_rows = _remove_stored_rows(rows, retained_batches.values())
            if not may_replace and (same_file or not new_rows):
                stored_document = duplicate or next(filter(overlaps.get, overlaps))
                cause = (
                    f"it is already here as {stored_document.speech_id}. Use --replace to import it again."
                )
                return [f"Skipped {self._file_name}: {cause}", *conflicts]
            return self._store_rows(new_rows, skipped_count=len(rows) - len(new_rows)) + conflicts

        messages = self._describe_conflicts(labels, "They now have this file's labels.")
        for document in retained_batches:
            self._relabel_batch(document, labels)
        if not duplicate:
            rows = [row for row in rows if _make_text_key(row) in new_texts]
            return messages + (self._store_rows(rows) if rows else [f"{self._file_name} has no new rows."])
        rows = _fill_missing_columns(rows, self._indexes[duplicate])
        if count := len(self._indexes[duplicate].keys() - labels):
            messages.append(
                f"Removed the texts of {duplicate.speech_id} that are not in this file ({count:,})."
            )
        if not same_file:
            messages.append(f"The file that it replaces stays in originals/{duplicate.original}.")
        new_rows = _remove_stored_rows(rows, retained_batches.values()) or rows
        return self._store_rows(new_rows, len(rows) - len(new_rows), duplicate) + messages

    def _store_rows(self, rows: _Rows, skipped_count: int = 0, replaced: Document | None = None) -> list[str]:
        """Store `rows` as a new batch, or in place of `replaced`, and return messages that describe it."""
        catalog = self._catalog
        batch_number = len(catalog.documents) + len(catalog.removed) + 1
        batch_id = replaced.speech_id if replaced else f"batch-{batch_number:03}"
        last_day = max((row.date for row in rows if row.date), default=str(date.today()))
        content = catalog.store_content(json.dumps(rows))
        document = Document(
            batch_id, None, last_day, self._file_name, self._original, content, "label column"
        )
        self._insert_document(document, replaced)

        names = canonicalise_labels((row.label for row in rows), {})
        counts = Counter(names[row.label] for row in rows).most_common()
        summary = ", ".join(f"{label} {count:,}" for label, count in counts[:12])
        ending = ", ..." if len(counts) > 12 else "."
        messages = [f"Took {len(rows):,} rows as {batch_id}, with {len(counts)} labels: {summary}{ending}"]
        stored_keys = set(map(make_label_key, self.stored_labels))
        new_labels = [label for label, _ in counts if make_label_key(label) not in stored_keys]
        if stored_keys and new_labels:
            messages.append(f"New labels here: {', '.join(new_labels[:12])}.")
        if conflicts := [list(group.values()) for group in _index_labels(rows).values() if len(group) > 1]:
            labels = " and ".join(names[row.label] for row in conflicts[0][:3])
            messages.append(
                f"Texts with conflicting labels ({len(conflicts):,}) are modelled under their first, "
                f"as in {conflicts[0][0].text[:40]!r} ({labels})."
            )
        if skipped_count:
            messages.append(f"Skipped {skipped_count:,} rows that are already here in earlier batches.")
        return messages

    def _relabel_batch(self, document: Document, labels: _LabelIndex) -> None:
        def correct_label(row: LabelledRow) -> LabelledRow:
            group = labels.get(_make_text_key(row), {})
            is_correct = not group or make_label_key(row.label) in group
            return row if is_correct else row._replace(label=_get_first_row(group).label)

        rows = list(map(correct_label, self._batches[document]))
        if rows != self._batches[document]:
            content = self._catalog.store_content(json.dumps(rows))
            self._insert_document(replace(document, content=content), document)

    def _insert_document(self, document: Document, replaced: Document | None) -> None:
        """Append `document` to the catalog, or put it at the index of `replaced`."""
        documents = self._catalog.documents
        documents.insert(documents.index(replaced) if replaced else len(documents), document)
        if replaced:
            self._catalog.mark_replaced(replaced)

    def _describe_conflicts(self, labels: _LabelIndex, resolution: str) -> list[str]:
        conflicts = [
            (_get_first_row(index[text]), _get_first_row(group))
            for index in self._indexes.values()
            for text, group in labels.items()
            if text in index and index[text].keys().isdisjoint(group)
        ]
        return [
            f"Labels conflict for texts that are already here ({len(conflicts):,}), as in {old.text[:40]!r}: "
            f"{old.label} was stored, and this file says {new.label}. {resolution}"
            for old, new in conflicts[:1]
        ]


def _fill_missing_columns(rows: _Rows, stored: _LabelIndex) -> _Rows:
    """Return `rows`, with each column that is empty in all of them copied from `stored`.

    A file of corrections may have only the text and label columns.
    """
    columns = [name for name in _OPTIONAL_COLUMNS if not any(getattr(row, name) for row in rows)]

    def fill_row(row: LabelledRow) -> LabelledRow:
        stored_rows_by_label = stored.get(_make_text_key(row))
        source = _get_first_row(stored_rows_by_label) if stored_rows_by_label else row
        return row._replace(**{name: getattr(source, name) for name in columns})

    return list(map(fill_row, rows))


def _remove_stored_rows(rows: _Rows, batches: Iterable[_Rows]) -> _Rows:
    """Return `rows` without those already stored in `batches`.

    Each stored row matches at most one of `rows`.
    """
    for batch in batches:
        matches = _match_rows(rows, batch)
        if _is_reexport([rows[index] for index in matches], batch):
            rows = [row for index, row in enumerate(rows) if index not in matches]
    return rows


def _require_same_splitting(rows: _Rows, batches: Mapping[Document, _Rows]) -> None:
    """Raise SonaError if `rows` re-export one of `batches` with another setting of --split-sentences."""
    is_split = _is_split(rows)
    other_batches = {d.speech_id: batch for d, batch in batches.items() if _is_split(batch) != is_split}
    sentences = _split_rows(rows) if other_batches else []
    for batch_id, batch in other_batches.items():
        stored_sentences = _split_rows(batch)
        shared_sentences = [sentences[index] for index in _match_rows(sentences, stored_sentences)]
        # A row of one sentence is the same under either setting, so `_remove_stored_rows` finds it.
        has_split_matches = len(shared_sentences) > len(_match_rows(rows, batch))
        if has_split_matches and _is_reexport(shared_sentences, stored_sentences):
            setting = "without" if is_split else "with"
            raise SonaError(
                f"This file repeats {batch_id}, which was imported {setting} --split-sentences. Import it "
                f"{setting} that flag too, or first import the file of {batch_id} again with --replace "
                "and the new setting."
            )


def _is_split(rows: _Rows) -> bool:
    return any(row.source_row_id for row in rows)


def _split_rows(rows: _Rows) -> _Rows:
    return rows if _is_split(rows) else [sentence for row in rows for sentence in split_row(row, row.text)]


def _is_reexport(matched_rows: _Rows, batch: _Rows) -> bool:
    texts = {row.text for row in matched_rows}
    distinctive_count = sum(len(text.split()) >= _MIN_DISTINCTIVE_WORDS for text in texts)
    return len(matched_rows) >= _MIN_REEXPORT_FRACTION * len(batch) or distinctive_count >= _MIN_SHARED_TEXTS


def _match_rows(rows: _Rows, batch: _Rows) -> set[int]:
    """Return the indices of the `rows` that equal a row of `batch`, or differ only by a corrected label."""
    has_groups = all(any(row.group for row in side) for side in (rows, batch))
    has_dates = all(any(row.date for row in side) for side in (rows, batch))

    def make_row_key(row: LabelledRow) -> tuple[str, str | None, str | None]:
        group_key = make_label_key(row.group or "") if has_groups else None
        return row.text, group_key, row.date if has_dates else None

    label_counts = Counter((make_row_key(row), make_label_key(row.label)) for row in batch)
    counts = Counter(map(make_row_key, batch))
    keys = [(make_row_key(row), make_label_key(row.label)) for row in rows]
    matches = set()
    for ignore_label in (False, True):
        for index, (key, label) in enumerate(keys):
            if index not in matches and counts[key] and (ignore_label or label_counts[key, label]):
                counts[key] -= 1
                label_counts[key, label] -= 1
                matches.add(index)
    return matches


def _index_labels(rows: _Rows) -> _LabelIndex:
    index: _LabelIndex = {}
    for row in rows:
        index.setdefault(_make_text_key(row), {}).setdefault(make_label_key(row.label), row)
    return index


def _get_first_row(rows_by_label: dict[str, LabelledRow]) -> LabelledRow:
    return next(iter(rows_by_label.values()))


def _make_text_key(row: LabelledRow) -> str:
    return make_duplicate_key(normalise_for_model(row.text))
