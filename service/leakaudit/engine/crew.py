"""The threads that do one audit's work, and stop when told to."""

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from contextvars import copy_context
from functools import lru_cache, partial
from typing import ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

from leakaudit.core.errors import AuditError, Cancelled, LimitError
from leakaudit.engine.runtime import Runtime

P = ParamSpec("P")
T = TypeVar("T")
WATCH_SECONDS = 0.1


class _OneBlasThread:
    """BLAS has one setting for the whole process: it is put back when the last audit ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: set[object] = set()
        self._restore = ExitStack()

    def hold(self, holder: object, libraries: ThreadpoolController) -> None:
        with self._lock:
            if not self._holders:
                self._restore.enter_context(libraries.select(user_api="blas").limit(limits=1))
            self._holders.add(holder)

    def release(self, holder: object) -> None:
        with self._lock:
            self._holders.discard(holder)
            if not self._holders:
                self._restore.close()


_BLAS = _OneBlasThread()


@lru_cache(maxsize=1)
def _native_libraries(modules: int) -> ThreadpoolController:
    """Finding them is slow, and only a further import can load more."""
    return ThreadpoolController()


class Crew(ThreadPoolExecutor):
    """One thread a core. Native libraries get one each: on busy cores more is far slower, and
    the order of their sums, and so the figures, would depend on the machine."""

    def __init__(self, runtime: Runtime) -> None:
        import sklearn  # noqa: F401  (loads the OpenMP that is to be limited)

        libraries = _native_libraries(len(sys.modules))
        openmp = libraries.select(user_api="openmp")
        super().__init__(runtime.cores, "audit", lambda: openmp.limit(limits=1))
        _BLAS.hold(self, libraries)
        self._waiter = ThreadPoolExecutor(1, "audit-waiter")
        self._runtime = runtime
        self._deadline = time.monotonic() + runtime.limits.max_audit_seconds
        self.halted = threading.Event()

    def submit(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """In the caller's context, so that log lines keep their audit's id."""
        return super().submit(copy_context().run, partial(work, *args, **kwargs))

    def aside(self, work: Callable[[], T]) -> Future[T]:
        """For work that only waits, and so takes no core."""
        return self._waiter.submit(copy_context().run, work)

    def result(self, future: Future[T]) -> T:
        while not wait([future], WATCH_SECONDS).done:
            self._check()
        self._check()
        return future.result()

    def run(self, work: Callable[[], T]) -> T:
        return self.result(self.submit(work))

    def close(self) -> None:
        self.halted.set()
        for threads in (self, self._waiter):
            threads.shutdown(wait=False, cancel_futures=True)
        _BLAS.release(self)

    def _check(self) -> None:
        if error := self.interruption():
            raise error

    def interruption(self) -> AuditError | None:
        if self._runtime.stop.is_set() or self.halted.is_set():
            return Cancelled()
        if time.monotonic() > self._deadline:
            return LimitError(
                "audit_too_slow",
                "The audit ran past the limit max_audit_seconds of "
                f"{self._runtime.limits.max_audit_seconds:g}. Ask for fewer references or "
                "adversaries, or raise the limit.",
            )
        return None
