"""Tests of the topic scores that docs/topics.md states, on the real labels in SONA_TEST_DATA."""

import pytest

from benchmarks.topics import assign_topics, read_label_splits, score_topics
from sona_assets.storage.home import Home

# The held-out means of the baseline in docs/topics.md.
BASELINE_PRECISION = 0.535
BASELINE_F1 = 0.453


@pytest.mark.parametrize(("is_imported", "min_f1_gain"), [(False, 0.10), (True, 0.05)])
def test_topics_exceed_the_baseline_on_held_out_years(is_imported, min_f1_gain, real_data, tmp_path):
    labels = read_label_splits(real_data)["held-out"]

    means = score_topics(labels, assign_topics(Home(tmp_path), labels, is_imported)).mean()

    assert means.f1 >= BASELINE_F1 + min_f1_gain
    assert means.precision >= BASELINE_PRECISION
