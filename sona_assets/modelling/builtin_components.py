"""The built-in feature sets, resamplers and models, and the grids of experiments that combine them.

A component imports its library only when it is built: that takes longer than a whole no-change run.
"""

from collections import Counter
from functools import partial
from typing import Any

from sona_assets.modelling.components import (
    TABULAR_TYPES,
    FeatureSet,
    FeatureType,
    Model,
    Resampler,
    SearchSpace,
)
from sona_assets.modelling.features import encoders

_ROW_INDEXED_TYPES = TABULAR_TYPES | {FeatureType.SEQUENCE, FeatureType.TEXT}
_LOW_DIMENSIONAL_TYPES = TABULAR_TYPES - {FeatureType.WIDE}
_NARROW_TYPES = frozenset({FeatureType.NARROW})


def _build_transformer(factory_name: str, /, **params: Any) -> Any:
    from sona_assets.modelling.features import transformers

    return getattr(transformers, factory_name)(**params)


def _build_oversampler(class_counts: Counter[int], seed: int) -> Any:
    from imblearn.over_sampling import RandomOverSampler

    return RandomOverSampler(random_state=seed)


def _build_undersampler(class_counts: Counter[int], seed: int) -> Any:
    from imblearn.under_sampling import RandomUnderSampler

    return RandomUnderSampler(random_state=seed)


def _build_smote(class_counts: Counter[int], seed: int) -> Any:
    from imblearn.over_sampling import SMOTE

    # A class with one row has no neighbour to interpolate with, so it is not oversampled.
    eligible_counts = {label: count for label, count in class_counts.items() if count > 1}
    target_counts = dict.fromkeys(eligible_counts, max(class_counts.values()))
    k_neighbors = min([6, *eligible_counts.values()]) - 1
    return SMOTE(sampling_strategy=target_counts, k_neighbors=k_neighbors, random_state=seed)


def _build_majority(**params: Any) -> Any:
    from sklearn.dummy import DummyClassifier

    return DummyClassifier(**params)


def _build_logistic(**params: Any) -> Any:
    from sklearn import config_context
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier

    binary = LogisticRegression(**{"solver": "liblinear", "tol": 0.01, "random_state": 0} | params)
    with config_context(enable_metadata_routing=True):
        return OneVsRestClassifier(binary.set_fit_request(sample_weight=True))


def _build_linear_svm(**params: Any) -> Any:
    from sklearn.svm import LinearSVC

    # 0.1 is liblinear's default tolerance for the dual solver.
    return LinearSVC(**{"tol": 0.1, "random_state": 0} | params)


def _build_naive_bayes(**params: Any) -> Any:
    from sklearn.naive_bayes import MultinomialNB

    return MultinomialNB(**params)


def _build_stack() -> Any:
    from sona_assets.modelling.estimators.stacking import Stack

    return Stack()


def _build_language_models(**params: Any) -> Any:
    from sona_assets.modelling.estimators.language_model_blend import LanguageModelBlend

    return LanguageModelBlend(**params)


def _build_random_forest(**params: Any) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(**{"n_estimators": 150, "random_state": 0} | params)


def _build_xgboost(**params: Any) -> Any:
    from xgboost import XGBClassifier

    return XGBClassifier(**{"n_jobs": 1, "max_bin": 32, "random_state": 0} | params)


def _build_network(class_name: str, /, rate: float, epochs: int = 30, **params: Any) -> Any:
    from sona_assets.modelling.estimators import neural  # JAX has no build for Intel Macs

    return neural.NeuralClassifier(getattr(neural, class_name), rate, epochs, params)


def _define_network(
    description: str, class_name: str, types: frozenset[FeatureType], search: SearchSpace
) -> Model:
    build = partial(_build_network, class_name)
    return Model(description, build, types, fit_inputs=("validation",), required_module="jax", search=search)


