"""Measure the acceptance rate of speaker verification, for modelled and for unknown speakers."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from benchmarks.accuracy import iterate_fold_predictors
from benchmarks.harness import ResultRows, Workspace, build_command, load_asset, measure_process, query_frame
from sona_assets import Predictor
from sona_assets.text.segmentation.paragraph_types import PROSE_KINDS
from sona_assets.text.segmentation.sentences import split_speech
from sona_assets.text.word_tables import select_prose

_PASSAGE_WORD_COUNTS = (150, 300, 600)
# The US addresses have 3,184 passages of 600 words. Evaluating shorter passages would take many minutes.
_US_PASSAGE_WORD_COUNTS = (600,)
_MINISTER_LABEL = "The MINISTER OF FINANCE:"
_CHAIR_LABEL = "The SPEAKER:"

# A predictor and its held-out sentences, with the columns `speech_id`, `speaker` and `text`.
type TestSet = tuple[Predictor, pd.DataFrame]


def measure_verification(workspace: Workspace) -> ResultRows:
    home = workspace.standard_home
    yield from _format_rates("Unseen addresses of the four", list(iterate_fold_predictors(home)))
    predictor = Predictor.load(home)
    for speech_id, sentences in read_budget_speeches(workspace.data_directory).groupby("speech_id"):
        yield from _format_rates(str(speech_id), [(predictor, sentences)])

    # These two speakers are not modelled, but their sentences would be matched as quotations.
    files = [
        file
        for file in (workspace.data_directory / "sona").iterdir()
        if not file.stem.endswith(("Klerk", "Motlanthe"))
    ]
    four_speaker_home = workspace.create_home("four", 'grid = "quick"', "add", *files)
    measure_process(build_command(four_speaker_home, "run"))
    predictor = Predictor.load(four_speaker_home)
    unmodelled_sentences = query_frame(
        home, "from sentences where is_prose and speaker in ('de Klerk', 'Motlanthe')"
    )
    yield from _format_rates("De Klerk and Motlanthe", [(predictor, unmodelled_sentences)])
    us_sentences = select_prose(load_asset(workspace.create_us_home(1790), "sentences"))
    yield from _format_rates("The US addresses", [(predictor, us_sentences)], _US_PASSAGE_WORD_COUNTS)


def read_budget_speeches(data_directory: Path) -> pd.DataFrame:
    """Return the minister's prose from each Hansard file of `other_speakers/`, one sentence per row."""
    rows = []
    for file in sorted((data_directory / "other_speakers").iterdir()):
        turn = file.read_text(encoding="utf-8").partition(_MINISTER_LABEL)[2].partition(_CHAIR_LABEL)[0]
        rows += [(file.stem, "Minister", row.text) for row in split_speech(turn) if row.kind in PROSE_KINDS]
    return pd.DataFrame(rows, columns=["speech_id", "speaker", "text"])


def evaluate_passages(test_sets: Iterable[TestSet], word_count: int) -> pd.DataFrame:
    """Return one row per passage of `word_count` words, with its acceptance `as_passage` and `as_text`.

    A modelled speaker's passage is accepted if its prediction is confident and correct. An unknown speaker's
    passage is accepted if its prediction is confident.
    """
    rows = []
    for predictor, sentences in test_sets:
        for speaker, text in _split_into_passages(sentences, word_count):
            expected = [speaker] if speaker in predictor.speakers else predictor.speakers
            predictions = predictor.predict_passage(text), *predictor.predict(text, explain=False)
            rows.append([result.is_confident and result.speaker in expected for result in predictions])
    return pd.DataFrame(rows, columns=["as_passage", "as_text"])


def _format_rates(
    name: str, test_sets: list[TestSet], word_counts: Iterable[int] = _PASSAGE_WORD_COUNTS
) -> ResultRows:
    for word_count in word_counts:
        results = evaluate_passages(test_sets, word_count)
        yield (
            name,
            f"{len(results):,} passages of {word_count} words",
            f"{results.as_passage.mean():.1%} accepted as a passage",
            f"{results.as_text.mean():.1%} as one text",
        )


def _split_into_passages(sentences: pd.DataFrame, word_count: int) -> Iterator[tuple[str, str]]:
    """Yield the speaker and text of each passage of about `word_count` words of `sentences`.

    A passage consists of consecutive whole sentences. The shorter remainder of a speech is dropped.
    """
    for (_, speaker), speech in sentences.groupby(["speech_id", "speaker"]):
        lengths = speech.text.str.split().str.len()
        for index, passage in speech.groupby((lengths.cumsum() - lengths) // word_count):
            if index < lengths.sum() // word_count:
                yield speaker, "\n\n".join(passage.text)
