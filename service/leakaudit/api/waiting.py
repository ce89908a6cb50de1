"""`Prefer: wait` (RFC 7240), holding no thread."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool

from leakaudit.store.records import AuditRecord

LOOK_SECONDS = 1  # in case a ring of the bell was lost


def preferred_wait(prefer: str | None) -> float:
    wait = re.search(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer or "", re.IGNORECASE)
    return float(wait[1]) if wait else 0


class Waiters:
    """Use only from the event loop."""

    def __init__(self) -> None:
        self.released = False
        self._waiting: dict[asyncio.Event, str] = {}

    def wake(self, audit_id: str) -> None:
        for changed, awaited in self._waiting.items():
            if awaited == audit_id:
                changed.set()

    def release(self) -> None:
        """Let every caller go with the present state, as the server is stopping."""
        self.released = True
        for changed in self._waiting:
            changed.set()

    async def until_ended(
        self, audit_id: str, look: Callable[[], AuditRecord], seconds: float
    ) -> AuditRecord:
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        changed = asyncio.Event()
        self._waiting[changed] = audit_id
        try:
            while True:
                audit = await run_in_threadpool(look)
                if not audit.active or self.released or clock() >= deadline:
                    return audit
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), min(LOOK_SECONDS, deadline - clock()))
                changed.clear()
        finally:
            del self._waiting[changed]
