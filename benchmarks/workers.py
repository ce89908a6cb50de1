"""One single-core worker against two, and status latency while both are busy.

python -m benchmarks.workers [--rows 4000] [--trees 100] [--references 32] [--seconds 10]
"""

import argparse
import asyncio
import os
import random
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import markdown_table, timed
from tests.backends import running_backends
from tests.samples import WITH_REFERENCES, upload_sample, write_sample
from tests.servers import eventually, running_service

CLIENTS = 50
PAUSE = 0.5  # seconds between one client's calls, on average


def add_worker(service, number, warm_up):
    """A worker held to a core of its own, with all that it starts."""
    cores = sorted(os.sched_getaffinity(0))
    worker = psutil.Process(service.start_worker(cores=1).pid)
    for process in (worker, *worker.children(recursive=True)):
        for thread in process.threads():
            os.sched_setaffinity(thread.id, {cores[number % len(cores)]})
    service.report(service.submit(warm_up))


async def poll(service, audit_id, deadline, rng):
    """Latencies, with None for an error. On a bare socket: httpx would cost more than the call."""
    reader, writer = await asyncio.open_connection("127.0.0.1", service.port)
    call = (
        f"GET /v1/audits/{audit_id} HTTP/1.1\r\n"
        f"Host: 127.0.0.1\r\nAuthorization: Bearer {service.key}\r\n\r\n"
    )
    latencies = []
    while time.monotonic() < deadline:
        await asyncio.sleep(rng.uniform(0, 2 * PAUSE))
        start = time.perf_counter()
        writer.write(call.encode())
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        latencies.append(time.perf_counter() - start if b" 200 " in head[:16] else None)
    writer.close()
    return latencies


def status_latency(service, audit_id, seconds):
    async def crowd():
        deadline = time.monotonic() + seconds
        clients = (poll(service, audit_id, deadline, random.Random(n)) for n in range(CLIENTS))
        return [latency for client in await asyncio.gather(*clients) for latency in client]

    calls = asyncio.run(crowd())
    median, p99 = np.percentile([1000 * each for each in calls if each], [50, 99])
    return {"calls": len(calls), "errors": calls.count(None), "median, ms": median, "p99, ms": p99}


def run(service, folder, options):
    sample = write_sample(folder / "sample", rows=options.rows, trees=options.trees)
    heavy = upload_sample(service, sample) | WITH_REFERENCES | {"references": options.references}
    warm_up = upload_sample(service, write_sample(folder / "small")) | WITH_REFERENCES

    reports, times = [], []
    for number in range(2):
        add_worker(service, number, warm_up)
        report, seconds = timed(lambda: service.report(service.submit(heavy)))
        reports.append(report)
        times.append(seconds)
    assert reports[0] == reports[1]
    rows = [{"workers": n + 1, "seconds": s, "speed-up": times[0] / s} for n, s in enumerate(times)]
    print(markdown_table(rows), end="\n\n")

    finished = service.client.get("/v1/audits").json()["items"][0]["id"]
    idle = status_latency(service, finished, options.seconds)
    backlog = [service.submit(heavy) for _ in range(2 + int(2 * options.seconds / times[1]))]

    def status(audit_id):
        return service.client.get(f"/v1/audits/{audit_id}").json()["status"]

    eventually(lambda: status(backlog[0]) != "queued")
    busy = status_latency(service, backlog[-1], options.seconds)
    assert any(status(each) == "running" for each in backlog), "the workers ran out of work"
    rows = [
        {"workers": name, **figures, "p99 / idle median": figures["p99, ms"] / idle["median, ms"]}
        for name, figures in (("idle", idle), ("busy", busy))
    ]
    print(markdown_table(rows))
    for audit_id in backlog:
        service.client.delete(f"/v1/audits/{audit_id}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--references", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=10)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        running_backends() as (postgres, _, _),
        # Files in the shared data folder: the test S3 server would compete with the clients.
        running_service(scratch, with_worker=False, database_url=postgres.url) as running,
    ):
        run(running, Path(scratch), arguments)
