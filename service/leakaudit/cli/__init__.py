"""The `leakaudit` command. Each command imports what it needs when it runs."""

import sys
import traceback
from typing import Annotated

import typer

from leakaudit import __version__
from leakaudit.cli import audit, demo, keys, operate
from leakaudit.cli.exits import ERROR
from leakaudit.core.errors import AuditError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(audit.audit)
app.command()(demo.demo)
app.command()(operate.serve)
app.command()(operate.worker)
app.add_typer(keys.app, name="keys")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"leakaudit {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure how much a model gives away about the people it was trained on."""


def main() -> None:
    try:
        app(prog_name="leakaudit")
    except AuditError as error:
        from leakaudit.core.wording import printable

        typer.echo(f"Error: {printable(error.detail)}", err=True)
        sys.exit(ERROR)
    except Exception:  # Python's own status for a crash is 1, which here means a failed audit
        traceback.print_exc()
        sys.exit(ERROR)
