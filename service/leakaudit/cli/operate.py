"""The operator's commands that run the service: `serve` and `worker`."""

import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leakaudit.core.errors import AuditError, RequestError
from leakaudit.jobs.companion import Companion

if TYPE_CHECKING:
    from leakaudit.settings import Settings

DataDir = Annotated[
    Path | None,
    typer.Option(help="Where the service keeps its files.", show_default="leakaudit-data"),
]
TrustModels = Annotated[
    bool,
    typer.Option("--trust-models", help="Open pickles even where they cannot be confined."),
]


def serve(
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="0 picks a free one.", show_default="8000")
    ] = None,
    data_dir: DataDir = None,
    no_worker: Annotated[
        bool, typer.Option("--no-worker", help="Leave audits to `leakaudit worker` processes.")
    ] = False,
    trust_models: TrustModels = False,
) -> None:
    """Run the API, the web pages and a worker."""
    settings = load_settings(
        host=host,
        port=port,
        data_dir=data_dir,
        with_worker=False if no_worker else None,
        trust_models=trust_models or None,
    )
    # uvicorn raises its signal again once it has stopped. This makes that a clean exit.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    with (
        explaining_errors(),
        _listen(settings) as listener,
        closing(Companion()) if settings.with_worker else nullcontext(),
    ):
        from leakaudit.api import server  # only now, so that the worker imports meanwhile

        server.serve(settings, listener)


def worker(data_dir: DataDir = None, trust_models: TrustModels = False) -> None:
    """Run audits from the service's queue, with no API."""
    settings = load_settings(data_dir=data_dir, trust_models=trust_models or None)

    from leakaudit.jobs.worker import work

    with explaining_errors():
        work(settings)


def load_settings(**options: object) -> "Settings":
    # Before numpy loads: audits run one thread a core, and more would only contend.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

    from pydantic import ValidationError

    from leakaudit.settings import PREFIX, Settings

    # Options go into the environment, where the worker's process finds them too.
    for name, value in options.items():
        if value is not None:
            os.environ[PREFIX + name.upper()] = str(value)
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"{PREFIX}{e['loc'][0]}".upper() + f": {e['msg']}" for e in error.errors())
        raise _bad_setting("; ".join(faults).replace("Value error, ", "")) from None


def _listen(settings: "Settings") -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        detail = f"Cannot listen there: {error.strerror}. Choose another --host or --port."
        raise _bad_setting(detail) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


@contextmanager
def explaining_errors() -> Iterator[None]:
    """An operator, unlike a caller, is told the cause of a storage error."""
    try:
        yield
    except AuditError as error:
        raise AuditError(error.code, f"{error} {getattr(error, 'cause', '')}".strip()) from None
    except PermissionError as error:
        raise _bad_setting(
            f"Cannot write to {error.filename}. Choose another --data-dir."
        ) from None


def _bad_setting(detail: str) -> RequestError:
    return RequestError("invalid_setting", detail)
