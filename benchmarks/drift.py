"""Backtest drift alerts and quarantine on the addresses in chronological order."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.spatial.distance import jensenshannon

from benchmarks.harness import ResultRows, Workspace, load_asset
from sona_assets.monitoring.drift import DriftResult, detect_drift, select_reference_speeches
from sona_assets.monitoring.quarantine import StoredSpeech, find_defects
from sona_assets.monitoring.stylometry import Speech, build_speeches
from sona_assets.storage.cache import Cache
from sona_assets.text.lexicon import FUNCTION_WORDS
from sona_assets.text.word_tables import select_prose

_FIRST_HELD_OUT_YEAR = "1913"
_HISTORY_LENGTH = 30
_THRESHOLD_QUANTILE = 0.95


def measure_drift(workspace: Workspace) -> ResultRows:
    sona_home, us_home = workspace.create_home("replay"), workspace.create_us_home(1790)
    for name, home, is_in_period in (
        ("SONA, 1994-2023", sona_home, lambda day: day > ""),
        ("US, before 1913", us_home, lambda day: day < _FIRST_HELD_OUT_YEAR),
        ("US, since 1913 (held out)", us_home, lambda day: day >= _FIRST_HELD_OUT_YEAR),
    ):
        table = load_asset(home, "speeches")
        table = table[is_in_period(table.delivered_on.astype(str))]
        speeches = build_speeches(table, select_prose(load_asset(home, "sentences")))
        cache = Cache(workspace.directory / name)
        is_change = [before.speaker != after.speaker for before, after in pairwise(speeches)]
        alerts_by_detector = {
            "sona": [result.is_alert for result in detect_drift(speeches, cache).values()],
            "Jensen-Shannon": list(_detect_by_jensen_shannon(speeches)),
            "Evidently's default": [
                _detect_by_evidently_default(*pair) for pair in _pair_with_references(speeches)
            ],
        }
        for detector, alerts in alerts_by_detector.items():
            yield (
                name,
                detector,
                *(
                    _format_count(np.compress(np.equal(is_change, expected), alerts))
                    for expected in (True, False)
                ),
            )
        yield (
            name,
            "sona, on the next speaker's speech out of turn",
            _format_count(
                [swapped_result.is_alert for swapped_result in _detect_swapped_speakers(speeches, cache)]
            ),
        )
        stored_speeches = [
            StoredSpeech(row.speech_id, row.speaker, row.full_name, row.text, row.is_address)
            for row in table.itertuples()
        ]
        yield (
            name,
            "held in quarantine when added",
            _format_count(
                [
                    bool(find_defects(row, stored_speeches[:index]))
                    for index, row in enumerate(stored_speeches)
                ]
            ),
        )


def _format_count(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def _detect_swapped_speakers(speeches: list[Speech], cache: Cache) -> Iterator[DriftResult]:
    """Yield the drift result of a simulated change of speaker after each prefix of `speeches`.

    The prefix is followed by the first later speech whose speaker has no reference speeches in it.
    """
    for index, speech in enumerate(speeches[1:], start=1):
        history = speeches[:index]
        new_speaker_speeches = [
            candidate
            for candidate in speeches[index:]
            if not select_reference_speeches(candidate.speaker, history)
        ]
        if new_speaker_speeches and new_speaker_speeches[0] is not speech:
            yield detect_drift([*history, new_speaker_speeches[0]], cache)[new_speaker_speeches[0].id]


def _pair_with_references(speeches: list[Speech]) -> Iterator[tuple[Speech, list[Speech]]]:
    for index, speech in enumerate(speeches[1:], start=1):
        yield speech, select_reference_speeches(speeches[index - 1].speaker, speeches[:index])


def _detect_by_jensen_shannon(speeches: list[Speech]) -> Iterator[bool]:
    """Yield whether function-word divergence exceeds the 95th percentile of earlier same-speaker pairs."""
    words = sorted(FUNCTION_WORDS)
    baseline_scores = []
    word_counts = {
        item.id: Counter(np.take(item.tokens.words, item.tokens.ids).tolist()) for item in speeches
    }
    for speech, reference in _pair_with_references(speeches):
        count_vectors = (
            [sum(word_counts[item.id][word] for item in side) for word in words]
            for side in ([speech], reference)
        )
        divergence = jensenshannon(*count_vectors) ** 2
        yield bool(baseline_scores) and divergence > np.quantile(
            baseline_scores[-_HISTORY_LENGTH:], _THRESHOLD_QUANTILE
        )
        if speech.speaker == reference[-1].speaker:
            baseline_scores.append(divergence)


def _detect_by_evidently_default(speech: Speech, reference: list[Speech]) -> bool:
    # Imported after `sona_assets.monitoring`, which switches off Evidently's telemetry.
    from evidently import DataDefinition, Dataset, Report
    from evidently.metrics import DriftedColumnsCount

    datasets = [
        Dataset.from_pandas(
            pd.DataFrame({"text": [text for item in side for text in item.texts]}, dtype=object),
            DataDefinition(text_columns=["text"]),
        )
        for side in ([speech], reference)
    ]
    return Report([DriftedColumnsCount()]).run(*datasets).dict()["metrics"][0]["value"]["count"] > 0
