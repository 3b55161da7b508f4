"""Turn an amount in a commitment, such as "R2 billion in new loans", into the subject of a thread."""

from collections import defaultdict
from typing import NamedTuple

import pandas as pd

from sona_assets.promises.speech_statistics import ParsedSentence
from sona_assets.promises.subjects import Subject, SubjectType
from sona_assets.promises.word_spans import find_noun_runs, is_padding

# The value, the unit, and the stem of what is counted or paid for.
type TargetKey = tuple[float, str, str]

# The number of words between an amount and its noun phrase, as in "R2 billion for the loans".
_MAX_GAP_WORDS = 2
# A smaller count, such as "three pillars", is seldom a target.
_MIN_COUNT = 100


class Target(NamedTuple):
    """A row of `figures`."""

    text: str
    value: float
    unit: str
    kind: str

    def parse_subject(self, sentence: ParsedSentence) -> tuple[TargetKey, Subject] | None:
        """Return the key and subject of this amount in `sentence`, or None if no noun phrase follows it."""
        text, words = sentence.text, sentence.words
        offset = text.find(self.text)
        indices = [i for i, word in enumerate(words) if offset <= word.start < offset + len(self.text)]
        if offset < 0 or not indices:
            return None
        # The unit of a count, as in "500 boats", may be its noun phrase.
        min_end = indices[-1] + (1 if self.kind == "count" else 2)
        start, end = next((run for run in find_noun_runs(text, words) if run[1] >= min_end), (0, 0))
        head = words[end - 1]
        if not end or start - indices[-1] - 1 > _MAX_GAP_WORDS or is_padding(head):
            return None
        if "," in text[offset + len(self.text) : head.end]:
            return None
        subject = Subject(SubjectType.TARGET, text[offset : head.end], (indices[0], end), action="reach")
        return (self.value, self.unit, head.stem), subject


def collect_targets(figures: pd.DataFrame, commitments: pd.DataFrame) -> dict[str, list[Target]]:
    """Return the amounts in each of `commitments`, by sentence ID, except small counts."""
    is_small_count = (figures.kind == "count") & (figures.value < _MIN_COUNT)
    rows = figures.loc[figures.sentence_id.isin(commitments.sentence_id) & ~is_small_count]
    targets = defaultdict(list)
    for sentence_id, *fields in rows[["sentence_id", *Target._fields]].itertuples(index=False):
        targets[sentence_id].append(Target(*fields))
    return targets
