"""The SQL tables. They hold no row of anyone's table, and no secret."""

import secrets
import time
from typing import Any, Literal, TypeAlias

from sqlalchemy import JSON, BigInteger, Double, Index, String, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from leakaudit.engine.report import Verdict

Kind: TypeAlias = Literal["model", "dataset"]
Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]

ACTIVE: tuple[Status, ...] = ("queued", "running")
ID_PATTERN = r"^[a-z]+_[0-9a-f]{30}$"


def new_id(kind: str) -> str:
    """Ids sort by age, so one index serves look-ups, lists and cursors."""
    return f"{kind}_{time.time_ns() // 1000:014x}{secrets.token_hex(8)}"


class Record(DeclarativeBase):
    # Times are seconds since 1970.
    type_annotation_map = {float: Double, int: BigInteger}


class Owned(Record):
    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True)
    project: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)


class UploadRecord(Owned):
    __tablename__ = "uploads"
    __table_args__ = (Index("uploads_by_project", "project", "kind", "id"),)

    kind: Mapped[Kind] = mapped_column(String)
    name: Mapped[str]
    sha256: Mapped[str]
    size: Mapped[int]
    format: Mapped[str | None]
    columns: Mapped[list[str] | None] = mapped_column(JSON)


class AuditRecord(Owned):
    __tablename__ = "audits"
    __table_args__ = (
        Index("audits_by_project", "project", "id"),
        Index("audits_by_status", "status"),
        UniqueConstraint("project", "idempotency_key", name="audits_once"),
    )

    idempotency_key: Mapped[str | None]
    request: Mapped[dict[str, Any]] = mapped_column(JSON)  # without its secrets
    model_id: Mapped[str | None]
    model_name: Mapped[str | None]
    candidates_id: Mapped[str]
    holdout_id: Mapped[str]
    status: Mapped[Status] = mapped_column(String, default="queued")
    fraction: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str] = mapped_column(default="Waiting for a worker")
    verdict: Mapped[Verdict | None] = mapped_column(String)
    error: Mapped[dict[str, str] | None] = mapped_column(JSON)
    started_at: Mapped[float | None]
    ended_at: Mapped[float | None]

    @property
    def active(self) -> bool:
        return self.status in ACTIVE


IS_ACTIVE = AuditRecord.status.in_(ACTIVE)


class KeyRecord(Owned):
    __tablename__ = "api_keys"

    name: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)
    revoked_at: Mapped[float | None]


class AllowListRecord(Record):
    __tablename__ = "allow_lists"

    project: Mapped[str] = mapped_column(primary_key=True)
    patterns: Mapped[list[str]] = mapped_column(JSON)


class WorkerRecord(Record):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    expires_at: Mapped[float]


class ErasureRecord(Record):
    """A folder of blobs that must go, even if the process that should erase it dies."""

    __tablename__ = "erasures"

    id: Mapped[str] = mapped_column(primary_key=True)
    folder: Mapped[str]
    due_at: Mapped[float]
