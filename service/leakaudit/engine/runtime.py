"""What the surroundings lend an audit. None of it can change a figure."""

import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from leakaudit.core.arrays import Array
from leakaudit.core.limits import Limits


@dataclass(frozen=True)
class File:
    """A model or table on this machine's disk."""

    path: Path
    name: str
    sha256: str


class Checkpoints(Protocol):
    """Where one audit keeps finished work, for a restart or another worker to pick up."""

    def load(self, key: str) -> Mapping[str, Array] | None: ...

    def save(self, key: str, arrays: Mapping[str, Array]) -> None: ...


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Runtime:
    limits: Limits = field(default_factory=Limits)
    cores: int = field(default_factory=usable_cores)
    trust_models: bool = False
    """Open pickles even where the system cannot confine them."""
    endpoint_allow: tuple[str, ...] = ()
    checkpoints: Checkpoints | None = None
    progress: Callable[[float, str], None] = lambda fraction, stage: None
    stop: threading.Event = field(default_factory=threading.Event)
    """Once set, the step in hand raises `Cancelled` and its processes are killed."""
