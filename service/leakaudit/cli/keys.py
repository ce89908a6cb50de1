"""`leakaudit keys`: projects' API keys and allowed endpoints."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leakaudit.cli.operate import DataDir, explaining_errors, load_settings
from leakaudit.core.errors import RequestError

if TYPE_CHECKING:
    from leakaudit.store.projects import Projects

app = typer.Typer(help="Manage projects' API keys and allowed endpoints.", no_args_is_help=True)


@app.command("create")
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


@app.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Print each key's id, project, state, date and name."""
    with _projects(data_dir) as projects:
        for key in projects.list_keys():
            made = datetime.fromtimestamp(key.created_at, UTC).date().isoformat()
            state = "revoked" if key.revoked_at else "active"
            typer.echo("\t".join([key.id, key.project, state, made, key.name]))


@app.command("revoke")
def revoke_key(key_id: str, data_dir: DataDir = None) -> None:
    """Refuse a key from now on. Its project's data stays."""
    with _projects(data_dir) as projects:
        projects.revoke_key(key_id)
    typer.echo(f"Revoked {key_id}.", err=True)


@app.command("allow")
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
        raise RequestError("invalid_request", "Give only one of patterns, --none and --reset.")

    from leakaudit.models.endpoint.allow import split_patterns

    try:
        listed = split_patterns(" ".join(patterns or []))
    except ValueError as error:
        raise RequestError("invalid_pattern", f"Nothing was changed: {error}.") from None
    with _projects(data_dir) as projects:
        if patterns or none or reset:
            projects.allow_endpoints(project, None if reset else listed)
        typer.echo(",".join(projects.allowed_endpoints(project)))


@contextmanager
def _projects(data_dir: Path | None) -> Iterator["Projects"]:
    settings = load_settings(data_dir=data_dir)

    from leakaudit.jobs.process import open_store

    with explaining_errors(), closing(open_store(settings)) as store:
        yield store.projects
