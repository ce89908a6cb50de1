"""An API and two workers on Postgres and S3."""

import signal
from contextlib import ExitStack

import pytest

from benchmarks import faults
from tests.backends import postgres_programs
from tests.samples import QUICK, WITH_REFERENCES, running_predictor, upload_sample, write_sample
from tests.servers import eventually, files_holding, refusal


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    if not postgres_programs():
        pytest.skip("install PostgreSQL")
    with ExitStack() as closer:
        yield faults.Stack(tmp_path_factory.mktemp("stack"), "postgres", closer)


@pytest.fixture(scope="module")
def uploads(stack, tmp_path_factory):
    return upload_sample(stack.service, write_sample(tmp_path_factory.mktemp("sample")))


def test_one_audits_references_spread_over_the_workers(stack, uploads):
    audit_id = stack.service.submit(uploads | WITH_REFERENCES | {"references": 12})
    assert stack.service.report(audit_id)["references"]["used"] == 12
    trained = [e for e in stack.service.logged("Reference trained") if e["audit_id"] == audit_id]
    assert {entry["index"] for entry in trained} == set(range(12))
    assert len({entry["worker"] for entry in trained}) == 2


def test_neither_secrets_nor_deleted_rows_are_found_anywhere(stack, tmp_path):
    service, needles = stack.service, ("person-41-", "header-secret", "query-secret")

    def stored():
        everything = b"".join([stack.postgres.dump(), *stack.s3.objects().values()])
        return [needle for needle in needles if needle.encode() in everything]

    uploads = upload_sample(service, write_sample(tmp_path, seed=41))
    with running_predictor() as predictor:
        predictor.open.clear()
        url, headers = f"{predictor.url}?key=query-secret", {"X-Key": "header-secret"}
        audit_id = service.submit(predictor.request(uploads, url=url, headers=headers))
        eventually(lambda: predictor.calls)
        assert stored() == list(needles)
        assert b"-secret" not in stack.postgres.dump()
        assert files_holding(service.folder, "person-41-")  # the worker's copies
        predictor.open.set()
        service.report(audit_id)
    for side in ("candidates_id", "holdout_id"):
        service.client.delete(f"/v1/datasets/{uploads[side]}").raise_for_status()

    assert stored() == []
    assert files_holding(service.folder, *needles) == []


def test_text_that_postgres_cannot_hold_is_no_server_error(stack, uploads):
    client = stack.service.client
    assert client.post("/v1/datasets", files={"file": ("a\0b", b"x,y\n1,2\n")}).status_code == 201
    assert client.get("/v1/audits/%00").status_code == 404
    audit_id = stack.service.submit(uploads | QUICK | {"features": ["a\0"]})
    assert stack.service.ended(audit_id)["error"]["status"] == 422


@pytest.mark.parametrize(("part", "named"), [("postgres", "database"), ("s3", "object store")])
def test_readiness_follows_the_backends(stack, part, named):
    client = stack.service.client
    getattr(stack, part).stop()
    try:
        assert named in refusal(client.get("/readyz"), 503, "unavailable")
        assert client.get("/healthz").is_success
    finally:
        getattr(stack, part).start()
    eventually(lambda: client.get("/readyz").is_success)


def test_a_stopping_worker_hands_its_audits_over(stack, uploads):
    service = stack.service
    with running_predictor() as predictor:
        predictor.open.clear()
        audits = [service.submit(predictor.request(uploads)) for _ in range(4)]  # two a worker
        running = {"status": "running"}
        eventually(
            lambda: len(service.client.get("/v1/audits", params=running).json()["items"]) > 3
        )
        leaving = stack.workers[0]
        stack.replace_worker(leaving, signal.SIGTERM)
        predictor.open.set()
        assert (leaving.returncode, service.logged("Worker stopping")[-1]["jobs"]) == (0, 2)
        assert {service.ended(each)["status"] for each in audits} == {"succeeded"}


def test_every_audit_ends_once_and_unchanged_through_kills_and_outages(stack):
    result = faults.run(stack, audits=6, pause=0.3)
    assert faults.holds(result), result
