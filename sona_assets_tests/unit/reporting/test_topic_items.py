import pytest

from sona_assets.reporting.brief_sections import SpeechChanges, build_topic_items

CLAIM = "Water gets more attention than usual: 9.0% of sentences, against 3.0% on average for Tarn"


@pytest.mark.parametrize(
    ("last_share", "expected_summary", "is_minor"),
    [(0.04, f"{CLAIM} and 4.0% in May 2037.", False), (0.09, f"{CLAIM}.", False), (0.15, f"{CLAIM}.", True)],
)
def test_topic_line_has_only_figures_that_support_its_claim(last_share, expected_summary, is_minor):
    rows = [
        {"topic": "Water", "reference": name, "share": 0.09, "before_share": share, "log_likelihood": 20}
        for name, share in (("norm", 0.03), ("last", last_share))
    ]
    airtime = [{"topic": "Water", "method": "named", "speaker_share": 0.03, "sentence_ids": []}]
    labels = {"norm": "on average for Tarn", "last": "in May 2037"}

    (item,) = build_topic_items(
        SpeechChanges({}, "sentence", 200, labels, rows, airtime, [], {"Water": []}, {})
    )

    assert (item.summary, item.is_minor) == (expected_summary, is_minor)
