"""Measure the time, memory and disk usage of runs on a large corpus and on 50 labels."""

from pathlib import Path

from benchmarks.authors import write_authors
from benchmarks.harness import (
    ResultRows,
    Workspace,
    build_command,
    load_asset,
    measure_process,
    measure_seconds,
    query_frame,
)
from benchmarks.plain import build_plain_pipeline


def measure_authors(workspace: Workspace) -> ResultRows:
    rows = write_authors(file := workspace.directory / "authors.csv")
    home = workspace.create_home("authors", "", "import", file)
    cost = measure_process(build_command(home, "run", "--grid", "quick"))
    baseline_seconds = measure_seconds(lambda: build_plain_pipeline().fit(rows.text, rows.speaker))
    accuracy = query_frame(home, "from leaderboard where is_champion and protocol = 'kfold'").test_accuracy[0]
    yield (
        f"{rows.speaker.nunique()} authors, {len(rows):,} texts: `--grid quick`, against one plain fit",
        f"{cost.seconds:.0f} s, {cost.gigabytes:.1f} GB, {accuracy:.1%} correct",
        f"{baseline_seconds:.0f} s",
        f"{cost.seconds / baseline_seconds:.2f} times",
    )
    champion_megabytes, text_megabytes = (
        (home / "champion.zip").stat().st_size / 1e6,
        rows.text.str.len().sum() / 1e6,
    )
    yield (
        "Its champion, against its text",
        f"{champion_megabytes:.0f} MB",
        f"{text_megabytes:.1f} MB",
        f"{champion_megabytes / text_megabytes:.1f} times",
    )


def measure_scale(workspace: Workspace) -> ResultRows:
    standard_cost, large_cost, home = workspace.cold_run_cost, workspace.large_run_cost, workspace.large_home
    dataset = load_asset(home, "dataset").dataset
    yield (
        f"All US addresses: {len(dataset.ids):,} sentences, {len(dataset.speakers)} speakers",
        f"{large_cost.seconds:.0f} s, {large_cost.gigabytes:.2f} GB, "
        f"{_measure_disk_usage(home):.2f} GB of disk",
        f"{standard_cost.seconds:.0f} s, {standard_cost.gigabytes:.1f} GB",
        f"{large_cost.seconds / standard_cost.seconds:.1f} times",
    )


def _measure_disk_usage(directory: Path) -> float:
    return sum(file.stat().st_size for file in directory.rglob("*") if file.is_file()) / 1e9