FEATURE_SETS = {
    "bag_1000": FeatureSet(
        "The Cape Town study's features: a binary bag of the 1,000 most frequent words.",
        FeatureType.NARROW,
        encoders.count_plain_words,
        partial(_build_transformer, "build_bag_of_words"),
        drops_stop_words=True,
    ),
    "words": FeatureSet(
        "TF-IDF of words, punctuation and their bigrams.",
        FeatureType.WIDE,
        encoders.count_words_and_bigrams,
        partial(_build_transformer, "build_tfidf"),
    ),
    "words_chars": FeatureSet(
        "TF-IDF of words, word bigrams and character 2- to 5-grams.",
        FeatureType.WIDE,
        encoders.count_word_and_char_ngrams,
        partial(_build_transformer, "build_word_and_char_tfidf"),
    ),
    "plain": FeatureSet(
        "The plain pipeline's TF-IDF: word 1- to 2-grams, and character 2- to 5-grams across words.",
        FeatureType.WIDE,
        encoders.count_plain_ngrams,
        partial(_build_transformer, "build_word_and_char_tfidf"),
    ),
    "sequences": FeatureSet(
        "The first 48 tokens of a sentence, in order.",
        FeatureType.SEQUENCE,
        encoders.encode_sequences,
        partial(_build_transformer, "build_token_indexer"),
    ),
    "views": FeatureSet(
        "Six n-gram views: words, characters, masked words, words with masks, content and function words.",
        FeatureType.VIEWS,
        encoders.encode_views,
    ),
    "views_and_text": FeatureSet(
        "The stack's six views, and the raw text.",
        FeatureType.VIEWS_AND_TEXT,
        encoders.encode_views_and_texts,
    ),
    "stems": FeatureSet(
        "TF-IDF of Snowball stems and their bigrams.",
        FeatureType.WIDE,
        encoders.count_stems,
        partial(_build_transformer, "build_tfidf"),
    ),
    "lemmas_pos": FeatureSet(
        "TF-IDF of lemmas with approximate part-of-speech tags, and their bigrams.",
        FeatureType.WIDE,
        encoders.count_tagged_lemmas,
        partial(_build_transformer, "build_tfidf"),
    ),
    "style": FeatureSet(
        "Length, type-token ratio, and the rates of function words and punctuation.",
        FeatureType.SIGNED,
        encoders.compute_style_features,
        partial(_build_transformer, "StandardScaler"),
    ),
    "svd": FeatureSet(
        "Truncated SVD of the word TF-IDF, with 200 components: the sparse equivalent of PCA.",
        FeatureType.SIGNED,
        encoders.count_words_and_bigrams,
        partial(_build_transformer, "build_svd"),
    ),
    "topics": FeatureSet(
        "LDA topic proportions, with 8, 12 or 16 topics, selected by coherence.",
        FeatureType.NARROW,
        encoders.count_content_words,
        partial(_build_transformer, "build_lda"),
        drops_stop_words=True,
    ),
    "topics_counts": FeatureSet(
        "LDA topic proportions, and the TF-IDF of words and bigrams.",
        FeatureType.WIDE,
        encoders.count_content_and_all_words,
        partial(_build_transformer, "build_lda_and_tfidf"),
        drops_stop_words=True,
    ),
    "text": FeatureSet(
        "Raw text, for a model that is a whole pipeline.", FeatureType.TEXT, encoders.encode_texts
    ),
}

RESAMPLERS = {
    "none": Resampler("No resampling.", frozenset(FeatureType), None),
    "upsample": Resampler(
        "Random oversampling: repeat rows until every speaker has as many as the largest.",
        _ROW_INDEXED_TYPES,
        _build_oversampler,
    ),
    "smote": Resampler(
        "SMOTE: add synthetic rows between neighbouring rows of each minority speaker.",
        TABULAR_TYPES,
        _build_smote,
        is_synthetic=True,
    ),
    "undersample": Resampler(
        "Random undersampling: drop rows until every speaker has as few as the smallest.",
        _ROW_INDEXED_TYPES,
        _build_undersampler,
    ),
}

