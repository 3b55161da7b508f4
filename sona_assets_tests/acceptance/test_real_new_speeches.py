"""Tests that corrupted copies of the 2026 address are quarantined, and that real addresses are not."""

import shutil

import pytest

from sona_assets.ingest.corpus_tables import build_speeches_table
from sona_assets.monitoring.quarantine import StoredSpeech, find_defects
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.home import Home
from sona_assets.text.normalization import decode_bytes
from sona_assets_tests.helpers.cli import run_cli
from sona_assets_tests.helpers.dagster import materialize_assets

pytestmark = pytest.mark.xdist_group("real")
MENU_LINES = [
    "Home",
    "Contact us",
    "Share this page",
    "This site uses cookies to remember you.",
    "Page 3 of 20",
]


def truncate_lines(lines, data):
    return lines[: len(lines) * 3 // 4]


def replace_half_with_isizulu(lines, data):
    zulu = decode_bytes((data / "as_saved/2023_isizulu.txt").read_bytes())
    return [*lines[: len(lines) // 2], zulu[len(zulu) // 2 :], *lines[-8:]]


def insert_boilerplate(lines, data):
    result = []
    for index, line in enumerate(lines):
        result += [line, *MENU_LINES] if index > 20 and index % 10 == 0 else [line]
    return result


def insert_other_speakers(lines, data):
    interjection = "Mr O VARNOW: On a point of order, the ferry that you promised us in line {} has not come."
    turns = (
        [interjection.format(index), f"The PRESIDENT OF THE REPUBLIC: {line}"]
        for index, line in enumerate(lines[20:-8])
    )
    return [*lines[:20], *(line for turn in turns for line in turn), *lines[-8:]]


@pytest.mark.parametrize(
    ("corrupt", "speaker", "reason"),
    [
        (truncate_lines, "Ramaphosa", "cut short"),
        (replace_half_with_isizulu, "Ramaphosa", "another language"),
        (insert_boilerplate, "Ramaphosa", "page furniture"),
        (insert_other_speakers, "Ramaphosa", "other speakers"),
        (lambda lines, data: lines, "Zuma", "a stranger's words"),
    ],
)
def test_a_corrupted_speech_is_quarantined_and_the_champion_is_unchanged(
    corrupt, speaker, reason, real_corpus_home, real_data, tmp_path
):
    home = shutil.copytree(real_corpus_home, tmp_path / "home")
    lines = list(
        filter(str.strip, decode_bytes((real_data / "arrival/sona-2026.txt").read_bytes()).splitlines())
    )
    (tmp_path / "2026.txt").write_text("\n\n".join(corrupt(lines, real_data)), encoding="utf-8")
    run_cli(home, "add", tmp_path / "2026.txt", "--speaker", speaker)

    result = materialize_assets(
        home, "speeches", "sentences", "splits", "dataset", "record", "champion", grid="quick"
    )

    (check,) = (
        item for item in result.get_asset_check_evaluations() if item.check_name == "arrivals_are_sound"
    )
    assert result.success
    assert not check.passed
    assert check.description.startswith(
        f"2026-02-12-{speaker.lower()}: This text is held in quarantine ({reason})"
    )
    for name in ("dataset", "champion"):  # the training input, and the model that is published next
        assert (
            AssetStore(Home(home)).get_record(name).version
            == AssetStore(Home(real_corpus_home)).get_record(name).version
        )


def test_no_real_address_is_quarantined(real_data, home):
    run_cli(home, "add", real_data / "sona", real_data / "arrival")
    rows = build_speeches_table(Catalog.read(Home(home)), {}).itertuples()
    speeches = [
        StoredSpeech(row.speech_id, row.speaker, row.full_name, row.text, row.is_address) for row in rows
    ]

    assert [find_defects(speech, speeches[:index]) for index, speech in enumerate(speeches)] == [{}] * 37
