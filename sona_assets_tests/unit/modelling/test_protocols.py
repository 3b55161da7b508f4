from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sona_assets.errors import SonaError
from sona_assets.modelling import PROTOCOLS
from sona_assets.modelling.builtin_components import FEATURE_SETS, MODELS, RESAMPLERS
from sona_assets.modelling.estimators.stacking import Stack
from sona_assets.modelling.evaluation.splits import Dataset, get_skip_reason, make_folds
from sona_assets.modelling.features.encoders import encode_views
from sona_assets.modelling.features.ngrams import count_word_ngrams
from sona_assets.modelling.inference.calibration import fit_inverse_temperature, fit_threshold, softmax
from sona_assets.modelling.registry import Registry
from sona_assets.text.tokenization import tokenise_texts
from sona_assets_tests.helpers import synthetic_corpus

CORPORA = st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("pqrstuvw")), max_size=60)


@given(CORPORA, st.sampled_from(PROTOCOLS), st.integers(0, 9))
def test_folds_never_overlap_and_none_is_empty(rows, protocol, seed):
    speakers, groups = map(list, zip(*rows, *zip("aaabbb", "pppqqr", strict=True), strict=True))
    ids = list(map(str, range(len(speakers))))
    dataset = Dataset.from_lists(ids, ids, speakers, groups)
    assert get_skip_reason(protocol, dataset) is None

    folds = make_folds(protocol, dataset, seed)

    for fold in folds:
        assert sorted([*fold.train, *fold.validation, *fold.test]) == list(range(len(ids)))
        assert min(map(len, (fold.train, fold.validation, fold.test))) > 0
        if protocol == "unseen_speech":
            parts = [set(dataset.groups[part]) for part in (fold.train, fold.validation, fold.test)]
            assert sum(map(len, parts)) == len(set.union(*parts))
    if protocol != "random":
        assert sorted(row for fold in folds for row in fold.test) == list(range(len(ids)))


@given(st.lists(st.text("ab ,", max_size=12), min_size=1, max_size=6))
def test_hashed_ngram_counts_equal_a_reference_counter(texts):
    tokens = tokenise_texts(texts)
    expected_counts = [
        Counter(tuple(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words) - n + 1))
        for words in tokens.to_lists()
    ]

    counts = count_word_ngrams(tokens, 3).matrix.toarray()

    assert (counts @ counts.T).tolist() == [
        [sum(left[ngram] * right[ngram] for ngram in left) for right in expected_counts]
        for left in expected_counts
    ]


def test_every_component_without_an_extra_is_in_some_grid():
    experiments = [item for grid in ("full", "classic", "study") for item in Registry().expand_grid(grid)]
    models = {name for name, model in MODELS.items() if model.is_installed and not model.required_extra}

    assert list(map(set, zip(*experiments, strict=True))) == [
        set(FEATURE_SETS) - {"text", "views_and_text"},
        set(RESAMPLERS),
        models,
    ]
    assert len(Registry().expand_grid("default")) >= 20


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("svd + none + naive_bayes", "naive_bayes does not accept"),
        ("sequences + smote + cnn", "smote does not accept"),
        ("words + none + oracle", "'oracle' in .* is unknown"),
        ("words + logistic", "features \\+ resampling \\+ model"),
    ],
)
def test_an_invalid_experiment_raises_an_error_with_its_cause(line, cause):
    with pytest.raises(SonaError, match=cause):
        Registry().parse_experiments(line)


def test_calibration_recovers_the_temperature_and_an_80_percent_threshold():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(scale=1.5, size=(20_000, 3))
    labels = (softmax(log_odds).cumsum(axis=1) < rng.random((20_000, 1))).sum(axis=1)

    assert fit_inverse_temperature(4 * log_odds, labels) == pytest.approx(0.25, abs=0.02)
    is_confident = softmax(log_odds).max(axis=1) >= fit_threshold(softmax(log_odds), labels)
    assert 0.8 <= np.mean((log_odds.argmax(axis=1) == labels)[is_confident]) < 0.82


def test_too_few_validation_rows_give_no_confidence_threshold():
    assert fit_threshold(np.tile([0.99, 0.01], (5, 1)), np.zeros(5)) > 1


@given(st.lists(st.tuples(st.text("ab .", min_size=1, max_size=9), st.integers(0, 2)), max_size=7))
def test_stack_probabilities_are_finite_on_a_minimal_corpus(rows):
    texts, labels = zip(*rows, ("we sail", 0), ("you stay", 1), strict=True)
    views = encode_views(tokenise_texts(texts))

    assert np.isfinite(Stack().fit(views, np.array(labels), np.arange(len(texts))).predict_proba(views)).all()


@pytest.mark.parametrize(
    ("added_counts", "is_reused"), [({"Quill": 20, "Tarn": 20}, True), ({"Tarn": 60}, False)]
)
def test_a_refit_reuses_the_blend_only_if_class_priors_match(added_counts, is_reused):
    def fit_stack(counts, blend=None):
        rows = [
            (text, name == "Tarn")
            for name, count in counts
            for text in synthetic_corpus.make_sentences(name, count, count)
        ]
        texts, labels = zip(*rows, strict=True)
        return Stack().fit(
            encode_views(tokenise_texts(texts)), np.array(labels, int), np.arange(len(rows)), blend
        )

    initial_counts = [("Quill", 50), ("Tarn", 50)]
    blend = fit_stack(initial_counts).weights_.blend

    assert (fit_stack([*initial_counts, *added_counts.items()], blend).weights_.blend is blend) == is_reused
