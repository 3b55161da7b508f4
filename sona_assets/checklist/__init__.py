"""The checklist of promises, and the assessments that users record in it. sona makes no assessment itself."""

import re

from sona_assets.errors import SonaError

NOT_ASSESSED = "not_assessed"
STATUSES = (NOT_ASSESSED, "in_progress", "kept", "partly_kept", "broken", "not_a_promise")


def parse_status(text: str) -> str:
    """Return the status that `text` names in any case and spacing. An empty `text` is not assessed."""
    status = "_".join(filter(None, re.split(r"[\s_-]+", text.casefold()))) or NOT_ASSESSED
    if status not in STATUSES:
        raise SonaError(f"{text.strip()[:40]!r} is not a status. Use one of: {', '.join(STATUSES)}")
    return status