MODELS = {
    "majority": Model(
        "The baseline, which always predicts the most frequent speaker.",
        _build_majority,
        is_always_finalist=True,
    ),
    "logistic": Model(
        "One-versus-rest logistic regression.",
        _build_logistic,
        search={"C": [10, 1]},
        supports_sample_weight=True,
        uses_liblinear=True,
    ),
    "linear_svm": Model(
        "A linear support vector machine: a weight for each term and speaker.",
        _build_linear_svm,
        search={"C": [0.3, 1.0]},
        supports_sample_weight=True,
        uses_liblinear=True,
    ),
    "plain_svm": Model(
        "The plain pipeline's linear support vector machine, with balanced class weights and no search.",
        partial(_build_linear_svm, C=0.3, class_weight="balanced"),
        uses_liblinear=True,
        is_baseline=True,
    ),
    "naive_bayes": Model(
        "Multinomial naive Bayes.",
        _build_naive_bayes,
        TABULAR_TYPES - {FeatureType.SIGNED},
        search={"alpha": [0.03, 0.01, 0.1, 1.0]},
        supports_sample_weight=True,
    ),
    "xgboost": Model(
        "Gradient-boosted trees.",
        partial(_build_xgboost, n_estimators=120, learning_rate=0.4),
        _LOW_DIMENSIONAL_TYPES,
        search={"max_depth": [4, 2]},
    ),
    "random_forest": Model("A random forest.", _build_random_forest, search={"min_samples_leaf": [2, 5]}),
    "feed_forward": _define_network(
        "A neural network with one hidden layer and dropout. The Cape Town study's has 124 units.",
        "FeedForward",
        _LOW_DIMENSIONAL_TYPES,
        search={"units": [124], "dropout": [0.5], "rate": [0.003, 0.001]},
    ),
    "cnn": _define_network(
        "A convolutional neural network over the token sequence.",
        "TextCnn",
        frozenset({FeatureType.SEQUENCE}),
        search={"filters": [96], "dropout": [0.4], "rate": [0.003, 0.006]},
    ),
    "study_cnn": _define_network(
        "The Cape Town study's CNN over the bag of words, with 8 or 64 filters.",
        "VectorCnn",
        _NARROW_TYPES,
        search={"filters": [8, 64], "dropout": [0.2], "rate": [0.001]},
    ),
    "study_boosting": Model(
        "The Cape Town study's boosted stumps, or deeper trees with a higher learning rate.",
        _build_xgboost,
        _NARROW_TYPES,
        search=[
            {"max_depth": [3], "n_estimators": [400], "learning_rate": [0.2]},
            {"max_depth": [1], "n_estimators": [500, 1000], "learning_rate": [0.01, 0.001]},
        ],
    ),
    "study_cnn_64": _define_network(
        "The Cape Town study's CNN over the bag of words, with its 64 filters.",
        "VectorCnn",
        _NARROW_TYPES,
        search={"filters": [64], "dropout": [0.2], "rate": [0.001]},
    ),
    "study_stumps": Model(
        "The Cape Town study's boosted stumps, with its hyperparameter search.",
        _build_xgboost,
        _NARROW_TYPES,
        search={"max_depth": [1], "n_estimators": [500, 1000], "learning_rate": [0.01, 0.001]},
    ),
    "stack": Model(
        "A linear model for each view of a sentence, and a weighted blend of their scores.",
        _build_stack,
        frozenset({FeatureType.VIEWS}),
        fit_inputs=("groups", "blend"),
        # One small validation split is too noisy to eliminate the likeliest champion.
        is_always_finalist=True,
    ),
    "language_models": Model(
        "A language model that is fine-tuned for each speaker, blended with a frozen encoder and the stack.",
        _build_language_models,
        frozenset({FeatureType.VIEWS_AND_TEXT}),
        fit_inputs=("groups", "validation"),
        required_module="peft",
        required_extra="pretrained",
        is_slow=True,
        is_always_finalist=True,
        search={"model": ["distilbert/distilgpt2"], "encoder": ["FacebookAI/roberta-base"]},
    ),
}

_DEFAULT_GRID = [
    "bag_1000 + none + majority",
    "bag_1000 + none,upsample,smote,undersample + logistic",
    "bag_1000 + none + naive_bayes,xgboost,feed_forward",
    "words + none,upsample,smote,undersample + linear_svm,naive_bayes",
    "words + none,upsample + logistic",
    "words_chars + none,upsample + linear_svm,naive_bayes",
    "plain + none + plain_svm",
    "sequences + none + cnn",
    "views + none + stack",
]
GRIDS = {
    "default": _DEFAULT_GRID,
    "quick": ["bag_1000 + none + majority", "words + none,upsample + naive_bayes", "views + none + stack"],
    "accurate": [
        "bag_1000 + none + majority",
        "plain + none + plain_svm",
        "views + none + stack",
        "views_and_text + none + language_models",
    ],
    "classic": ["bag_1000 + none,upsample,smote + feed_forward,study_cnn,study_boosting"],
    "study": ["bag_1000 + none,upsample,smote + feed_forward,study_cnn_64,study_stumps"],
    "full": [
        *_DEFAULT_GRID,
        "stems,lemmas_pos,topics_counts + none + linear_svm,naive_bayes",
        "style,svd,topics + none + logistic",
        "style,bag_1000 + none,undersample + random_forest",
    ],
}
