"""The log of assessments in a home. Entries are only appended, so it is also their history."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from sona_assets.atomic_write import write_bytes
from sona_assets.checklist import NOT_ASSESSED
from sona_assets.errors import SonaError
from sona_assets.storage.home import Home

# By field: its text, or its date in ISO format.
type Values = dict[str, str]

# An empty `due_on` leaves the deadline as the speech states it, and this value removes it.
NO_DEADLINE = "none"
ATTRIBUTION_FIELDS = ("assessed_by", "assessed_on")
DEFAULT_VALUES: Values = {"status": NOT_ASSESSED} | dict.fromkeys(
    ("source_url", "comment", *ATTRIBUTION_FIELDS, "due_on"), ""
)


@dataclass(frozen=True)
class Edit:
    """The `submitted` values of a commitment, from a copy of the checklist that was made at `base_revision`.

    `text` is the commitment's wording. `source` names the copy, and `copy_key` identifies its file.
    `is_added` means that the user entered the commitment. `stated_due_on` is the speech's own due date.
    """

    commitment_id: str
    speech_id: str
    text: str
    submitted: Values
    base_revision: int
    source: str
    copy_key: str
    is_added: bool
    stated_due_on: str


@dataclass(frozen=True)
class LogEntry(Edit):
    """An edit, with the `values` that resulted. They are None if it conflicted, and so was not applied."""

    revision: int
    recorded_at: str
    values: Values | None


class AssessmentLog:
    def __init__(self, home: Home) -> None:
        self.path: Path = home.assessments
        self.entries: list[LogEntry] = []
        self._entries_by_id = defaultdict[str, list[LogEntry]](list)
        try:
            for fields in json.loads(self.path.read_bytes())["entries"] if self.path.exists() else ():
                self.append_entry(LogEntry(**fields))
        except (ValueError, KeyError, TypeError) as error:
            raise SonaError(f"{self.path} is damaged. Restore it from a backup.") from error

    @classmethod
    @contextmanager
    def open_for_update(cls, home: Home) -> Iterator[AssessmentLog]:
        """Yield the log, and then store all of its new entries, or none if the block raises."""
        # A run holds the same lock while it deletes temporary files.
        with home.acquire_lock("catalog"):
            log = cls(home)
            revision = log.revision
            yield log
            if log.revision > revision:
                content = {"entries": list(map(asdict, log.entries))}
                write_bytes(log.path, json.dumps(content, indent=1).encode())

    @property
    def revision(self) -> int:
        return len(self.entries)

    def append_entry(self, entry: LogEntry) -> None:
        self.entries.append(entry)
        self._entries_by_id[entry.commitment_id].append(entry)

    def list_commitment_ids(self) -> list[str]:
        return list(self._entries_by_id)

    def get_history(self, commitment_id: str) -> list[LogEntry]:
        return self._entries_by_id.get(commitment_id, [])

    def get_values(self, commitment_id: str, revision: int | None = None) -> Values:
        """Return the values of `commitment_id` at `revision`; by default the current ones."""
        for entry in reversed(self.get_history(commitment_id)):
            if entry.values and (revision is None or entry.revision <= revision):
                return entry.values
        return DEFAULT_VALUES

    def list_open_conflicts(self, commitment_id: str) -> list[LogEntry]:
        """Return the conflicting edits that were made after the copy of every applied edit."""
        history = self.get_history(commitment_id)
        seen_revision = max((entry.base_revision for entry in history if entry.values), default=0)
        return [entry for entry in history if not entry.values and entry.revision > seen_revision]
