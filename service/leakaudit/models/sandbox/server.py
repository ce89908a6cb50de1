"""The fork server. It only imports and forks: a child forked after OpenMP has run would hang.

Each child comes with a lifeline, a socket to the process that asked for it. When that end closes,
by choice or by death, the server kills the child and reports how it ended.
"""

import gc
import os
import selectors
import signal
import socket
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from leakaudit.models.sandbox import child, confine
from leakaudit.models.sandbox.launcher import FORK, PRELOADS
from leakaudit.models.sandbox.wire import EXIT_CODE

_COMMON = ["sklearn.compose", "sklearn.ensemble", "sklearn.impute", "sklearn.linear_model"]


def main(descriptor: int) -> None:
    control = socket.socket(fileno=descriptor)
    selector = selectors.PollSelector()
    selector.register(control, selectors.EVENT_READ)
    children: dict[int, int] = {}
    wanted = list(_COMMON)
    confine.can_confine()  # loads what confining needs
    try:
        while True:
            # An import would keep running children waiting to be killed.
            if wanted and not children:
                _import(wanted)
            for key, _ in selector.select():
                if key.fd in children:
                    selector.unregister(key.fd)
                    _end(children.pop(key.fd), key.fd)
                    continue
                message, descriptors, _, _ = socket.recv_fds(control, 1, 3)
                if not message:
                    return
                if message != FORK:
                    wanted += list(PRELOADS.values())[ord(message)]
                    continue
                lifeline, channel, file = descriptors
                children[lifeline] = _fork(channel, file)
                selector.register(lifeline, selectors.EVENT_READ)
                control.sendall(FORK)
    finally:
        for pid in children.values():
            os.kill(pid, signal.SIGKILL)
        os._exit(0)


def _import(modules: list[str]) -> None:
    gc.disable()
    while modules:
        with suppress(Exception):  # a child that needs it will say what is wrong
            import_module(modules.pop())
    gc.freeze()  # or each child's collector would touch, and so copy, every page
    gc.enable()


def _fork(channel: int, file: int) -> int:
    server = os.getpid()
    if (pid := os.fork()) == 0:
        _become_child(server, channel, file)
    os.close(channel)
    os.close(file)
    return pid


def _become_child(server: int, channel: int, file: int) -> NoReturn:
    try:
        confine.die_with(server)
        low, high = sorted((channel, file))
        for start, stop in ((3, low), (low + 1, high), (high + 1, _highest_descriptor() + 1)):
            os.closerange(start, stop)
        child.serve(socket.socket(fileno=channel), os.fdopen(file, "rb"))
    finally:
        os._exit(1)


def _highest_descriptor() -> int:
    return max(map(int, os.listdir("/dev/fd")))  # noqa: PTH208


def _end(pid: int, lifeline: int) -> None:
    os.kill(pid, signal.SIGKILL)  # until it is reaped, the id cannot be another process's
    _, status = os.waitpid(pid, 0)
    with suppress(OSError):
        os.write(lifeline, EXIT_CODE.pack(os.waitstatus_to_exitcode(status)))
    os.close(lifeline)
