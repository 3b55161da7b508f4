"""Measure the named topics against the Comparative Agendas Project's labels of US addresses."""

from pathlib import Path

import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from benchmarks.harness import ResultRows, Workspace
from sona_assets.storage.home import Home
from sona_assets.storage.scratch_warehouse import open_scratch_warehouse
from sona_assets.text.word_tables import build_all_words_table, build_word_lists_table

# The code of each named topic's counterpart. Corruption, Water and Local government have none.
MAJOR_TOPIC_CODES = {
    "Economy": 1,
    "Health": 3,
    "Land": 4,
    "Jobs": 5,
    "Education": 6,
    "Climate": 7,
    "Energy": 8,
    "Transport": 10,
    "Crime": 12,
    "Poverty and welfare": 13,
    "Housing": 14,
    "Foreign affairs": 19,
}


def measure_topics(workspace: Workspace) -> ResultRows:
    home = Home(workspace.directory / "topics")
    yield "Years", "Input", "Topic", "Precision", "Recall", "F1"
    for split, labels in read_label_splits(workspace.data_directory).items():
        for input_name, is_imported in (("speeches", False), ("imported rows", True)):
            scores = score_topics(labels, assign_topics(home, labels, is_imported))
            scores.loc["Mean"] = scores.mean()
            for topic, *values in scores.itertuples():
                yield split, input_name, topic, *(f"{value:.3f}" for value in values)


def read_label_splits(data_directory: Path) -> dict[str, pd.DataFrame]:
    """Return the labelled sentences of the development years, which are divisible by 4, and of the others."""
    labels = pd.read_csv(data_directory / "labels/agendas_topics.csv")
    labels = labels.assign(sentence_id=labels.index.astype(str), speech_id=labels.year.astype(str))
    is_development = labels.year % 4 == 0
    return {"development": labels[is_development], "held-out": labels[~is_development]}


def assign_topics(
    home: Home, texts: pd.DataFrame, is_imported: bool, custom_topics: dict[str, list[str]] | None = None
) -> pd.DataFrame:
    """Return `sentence_topics` for `texts`, which has `sentence_id`, `speech_id` and `text` in spoken order.

    If `is_imported`, each `speech_id` is a batch of independent rows.
    """
    sentences = texts[["sentence_id", "speech_id", "text"]].assign(
        position=texts.groupby("speech_id").cumcount() + 1,
        speaker="Speaker",
        is_prose=True,
        group_id=None if is_imported else texts.speech_id,
    )
    speeches = pd.DataFrame(enumerate(texts.speech_id.unique(), 1), columns=["sequence", "speech_id"])
    with open_scratch_warehouse(home) as warehouse:
        warehouse.add_table("sentences", sentences)
        warehouse.add_table("all_words", build_all_words_table(speeches, sentences))
        warehouse.add_table("word_lists", build_word_lists_table(custom_topics or {}, []))
        warehouse.build_models("sentence_topics")
        return warehouse.fetch_frame("from sentence_topics")


def score_topics(labels: pd.DataFrame, sentence_topics: pd.DataFrame) -> pd.DataFrame:
    """Return the precision, recall and F1 of each topic. A sentence with any other code is a negative."""
    scores = {}
    for topic, code in MAJOR_TOPIC_CODES.items():
        is_assigned = labels.sentence_id.isin(sentence_topics.sentence_id[sentence_topics.topic == topic])
        scores[topic] = precision_recall_fscore_support(
            labels.major_topic == code, is_assigned, average="binary", zero_division=0
        )[:3]
    return pd.DataFrame.from_dict(scores, orient="index", columns=["precision", "recall", "f1"])
