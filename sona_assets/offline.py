"""The effective `offline` setting, for code that a plugin calls without access to the settings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path

_IS_OFFLINE_RUN = ContextVar("is_offline_run", default=False)
_REGISTERED_HOMES: set[Path] = set()


def register_home(home: Path) -> None:
    """Apply the `offline` setting of `home` to this process from now on."""
    _REGISTERED_HOMES.add(home)


def is_offline() -> bool:
    """Return whether the current run, the variable SONA_OFFLINE or a registered home forbids downloads."""
    from sona_assets.settings import load_settings  # slow to import, and a served model seldom needs it

    return _IS_OFFLINE_RUN.get() or any(load_settings(home).offline for home in (None, *_REGISTERED_HOMES))


@contextmanager
def set_offline(offline: bool) -> Iterator[None]:
    was_offline = _IS_OFFLINE_RUN.get()
    _IS_OFFLINE_RUN.set(offline)
    try:
        yield
    finally:
        _IS_OFFLINE_RUN.set(was_offline)


def bind_offline[Result](job: Callable[[], Result]) -> Callable[[], Result]:
    """Return `job` with the current run's `offline` setting, for another thread, process or machine."""
    return partial(_call_with_offline, _IS_OFFLINE_RUN.get(), job)


def _call_with_offline[Result](offline: bool, job: Callable[[], Result]) -> Result:
    with set_offline(offline):
        return job()
