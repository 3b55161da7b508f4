"""Time keyness and the concordance against the plain way, and count the style map's nearest neighbours."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks import plain_comparisons
from benchmarks.harness import (
    ResultRows,
    Workspace,
    build_command,
    format_ratio,
    format_speedup,
    measure_seconds,
    sum_step_seconds,
)
from sona_assets import Bench

_REPEAT_COUNT = 5
_WORD = "water"


def measure_comparisons(workspace: Workspace) -> ResultRows:
    seconds = sum_step_seconds(workspace.standard_home, "term_counts speech_distances sentence_topics")
    yield format_ratio("The comparison assets, against a cold run", seconds, workspace.cold_run_cost.seconds)
    yield "Nearest neighbours, the 36 addresses", Bench(workspace.standard_home).style().attrs["summary"]
    yield from measure_home("37 addresses", workspace.latest_home, "Zuma", workspace.directory)
    yield from measure_home("all US addresses", workspace.large_home, "Obama", workspace.directory)


def measure_home(name: str, home: Path, speaker: str, directory: Path) -> ResultRows:
    bench = Bench(home)
    yield f"Nearest neighbours, {name}", bench.style().attrs["summary"]
    bench.export(directory / name)
    texts = directory / name / "texts"
    script = [sys.executable, plain_comparisons.__file__]
    cases = {
        "Keyness by CLI": (
            partial(_run_process, build_command(home, "keyness", speaker, "--format", "csv")),
            partial(_run_process, [*script, "keyness", str(texts), speaker]),
        ),
        "Keyness in Python": (
            partial(bench.keyness, speaker),
            partial(plain_comparisons.compute_keyness, texts, speaker),
        ),
        "A concordance by CLI": (
            partial(
                _run_process, build_command(home, "search", _WORD, "--kwic", "--sort=right", "--format=csv")
            ),
            partial(_run_process, [*script, "concordance", str(texts), _WORD]),
        ),
        "A concordance in Python": (
            partial(bench.search, _WORD, kwic=True, sort="right"),
            partial(plain_comparisons.build_concordance, texts, _WORD),
        ),
    }
    for label, functions in cases.items():
        yield format_speedup(
            f"{label}, {name}", *(measure_seconds(item, _REPEAT_COUNT) for item in functions)
        )


def _run_process(command: list[str]) -> None:
    subprocess.run(command, capture_output=True, check=True)
