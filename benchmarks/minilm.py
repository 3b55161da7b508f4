"""The retrieval baseline: cosines of all-MiniLM-L6-v2, quantised, under ONNX Runtime."""

from itertools import batched

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_BATCH_SIZE = 32


class MiniLm:
    def __init__(self) -> None:
        self._session = onnxruntime.InferenceSession(
            hf_hub_download(_REPOSITORY, "onnx/model_quantized.onnx")
        )
        self._tokenizer = Tokenizer.from_file(hf_hub_download(_REPOSITORY, "tokenizer.json"))
        self._tokenizer.enable_truncation(256)
        self._tokenizer.enable_padding()
        self._texts: list[str] = []
        self._vectors = np.zeros(0)

    def index_texts(self, texts: list[str]) -> None:
        # Batches of similar length need the least padding.
        order = np.argsort(list(map(len, texts)))
        batches = batched((texts[row] for row in order), _BATCH_SIZE, strict=False)
        self._vectors = np.concatenate([self._encode_texts(list(batch)) for batch in batches])[
            order.argsort()
        ]
        self._texts = texts

    def rank_texts(self, query: str, row_mask: NDArray[np.bool_], limit: int) -> list[str]:
        scores = np.where(row_mask, self._vectors @ self._encode_texts([query])[0], -1)
        return [self._texts[row] for row in np.argsort(-scores)[:limit]]

    def _encode_texts(self, texts: list[str]) -> NDArray[np.float32]:
        encodings = self._tokenizer.encode_batch(texts)
        ids, mask = (
            np.array([getattr(item, name) for item in encodings]) for name in ("ids", "attention_mask")
        )
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums = np.einsum("ntd,nt->nd", self._session.run(None, inputs)[0], mask.astype(np.float32))
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)
