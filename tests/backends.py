"""A real Postgres and an S3 server on loopback, for tests and benchmarks."""

import logging
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import obstore
from obstore.store import S3Store

BUCKET = "leakaudit"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def postgres_programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self, folder):
        self._folder = folder
        self._port = free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self.url = f"postgresql://leakaudit@127.0.0.1:{self._port}/postgres"
        self._run("initdb", "-D", "data", "-U", "leakaudit", "-A", "trust", "-E", "UTF8", "-N")

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -F"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        """As a crash would."""
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def dump(self):
        return self._run("pg_dump", self.url)

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, *arguments]
        done = subprocess.run(
            command, cwd=self._folder, user=self._user, env={"LC_ALL": "C"}, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout


class S3:
    """moto keeps its objects in this process's memory, so they outlast a restart of its server."""

    def __init__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._port = free_port()
        self._server = None
        self._bucket = f"{BUCKET}-{self._port}"
        self.url = f"s3://{self._bucket}"
        self.env = {
            "AWS_ENDPOINT": f"http://127.0.0.1:{self._port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
        }

    def start(self):
        from moto.server import ThreadedMotoServer

        self._server = ThreadedMotoServer("127.0.0.1", self._port, verbose=False)
        self._server.start()
        bucket = f"{self.env['AWS_ENDPOINT']}/{self._bucket}"
        httpx.put(bucket, timeout=None, trust_env=False).raise_for_status()

    def stop(self):
        if self._server:
            self._server.stop()
            self._server = None

    def objects(self):
        store = S3Store(
            self._bucket,
            endpoint=self.env["AWS_ENDPOINT"],
            region="us-east-1",
            access_key_id="testing",
            secret_access_key="testing",
            client_options={"allow_http": True},
        )
        paths = [entry["path"] for entry in obstore.list(store).collect()]
        return {path: bytes(obstore.get(store, path).bytes()) for path in paths}


@contextmanager
def running_backends():
    """A Postgres, an S3 server, and the settings that lead a service to them."""
    # Not under a test's own folder, which another user could not enter.
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        postgres, s3 = Postgres(Path(folder)), S3()
        try:
            postgres.start()
            s3.start()
            yield postgres, s3, {"database_url": postgres.url, "storage_url": s3.url, **s3.env}
        finally:
            s3.stop()
            postgres.stop()
