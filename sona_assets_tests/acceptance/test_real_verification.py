"""Tests of the verification rates that the docs state, on the real files in SONA_TEST_DATA."""

import pytest

from benchmarks.accuracy import iterate_fold_predictors
from benchmarks.verification import evaluate_passages, read_budget_speeches
from sona_assets import Predictor

pytestmark = pytest.mark.xdist_group("real")


def test_at_most_a_tenth_of_a_ministers_passages_are_confident(real_corpus_home, real_data):
    results = evaluate_passages(
        [(Predictor.load(real_corpus_home), read_budget_speeches(real_data))], word_count=300
    )

    assert len(results) >= 60
    assert results.as_passage.mean() <= 0.1
    assert results.as_text.mean() <= 0.1


def test_most_passages_of_unseen_addresses_are_confident_and_correct(real_corpus_home):
    results = evaluate_passages(iterate_fold_predictors(real_corpus_home), word_count=600)

    assert len(results) >= 300
    assert results.as_passage.mean() >= 0.8
