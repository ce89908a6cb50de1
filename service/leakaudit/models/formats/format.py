"""What a file format must supply."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

from leakaudit.core.errors import ModelError
from leakaudit.core.limits import Limits
from leakaudit.models.origin import Origin


@dataclass(frozen=True)
class Glimpse:
    """The two ends of a file, after decompression."""

    head: bytes
    tail: bytes | None
    """None for a compressed file that was not read to its end."""
    size: int
    compressed: bool = False
    entries: tuple[str, ...] = ()
    """The names in a zip archive."""


@dataclass(frozen=True)
class Loading:
    limits: Limits
    may_run_code: bool
    """The process is confined, or the operator trusts the file."""
    load_inner: Callable[[IO[bytes]], tuple[Any, Origin]]


@dataclass(frozen=True)
class Format:
    name: str
    matches: Callable[[Glimpse], bool]
    load: Callable[[IO[bytes], Loading], tuple[Any, Origin]]
    """Runs only in the sandbox."""
    is_whole: Callable[[Glimpse], bool] = lambda glimpse: True
    """Asked only when the tail is known."""
    module: str | None = None
    """The library that opens it."""


def cut_short(kind: str = "model") -> ModelError:
    return ModelError(
        "model_truncated",
        f"The {kind} file is cut short or damaged. Copy or save it again, and compare its size "
        "with the original's.",
    )


def not_confined(what: str) -> ModelError:
    return ModelError(
        "cannot_confine",
        f"{what} can run any code, and this system cannot confine it (that takes Linux with "
        "Landlock and libseccomp). Save the model with skops, export it to ONNX, run leakaudit in "
        "Docker on Linux, or pass --trust-models if you trust the file.",
    )
