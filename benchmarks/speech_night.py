"""Time the brief of a text that no run has published, against a cold run."""

import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

from benchmarks.harness import ResultRows, Workspace, build_command, format_ratio, measure_seconds
from sona_assets_tests.helpers.cli import wait_until

_REPEAT_COUNT = 5


def measure_speech_night(workspace: Workspace) -> ResultRows:
    home = shutil.copytree(workspace.standard_home, workspace.directory / "speech-night")
    cold_seconds = workspace.cold_run_cost.seconds
    address = workspace.data_directory / "arrival/sona-2026.txt"
    commands = {
        "`sona brief --file` on the 2026 address": ["brief", "--file", address],
        "`sona diff` of two editions of 2018": [
            *("diff", 2018, workspace.data_directory / "as_saved/2018_other_edition.txt")
        ],
        "`sona promises all`": ["promises", "all"],
    }
    for label, arguments in commands.items():
        seconds = measure_seconds(partial(_run_command, home, *arguments), _REPEAT_COUNT)
        yield (
            *format_ratio(f"{label}, against a cold run", seconds, cold_seconds),
            f"{seconds / cold_seconds:.1%}",
        )

    shutil.copy(address, home / "inbox")
    start_time = time.perf_counter()
    with subprocess.Popen(
        build_command(home, "run"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        wait_until(lambda: "2026-02-12" in (home / "catalog.json").read_text())
        assert "12 February 2026" in _run_command(home, "brief")
        seconds = time.perf_counter() - start_time
        run.kill()
    yield format_ratio("From the start of a run that imports it to its brief", seconds, cold_seconds)


def _run_command(home: Path, *arguments: object) -> str:
    return subprocess.run(build_command(home, *arguments), capture_output=True, check=True, text=True).stdout
