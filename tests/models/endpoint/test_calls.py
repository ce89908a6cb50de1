import base64
import logging
import shutil
import socket
import ssl
import subprocess
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import numpy as np
import pandas as pd
import pytest

from leakaudit.core.errors import Cancelled, EndpointError
from leakaudit.models.endpoint import connection
from tests.models.endpoint.mock_server import Reply

ROWS = pd.DataFrame({"x": np.arange(200.0), "note": "n" * 300})


def echo(call):
    return {"predictions": call.rows["x"].tolist()}


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT_SECONDS", 0.001)


def failure(model, rows=ROWS):
    with pytest.raises(EndpointError) as caught:
        model.predict(rows)
    return caught.value


def test_batch_size_is_honoured_and_rows_are_asked_once_in_order(serve, connect):
    server = serve(echo)
    answers = connect(server.url, batch_size=64, concurrency=1).predict(ROWS)
    assert [len(call.rows) for call in server.calls] == [64, 64, 64, 8]
    assert pd.concat(call.rows for call in server.calls)["x"].tolist() == list(range(200))
    assert answers.tolist() == list(range(200))


def test_default_batches_fit_through_a_proxy(serve, connect):
    server = serve(echo)
    connect(server.url).predict(pd.concat([ROWS] * 40))
    assert 500_000 < max(len(call.body) for call in server.calls) < 1_000_000


@pytest.mark.parametrize(
    ("status", "too_big"),
    [(413, lambda call: len(call.body) > 20_000), (400, lambda call: len(call.rows) > 4)],
)
@pytest.mark.parametrize("batch_size", [None, 50])
def test_refused_batches_shrink_and_stay_small(serve, connect, status, too_big, batch_size):
    server = serve(lambda call: Reply(status=status) if too_big(call) else echo(call))
    model = connect(server.url, batch_size=batch_size)
    assert model.predict(ROWS).tolist() == list(range(200))
    refused = sum(map(too_big, server.calls))
    assert refused <= 16
    model.predict(ROWS)
    assert sum(map(too_big, server.calls)) == refused


def test_a_row_that_always_fails_gives_the_status(serve, connect):
    server = serve(lambda call: Reply(status=422) if 77 in call.rows["x"].array else echo(call))
    assert "422" in failure(connect(server.url)).detail
    assert len(server.calls) < 20


def test_replies_that_overtake_each_other_keep_their_rows(serve, connect):
    together, in_flight, peak = threading.Barrier(3, timeout=30), set(), []

    def answer(call):
        in_flight.add(call.number)
        together.wait()
        peak.append(len(in_flight))
        time.sleep(0.02 * (-call.number % 3))
        in_flight.remove(call.number)
        return echo(call)

    model = connect(serve(answer).url, batch_size=10, concurrency=3)
    with ThreadPoolExecutor() as threads:
        halves = list(threads.map(model.predict, [ROWS[:60], ROWS[60:120]]))
    assert np.concatenate(halves).tolist() == list(range(120))
    assert max(peak) == 3


