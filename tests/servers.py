"""The real service, in processes of its own, for tests and benchmarks."""

import json
import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

COMMAND = [sys.executable, "-c", "from leakaudit.cli import main; main()"]
PATIENCE = 180  # seconds; only a broken run waits this long


def eventually(condition, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


class Service:
    """`env` holds variables, or settings in lower case: `cores=1` is LEAKAUDIT_CORES."""

    def __init__(self, folder, **env):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "service.log"
        (self.folder / "tmp").mkdir(exist_ok=True)
        env = {"api_key": secrets.token_hex(16), "data_dir": self.folder / "data", **env}
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("LEAKAUDIT", "AWS"))}
        self.env |= {"TMPDIR": str(self.folder / "tmp"), **_variables(env)}
        self.key = self.env["LEAKAUDIT_API_KEY"]
        self.data_dir = Path(self.env["LEAKAUDIT_DATA_DIR"])
        self.port = 0
        self.process = self.url = self.client = None
        self._started = []

    def launch(self, *arguments, **env):
        """Start a `leakaudit` command with the service's settings and log."""
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [*COMMAND, *arguments],
                env=self.env | _variables(env),
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self._started.append(process)
        return process

    def run(self, *arguments):
        """What a `leakaudit` command prints."""
        process = self.launch(*arguments)
        printed, _ = process.communicate()
        assert process.returncode == 0, self.log.read_text()
        return printed.strip()

    def start(self):
        """Start the server, on the port that it had before, and wait until it is ready."""
        self.process = self.launch("serve", "--port", str(self.port))
        announcement = self.process.stdout.readline()
        assert "listening" in announcement, self.log.read_text()
        self.url = announcement.split()[-1]
        self.port = httpx.URL(self.url).port
        self.client = self.client or self.client_with(self.key)
        eventually(self._is_ready, "readiness")
        return self

    def start_worker(self, **env):
        before = len(self.logged("Worker started"))
        worker = self.launch("worker", **env)
        eventually(
            lambda: len(self.logged("Worker started")) > before or worker.poll() is not None,
            "a worker",
        )
        assert worker.poll() is None, self.log.read_text()
        return worker

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)

    def close(self):
        for process in self._started:
            process.terminate()
        for process in self._started:
            process.wait(PATIENCE)
            process.stdout.close()
        if self.client:
            self.client.close()

    def client_with(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False)

    def upload(self, resource, path, client=None):
        """The id of a new one of `models` or `datasets`."""
        with Path(path).open("rb") as file:
            reply = (client or self.client).post(f"/v1/{resource}", files={"file": file})
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    def submit(self, request, client=None):
        """The id of a new audit."""
        reply = (client or self.client).post("/v1/audits", json=request)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def ended(self, audit_id, client=None):
        """The audit, once it has ended."""

        def look():
            reply = (client or self.client).get(
                f"/v1/audits/{audit_id}", headers={"Prefer": "wait=20"}
            )
            audit = reply.raise_for_status().json()
            return audit["ended_at"] and audit

        return eventually(look, "the audit's end")

    def report(self, audit_id, client=None):
        audit = self.ended(audit_id, client)
        assert audit["status"] == "succeeded", f"{audit['error']}\n{self.log.read_text()[-4000:]}"
        return (client or self.client).get(f"/v1/audits/{audit_id}/report").json()

    def logged(self, message):
        """The log's entries with this message."""
        text = self.log.read_text() if self.log.exists() else ""
        whole_lines = text.split("\n")[:-1]
        return [json.loads(line) for line in whole_lines if f'"message": "{message}"' in line]

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return self.client.get("/readyz").is_success


def _variables(env):
    return {f"LEAKAUDIT_{k.upper()}" if k.islower() else k: str(v) for k, v in env.items()}


@contextmanager
def running_service(tmp_path, **env):
    service = Service(tmp_path, **env)
    try:
        yield service.start()
    finally:
        service.close()


def refusal(reply, status, code):
    """The `detail` of a reply that must be this problem document."""
    assert reply.headers["content-type"] == "application/problem+json", reply.text
    problem = reply.json()
    assert (reply.status_code, problem["status"], problem["code"]) == (status, status, code), (
        problem
    )
    return problem["detail"]


def files_holding(folder, *needles):
    """The files, logs and databases under `folder` in which any of these texts is found."""
    found = []
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(FileNotFoundError):
                if path.is_file() and any(text.encode() in path.read_bytes() for text in needles):
                    found.append(path)
    return found
