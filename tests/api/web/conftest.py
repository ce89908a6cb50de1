import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import PATIENCE, running_service

PREFIX = "/team/audit"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with running_service(folder, root_path=PREFIX, endpoint_allow="127.0.0.1") as running:
        yield running


@pytest.fixture(scope="module")
def site(service):
    """The service's address behind a proxy that strips a path prefix, and serves nothing else."""
    upstream = httpx.Client(base_url=service.url, timeout=PATIENCE, trust_env=False)

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{PREFIX}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.removeprefix(PREFIX)
            reply = upstream.request(self.command, path, headers=self.headers.items(), content=body)
            self.send_response_only(reply.status_code)
            for name, value in reply.headers.items():
                if name != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(reply.content)

        do_GET = do_POST = do_DELETE = forward

    with upstream, ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}/"
        proxy.shutdown()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


def _is_fault(said):
    return said.type == "error" and "status of 4" not in said.text


@pytest.fixture
def page(browser, site):
    """A fresh tab. A script error, a breach of the policy or a call elsewhere fails the test."""
    faults = []
    with browser.new_context(base_url=site) as context:
        context.set_default_timeout(1000 * PATIENCE)
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda said: _is_fault(said) and faults.append(said.text))
        tab.on("request", lambda sent: sent.url.startswith(site) or faults.append(sent.url))
        yield tab
        assert context.cookies() == []
    assert faults == []
