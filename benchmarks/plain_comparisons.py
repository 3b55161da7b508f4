"""Keyness and a concordance from raw text, as a user of pandas and scikit-learn would write them."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def read_texts(directory: Path) -> pd.DataFrame:
    paths = sorted(directory.glob("*.txt"))
    return pd.DataFrame({"name": [path.stem for path in paths], "text": [path.read_text() for path in paths]})


def compute_keyness(directory: Path, target: str) -> pd.DataFrame:
    """Return G-squared and the document count of each word and bigram, for the files with `target` in their name."""
    from sklearn.feature_extraction.text import (
        CountVectorizer,
    )  # the concordance does not pay for this import

    texts = read_texts(directory)
    vectorizer = CountVectorizer(ngram_range=(1, 2))
    counts = vectorizer.fit_transform(texts.text)
    is_target = texts.name.str.contains(target.lower()).to_numpy()
    observed = np.vstack([np.asarray(counts[mask].sum(axis=0)) for mask in (is_target, ~is_target)])
    expected = observed.sum(axis=1, keepdims=True) / observed.sum() * observed.sum(axis=0)
    columns = {
        "count": observed.sum(axis=0),
        "log_likelihood": 2 * (observed * np.log(np.maximum(observed, 1) / expected)).sum(axis=0),
        "documents": counts[is_target].getnnz(axis=0),
    }
    table = pd.DataFrame(columns, vectorizer.get_feature_names_out())
    return table[table["count"] >= 5].sort_values("log_likelihood", ascending=False)


def build_concordance(directory: Path, word: str) -> pd.DataFrame:
    texts = read_texts(directory)
    sentences = texts.set_index("name").text.str.split(r"(?<=[.!?])\s+|\n+", regex=True).explode()
    matches = sentences[sentences.str.contains(rf"\b{word}\b", case=False)]
    return matches.str.extract(rf"(?i)(?P<left>.*?)(?P<match>\b{word}\b)(?P<right>.*)").sort_values("right")


if __name__ == "__main__":
    function = {"keyness": compute_keyness, "concordance": build_concordance}[sys.argv[1]]
    function(Path(sys.argv[2]), sys.argv[3]).to_csv(sys.stdout)
