"""Erasing blobs in step with the records, though no transaction spans the two."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.orm import Session

from leakaudit.store.blobs import Blobs
from leakaudit.store.database import Database
from leakaudit.store.errors import StorageError, explaining_outages
from leakaudit.store.records import ErasureRecord, new_id

SECOND_PASS_SECONDS = 60  # catches what a worker wrote before it heard of the end
LONGEST_WRITE_SECONDS = 3600

log = logging.getLogger(__name__)


class Eraser:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs

    def promise(self, session: Session, folder: str, delay: float = SECOND_PASS_SECONDS) -> None:
        """If the transaction commits, the folder will be erased, whatever happens next."""
        session.add(ErasureRecord(id=new_id("erasure"), folder=folder, due_at=time.time() + delay))

    def erase(self, folder: str) -> bool:
        """Whether a promised folder went. If not, its promise stands and the log says why."""
        try:
            with explaining_outages():
                self._blobs.erase(folder)
        except (OSError, StorageError) as error:
            cause = error.cause if isinstance(error, StorageError) else error.strerror
            log.error("Cannot erase", extra={"folder": folder, "cause": cause})
            return False
        return True

    @contextmanager
    def unless_recorded(self, folder: str) -> Iterator[Session]:
        """A transaction in which to write blobs, then their record. Without it, they go."""
        with self._database.transaction() as session:
            self.promise(session, folder, LONGEST_WRITE_SECONDS)
        with self._database.transaction() as session:
            try:
                yield session
                session.execute(sa.delete(ErasureRecord).filter_by(folder=folder))
            except BaseException:
                self.erase(folder)
                raise

    def due(self, now: float) -> list[ErasureRecord]:
        return self._database.all(sa.select(ErasureRecord).where(ErasureRecord.due_at <= now))

    def keep_promises(self, now: float) -> None:
        for erasure in self.due(now):
            if self.erase(erasure.folder):
                with self._database.transaction() as session:
                    session.execute(sa.delete(ErasureRecord).filter_by(id=erasure.id))
