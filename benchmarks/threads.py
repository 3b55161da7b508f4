"""Measure how many of the addresses that mention a subject are in one thread."""

import re
from pathlib import Path

import pandas as pd

from benchmarks.harness import query_frame

MIN_COVERAGE = 0.7
# Model-labelled. The rules were developed on the split "development" only.
SUBJECTS_FILE = Path(__file__).with_name("thread_subjects.csv")


def compute_coverage(home: Path, subjects: pd.DataFrame) -> pd.Series:
    """Return the largest fraction of a subject's addresses that one thread has, by subject.

    `subjects` has `subject`, `first_year` and `pattern`. A thread has an address only through a sentence that
    matches `pattern`. Subjects in fewer than two addresses are left out.
    """
    query = """
        select speech_id, year(sentences.said_on) as year, sentences.text, thread_id
        from sentences left join (select sentence_id, thread_id from thread_mentions) using (sentence_id)
        where is_prose"""
    sentences = query_frame(home, query)
    coverage = {}
    for subject, first_year, pattern in subjects[["subject", "first_year", "pattern"]].itertuples(
        index=False
    ):
        is_match = sentences.text.map(re.compile(pattern, re.IGNORECASE).search).notna()
        mentions = sentences[is_match & (sentences.year >= first_year)]
        if (address_count := mentions.speech_id.nunique()) > 1:
            counts = mentions.groupby("thread_id").speech_id.nunique()
            coverage[subject] = max(counts, default=0) / address_count
    return pd.Series(coverage)
