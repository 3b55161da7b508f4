"""Contract tests of every feature set, resampler and model. A new component is included automatically."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, issparse
from sklearn.base import clone, is_classifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_union

from sona_assets.modelling.builtin_components import FEATURE_SETS, MODELS, RESAMPLERS
from sona_assets.modelling.components import Experiment
from sona_assets.modelling.estimators.stacking import Stack, ViewMatrix
from sona_assets.modelling.evaluation.splits import Dataset, make_folds
from sona_assets.modelling.evaluation.training import (
    SYNTHETIC_ROW,
    build_matrices,
    fit_text_model,
    resample_matrices,
    run_trial,
)
from sona_assets.modelling.features.encoders import VIEW_NAMES, encode_views, encode_views_and_texts
from sona_assets.modelling.features.ngrams import count_words
from sona_assets.modelling.features.transformers import ExtraViewTransformer, TextTransformer
from sona_assets.modelling.registry import Registry
from sona_assets.research.leakage import measure_leakage
from sona_assets.text.tokenization import tokenise_texts
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.tiny_models import save_base_models

REGISTRY = Registry()
MODEL_NAMES = [name for name, model in MODELS.items() if model.is_installed]
FEATURE_SET_NAMES = [
    name
    for name, features in FEATURE_SETS.items()
    if any(features.feature_type in MODELS[model].accepted_types for model in MODEL_NAMES)
]


@pytest.fixture(scope="module", autouse=True)
def tiny_language_model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if (model := MODELS["language_models"]).is_installed:
            search = {
                name: [path] for name, path in save_base_models(tmp_path_factory.mktemp("models")).items()
            }
            patch.setitem(MODELS, "language_models", replace(model, search=search))
        yield


def make_dataset(sizes):
    rows = [
        (text, name)
        for name, count in sizes.items()
        for text in synthetic_corpus.make_sentences(name, 0, count)
    ]
    texts, speakers = map(list, zip(*rows, strict=True))
    ids = list(map(str, range(len(rows))))
    return Dataset.from_lists(ids, texts, speakers, [f"{name}{row % 4}" for row, name in enumerate(speakers)])


BALANCED = make_dataset({"Quill": 300, "Tarn": 300, "Vesper": 300})
IMBALANCED = make_dataset({"Quill": 90, "Tarn": 40, "Vesper": 4})


def find_experiment(**component):
    """Return the first compatible experiment that has `component`."""
    options = (
        Experiment(features, "none", model)._replace(**component)
        for features in ("words", *FEATURE_SETS)
        for model in ("logistic", *MODEL_NAMES)
    )
    return next(experiment for experiment in options if not REGISTRY.find_incompatibility(experiment))


def build_split_matrices(features, dataset):
    fold = make_folds("random", dataset, 0)[0]
    encoded = FEATURE_SETS[features].encode(tokenise_texts(dataset.texts))
    return build_matrices(FEATURE_SETS[features], {}, encoded, dataset, *fold.get_rows(refit=False))[0], fold


def run_experiment(experiment, dataset):
    matrices, fold = build_split_matrices(experiment.features, dataset)
    model = MODELS[experiment.model]
    return run_trial(model, model.candidates[0], resample_matrices(matrices, experiment.resampling, 0)), fold


def compute_accuracy(experiment, dataset):
    trial, fold = run_experiment(experiment, dataset)
    return np.mean(trial.probabilities["test"].argmax(axis=1) == dataset.labels[fold.test])


@pytest.mark.parametrize("name", FEATURE_SET_NAMES)
def test_held_out_rows_do_not_affect_the_fit(name):
    experiment = find_experiment(features=name)
    trial, fold = run_experiment(experiment, IMBALANCED)
    texts = ["zebra quagga zebra" if row in fold.test else text for row, text in enumerate(IMBALANCED.texts)]

    changed_result, _ = run_experiment(experiment, replace(IMBALANCED, texts=texts))

    assert_allclose(changed_result.probabilities["validation"], trial.probabilities["validation"], atol=1e-4)


@pytest.mark.parametrize(
    "component",
    [*({"features": name} for name in FEATURE_SET_NAMES), *({"model": name} for name in MODEL_NAMES)],
    ids=str,
)
def test_an_unpickled_model_predicts_the_same_singly_and_in_a_batch(component):
    experiment = find_experiment(**component)
    features = FEATURE_SETS[experiment.features]
    model = MODELS[experiment.model]
    fitted_model = fit_text_model(features, "none", model, model.candidates[0], IMBALANCED, 0)
    texts = [IMBALANCED.texts[0], "", "zebra", IMBALANCED.texts[-1] * 30]

    expected = fitted_model.predict_proba(tokenise_texts(texts))
    reloaded_model = pickle.loads(pickle.dumps(fitted_model))

    assert_allclose(expected.sum(axis=1), 1)
    assert_allclose(
        np.vstack([reloaded_model.predict_proba(tokenise_texts([text])) for text in texts]),
        expected,
        atol=1e-4,
    )


@pytest.mark.parametrize("name", RESAMPLERS)
def test_resampling_balances_classes_and_leaves_held_out_rows_unchanged(name):
    matrices, fold = build_split_matrices("words", IMBALANCED)

    resampled_matrices = resample_matrices(matrices, name, 0)

    assert resampled_matrices.held_out is matrices.held_out
    assert set(resampled_matrices.rows) <= {*fold.train, SYNTHETIC_ROW}
    assert len(set(np.bincount(resampled_matrices.labels[resampled_matrices.train_indices]))) == (
        3 if name == "none" else 1
    )
    is_original = resampled_matrices.rows != SYNTHETIC_ROW
    assert_array_equal(
        resampled_matrices.labels[is_original], IMBALANCED.labels[resampled_matrices.rows[is_original]]
    )


def test_smote_on_binary_features_is_not_truncated_to_zero():
    resampled_matrices = resample_matrices(build_split_matrices("bag_1000", IMBALANCED)[0], "smote", 0)

    assert issparse(resampled_matrices.train)
    assert resampled_matrices.train[resampled_matrices.rows == SYNTHETIC_ROW].sum(axis=1).min() >= 1


@pytest.mark.parametrize("name", [name for name in MODEL_NAMES if name not in ("majority", "study_stumps")])
def test_every_model_exceeds_the_minimum_accuracy(name):
    assert compute_accuracy(find_experiment(model=name), BALANCED) > 0.7


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_every_model_has_chance_accuracy_on_shuffled_labels(name):
    shuffled_dataset = replace(BALANCED, labels=np.random.default_rng(0).permutation(BALANCED.labels))

    assert compute_accuracy(find_experiment(model=name), shuffled_dataset) == pytest.approx(1 / 3, abs=0.12)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_a_model_is_deterministic_and_gives_an_absent_class_zero_probability(name):
    experiment = find_experiment(model=name)
    with_absent_class = replace(
        IMBALANCED, speakers=["Absent", *IMBALANCED.speakers], labels=IMBALANCED.labels + 1
    )

    first, second = (run_experiment(experiment, with_absent_class)[0].probabilities["test"] for _ in range(2))

    assert_array_equal(first, second)
    assert not first[:, 0].any()


@pytest.mark.parametrize("matrix_type", [np.asarray, csr_array])
def test_the_stack_learns_from_a_seventh_view(matrix_type):
    labels = np.random.default_rng(0).permutation(BALANCED.labels)
    label_features = np.eye(3, dtype=np.float32)[labels]
    views = replace(encode_views(tokenise_texts(BALANCED.texts)), extra=matrix_type(label_features))
    train, test = np.arange(0, 900, 2), np.arange(1, 900, 2)

    stack = Stack().fit(views[train], labels[train], BALANCED.groups[train])

    assert np.mean(stack.predict_proba(views[test]).argmax(axis=1) == labels[test]) > 0.95


def test_the_plain_baseline_has_the_features_of_scikit_learns_vectorisers():
    matrices, fold = build_split_matrices("plain", IMBALANCED)
    texts = np.array(IMBALANCED.texts, object)
    vectorizer = make_union(
        TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
    )

    expected = vectorizer.fit_transform(texts[fold.train]) @ vectorizer.transform(texts[fold.test]).T

    assert_allclose((matrices.train @ matrices.held_out["test"].T).toarray(), expected.toarray(), atol=1e-5)


@pytest.mark.parametrize("name", VIEW_NAMES)
def test_long_texts_are_predicted_with_the_damped_counts_of_training(name):
    texts = [" ".join(BALANCED.texts[start : start + 15]) for start in range(0, 900, 15)]
    views, y_onehot = encode_views(tokenise_texts(texts)), np.eye(3, dtype=np.float32).repeat(20, axis=0)
    matrix = ViewMatrix.from_views(views, name, has_long_texts=True)
    weights = matrix.fit_weights(y_onehot)

    scores = views.sum_damped_weights({name: matrix.build_weight_table(weights)})

    expected = matrix.compute_scores(weights) * np.sqrt(views.tokens.lengths)[:, None]
    assert_allclose(scores, expected, atol=2e-3 * np.abs(expected).max())


def test_a_repeated_subject_word_does_not_outweigh_the_style_of_a_long_text():
    def write_text(speaker, seed, subject):
        return " ".join([*synthetic_corpus.make_sentences(speaker, seed, 15), *[subject] * 40])

    subjects = {"Quill": "zebra", "Tarn": "quagga"}
    texts = [write_text(name, seed, subject) for name, subject in subjects.items() for seed in range(20)]
    stack = Stack().fit(encode_views(tokenise_texts(texts)), np.arange(40) // 20, np.arange(40))

    swapped_texts = [write_text("Quill", 50, "quagga"), write_text("Tarn", 50, "zebra")]

    assert stack.predict(encode_views(tokenise_texts(swapped_texts))).tolist() == [0, 1]


def test_resampling_before_the_split_inflates_accuracy_on_shuffled_labels():
    dataset = make_dataset({"Quill": 400, "Tarn": 60})
    shuffled_dataset = replace(dataset, labels=np.random.default_rng(0).permutation(dataset.labels))

    result = measure_leakage(Experiment("words", "upsample", "random_forest"), shuffled_dataset, 0, REGISTRY)

    assert result["split_first"] < 0.65 < 0.85 < result["resampled_first"]


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if model.supports_sample_weight])
def test_sample_weights_are_equivalent_to_repeated_rows(name):
    matrices = resample_matrices(build_split_matrices("words", IMBALANCED)[0], "upsample", 0)
    model = MODELS[name]
    settings = model.candidates[0] | ({"tol": 1e-6} if model.uses_liblinear else {})

    weighted_trial = run_trial(model, settings, matrices)

    repeated_trial = run_trial(replace(model, supports_sample_weight=False), settings, matrices)
    assert_allclose(weighted_trial.probabilities["test"], repeated_trial.probabilities["test"], atol=1e-3)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_a_cloned_model_is_a_classifier_with_the_same_predictions(name):
    experiment = find_experiment(model=name)
    model = MODELS[name]
    estimator = clone(model.build(**model.candidates[0]))
    matrices, _ = build_split_matrices(experiment.features, IMBALANCED)

    trial = run_trial(replace(model, build=lambda: estimator), {}, matrices)

    assert is_classifier(estimator)
    expected = run_experiment(experiment, IMBALANCED)[0].probabilities["test"]
    assert_array_equal(estimator.predict(matrices.held_out["test"]), expected.argmax(axis=1))
    assert_array_equal(trial.probabilities["test"], expected)


@pytest.mark.parametrize("name", [name for name in FEATURE_SET_NAMES if FEATURE_SETS[name].build])
def test_a_cloned_transformer_gives_the_same_features(name):
    features = FEATURE_SETS[name]
    encoded = features.encode(tokenise_texts(IMBALANCED.texts))
    transformer = features.build()
    expected = transformer.fit_transform(encoded, IMBALANCED.labels)

    actual = clone(transformer).fit(encoded, IMBALANCED.labels).transform(encoded)

    assert abs(actual - expected).max() < 1e-2


def test_plugin_transformers_can_be_cloned():
    views = encode_views_and_texts(tokenise_texts(IMBALANCED.texts))
    transformer = ExtraViewTransformer(TextTransformer(CountVectorizer(max_features=5)))

    cloned_transformer = clone(transformer).set_params(transformer__transformer__max_features=3)

    assert cloned_transformer.fit(views, IMBALANCED.labels).transform(views).extra.shape == (
        len(IMBALANCED.texts),
        3,
    )
    assert transformer.fit_transform(views, IMBALANCED.labels).extra.shape == (len(IMBALANCED.texts), 5)


@pytest.mark.parametrize("count", [1, 3, 2_000])
@pytest.mark.parametrize("name", VIEW_NAMES)
def test_weight_lookup_equals_the_count_matrix_product(name, count):
    """The largest `count` also exercises the hash slots and the Arrow tokeniser."""
    train_views = encode_views(tokenise_texts(BALANCED.texts))
    y_onehot = np.eye(3, dtype=np.float32)[BALANCED.labels]
    views = {
        view_name: ViewMatrix.from_views(train_views, view_name, has_long_texts=False)
        for view_name in VIEW_NAMES
    }
    tables = {
        view_name: view.build_weight_table(view.fit_weights(y_onehot) * (view_name == name))
        for view_name, view in views.items()
    }
    texts = [
        " ".join(synthetic_corpus.make_sentences("Vesper", seed, seed % 9, synthetic_corpus.OTHER_NOUNS))
        for seed in range(1, count + 1)
    ]
    test_views = encode_views(tokenise_texts(texts))

    counts = test_views.count_ngrams(name)
    expected = counts.matrix @ pickle.loads(pickle.dumps(tables[name])).look_up_weights(counts.keys)
    expected = count_words(test_views.tokens) @ expected if name == "letters" else expected
    assert np.abs(expected).max() > 0
    assert np.abs(test_views.sum_weights(tables) - expected).max() < 0.01
    assert test_views.tokens.to_lists()[-1] == tokenise_texts(texts[-1:]).to_lists()[0]
