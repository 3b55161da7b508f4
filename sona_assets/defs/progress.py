"""Reports a run's progress: each slow step in the terminal, and a step's messages in Dagster's log."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

import dagster as dg

from sona_assets.runtime import PROGRESS_LOGGER
from sona_assets.status_file import update_status

_MIN_REPORTED_SECONDS = 0.5
_FIRST_UPDATE_DELAY_SECONDS = 1
_SECOND_UPDATE_DELAY_SECONDS = 10


def get_step_name(event: dg.DagsterEvent) -> str:
    return str(event.step_key).replace("__", "/")


class _StepProgressHandler(logging.Handler):
    """Prints a line for each slow step, from the events that Dagster logs."""

    def __init__(self, step_count: int) -> None:
        super().__init__()
        self._step_count = step_count
        self._completed_count = 0
        self._step_start_time = time.monotonic()
        self._step_ended = Event()

    def emit(self, record: logging.LogRecord) -> None:
        event = getattr(record, "dagster_event", None)
        if event and event.is_job_event:  # an interrupted step may emit no final event
            self._step_ended.set()
        if not event or not event.step_key:
            return
        line = f"[{self._completed_count + 1:>3}/{self._step_count}] {get_step_name(event):<28}"
        if event.is_step_start:
            self._step_start_time = time.monotonic()
            self._step_ended = Event()
            Thread(target=self._print_elapsed_time, args=(line, self._step_ended), daemon=True).start()
        elif event.is_step_success or event.is_step_skipped or event.is_step_failure:
            self._completed_count += 1
            update_status(progress=self._completed_count / self._step_count)
            self._step_ended.set()
            if (
                event.is_step_success
                and (seconds := time.monotonic() - self._step_start_time) > _MIN_REPORTED_SECONDS
            ):
                logging.getLogger("sona").info("%s%5.1f s", line, seconds)

    def _print_elapsed_time(self, line: str, step_ended: Event) -> None:
        """Print `line` with the elapsed time until `step_ended` is set, at growing intervals."""
        elapsed_seconds, next_update_seconds = 0, _FIRST_UPDATE_DELAY_SECONDS
        while not step_ended.wait(next_update_seconds - elapsed_seconds):
            logging.getLogger("sona").info(
                f"{line}  ... {next_update_seconds} s so far" if elapsed_seconds else f"{line}  ..."
            )
            elapsed_seconds, next_update_seconds = (
                next_update_seconds,
                max(_SECOND_UPDATE_DELAY_SECONDS, min(2 * next_update_seconds, next_update_seconds + 60)),
            )


@contextmanager
def forward_progress_log(context: dg.AssetExecutionContext) -> Iterator[None]:
    handler = logging.Handler()
    previous_level = PROGRESS_LOGGER.level
    handler.emit = lambda record: context.log.info(record.getMessage().strip())  # type: ignore[method-assign]
    PROGRESS_LOGGER.addHandler(handler)
    PROGRESS_LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        PROGRESS_LOGGER.removeHandler(handler)
        PROGRESS_LOGGER.setLevel(previous_level)


@dg.logger
def terminal_logger(context: dg.InitLoggerContext) -> logging.Logger:
    logger = logging.Logger("terminal", logging.DEBUG)
    step_count = len(context.job_def.nodes) if context.job_def else 0
    logger.addHandler(_StepProgressHandler(step_count))
    return logger