@pytest.mark.parametrize("wait", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
def test_throttled_answers_equal_unthrottled_ones(serve, connect, wait):
    not_before = [0.0]

    def answer(call):
        if time.monotonic() < not_before[0]:
            return Reply(status=403)  # a client that does not wait is banned
        if call.number % 3:
            return echo(call)
        not_before[0] = time.monotonic() + 0.95
        return Reply(status=429, headers={"Retry-After": wait()})

    model = connect(serve(answer).url, batch_size=50, concurrency=1)
    assert model.predict(ROWS).tolist() == list(range(200))


@pytest.mark.parametrize(("wait", "calls"), [("0", 9), ("86400", 1)])
def test_a_server_that_always_refuses_ends_in_an_error(serve, connect, wait, calls):
    server = serve(lambda call: Reply(status=429, headers={"Retry-After": wait}))
    assert "429" in failure(connect(server.url)).detail
    assert len(server.calls) == calls


@pytest.mark.parametrize("status", [500, 502, 503, 504])
def test_passing_faults_are_retried(serve, connect, status):
    server = serve(lambda call: Reply(status=status) if call.number < 3 else echo(call))
    assert connect(server.url).predict(ROWS).tolist() == list(range(200))


def test_budget_stops_a_call_before_any_of_it_is_sent(serve, connect):
    server = serve(echo)
    model = connect(server.url, max_queries=399)
    model.predict(ROWS)
    assert failure(model).code == "query_budget"
    assert len(server.calls) == 1
    assert len(model.predict(ROWS[:199])) == 199


def test_dead_endpoint_says_what_to_check(connect):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        error = failure(connect(f"http://127.0.0.1:{unheard.getsockname()[1]}/invocations"))
    assert error.code == "endpoint_unreachable"
    assert "Check the URL" in error.detail


def test_silent_server_times_out(serve, connect, resources):
    released = threading.Event()
    server = serve(lambda call: released.wait())
    resources.callback(released.set)
    assert "timeout_seconds" in failure(connect(server.url, timeout_seconds=0.5), ROWS[:2]).detail


def test_reply_past_the_cap_is_refused_unless_smaller_batches_fit(serve, connect):
    assert len(connect(serve(echo).url, max_reply_bytes=300).predict(ROWS)) == 200
    endless = serve(lambda call: b" " * 1_000_000)
    assert "max_reply_bytes" in failure(connect(endless.url, max_reply_bytes=300)).detail


def test_redirects_are_not_followed(serve, connect):
    target = serve(echo)
    server = serve(lambda call: Reply(status=307, headers={"Location": target.url}))
    assert "Redirects are not followed" in failure(connect(server.url)).detail
    assert not target.calls


def test_proxy_in_the_environment_gets_no_rows(serve, connect, monkeypatch):
    proxy = serve(echo)
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    connect(serve(echo).url).predict(ROWS)
    assert not proxy.calls


@pytest.mark.parametrize("status", [200, 302, 400, 401, 500])
def test_secrets_reach_the_server_and_no_error_or_log(serve, connect, caplog, status):
    caplog.set_level(logging.DEBUG)
    secret = "hush"

    def tell_all(call):
        everything = f"{call.path} {call.headers} {call.body}".encode()
        return Reply(everything, status, {"Location": call.path})

    server = serve(tell_all)
    url = server.url.replace("//", f"//user:{secret}%21@") + f"?key={secret}"
    error = failure(connect(url, headers={"X-Key": secret}))
    call, basic = server.calls[0], base64.b64encode(b"user:hush!").decode()
    assert (call.path, call.headers["X-Key"]) == ("/invocations?key=hush", secret)
    assert call.headers["Authorization"] == f"Basic {basic}"
    told = "".join(traceback.format_exception(error)) + caplog.text
    assert not any(private in told for private in (secret, basic, "nnnn"))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_certificates_are_verified(serve, connect, tmp_path, monkeypatch):
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    server = serve(echo, tls=tls)
    assert "SSL_CERT_FILE" in failure(connect(server.url, retries=0)).detail
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    assert len(connect(server.url).predict(ROWS)) == 200


@pytest.mark.parametrize("throttled", [False, True])
def test_close_ends_a_call_that_would_never_return(serve, connect, resources, throttled):
    asked, released = threading.Event(), threading.Event()
    resources.callback(released.set)

    def answer(call):
        asked.set()
        return Reply(status=429, headers={"Retry-After": "500"}) if throttled else released.wait()

    model = connect(serve(answer).url, timeout_seconds=3600)
    with ThreadPoolExecutor() as threads:
        call = threads.submit(model.predict, ROWS)
        assert asked.wait(30)
        model.close()
        assert isinstance(call.exception(30), Cancelled)
    with pytest.raises(Cancelled):
        model.predict(ROWS)
