"""A process that runs audits."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer

from leakaudit.jobs.desk import Desk
from leakaudit.jobs.housekeeping import Housekeeping
from leakaudit.jobs.logs import log, log_storage_error
from leakaudit.jobs.process import open_store
from leakaudit.jobs.queues import APPLICATION, WORKFLOW_VERSION, Queues
from leakaudit.jobs.workflows import Workflows, wake_queues
from leakaudit.models import sandbox
from leakaudit.settings import Settings
from leakaudit.store.errors import StorageError, explaining_outages

REVIEW_SECONDS = 0.2  # how soon a cancelled audit lets go of its cores
CHORE_SECONDS = 2
NICENESS = 10  # on a shared machine, the API and the database come before audits
# The engine imports these only when it needs them, which would slow a worker's first audit.
WARM = ("duckdb", "pyarrow.csv", "scipy.optimize", "sklearn.ensemble", "sklearn.linear_model")


def work(settings: Settings) -> NoReturn:
    """Run jobs until SIGTERM or SIGINT, then hand over what is unfinished."""
    os.nice(NICENESS)
    sandbox.warm()
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())

    store = open_store(settings)
    for module in WARM:
        import_module(module)
    worker_id = store.scratch.process_id
    desk = Desk(store)
    workflows = Workflows(store, desk)
    chores = Housekeeping(store, workflows)
    Queues(store.database).size(settings)
    DBOS(
        config={
            "name": APPLICATION,
            "application_version": WORKFLOW_VERSION,
            "executor_id": worker_id,
            "system_database_url": store.database.url.render_as_string(hide_password=False),
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "enable_otlp": False,
            "log_level": "WARNING",
        }
    )

    def beat() -> None:
        store.workers.beat(worker_id, settings.worker_timeout_seconds)

    beat()  # before any job is claimed, or others would take it for a dead worker's
    DBOS.launch()
    store.bell.listen(lambda _: wake_queues())
    wake_queues()
    gc.freeze()
    stopped = threading.Event()
    heart = _repeat(beat, settings.worker_timeout_seconds / 6, until=stopped)
    _repeat(desk.review, REVIEW_SECONDS, until=stopped)
    for chore in (chores.take_over, chores.end_lost_audits, chores.erase):
        _repeat(chore, CHORE_SECONDS, until=stopping)
    log.info("Worker started", extra={"worker": worker_id, "cores": settings.cores})

    stopping.wait()
    log.info("Worker stopping", extra={"worker": worker_id, "jobs": len(workflows.in_hand)})
    DBOS.destroy(workflow_completion_timeout_sec=settings.stop_seconds if workflows.in_hand else 0)
    stopped.set()
    heart.join()
    _carrying_on(lambda: store.workers.retire([worker_id]))
    _vanish(store.scratch.path)


def _vanish(scratch: Path) -> NoReturn:
    """End every thread, and only then remove their files: a step must not take that for a fault."""
    remove = "import shutil, sys; shutil.rmtree(sys.argv[1], ignore_errors=True)"
    os.execv(sys.executable, [sys.executable, "-I", "-S", "-c", remove, str(scratch)])


def _repeat(chore: Callable[[], None], seconds: float, until: threading.Event) -> threading.Thread:
    def loop() -> None:
        while not until.is_set():
            _carrying_on(chore)
            until.wait(seconds)

    thread = threading.Thread(target=loop, name=chore.__name__, daemon=True)
    thread.start()
    return thread


def _carrying_on(chore: Callable[[], None]) -> None:
    try:
        with explaining_outages():
            chore()
    except StorageError as error:
        log_storage_error(error)
        time.sleep(1)
    except Exception:
        log.exception("A chore failed")
