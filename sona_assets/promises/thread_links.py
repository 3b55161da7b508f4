"""Build the table `thread_links`, one speech at a time."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from sona_assets.promises.custom_threads import CustomThreads
from sona_assets.promises.links import Link, ThreadLinker
from sona_assets.promises.salience import compute_news_scores
from sona_assets.promises.speech_statistics import SpeechCounter, SpeechStatistics
from sona_assets.promises.targets import Target, collect_targets
from sona_assets.promises.threads import LOOKBACK_SPEECH_COUNT, MatchedSpeech, ThreadIndex
from sona_assets.settings import ThreadConfig


class _PendingSpeech(NamedTuple):
    """A speech to which a later thread can still add a match."""

    statistics: SpeechStatistics
    matched: MatchedSpeech
    news_scores: dict[str, float]


class ThreadLinkBuilder:
    """The threads of the speeches so far. It can be pickled, so that a later speech can be added quickly."""

    def __init__(self, thread_configs: Mapping[str, ThreadConfig]) -> None:
        self._custom_threads = CustomThreads(thread_configs)
        self._targets: dict[str, list[Target]] = {}
        self._counter = SpeechCounter()
        self._index = ThreadIndex(self._targets)
        self._linker = ThreadLinker()
        self._pending = deque[_PendingSpeech]()
        self._linked_count = 0
        self._rows: list[tuple] = []

    def add_speeches(
        self,
        speeches: pd.DataFrame,
        sentences: pd.DataFrame,
        figures: pd.DataFrame,
        commitments: pd.DataFrame,
    ) -> None:
        """Add the speeches of `sentences`, which must be later than those that were added before."""
        amount_weights = figures.weight.astype(float).groupby(figures.sentence_id).max().to_dict()
        self._targets.update(collect_targets(figures, commitments))
        for speech in self._counter.add_speeches(speeches, sentences, commitments):
            matched = MatchedSpeech(speech.sentences)
            if not speech.is_quarantined:
                self._index.add_speech(matched)
            self._pending.append(_PendingSpeech(speech, matched, compute_news_scores(speech, amount_weights)))
            if sum(not item.statistics.is_quarantined for item in self._pending) > LOOKBACK_SPEECH_COUNT:
                self._link_speech(*self._pending.popleft())

    def finish_table(self) -> pd.DataFrame:
        """Return one row per sentence and thread, and one without a thread for each other scored sentence.

        No speech can be added afterwards.
        """
        while self._pending:
            self._link_speech(*self._pending.popleft())
        columns = ["sentence_id", *Link._fields, "link_rank", "news_score"]
        return pd.DataFrame(self._rows, columns=columns, dtype=object)

    def _link_speech(
        self, speech: SpeechStatistics, matched: MatchedSpeech, scores: dict[str, float]
    ) -> None:
        match_lists = matched.matches
        if not speech.is_quarantined:
            match_lists = self._custom_threads.apply_configs(speech, match_lists)
        for sentence, matches in zip(speech.sentences, match_lists, strict=True):
            links: list[tuple] = [*self._linker.link_sentence(sentence, self._linked_count, matches)]
            score = scores.get(sentence.sentence_id)
            if score is not None and all(match.is_retrospective for match in matches):
                links.insert(0, (None,) * len(Link._fields))
            self._rows += [(sentence.sentence_id, *link, rank, score) for rank, link in enumerate(links, 1)]
        self._linked_count += 1
