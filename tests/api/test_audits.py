import io
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import pandas as pd
import pytest

import leakaudit
from tests.backends import free_port
from tests.samples import FEATURES, QUICK, WITH_REFERENCES
from tests.servers import eventually, files_holding, refusal

WAIT = {"Prefer": "wait=20"}


def test_the_service_gives_the_figures_that_the_library_does(server, client, uploads, sample):
    audit_id = server.submit(uploads | WITH_REFERENCES, client)
    report = server.report(audit_id, client)
    records = pd.read_csv(io.StringIO(client.get(f"/v1/audits/{audit_id}/records").text))

    inputs = [sample / name for name in ("model.joblib", "candidates.csv", "holdout.csv")]
    local = leakaudit.audit(joblib.load(inputs[0]), *inputs[1:], label="ill", **WITH_REFERENCES)
    assert report["membership"] == local.model_dump(mode="json")["membership"]
    assert (report["verdict"], report["schema_version"]) == ("fail", 1)
    assert list(records)[:2] == ["set", "row"]
    assert records["lira"].tolist() == pytest.approx(local.records["lira"].tolist(), rel=1e-4)

    audit = client.get(f"/v1/audits/{audit_id}").json()
    assert (audit["verdict"], audit["progress"]["fraction"]) == ("fail", 1)
    page = client.get(f"/v1/audits/{audit_id}/report.html")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "fail" in client.get(f"/v1/audits/{audit_id}/report.md").text.lower()


def test_prefer_wait_gives_the_ended_audit_or_else_where_to_find_it(client, uploads, predictor):
    predictor.open.clear()
    slow = client.post("/v1/audits", json=predictor.request(uploads), headers={"Prefer": "wait=1"})
    assert slow.status_code == 202
    refusal(client.get(slow.headers["Location"] + "/report"), 409, "audit_not_ended")

    predictor.open.set()
    headers = {"Prefer": "respond-async, wait=9999"}
    quick = client.post("/v1/audits", json=predictor.request(uploads), headers=headers)
    assert quick.headers["Preference-Applied"] == "wait=20"
    assert quick.status_code == (200 if quick.json()["ended_at"] else 202)
    assert eventually(lambda: client.get(slow.headers["Location"], headers=WAIT).json()["verdict"])


def test_more_waiters_than_threads_leave_the_api_free(server, client, uploads, predictor):
    predictor.open.clear()
    audit_id = server.submit(predictor.request(uploads), client)
    with ThreadPoolExecutor(60) as pool:  # the server has 40 threads
        waits = [pool.submit(client.get, f"/v1/audits/{audit_id}", headers=WAIT) for _ in range(60)]
        eventually(lambda: predictor.calls)
        assert client.post(f"/v1/audits/{audit_id}/cancel").json()["status"] == "cancelled"
        assert {wait.result().json()["status"] for wait in waits} == {"cancelled"}
    refusal(client.get(f"/v1/audits/{audit_id}/records"), 409, "audit_cancelled")


def test_an_idempotency_key_makes_one_audit_of_many_tries(client, uploads):
    def send(request):
        return client.post("/v1/audits", json=request, headers={"Idempotency-Key": "build-7"})

    with ThreadPoolExecutor(4) as pool:
        ids = {reply.json()["id"] for reply in pool.map(send, [uploads | QUICK] * 4)}
    assert ids == {audit["id"] for audit in client.get("/v1/audits").json()["items"]}
    assert len(ids) == 1
    refusal(send(uploads | QUICK | {"seed": 1}), 422, "idempotency_key_reused")


def test_an_empty_idempotency_key_is_no_key(client, uploads):
    headers = {"Idempotency-Key": ""}
    replies = [client.post("/v1/audits", json=uploads | QUICK, headers=headers) for _ in range(2)]
    assert len({reply.json()["id"] for reply in replies}) == 2


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"sensitve": ["smoker"]}, "sensitve: no such field"),
        ({"policy": {"max_advantage": 7}}, "policy.max_advantage"),
        ({"label": "illness"}, "illness"),
        ({"sensitive": ["race"]}, "race"),
        ({"adversaries": ["oracle"]}, "threshold"),
        ({"model_id": None}, "exactly one of"),
        (
            {"model_id": None, "endpoint": {"url": "https://models.test/predict"}},
            "LEAKAUDIT_ENDPOINT_ALLOW",
        ),
    ],
)
def test_what_can_be_known_is_refused_at_submission(client, uploads, change, named):
    reply = client.post("/v1/audits", json=uploads | change)
    assert reply.status_code == 422
    assert named in reply.json()["detail"]
    assert client.get("/v1/audits").json()["items"] == []


