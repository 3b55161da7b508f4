import json
from functools import reduce
from operator import getitem

import pytest

from sona_assets.errors import SonaError
from sona_assets.monitoring.alerts import post_alert, send_alerts
from sona_assets.settings import Settings
from sona_assets.storage.home import Home


def post_alerts(home, settings, *, is_quarantined, is_alert):
    row = {"speech_id": "a", "reason": "It differs.", "is_arrival": True, "is_alert": is_alert}
    return send_alerts(
        Home(home), settings, [row | {"hold_warning": "It is held." if is_quarantined else None}]
    )


def test_a_drift_alert_follows_the_quarantine_alert_of_the_same_speech(home, site):
    site.pages["/hook"] = "ok"
    settings = Settings(webhook_url=f"{site.url}/hook", offline=True)

    for is_quarantined in (True, True, False, False):
        post_alerts(home, settings, is_quarantined=is_quarantined, is_alert=True)

    assert [json.loads(post)["text"] for post in site.posts] == [
        "a: It is held.",
        "Drift alert for a. It differs.",
    ]


def test_a_queued_quarantine_alert_is_dropped_once_the_speech_is_valid(home, site):
    settings = Settings(webhook_url=f"{site.url}/hook")
    with pytest.raises(SonaError, match="returned status 404"):
        post_alerts(home, settings, is_quarantined=True, is_alert=False)

    assert post_alerts(home, settings, is_quarantined=False, is_alert=False) == 0
    assert list(home.glob("history/alerts/unsent/*")) == []


def test_an_offline_run_queues_an_alert_for_a_remote_webhook(home, monkeypatch):
    monkeypatch.setattr("requests.post", lambda *_, **__: pytest.fail("a request was made"))
    settings = Settings(webhook_url="https://chat.invalid/hook", offline=True)

    with pytest.raises(SonaError, match="offline"):
        post_alerts(home, settings, is_quarantined=False, is_alert=True)

    assert [marker.name for marker in home.glob("history/alerts/unsent/*")] == ["a"]


@pytest.mark.parametrize(
    ("webhook_format", "path"),
    [
        (None, ["text"]),
        ("discord", ["content"]),
        ("teams", ["attachments", 0, "content", "body", 0, "inlines", 0, "text"]),
    ],
)
def test_each_webhook_format_has_the_alert_text_in_its_field(webhook_format, path, site):
    site.pages["/hook"] = (204, {}, "")
    post_alert(f"{site.url}/hook", webhook_format, {"speech_id": "a", "reason": "It is far from Tarn."})

    assert reduce(getitem, path, json.loads(site.posts[0])) == "Drift alert for a. It is far from Tarn."
    with pytest.raises(SonaError, match="returned status 404"):
        post_alert(f"{site.url}/gone", webhook_format, {"speech_id": "a", "reason": ""})
