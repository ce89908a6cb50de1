"""Model files: recognised here, and opened only in the sandbox."""

from pathlib import Path

from leakaudit.core.limits import Limits
from leakaudit.core.model import Model
from leakaudit.models import formats
from leakaudit.models.options import FileOptions
from leakaudit.models.sandbox.model import SandboxedModel
from leakaudit.models.sandbox.wire import Opening

_UNPACKED_AT_UPLOAD = 2**27


def sniff(path: Path, limits: Limits | None = None) -> str:
    """The file's format. Raises for what is plainly no model, cut short, or past a limit."""
    with Path(path).open("rb") as file:
        return formats.recognise(file, limits or Limits(), _UNPACKED_AT_UPLOAD).name


def open_file(
    path: Path,
    options: FileOptions | None = None,
    *,
    limits: Limits | None = None,
    cores: int = 1,
    trust: bool = False,
) -> Model:
    """The file is loaded on first use, so that `close` can end one that never finishes loading."""
    opening = Opening(options or FileOptions(), limits or Limits(), trust)
    with Path(path).open("rb") as file:
        format = formats.recognise(file, opening.limits, patience=0)
    return SandboxedModel(Path(path), format, opening, cores)
