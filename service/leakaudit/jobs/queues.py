"""The DBOS queues, as a process that runs no jobs sees them."""

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy.orm import Session

from leakaudit.settings import Settings
from leakaudit.store.database import Database

APPLICATION = "leakaudit"
# DBOS gives a job only to a worker of its own version, so changing this strands those in flight.
WORKFLOW_VERSION = "1"
# Two queues, so that audits waiting for their references cannot take every slot.
AUDITS, REFERENCES = "audits", "references"
POLL_SECONDS = 1.0  # a safety net: the bell and each job's end wake the queues


def job(queue: str, project: str, job_id: str) -> EnqueueOptions:
    """Each queue runs the workflow of its own name, and takes turns between projects."""
    return {
        "queue_name": queue,
        "workflow_name": queue,
        "workflow_id": job_id,
        "queue_partition_key": project,
        "app_version": WORKFLOW_VERSION,
    }


class Queues:
    def __init__(self, database: Database) -> None:
        DBOS.migrate(database.url.render_as_string(hide_password=False))
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            retry_connection_errors=False,
        )

    def size(self, settings: Settings) -> None:
        """No project may fill a worker, so another's quick audit finds a free slot."""
        slots = {
            AUDITS: (settings.concurrent_audits, max(1, settings.concurrent_audits // 2)),
            REFERENCES: (settings.cores + 1, settings.cores),
        }
        for queue, (in_all, for_one_project) in slots.items():
            self._client.register_queue(
                queue,
                worker_concurrency=in_all,
                partition_worker_concurrency=for_one_project,
                polling_interval_sec=POLL_SECONDS,
            )

    def enqueue(self, session: Session, project: str, audit_id: str) -> None:
        self._client.enqueue_in_transaction(
            session, job(AUDITS, project, audit_id), project, audit_id
        )
