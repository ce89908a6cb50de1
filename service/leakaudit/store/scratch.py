"""Each process's own folder for temporary copies, which others remove if it dies."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from leakaudit.store.folders import locked, remove
from leakaudit.store.records import new_id

log = logging.getLogger(__name__)


class Scratch:
    """The folder is locked for as long as its process lives, however that ends."""

    def __init__(self, data_dir: Path) -> None:
        self.process_id = new_id("process")
        self.path = data_dir.resolve() / "scratch" / self.process_id
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        with locked(self.path.parent):
            self.path.mkdir(mode=0o700)
            self._lock = os.open(self.path, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        folder = Path(mkdtemp(dir=self.path))
        try:
            yield folder
        finally:
            _discard(folder)

    def living(self) -> set[str]:
        """The ids of the processes that use this data folder now."""
        with locked(self.path.parent):
            return {folder.name for folder in self._folders() if _is_held(folder)}

    def sweep(self) -> list[str]:
        """Remove the folders of dead processes, and give their ids."""
        with locked(self.path.parent):
            dead = [folder for folder in self._folders() if not _is_held(folder)]
        for folder in dead:
            _discard(folder)
        return [folder.name for folder in dead]

    def close(self) -> None:
        _discard(self.path)
        os.close(self._lock)

    def _folders(self) -> Iterator[Path]:
        return self.path.parent.glob("process_*")


def _discard(folder: Path) -> None:
    """What stays is tried again by each sweep, once its process has ended."""
    try:
        remove(folder)
    except OSError as error:
        log.error("Cannot erase", extra={"folder": str(folder), "cause": error.strerror})


def _is_held(folder: Path) -> bool:
    try:
        with locked(folder, wait=False):
            return False
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
