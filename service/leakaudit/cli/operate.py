"""The operator's commands: `serve`, `worker` and `keys`."""

import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from leakaudit.core.errors import AuditError
from leakaudit.jobs.companion import Companion

if TYPE_CHECKING:
    from leakaudit.settings import Settings
    from leakaudit.store.projects import Projects

DataDir = Annotated[
    Path | None,
    typer.Option(help="Where the service keeps its files.", show_default="leakaudit-data"),
]
TrustModels = Annotated[
    bool,
    typer.Option("--trust-models", help="Open pickles even where they cannot be confined."),
]

keys = typer.Typer(help="Manage projects' API keys and allowed endpoints.", no_args_is_help=True)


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
    settings = _settings(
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
        _explaining_errors(),
        _listen(settings) as listener,
        closing(Companion()) if settings.with_worker else nullcontext(),
    ):
        from leakaudit.api import server  # only now, so that the worker imports meanwhile

        server.serve(settings, listener)


def worker(data_dir: DataDir = None, trust_models: TrustModels = False) -> None:
    """Run audits from the service's queue, with no API."""
    settings = _settings(data_dir=data_dir, trust_models=trust_models or None)

    from leakaudit.jobs.worker import work

    with _explaining_errors():
        work(settings)


@keys.command("create")
def create_key(
    project: Annotated[
        str, typer.Option(help="A project sees only its own models, tables and audits.")
    ] = "default",
    name: Annotated[str, typer.Option(help="A note of who holds the key.")] = "",
    data_dir: DataDir = None,
) -> None:
    """Make a key and print it. Only its hash is stored, so it cannot be shown again."""
    with _projects(data_dir) as projects:
        record, key = projects.create_key(project, name)
    place = projects.database.url.database  # a wrong --data-dir would otherwise go unnoticed
    typer.echo(f"Made {record.id} for the project {project}, in {place}.", err=True)
    typer.echo(key)


@keys.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Print each key's id, project, state, date and name."""
    with _projects(data_dir) as projects:
        for key in projects.list_keys():
            made = datetime.fromtimestamp(key.created_at, UTC).date().isoformat()
            state = "revoked" if key.revoked_at else "active"
            typer.echo("\t".join([key.id, key.project, state, made, key.name]))


@keys.command("revoke")
def revoke_key(key_id: str, data_dir: DataDir = None) -> None:
    """Refuse a key from now on. Its project's data stays."""
    with _projects(data_dir) as projects:
        projects.revoke_key(key_id)
    typer.echo(f"Revoked {key_id}.", err=True)


@keys.command("allow")
def allow_endpoints(
    project: str,
    patterns: Annotated[
        list[str] | None, typer.Argument(help="`host` or `host:port` patterns.")
    ] = None,
    none: Annotated[bool, typer.Option("--none", help="Allow no endpoint.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Use LEAKAUDIT_ENDPOINT_ALLOW.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Set the endpoints that a project may audit, or with no patterns print them."""
    if bool(patterns) + none + reset > 1:
        _fail("Give only one of patterns, --none and --reset.")
    with _projects(data_dir) as projects:
        if patterns or none or reset:
            listed = " ".join(patterns or []).replace(",", " ").split()
            projects.allow_endpoints(project, None if reset else listed)
        typer.echo(",".join(projects.allowed_endpoints(project)))


def _settings(**options: object) -> "Settings":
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
        _fail("\n".join(f"{PREFIX}{e['loc'][0]}".upper() + f": {e['msg']}" for e in error.errors()))


def _listen(settings: "Settings") -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        _fail(f"Cannot listen there: {error.strerror}. Choose another --host or --port.")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


@contextmanager
def _projects(data_dir: Path | None) -> Iterator["Projects"]:
    settings = _settings(data_dir=data_dir)

    from leakaudit.jobs.process import open_store

    with _explaining_errors(), closing(open_store(settings)) as store:
        yield store.projects


@contextmanager
def _explaining_errors() -> Iterator[None]:
    try:
        yield
    except AuditError as error:
        _fail(f"{error.detail} {getattr(error, 'cause', '')}".strip())
    except PermissionError as error:
        _fail(f"Cannot write to {error.filename}. Choose another --data-dir.")


def _fail(message: str) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(2)
