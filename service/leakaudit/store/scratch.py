"""Each process's own folder for temporary copies, which others remove if it dies."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leakaudit.store.records import new_id


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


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

    def living(self) -> set[str]:
        """The ids of the processes that use this data folder now."""
        with locked(self.path.parent):
            return {folder.name for folder in self._folders() if _is_held(folder)}

    def sweep(self) -> list[str]:
        """Remove the folders of dead processes, and give their ids."""
        with locked(self.path.parent):
            dead = [folder for folder in self._folders() if not _is_held(folder)]
        for folder in dead:
            shutil.rmtree(folder, ignore_errors=True)
        return [folder.name for folder in dead]

    def close(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._lock)

    def _folders(self) -> Iterator[Path]:
        return self.path.parent.glob("process_*")


def _is_held(folder: Path) -> bool:
    try:
        with locked(folder, wait=False):
            return False
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
