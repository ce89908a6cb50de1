"""Stored models and tables."""

from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from leakaudit.engine.runtime import File
from leakaudit.store.blobs import Blobs, upload_folder
from leakaudit.store.database import Database
from leakaudit.store.eraser import Eraser
from leakaudit.store.errors import Conflict, NotFound
from leakaudit.store.records import IS_ACTIVE, AuditRecord, Kind, UploadRecord

IN_USE = sa.exists().where(
    IS_ACTIVE,
    UploadRecord.id.in_([AuditRecord.model_id, AuditRecord.candidates_id, AuditRecord.holdout_id]),
)


@dataclass(frozen=True)
class Uploads:
    database: Database
    blobs: Blobs
    eraser: Eraser

    def add(self, upload: UploadRecord, file: Path) -> None:
        with self.eraser.unless_recorded(upload_folder(upload.id)) as session:
            self.blobs.adopt(f"{upload_folder(upload.id)}/file", file)
            session.add(upload)

    def get(self, project: str, kind: Kind, upload_id: str) -> UploadRecord:
        upload = self.database.find(UploadRecord, upload_id, project)
        if upload is None or upload.kind != kind:
            raise NotFound(kind)
        return upload

    def newest(
        self, project: str, kind: Kind, *, before: str | None, limit: int
    ) -> list[UploadRecord]:
        owned = UploadRecord.project == project, UploadRecord.kind == kind
        return self.database.newest(UploadRecord, *owned, before=before, limit=limit)

    def total_size(self) -> int:
        [size] = self.database.all(sa.select(sa.func.sum(UploadRecord.size)))
        return int(size or 0)

    def fetch(self, upload: UploadRecord, folder: Path) -> File:
        try:
            path = self.blobs.fetch(f"{upload_folder(upload.id)}/file", folder)
        except FileNotFoundError:
            raise Conflict(
                "file_missing", f"The store no longer holds {upload.id}. Upload it again."
            ) from None
        return File(path, upload.name, upload.sha256)

    def delete(self, upload: UploadRecord) -> None:
        unused = self._delete_unused(UploadRecord.id == upload.id)
        if not unused and self.database.find(UploadRecord, upload.id):
            raise Conflict(
                "in_use",
                f"An audit that has not ended uses this {upload.kind}. "
                "Cancel that audit, or wait for it to end.",
            )

    def expire(self, created_before: float) -> list[str]:
        return self._delete_unused(UploadRecord.created_at < created_before)

    def _delete_unused(self, chosen: sa.ColumnElement[bool]) -> list[str]:
        deletion = sa.delete(UploadRecord).where(chosen, ~IN_USE).returning(UploadRecord.id)
        with self.database.transaction() as session:
            deleted = list(session.scalars(deletion))
            for upload_id in deleted:
                self.eraser.promise(session, upload_folder(upload_id))
        for upload_id in deleted:
            self.eraser.erase(upload_folder(upload_id))
        if deleted:
            self.database.scrub()  # a table with no header row may have had a row taken for one
        return deleted
