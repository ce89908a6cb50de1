"""An audit as durable steps: plan, train the references, finish, conclude.

Any step may run twice, or on another worker. DBOS stores what steps take and give, so they pass
only ids, counts and the verdict. It also stores each step's name, and fails a job in flight whose
steps come to differ in name or order.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from dbos import DBOS
from dbos import error as dbos_error
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from leakaudit.core.errors import AuditError, Cancelled
from leakaudit.engine.report import Verdict
from leakaudit.jobs.desk import Desk
from leakaudit.jobs.logs import about, log, log_storage_error
from leakaudit.jobs.queues import AUDITS, REFERENCES, job
from leakaudit.store import Store
from leakaudit.store.audits import RECORDS, REPORT
from leakaudit.store.errors import Outage, StorageError, Unexpected, explaining_outages

MAX_TAKEOVERS = 10
LONGEST_OUTAGE_SECONDS = 3600

Result = TypeVar("Result")


def wake_queues() -> None:
    with suppress(dbos_error.DBOSException):  # the worker is stopping
        DBOS.wake_queue(AUDITS)
        DBOS.wake_queue(REFERENCES)


def _sitting_out(trouble: type[StorageError], work: Callable[[], Result]) -> Result:
    def attempt() -> Result:
        try:
            with explaining_outages():
                return work()
        except StorageError as error:
            log_storage_error(error)
            raise

    return Retrying(
        retry=retry_if_exception_type(trouble),
        wait=wait_exponential(0.25, max=10),
        stop=stop_after_delay(LONGEST_OUTAGE_SECONDS),
        reraise=True,
    )(attempt)


class Workflows:
    """Making one registers the workflows with DBOS."""

    def __init__(self, store: Store, desk: Desk) -> None:
        self.in_hand: list[str] = []
        self._store = store
        self._desk = desk

        @DBOS.workflow(name=AUDITS, max_recovery_attempts=MAX_TAKEOVERS)
        def run_audit(project: str, audit_id: str) -> None:
            with self._taking_slot(audit_id):
                self._spread(project, audit_id, self._step(self._plan, audit_id) or 0)
                if verdict := self._step(self._finish, audit_id):
                    self._step(self._conclude, audit_id, verdict)

        @DBOS.workflow(name=REFERENCES, max_recovery_attempts=MAX_TAKEOVERS)
        def run_reference(audit_id: str, index: int) -> None:
            with self._taking_slot(audit_id):
                self._step(self._train, audit_id, index)

    def fail(self, audit_id: str, error: AuditError) -> None:
        if self._store.audits.fail(audit_id, error):
            log.info("Audit failed", extra={"audit_id": audit_id, "code": error.code})

    def _plan(self, audit_id: str) -> int:
        """How many references to offer to other workers."""
        self._store.audits.start(audit_id)
        with self._desk.use(audit_id) as audit:
            references = audit.plan().references
        # A lone worker does better to train them in `finish`, beside the other work.
        return references if len(self._store.workers.alive()) > 1 else 0

    def _spread(self, project: str, audit_id: str, references: int) -> None:
        handles = []
        for index in range(references):
            options = job(REFERENCES, project, f"{audit_id}-{index}")
            handles.append(DBOS.enqueue_workflow_with_options(options, audit_id, index))
        if handles:
            self._store.bell.ring(audit_id)
        for handle in handles:
            handle.get_result(polling_interval_sec=0.05)

    def _train(self, audit_id: str, index: int) -> None:
        with self._desk.use(audit_id) as audit:
            audit.train_reference(index)
        log.info("Reference trained", extra={"index": index})

    def _finish(self, audit_id: str) -> Verdict:
        with self._desk.use(audit_id) as audit:
            outcome = audit.finish()
            save = partial(self._store.audits.save_result, audit_id)
            save(RECORDS, outcome.records_csv())
            save(REPORT, outcome.report.model_dump_json().encode())
        self._desk.put_away(audit_id)
        return outcome.report.verdict

    def _conclude(self, audit_id: str, verdict: Verdict) -> None:
        if self._store.audits.succeed(audit_id, verdict):
            log.info("Audit succeeded", extra={"verdict": verdict})
        else:
            self._store.audits.tidy(audit_id)

    def _step(self, work: Callable[..., Result], audit_id: str, *more: object) -> Result | None:
        """Run a durable step. None if it failed the audit, or found it over."""

        def attempt() -> Result | None:
            try:
                return _sitting_out(Outage, lambda: work(audit_id, *more))
            except Cancelled:
                return None
            except AuditError as error:
                failure = error
            except Exception:
                log.exception("Unexpected error")
                failure = Unexpected()
            _sitting_out(StorageError, lambda: self.fail(audit_id, failure))
            return None

        return DBOS.run_step({"name": work.__name__}, attempt)

    @contextmanager
    def _taking_slot(self, audit_id: str) -> Iterator[None]:
        job_id = str(DBOS.workflow_id)
        self.in_hand.append(job_id)
        try:
            with about(audit_id=audit_id, worker=DBOS.executor_id):
                yield
        finally:
            self.in_hand.remove(job_id)
            # DBOS frees the slot only once it has recorded the outcome, and wakes nobody.
            for delay in (0.01, 0.05, 0.25):
                threading.Timer(delay, wake_queues).start()
