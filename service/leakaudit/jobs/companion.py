"""The worker that `leakaudit serve` keeps beside it.

It is a process of its own, so that audits cannot hold the API's interpreter lock or take the API
down with them.
"""

import logging
import os
import subprocess
import sys
import threading

RESTART_SECONDS = 1


class Companion:
    """Starts the worker, with this process's environment, and starts it again if it dies."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._process = self._start()
        threading.Thread(target=self._keep_alive, name="companion", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._stopping.set()
        self._process.terminate()
        self._process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        # In a group of its own, so that Ctrl-C reaches it only through `close`.
        command = [sys.executable, "-P", "-m", __name__]
        return subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0)

    def _keep_alive(self) -> None:
        while True:
            status = self._process.wait()
            self._stopping.wait(RESTART_SECONDS)
            with self._lock:
                if self._stopping.is_set():
                    return
                logging.getLogger(__name__).warning("Worker died", extra={"status": status})
                self._process = self._start()


def _die_with_parent() -> None:
    os.read(0, 1)  # nothing is ever written: it returns when the parent's end closes
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_die_with_parent, daemon=True).start()

    from leakaudit.jobs.worker import work
    from leakaudit.settings import Settings

    work(Settings())
