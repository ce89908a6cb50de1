from leakaudit.store.records import new_id
from tests.samples import QUICK, upload_sample
from tests.servers import eventually, refusal


def test_every_v1_call_needs_a_key(server):
    paths = server.client.get("/openapi.json").json()["paths"]
    calls = [(method, path) for path in paths if path.startswith("/v1") for method in paths[path]]
    assert len(calls) > 15
    for key in (None, "wrong"):
        with server.client_with(key) as stranger:
            for method, path in calls:
                reply = stranger.request(method, path)
                refusal(reply, 401, "unauthorized")
                assert reply.headers["WWW-Authenticate"] == "Bearer"


def test_another_projects_things_look_like_things_that_never_were(
    server, client, new_client, uploads, sample
):
    once = {"Idempotency-Key": "same"}
    audit_id = client.post("/v1/audits", json=uploads | QUICK, headers=once).json()["id"]
    server.report(audit_id, client)
    real = {**uploads, "dataset_id": uploads["holdout_id"], "audit_id": audit_id}
    unreal = {f"{kind}_id": new_id(kind) for kind in ("model", "dataset", "audit")}
    other = new_client()

    for path, methods in server.client.get("/openapi.json").json()["paths"].items():
        for method in methods if "{" in path else ():
            theirs, nobodys = (other.request(method, path.format(**ids)) for ids in (real, unreal))
            assert (theirs.status_code, theirs.text) == (404, nobodys.text)
    for resource in ("models", "datasets", "audits"):
        assert other.get(f"/v1/{resource}").json()["items"] == []

    own = upload_sample(server, sample, other)
    for field in ("model_id", "candidates_id", "holdout_id"):
        assert other.post("/v1/audits", json=own | {field: uploads[field]}).status_code == 404
    assert other.post("/v1/audits", json=own | QUICK, headers=once).json()["id"] != audit_id
    assert server.report(audit_id, client)


def test_a_projects_own_allow_list_replaces_the_services(
    server, projects, client, uploads, predictor
):
    projects.allow_endpoints(client.project, ["models.test"])
    refusal(client.post("/v1/audits", json=predictor.request(uploads)), 422, "endpoint_not_allowed")
    assert predictor.calls == []
    projects.allow_endpoints(client.project, None)
    assert server.report(server.submit(predictor.request(uploads), client), client)


def test_a_backlog_is_bounded_and_does_not_hold_up_another_project(
    server, client, new_client, uploads, sample, predictor
):
    predictor.open.clear()
    backlog = [server.submit(predictor.request(uploads), client) for _ in range(6)]
    eventually(lambda: predictor.calls)
    too_many = client.post("/v1/audits", json=predictor.request(uploads))
    assert "max_queued_audits" in refusal(too_many, 429, "too_many_audits")

    other = new_client()
    assert server.report(server.submit(upload_sample(server, sample, other) | QUICK, other), other)
    assert len(client.get("/v1/audits", params={"status": "queued"}).json()["items"]) == 4

    assert client.delete(f"/v1/audits/{backlog.pop(0)}").status_code == 204
    predictor.open.set()
    assert {server.ended(each, client)["status"] for each in backlog} == {"succeeded"}
