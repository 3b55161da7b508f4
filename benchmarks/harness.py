"""Homes for the benchmarks, and timers for functions and whole processes."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd
import psutil

from sona_assets.defs.launcher import launch_run
from sona_assets.ingest.collection import add_us_addresses
from sona_assets.retrieval.embedding_model import prepare_model
from sona_assets.settings import Settings
from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.home import Home
from sona_assets.storage.warehouse import open_warehouse

ResultRows = Iterator[tuple[str, ...]]


@dataclass(frozen=True)
class ProcessCost:
    seconds: float
    gigabytes: float


class Workspace:
    def __init__(self, data_directory: Path, directory: Path) -> None:
        self.data_directory = data_directory
        self.directory = directory
        # The homes are offline, so their runs would not download it.
        if problem := prepare_model(Settings().embedding_model, directory, is_offline=False).problem:
            raise RuntimeError(problem)

    def create_home(self, name: str, settings: str = "", *command: object) -> Path:
        """Create the home `name` with `settings`, run the sona `command` on it, and return its path.

        The default `command` adds the 36 SONA addresses.
        """
        path = self.directory / name
        path.mkdir()
        (path / "sona.toml").write_text(f"offline = true\n{settings}")
        measure_process(build_command(path, *(command or ("add", self.data_directory / "sona"))))
        return path

    def create_us_home(self, since: int) -> Path:
        add_us_addresses(Home(self.directory / f"us-{since}"), since)
        return self.directory / f"us-{since}"

    @cached_property
    def cold_run_cost(self) -> ProcessCost:
        return measure_process(build_command(self.create_home("standard"), "run"))

    @cached_property
    def large_run_cost(self) -> ProcessCost:
        return measure_process(build_command(self.create_us_home(1790), "run"))

    @cached_property
    def latest_home(self) -> Path:
        """The path of a home with all 37 SONA addresses, after a run of the quick grid."""
        files = (self.data_directory / "sona", self.data_directory / "arrival/sona-2026.txt")
        path = self.create_home("latest", 'grid = "quick"', "add", *files)
        measure_process(build_command(path, "run"))
        return path

    @property
    def large_home(self) -> Path:
        """The path of a home with all US addresses, after a default run."""
        _ = self.large_run_cost
        return self.create_us_home(1790)

    @property
    def standard_home(self) -> Path:
        """The path of a home with the 36 SONA addresses, after a default run."""
        _ = self.cold_run_cost
        return self.directory / "standard"


def build_command(home: Path, *arguments: object) -> list[str]:
    return [sys.executable, "-P", "-m", "sona_assets", "--home", str(home), *map(str, arguments)]


def measure_process(command: list[str]) -> ProcessCost:
    """Run `command`, and return its wall time and the peak resident memory of its process tree."""
    start_time = time.perf_counter()
    peak_bytes = 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak_bytes = max(
                peak_bytes,
                sum(member.memory_info().rss for member in [process, *process.children(recursive=True)]),
            )
        with suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return ProcessCost(time.perf_counter() - start_time, peak_bytes / 1e9)


def measure_seconds(function: Callable[[], Any], repeats: int = 1) -> float:
    """Return the median wall time of `repeats` calls of `function`."""
    durations = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return sorted(durations)[repeats // 2]


def load_asset(home: Path, asset: str) -> Any:
    """Return the value of the corpus asset `asset`, after materialising it if necessary."""
    store = AssetStore(Home(home))
    if not store.find_record(asset):
        launch_run(store.home, ["speeches", "sentences", "splits", "dataset"], offline=True)
    return store.load_value(store.get_record(asset))


def query_frame(home: Path, query: str) -> pd.DataFrame:
    with open_warehouse(Home(home)) as warehouse:
        return pd.DataFrame(warehouse.fetch_rows(query))


def format_speedup(label: str, seconds: float, baseline_seconds: float) -> tuple[str, ...]:
    return (
        label,
        f"{seconds:.3g} s",
        f"{baseline_seconds:.3g} s",
        f"{baseline_seconds / seconds:.1f} times faster",
    )


def format_ratio(label: str, seconds: float, baseline_seconds: float) -> tuple[str, ...]:
    return label, f"{seconds:.3g} s", f"{baseline_seconds:.3g} s", f"{seconds / baseline_seconds:.2f} times"


def sum_step_seconds(path: Path, steps: str) -> float:
    """Return the total duration of the space-separated `steps` in the first run of the home at `path`."""
    with dg.DagsterInstance.from_config(str(Home(path).dagster)) as instance:
        stats = instance.get_run_step_stats(instance.get_runs()[-1].run_id, steps.split())
    if missing_steps := set(steps.split()) - {step.step_key for step in stats}:
        raise ValueError(f"The run has no steps {sorted(missing_steps)}")
    return sum(step.end_time - step.start_time for step in stats)