def test_a_body_that_is_not_json_is_told_so(client):
    assert "as JSON" in refusal(client.post("/v1/audits", data={"a": "1"}), 422, "invalid_request")
    broken = client.post("/v1/audits", content="{", headers={"Content-Type": "application/json"})
    assert "not valid JSON" in refusal(broken, 422, "invalid_request")


def test_read_options_apply_to_the_check_at_submission(server, client, uploads, sample, tmp_path):
    for side in ("candidates", "holdout"):
        pd.read_csv(sample / f"{side}.csv").to_csv(tmp_path / side, sep="~", index=False)
        uploads[f"{side}_id"] = server.upload("datasets", tmp_path / side, client)
    audit_id = server.submit(uploads | QUICK | {"table": {"separator": "~"}}, client)
    assert server.report(audit_id, client)["plan"]["features"] == FEATURES


def test_a_dead_endpoint_fails_its_audit_with_a_problem(server, client, uploads, predictor):
    request = predictor.request(uploads, url=f"http://127.0.0.1:{free_port()}/x", retries=0)
    audit = server.ended(server.submit(request, client), client)
    assert (audit["status"], audit["verdict"]) == ("failed", None)
    assert audit["error"]["code"].startswith("endpoint_")
    detail = refusal(client.get(f"/v1/audits/{audit['id']}/report"), 409, "audit_failed")
    assert audit["error"]["detail"] in detail


class Crashes:
    def __reduce__(self):
        return os.abort, ()


def test_a_model_that_always_crashes_fails_alone(server, client, uploads, tmp_path):
    (tmp_path / "crash.pkl").write_bytes(pickle.dumps(Crashes()))
    crashing = server.upload("models", tmp_path / "crash.pkl", client)
    doomed = server.submit(uploads | QUICK | {"model_id": crashing}, client)
    sound = server.submit(uploads | QUICK, client)
    assert server.ended(doomed, client)["error"]["code"] == "model_crashed"
    assert server.ended(sound, client)["status"] == "succeeded"


@pytest.mark.parametrize("ending", ["succeeded", "cancelled", "refused"])
def test_secrets_are_used_and_then_found_nowhere(server, client, uploads, predictor, ending):
    secrets = [f"{kind}-secret-{ending}" for kind in ("header", "query", "password", "collusion")]
    url = predictor.url.replace("//", f"//user:{secrets[2]}@") + f"?token={secrets[1]}"
    request = predictor.request(uploads, url=url, headers={"X-Token": secrets[0]})
    request["collusion"] = {"keys": [secrets[3]]}
    predictor.open.clear()

    if ending == "refused":
        request["endpoint"]["headers"]["X-Other"] = [secrets[0]]
        replies = [client.post("/v1/audits", json=body) for body in (request, [request])]
        assert [reply.status_code for reply in replies] == [422, 422]
    else:
        replies = [client.post("/v1/audits", json=request, headers={"Idempotency-Key": "k"})]
        audit_id = replies[0].json()["id"]
        path, headers = eventually(lambda: predictor.calls)[0]
        assert (path.split("=")[1], headers["X-Token"]) == (secrets[1], secrets[0])
        assert [file.name for file in files_holding(server.folder, *secrets)] == ["request.json"]
        if ending == "cancelled":
            client.post(f"/v1/audits/{audit_id}/cancel")
        predictor.open.set()
        assert server.ended(audit_id, client)["status"] == ending
        replies += [client.get(f"/v1/audits{end}") for end in ("", f"/{audit_id}/report")]

    assert not [secret for secret in secrets for reply in replies if secret in reply.text]
    assert files_holding(server.folder, *secrets) == []


def test_the_catalogue_names_adversaries_that_requests_accept(client):
    names = [each["name"] for each in client.get("/v1/adversaries").json()]
    assert {"threshold", "bounded_loss", "general"} <= set(names)
