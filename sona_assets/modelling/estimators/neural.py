"""Neural networks in Equinox, with scikit-learn's classifier interface."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin

from sona_assets.modelling.features.transformers import SEQUENCE_VOCABULARY_SIZE
from sona_assets.modelling.inference.calibration import compute_clipped_log, softmax

_BATCH_SIZE = 64
# Training stops after this many batches without a better validation loss: one epoch of SONA.
_PATIENCE_BATCHES = 50
_ADAM = optax.scale_by_adam()


class FeedForward(eqx.Module):
    hidden: eqx.nn.Linear
    dropout: eqx.nn.Dropout
    output: eqx.nn.Linear

    def __init__(self, n_features: int, n_classes: int, keys: Array, units: int, dropout: float) -> None:
        self.hidden = eqx.nn.Linear(n_features, units, key=keys[0])
        self.dropout = eqx.nn.Dropout(dropout)
        self.output = eqx.nn.Linear(units, n_classes, key=keys[1])

    def __call__(self, row: Array, key: Array | None = None) -> Array:
        return self.output(self.dropout(jax.nn.relu(self.hidden(row)), key=key))


class TextCnn(eqx.Module):
    """A CNN with width-3 filters over token embeddings, and global max pooling."""

    embedding: Array
    filters: eqx.nn.Linear
    dropout: eqx.nn.Dropout
    output: eqx.nn.Linear

    def __init__(self, n_features: int, n_classes: int, keys: Array, filters: int, dropout: float) -> None:
        self.embedding = 0.05 * jax.random.normal(keys[0], (SEQUENCE_VOCABULARY_SIZE, 32))
        self.filters = eqx.nn.Linear(3 * 32, filters, key=keys[1])
        self.dropout = eqx.nn.Dropout(dropout)
        self.output = eqx.nn.Linear(filters, n_classes, key=keys[2])

    def __call__(self, row: Array, key: Array | None = None) -> Array:
        activations = jax.vmap(self.filters)(_build_windows(self.embedding[row], 3))
        return self.output(self.dropout(jax.nn.relu(activations.max(axis=0)), key=key))


class VectorCnn(eqx.Module):
    """The Cape Town study's CNN, which convolves the bag-of-words vector."""

    embedding: Array
    dropout: eqx.nn.Dropout
    filters: eqx.nn.Linear
    hidden: eqx.nn.Linear
    output: eqx.nn.Linear

    def __init__(self, n_features: int, n_classes: int, keys: Array, filters: int, dropout: float) -> None:
        self.embedding = jax.random.normal(keys[0], (10,))
        self.dropout = eqx.nn.Dropout(dropout)
        self.filters = eqx.nn.Linear(8 * 10, filters, use_bias=False, key=keys[1])
        self.hidden = eqx.nn.Linear(n_features // 2 * filters, 32, key=keys[2])
        self.output = eqx.nn.Linear(32, n_classes, key=keys[3])

    def __call__(self, row: Array, key: Array | None = None) -> Array:
        # An absent word embeds as 0 and a present one as `embedding`, so that SMOTE's fractions
        # lie between the two, and the embedding folds into the filters at a tenth of the cost.
        kernel = self.filters.weight.reshape(-1, 8, 10) @ self.embedding
        windows = _build_windows(self.dropout(row, key=key)[:, None], 8)
        even_length = len(row) // 2 * 2
        pooled_features = jnp.maximum(
            windows[0:even_length:2] @ kernel.T, windows[1:even_length:2] @ kernel.T
        )
        return self.output(jax.nn.relu(self.hidden(jax.nn.relu(pooled_features).ravel())))


class NeuralClassifier(ClassifierMixin, BaseEstimator):
    """A network trained with Adam. With `validation` data, `fit` keeps the epoch with the lowest loss."""

    def __init__(
        self,
        architecture: Callable[..., Any],
        learning_rate: float,
        epochs: int,
        architecture_params: dict[str, Any],
    ) -> None:
        self.architecture = architecture
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.architecture_params = architecture_params

    def fit(self, matrix: Any, labels: NDArray, validation: tuple[Any, NDArray] | None = None) -> Self:
        self.classes_ = np.arange(labels.max() + 1)
        network, state = _initialize_network(
            self.architecture, matrix.shape[1], len(self.classes_), self.architecture_params
        )
        rng = np.random.default_rng(0)
        best_loss = np.inf
        learning_rate = np.array(self.learning_rate)
        for epoch in range(1, self.epochs + 1):
            for rows in _split_batches(rng.permutation(len(labels))):
                dropout_seed = np.array(rng.integers(2**31))
                batch = _to_dense(matrix[rows]), labels[rows]
                network, state = _run_training_step(network, state, *batch, dropout_seed, learning_rate)
            loss = _compute_log_loss(network, *validation) if validation else -epoch
            if loss < best_loss:
                best_loss = loss
                self.network_ = network
                self.epochs_ = epoch
            elif (epoch - self.epochs_) * len(labels) >= _PATIENCE_BATCHES * _BATCH_SIZE:
                break
        return self

    @property
    def selected_params_(self) -> dict[str, int]:
        """The parameters that validation selected, with which a refit needs no validation rows."""
        return {"epochs": self.epochs_} if getattr(self, "epochs_", None) else {}

    def predict_proba(self, matrix: Any) -> NDArray:
        return _predict_probabilities(self.network_, matrix)

    def predict(self, matrix: Any) -> NDArray:
        return self.predict_proba(matrix).argmax(axis=1)


def _build_windows(sequence: Array, size: int) -> Array:
    """Return the sliding windows of `size` over `sequence`, so that convolution is one matrix product."""
    padded_sequence = jnp.pad(sequence, ((0, size - 1), (0, 0)))
    return jnp.hstack([padded_sequence[offset : offset + len(sequence)] for offset in range(size)])


def _split_batches(rows: NDArray) -> Iterator[NDArray]:
    """Split `rows` into equal batches, wrapping around for the last, so that JAX compiles one shape."""
    yield from np.resize(rows, (math.ceil(len(rows) / _BATCH_SIZE), _BATCH_SIZE))


def _to_dense(rows: Any) -> NDArray:
    return rows.toarray() if issparse(rows) else rows


def _jit_compile(optimization_level: int) -> Any:
    """Return a JIT decorator with XLA's `optimization_level`.

    At the default level, compilation takes longer than training.
    """
    options: Any = {"compiler_options": {"xla_backend_optimization_level": optimization_level}}
    return eqx.filter_jit(**options)


@_jit_compile(optimization_level=0)  # it runs once
def _initialize_network(
    architecture: Callable[..., Any], n_features: int, n_classes: int, params: dict[str, Any]
) -> tuple[Any, Any]:
    network = architecture(n_features, n_classes, jax.random.split(jax.random.key(0), 4), **params)
    return network, _ADAM.init(eqx.filter(network, eqx.is_array))


@_jit_compile(optimization_level=1)
def _run_training_step(
    network: Any, state: Any, rows: NDArray, labels: NDArray, dropout_seed: NDArray, learning_rate: NDArray
) -> tuple[Any, Any]:
    def compute_loss(network: Any) -> Array:
        logits = jax.vmap(network)(rows, jax.random.split(jax.random.key(dropout_seed), len(rows)))
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    updates, state = _ADAM.update(eqx.filter_grad(compute_loss)(network), state)
    return eqx.apply_updates(network, jax.tree.map(lambda update: -learning_rate * update, updates)), state


@eqx.filter_jit
def _compute_logits(network: Any, rows: NDArray) -> Array:
    return jax.vmap(eqx.nn.inference_mode(network))(rows)


def _predict_probabilities(network: Any, matrix: Any) -> NDArray:
    n_rows = matrix.shape[0]
    logits = [_compute_logits(network, _to_dense(matrix[rows])) for rows in _split_batches(np.arange(n_rows))]
    return softmax(np.concatenate(logits)[:n_rows])


def _compute_log_loss(network: Any, matrix: Any, labels: NDArray) -> float:
    return float(
        -compute_clipped_log(_predict_probabilities(network, matrix)[np.arange(len(labels)), labels]).mean()
    )
