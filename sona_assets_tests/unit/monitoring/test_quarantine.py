import pytest

from sona_assets.monitoring.quarantine import StoredSpeech, find_defects
from sona_assets_tests.helpers import synthetic_corpus


@pytest.mark.parametrize(
    ("sentence_count", "closing", "expected_defects"),
    [
        (60, "Ndiyabulela kakhulu.", []),
        (60, "Baie dankie almal. Long may our island prosper.", []),
        (60, "", ["cut short"]),
        (45, "I thank you.", []),
        (30, "I thank you.", ["cut short"]),
    ],
)
def test_a_closing_in_any_language_passes_and_a_truncated_speech_fails(
    sentence_count, closing, expected_defects
):
    def build_speech(year, text):
        return StoredSpeech(str(year), "Tarn", "Ada Tarn", text, is_address=True)

    earlier_speeches = [
        build_speech(year, synthetic_corpus.make_speech("Tarn", year)) for year in (2034, 2035, 2036)
    ]
    text = synthetic_corpus.make_speech("Tarn", 2037, count=sentence_count).replace("I thank you.", closing)

    assert list(find_defects(build_speech(2037, text), earlier_speeches)) == expected_defects
