import re

import pytest

from sona_assets.monitoring.drift import detect_drift
from sona_assets.monitoring.stylometry import Speech
from sona_assets_tests.helpers.synthetic_corpus import OTHER_NOUNS, make_sentences


def make_speeches(speaker, seeds, count=150, **options):
    return [(speaker, make_sentences(speaker, seed, count, **options)) for seed in seeds]


ONE_SPEAKER_HISTORY = make_speeches("Quill", range(6))
TWO_SPEAKER_HISTORY = make_speeches("Vesper", range(3)) + ONE_SPEAKER_HISTORY


def get_results(speeches, quarantined_index=None):
    corpus = [
        Speech(str(2000 + index), speaker, texts, is_quarantined=index == quarantined_index)
        for index, (speaker, texts) in enumerate(speeches)
    ]
    return list(detect_drift(corpus).values())


def get_drift_types(history, texts):
    result = get_results([*history, ("Quill", texts)])[-1]
    assert result.scores
    return {name for name, score in result.scores.items() if score.is_drifted}


@pytest.mark.parametrize("history", [ONE_SPEAKER_HISTORY, TWO_SPEAKER_HISTORY])
@pytest.mark.parametrize("sentence_count", [45, 150, 2_000])
def test_the_same_speaker_does_not_drift_at_any_length(history, sentence_count):
    assert get_drift_types(history, make_sentences("Quill", 9, sentence_count)) == set()


def test_a_single_speaker_corpus_has_no_alert():
    assert [result.is_alert for result in get_results(ONE_SPEAKER_HISTORY)] == [False] * 5


def test_style_and_topic_drift_are_detected_separately():
    for history in (ONE_SPEAKER_HISTORY, TWO_SPEAKER_HISTORY):
        assert "style" in get_drift_types(history, make_sentences("Tarn", 9, 150))
    assert get_drift_types(ONE_SPEAKER_HISTORY, make_sentences("Quill", 9, 150, OTHER_NOUNS)) == {"topic"}


def test_the_reason_lists_changed_style_markers():
    reason = get_results([*ONE_SPEAKER_HISTORY, *make_speeches("Vesper", [9])])[-1].reason

    assert 'says "you"' in reason
    assert 'says "I" and "my"' in reason


def test_the_reason_lists_nouns_whose_rate_rose():
    reason = get_results([*ONE_SPEAKER_HISTORY, *make_speeches("Quill", [9], nouns=OTHER_NOUNS)])[-1].reason

    nouns = re.findall(r'"(\w+)"', reason.partition("more on")[2].partition(";")[0])
    assert len(nouns) == 3
    assert set(nouns) < set(OTHER_NOUNS)


def test_a_result_is_independent_of_its_speaker_label_and_later_speeches():
    texts = make_sentences("Tarn", 9, 150)
    expected = get_results([*TWO_SPEAKER_HISTORY, ("Tarn", texts)])

    assert get_results([*TWO_SPEAKER_HISTORY, ("Quill", texts)]) == expected
    assert (
        get_results([*TWO_SPEAKER_HISTORY, ("Tarn", texts), *make_speeches("Vesper", [5])])[:-1] == expected
    )


def test_a_mislabelled_returning_speaker_is_compared_with_their_earlier_speeches():
    result = get_results([*TWO_SPEAKER_HISTORY, ("Quill", make_sentences("Vesper", 9, 150))])[-1]

    assert result.is_alert
    assert result.compared_with == ["2000", "2001", "2002"]
    assert result.reason.startswith(
        "It reads more like Vesper's three addresses of 2000 to 2002 than like Quill"
    )


def test_short_and_quarantined_speeches_are_excluded_from_the_reference():
    later_speeches = [
        *make_speeches("Tarn", [9], count=3),
        *make_speeches("Tarn", [8]),
        *make_speeches("Quill", [9]),
    ]

    short_result, _, last_result = get_results([*ONE_SPEAKER_HISTORY, *later_speeches], quarantined_index=7)[
        -3:
    ]

    assert "too short to judge" in short_result.reason
    assert not short_result.is_alert
    assert last_result.compared_with == ["2003", "2004", "2005"]
