"""The analysed text of a corpus, in one value from which the analysis of a later speech can continue."""

from dataclasses import dataclass
from itertools import takewhile

import pandas as pd
import pyarrow as pa

from sona_assets.promises.thread_links import ThreadLinkBuilder
from sona_assets.settings import Settings
from sona_assets.versioning import compute_digest, get_product_version

_KEY_COLUMNS = ["speech_id", "sequence", "speaker", "full_name", "content", "first_id", "corpus"]


@dataclass(frozen=True)
class TextAnalysis:
    """The tables whose rows depend on one speech only, and the threads of all the `speeches`."""

    version: str
    speeches: pd.DataFrame
    sentences: pd.DataFrame
    all_words: pa.Table
    figures: pd.DataFrame
    commitment_clauses: pd.DataFrame
    thread_builder: ThreadLinkBuilder

    def list_common_ids(self, speeches: pd.DataFrame) -> list[str]:
        """Return the ids of the leading rows that `speeches` has in common with the analysed speeches."""
        keys = (table[_KEY_COLUMNS].to_numpy().tolist() for table in (self.speeches, speeches))
        return [key[0] for key, _ in takewhile(lambda pair: pair[0] == pair[1], zip(*keys, strict=False))]

    def has_threads_before(self, speeches: pd.DataFrame) -> bool:
        """Return whether `speeches` starts with the analysed speeches, of which the same are quarantined."""
        is_held = self.speeches.held_because.notna().tolist()
        is_prefix = len(self.list_common_ids(speeches)) == len(is_held)
        return is_prefix and speeches.held_because.notna().tolist()[: len(is_held)] == is_held


def compute_analysis_version(settings: Settings) -> str:
    return compute_digest(get_product_version(), settings.threads, settings.aliases)
