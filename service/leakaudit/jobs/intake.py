"""Taking in files and audits, and refusing at once whatever can be known to be wrong."""

import hashlib
import shutil
from pathlib import Path
from typing import BinaryIO

from sqlalchemy.exc import IntegrityError

from leakaudit.core.errors import RequestError, TableError
from leakaudit.engine.precheck import precheck
from leakaudit.engine.request import AuditRequest, public_request
from leakaudit.jobs.logs import log
from leakaudit.jobs.queues import Queues
from leakaudit.models.endpoint import check_allowed
from leakaudit.models.files import sniff
from leakaudit.store import Store
from leakaudit.store.records import AuditRecord, Kind, UploadRecord, new_id
from leakaudit.tables import read_header
from leakaudit.tables.options import ReadOptions

LONGEST_NAME = 255
LARGEST_COPY = 256 * 2**20  # of a table fetched only to check its header, which a worker does too


class Intake:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._queues = Queues(store.database)

    def upload(self, project: str, kind: Kind, name: str, content: BinaryIO) -> UploadRecord:
        name = name.replace("\0", "")[:LONGEST_NAME]
        upload = UploadRecord(id=new_id(kind), project=project, kind=kind, name=name)
        with self._store.scratch.folder() as folder:
            file = folder / kind
            with file.open("w+b") as copy:
                shutil.copyfileobj(content, copy)
                upload.size = copy.tell()
                copy.seek(0)
                upload.sha256 = hashlib.file_digest(copy, "sha256").hexdigest()
            if kind == "model":
                upload.format = sniff(file, self._store.settings.limits)
            else:
                upload.columns = self._header(file)
            self._store.uploads.add(upload, file)
        return upload

    def submit(self, project: str, request: AuditRequest, key: str | None) -> AuditRecord:
        if earlier := self._repeated(project, request, key):
            return earlier
        audit = self._checked(project, request)
        audit.idempotency_key = key or None
        most = self._store.settings.max_queued_audits
        try:
            with self._store.audits.adding(audit, request, most=most) as session:
                self._queues.enqueue(session, project, audit.id)
        except IntegrityError:
            if earlier := self._repeated(project, request, key):  # it came in meanwhile
                return earlier
            raise
        log.info("Audit accepted", extra={"audit_id": audit.id, "project": project})
        return audit

    def cancel(self, audit: AuditRecord) -> None:
        """Workers see the record change: steps under way stop, and later ones do nothing."""
        if audit.active and self._store.audits.cancel(audit.id):
            log.info("Audit cancelled", extra={"audit_id": audit.id})

    def delete(self, audit: AuditRecord) -> None:
        self.cancel(audit)
        self._store.audits.delete(audit.id)

    def _repeated(self, project: str, request: AuditRequest, key: str | None) -> AuditRecord | None:
        earlier = self._store.audits.submitted_as(project, key) if key else None
        if earlier and earlier.request != public_request(request):
            raise RequestError(
                "idempotency_key_reused",
                "This Idempotency-Key was first sent with another request. Use a new key.",
            )
        return earlier

    def _checked(self, project: str, request: AuditRequest) -> AuditRecord:
        uploads = self._store.uploads
        model = None
        if request.model_id is not None:
            model = uploads.get(project, "model", request.model_id)
        candidates = uploads.get(project, "dataset", request.candidates_id)
        holdout = uploads.get(project, "dataset", request.holdout_id)
        if request.endpoint:
            check_allowed(request.endpoint, self._store.projects.allowed_endpoints(project))
        precheck(
            request,
            self._columns(candidates, request, request.table),
            self._columns(holdout, request, request.holdout_table or request.table),
        )
        return AuditRecord(
            id=new_id("audit"),
            project=project,
            request=public_request(request),
            model_id=request.model_id,
            model_name=model.name if model else None,
            candidates_id=candidates.id,
            holdout_id=holdout.id,
        )

    def _header(self, table: Path) -> list[str] | None:
        """None for a table that an audit's read options may yet make sense of."""
        try:
            return read_header(table, limits=self._store.settings.limits)
        except TableError as error:
            if error.code == "empty_table":
                raise
            return None

    def _columns(
        self, table: UploadRecord, request: AuditRequest, options: ReadOptions
    ) -> list[str] | None:
        """The header as the audit will read it: options, and the names it wants, may change it."""
        wanted = [*([request.label] if request.label else []), *request.side_columns]
        if table.columns and options == ReadOptions() and set(wanted) <= set(table.columns):
            return table.columns
        if table.size > LARGEST_COPY and self._store.blobs.fetch_copies:
            return None
        with self._store.scratch.folder() as folder:
            file = self._store.uploads.fetch(table, folder)
            wanted += request.features or []
            return read_header(file.path, options, self._store.settings.limits, wanted=wanted)
