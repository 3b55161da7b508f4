"""An end-to-end test of the February address, as a loopback site publishes and corrects it."""

import json

from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.cli import get_rows, query_rows, read_prose, run_cli
from sona_assets_tests.helpers.mock_site import NEW_MARKUP, render_listing, render_speech_page

PROMISE_TEMPLATE = "We will spend R{} billion on a new breakwater by 2039."


def test_a_truncated_then_complete_then_corrected_page_and_a_new_speaker(mutable_home, site, monkeypatch):
    monkeypatch.setenv("SONA_FETCH", "true")
    monkeypatch.setenv("SONA_WEBHOOK_URL", f"{site.url}/hook")
    site.pages["/hook"] = "ok"
    links = {}

    def publish_and_run(speaker, year, lines):
        links[f"/{year}"] = f"{year} State of the Nation Address"
        site.pages |= {
            "/state-nation-address": render_listing(links),
            f"/{year}": render_speech_page(NEW_MARKUP, speaker, year, lines=lines),
        }
        site.posts.clear()
        output = run_cli(mutable_home, "run").output
        (speech,) = query_rows(mutable_home, f"from speeches where year(delivered_on) = {year}")
        brief = get_rows(mutable_home, "brief")
        assert {line["speech_id"] for line in brief} == {speech["speech_id"]}
        assert len(list(mutable_home.glob(f"reports/speeches/{year}*"))) == 1
        assert read_prose(mutable_home, speech["speech_id"]) == lines[2:]
        alerts = [json.loads(post)["text"] for post in site.posts]
        return output, speech["held_because"], " ".join(line["text"] for line in brief), alerts

    def make_address(billions):
        lines = synthetic_corpus.make_body("Tarn", 2037, count=200)
        return [*lines[:-1], PROMISE_TEMPLATE.format(billions), lines[-1]]

    _, held_because, _, alerts = publish_and_run("Tarn", 2037, [*make_address(4)[:100], "It is necessary to"])
    assert held_because == "cut short"
    assert ["is held" in alert for alert in alerts] == [True]

    _, held_because, brief, alerts = publish_and_run("Tarn", 2037, make_address(4))
    assert (held_because, alerts) == (None, [])
    assert "R4 billion" in brief

    output, held_because, brief, alerts = publish_and_run("Tarn", 2037, make_address(7))
    assert (held_because, alerts) == (None, [])
    assert (
        f'1 sentence changed: "{PROMISE_TEMPLATE.format(4)}" is now "{PROMISE_TEMPLATE.format(7)}"' in output
    )
    assert "R7 billion" in brief
    assert "R4 billion" not in brief
    assert (
        b"R4 billion"
        in (mutable_home / "originals" / Catalog.read(Home(mutable_home)).replaced[-1].original).read_bytes()
    )
    assert "Nothing has changed" in run_cli(mutable_home, "run").output

    _, held_because, _, alerts = publish_and_run(
        "Vesper", 2038, synthetic_corpus.make_body("Vesper", 2038, count=110)
    )
    assert held_because is None
    assert [alert.partition(".")[0] for alert in alerts] == ["Drift alert for 2038-02-09-vesper"]
