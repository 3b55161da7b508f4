"""The baseline: one scikit-learn and imbalanced-learn pipeline per experiment, from raw text."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from sona_assets.modelling.builtin_components import MODELS, RESAMPLERS
from sona_assets.modelling.components import Experiment
from sona_assets.modelling.evaluation.splits import Dataset, Fold
from sona_assets.modelling.features.encoders import encode_sequences
from sona_assets.modelling.features.ngrams import RowIndices
from sona_assets.modelling.features.transformers import TokenIndexer
from sona_assets.modelling.inference.fitted_model import Classifier
from sona_assets.text.tokenization import tokenise_texts

_TOKEN_PATTERN = r"\w+|[^\w\s]"


def build_word_vectorizer(min_n: int = 1, max_n: int = 2, **options: Any) -> TfidfVectorizer:
    return TfidfVectorizer(
        token_pattern=_TOKEN_PATTERN, ngram_range=(min_n, max_n), sublinear_tf=True, **options
    )


def build_character_vectorizer(analyzer: str = "char_wb") -> TfidfVectorizer:
    return TfidfVectorizer(analyzer=analyzer, ngram_range=(2, 5), sublinear_tf=True, min_df=2)


def build_bag_vectorizer() -> CountVectorizer:
    return CountVectorizer(
        token_pattern=r"[^\W\d]+", stop_words="english", max_features=1000, binary=True, dtype=np.float32
    )


def build_plain_pipeline() -> Any:
    """Return the baseline for accuracy and prediction speed: a linear SVM on word and character n-grams."""
    return make_pipeline(
        make_union(build_word_vectorizer(), build_character_vectorizer("char")),
        LinearSVC(C=0.3, class_weight="balanced"),
    )


FEATURES: dict[str, Callable[[], list[Any]]] = {
    "bag_1000": lambda: [build_bag_vectorizer()],
    "words": lambda: [build_word_vectorizer()],
    "words_chars": lambda: [make_union(build_word_vectorizer(), build_character_vectorizer())],
    "sequences": lambda: [
        FunctionTransformer(lambda texts: encode_sequences(tokenise_texts(texts))),
        TokenIndexer(),
    ],
}


_MODELS: dict[str, Callable[..., Any]] = {
    "naive_bayes": MultinomialNB,
    "linear_svm": partial(LinearSVC, tol=0.1),
    "logistic": lambda **settings: OneVsRestClassifier(
        LogisticRegression(solver="liblinear", tol=0.01, **settings)
    ),
}


def run_fold(experiment: Experiment, dataset: Dataset, fold: Fold) -> Any:
    """Search hyperparameters on `fold.validation`, refit if required, and predict `fold.test`."""

    def select_texts(rows: RowIndices) -> list[str]:
        return [dataset.texts[row] for row in rows]

    def fit_pipeline(settings: dict[str, Any], rows: RowIndices) -> Callable[[RowIndices], Any]:
        labels, model = dataset.labels[rows], MODELS[experiment.model]
        features = make_resampling_pipeline(*FEATURES[experiment.features]())
        matrix = features.fit_transform(select_texts(rows), labels)
        if sampler := RESAMPLERS[experiment.resampling].build:
            matrix, labels = sampler(Counter(labels.tolist()), 0).fit_resample(matrix, labels)
        fit_arguments = {}
        if "validation" in model.fit_inputs:
            fit_arguments["validation"] = (
                features.transform(select_texts(fold.validation)),
                dataset.labels[fold.validation],
            )
        estimator = _MODELS.get(experiment.model, model.build)(**settings).fit(
            matrix, labels, **fit_arguments
        )
        predict_proba = Classifier(estimator, np.unique(labels), len(dataset.speakers)).predict_proba
        return lambda query_rows: predict_proba(features.transform(select_texts(query_rows)))

    candidates = [
        (settings, fit_pipeline(settings, fold.train)) for settings in MODELS[experiment.model].candidates
    ]
    y_true = dataset.labels[fold.validation]
    settings, best_predictor = max(
        candidates,
        key=lambda candidate: f1_score(y_true, candidate[1](fold.validation).argmax(1), average="macro"),
    )
    return (fit_pipeline(settings, fold.get_rows(refit=True)[0]) if fold.needs_refit else best_predictor)(
        fold.test
    )
