"""Read a table, a transcript, a chat export or a directory per label into a batch of labelled rows."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.formats.documents import read_document
from sona_assets.formats.files import (
    PLAIN_SUFFIXES,
    describe_omissions,
    get_suffix,
    list_files,
    list_zip_entries,
    open_zip,
    read_file,
    wrap_parser_errors,
)
from sona_assets.formats.table_parsers import MMS_COLUMN
from sona_assets.formats.tables import TABLE_SUFFIXES, ColumnOptions, Table, read_table
from sona_assets.ingest.embargo import refuse_embargoed_text
from sona_assets.ingest.speakers import MISSING_LABEL_VALUES, SpeakerRegistry
from sona_assets.ingest.speech_metadata import IncomingDocument
from sona_assets.text.dates import parse_date_column
from sona_assets.text.normalization import fix_mojibake, normalise_text
from sona_assets.text.person_names import count_given_letters, parse_name
from sona_assets.text.segmentation.paragraphs import insert_missing_spaces, split_paragraphs
from sona_assets.text.segmentation.sentences import split_sentences
from sona_assets.text.segmentation.speaker_labels import Label
from sona_assets.text.segmentation.speaker_turns import find_turns

_COLUMN_FLAGS_HINT = "Name them with --text-column and --label-column"

# WhatsApp's placeholders for a picture, a call or a message, which appear under the sender's name.
_PLACEHOLDER_PATTERN = re.compile(
    r"(?i)<[^<>]{1,200}>|(?:image|video|audio|sticker|gif|contact card|.{0,100}document) omitted"
    r"|\S+ \(file attached\)|(?:this message was deleted|you deleted this message)\.?|null"
    r"|(?:missed )?(?:voice|video) call\b.{0,40}|messages and calls are end-to-end encrypted\..*"
)
_APP_SUFFIX_PATTERN = re.compile(r"(?<=\S) (?:<This message was edited>|(?:image|video|GIF) omitted)$")


class LabelledRow(NamedTuple):
    """One imported text. Sentences that were split from one row of a file share a `source_row_id`."""

    text: str
    label: str
    group: str | None
    date: str | None
    source_row_id: str | None = None


@dataclass
class Batch:
    messages: list[str]
    has_person_labels: bool
    rows: list[LabelledRow] = field(default_factory=list)
    skipped_counts: Counter[str] = field(default_factory=Counter)


def build_batch(table: Table, columns: ColumnOptions, should_split: bool = False) -> Batch:
    """Return the rows of `table` that have a text and a label; with `should_split`, one per sentence."""
    text_index = table.require_column("text", columns.text, _COLUMN_FLAGS_HINT)
    label_index = table.require_column("label", columns.label, _COLUMN_FLAGS_HINT)
    group_index = table.find_column("group", columns.group)
    group_index = None if group_index == label_index else group_index
    date_index = table.find_column("date", columns.date)
    indices = {"text": text_index, "label": label_index, "group": group_index, "date": date_index}
    summary = ", ".join(f"{role} = {table.columns[i]}" for role, i in indices.items() if i is not None)
    has_person_labels = bool(re.search(r"(?i)speaker|president|author", table.columns[label_index]))
    batch = Batch([f"Columns: {summary}.", *table.warnings], has_person_labels)
    duplicate_pattern = re.compile(rf"{re.escape(table.columns[text_index])}_\d+")
    if duplicate := next(filter(duplicate_pattern.fullmatch, table.columns), None):
        batch.messages.append(f"The column {duplicate} was left out; --text-column {duplicate} imports it.")
    dates = _parse_dates(table.get_cells(date_index), columns.date_order, batch.messages)
    cells = map(table.get_cells, (text_index, label_index, group_index))
    for cell, label, group, day in zip(*cells, dates, strict=True):
        if len(cell) > limits.MAX_TEXT_CHARACTERS:
            batch.skipped_counts[f"more than {limits.MAX_TEXT_CHARACTERS:,} characters"] += 1
        elif not (text := normalise_text(cell)):
            batch.skipped_counts["no text"] += 1
        elif label.strip() in MISSING_LABEL_VALUES:
            batch.skipped_counts["no label"] += 1
        else:
            row = LabelledRow(text, fix_mojibake(label), group.strip() or None, day)
            batch.rows += split_row(row, cell) if should_split else [row]
    return batch


def split_row(row: LabelledRow, cell: str) -> list[LabelledRow]:
    """Return a copy of `row` per sentence of `cell`.

    The copies share a `source_row_id`, which is a content digest and so is stable across exports.
    """
    source_row_id = f"row-{sha256(row.text.encode()).hexdigest()[:16]}"
    sentences = split_sentences(normalise_text(insert_missing_spaces(cell)))
    return [row._replace(text=sentence, source_row_id=source_row_id) for sentence in sentences]


def merge_name_variants(
    rows: list[LabelledRow], stored_labels: list[str]
) -> tuple[list[LabelledRow], list[str]]:
    """Return `rows` with one label per person, from `stored_labels` if possible, and a message on merges."""
    counts = Counter(row.label for row in rows)
    registry = SpeakerRegistry([], [(label, None) for label in stored_labels])
    canonical = {}
    # The most complete names are resolved first, so that a bare surname is compared with all its matches.
    for label in sorted(counts, key=lambda label: (-count_given_letters(parse_name(label)), -counts[label])):
        matches = registry.find_speakers(label) if label not in stored_labels else []
        canonical[label] = matches[0] if len(matches) == 1 else label
        registry.add_speaker(canonical[label], label)
    merges = [
        f"{old} as {new}" for old, new in canonical.items() if make_label_key(old) != make_label_key(new)
    ]
    if not merges:
        return rows, []
    return [row._replace(label=canonical[row.label]) for row in rows], [f"Read {'; '.join(merges[:12])}."]


@lru_cache(maxsize=100_000)
def make_label_key(label: str) -> str:
    """Return a key that ignores the case, spacing and typography of `label`, and equates 1 and 1.0."""
    return "".join(normalise_text(_clean_label(label)).casefold().split()).removesuffix(".")


def canonicalise_labels(labels: Iterable[str], aliases: Mapping[str, str]) -> dict[str, str]:
    """Map each of `labels` to its entry in `aliases`, or else to its commonest spelling."""
    counts = Counter(labels)
    aliased_names = {make_label_key(old): new for old, new in aliases.items()}
    names = {make_label_key(new): new for new in aliases.values()} | aliased_names
    for label, _ in counts.most_common():
        names.setdefault(make_label_key(label), _clean_label(label))
    return {label: names[make_label_key(label)] for label in counts}


def read_transcript(text: str) -> Table:
    """Return a table with one row per speaker turn in `text`.

    For a chat, the label column is named `sender`, which disables the merging of name variants.
    """
    texts, boilerplate = split_paragraphs(text)
    turns: list[tuple[Label, list[str]]] = []
    unlabelled_paragraphs = []
    for paragraph, turn in zip(texts, find_turns(texts), strict=True):
        if turn.label:
            turns.append((turn.label, [paragraph[turn.label.end :]]))
        elif not turn.active_label:
            unlabelled_paragraphs.append(paragraph)
        elif turn.active_label is turns[-1][0]:
            turns[-1][1].append(paragraph)
        else:  # The turn resumes after an interjection.
            turns.append((turn.active_label, [paragraph]))
    names = {label.name for label, _ in turns}
    rows = []
    notices = []
    for label, parts in turns:
        words = _APP_SUFFIX_PATTERN.sub("", " ".join(parts).strip())
        if label.day and (not label.name or _PLACEHOLDER_PATTERN.fullmatch(words)):
            notices.append(words)
        else:
            holder = label.office_holder
            rows.append([holder if holder and holder in names else label.name, words, label.day])
    messages = describe_omissions("Lines outside any turn", unlabelled_paragraphs + boilerplate)
    messages += describe_omissions("The app's own notices", notices)
    if any(label.day for label, _ in turns):
        return Table(["sender", "text", "date"], rows, messages)
    return Table(["speaker", "text"], [row[:2] for row in rows], messages)


def read_batch(path: Path, columns: ColumnOptions, split_sentences: bool) -> tuple[bytes, Batch]:
    """Return the original bytes of `path`, to be stored, and its rows."""
    if path.is_dir():
        data, table = _read_label_directories(path, split_sentences)
        return data, build_batch(table, ColumnOptions(), split_sentences)
    data = read_file(path)
    table = _read_file(path.name, data, columns)
    batch = build_batch(table, columns, split_sentences)
    if MMS_COLUMN in table.columns and batch.skipped_counts and not columns.text:
        batch.messages.append(f"To import multimedia messages too, add --text-column {MMS_COLUMN}.")
    return data, batch


def _clean_label(label: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", " ".join(fix_mojibake(label).split()))


def _parse_dates(cells: list[str], order: str | None, messages: list[str]) -> list[str | None]:
    try:
        dates = parse_date_column(cells, order)
    except SonaError as error:
        messages.append(f"The dates were left out: {error}. Import with --replace --date-order dmy or mdy.")
        return [None] * len(cells)
    if unparsed_cells := [cell for cell, day in zip(cells, dates, strict=True) if cell.strip() and not day]:
        example = unparsed_cells[0][:40]
        messages.append(
            f"{len(unparsed_cells):,} rows were imported without a date, as in {example!r}. "
            "A date needs a day, a month and a year, as in 2031-02-13."
        )
    return [str(day) if day else None for day in dates]


def _read_file(name: str, data: bytes, columns: ColumnOptions) -> Table:
    suffix = get_suffix(name)
    if suffix == ".zip":
        return _read_chat_zip(data, columns)
    if suffix in TABLE_SUFFIXES or columns.text:
        return read_table(name, data, columns.text)
    with suppress(SonaError):  # a table may have any name
        table = read_table(name, b"" if suffix in (".docx", ".pdf") else data)
        has_text = len(table.columns) > 1 and table.find_column("text") is not None
        if has_text and table.find_column("label", columns.label) is not None:
            return table
    text = read_document(name, data)
    turns = read_transcript(text.text)
    if "date" not in turns.columns:  # a chat's messages are no notice
        refuse_embargoed_text(IncomingDocument(text, name, data), None, "delete the notice")
    if turns.rows:
        return Table(turns.columns, turns.rows, text.warnings + turns.warnings)
    with suppress(SonaError):
        if suffix in PLAIN_SUFFIXES and "\t" in text.text.partition("\n")[0]:
            return read_table(name, data)
    raise SonaError(
        "it has neither columns of text and labels nor turns like `NAME: words`. For one person's "
        "speech use `sona add`; for a table, name its columns with --text-column and --label-column"
    )


def _read_chat_zip(data: bytes, columns: ColumnOptions) -> Table:
    """Read the one table or text file in the zip `data`, ignoring other entries, such as pictures."""
    with wrap_parser_errors("a zip"):
        archive = open_zip(data)
        entries = list_zip_entries(archive)
        paths = [path for path in entries if path.suffix.lower() in (".txt", *TABLE_SUFFIXES)]
        if len(paths) != 1:
            raise SonaError(
                "a zip must contain one table or chat. Unpack it, and import its files or directory"
            )
        table = _read_file(paths[0].name, archive.read(entries[paths[0]]), columns)
    if len(entries) > 1:
        table.warnings.append(f"The zip's other files ({len(entries) - 1:,}) were left out.")
    return table


def _read_label_directories(path: Path, split_sentences: bool) -> tuple[bytes, Table]:
    """Read `path`, which has a subdirectory per label and a file per row. Return its zip and its table."""
    files = [file.relative_to(path) for file in list_files(path)]
    if files and not any(file.parent.parts for file in files):
        raise SonaError(
            "its files are not in subdirectories, so they have no labels. Make a subdirectory per label, "
            f"and move the files into them, as in {path.name}/LABEL/{files[0].name}"
        )
    rows = []
    warnings = []
    buffer = BytesIO()
    with ZipFile(buffer, "w", strict_timestamps=False) as archive:
        for file in files:
            try:
                if not file.parent.parts:
                    raise SonaError("it is not in a label's subdirectory")
                text = read_document(file.name, read_file(path / file))
            except SonaError as error:
                warnings.append(f"Left out {file}: {error}.")
                continue
            archive.write(path / file, file)
            warnings += [f"{file}: {warning}" for warning in text.warnings]
            # The sentences of one file share a group, so that they are held out together.
            rows.append([text.text, file.parts[0], str(file) if split_sentences else ""])
            if buffer.tell() > limits.MAX_UNPACKED_BYTES:
                raise SonaError(f"it is larger than the limit of {limits.MAX_UNPACKED_BYTES // limits.MB} MB")
    overflow = [f"And {len(warnings) - 10:,} more such files."] if len(warnings) > 10 else []
    return buffer.getvalue(), Table(["text", "label", "group"], rows, warnings[:10] + overflow)
