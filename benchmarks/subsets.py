"""Compare the stack with the best single model on random subsets of the addresses."""

import random
from collections import defaultdict
from itertools import chain, zip_longest
from pathlib import Path

import pandas as pd

from benchmarks.harness import ResultRows, Workspace, build_command, measure_process, query_frame

_SETTINGS = """finalists = "all"
grid = "mine"
grids.mine = ["views + none + stack", "words,words_chars + none,upsample + naive_bayes,linear_svm,logistic"]
"""
_SAMPLE_COUNT = 3


def measure_subsets(workspace: Workspace) -> ResultRows:
    """Compare the stack with the best of twelve single models on validation."""
    for size in (6, 10, 20):
        leaderboards = []
        for seed in range(_SAMPLE_COUNT):
            home = workspace.create_home(
                f"{size}-{seed}",
                _SETTINGS,
                "add",
                *_sample_addresses(workspace.data_directory / "sona", size, seed),
            )
            measure_process(build_command(home, "run"))
            leaderboards.append(
                query_frame(home, "from leaderboard where protocol != 'random'").assign(draw=seed)
            )
        scores = pd.concat(leaderboards).eval("is_stack = model == 'stack'")
        best_scores = (
            scores.groupby(["protocol", "is_stack", "draw"]).test_accuracy.first().unstack("is_stack")
        )
        for protocol, protocol_scores in best_scores.groupby("protocol"):
            gaps = ", ".join(f"{100 * gap:+.1f}" for gap in protocol_scores[True] - protocol_scores[False])
            yield (
                f"{size} addresses",
                protocol,
                f"{protocol_scores[True].mean():.3f}",
                f"{protocol_scores[False].mean():.3f}",
                gaps,
            )


def _sample_addresses(directory: Path, size: int, seed: int) -> list[Path]:
    """Return `size` files of `directory`, balanced over presidents, with at least two for each."""
    rng, by_name = random.Random(seed), defaultdict(list)
    for file in sorted(directory.iterdir()):
        by_name[file.stem.rsplit("_", 1)[1]].append(file)
    shuffled_files = [rng.sample(files, len(files)) for files in by_name.values() if len(files) > 1]
    sampled_files = rng.sample(shuffled_files, min(len(shuffled_files), size // 2))
    return [file for file in chain.from_iterable(zip_longest(*sampled_files)) if file][:size]
