"""How far a large upload raises the API's memory, on disk and on S3.

python -m benchmarks.uploads [--mib 1024]
"""

import argparse
import hashlib
import tempfile
import threading
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import markdown_table, timed
from tests.backends import running_backends
from tests.servers import running_service

MIB = 2**20


def write_table(path, mib):
    rows = np.random.default_rng(0).integers(10**6, 10**7, size=(MIB // 32, 4))
    block = "".join(f"{a},{b},{c},{d}\n" for a, b, c, d in rows).encode()
    with path.open("w+b") as file:
        file.write(b"a,b,c,d\n")
        file.writelines(block for _ in range(mib))
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def measure(service, table, sha256):
    """Memory is counted from the idle server, before its first upload."""
    api = psutil.Process(service.process.pid)
    readings, done = [api.memory_info().rss], threading.Event()

    def watch():
        while not done.wait(0.005):
            readings.append(api.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        table_id, seconds = timed(lambda: service.upload("datasets", table))
    finally:
        done.set()
    stored = service.client.get(f"/v1/datasets/{table_id}").json()
    assert (stored["sha256"], stored["columns"]) == (sha256, list("abcd"))
    return {
        "upload, MiB": stored["size"] // MIB,
        "rise in memory, MiB": (max(readings) - readings[0]) // MIB,
        "seconds": seconds,
    }


def run(folder, mib):
    table = folder / "table.csv"
    sha256 = write_table(table, mib)
    with running_service(folder / "disk", with_worker=False) as service:
        yield {"store": "disk", **measure(service, table, sha256)}
    slow = {"AWS_TIMEOUT": "180s"}  # the test server joins an object's parts in Python
    with (
        running_backends() as (_, _, shared),
        running_service(folder / "s3", with_worker=False, **shared, **slow) as service,
    ):
        yield {"store": "S3", **measure(service, table, sha256)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=1024)
    with tempfile.TemporaryDirectory() as scratch:
        print(markdown_table(list(run(Path(scratch), parser.parse_args().mib))))
