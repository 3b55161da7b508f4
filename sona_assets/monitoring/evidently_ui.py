"""Evidently's UI as an ASGI app, without telemetry."""

from pathlib import Path
from typing import Any

from evidently.ui.service.app import create_app, get_config
from evidently.ui.service.components.telemetry import TelemetryComponent
from starlette.types import Receive, Scope, Send


class _NoTelemetry(TelemetryComponent):
    """A no-op replacement for Evidently's telemetry component, which runs git even with `enabled=False`."""

    def get_event_logger(self) -> Any:
        return lambda *event, **details: None


class ReloadingEvidentlyApp:
    """An ASGI app that recreates Evidently's app whenever the files in `workspace` have changed.

    Evidently's own file watcher misses a file that is written by an atomic rename.
    """

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._config: Any = get_config(workspace=str(workspace))
        self._config.telemetry = _NoTelemetry()
        self._config.storage.autorefresh = False
        self._paths = self._list_paths()
        self._app = create_app(self._config)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (paths := self._list_paths()) != self._paths:
            self._app = create_app(self._config)
            self._paths = paths
        await self._app(scope, receive, send)

    def _list_paths(self) -> set[Path]:
        """Return the workspace's JSON paths. A snapshot's file name changes with its content."""
        return set(self._workspace.rglob("*.json"))
