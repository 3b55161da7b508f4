import numpy as np
import pandas as pd
import pytest

from sona_assets.retrieval.subject_usage import build_subject_usage_table, build_term_usage_table

DEFINITION = "We thank the Harbour Safety Agency (HSA)."


class SynonymModel:
    """An embedding model in which only "boat" and "vessel" are similar."""

    def encode(self, words):
        indices = [words.index("boat" if word == "vessel" else word) for word in words]
        return np.eye(len(words))[indices]


def build_corpus(*texts):
    """Return the `speeches` and `sentences` of one speech per text."""
    speeches = pd.DataFrame({"speech_id": range(len(texts)), "held_because": None})
    speeches["sequence"] = speeches.speech_id + 1
    return speeches, speeches[["speech_id"]].assign(text=texts, sentence_id=speeches.sequence.astype(str))


def is_used_in_first_speech(term, earlier_text, model=None):
    candidates = pd.DataFrame([{"sequence": 2, "term": term, "n_sentences": 3, "n_earlier": 0}])
    corpus = build_corpus(earlier_text, f"{DEFINITION} We like the {term}.")
    (usage,) = build_term_usage_table(candidates, *corpus, model).itertuples()
    return 1 in usage.sequences + usage.synonym_sequences


@pytest.mark.parametrize(
    ("term", "earlier_text", "is_used"),
    [
        ("hsa", "The Harbour Safety Agency met.", True),
        ("harbour safety agency", "The HSA met.", True),
        ("tide mills", "A tidemill turns.", True),
        ("mill", "A tidemill turns.", True),
        ("modernised piers", "A modernized pier stands.", True),
        ("diver panel", "A panel of divers met.", True),
        ("harbour act", "The Harbour Act stands.", True),
        ("tide mill", "The tide turns the mill.", False),
    ],
)
def test_term_is_found_in_any_form(term, earlier_text, is_used):
    assert is_used_in_first_speech(term, earlier_text) == is_used


def test_synonym_is_found_only_with_a_model():
    assert is_used_in_first_speech("patrol vessel", "A patrol boat sails.", SynonymModel())
    assert not is_used_in_first_speech("patrol vessel", "A fishing boat sails.", SynonymModel())
    assert not is_used_in_first_speech("patrol vessel", "A patrol boat sails.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The HSA met.", ("2", True)),
        ("The agency for harbours met.", (None, True)),
        ("The harbour froze.", (None, False)),
    ],
)
def test_subject_is_found_whole_or_in_part(text, expected):
    subjects = pd.DataFrame([{"sequence": 2, "subject": "Harbour Safety Agency"}])

    (usage,) = build_subject_usage_table(subjects, *build_corpus(DEFINITION, text)).itertuples()

    assert (usage.matched_in, usage.has_partial_match) == expected
