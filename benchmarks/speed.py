"""Every adversary, model format, table format and size, through each interface, over its floor.

    python -m benchmarks.speed [sizes] [tables] [models] [adversaries] [--only TEXT]

The floor is `benchmarks/bare.py` on one core, with as many predictions and references as the audit
made. The command line is set against that script from a cold start; the warm service (uploads
included) and a warm Python process are set against its time without imports. Memory is the peak of
the summed proportional set size of all the processes involved. A case whose floor is under a second
is the median of three runs.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks import speed_cells
from benchmarks.common import markdown_table, timed
from benchmarks.speed_cells import LABEL
from tests.servers import running_service

QUICK_SECONDS = 1
BARE = Path(__file__).with_name("bare.py")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
ONE_CORE = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def measured(pid, work):
    """What `work()` returns, its seconds, and the peak GiB of a process with its descendants."""
    peak, done = 0, threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(0.3):
            with suppress(psutil.Error):
                family = [root := psutil.Process(pid), *root.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))

    watcher = threading.Thread(target=watch)
    watcher.start()
    result, seconds = timed(work)
    done.set()
    watcher.join()
    return result, seconds, peak / 2**30


def command(*arguments, env=None):
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True, env=env
    ) as process:
        printed, seconds, peak = measured(process.pid, lambda: process.communicate()[0])
    assert process.returncode in (0, 1, 3), arguments
    return printed, seconds, peak


def request_for(service, cell):
    request = {"model_id": service.upload("models", cell.model), "label": LABEL, **cell.options}
    for name, path in zip(("candidates_id", "holdout_id"), cell.tables, strict=True):
        request[name] = service.upload("datasets", path)
    return request


def through_http(service, cell):
    return service.report(service.submit(request_for(service, cell)))


def through_python(cell):
    import leakaudit

    return leakaudit.audit(cell.model, *cell.tables, LABEL, **cell.options).verdict


def through_command_line(cell, *more):
    settings = [f"--set={name}={json.dumps(value)}" for name, value in cell.options.items()]
    tables = "--candidates", cell.tables[0], "--holdout", cell.tables[1]
    return command(
        "-m", "leakaudit", "audit", cell.model, *tables, "--label", LABEL, *settings, *more
    )


def once(cell, service, python, python_pid):
    report, http, http_peak = measured(service.process.pid, lambda: through_http(service, cell))
    work = report["provenance"]["queries"], report["plan"]["references"]
    printed, cold, _ = command(BARE, cell.model, *cell.tables, LABEL, *work, env=ONE_CORE)
    warm = float(printed.split()[-1])
    _, shell, shell_peak = through_command_line(cell)
    _, live, live_peak = measured(python_pid, lambda: python.submit(through_python, cell).result())
    return warm, cold, http, live, shell, http_peak, live_peak, shell_peak


def row(cell, *interfaces):
    """Quick cases are noisy, and the first use of a library pays for importing it."""
    runs = [once(cell, *interfaces)]
    if runs[0][0] < QUICK_SECONDS:
        runs += [once(cell, *interfaces) for _ in range(2)]
    warm, cold, http, live, shell, *peaks = map(statistics.median, zip(*runs, strict=True))
    return {
        "case": cell.name,
        "floor s, warm / cold": f"{warm:.2f} / {cold:.2f}",
        "HTTP s": f"{http:.2f} ({http / warm:.1f}×)",
        "Python s": f"{live:.2f} ({live / warm:.1f}×)",
        "command line s": f"{shell:.2f} ({shell / cold:.1f}×)",
        "peak GiB": " / ".join(f"{peak:.1f}" if peak else "–" for peak in peaks),
    }


def start_up():
    best = [
        min(command(*arguments)[1] for _ in range(5))
        for arguments in (("-m", "leakaudit", "--help"), ("-c", "import pandas"))
    ]
    return f"`leakaudit --help` takes {best[0]:.2f} s, and `import pandas` {best[1]:.2f} s."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["sizes", "tables", "models", "adversaries"])
    parser.add_argument("--largest", type=int, default=1_000_000, help="rows a side")
    parser.add_argument("--only", default="", help="cases whose name holds this")
    arguments = parser.parse_args()
    print(start_up())
    with (
        tempfile.TemporaryDirectory() as name,
        running_service(Path(name) / "service") as service,
        ProcessPoolExecutor(1, get_context("spawn")) as python,
    ):
        folder = Path(name)
        cells = {
            "sizes": speed_cells.sizes(folder, arguments.largest),
            "tables": speed_cells.table_formats(folder, 20_000),
            "models": speed_cells.model_formats(folder, 20_000),
            "adversaries": speed_cells.adversaries(folder, 5000),
        }
        python_pid = python.submit(os.getpid).result()
        warm_up = next(speed_cells.sizes(folder, 1000))
        once(warm_up, service, python, python_pid)
        for part in arguments.parts:
            chosen = (cell for cell in cells[part] if arguments.only in cell.name)
            if rows := [row(cell, service, python, python_pid) for cell in chosen]:
                print(f"\n{part}\n\n{markdown_table(rows)}", flush=True)


if __name__ == "__main__":
    main()
