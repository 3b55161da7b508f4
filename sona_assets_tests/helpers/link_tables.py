"""Build the table `thread_links` from lists of sentences, without a run."""

import pandas as pd

from sona_assets.promises.tables import build_commitment_clauses_table, build_figures_table
from sona_assets.promises.thread_links import ThreadLinkBuilder
from sona_assets.settings import ThreadConfig


def build_link_table(texts_by_year, quarantined_year=None, **configs):
    """Return `thread_links` with the `year` and `text` of each row."""
    speeches = pd.DataFrame(
        {
            "speech_id": f"{year}-quill",
            "sequence": sequence,
            "delivered_on": f"{year}-02-13",
            "held_because": "truncated" if year == quarantined_year else None,
            "corpus": "sona",
            "first_id": f"{year}-quill",
            "earlier_texts": [],
        }
        for sequence, year in enumerate(texts_by_year, 1)
    )
    sentences = pd.DataFrame(
        {
            "sentence_id": f"{year}-quill:{position:04}",
            "speech_id": f"{year}-quill",
            "position": position,
            "text": text,
            "said_on": f"{year}-02-13",
            "year": year,
        }
        for year, texts in texts_by_year.items()
        for position, text in enumerate(texts, 1)
    ).assign(kind="body", is_prose=True)
    figures = build_figures_table(sentences)
    commitments = build_commitment_clauses_table(speeches, sentences, figures)
    thread_configs = {title: ThreadConfig(**config) for title, config in configs.items()}
    builder = ThreadLinkBuilder(thread_configs)
    builder.add_speeches(speeches, sentences, figures, commitments)
    links = builder.finish_table()
    return links.merge(sentences[["sentence_id", "year", "text"]])
