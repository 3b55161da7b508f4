"""The command `python -m benchmarks DATA [SECTION...]`."""

import tempfile
from pathlib import Path

import click

from benchmarks import (
    accuracy,
    comparisons,
    drift,
    features,
    intervals,
    language_models,
    prediction,
    pretrained,
    promises,
    quotations,
    reruns,
    retrieval,
    scale,
    speech_night,
    subsets,
    topics,
    training,
    verification,
)
from benchmarks.harness import Workspace

SECTIONS = {
    "accuracy": accuracy.measure_accuracy,
    "intervals": intervals.measure_intervals,
    "subsets": subsets.measure_subsets,
    "pretrained": pretrained.measure_pretrained,
    "accurate": language_models.measure_accurate,
    "fine_tuning": language_models.measure_fine_tuning,
    "promises": promises.measure_promises,
    "topics": topics.measure_topics,
    "quotations": quotations.measure_quotations,
    "retrieval": retrieval.measure_retrieval,
    "retrieval_scale": retrieval.measure_retrieval_scale,
    "verification": verification.measure_verification,
    "drift": drift.measure_drift,
    "training": training.measure_training,
    "classic": training.measure_classic,
    "cold": reruns.measure_cold,
    "reruns": reruns.measure_reruns,
    "speech_night": speech_night.measure_speech_night,
    "comparisons": comparisons.measure_comparisons,
    "prediction": prediction.measure_prediction,
    "interfaces": prediction.measure_interfaces,
    "authors": scale.measure_authors,
    "scale": scale.measure_scale,
    "features": features.measure_features,
}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(data: Path, sections: tuple[str, ...]) -> None:
    """Print each measurement as a Markdown table row. docs/development.md describes the layout of DATA."""
    with tempfile.TemporaryDirectory() as directory:
        workspace = Workspace(data.absolute(), Path(directory))
        for name in sections or SECTIONS:
            print(f"\n## {name}", flush=True)
            for row in SECTIONS[name](workspace):
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
