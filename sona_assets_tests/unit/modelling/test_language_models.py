"""The fine-tuned language models, with a tiny base model. test_contracts.py covers them too."""

import logging
import pickle

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal

from sona_assets import SonaError, runtime
from sona_assets.modelling.estimators.language_model_blend import LanguageModelBlend
from sona_assets.modelling.features.encoders import encode_views_and_texts
from sona_assets.modelling.features.pretrained_files import load_language_model
from sona_assets.text.tokenization import tokenise_texts
from sona_assets_tests.helpers import synthetic_corpus
from sona_assets_tests.helpers.tiny_models import save_base_models, save_language_model

SPEAKERS = ["Quill", "Tarn", "Vesper"]
LABELS = np.arange(3).repeat(100)


def make_views(seed):
    texts = [text for name in SPEAKERS for text in synthetic_corpus.make_sentences(name, seed, 100)]
    return encode_views_and_texts(tokenise_texts(texts))


TRAIN, HELD_OUT = make_views(0), make_views(1)


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    return save_language_model(tmp_path_factory.mktemp("model"))


def fit_blend(model, validation=None, encoder="", **params):
    return LanguageModelBlend(model, encoder, **params).fit(TRAIN, LABELS, np.arange(300), validation)


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_the_likelihoods_alone_identify_the_speaker(architecture, tmp_path):
    models = fit_blend(save_language_model(tmp_path, architecture)).language_models_

    assert np.mean(models.compute_log_likelihoods(HELD_OUT.extra).argmax(axis=1) == LABELS) > 0.75


@pytest.mark.parametrize("layer_count", [1, 3])
def test_packed_texts_have_the_likelihoods_that_the_whole_model_gives_each(model_directory, layer_count):
    import torch

    from sona_assets.modelling.language_models.network import SampledVocabulary, SplitNetwork

    tokenizer, whole_model = load_language_model(model_directory, None)
    sequences = [np.array([0, *ids, 0]) for ids in tokenizer(list(TRAIN.extra[:5]))["input_ids"]]
    network = SplitNetwork(whole_model, layer_count)
    vocabulary = SampledVocabulary(np.arange(len(tokenizer)), np.zeros(len(tokenizer), np.float32))

    actual = network.compute_log_likelihoods(
        network.create_adapted_layers(4), sequences, network.compute_lower_states(sequences), vocabulary
    )

    expected = [
        whole_model(ids[None, :-1]).logits[0].log_softmax(1)[range(len(ids) - 1), ids[1:]]
        for ids in map(torch.as_tensor, sequences)
    ]
    assert_allclose(actual.detach().cpu(), torch.cat(expected), atol=0.01 if network.device == "cpu" else 0.2)


def test_a_model_that_cannot_be_split_is_refused(model_directory, tmp_path):
    with pytest.raises(SonaError, match="cannot be split"):
        fit_blend(save_language_model(tmp_path, "granite"))
    with pytest.raises(SonaError, match="layer_count must be from 1 to 3"):
        fit_blend(model_directory, layer_count=4)


@pytest.mark.parametrize("name", ["rank", "epochs", "max_tokens", "layer_count", "learning_rate"])
@pytest.mark.parametrize("value", [0, "2"])
def test_an_invalid_parameter_is_named(name, value):
    with pytest.raises(SonaError, match=f"{name} must be a positive"):
        fit_blend("unused", **{name: value})


def test_validation_labels_change_only_the_blend_weights(model_directory):
    shuffled_labels = np.random.default_rng(0).permutation(LABELS)

    first, second = (fit_blend(model_directory, (HELD_OUT, labels)) for labels in (LABELS, shuffled_labels))

    assert first.blend_weights_[0] > 2 * second.blend_weights_[0]
    assert_array_equal(
        *(fit.language_models_.compute_log_likelihoods(TRAIN.extra) for fit in (first, second))
    )
    refit = fit_blend(model_directory, **first.selected_params_)
    assert_allclose(refit.predict_proba(HELD_OUT), first.predict_proba(HELD_OUT))


def test_threads_do_not_change_the_result(model_directory):
    with parallel_config("threading", n_jobs=3):
        actual = fit_blend(model_directory).predict_proba(HELD_OUT)

    assert_allclose(actual, fit_blend(model_directory).predict_proba(HELD_OUT), atol=1e-3)


def test_an_interrupted_fit_resumes_after_its_finished_speakers(model_directory, tmp_path, monkeypatch):
    from sona_assets.modelling.language_models import fine_tuning, network

    create_layers, calls = network.SplitNetwork.create_adapted_layers, []

    def count_and_interrupt(self, rank):
        calls.append(rank)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return create_layers(self, rank)

    expected = fit_blend(model_directory).predict_proba(HELD_OUT)
    monkeypatch.setattr(fine_tuning.SplitNetwork, "create_adapted_layers", count_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit_blend(model_directory, cache_directory=tmp_path)

    resumed_fit = fit_blend(model_directory, cache_directory=tmp_path)

    assert len(calls) == 4
    assert_allclose(resumed_fit.predict_proba(HELD_OUT), expected, atol=1e-4)


def test_the_encoders_scores_alone_identify_the_speaker(tmp_path):
    classifier = fit_blend(**save_base_models(tmp_path)).token_classifier_

    assert np.mean(classifier.compute_scores(HELD_OUT.extra).argmax(axis=1) == LABELS) > 0.75


def test_a_served_copy_has_no_base_model_and_stores_no_input(tmp_path):
    params = save_base_models(tmp_path) | {"cache_directory": tmp_path / "cache"}
    fitted_blend = fit_blend(validation=(HELD_OUT, LABELS), **params)
    files = sorted(tmp_path.rglob("*"))

    data = pickle.dumps(fitted_blend)
    pickle.loads(data).predict(make_views(2))

    assert b"torch" not in data
    assert HELD_OUT.extra[0].encode() not in data
    assert sorted(tmp_path.rglob("*")) == files


@pytest.fixture
def progress_messages(monkeypatch):
    messages = []
    monkeypatch.setattr(runtime, "_FIRST_ESTIMATE_SECONDS", 0)
    monkeypatch.setattr(
        runtime.PROGRESS_LOGGER, "handle", lambda record: messages.append(record.getMessage())
    )
    monkeypatch.setattr(runtime.PROGRESS_LOGGER, "isEnabledFor", lambda level: level >= logging.INFO)
    return messages


def test_a_long_fit_logs_its_remaining_time(model_directory, progress_messages):
    fit_blend(model_directory)

    assert any("fine-tuning" in message and message.endswith(" left") for message in progress_messages)


def test_scoring_logs_an_estimate_only_after_a_whole_chunk(model_directory, progress_messages):
    models = fit_blend(model_directory).language_models_
    progress_messages.clear()

    models.compute_log_likelihoods([f"Item {number:04}." for number in range(1_024)])

    assert [message.partition(", about")[0] for message in progress_messages] == [
        f"  scoring with {model_directory}: 50%"
    ]
