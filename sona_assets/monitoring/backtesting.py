"""Backtest attribution on each speech with a model of earlier speeches, and compare successive champions.

A speech is predicted by the champion that was serving when it was added; otherwise by a refit of the
champion's configuration, for the latest speeches; and by a proxy model for the rest.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache, partial
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sona_assets.errors import SonaError
from sona_assets.modelling.builtin_components import FEATURE_SETS, MODELS
from sona_assets.modelling.components import Experiment
from sona_assets.modelling.evaluation.comparison import compare_predictions
from sona_assets.modelling.evaluation.splits import Dataset, is_large
from sona_assets.modelling.evaluation.training import Trial, build_matrices, run_trial
from sona_assets.modelling.inference.champion import ModelSpec, ServingChampion, parse_model_spec
from sona_assets.modelling.registry import COMPONENT_KINDS, Registry
from sona_assets.modelling.worker_pool import WorkerPool
from sona_assets.monitoring.stylometry import Speech
from sona_assets.runtime import log_progress
from sona_assets.storage.cache import Cache
from sona_assets.storage.home import Home
from sona_assets.storage.state import ChampionScores, StateDirectory, StateFile, SuccessionHistory
from sona_assets.storage.warehouse import PublishedWarehouse
from sona_assets.text.formatting import format_count
from sona_assets.text.word_tables import tokenise_prose
from sona_assets.versioning import compute_code_version, compute_digest

SCORED_BY_CHAMPION = "serving champion"
_SCORED_BY_REFIT = "replayed recipe"
_SCORED_BY_PROXY = "stand-in"
_MODEL_DESCRIPTIONS = {
    SCORED_BY_CHAMPION: "The champion that was serving before it ({})",
    _SCORED_BY_REFIT: "The refitted champion configuration ({}), trained only on earlier speeches,",
    _SCORED_BY_PROXY: "A proxy model ({}), trained only on earlier speeches,",
}
# The proxy model is nearly as accurate as the champion, and fast enough to fit once per speech.
_PROXY_EXPERIMENT = Experiment("words", "none", "linear_svm")
PROXY_MODEL_SYMBOLS = [
    *Registry().get_symbols("features", _PROXY_EXPERIMENT.features),
    *Registry().get_symbols("model", _PROXY_EXPERIMENT.model),
]
_MAX_PROXY_TRAINING_SPEECHES = 36
# The limit on the training rows of all refits together, which is about two fits of SONA.
_MAX_REFIT_ROWS = 22_000
MIN_TEST_SENTENCES = 20
# The accuracy threshold, as a fraction of the median accuracy on earlier speeches.
_MIN_ACCURACY_FRACTION = 0.7
_CHAMPION_PREDICTIONS_QUERY = """
    select sentence_id, predictions.speaker, text, predicted, experiment_id, protocol
    from predictions
    inner join sentences using (sentence_id)
    semi join (from leaderboard where is_champion) using (experiment_id, protocol)
    where split = 'test' and protocol = $1"""
_OUTCOME_PHRASES = {"better": "better than", "worse": "worse than", "tied": "tied with"}


@dataclass(frozen=True)
class SpeechPredictions:
    """One speech's `probabilities`, of shape (n_prose_sentences, len(speakers)), and their model."""

    scored_by: str
    experiment: str
    speakers: list[str]
    probabilities: NDArray

    @property
    def predicted_speakers(self) -> NDArray:
        return np.take(self.speakers, self.probabilities.argmax(axis=1))


@dataclass(frozen=True)
class ModelCheck:
    """The backtest of one speech. `min_accuracy` and `accuracy` are None if it could not be tested."""

    outcome: str
    note: str
    accuracy: float | None = None
    min_accuracy: float | None = None


class PreviousChampion(NamedTuple):
    """The previous champion's training speeches, and the warehouse with its held-out predictions."""

    speech_ids: set[str]
    warehouse: PublishedWarehouse


def predict_with_proxy_model(
    speeches: list[Speech], prose: pd.DataFrame, result_cache: Cache, workers: WorkerPool
) -> dict[str, SpeechPredictions]:
    """Predict each of `speeches` that has two earlier speakers, with a proxy model of its history."""
    feature_set = FEATURE_SETS[_PROXY_EXPERIMENT.features]
    model = MODELS[_PROXY_EXPERIMENT.model]
    columns = ("sentence_id", "text", "speaker", "group_id")
    dataset = Dataset.from_lists(*(list(prose[name]) for name in columns))
    encode_prose = cache(lambda: feature_set.encode(tokenise_prose(prose)))
    version = compute_code_version(predict_with_proxy_model, *PROXY_MODEL_SYMBOLS)
    predictions = {}

    def generate_jobs() -> Iterator[tuple[tuple[str, str, NDArray], Callable[[], Trial]]]:
        for speech, history in log_progress(_pair_with_history(speeches), "speeches scored"):
            train = np.concatenate([earlier.rows for earlier in history[-_MAX_PROXY_TRAINING_SPEECHES:]])
            labels = np.unique(dataset.labels[train])
            speakers = [dataset.speakers[label] for label in labels]
            key = compute_digest(version, [item.version for item in (*history, speech)], speakers)
            if cached_predictions := result_cache.load(f"proxy_model/{speech.id}", key):
                predictions[speech.id] = cached_predictions
            elif len(labels) > 1:
                matrices, _ = build_matrices(
                    feature_set, {}, encode_prose(), dataset, train, {"test": speech.rows}
                )
                yield (speech.id, key, labels), partial(run_trial, model, model.candidates[-1], matrices)

    for (speech_id, key, labels), future in workers.run_jobs(generate_jobs()):
        speakers = [dataset.speakers[label] for label in labels]
        probabilities = future.result().get_probabilities("test")[:, labels]
        result = SpeechPredictions(_SCORED_BY_PROXY, _PROXY_EXPERIMENT.id, speakers, probabilities)
        predictions[speech_id] = result_cache.save_and_reload(f"proxy_model/{speech_id}", key, result)
    return dict(sorted(predictions.items()))


