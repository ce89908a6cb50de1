import json
import logging

from prometheus_client.parser import text_string_to_metric_families

from leakaudit.jobs.logs import Formatter
from tests.samples import QUICK
from tests.servers import eventually, refusal


def test_probes_and_the_spec_need_no_key(server):
    with server.client_with(None) as stranger:
        for path in ("/healthz", "/readyz", "/openapi.json", "/docs"):
            assert stranger.get(path).status_code == 200
        refusal(stranger.get("/nowhere"), 404, "not_found")
        refusal(stranger.put("/healthz"), 405, "method_not_allowed")


def test_metrics_are_for_the_operator_alone(server, client, uploads):
    def scrape():
        with server.client_with("for-prometheus") as prometheus:
            families = text_string_to_metric_families(prometheus.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    server.report(server.submit(uploads | QUICK, client), client)
    metrics = scrape()
    assert metrics["leakaudit_audits", "succeeded"] >= 1
    assert (metrics["leakaudit_workers",], metrics["leakaudit_overdue_erasures",]) == (1, 0)
    assert metrics["leakaudit_http_request_seconds_count", "POST", "/v1/audits", "202"] >= 1
    refusal(client.get("/metrics"), 403, "forbidden")


def test_logs_lead_from_a_request_to_its_audit(server, client, uploads):
    reply = client.post("/v1/audits", json=uploads | QUICK, headers={"X-Request-ID": "trace-1"})
    audit_id = reply.json()["id"]
    assert reply.headers["X-Request-ID"] == "trace-1"
    eventually(lambda: audit_id in [e["audit_id"] for e in server.logged("Audit succeeded")])
    accepted = {entry["request_id"]: entry["audit_id"] for entry in server.logged("Audit accepted")}
    assert accepted["trace-1"] == audit_id
    assert all("level" in json.loads(line) for line in server.log.read_text().split("\n")[:-1])
    assert server.key not in server.log.read_text()


def test_a_logged_exception_gives_its_place_but_not_the_values_it_quotes():
    value = "Jane " + "Doe"
    try:
        float(value)
    except ValueError as error:
        failure = (ValueError, error, error.__traceback__)
    line = Formatter().format(logging.makeLogRecord({"exc_info": failure}))
    assert "ValueError" in line
    assert "test_monitoring.py" in line
    assert value not in line
