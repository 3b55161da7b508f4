"""Run jobs in this process, in a pool of local processes, or on a Dask cluster."""

import gc
import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any

import loky

from sona_assets.errors import SonaError
from sona_assets.offline import bind_offline
from sona_assets.runtime import PROGRESS_LOGGER, raise_gc_thresholds

_WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NPROC"), "1"),
    # loky treats the memory growth from importing JAX as a leak, and would restart the worker.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "3e9",
    # A worker starts as `python -m`, which would import from the current directory.
    "PYTHONSAFEPATH": "1",
}
# Each process needs its own memory, and a grid seldom has more concurrent fits than this.
_MAX_DEFAULT_WORKERS = 8
_IDLE_TIMEOUT_SECONDS = 60


class WorkerPool(ExitStack):
    """A pool whose local workers start on first use. Jobs carry their data, so no disk is shared."""

    def __init__(self, worker_count: int | None, scheduler: str | None) -> None:
        super().__init__()
        self._worker_count = worker_count or min(loky.cpu_count(), _MAX_DEFAULT_WORKERS)
        self._executor = self._connect_to_cluster(scheduler) if scheduler else None

    def run_jobs[Tag](
        self, jobs: Iterable[tuple[Tag, Callable[[], Any]]], has_large_jobs: bool = False
    ) -> Iterator[tuple[Tag, Future]]:
        """Yield each job's tag and completed future.

        If `has_large_jobs`, fewer `jobs` are submitted in advance.
        """
        running_jobs: dict[Future, Tag] = {}
        for tag, job in jobs:
            self._executor = self._executor or self._create_local_executor()
            running_jobs[self._executor.submit(bind_offline(job))] = tag
            while len(running_jobs) > self._worker_count * (1 if has_large_jobs else 2):
                yield from _pop_finished(running_jobs)
        while running_jobs:
            yield from _pop_finished(running_jobs)

    def stop_local_workers(self) -> None:
        """Stop the local processes to free their memory. They restart on the next job."""
        if isinstance(self._executor, loky.ProcessPoolExecutor):
            self._executor.shutdown(kill_workers=True)
            self._executor = None

    def release_memory(self) -> None:
        """Stop the local processes and release this process's unused memory, before a large fit."""
        import pyarrow  # slow to import

        self.stop_local_workers()
        gc.collect()
        pyarrow.default_memory_pool().release_unused()
        pyarrow.system_memory_pool().release_unused()  # the system pool is malloc, which NumPy also uses

    def _create_local_executor(self) -> Executor:
        if self._worker_count == 1:
            return self.enter_context(ThreadPoolExecutor(1))
        pool = loky.ProcessPoolExecutor(self._worker_count, **_build_worker_options())
        self.callback(pool.shutdown, kill_workers=True)
        return pool

    def _connect_to_cluster(self, scheduler: str) -> Executor:
        try:
            from distributed import Client  # an optional extra
        except ImportError as error:
            raise SonaError("A scheduler needs the dask extra: pip install '.[dask]'") from error
        try:
            client = self.enter_context(Client(scheduler, timeout=10, set_as_default=False))
        except (OSError, ValueError) as error:
            raise SonaError(f"No Dask scheduler responds at {scheduler}.") from error
        self._worker_count = max(1, sum(client.nthreads().values()))
        # Data goes inside each task, not scattered, so that losing a worker loses no data.
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.get_executor(pure=False)


def get_shared_executor(worker_count: int) -> Executor:
    """Return this process's pool of local workers, which stay between calls and exit when idle."""
    return loky.get_reusable_executor(worker_count, timeout=_IDLE_TIMEOUT_SECONDS, **_build_worker_options())


def _build_worker_options() -> dict[str, Any]:
    arguments = os.getpid(), PROGRESS_LOGGER.getEffectiveLevel()
    return {"initializer": _initialize_worker, "initargs": arguments, "env": _WORKER_ENVIRONMENT}


def _pop_finished[Tag](running: dict[Future, Tag]) -> Iterator[tuple[Tag, Future]]:
    for future in wait(running, return_when=FIRST_COMPLETED).done:
        yield running.pop(future), future


def _initialize_worker(parent_pid: int, log_level: int) -> None:
    """Configure a worker to exit when the process `parent_pid` dies, and to leave SIGINT to that process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise_gc_thresholds()
    PROGRESS_LOGGER.setLevel(log_level)
    PROGRESS_LOGGER.addHandler(logging.StreamHandler())
    if os.name == "posix":
        os.nice(5)  # every step waits for the parent process, so that has the higher priority
    os.dup2(2, 1)  # a plugin's stdout must not mix with the command's output

    def exit_when_orphaned() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=exit_when_orphaned, daemon=True).start()