def predict_with_serving_champion(
    speeches: list[Speech], serving: ServingChampion, state: StateDirectory[ChampionScores]
) -> dict[str, SpeechPredictions]:
    """Predict the `speeches` that `serving` was not trained on, and store the results in `state`."""
    training_ids = serving.list_speech_ids()
    load_serving = cache(serving.load)
    predictions = {}
    for speech, history in _pair_with_history(speeches):
        text_digest = compute_digest(speech.texts)
        stored_scores = state[speech.id].read()
        is_scored = stored_scores and stored_scores["text"] == text_digest
        if not is_scored and training_ids and training_ids <= {earlier.id for earlier in history}:
            with suppress(SonaError):  # its code is missing, which a later step reports
                champion = load_serving()
                stored_scores = ChampionScores(
                    text=text_digest,
                    recipe=asdict(champion.spec),
                    speakers=champion.speakers,
                    probabilities=champion.model.predict_proba(speech.tokens).round(6).tolist(),
                )
                state[speech.id].write(stored_scores)
        if stored_scores and stored_scores["text"] == text_digest:
            experiment_id = "+".join(stored_scores["recipe"]["experiment"])
            probabilities = np.array(stored_scores["probabilities"])
            predictions[speech.id] = SpeechPredictions(
                SCORED_BY_CHAMPION, experiment_id, stored_scores["speakers"], probabilities
            )
    return predictions


def select_refit_spec(
    scored_ids: list[str], latest_json: str, state: StateDirectory[ChampionScores]
) -> ModelSpec:
    """Return the spec that scored the first of `scored_ids`, or else the spec in `latest_json`.

    Reusing the first spec keeps the backtest results stable when the champion changes.
    """
    first = state[scored_ids[0]].read() if scored_ids else None
    return parse_model_spec(first["recipe"] if first else json.loads(latest_json))


def predict_with_refitted_spec(
    speeches: list[Speech], skipped_ids: set[str], prose: pd.DataFrame, spec: ModelSpec, home: Home
) -> dict[str, SpeechPredictions]:
    """Predict the latest `speeches`, each with `spec` refitted on its history, within `_MAX_REFIT_ROWS`."""

    def refit_and_predict(dataset: Dataset, speech: Speech) -> SpeechPredictions:
        probabilities = spec.fit_model(dataset, home.path).predict_proba(speech.tokens)
        return SpeechPredictions(_SCORED_BY_REFIT, spec.experiment_id, dataset.speakers, probabilities)

    try:
        component_versions = list(
            map(spec.build_registry(home.path).get_version, COMPONENT_KINDS, spec.experiment, strict=True)
        )
    except SonaError, KeyError:  # a component no longer exists
        return {}
    version = compute_digest(
        component_versions,
        compute_code_version(predict_with_refitted_spec),
        spec.experiment,
        spec.settings,
        spec.seed,
    )
    predictions = {}
    remaining_rows = _MAX_REFIT_ROWS
    for speech, history in reversed(_pair_with_history(speeches)):
        if speech.id in skipped_ids:
            continue
        dataset = Dataset.from_sentences(prose.iloc[np.concatenate([earlier.rows for earlier in history])])
        remaining_rows -= len(dataset.ids)
        if remaining_rows < 0 or not dataset.is_trainable or is_large(dataset.labels):
            break
        key = compute_digest(
            version, [item.version for item in (*history, speech)], dataset.ids, dataset.speakers
        )
        compute = partial(refit_and_predict, dataset, speech)
        try:
            predictions[speech.id] = Cache(home.cache).get_or_compute(f"replays/{speech.id}", key, compute)
        except Exception:  # a plugin may fail on few speeches; the proxy model is the fallback
            break
    return predictions


