"""The process that holds a model file: it locks itself down, loads, and answers calls."""

import os
import pickle
import socket
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd

from leakaudit.core.errors import AuditError, LimitError, ModelError
from leakaudit.core.limits import Limits
from leakaudit.core.results import Skipped
from leakaudit.models import formats
from leakaudit.models.live import open_live
from leakaudit.models.sandbox import wire
from leakaudit.models.sandbox.confine import confine
from leakaudit.models.sandbox.wire import Failure, Header, Opening, Reply


class _Session:
    def __init__(self, file: IO[bytes], opening: Opening, may_run_code: bool) -> None:
        self._load = partial(formats.load, file, opening.limits, may_run_code=may_run_code)
        self._options = opening.options
        self._kept = pd.DataFrame()

    def open(self) -> Reply:
        thing, origin = self._load()
        self._model = open_live(thing, self._options, origin)
        return Reply(Header(description=self._model.description))

    def answer(self, calls: IO[bytes]) -> Reply:
        method, rows, keep, arguments = pickle.load(calls)
        if keep:
            rows = self._kept = self._kept if rows is None else rows
        result: Any = getattr(self._model, method)(rows, *arguments)
        if isinstance(result, Skipped):
            return Reply(Header(skipped=result.reason, blocks_pass=result.blocks_pass))
        if not isinstance(result, np.ndarray):
            return Reply(arrays=result.to_arrays())
        if result.dtype.kind not in "biufU":
            raise ModelError("bad_predictions", "The model answers in neither numbers nor text.")
        return Reply(arrays={"result": result})


def serve(channel: socket.socket, file: IO[bytes]) -> None:
    """Runs until it is killed."""
    calls = channel.makefile("rb")
    opening: Opening = pickle.load(calls)
    sys.dont_write_bytecode = True
    warnings.simplefilter("ignore")
    confined = confine(opening.limits.max_memory_bytes)
    session = _Session(file, opening, may_run_code=confined or opening.trust)
    step: Callable[[], Reply] = session.open
    while True:
        reply = _attempt(step, opening.limits)
        wire.write(reply, channel.sendall)
        if reply.header.failure and reply.header.failure.past_limit:
            os._exit(0)  # a call may be left half read
        del reply
        step = partial(session.answer, calls)


def _attempt(step: Callable[[], Reply], limits: Limits) -> Reply:
    try:
        return step()
    except AuditError as error:
        code, detail, past_limit = error.code, error.detail, isinstance(error, LimitError)
    except MemoryError:
        code, past_limit = "out_of_memory", True
        detail = f"The model needs more than {limits.max_memory_bytes:,} bytes of memory, the "
        detail += "limit max_memory_bytes."
    failure = Failure(code=code, detail=detail, past_limit=past_limit)
    return Reply(Header(failure=failure))
