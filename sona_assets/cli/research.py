"""Commands that compare and evaluate experiments."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sona_assets.cli.options import format_option, format_run_hint, home_option
from sona_assets.cli.output import print_message, print_result, print_rows
from sona_assets.cli.queries import read_warehouse
from sona_assets.errors import SonaError
from sona_assets.modelling import PROTOCOLS
from sona_assets.runtime import log_progress
from sona_assets.storage.home import Home

if TYPE_CHECKING:
    from sona_assets.modelling.evaluation.comparison import Comparison


@click.command()
@click.argument("experiment")
@click.argument("against", required=False)
@format_option
@home_option
def compare(experiment: str, against: str | None, output_format: str, home_path: str | None) -> None:
    """Compare two experiments on the same test sentences. AGAINST defaults to the champion.

    Example: sona compare words+none+linear_svm stack
    """
    from sona_assets.modelling.evaluation.comparison import compare_experiments

    _print_comparisons(compare_experiments(Home(home_path), experiment, against), output_format)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", metavar="NAME", help="The name on the leaderboard. [default: the file's]")
@click.option("--protocol", "protocols", type=click.Choice(PROTOCOLS), multiple=True, help="The splits used.")
@format_option
@home_option
def score(
    file: Path, name: str | None, protocols: tuple[str, ...], output_format: str, home_path: str | None
) -> None:
    """Score predictions from another tool, and add them to the leaderboard.

    FILE is a table with `sentence_id`, and `predicted` or a probability for each speaker.

    Example: sona score glmnet.csv --protocol random
    """
    from sona_assets.research.external_predictions import import_predictions

    name = name or re.sub(r"\W+", "_", file.stem)
    comparisons, warnings = import_predictions(Home(home_path), file, name, list(dict.fromkeys(protocols)))
    _print_comparisons(comparisons, output_format)
    print_message("\n".join([*warnings, f"Stored as outside+none+{name}. {format_run_hint(home_path)}"]))


@click.command()
@click.argument("experiments", default="bag_1000 + upsample,smote + feed_forward,logistic")
@format_option
@home_option
def leak(experiments: str, output_format: str, home_path: str | None) -> None:
    """Measure how much resampling before the split inflates a score. Stores nothing.

    EXPERIMENTS is a line of a grid.

    Example: sona leak "words + upsample + linear_svm"
    """
    from sona_assets.modelling.evaluation.splits import NO_MODEL_MESSAGE, Dataset
    from sona_assets.modelling.registry import build_registry
    from sona_assets.research.leakage import measure_leakage
    from sona_assets.settings import load_settings

    home = Home(home_path)
    settings = load_settings(home.path)
    registry = build_registry(home.path, settings)
    resampled_experiments = [
        item for item in registry.parse_experiments(experiments) if item.resampling != "none"
    ]
    if not resampled_experiments:
        raise SonaError("Without resampling there is no such leak. Name upsample or smote.")
    with read_warehouse(home_path) as warehouse:
        columns, rows = warehouse.fetch_table("from sentences")
    dataset = Dataset.from_sentences(dict(zip(columns, zip(*rows, strict=True), strict=True)))
    if not dataset.is_trainable:
        raise SonaError(NO_MODEL_MESSAGE)
    print_message("Fitting each experiment with resampling before and after the split")
    results = [
        measure_leakage(item, dataset, settings.seed, registry)
        for item in log_progress(resampled_experiments, "experiments")
    ]
    print_rows([results], output_format)
    print_message("Scores are balanced accuracy on the test. A row is not new if it is synthetic or a copy.")


def _print_comparisons(comparisons: list[Comparison], output_format: str) -> None:
    rows = [vars(comparison) | {"verdict": comparison.verdict} for comparison in comparisons]
    if output_format != "table":
        print_rows([rows], output_format)
    elif rows:
        print_result(f"{rows[0]['experiment']} against {rows[0]['against']}\n")
        display_rows = [
            {
                "protocol": row["protocol"],
                "accuracy": row["accuracy"],
                "against": row["against_accuracy"],
                "difference": f"{row['difference']:+.3f}",
                "95% range": f"{row['low']:+.3f} to {row['high']:+.3f}",
                "verdict": row["verdict"],
            }
            for row in rows
        ]
        print_rows([display_rows], output_format)
    for warning in filter(None, (comparison.warning for comparison in comparisons)):
        print_message(warning)
