import os
import pty
import re
import socket
import subprocess
from contextlib import closing

import httpx

from tests.servers import COMMAND, Service


def test_the_first_start_shows_a_key_on_a_terminal_and_keys_can_be_managed(tmp_path):
    service = Service(tmp_path, api_key="", endpoint_allow="a.test, b.test:81")
    screen, terminal = pty.openpty()
    command = [*COMMAND, "serve", "--port", "0", "--no-worker"]
    with closing(service), service.log.open("w") as log, os.fdopen(screen) as shown:
        server = subprocess.Popen(command, env=service.env, stdout=terminal, stderr=log)
        os.close(terminal)
        try:
            text = ""
            while "listening" not in text:
                text += shown.readline()
            first_key, url = re.search(r"(?s)API_KEY=(\S+).*(http://127.0.0.1:\d+)", text).groups()

            def status(key):
                headers = {"Authorization": f"Bearer {key}"}
                return httpx.get(f"{url}/v1/models", headers=headers, trust_env=False).status_code

            second_key = service.run("keys", "create", "--project", "fraud", "--name", "ci")
            key_id, *facts = service.run("keys", "list").splitlines()[1].split("\t")
            assert (facts[0], facts[1], facts[3]) == ("fraud", "active", "ci")
            assert (status(first_key), status(second_key)) == (200, 200)
            service.run("keys", "revoke", key_id)
            assert (status(first_key), status(second_key)) == (200, 401)
        finally:
            server.terminate()
            server.wait()
        assert service.run("keys", "allow", "fraud", "c.test,d.test") == "c.test,d.test"
        assert service.launch("keys", "allow", "fraud", "https://e.test/predict").wait() == 2
        assert service.run("keys", "allow", "fraud", "--reset") == "a.test,b.test:81"
    assert first_key not in service.log.read_text()


def test_a_bad_setting_or_a_taken_port_is_explained(tmp_path):
    with closing(Service(tmp_path)) as service, socket.create_server(("127.0.0.1", 0)) as taken:
        assert service.launch("serve", "--port", str(taken.getsockname()[1])).wait() == 2
        bad = {"database_url": "mysql://me:hunter2@db", "endpoint_allow": "me:hunter2@a.test"}
        assert service.launch("worker", **bad).wait() == 2
    said = service.log.read_text()
    assert "--port" in said
    assert "LEAKAUDIT_DATABASE_URL" in said
    assert "LEAKAUDIT_ENDPOINT_ALLOW" in said
    assert "hunter2" not in said
