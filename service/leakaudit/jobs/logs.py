"""Logs as JSON lines, each with the ids of the request and audit that it is about."""

import logging
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from leakaudit.store.errors import StorageError

log = logging.getLogger("leakaudit")

_ids: ContextVar[Mapping[str, str]] = ContextVar("ids", default=MappingProxyType({}))


@contextmanager
def about(**ids: str) -> Iterator[None]:
    token = _ids.set({**_ids.get(), **ids})
    try:
        yield
    finally:
        _ids.reset(token)


class Formatter(JsonFormatter):
    def process_log_record(self, log_data: dict[str, Any]) -> dict[str, Any]:
        return {**log_data, **_ids.get()}

    def formatException(self, ei: Any) -> str:
        """Where it was raised, but not its message, in which libraries quote rows and URLs."""
        lines, error = [], ei[1]
        while error is not None:
            lines += [*traceback.format_tb(error.__traceback__), f"{type(error).__qualname__}\n"]
            error = error.__cause__
        return "".join(lines)


def log_storage_error(error: StorageError) -> None:
    log.warning(error.detail, extra={"cause": error.cause})


def _log_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    log.warning(category.__name__, extra={"place": f"{filename}:{lineno}"})  # as for exceptions


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(Formatter([*names, "message"], rename_fields=names, timestamp=True))
    handler.setLevel(level.upper())
    log.setLevel(level.upper())
    # Libraries never go below WARNING: there, httpx logs endpoints' whole URLs.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    warnings.showwarning = _log_warning
    dbos = logging.getLogger("dbos")
    dbos.handlers = [handler]
    dbos.propagate = False
    dbos.setLevel(logging.WARNING)
