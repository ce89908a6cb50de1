"""One child, as its parent sees it."""

import pickle
import signal
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from leakaudit.core.errors import LimitError
from leakaudit.models.sandbox import wire
from leakaudit.models.sandbox.launcher import SERVER

_REAPING_SECONDS = 10


class Died(Exception):
    """The child ended without answering."""

    def __init__(self, exit_code: int) -> None:
        self.killed = exit_code == -signal.SIGKILL
        known = exit_code < 0 and -exit_code in set(signal.Signals)
        super().__init__(signal.Signals(-exit_code).name if known else f"exit status {exit_code}")


class Child:
    def __init__(self, path: Path, libraries: Sequence[str], call_seconds: float) -> None:
        self.kept: pd.DataFrame | None = None
        """The frame that the child has a copy of."""
        self._call_seconds = call_seconds
        self._deadline = 0.0
        with path.open("rb") as file:
            self._lifeline, far_lifeline = socket.socketpair()
            self._channel, far_channel = socket.socketpair()
            # If the server is gone, so are the far ends, and the first exchange finds out.
            with far_lifeline, far_channel, suppress(OSError):
                SERVER.fork([end.fileno() for end in (far_lifeline, far_channel, file)], libraries)

    def exchange(self, message: Any, most_bytes: int) -> wire.Reply:
        self._deadline = time.monotonic() + self._call_seconds
        try:
            # A child that gives up halfway through a call still says why.
            with suppress(ConnectionError):
                pickle.dump(message, self, protocol=5)
            return wire.read(self._fill, most_bytes)
        except TimeoutError:
            raise LimitError(
                "model_timeout",
                f"The model did not answer within {self._call_seconds:g} seconds, the limit "
                "max_call_seconds.",
            ) from None
        except (OSError, EOFError):
            raise Died(self._exit_code()) from None

    def write(self, data: bytes) -> None:
        self._wind_clock()
        self._channel.sendall(pickle.PickleBuffer(data).raw())

    def kill(self) -> None:
        """Safe from any thread; it wakes an exchange in flight."""
        for end in (self._lifeline, self._channel):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.kill()
        self._lifeline.close()
        self._channel.close()

    def _fill(self, buffer: memoryview) -> None:
        while buffer:
            self._wind_clock()
            if not (count := self._channel.recv_into(buffer)):
                raise EOFError
            buffer = buffer[count:]

    def _wind_clock(self) -> None:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._channel.settimeout(left)

    def _exit_code(self) -> int:
        with suppress(OSError):
            self._lifeline.settimeout(_REAPING_SECONDS)
            self._lifeline.shutdown(socket.SHUT_WR)
            if len(status := self._lifeline.recv(wire.EXIT_CODE.size)) == wire.EXIT_CODE.size:
                return int(wire.EXIT_CODE.unpack(status)[0])
        return -signal.SIGKILL  # it went with the server
