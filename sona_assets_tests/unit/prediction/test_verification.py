"""Tests of speaker verification, on synthetic speakers."""

import json
import random
from dataclasses import asdict

import numpy as np
import pytest

from sona_assets import Predictor
from sona_assets.modelling.evaluation.splits import Dataset
from sona_assets.modelling.inference.abstention import Verifier, check_vocabulary_coverage
from sona_assets.modelling.inference.champion import load_champion, parse_model_spec
from sona_assets.modelling.inference.speaker_profiles import split_at_sentence_boundaries
from sona_assets.prediction.predictor import propagate_abstention
from sona_assets.storage.home import Home
from sona_assets.text.tokenization import END_TOKEN, START_TOKEN, tokenise_texts
from sona_assets_tests.helpers import synthetic_corpus

SEEDS = range(100, 120)


@pytest.fixture(scope="module")
def predictor(built_home):
    return Predictor.load(built_home)


def generate_unknown_speaker_sentences(seed, count):
    """Return `count` in-vocabulary sentences that combine Quill's openings with Tarn's endings."""
    rng = random.Random(seed)
    parts = (
        synthetic_corpus.STYLES["Quill"][0],
        synthetic_corpus.VERBS,
        ["the"],
        synthetic_corpus.ADJECTIVES,
        synthetic_corpus.NOUNS,
        synthetic_corpus.STYLES["Tarn"][1],
    )
    return [" ".join(map(rng.choice, parts)) + "." for _ in range(count)]


def fit_verifier(speakers, speech_count, sentence_count):
    rows = [
        (text, speaker, f"{speaker}{speech}")
        for speaker in speakers
        for speech in range(speech_count)
        for text in synthetic_corpus.make_sentences(speaker, speech, sentence_count)
    ]
    texts, labels, groups = map(list, zip(*rows, strict=True))
    dataset = Dataset.from_lists([str(index) for index in range(len(texts))], texts, labels, groups)
    return Verifier(dataset, tokenise_texts(dataset.texts))


def is_accepted(verifier, texts, speaker_index):
    verification = verifier.verify_passages(
        tokenise_texts(texts), [np.arange(len(texts))], np.array([speaker_index])
    )
    return bool(verification.is_accepted[0])


@pytest.mark.parametrize("speaker", ["Quill", "Tarn"])
@pytest.mark.parametrize("sentence_count", [50, 400])
def test_most_unseen_passages_of_a_known_speaker_are_confident(speaker, sentence_count, predictor):
    texts = [" ".join(synthetic_corpus.make_sentences(speaker, seed, sentence_count)) for seed in SEEDS[:10]]

    predictions = [predictor.predict_passage(text) for text in texts]

    assert sum(result.is_confident and result.speaker == speaker for result in predictions) >= 8


@pytest.mark.parametrize("sentence_count", [20, 50, 400])
def test_an_unknown_speaker_with_familiar_phrases_is_never_confident(sentence_count, predictor):
    texts = [" ".join(generate_unknown_speaker_sentences(seed, sentence_count)) for seed in SEEDS[:5]]

    predictions = [*map(predictor.predict_passage, texts), *predictor.predict(texts, explain=False)]

    assert not any(result.is_confident for result in predictions)


def test_a_speakers_phrases_in_far_longer_sentences_are_rejected():
    verifier = fit_verifier(["Quill", "Tarn"], speech_count=4, sentence_count=60)
    sentences = synthetic_corpus.make_sentences("Quill", "unseen", 48)
    run_on_sentences = [" ".join(sentences[start : start + 2]).replace(".", "") for start in range(0, 48, 2)]

    assert is_accepted(verifier, sentences, 0)
    assert not is_accepted(verifier, run_on_sentences, 0)


