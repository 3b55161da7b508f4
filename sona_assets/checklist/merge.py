"""Merge an edit into the log: a three-way merge of its fields with the copy's base and the stored values."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

from sona_assets.checklist.log import ATTRIBUTION_FIELDS, AssessmentLog, Edit, LogEntry, Values

type Outcome = Literal["added", "saved", "unchanged", "reverted", "conflict"]


def merge_edit(log: AssessmentLog, edit: Edit, *, overwrite: bool = False) -> Outcome:
    """Apply the fields that `edit` changed. If someone else changed one too, record it as a conflict.

    With `overwrite`, a conflicting edit is applied. A row that is as it was exported changes nothing. Its
    outcome is "reverted" if the same file had other values before: another copy may have replaced it.
    """
    history = log.get_history(edit.commitment_id)
    exported, current = (
        log.get_values(edit.commitment_id, revision) for revision in (edit.base_revision, None)
    )
    later_entries = [entry for entry in history if entry.values and entry.revision > edit.base_revision]
    same_file_entries = [
        entry for entry in later_entries if edit.copy_key and entry.copy_key == edit.copy_key
    ]
    if history and all(_is_same_text(value, exported[field]) for field, value in edit.submitted.items()):
        return "reverted" if same_file_entries and current != exported else "unchanged"
    if not same_file_entries and any(entry.submitted == edit.submitted for entry in later_entries):
        return "unchanged"
    base = _find_base_values(edit, exported, later_entries)
    changes = {
        field: value
        for field, value in edit.submitted.items()
        if not (_is_same_text(value, base[field]) or _is_same_text(value, current[field]))
    }
    if edit.is_added and not history:
        record_edit(log, edit, current | changes)
        return "added"
    if not changes:
        return "unchanged"
    contested_fields = {field for field in changes if current[field] != base[field]}
    if contested_fields.issubset(ATTRIBUTION_FIELDS):
        combined = {
            field: _combine_values(field, current[field], changes[field]) for field in contested_fields
        }
        if (values := current | changes | combined) == current:
            return "unchanged"
        record_edit(log, edit, values)
    elif overwrite:
        record_edit(log, replace(edit, base_revision=log.revision), current | changes)
    else:
        if all(entry.submitted != edit.submitted for entry in log.list_open_conflicts(edit.commitment_id)):
            record_edit(log, edit, None)
        return "conflict"
    return "saved"


def record_edit(log: AssessmentLog, edit: Edit, values: Values | None) -> None:
    recorded_at = datetime.now(UTC).isoformat(timespec="seconds")
    log.append_entry(
        LogEntry(**vars(edit), revision=log.revision + 1, recorded_at=recorded_at, values=values)
    )


def describe_values(values: Values) -> str:
    """Return a phrase such as 'the status kept, by Quill' for the fields of `values` that are set."""
    templates = {
        "status": "the status {}",
        "comment": '"{}"',
        "assessed_by": "by {}",
        "assessed_on": "on {}",
        "due_on": "due {}",
    }
    return ", ".join(templates.get(field, "{}").format(value) for field, value in values.items() if value)


def _find_base_values(edit: Edit, exported: Values, later_entries: list[LogEntry]) -> Values:
    """Return the values that the checker of `edit` last saw: `exported`, with their own later edits.

    A name that the export already had, or no name, identifies a checker only within one file.
    """
    checker = edit.submitted.get("assessed_by", "")
    is_signed = checker not in ("", exported["assessed_by"])
    base = exported
    for entry in later_entries:
        is_same_file = bool(edit.copy_key) and entry.copy_key == edit.copy_key
        if entry.submitted.get("assessed_by", "") == checker and (is_signed or is_same_file):
            base = base | entry.submitted
    return base


def _is_same_text(submitted: str, stored: str) -> bool:
    """Return whether `submitted` is `stored`, or what Excel's default CSV encoding makes of it."""
    return submitted in (stored, stored.encode("cp1252", "replace").decode("cp1252"))


def _combine_values(field: str, stored: str, submitted: str) -> str:
    """Return the later of two dates, or the names of both checkers."""
    if field == "assessed_on":
        return max(stored, submitted)
    return "; ".join(filter(None, dict.fromkeys([*stored.split("; "), *submitted.split("; ")])))
