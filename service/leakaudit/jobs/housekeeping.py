"""What every worker does now and then, so that no audit is stranded and no bytes linger."""

import time
from datetime import UTC, datetime, timedelta
from typing import Any

from dbos import DBOS, WorkflowStatus

from leakaudit.core.errors import AuditError, LimitError
from leakaudit.jobs.logs import log
from leakaudit.jobs.workflows import MAX_TAKEOVERS, Workflows
from leakaudit.store import Store
from leakaudit.store.records import AuditRecord

ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
HISTORY = timedelta(days=1)
DAY_SECONDS = 86_400


class Housekeeping:
    def __init__(self, store: Store, workflows: Workflows) -> None:
        self._store = store
        self._workflows = workflows
        self._unattended: set[str] = set()
        self._since = time.time()

    def take_over(self) -> None:
        """Queue again the jobs of dead workers, and any that this one has dropped."""
        self._store.clear_away_the_dead()
        pending = _jobs(status="PENDING")
        holders = {job.executor_id for job in pending if job.executor_id}
        if dead := holders - self._store.workers.alive() - {DBOS.executor_id}:
            log.warning("Taking over from dead workers", extra={"workers": sorted(dead)})
            DBOS.recover_workflows(sorted(dead))
            self._store.workers.retire([])
            self._store.bell.ring("")
        # DBOS drops a job whose outcome it cannot record, as on a full disk. One sighting may
        # be of a job that is just starting or ending.
        unattended = [
            job
            for job in pending
            if job.executor_id == DBOS.executor_id
            and job.workflow_id not in self._workflows.in_hand
        ]
        for job in unattended:
            if job.workflow_id in self._unattended:
                DBOS.resume_workflow(
                    job.workflow_id,
                    queue_name=job.queue_name,
                    queue_partition_key=job.queue_partition_key,
                )
        self._unattended = {job.workflow_id for job in unattended}

    def end_lost_audits(self) -> None:
        limit = self._store.settings.max_audit_seconds
        overdue = LimitError(
            "audit_too_slow",
            f"The audit ran past the limit of {limit:g} seconds (max_audit_seconds). "
            "Ask for fewer references or adversaries, or use fewer rows.",
        )
        # Time before this worker started may have been downtime, which is not the audit's fault.
        if self._since < (cutoff := time.time() - limit):
            for audit_id in self._store.audits.active_ids(AuditRecord.started_at < cutoff):
                self._workflows.fail(audit_id, overdue)

        abandoned = AuditError(
            "audit_abandoned",
            f"The audit's work was lost: its worker died over {MAX_TAKEOVERS} times, or storage "
            "kept failing. Submit it again, and if that recurs give the workers more memory.",
        )
        if active := self._store.audits.active_ids():
            for job in _jobs(workflow_ids=active, status=ENDED):
                self._workflows.fail(job.workflow_id, abandoned)

    def erase(self) -> None:
        if days := self._store.settings.retention_days:
            for upload_id in self._store.uploads.expire(time.time() - days * DAY_SECONDS):
                log.info("Upload expired", extra={"upload_id": upload_id})
        self._store.eraser.keep_promises(time.time())
        long_ago = (datetime.now(UTC) - HISTORY).isoformat()
        if old := _jobs(has_parent=False, completed_before=long_ago, limit=500):
            DBOS.delete_workflows([job.workflow_id for job in old], delete_children=True)


def _jobs(**filters: Any) -> list[WorkflowStatus]:
    return DBOS.list_workflows(load_input=False, load_output=False, **filters)
