"""Tells other processes at once that an audit has changed.

A ring is only a hint, and may be lost: whoever listens also looks for itself now and then.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import sqlalchemy as sa

from leakaudit.store.database import Database
from leakaudit.store.scratch import Scratch

CHANNEL = "leakaudit_bell"


class Bell:
    """Named pipes between the processes of one machine, or Postgres's NOTIFY."""

    def __init__(self, database: Database, scratch: Scratch) -> None:
        self._database = database
        self._pipe = scratch.path / CHANNEL

    def ring(self, audit_id: str) -> None:
        if not self._database.embedded:
            with suppress(sa.exc.SQLAlchemyError), self._database.engine.begin() as connection:
                connection.execute(sa.select(sa.func.pg_notify(CHANNEL, audit_id)))
            return
        for pipe in self._pipe.parents[1].glob(f"*/{CHANNEL}"):
            with suppress(OSError), open(pipe, "w", opener=_without_waiting) as line:
                line.write(f"{audit_id}\n")

    def listen(self, hear: Callable[[str], object]) -> None:
        rings = self._from_pipe() if self._database.embedded else self._from_postgres()

        def relay() -> None:
            for audit_id in rings:
                hear(audit_id)

        threading.Thread(target=relay, name="bell", daemon=True).start()

    def _from_pipe(self) -> Iterator[str]:
        os.mkfifo(self._pipe, 0o600)
        # Open for writing too, so that it does not end each time a ringer closes it.
        return map(str.strip, os.fdopen(os.open(self._pipe, os.O_RDWR)))

    def _from_postgres(self) -> Iterator[str]:
        import psycopg

        url = self._database.url.set(drivername="postgresql").render_as_string(hide_password=False)
        while True:
            with suppress(psycopg.Error), psycopg.connect(url, autocommit=True) as connection:
                connection.execute(f"LISTEN {CHANNEL}")
                yield from (notice.payload for notice in connection.notifies())
            time.sleep(1)


def _without_waiting(path: str, _: int) -> int:
    return os.open(path, os.O_WRONLY | os.O_NONBLOCK)
