"""A warm service's whole audit, against a new process that only loads the model and predicts.

python -m benchmarks.warm

It also times how long a cancelled audit keeps its model's processes.
"""

import tempfile
from pathlib import Path
from statistics import median

import psutil

from benchmarks.common import timed
from benchmarks.speed import BARE, command, request_for, through_http
from benchmarks.speed_cells import LABEL, OPTIONS, PAPER, Cell, adult, saved, written
from tests.servers import eventually, running_service

ROWS = 5000
REPEATS = 5


def seconds_to_cancel(service, cell):
    def processes():
        return len(psutil.Process(service.process.pid).children(recursive=True))

    idle = processes()
    address = f"/v1/audits/{service.submit(request_for(service, cell) | {'references': 64})}"
    eventually(lambda: "reference" in service.client.get(address).json()["progress"]["stage"])
    assert processes() > idle

    def cancel():
        service.client.post(f"{address}/cancel")
        eventually(lambda: processes() == idle)

    return timed(cancel)[1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, running_service(Path(name) / "service") as service:
        tables = adult(ROWS, 0), adult(ROWS, 1)
        inputs = saved(Path(name), "forest", tables[0]), written(Path(name), "adult", tables)
        cell = Cell("", *inputs, {"adversaries": [*PAPER, "general"], **OPTIONS["sensitive"]})
        through_http(service, cell)
        runs = [
            (
                timed(lambda: through_http(service, cell))[1],
                command(BARE, cell.model, *cell.tables, LABEL, 2 * ROWS, 0)[1],
            )
            for _ in range(REPEATS)
        ]
        audit, bare = map(median, zip(*runs, strict=True))
        print(f"Audit {audit:.2f} s, new process {bare:.2f} s, ratio {audit / bare:.2f}.")
        slowest = max(seconds_to_cancel(service, Cell("", *inputs, {})) for _ in range(3))
        print(f"A cancelled audit's processes are gone within {slowest:.2f} s.")
