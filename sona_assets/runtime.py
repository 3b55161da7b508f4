"""Progress logging and garbage-collector settings. Imports only the standard library."""

import atexit
import gc
import logging
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from threading import Lock

PROGRESS_LOGGER = logging.getLogger("sona.progress")
_MIN_LOG_INTERVAL_SECONDS = 2
_MAX_LOG_INTERVAL_SECONDS = 10
_FIRST_ESTIMATE_SECONDS = 5
_ESTIMATE_INTERVAL_SECONDS = 120


def log_progress[Item](items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items`, and log "N of `total` `label`" at growing intervals, which keeps the log short."""
    total = len(items) if isinstance(items, Sized) else total
    interval = _MIN_LOG_INTERVAL_SECONDS
    logged_at = time.monotonic()
    for done_count, item in enumerate(items, start=1):
        yield item
        if time.monotonic() > logged_at + interval and done_count != total:
            PROGRESS_LOGGER.info("  %s of %s %s", f"{done_count:,}", f"{total:,}", label)
            interval = min(_MAX_LOG_INTERVAL_SECONDS, interval + 1)
            logged_at = time.monotonic()


class TimeEstimator:
    """Logs the progress and remaining time of the task `label`, of `total` units, unless it is short."""

    def __init__(self, label: str, total: int) -> None:
        self._label = label
        self._total = total
        self._done_count = 0
        self._started_at = time.monotonic()
        self._next_log_time = self._started_at + _FIRST_ESTIMATE_SECONDS
        self._lock = Lock()

    def add_progress(self, count: int) -> None:
        with self._lock:
            self._done_count += count
            if (now := time.monotonic()) < self._next_log_time or self._done_count >= self._total:
                return
            self._next_log_time = now + _ESTIMATE_INTERVAL_SECONDS
            fraction = self._done_count / self._total
        remaining = format_duration((now - self._started_at) * (1 / fraction - 1))
        PROGRESS_LOGGER.info("  %s: %.0f%%, about %s left", self._label, 100 * fraction, remaining)


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * 3_600 else f"{seconds / 3_600:.0f} hours"


def raise_gc_thresholds() -> None:
    """Raise the garbage collector's thresholds.

    At the default thresholds, collection takes 20% of the time of importing Dagster.
    """
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)  # a final collection takes seconds, and the system frees the memory anyway


def enable_gc_at_exit() -> None:
    """Restore garbage collection at exit, because Triton reports unfreed objects as leaks."""
    atexit.unregister(gc.freeze)


@contextmanager
def suspend_gc() -> Iterator[None]:
    """Disable the garbage collector for a block that allocates many objects and frees none."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
