"""Time each feature through each interface, on the 36 SONA addresses and on all US addresses."""

import subprocess
import time
from functools import partial
from pathlib import Path

import httpx2
import pandas as pd

from benchmarks.harness import (
    ResultRows,
    Workspace,
    build_command,
    measure_seconds,
    query_frame,
    sum_step_seconds,
)
from sona_assets import Predictor
from sona_assets_tests.helpers.cli import start_server

_STEPS_BY_LABEL = {
    "Dagster: sentences": "speeches sentences",
    "Dagster: threads": """figures commitment_clauses thread_links staging__thread_members commitments
        thread_mentions staging__due_commitments subject_usage fallen_due announcement_candidates""",
    "Dagster: drift": "verdicts measurements drift_reports drift",
    "Dagster: the warehouse and the report": "warehouse report",
}


def measure_features(workspace: Workspace) -> ResultRows:
    small_home, large_home = (
        _measure_home(home, workspace.directory / f"{home.name}-import")
        for home in (workspace.standard_home, workspace.large_home)
    )
    for label in small_home:
        yield (
            label,
            f"{small_home[label]:.3f} s",
            f"{large_home[label]:.3f} s",
            f"{large_home[label] / small_home[label]:.1f} times",
        )


def _measure_home(home: Path, scratch_directory: Path) -> dict[str, float]:
    sentences = query_frame(
        home, "select speech_id, speaker, text from sentences where is_modelled order by sentence_id"
    )
    quotation, latest_id, earlier_id = (
        sentences.text.iloc[-100],
        sentences.speech_id.iloc[-1],
        sentences.speech_id.iloc[len(sentences) // 2],
    )
    commands = {
        "sona search": ["search", "water"],
        "sona predict, of a quotation": ["predict", quotation],
        "sona brief": ["brief"],
        "sona brief --against": ["brief", "--against", earlier_id],
    }
    timings = {
        label: measure_seconds(partial(_run_command, build_command(home, *arguments)), 3)
        for label, arguments in commands.items()
    }
    timings["sona import, of all its sentences"] = _measure_import(sentences, scratch_directory)
    timings |= {label: sum_step_seconds(home, steps) for label, steps in _STEPS_BY_LABEL.items()}
    timings["Predictor.load"] = measure_seconds(partial(Predictor.load, home), 3)
    timings["Predictor.predict, of a quotation"] = measure_seconds(
        partial(Predictor.load(home).predict, quotation), 21
    )
    start_time = time.perf_counter()
    with start_server(home, "serve") as url, httpx2.Client(base_url=url, timeout=60) as client:
        timings["sona serve, until its front page"] = time.perf_counter() - start_time
        for page in ("/", f"/speeches/{latest_id}.html", "/promises", "/search?q=water"):
            name = page.replace(latest_id, "ID")
            timings[f"GET {name}, first"] = measure_seconds(
                lambda page=page: client.get(page).raise_for_status()
            )
            timings[f"GET {name}"] = measure_seconds(partial(client.get, page), 3)
        client.post("/api/predict", json={"texts": [quotation]}).raise_for_status()
        timings["POST /api/predict, of a quotation"] = measure_seconds(
            partial(client.post, "/api/predict", json={"texts": [quotation]}), 21
        )
    start_time = time.perf_counter()
    with start_server(home, "ui", "--offline"):
        timings["sona ui, until its first page"] = time.perf_counter() - start_time
    return timings


def _measure_import(rows: pd.DataFrame, directory: Path) -> float:
    directory.mkdir()
    rows[["speaker", "text"]].to_csv(directory / "rows.csv", index=False)
    return measure_seconds(
        partial(_run_command, build_command(directory / "home", "import", directory / "rows.csv"))
    )


def _run_command(command: list[str]) -> None:
    subprocess.run(command, capture_output=True, check=True)
