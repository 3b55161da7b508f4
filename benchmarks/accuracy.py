"""Measure the accuracy of the champion and of the baseline pipeline on the same folds."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.authors import write_authors, write_presidents
from benchmarks.harness import ResultRows, Workspace, build_command, load_asset, measure_process, query_frame
from benchmarks.plain import build_plain_pipeline
from sona_assets import Predictor
from sona_assets.modelling.evaluation.splits import Dataset, Fold, make_folds
from sona_assets.modelling.inference.calibration import fit_calibration
from sona_assets.modelling.inference.champion import load_champion, train_champion
from sona_assets.storage.home import Home
from sona_assets.text.word_tables import select_prose


def measure_accuracy(workspace: Workspace) -> ResultRows:
    import_command = "import", workspace.data_directory / "other_corpora/debate_2020_second.csv"
    write_authors(authors := workspace.directory / "many-authors.csv")
    write_presidents(presidents := workspace.directory / "presidents.csv")
    homes = {
        "SONA, four speakers": workspace.standard_home,
        "SONA, six speakers": workspace.create_home("six", "include_single_speech_speakers = true"),
        "The demo": workspace.create_us_home(1993),
        "The debate, three speakers": workspace.create_home("three", "", *import_command),
        "The debate, two candidates": workspace.create_home(
            "two", 'speakers = ["Donald Trump", "Joe Biden"]', *import_command
        ),
        "50 authors": workspace.create_home("many-authors", "", "import", authors),
        "The US presidents": workspace.create_home(
            "presidents", "", "import", presidents, "--group-column", "document"
        ),
    }
    for name, home in homes.items():
        measure_process(build_command(home, "run"))
        dataset = load_asset(home, "dataset").dataset
        for row in query_frame(home, "from leaderboard where is_champion").itertuples():
            is_correct = Parallel(-1, max_nbytes=None)(
                delayed(_score_plain_pipeline)(dataset, fold) for fold in make_folds(row.protocol, dataset, 0)
            )
            accuracy = f"{row.test_accuracy:.3f} ({row.test_accuracy_low:.2f}-{row.test_accuracy_high:.2f})"
            yield name, row.experiment_id, row.protocol, accuracy, f"{np.concatenate(is_correct).mean():.3f}"
    yield from _measure_served_predictions(workspace.standard_home)

    classic_home = workspace.create_home("classic", "finalists = 0")
    measure_process(build_command(classic_home, "run", "--grid", "classic"))
    for row in query_frame(classic_home, "from leaderboard order by model, resampling").itertuples():
        yield "The classic grid", row.experiment_id, row.protocol, f"{row.test_accuracy:.3f}", ""


def _score_plain_pipeline(dataset: Dataset, fold: Fold) -> np.ndarray:
    rows, texts = fold.get_rows(fold.needs_refit)[0], np.array(dataset.texts, object)
    return (
        build_plain_pipeline().fit(texts[rows], dataset.labels[rows]).predict(texts[fold.test])
        == dataset.labels[fold.test]
    )


def iterate_fold_predictors(home: Path) -> Iterator[tuple[Predictor, pd.DataFrame]]:
    """Yield each fold's test sentences, with a Predictor that was neither trained nor calibrated on them."""
    dataset, prose = load_asset(home, "dataset").dataset, select_prose(load_asset(home, "sentences"))
    model_spec = load_champion(Home(home)).spec
    validation = query_frame(
        home,
        f"""select row_number, probabilities from predictions
        inner join splits using (protocol, fold, split, sentence_id)
        where protocol = 'unseen_speech' and split = 'validation'
            and experiment_id = '{"+".join(model_spec.experiment)}'""",
    )
    for fold in make_folds("unseen_speech", dataset, 0):
        test_rows = prose[prose.sentence_id.isin([dataset.ids[row] for row in fold.test])]
        calibration_rows = validation[~validation.row_number.isin(fold.test)]
        calibration = fit_calibration(
            dataset.labels, calibration_rows.row_number.to_numpy(), np.vstack(calibration_rows.probabilities)
        )
        training_rows = prose[~prose.speech_id.isin(test_rows.speech_id)].to_dict("list")
        yield (
            Predictor(train_champion(replace(model_spec, calibration=calibration), training_rows, home)),
            test_rows,
        )


def _measure_served_predictions(home: Path) -> ResultRows:
    frames, passage_results = [], []
    for predictor, test_rows in iterate_fold_predictors(home):
        frames.append(
            pd.DataFrame(predictor.predict(list(test_rows.text))).assign(true_speaker=list(test_rows.speaker))
        )
        for (_, speaker), speech in test_rows.groupby(["speech_id", "speaker"]):
            passages = ("\n".join(speech.text[start : start + 10]) for start in range(0, len(speech) - 9, 10))
            passage_results += [predictor.predict_passage(text).speaker == speaker for text in passages]
    predictions = pd.concat(frames).eval("is_correct = speaker == true_speaker")
    confident, bins = (
        predictions[predictions.is_confident],
        predictions.groupby((10 * predictions.confidence).astype(int).clip(upper=9)),
    )
    yield "Passages of ten sentences", f"{np.mean(passage_results):.3f} correct"
    yield (
        "Confident answers",
        f"{confident.is_correct.mean():.3f} correct, covering {len(confident) / len(predictions):.0%}",
    )
    yield (
        "Expected calibration error",
        f"{(bins.is_correct.sum() - bins.confidence.sum()).abs().sum() / len(predictions):.3f}",
    )
