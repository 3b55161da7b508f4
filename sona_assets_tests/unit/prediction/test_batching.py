import multiprocessing

import pytest

from sona_assets import Predictor, SonaError
from sona_assets.prediction import batching
from sona_assets_tests.helpers import synthetic_corpus

TEXTS = [text for name in ("Quill", "Tarn") for text in synthetic_corpus.make_sentences(name, 9, 500)]


@pytest.fixture
def parallel_case(built_home, monkeypatch):
    """A predictor that divides `TEXTS` between three processes, and their predictions by one."""
    predictor = Predictor.load(built_home)
    expected = predictor.predict(TEXTS)
    monkeypatch.setattr(batching, "_CHARACTERS_PER_PROCESS", 10_000)
    monkeypatch.setattr(batching, "_MIN_CHARACTERS_PER_PROCESS", 1_000)
    monkeypatch.setattr(batching, "_WORKER_START_CHARACTERS", 0)
    monkeypatch.setattr(batching.os, "process_cpu_count", lambda: 3)
    return predictor, expected


def test_workers_and_batches_keep_each_prediction_and_their_order(parallel_case):
    predictor, expected = parallel_case

    batches = list(predictor.stream(TEXTS))

    assert len(batches) > 6
    for actual, prediction in zip((row for batch in batches for row in batch), expected, strict=True):
        assert (actual.text, actual.speaker, actual.doubt) == (
            prediction.text,
            prediction.speaker,
            prediction.doubt,
        )
        assert actual.probabilities == pytest.approx(prediction.probabilities, abs=1e-4)


def test_a_daemon_process_predicts_without_workers(parallel_case, monkeypatch):
    predictor, expected = parallel_case
    batch_count = len(list(batching.batch_texts(TEXTS, 3)))
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)

    batches = list(predictor.stream(TEXTS))

    assert len(batches) == batch_count
    assert [row.speaker for batch in batches for row in batch] == [row.speaker for row in expected]


@pytest.mark.parametrize("invalid_text", ["", " \n", None, "a" * 1_000_001], ids=range(4))
def test_an_invalid_text_is_reported_by_its_number(invalid_text):
    with pytest.raises(SonaError, match="Text 701 is"):
        list(batching.batch_texts([*TEXTS[:700], invalid_text, *TEXTS], 2))
