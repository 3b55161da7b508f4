"""Measure the prediction speed of each interface."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from statistics import median

import httpx2
import orjson
import psutil

from benchmarks.fast_text import fit_fasttext
from benchmarks.harness import (
    ResultRows,
    Workspace,
    build_command,
    format_ratio,
    format_speedup,
    load_asset,
    measure_process,
    measure_seconds,
)
from benchmarks.plain import build_plain_pipeline
from sona_assets import Predictor
from sona_assets.modelling.features.encoders import hash_symbols
from sona_assets.modelling.features.ngrams import hash_word
from sona_assets.modelling.worker_pool import get_shared_executor
from sona_assets.prediction.batching import MAX_PROCESSES
from sona_assets.text.lexicon import is_english_word
from sona_assets.text.tokenization import tokenise_chunk
from sona_assets_tests.helpers.cli import start_server

SENTENCE = "We will leave no one behind as we rebuild our roads."
_BULK_SIZE = 300_000
_TEXTS_PER_REQUEST = 30_000


def measure_prediction(workspace: Workspace) -> ResultRows:
    home = workspace.standard_home
    dataset, unseen_texts = (
        load_asset(home, "dataset").dataset,
        load_asset(workspace.create_us_home(1790), "dataset").dataset.texts,
    )
    baseline = build_plain_pipeline().fit(dataset.texts, dataset.labels)
    predictor = Predictor.load(home)
    fasttext = fit_fasttext(dataset, workspace.directory)
    with _pin_to_one_core():
        yield from _compare_with_fasttext(predictor, fasttext, unseen_texts)
        yield format_speedup(
            "The same, against the plain pipeline",
            *(measure_seconds(partial(model.predict, unseen_texts)) for model in (predictor, baseline)),
        )
    yield from _compare_with_fasttext(predictor, fasttext, unseen_texts)

    with start_server(home, "serve") as url, httpx2.Client(base_url=url, timeout=60) as client:
        prediction_seconds, health_seconds = (
            measure_seconds(lambda: _post_texts(client, [SENTENCE]), 301),
            measure_seconds(lambda: client.get("/api/health"), 301),
        )
        yield (
            "One warm prediction over HTTP, against a health check",
            f"{1e3 * prediction_seconds:.2f} ms",
            f"{1e3 * health_seconds:.2f} ms",
            f"{prediction_seconds / health_seconds:.1f} times",
        )

    import_seconds = measure_seconds(
        partial(_run_command, [sys.executable, "-c", "import sklearn.linear_model"]), 7
    )
    for arguments in (["predict", SENTENCE], ["--help"], ["sql", "from speeches"], ["leaderboard"]):
        seconds = measure_seconds(partial(_run_command, build_command(home, *arguments)), 7)
        yield (
            f"`sona {arguments[0]}`, against importing scikit-learn",
            f"{seconds:.2f} s",
            f"{import_seconds:.2f} s",
            f"{seconds / import_seconds:.2f} times",
        )

    costs = []
    file = workspace.directory / "lines.txt"
    for line_count in (100_000, 1_000_000):
        file.write_text("\n".join(islice(cycle(unseen_texts), line_count)), encoding="utf-8")
        costs.append(measure_process(build_command(home, "predict", "--file", file, "--format", "csv")))
    yield (
        "A million lines, against 100,000",
        *(f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB" for cost in reversed(costs)),
        "",
    )


def measure_interfaces(workspace: Workspace) -> ResultRows:
    """Yield each interface's best time. The interfaces are interleaved, because the CPU speed varies."""
    home, unseen_texts = (
        workspace.standard_home,
        load_asset(workspace.create_us_home(1790), "dataset").dataset.texts,
    )
    texts = list(islice(cycle(unseen_texts), _BULK_SIZE))
    file = workspace.directory / "lines.txt"
    file.write_text("\n".join(texts), encoding="utf-8")
    batches = [
        texts[start : start + _TEXTS_PER_REQUEST] for start in range(0, len(texts), _TEXTS_PER_REQUEST)
    ]
    with start_server(home, "serve") as url, httpx2.Client(base_url=url, timeout=60) as client:
        interfaces = {
            "Python": partial(Predictor.load(home).predict, texts),
            "HTTP": lambda: [_post_texts(client, batch) for batch in batches],
        }
        for output_format in ("json", "csv", "table"):
            interfaces[f"the CLI, as {output_format}"] = partial(
                _run_command, build_command(home, "predict", "--file", file, "--format", output_format)
            )
        rounds = [list(map(measure_seconds, interfaces.values())) for _ in range(5)]
    best_seconds = dict(zip(interfaces, map(min, *rounds, strict=True), strict=True))
    python_seconds = best_seconds.pop("Python")
    for interface, seconds in best_seconds.items():
        yield format_ratio(
            f"{_BULK_SIZE:,} sentences by {interface}, against Python", seconds, python_seconds
        )


def _compare_with_fasttext(
    predictor: Predictor, fasttext: Callable[[list[str]], object], texts: list[str]
) -> ResultRows:
    """Yield median times with empty and full word caches. Calls alternate, as CPU speed varies."""
    core_count, rounds = len(psutil.Process().cpu_affinity()), []
    for _ in range(15):
        _clear_word_caches()
        for _ in range(core_count - 1):
            get_shared_executor(min(core_count, MAX_PROCESSES) - 1).submit(_clear_word_caches).result()
        functions = predictor.predict, fasttext, predictor.predict
        rounds.append([measure_seconds(partial(function, texts)) for function in functions])
    new_seconds, fasttext_seconds, repeated_seconds = map(median, zip(*rounds, strict=True))
    label = f"{len(texts):,} US sentences on {core_count} cores, against fastText"
    yield format_ratio(label, new_seconds, fasttext_seconds)
    yield format_ratio("The same, when their words have been seen", repeated_seconds, fasttext_seconds)


def _clear_word_caches() -> None:
    for cached_function in (tokenise_chunk, hash_word, hash_symbols, is_english_word):
        cached_function.cache_clear()


def _post_texts(client: httpx2.Client, texts: list[str]) -> None:
    body, headers = orjson.dumps({"texts": texts}), {"Content-Type": "application/json"}
    client.post("/api/predict", content=body, headers=headers).raise_for_status()


@contextmanager
def _pin_to_one_core() -> Iterator[None]:
    cores = psutil.Process().cpu_affinity()
    psutil.Process().cpu_affinity(cores[:1])
    yield
    psutil.Process().cpu_affinity(cores)


def _run_command(command: list[str]) -> None:
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
