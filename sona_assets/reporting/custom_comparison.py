"""Compares a speech with speeches that the user selects, by the SQL of the published comparisons."""

import pandas as pd

from sona_assets.retrieval.subject_usage import build_term_usage_table
from sona_assets.storage.home import Home
from sona_assets.storage.scratch_warehouse import open_scratch_warehouse
from sona_assets.storage.warehouse import Row, Warehouse
from sona_assets.text.word_tables import build_all_words_table, build_vocabulary_table

# Whether a term was never said before does not depend on the selected speeches.
_TERMS_QUERY = "select * replace (if(change = 'new', 'rising', change) as change) from term_changes"


def compute_changes(
    home: Home, warehouse: Warehouse, speech: Row, references: list[Row]
) -> tuple[list[Row], list[Row]]:
    """Return the `topic_changes` and `term_changes` rows of `speech` against `references`."""
    speech_ids = [row["speech_id"] for row in (speech, *references)]
    tables = {
        name: warehouse.fetch_frame(f"from {name} where list_contains($1, speech_id)", speech_ids)
        for name in ("speeches", "sentences", "speech_stats", "topic_airtime")
    }
    speeches, sentences = tables["speeches"], tables["sentences"]
    all_words = build_all_words_table(speeches, sentences)
    tables |= {
        "speeches": speeches.drop(columns="n_sentences", errors="ignore"),
        "word_lists": warehouse.fetch_frame("from word_lists"),
        "all_words": all_words,
        "vocabulary": build_vocabulary_table(sentences, all_words.to_pandas()),
        "staging/comparisons": pd.DataFrame(
            [
                (speech["sequence"], kind, row["sequence"])
                for kind in ("last", "recent")
                for row in references
            ],
            columns=["sequence", "reference", "compared_sequence"],
        ),
    }
    with open_scratch_warehouse(home) as scratch:
        for name, table in tables.items():
            scratch.add_table(name, table)
        scratch.build_models("staging/term_candidates")
        candidates = scratch.fetch_frame("from staging.term_candidates")
        scratch.add_table("term_usage", build_term_usage_table(candidates, speeches, sentences, model=None))
        scratch.build_models("term_changes", "topic_changes")
        return scratch.fetch_rows("from topic_changes"), scratch.fetch_rows(_TERMS_QUERY)
