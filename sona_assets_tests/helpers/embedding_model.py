"""Write a small Model2Vec model, in which only the given synonyms are similar."""

import json
import re

import numpy as np

_DIMENSION_COUNT = 64


def write_model(directory, texts, synonyms=(), seed=0):
    """Write a model of the words in `texts` to `directory`. Each pair of `synonyms` gets similar vectors."""
    words = sorted({*re.findall(r"\w+", " ".join(texts).lower()), *(w for pair in synonyms for w in pair)})
    ids = {word: index for index, word in enumerate(["[UNK]", *words])}
    vectors = np.random.default_rng(seed).normal(size=(len(ids), _DIMENSION_COUNT)).astype("<f4")
    for word, synonym in synonyms:
        vectors[ids[synonym]] = vectors[ids[word]] + 0.3 * vectors[ids[synonym]]
    tokenizer = {
        "version": "1.0",
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": ids, "unk_token": "[UNK]"},
    }
    tensor = {"dtype": "F32", "shape": vectors.shape, "data_offsets": [0, vectors.nbytes]}
    header = json.dumps({"embeddings": tensor}).encode()
    header += b" " * (-len(header) % 8)
    directory.mkdir(exist_ok=True)
    (directory / "config.json").write_text('{"normalize": true}')
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer))
    (directory / "model.safetensors").write_bytes(
        len(header).to_bytes(8, "little") + header + vectors.tobytes()
    )
    return directory
