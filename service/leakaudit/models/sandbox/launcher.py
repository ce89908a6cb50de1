"""Starting the fork server, and asking it for children."""

import atexit
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from leakaudit.models.sandbox.paths import package_folders

FORK = b"\xff"
PRELOADS: dict[str, tuple[str, ...]] = {
    "skops": ("skops.io",),
    "imbalanced-learn": ("imblearn",),
    "xgboost": ("leakaudit.models.live.libraries.xgboost",),
    "lightgbm": ("leakaudit.models.live.libraries.lightgbm",),
    "catboost": ("leakaudit.models.live.libraries.catboost",),
    "onnxruntime": ("leakaudit.models.live.libraries.onnx",),
}
"""Libraries that the server imports once a model has needed them. Any other byte indexes this."""

_START_SECONDS = 300
_BOOT = (
    "import sys; sys.path = [*filter(None, sys.argv[2:3]), *sys.path, *sys.argv[3:]]; "
    "from leakaudit.models.sandbox.server import main; main(int(sys.argv[1]))"
)
_INHERITED = (
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "DYLD_FALLBACK_LIBRARY_PATH",
    "PYTHONHOME",
    "OPENBLAS_CORETYPE",  # these two pin the arithmetic, so that a file gives its object's bits
    "OPENBLAS_L2_SIZE",
)
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OMP_THREAD_LIMIT": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "JOBLIB_MULTIPROCESSING": "0",  # its semaphores are files
    "LOKY_MAX_CPU_COUNT": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # these two reserve address space, which is capped
    "MALLOC_ARENA_MAX": "1",
    "ORT_DISABLE_TELEMETRY": "1",  # the server imports onnxruntime, and is not confined
    "JE_ARROW_MALLOC_CONF": "background_thread:false",  # forking is safe only with one thread
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PATH": os.defpath,
}


class _ForkServer:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def start(self) -> None:
        with self._lock:
            self._control()

    def fork(self, descriptors: Sequence[int], libraries: Sequence[str]) -> None:
        """Raises OSError if the server is gone; the next call starts another."""
        with self._lock:
            try:
                control = self._control()
                control.sendall(_preloads(libraries))
                socket.send_fds(control, [FORK], descriptors)
                if control.recv(1) != FORK:
                    raise ConnectionResetError("the fork server has ended")
            except BaseException:
                self.stop()
                raise

    def preload(self, libraries: Sequence[str]) -> None:
        with self._lock, suppress(OSError):
            self._control().sendall(_preloads(libraries))

    def stop(self) -> None:
        running, self._running = self._running, None
        if running:
            process, control = running
            control.close()
            with suppress(ProcessLookupError, PermissionError):
                if process.poll() is None:
                    os.killpg(process.pid, 9)  # its own group: the server and its children
            process.wait()

    def disown(self) -> None:
        """In a fork of this process, which must neither share the server nor keep it alive."""
        if self._running:
            self._running[0].returncode = 0
            self._running[1].close()
        self._lock, self._running = threading.Lock(), None

    def _control(self) -> socket.socket:
        if self._running and self._running[0].poll() is not None:
            self.stop()
        if self._running is None:
            ours, theirs = socket.socketpair()
            ours.settimeout(_START_SECONDS)
            inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
            # This copy of leakaudit goes before any other, unless it is where packages are.
            home, packages = Path(__file__).parents[3], package_folders()
            path: list[Path | str] = ["" if home in packages else home, *packages]
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-s", "-c", _BOOT, str(theirs.fileno()), *path],
                    env=_ENVIRONMENT | inherited,
                    cwd="/",
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    # Out of reach of Ctrl-C. A session of its own would also be scheduled apart,
                    # and so escape its worker's low priority.
                    process_group=0,
                )
            self._running = process, ours
        return self._running[1]


def _preloads(libraries: Sequence[str]) -> bytes:
    return bytes(number for number, name in enumerate(PRELOADS) if name in libraries)


SERVER = _ForkServer()
atexit.register(SERVER.stop)
os.register_at_fork(after_in_child=SERVER.disown)


def warm() -> None:
    """Start the fork server, and return while it imports."""
    SERVER.start()
