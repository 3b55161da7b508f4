"""Detect newly added speeches, and post their drift and quarantine alerts to a webhook."""

import html
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests

from sona_assets.atomic_write import write_bytes
from sona_assets.errors import SonaError
from sona_assets.settings import Settings
from sona_assets.storage.home import Home
from sona_assets.storage.state import HomeState, SeenSpeeches, StateFile

_HOST_PATTERNS = {
    "discord": r"(?:.*\.)?discord(?:app)?\.com",
    "teams": r".*\.(?:logic\.azure\.com|powerplatform\.com|webhook\.office\.com)",
}
# A speech can raise one alert while it is quarantined, and another for drift afterwards.
_QUARANTINE_SUFFIX = ".hold"


def get_report_path(home: Home, speech_id: str) -> Path:
    return home.reports / "drift" / f"{speech_id}.html"


def request_report(home: Home, speech_id: str) -> None:
    state = HomeState(home).requested_reports
    state.write((state.read() or {}) | {speech_id: True})


def detect_new_speeches(state: StateFile[SeenSpeeches], speech_ids: list[str]) -> list[str]:
    """Return the most recently added of `speech_ids`, always including the latest by date."""
    previous_state = state.read() or {"seen": speech_ids, "last": []}
    new_ids = [
        speech_id for speech_id in speech_ids if speech_id not in previous_state["seen"]
    ] or previous_state["last"]
    state.write({"seen": speech_ids, "last": new_ids})
    return [speech_id for speech_id in speech_ids if speech_id in new_ids or speech_id == speech_ids[-1]]


def send_alerts(home: Home, settings: Settings, drift: list[dict[str, Any]]) -> int:
    """Post each new alert in the `drift` rows once, and return the number posted.

    An alert whose request fails stays queued for the next run, unless `drift` no longer has it by then.
    """
    unsent_directory = home.history / "alerts" / "unsent"
    sent_directory = home.history / "alerts" / "sent"
    pending_alerts = {}
    for row in drift:
        is_new = row.pop("is_arrival")
        speech_id = row["speech_id"]
        quarantine_name = speech_id + _QUARANTINE_SUFFIX
        if row["hold_warning"]:
            name = quarantine_name
            # Format 2 recorded both kinds as an empty file named after the speech.
            if (marker := sent_directory / speech_id).exists() and not marker.stat().st_size:
                marker.replace(sent_directory / quarantine_name)
        else:
            name = speech_id
            is_new = (
                is_new
                or (sent_directory / quarantine_name).exists()
                or (unsent_directory / quarantine_name).exists()
            )
        is_due = (row["hold_warning"] or row["is_alert"]) and (is_new or (unsent_directory / name).exists())
        if is_due and not (sent_directory / name).exists():
            write_bytes(unsent_directory / name, b"")
            pending_alerts[name] = row
        if not row["hold_warning"]:
            (sent_directory / quarantine_name).unlink(missing_ok=True)
    for marker in unsent_directory.glob("[!.]*"):
        if marker.name not in pending_alerts:
            marker.unlink()
    for name, row in pending_alerts.items():
        if not settings.can_post_alerts:
            raise SonaError(
                "The run is offline, so its alert was not posted. Run without `offline` to post it."
            )
        post_alert(str(settings.webhook_url), settings.webhook_format, row)
        write_bytes(sent_directory / name, b"sent")
        (unsent_directory / name).unlink()
    return len(pending_alerts)


def post_alert(url: str, webhook_format: str | None, drift_row: dict[str, Any]) -> None:
    """Post `drift_row` to `url`, and raise SonaError unless the response status is 2xx.

    `webhook_format` defaults to the format of the host of `url`.
    """
    host = urlsplit(url).hostname or ""
    webhook_format = webhook_format or next(
        (name for name, pattern in _HOST_PATTERNS.items() if re.fullmatch(pattern, host)), "json"
    )
    try:
        # Slack redirects an unknown webhook to a page that returns 200.
        status = requests.post(
            url, json=_build_payload(webhook_format, drift_row), timeout=10, allow_redirects=False
        ).status_code
    except requests.RequestException as error:
        # The error's own text would put the URL, which is a secret, in the logs.
        raise SonaError(f"The webhook did not accept the alert ({type(error).__name__}).") from None
    if not 200 <= status < 300:
        raise SonaError(f"The webhook did not accept the alert (it returned status {status}).")


def _build_payload(webhook_format: str, drift_row: dict[str, Any]) -> dict[str, Any]:
    """Return the JSON body for `drift_row` in `webhook_format`, with mention and link syntax escaped."""
    text = f"Drift alert for {drift_row['speech_id']}. {drift_row['reason']}"
    if drift_row.get("hold_warning"):
        text = f"{drift_row['speech_id']}: {drift_row['hold_warning']}"
    if webhook_format == "discord":
        return {
            "content": re.sub(r"([][*_~`|<>\\])", r"\\\1", text)[:2_000],
            "allowed_mentions": {"parse": []},
        }
    if webhook_format == "teams":
        text_block = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}
        card = {"type": "AdaptiveCard", "version": "1.2", "body": [text_block]}
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
        return {"type": "message", "attachments": [attachment]}
    # Slack and Mattermost show `text`. A zero-width space disables Mattermost's @channel and [a](link).
    return {"text": re.sub(r"([]@])", "\\1\u200b", html.escape(text, quote=False)), **drift_row}
