"""Measure the coverage and false positive rate of the 95% intervals on simulated speeches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from sona_assets.modelling.evaluation import intervals
from sona_assets.modelling.evaluation.training import Scores, compute_scores

GROUP_COUNTS = (4, 6, 10, 34)


@dataclass(frozen=True)
class Scenario:
    """The parameters of a simulated corpus, in which each speech has one speaker.

    `size_sd` is on the log scale; `speech_sd` and `model_sd` are on the logit scale.
    """

    accuracy: float = 0.65
    n_speakers: int = 2
    median_size: int = 200
    size_sd: float = 0.5
    speech_sd: float = 0.4
    model_sd: float = 0.25


SCENARIOS = {
    "typical": Scenario(),
    "four speakers": Scenario(n_speakers=4),
    "very unequal sizes": Scenario(size_sd=1.0),
    "very unlike speeches": Scenario(speech_sd=1.0, model_sd=0.5),
    "high accuracy": Scenario(accuracy=0.95, speech_sd=0.7),
    "short speeches": Scenario(median_size=12),
}


class Rates(NamedTuple):
    accuracy_coverage: float
    macro_f1_coverage: float
    false_differences: float
    accuracy_width: float


def simulate(scenario: Scenario, n_groups: int, n_trials: int, seed: int = 0) -> Rates:
    """Score two equally accurate models on `n_trials` corpora of `n_groups` speeches."""
    rng = np.random.default_rng([seed, n_groups])
    population = _compute_population_scores(scenario, n_groups, rng)
    trials = []
    for _ in range(n_trials):
        groups, y_true, (y_pred, other_pred) = _draw_corpus(
            scenario, _assign_speakers(scenario, n_groups), rng
        )
        clusters = intervals.assign_clusters("unseen_speech", groups)
        accuracy = intervals.estimate_accuracy_interval(y_true == y_pred, clusters)
        macro_f1 = intervals.estimate_macro_f1_interval(y_true, y_pred, clusters)
        difference = intervals.estimate_difference_interval(y_true == y_pred, y_true == other_pred, clusters)
        trials.append(
            (
                accuracy.low <= population.accuracy <= accuracy.high,
                macro_f1.low <= population.macro_f1 <= macro_f1.high,
                not difference.low <= 0 <= difference.high,
                accuracy.high - accuracy.low,
            )
        )
    return Rates(*np.mean(trials, axis=0).tolist())


def measure_intervals(workspace: object) -> Iterator[tuple[str, ...]]:
    for name, scenario in SCENARIOS.items():
        for n_groups in GROUP_COUNTS:
            yield name, str(n_groups), *(f"{rate:.1%}" for rate in simulate(scenario, n_groups, 2_000))


def _assign_speakers(scenario: Scenario, n_groups: int) -> NDArray:
    return np.arange(n_groups) % scenario.n_speakers


def _compute_population_scores(scenario: Scenario, n_groups: int, rng: np.random.Generator) -> Scores:
    """Return the scores on 50,000 speeches of `scenario`.

    The speakers have the same proportions as in `n_groups` speeches. Size is independent of accuracy.
    """
    speakers = np.tile(_assign_speakers(scenario, n_groups), 50_000 // n_groups)
    short_scenario = Scenario(**vars(scenario) | {"median_size": 5, "size_sd": 0})
    _, y_true, (y_pred, _) = _draw_corpus(short_scenario, speakers, rng)
    return compute_scores(y_true, np.eye(scenario.n_speakers)[y_pred])


def _draw_corpus(
    scenario: Scenario, speakers: NDArray, rng: np.random.Generator
) -> tuple[NDArray, NDArray, NDArray]:
    """Return each row's group and label, and two models' predictions of shape (2, n_rows)."""
    n_groups = len(speakers)
    sizes = np.ceil(scenario.median_size * rng.lognormal(0, scenario.size_sd, n_groups)).astype(int)
    groups = np.repeat(np.arange(n_groups), sizes)
    logits = logit(scenario.accuracy) + rng.normal(0, scenario.speech_sd, n_groups)
    probabilities = expit(logits + rng.normal(0, scenario.model_sd, (2, n_groups)))
    y_true, shape = speakers[groups], (2, len(groups))
    # Half of the rows are equally hard for both models.
    difficulty = np.where(rng.random(len(groups)) < 0.5, rng.random(len(groups)), rng.random(shape))
    wrong_labels = (y_true + rng.integers(1, scenario.n_speakers, shape)) % scenario.n_speakers
    return groups, y_true, np.where(difficulty < probabilities[:, groups], y_true, wrong_labels)
