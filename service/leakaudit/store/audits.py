"""Stored audits. Each change of status is conditional, so an audit ends once."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import SecretStr
from sqlalchemy.orm import Session

from leakaudit.core.errors import AuditError, Cancelled
from leakaudit.engine.report import Verdict
from leakaudit.engine.request import AuditRequest
from leakaudit.store.bell import Bell
from leakaudit.store.blobs import Blobs, results_folder, work_folder
from leakaudit.store.database import Database
from leakaudit.store.eraser import Eraser
from leakaudit.store.errors import Conflict, NotFound, QueueFull
from leakaudit.store.records import IS_ACTIVE, AuditRecord, Status

REQUEST, REPORT, RECORDS = "request.json", "report.json", "records.csv"


@dataclass(frozen=True)
class Tally:
    audits: int
    oldest: float


@dataclass(frozen=True)
class Audits:
    database: Database
    blobs: Blobs
    eraser: Eraser
    bell: Bell

    @contextmanager
    def adding(self, audit: AuditRecord, request: AuditRequest, *, most: int) -> Iterator[Session]:
        """The transaction that records the audit, for the caller to enqueue its job in."""
        whole = json.dumps(
            request.model_dump(exclude_unset=True), default=SecretStr.get_secret_value
        )
        backlog = sa.select(sa.func.count()).where(AuditRecord.project == audit.project, IS_ACTIVE)
        with self.eraser.unless_recorded(work_folder(audit.id)) as session:
            self.blobs.write(f"{work_folder(audit.id)}/{REQUEST}", whole.encode())
            session.add(audit)
            session.flush()
            if session.execute(backlog).scalar_one() > most:
                raise QueueFull(
                    "too_many_audits",
                    f"This project has reached its limit of {most} audits that have not "
                    "ended (max_queued_audits). Wait for one, or cancel one.",
                )
            yield session
        self.bell.ring(audit.id)

    def find(self, audit_id: str) -> AuditRecord | None:
        return self.database.find(AuditRecord, audit_id)

    def get(self, project: str, audit_id: str) -> AuditRecord:
        audit = self.database.find(AuditRecord, audit_id, project)
        if audit is None:
            raise NotFound("audit")
        return audit

    def submitted_as(self, project: str, idempotency_key: str) -> AuditRecord | None:
        query = sa.select(AuditRecord).filter_by(project=project, idempotency_key=idempotency_key)
        return next(iter(self.database.all(query)), None)

    def newest(
        self, project: str, status: Status | None, *, before: str | None, limit: int
    ) -> list[AuditRecord]:
        chosen = AuditRecord.status == status if status else sa.true()
        owned = AuditRecord.project == project
        return self.database.newest(AuditRecord, owned, chosen, before=before, limit=limit)

    def active_ids(self, *where: sa.ColumnElement[bool]) -> list[str]:
        return self.database.all(sa.select(AuditRecord.id).where(IS_ACTIVE, *where))

    def tally(self) -> dict[str, Tally]:
        query = sa.select(AuditRecord.status, sa.func.count(), sa.func.min(AuditRecord.created_at))
        with self.database.reading() as session:
            rows = session.execute(query.group_by(AuditRecord.status))
            return {status: Tally(audits, oldest) for status, audits, oldest in rows}

    def whole_request(self, audit_id: str) -> AuditRequest:
        """With its secrets. Raises `Cancelled` once the audit is ending."""
        try:
            return AuditRequest.model_validate_json(
                self.blobs.read(f"{work_folder(audit_id)}/{REQUEST}")
            )
        except FileNotFoundError:
            raise Cancelled from None

    def start(self, audit_id: str) -> None:
        queued = AuditRecord.status == "queued"
        self._update(audit_id, queued, status="running", stage="Starting", started_at=time.time())

    def advance(self, audit_id: str, fraction: float, stage: str) -> None:
        # Several workers report on one audit, and none may set it back.
        self._update(audit_id, AuditRecord.fraction <= fraction, fraction=fraction, stage=stage)

    def save_result(self, audit_id: str, name: str, content: bytes) -> None:
        self.blobs.write(f"{results_folder(audit_id)}/{name}", content)

    def result(self, audit: AuditRecord, name: str) -> Iterator[bytes]:
        if audit.active:
            raise Conflict(
                "audit_not_ended",
                f"The audit is {audit.status}. Get it with `Prefer: wait` until it has ended.",
            )
        if audit.status != "succeeded":
            cause = audit.error["detail"] if audit.error else "It was cancelled."
            raise Conflict(f"audit_{audit.status}", f"The audit has no results. {cause}")
        try:
            return self.blobs.stream(f"{results_folder(audit.id)}/{name}")
        except FileNotFoundError:
            raise Conflict(
                "file_missing", "The store no longer holds these results. Run the audit again."
            ) from None

    def succeed(self, audit_id: str, verdict: Verdict) -> bool:
        return self._end(audit_id, "succeeded", verdict=verdict, fraction=1.0, stage="Done")

    def fail(self, audit_id: str, error: AuditError) -> bool:
        problem = {"code": error.code, "detail": error.detail}
        return self._end(audit_id, "failed", error=problem, stage="Failed")

    def cancel(self, audit_id: str) -> bool:
        return self._end(audit_id, "cancelled", stage="Cancelled")

    def delete(self, audit_id: str) -> None:
        with self.database.transaction() as session:
            session.execute(sa.delete(AuditRecord).filter_by(id=audit_id))
            self.eraser.promise(session, results_folder(audit_id))
        self.tidy(audit_id)

    def tidy(self, audit_id: str) -> None:
        """Erase whatever an audit that has ended, or is gone, has no more use for."""
        audit = self.find(audit_id)
        if audit is None or not audit.active:
            self.eraser.erase(work_folder(audit_id))
        if audit is None or audit.status in ("failed", "cancelled"):
            self.eraser.erase(results_folder(audit_id))

    def _update(self, audit_id: str, only_if: sa.ColumnElement[bool], **values: object) -> None:
        update = sa.update(AuditRecord).filter_by(id=audit_id).where(IS_ACTIVE, only_if)
        with self.database.transaction() as session:
            session.execute(update.values(values))

    def _end(self, audit_id: str, status: Status, **values: object) -> bool:
        """Whether this call was the one that ended it."""
        update = sa.update(AuditRecord).filter_by(id=audit_id).where(IS_ACTIVE)
        update = update.values(status=status, ended_at=time.time(), **values)
        with self.database.transaction() as session:
            if session.scalar(update.returning(AuditRecord.id)) is None:
                return False
            self.eraser.promise(session, work_folder(audit_id))
            if status != "succeeded":
                self.eraser.promise(session, results_folder(audit_id))
            session.flush()
            # Last, so that a failed write loses nothing; yet no ended audit is seen with secrets.
            self.eraser.erase(work_folder(audit_id))
        self.bell.ring(audit_id)
        return True
