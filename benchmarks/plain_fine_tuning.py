"""The baseline for fine-tuning: a whole copy of DistilGPT-2 per speaker, in an ordinary training loop."""

import math
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

_MODEL = "distilbert/distilgpt2"
_EPOCHS = 2
_LEARNING_RATE = 1.5e-4
_BATCH_SIZE = 16
_MAX_TOKENS = 64
# Of the stack's log probability and of the log-likelihood.
BLEND_WEIGHTS = (0.52, 0.09)


def compute_log_likelihoods(texts: list[str], labels: NDArray, train: NDArray, test: NDArray) -> NDArray:
    """Return the log-likelihoods of the `test` rows, shape (n_rows, n_speakers), with a process per core."""
    from transformers import AutoTokenizer  # the extra `pretrained`

    tokenizer = AutoTokenizer.from_pretrained(_MODEL)
    marker = tokenizer.eos_token_id
    sequences = [[marker, *ids, marker][:_MAX_TOKENS] for ids in tokenizer(texts)["input_ids"]]
    # The softmax covers only the corpus's tokens, which a served model could not do.
    vocabulary = np.unique(np.concatenate(sequences))
    sequences = [vocabulary.searchsorted(sequence) for sequence in sequences]
    test_sequences = [sequences[row] for row in test]
    jobs = (
        delayed(_fit_and_score)(
            [sequences[row] for row in train[labels[train] == label]], test_sequences, vocabulary
        )
        for label in np.unique(labels)
    )
    return np.column_stack(Parallel(-1)(jobs))


def _fit_and_score(train: list[NDArray], test: list[NDArray], vocabulary: NDArray) -> NDArray:
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    model = AutoModel.from_pretrained(_MODEL).eval()  # without dropout
    model.set_input_embeddings(torch.nn.Embedding.from_pretrained(model.wte.weight[vocabulary], freeze=False))
    batches = [[train[row] for row in rows] for rows in _batch_by_length(train)]
    optimizer = torch.optim.AdamW(model.parameters(), _LEARNING_RATE)
    decay = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, _EPOCHS * len(batches))
    generator = np.random.default_rng(0)
    for _ in range(_EPOCHS):
        for index in generator.permutation(len(batches)):
            token_count = sum(len(sequence) - 1 for sequence in batches[index])
            (-_score_batch(model, batches[index]).sum() / token_count).backward()
            optimizer.step()
            optimizer.zero_grad()
            decay.step()
    scores = np.zeros(len(test))
    with torch.no_grad():
        for rows in _batch_by_length(test):
            scores[rows] = _score_batch(model, [test[row] for row in rows]).numpy()
    return scores


def _batch_by_length(sequences: list[NDArray]) -> list[NDArray]:
    order = np.argsort(list(map(len, sequences)), kind="stable")
    return np.array_split(order, math.ceil(len(order) / _BATCH_SIZE))


def _score_batch(model: Any, sequences: list[NDArray]) -> Any:
    import torch

    ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.as_tensor, sequences)), True, -100)
    logits = model(ids[:, :-1].clamp(min=0), use_cache=False).last_hidden_state @ model.wte.weight.T
    losses = torch.nn.functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten(), reduction="none")
    return -losses.view(len(ids), -1).sum(dim=1)
