"""The fastText baseline, with its tutorial's preprocessing: lower case, and spaces around punctuation."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sona_assets.modelling.evaluation.splits import Dataset

_PUNCTUATION_PATTERN = re.compile(r"([^\w\s])")


def fit_fasttext(dataset: Dataset, directory: Path) -> Callable[[list[str]], Any]:
    """Train fastText on `dataset`, and return a function that predicts each text's top four speakers."""
    import fasttext  # an optional dependency, in the extra `benchmarks`

    lines = (
        f"__label__{label} {_preprocess_text(text)}"
        for label, text in zip(dataset.labels, dataset.texts, strict=True)
    )
    (directory / "fasttext.txt").write_text("\n".join(lines), encoding="utf-8")
    model = fasttext.train_supervised(
        str(directory / "fasttext.txt"), epoch=25, lr=0.5, wordNgrams=2, thread=1, verbose=0
    )
    return lambda texts: model.predict(list(map(_preprocess_text, texts)), k=4)


def _preprocess_text(text: str) -> str:
    return _PUNCTUATION_PATTERN.sub(r" \1 ", text.lower())
