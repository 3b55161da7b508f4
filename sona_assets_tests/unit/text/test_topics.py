"""Tests of the SQL that assigns named topics to sentences."""

import pandas as pd
import pytest

from benchmarks.topics import assign_topics
from sona_assets.storage.home import Home

STRONG = "The clinic is open."
WEAK = "The treatment is free."
NEUTRAL = "That took a long time."


@pytest.fixture
def list_topics(tmp_path):
    """A function that returns each sentence's set of topics. Each speech is a list of texts."""

    def list_topics(*speeches, is_imported=False, custom_topics=None):
        rows = [(str(index), text) for index, speech in enumerate(speeches) for text in speech]
        texts = pd.DataFrame(rows, columns=["speech_id", "text"])
        texts["sentence_id"] = texts.index.astype(str)
        table = assign_topics(Home(tmp_path), texts, is_imported, custom_topics)
        return [set(table.topic[table.sentence_id == sentence_id]) for sentence_id in texts.sentence_id]

    return list_topics


def test_terms_of_one_sentence_decide_its_topics(list_topics):
    expected_topics = {
        STRONG: {"Health"},
        WEAK: set(),
        "Treatment, treatment and more treatments.": set(),
        "The treatment is a cure for the virus.": {"Health"},
        "We awarded ninety bursaries.": {"Education"},
        "We admire the power. Stations are far away.": set(),
        "Load-shedding is over.": {"Energy"},
        "The investment climate is calm.": set(),
        "The business climate suffers as the climate heats up.": {"Climate"},
        "We built a school and a clinic.": {"Education", "Health"},
        "Teachers and learners left the classroom by the clinic.": {"Education"},
    }

    assert list_topics(list(expected_topics), is_imported=True) == list(expected_topics.values())


def test_neighbours_support_a_weak_term_or_a_sentence_without_terms(list_topics):
    assert list_topics([STRONG, STRONG, WEAK, STRONG]) == [{"Health"}] * 4
    assert list_topics([STRONG, STRONG, NEUTRAL, STRONG, STRONG]) == [{"Health"}] * 5
    assert list_topics([STRONG, NEUTRAL]) == [{"Health"}, set()]


def test_context_does_not_cross_speeches_or_imported_rows(list_topics):
    texts = [STRONG, STRONG, NEUTRAL, STRONG, STRONG]

    assert list_topics(texts[:3], texts[3:])[2] == set()
    assert list_topics(texts, is_imported=True)[2] == set()


def test_a_custom_topic_has_exactly_the_sentences_with_its_terms(list_topics):
    gull, crowded = "The gulls are back.", "Teachers and learners fed a gull in the classroom."

    topics = list_topics([gull, gull, NEUTRAL, gull, crowded], custom_topics={"Birds": ["Gull", "THAT"]})

    assert topics == [{"Birds"}, {"Birds"}, set(), {"Birds"}, {"Birds", "Education"}]


@pytest.mark.parametrize(("terms", "expected_topics"), [(["herbalist"], {"Health"}), ([], set())])
def test_a_custom_topic_replaces_the_strong_and_weak_terms(terms, expected_topics, list_topics):
    texts = [STRONG, "The treatment is a cure for the virus.", "Ask the herbalist."]

    assert list_topics(texts, custom_topics={"Health": terms}) == [set(), set(), expected_topics]
