"""Audits while the service's processes are killed at random and its backends restarted.

    python -m benchmarks.faults [--backend postgres|sqlite] [--audits 100]

Every accepted audit must end once, with the report of an undisturbed run.
"""

import argparse
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.common import markdown_table
from tests.backends import running_backends
from tests.samples import WITH_REFERENCES, upload_sample, write_sample
from tests.servers import Service, eventually

VARIANTS = 3
IN_FLIGHT = 6


class Stack:
    """On Postgres, an API and two workers. On SQLite, `leakaudit serve` and its own worker."""

    def __init__(self, folder, backend, closer):
        self.backend = backend
        self.faults = {"API": self.kill_api, "worker": self.kill_worker, "child": self.kill_child}
        env = {"worker_timeout_seconds": 5, "endpoint_allow": "127.0.0.1", "stop_seconds": 0}
        if backend == "postgres":
            self.postgres, self.s3, shared = closer.enter_context(running_backends())
            env |= {**shared, "with_worker": False, "cores": 1}
            self.faults["database"] = lambda _: _bounce(self.postgres)
            self.faults["store"] = lambda _: _bounce(self.s3)
        self.service = closer.enter_context(closing(Service(folder, **env)))
        # All at once on an empty database, and each in its own folder, as on its own machine.
        self.workers = [self._new_worker(n) for n in range(2 if backend == "postgres" else 0)]
        self.service.start()
        self._starts = max(1, len(self.workers))
        self._await_workers()

    def kill_api(self, rng):
        self.service.stop(signal.SIGKILL)
        self.service.start()
        self._starts += not self.workers
        self._await_workers()

    def kill_worker(self, rng):
        self.replace_worker(rng.choice(self._worker_processes()), signal.SIGKILL)

    def replace_worker(self, victim, how):
        victim.send_signal(how)
        for number, worker in enumerate(self.workers):
            if worker.pid == victim.pid:
                worker.wait()
                self.workers[number] = self._new_worker(self._starts)
        self._starts += 1
        self._await_workers()

    def kill_child(self, rng):
        """A process that holds a model: the deepest of a worker's descendants."""
        for _ in range(500):
            with suppress(psutil.NoSuchProcess):
                servers = rng.choice(self._worker_processes()).children()
                if children := [c for server in servers for c in server.children(recursive=True)]:
                    rng.choice(children).kill()
                    return None
            time.sleep(0.01)
        return "missed"

    def _worker_processes(self):
        own = [psutil.Process(worker.pid) for worker in self.workers]
        return own or psutil.Process(self.service.process.pid).children()

    def _new_worker(self, machine):
        return self.service.launch("worker", data_dir=self.service.folder / f"machine-{machine}")

    def _await_workers(self):
        eventually(lambda: len(self.service.logged("Worker started")) >= self._starts, "workers")


def _bounce(backend):
    backend.stop()
    time.sleep(1)
    backend.start()


def insist(client, method, path, **arguments):
    """Call as a careful client does: again, after a lost connection or a 503."""

    def attempt():
        with suppress(httpx.TransportError):
            reply = client.request(method, path, **arguments)
            return reply.status_code != 503 and reply.raise_for_status()

    return eventually(attempt, f"{method} {path}").json()


def run(stack, audits, seed=0, pause=3.0):
    """Audits keep coming until there are `audits` of them and every kind of fault has struck."""
    rng = random.Random(seed)
    service, client = stack.service, stack.service.client
    base = (
        upload_sample(service, write_sample(service.folder / "sample", rows=100)) | WITH_REFERENCES
    )
    requests = [base | {"seed": variant} for variant in range(VARIANTS)]
    expected = [service.report(service.submit(request)) for request in requests]
    earlier = _count_audits(client)

    struck, accepted, enough = Counter(), [], threading.Event()

    def await_progress():
        """On a slow machine, faults could otherwise come faster than any audit can end."""
        before = len(accepted)
        eventually(lambda: len(accepted) > before, "progress")

    def disturb():
        while not (len(accepted) >= audits and len(struck) == len(stack.faults)):
            for name in rng.sample(list(stack.faults), len(stack.faults)):
                await_progress()
                time.sleep(rng.uniform(0, pause))
                if stack.faults[name](rng) != "missed":
                    struck[name] += 1
        enough.set()

    def ended(audit_id):
        wait = {"Prefer": "wait=5"}
        return insist(client, "GET", f"/v1/audits/{audit_id}", headers=wait)["ended_at"]

    disturber = threading.Thread(target=disturb, daemon=True)
    disturber.start()
    while disturber.is_alive():
        if len(accepted) >= IN_FLIGHT:
            eventually(lambda: ended(accepted[-IN_FLIGHT]), "an audit's end")
        request = requests[len(accepted) % VARIANTS]
        once = {"Idempotency-Key": str(len(accepted))}
        accepted.append(insist(client, "POST", "/v1/audits", json=request, headers=once)["id"])
    assert enough.is_set(), service.log.read_text()[-4000:]

    outcomes = [service.ended(audit_id) for audit_id in accepted]
    identical = sum(
        audit["status"] == "succeeded"
        and service.report(audit["id"]) == expected[number % VARIANTS]
        for number, audit in enumerate(outcomes)
    )
    endings = service.logged("Audit succeeded") + service.logged("Audit failed")
    return {
        "backend": stack.backend,
        "accepted": len(accepted),
        "stored": _count_audits(client) - earlier,
        "same report as undisturbed": identical,
        "ended twice": len(endings) - len({entry["audit_id"] for entry in endings}),
        "faults": ", ".join(f"{name} {count}" for name, count in sorted(struck.items())),
        "errors": ", ".join({a["error"]["code"] for a in outcomes if a["error"]}) or "none",
    }


def _count_audits(client):
    count, page = 0, {}
    while page is not None:
        reply = client.get("/v1/audits", params=page).json()
        count += len(reply["items"])
        page = reply["next_cursor"] and {"cursor": reply["next_cursor"]}
    return count


def holds(row):
    all_alike = row["accepted"] == row["stored"] == row["same report as undisturbed"]
    return all_alike and not row["ended twice"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["postgres", "sqlite"], default="postgres")
    parser.add_argument("--audits", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the logs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as closing_stack:
        started = Stack(options.keep or Path(scratch), options.backend, closing_stack)
        result = run(started, options.audits, options.seed)
    print(markdown_table([result]))
    sys.exit(0 if holds(result) else 1)
