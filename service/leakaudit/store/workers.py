"""Which workers are alive, by the database's clock, as machines' own clocks may differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from leakaudit.store.database import Database
from leakaudit.store.records import WorkerRecord

NOW = sa.cast(sa.extract("epoch", sa.func.now()), sa.Double)


@dataclass(frozen=True)
class Workers:
    database: Database

    def beat(self, worker_id: str, lasts_seconds: float) -> None:
        with self.database.transaction() as session:
            now = session.execute(sa.select(NOW)).scalar_one()
            session.execute(sa.delete(WorkerRecord).filter_by(id=worker_id))
            session.add(WorkerRecord(id=worker_id, expires_at=now + lasts_seconds))

    def alive(self) -> set[str]:
        query = sa.select(WorkerRecord.id).where(WorkerRecord.expires_at >= NOW)
        return set(self.database.all(query))

    def retire(self, worker_ids: Sequence[str]) -> None:
        """Forget these workers, and any whose heartbeat has run out."""
        gone = WorkerRecord.id.in_(worker_ids) | (WorkerRecord.expires_at < NOW)
        with self.database.transaction() as session:
            session.execute(sa.delete(WorkerRecord).where(gone))