def test_verification_is_the_same_for_one_text_and_for_its_sentences():
    verifier = fit_verifier(synthetic_corpus.STYLES, speech_count=3, sentence_count=60)
    passages = [synthetic_corpus.make_sentences("Quill", seed, 20) for seed in SEEDS]

    as_sentences = [is_accepted(verifier, sentences, 0) for sentences in passages]
    as_texts = [is_accepted(verifier, [" ".join(sentences)], 0) for sentences in passages]

    assert as_texts == as_sentences
    assert set(as_texts) == {True, False}


def test_speakers_with_one_speech_each_are_verified():
    verifier = fit_verifier(["Quill", "Tarn"], speech_count=1, sentence_count=150)

    assert (
        sum(is_accepted(verifier, synthetic_corpus.make_sentences("Quill", seed, 50), 0) for seed in SEEDS)
        >= 15
    )
    assert not any(
        is_accepted(verifier, synthetic_corpus.make_sentences("Vesper", seed, 50), 0) for seed in SEEDS
    )


def test_a_corpus_too_small_to_calibrate_rejects_nothing():
    verifier = fit_verifier(["Quill", "Tarn"], speech_count=1, sentence_count=3)

    assert is_accepted(verifier, synthetic_corpus.make_sentences("Vesper", 0, 50), 0)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("text", ["! " * 100, "; " * 100, "12 " * 100, "zzv " * 5_000])
def test_a_long_text_without_known_words_is_rejected(text):
    verifier = fit_verifier(["Quill", "Tarn"], speech_count=3, sentence_count=60)

    assert not is_accepted(verifier, [text.strip()], 0)


def test_sentence_boundaries_split_texts_and_keep_their_indices():
    sentences, text_indices = split_at_sentence_boundaries(
        tokenise_texts(["Go on. Why?! Now", "?", "Stop 1.5 m."])
    )

    expected = [["go", "on"], ["why"], ["now"], ["stop", "1.5", "m"]]
    assert sentences.to_lists() == [[START_TOKEN, *tokens, END_TOKEN] for tokens in expected]
    assert text_indices.tolist() == [0, 0, 0, 2]


def test_no_segment_is_confident_if_its_passage_is_not(predictor):
    sentences = synthetic_corpus.make_sentences("Quill", 100, 10)
    assert predictor.predict_passage(" ".join(sentences)).is_confident

    prediction = predictor.predict_passage(
        " ".join(sentences + synthetic_corpus.make_sentences("Vesper", 100, 30))
    )

    assert not prediction.is_confident
    assert prediction.stretches[0]["text"] == " ".join(sentences)
    assert all(segment["doubt"] and not segment["is_confident"] for segment in prediction.stretches)


@pytest.mark.parametrize(
    ("passage_reason", "expected"),
    [(None, [None, "too_short"]), ("said_by_another", ["said_by_another", "too_short"])],
)
def test_a_segment_inherits_the_passages_abstention_reason_unless_it_has_one(passage_reason, expected):
    segments = [{"is_confident": True, "doubt": None}, {"is_confident": False, "doubt": "too_short"}]

    propagate_abstention({"is_confident": not passage_reason, "doubt": passage_reason, "stretches": segments})

    assert segments == [{"is_confident": not reason, "doubt": reason} for reason in expected]


def test_a_released_model_spec_with_removed_fields_loads(built_home):
    spec = load_champion(Home(built_home)).spec
    spec_json = json.loads(json.dumps(asdict(spec)))
    spec_json["calibration"]["usual_leads"] = [[5, 1.7, 0.8, 2.3]]

    assert parse_model_spec(spec_json).calibration == spec.calibration


def test_a_text_in_a_script_without_spaces_is_another_language():
    texts = ["我们将重建道路和港口。", "わたしたちはみなとをなおします", "Ferry.", "港", "We shall sail."]

    reasons = check_vocabulary_coverage(tokenise_texts(texts), frozenset({"we", "shall", "sail"}))

    assert list(reasons) == ["another_language", "another_language", "too_short", "too_short", None]