def check_model(
    prose: pd.DataFrame, predictions: SpeechPredictions | None, baseline: list[float]
) -> ModelCheck:
    """Test the accuracy of `prose.sounds_like` against `baseline`, its experiment's earlier accuracies."""
    if len(prose) < MIN_TEST_SENTENCES:
        return ModelCheck("too short to judge", f"Testing the model takes {MIN_TEST_SENTENCES} sentences.")
    if predictions is None:
        return ModelCheck("too little history", "A model needs two earlier speakers to tell apart.")
    model = _MODEL_DESCRIPTIONS[predictions.scored_by].format(predictions.experiment)
    is_known = prose.speaker.isin(predictions.speakers)
    unknown_speakers = prose.speaker[~is_known]
    if 2 * len(unknown_speakers) > len(prose):
        speaker, predicted_speaker = unknown_speakers.mode()[0], prose.sounds_like.mode()[0]
        return ModelCheck(
            "unknown speaker",
            f"{model} does not know {speaker}, and most often predicts {predicted_speaker}.",
        )
    accuracy = round(float((prose.speaker == prose.sounds_like)[is_known].mean()), 6)
    note = f"{model} gets {accuracy:.0%} of its sentences right"
    if baseline:
        min_accuracy = round(_MIN_ACCURACY_FRACTION * median(baseline), 3)
        earlier = format_count(len(baseline), "earlier speech")
        note += f"; this configuration's median on {earlier} is {median(baseline):.0%}."
    else:
        min_accuracy = round(1 / len(predictions.speakers), 3)
        note += "; this configuration has scored no earlier speech."
    if len(unknown_speakers):
        note += f" That leaves out {', '.join(sorted(set(unknown_speakers)))}, whom it does not know."
    return ModelCheck("works" if accuracy >= min_accuracy else "degraded", note, accuracy, min_accuracy)


def build_succession_rows(
    scored_ids: list[str],
    served: pd.DataFrame,
    predictions: pd.DataFrame,
    sentences: pd.DataFrame,
    previous: PreviousChampion,
    state: StateFile[SuccessionHistory],
) -> list[dict[str, Any]]:
    """Return a comparison of the old and new champion for each of `scored_ids`, and record it in `state`.

    The new champion has trained on the new speech, so they are compared on sentences that both held out.
    """
    rows = state.read() or {}
    added_ids = set(sentences.speech_id[sentences.is_modelled]) - previous.speech_ids
    new_ids = [speech_id for speech_id in scored_ids if speech_id in added_ids]
    is_comparable = new_ids and previous.speech_ids and not served.empty
    if is_comparable and (row := _compare_champions(served, predictions, sentences, previous.warehouse)):
        rows |= dict.fromkeys(new_ids, row)
        state.write(rows)
    return [{"speech_id": speech_id} | rows[speech_id] for speech_id in scored_ids if speech_id in rows]


def _compare_champions(
    served: pd.DataFrame, predictions: pd.DataFrame, sentences: pd.DataFrame, published: PublishedWarehouse
) -> dict[str, Any] | None:
    new_id, protocol = served.experiment_id.iloc[0], served.protocol.iloc[0]
    try:
        with published.open() as warehouse:
            old_predictions = warehouse.fetch_frame(_CHAMPION_PREDICTIONS_QUERY, protocol).drop_duplicates(
                ["speaker", "text"]
            )
    except SonaError:  # the warehouse is missing or corrupt, and this run rebuilds it
        return None
    is_champion = (predictions.experiment_id == new_id) & (predictions.protocol == protocol)
    new_predictions = predictions[is_champion & (predictions.split == "test")]
    new_predictions = new_predictions.merge(sentences[["sentence_id", "group_id", "source_row_id", "text"]])
    # Joined on the text, because another release may have numbered the sentences differently.
    pairs = new_predictions.merge(old_predictions, on=["speaker", "text"], suffixes=("", "_against"))
    if pairs.empty:
        return None
    old_id = pairs.experiment_id_against.iloc[0]
    result = compare_predictions(protocol, new_id, old_id, pairs)
    change = "the same configuration" if new_id == old_id else f"{new_id} in place of {old_id}"
    note = (
        f"The new champion ({change}) is {_OUTCOME_PHRASES[result.verdict]} the old one: "
        f"{result.accuracy:.1%} against {result.against_accuracy:.1%} "
        f"on the same {result.n_test:,} held-out sentences "
        f"(95% interval {100 * result.low:+.1f} to {100 * result.high:+.1f} points). {result.warning or ''}"
    )
    return {
        "old_experiment": old_id,
        "new_experiment": new_id,
        "old_accuracy": result.against_accuracy,
        "new_accuracy": result.accuracy,
        "gap_low": result.low,
        "gap_high": result.high,
        "outcome": result.verdict,
        "n_sentences": result.n_test,
        "note": note.rstrip(),
    }


def _pair_with_history(speeches: list[Speech]) -> list[tuple[Speech, list[Speech]]]:
    """Pair each of `speeches` that has prose with its earlier, non-quarantined speeches, if it has any."""
    return [
        (speech, history)
        for index, speech in enumerate(speeches)
        if speech.texts
        and (history := [earlier for earlier in speeches[:index] if not earlier.is_quarantined])
    ]
