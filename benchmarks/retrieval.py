"""Measure the recall, speed and memory of semantic search, beside MiniLM under ONNX Runtime."""

import csv
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import httpx2
import numpy as np
import pandas as pd

from benchmarks.harness import ResultRows, Workspace, format_speedup, measure_seconds, query_frame
from sona_assets import Bench
from sona_assets.retrieval.embedding_model import ModelStatus, prepare_model
from sona_assets.retrieval.sentence_index import INDEXED_COLUMNS, SentenceIndex
from sona_assets.settings import Settings
from sona_assets_tests.helpers.cli import start_server

_PARAPHRASES_FILE = Path(__file__).with_name("paraphrases.csv")
_TOP_COUNT = 5
_QUERY_REPEATS = 301


class Paraphrase(NamedTuple):
    """A model-labelled `claim`, with the `speaker` and `text` of its source sentence."""

    split: str
    claim: str
    speaker: str
    text: str


def measure_retrieval(workspace: Workspace) -> ResultRows:
    from benchmarks.minilm import MiniLm  # needs the extra `benchmarks`, unlike the tests that import this

    home = workspace.latest_home
    prose = query_frame(home, "from sentences where is_prose")
    paraphrases = read_paraphrases(workspace.data_directory, prose)
    status = prepare_model(Settings().embedding_model, home, is_offline=False)
    lexical_index = _create_index_builder(home, ModelStatus(""))()
    minilm = MiniLm()
    minilm_seconds = measure_seconds(partial(minilm.index_texts, list(prose.text)))
    rankers: dict[str, Callable[[Paraphrase, bool], list[str]]] = {
        "sona": partial(rank_paraphrase, Bench(home)),
        "sona without a model": lambda item, is_named: [
            row["text"]
            for row in lexical_index.rank_sentences(_format_claim(item, is_named), _TOP_COUNT).rows
        ],
        "MiniLM": lambda item, is_named: minilm.rank_texts(
            item.claim, (prose.speaker == item.speaker).to_numpy() | (not is_named), _TOP_COUNT
        ),
    }
    for name, rank in rankers.items():
        for split in dict.fromkeys(item.split for item in paraphrases):
            items = [item for item in paraphrases if item.split == split]
            hit_counts = (
                sum(item.text in rank(item, is_named) for item in items) for is_named in (False, True)
            )
            yield (
                f"{name}, {split}: first five; with the speaker",
                *(f"{n} of {len(items)}" for n in hit_counts),
            )
    yield format_speedup(
        "Indexing, against MiniLM", measure_seconds(_create_index_builder(home, status), 3), minilm_seconds
    )
    yield from _measure_costs(home, status, [item.claim for item in paraphrases])


def measure_retrieval_scale(workspace: Workspace) -> ResultRows:
    home = workspace.large_home
    status = prepare_model(Settings().embedding_model, home, is_offline=False)
    yield from _measure_costs(home, status, [row["claim"] for row in _read_rows(_PARAPHRASES_FILE)])


def read_paraphrases(data_directory: Path, prose: pd.DataFrame) -> list[Paraphrase]:
    """Return the paraphrases of `data_directory` and of this package, whose sources are rows of `prose`."""
    sources = []
    for row in _read_rows(data_directory / "labels/paraphrases.csv"):
        is_source = (prose.speech_id == row["speech_id"]) & prose.text.str.startswith(row["sentence_prefix"])
        sources.append(("development", row["claim"], prose[is_source].iloc[0]))
    rows_by_id = prose.set_index("sentence_id")
    sources += [
        (r["split"], r["claim"], rows_by_id.loc[r["sentence_id"]]) for r in _read_rows(_PARAPHRASES_FILE)
    ]
    return [Paraphrase(split, claim, source.speaker, source.text) for split, claim, source in sources]


def rank_paraphrase(bench: Bench, paraphrase: Paraphrase, names_speaker: bool) -> list[str]:
    return list(bench.search(_format_claim(paraphrase, names_speaker), "semantic", limit=_TOP_COUNT).text)


def _format_claim(paraphrase: Paraphrase, names_speaker: bool) -> str:
    return f"According to {paraphrase.speaker}, {paraphrase.claim}" if names_speaker else paraphrase.claim


def _read_rows(file: Path) -> Iterator[dict[str, str]]:
    return csv.DictReader(file.read_text(encoding="utf-8").splitlines())


def _create_index_builder(home: Path, status: ModelStatus) -> Callable[[], SentenceIndex]:
    """Return a function that indexes the sentences of `home` with the model `status`, without a cache."""
    sentences = query_frame(home, "from sentences where is_prose")[INDEXED_COLUMNS].to_dict("list")
    amounts = query_frame(home, "select sentence_id, value, kind from figures").to_numpy().tolist()

    def build_index() -> SentenceIndex:
        index = SentenceIndex(sentences, amounts)
        index.add_embeddings(status, home)
        return index

    return build_index


def _measure_costs(home: Path, status: ModelStatus, claims: list[str]) -> ResultRows:
    build_index = _create_index_builder(home, status)
    seconds = measure_seconds(build_index)
    tracemalloc.start()
    index = build_index()
    retained_bytes, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    yield (
        f"Indexing {len(index):,} sentences",
        f"{seconds:.2f} s",
        f"{retained_bytes / 1e6:.0f} MB retained, {peak_bytes / 1e6:.0f} MB at the peak",
        f"{(home / 'search.index').stat().st_size / 1e6:.0f} MB on disk",
    )
    queries = cycle(claims)
    with start_server(home, "serve") as url, httpx2.Client(base_url=url, timeout=60) as client:
        request_functions = (
            lambda: client.get(
                "/api/search", params={"q": next(queries), "match": "semantic"}
            ).raise_for_status(),
            lambda: client.get("/api/health"),
        )
        durations = [list(map(measure_seconds, request_functions)) for _ in range(_QUERY_REPEATS)]
    query_seconds, health_seconds = np.median(durations, axis=0)
    yield (
        "One warm query over HTTP, against a health check",
        f"{1e3 * query_seconds:.2f} ms",
        f"{1e3 * health_seconds:.2f} ms",
        f"{query_seconds / health_seconds:.1f} times",
    )
