"""The children of one model file: made on demand, shared by threads, replaced when they die."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from leakaudit.core.errors import Cancelled, LimitError, ModelError
from leakaudit.core.model import Description
from leakaudit.models.origin import WAYS_OUT
from leakaudit.models.sandbox.process import Child, Died
from leakaudit.models.sandbox.wire import Opening, Reply, bad_reply

# A kill may come from outside, and be no fault of the model's.
_MOST_CRASHES, _MOST_DEATHS = 3, 6


class Children:
    def __init__(self, path: Path, libraries: list[str], opening: Opening, size: int) -> None:
        self._path, self._libraries, self._opening = path, libraries, opening
        self._places = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._busy: set[Child] = set()
        self._description: Description | None = None
        self._closed = False

    def describe(self) -> Description:
        if self._description is None:
            self.call(None, pd.DataFrame(), most_bytes=0)
        assert self._description is not None
        return self._description

    def call(
        self,
        method: str | None,
        rows: pd.DataFrame,
        *arguments: Any,
        most_bytes: int,
        keep: bool = False,
    ) -> Reply:
        """With `keep`, a child holds on to `rows`, and that same frame is not sent to it again."""
        deaths: list[Died] = []
        while len(deaths) < _MOST_DEATHS and sum(not d.killed for d in deaths) < _MOST_CRASHES:
            try:
                with self._places, self._child() as child:
                    if method is None:
                        return Reply()
                    # An index could tell which table a row came from.
                    sent = None if keep and child.kept is rows else rows.reset_index(drop=True)
                    child.kept = rows if keep else child.kept
                    return _checked(child.exchange((method, sent, keep, arguments), most_bytes))
            except Died as death:
                deaths.append(death)
        cause = "the machine may be out of memory" if deaths[-1].killed else "it may be damaged"
        raise ModelError(
            "model_crashed",
            f"The process that runs the model ended {len(deaths)} times without answering "
            f"({deaths[-1]}); {cause}. Save the model again with the library versions installed "
            f"here, or {WAYS_OUT}.",
        )

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._busy:
                child.kill()
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _child(self) -> Iterator[Child]:
        with self._lock:
            self._check_open()
            idle = self._idle.pop() if self._idle else None
        child = idle or Child(self._path, self._libraries, self._opening.limits.max_call_seconds)
        reusable = False
        try:
            with self._lock:
                self._check_open()
                self._busy.add(child)
            if idle is None:
                self._open(child)
            yield child
            reusable = True
        except Died:
            self._check_open()
            raise
        finally:
            with self._lock:
                self._busy.discard(child)
                if reusable and not self._closed:
                    self._idle.append(child)
                else:
                    child.close()

    def _open(self, child: Child) -> None:
        description = _checked(child.exchange(self._opening, 0)).header.description
        if description is None:
            raise bad_reply("no description")
        self._description = self._description or description

    def _check_open(self) -> None:
        if self._closed:
            raise Cancelled from None


def _checked(reply: Reply) -> Reply:
    if failure := reply.header.failure:
        raise (LimitError if failure.past_limit else ModelError)(failure.code, failure.detail)
    return reply
