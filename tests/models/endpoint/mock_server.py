"""A prediction server on loopback whose every reply a test decides."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd


@dataclass
class Call:
    number: int
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        def refuse(constant):
            raise ValueError(f"{constant} is not JSON")

        return json.loads(self.body, parse_constant=refuse)

    @property
    def rows(self):
        """The rows of a request in MLflow's protocol."""
        return pd.DataFrame(**self.json["dataframe_split"])


@dataclass
class Reply:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with self.server.lock:
            call = Call(len(self.server.calls) + 1, self.path, dict(self.headers), body)
            self.server.calls.append(call)
        reply = self.server.answer(call)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in {"Content-Length": len(content), **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass


@contextmanager
def mock_server(answer, tls=None):
    """`answer(call)` gives a Reply, or just its JSON. The server has `.url` and `.calls`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.answer, server.calls, server.lock = answer, [], threading.Lock()
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/invocations"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
