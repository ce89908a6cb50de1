"""The audits that a worker has open, so that its steps share tables, model and predictions."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from leakaudit.core.errors import Cancelled
from leakaudit.engine.audit import Audit
from leakaudit.engine.runtime import File, Runtime
from leakaudit.store import Store
from leakaudit.store.checkpoints import StoredCheckpoints, code_digest
from leakaudit.store.records import AuditRecord, Kind

IDLE_SECONDS = 30


class OpenAudit:
    def __init__(self, store: Store, record: AuditRecord, code: str) -> None:
        self.id = record.id
        self.stop = threading.Event()
        self.users = 0
        self.last_used = time.monotonic()
        self.progress: tuple[float, str] | None = None  # not yet stored
        self._store = store
        self._record = record
        self._code = code
        self._held = ExitStack()
        self._folder = self._held.enter_context(store.scratch.folder())
        self._opening = threading.Lock()
        self._audit: Audit | None = None

    def audit(self) -> Audit:
        with self._opening:
            self._audit = self._audit or self._held.enter_context(self._open())
            return self._audit

    def close(self) -> None:
        self._held.close()

    def _open(self) -> Audit:
        settings = self._store.settings
        request = self._store.audits.whole_request(self.id)
        runtime = Runtime(
            limits=settings.limits,
            cores=settings.cores,
            trust_models=settings.trust_models,
            endpoint_allow=self._store.projects.allowed_endpoints(self._record.project),
            checkpoints=StoredCheckpoints(self._store.blobs, self.id, self._code),
            progress=self._note_progress,
            stop=self.stop,
        )
        return Audit(
            self._fetch("model", request.model_id) if request.model_id else request.endpoint,
            self._fetch("dataset", request.candidates_id),
            self._fetch("dataset", request.holdout_id),
            request,
            runtime,
        )

    def _fetch(self, kind: Kind, upload_id: str) -> File:
        uploads = self._store.uploads
        return uploads.fetch(uploads.get(self._record.project, kind, upload_id), self._folder)

    def _note_progress(self, fraction: float, stage: str) -> None:
        self.progress = fraction, stage


class Desk:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._code = code_digest()  # now, as an upgrade may replace the files under this process
        self._lock = threading.Lock()
        self._current: dict[str, OpenAudit] = {}
        self._all: set[OpenAudit] = set()  # also those put away but still in use

    @contextmanager
    def use(self, audit_id: str) -> Iterator[Audit]:
        """Raises `Cancelled` if the audit has ended. After any error, the next use starts anew."""
        record = self._store.audits.find(audit_id)
        if record is None or not record.active:
            raise Cancelled
        with self._lock:
            if audit_id not in self._current:
                self._current[audit_id] = OpenAudit(self._store, record, self._code)
                self._all.add(self._current[audit_id])
            opened = self._current[audit_id]
            opened.users += 1
        try:
            yield opened.audit()
        except BaseException:
            self.put_away(audit_id)
            raise
        finally:
            with self._lock:
                opened.users -= 1
                opened.last_used = time.monotonic()
            self._close_unused()

    def put_away(self, audit_id: str) -> None:
        with self._lock:
            self._current.pop(audit_id, None)
        self._close_unused()

    def review(self) -> None:
        """Stop what has ended elsewhere, close what is idle, and store the others' progress."""
        with self._lock:
            on_desk = list(self._all)
        if not on_desk:
            return
        active = self._store.audits.active_ids(AuditRecord.id.in_({each.id for each in on_desk}))
        for opened in on_desk:
            if opened.id not in active:
                opened.stop.set()
                self.put_away(opened.id)
            elif not opened.users and time.monotonic() - opened.last_used > IDLE_SECONDS:
                self.put_away(opened.id)
            elif progress := opened.progress:
                opened.progress = None
                self._store.audits.advance(opened.id, *progress)

    def _close_unused(self) -> None:
        with self._lock:
            unused = {
                each
                for each in self._all
                if not each.users and self._current.get(each.id) is not each
            }
            self._all -= unused
        for opened in unused:
            opened.close()
            if opened.stop.is_set():
                self._store.audits.tidy(opened.id)  # a step may have written since the end
