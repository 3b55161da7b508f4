"""Train one speaker's adapters, and score texts with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from sona_assets.modelling.features.ngrams import RowIndices, split_by_length
from sona_assets.modelling.language_models.network import SampledVocabulary, SplitNetwork, get_adapter_weights

type Adapters = dict[str, NDArray[np.float16]]

TOKENS_PER_BATCH = 400
# The expected number of tokens over which the softmax is estimated.
_SAMPLE_SIZE = 2_000
_MIN_STEPS = 20


@dataclass(frozen=True)
class EncodedTexts:
    """Each text's token ids, and its output of the frozen layers."""

    sequences: Sequence[NDArray]
    lower_states: Sequence[NDArray]

    @property
    def lengths(self) -> NDArray[np.intp]:
        return np.fromiter(map(len, self.lower_states), np.intp)

    def select_rows(self, rows: RowIndices) -> EncodedTexts:
        return EncodedTexts([self.sequences[row] for row in rows], [self.lower_states[row] for row in rows])


@dataclass(frozen=True)
class VocabularySampler:
    """Samples `token_ids` with `probabilities`, which grow with the square root of their frequency."""

    token_ids: NDArray[np.int64]
    probabilities: NDArray[np.float32]

    @classmethod
    def from_sequences(cls, sequences: Sequence[NDArray]) -> VocabularySampler:
        token_ids, counts = np.unique(np.concatenate(sequences), return_counts=True)
        weights = np.sqrt(counts, dtype=np.float32)
        return cls(token_ids, np.minimum(1, _SAMPLE_SIZE * weights / weights.sum()))

    def draw_sample(self, generator: np.random.Generator) -> SampledVocabulary:
        mask = generator.random(len(self.token_ids)) < self.probabilities
        return SampledVocabulary(self.token_ids[mask], np.log(self.probabilities[mask]))


@dataclass(frozen=True)
class Schedule:
    """`step_count` steps per epoch. It is the same for every speaker, so that all models move equally far."""

    rank: int
    learning_rate: float
    epochs: int
    step_count: int


def count_steps(token_count: int, speaker_count: int) -> int:
    """Return the steps per epoch at which an average speaker's batch has `TOKENS_PER_BATCH` tokens."""
    return max(_MIN_STEPS, round(token_count / speaker_count / TOKENS_PER_BATCH))


def train_adapters(
    network: SplitNetwork,
    texts: EncodedTexts,
    sampler: VocabularySampler,
    schedule: Schedule,
    report_progress: Callable[[int], None],
) -> Adapters:
    """Maximise the likelihood of `texts`. `report_progress` receives each batch's token count."""
    generator = np.random.default_rng(0)
    layers = network.create_adapted_layers(schedule.rank)
    weights = get_adapter_weights(layers)
    step_count = min(schedule.step_count, len(texts.sequences))
    optimizer = torch.optim.Adam(weights.values(), schedule.learning_rate, foreach=True)
    decay = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, schedule.epochs * step_count)
    lengths = texts.lengths
    for _ in range(schedule.epochs):
        for rows in np.array_split(generator.permutation(len(lengths)), step_count):
            vocabulary, token_count = sampler.draw_sample(generator), int(lengths[rows].sum())
            # The time of attention is quadratic in the length of a packed sequence.
            for part in split_by_length(rows, lengths, 2 * TOKENS_PER_BATCH):
                batch = texts.select_rows(part)
                scores = network.compute_log_likelihoods(
                    layers, batch.sequences, batch.lower_states, vocabulary
                )
                (-scores.sum() / token_count).backward()
            optimizer.step()
            optimizer.zero_grad()
            decay.step()
            report_progress(token_count)
    return {name: weight.detach().half().cpu().numpy() for name, weight in weights.items()}


def load_adapters(network: SplitNetwork, adapters: Adapters, rank: int) -> torch.nn.Module:
    layers = network.create_adapted_layers(rank)
    for name, weight in get_adapter_weights(layers).items():
        weight.data.copy_(torch.as_tensor(adapters[name].astype(np.float32)))
    return layers


def score_texts(
    network: SplitNetwork, texts: EncodedTexts, vocabulary: SampledVocabulary, layers: torch.nn.Module
) -> NDArray[np.float32]:
    """Return the log-likelihood under `layers` of each token of `texts`, in order."""
    scores = []
    for rows in split_by_length(np.arange(len(texts.sequences)), texts.lengths, TOKENS_PER_BATCH):
        batch = texts.select_rows(rows)
        with torch.no_grad():
            values = network.compute_log_likelihoods(layers, batch.sequences, batch.lower_states, vocabulary)
        scores.append(values.cpu().numpy())
    return np.concatenate(scores)
