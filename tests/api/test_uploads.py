import gzip
import hashlib
import socket

import pytest

from tests.samples import QUICK, upload_sample, write_sample
from tests.servers import eventually, files_holding, refusal


def post(client, resource, content, name="file.bin"):
    return client.post(f"/v1/{resource}", files={"file": (name, content)})


def test_a_binary_model_is_stored_byte_for_byte(server, client, sample):
    content = (sample / "model.joblib").read_bytes()
    reply = post(client, "models", content, "förest <b>.joblib")
    model = reply.json()

    assert reply.status_code == 201
    assert (model["name"], model["size"]) == ("förest <b>.joblib", len(content))
    assert model["sha256"] == hashlib.sha256(content).hexdigest()
    assert client.get(reply.headers["Location"]).json() == model
    assert (server.data_dir / "files/uploads" / model["id"] / "file").read_bytes() == content


def test_a_table_is_described_by_its_header(client):
    table = post(client, "datasets", gzip.compress(b"age;job\n1;x\n2;y\n")).json()
    assert table["columns"] == ["age", "job"]
    refusal(client.get(f"/v1/models/{table['id']}"), 404, "model_not_found")


def test_lists_page_from_newest_to_oldest(client):
    made = [post(client, "datasets", f"a,b\n{n},2\n".encode()).json()["id"] for n in range(5)]
    listed, query = [], {"limit": 2}
    for _ in range(3):
        page = client.get("/v1/datasets", params=query).json()
        listed += [each["id"] for each in page["items"]]
        query["cursor"] = page["next_cursor"]
    assert (listed, query["cursor"]) == (made[::-1], None)


@pytest.mark.parametrize("content", [b"", b"a,b\n"])
def test_an_empty_table_is_refused(client, content):
    refusal(post(client, "datasets", content), 422, "empty_table")
    assert client.get("/v1/datasets").json()["items"] == []


def test_a_truncated_model_is_refused(client, sample):
    reply = post(client, "models", (sample / "model.joblib").read_bytes()[:2000])
    assert reply.status_code == 422
    assert "cut short" in reply.json()["detail"]


@pytest.mark.parametrize(
    "body",
    [
        {"json": {"file": "x"}},
        {"files": {"model": b"x"}},
        {"files": {"file": b"a,b\n1,2\n"}, "data": {"label": "b"}},
    ],
)
def test_a_form_of_another_shape_is_told_the_right_one(client, body):
    assert "-F file=@" in refusal(client.post("/v1/datasets", **body), 422, "invalid_request")


@pytest.mark.parametrize("declares_length", [True, False])
@pytest.mark.parametrize(
    ("resource", "kind", "limit"),
    [
        ("datasets", "multipart/form-data; boundary=b", "max_upload_bytes"),
        ("audits", "application/json", "max_request_bytes"),
    ],
)
def test_a_body_past_its_limit_is_refused_by_name(client, resource, kind, limit, declares_length):
    body = b'--b\r\nContent-Disposition: form-data; name="file"; filename="t"\r\n\r\n'
    body += b"1,2\n" * 600_000
    content = body if declares_length else iter([body])
    reply = client.post(f"/v1/{resource}", content=content, headers={"Content-Type": kind})
    assert limit in refusal(reply, 413, "limit_exceeded")


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (gzip.compress(b"a,ill\n" + (b"x" * 10_000 + b",0\n") * 4000), "max_decompressed_bytes"),
        (b"a,ill\n" + b"1,0\n" * 6000, "max_rows"),
        (
            ",".join(f"c{n}" for n in range(200)).encode() + b",ill\n" + b"1," * 200 + b"0",
            "max_col",
        ),
    ],
    ids=["bomb", "rows", "columns"],
)
def test_a_table_past_a_limit_is_refused_by_name(server, client, uploads, content, limit):
    reply = post(client, "datasets", content)
    problem = reply.json()
    if reply.is_success:  # its header alone did not show it
        request = uploads | QUICK | {"holdout_id": problem["id"]}
        problem = server.ended(server.submit(request, client), client)["error"]
    assert limit in problem["detail"]


@pytest.mark.parametrize("resource", ["models", "audits"])
def test_the_key_is_checked_before_any_of_the_body_is_read(server, resource):
    head = f"POST /v1/{resource} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer wrong\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(f"{head}Content-Length: 1000\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_an_upload_that_breaks_off_is_not_stored(server, client):
    body = b'--b\r\nContent-Disposition: form-data; name="file"; filename="t"\r\n\r\na,b\n1,2\n3,4'
    kind = {"Content-Type": "multipart/form-data; boundary=b"}
    assert client.post("/v1/datasets", content=body, headers=kind).is_client_error
    assert client.get("/v1/datasets").json()["items"] == []


def test_deleting_removes_the_rows_and_keeps_the_report(server, client, tmp_path):
    uploads = upload_sample(server, write_sample(tmp_path, seed=77), client)
    audit_id = server.submit(uploads | {"sensitive": ["smoker"], "references": 2}, client)
    report = server.report(audit_id, client)
    assert files_holding(server.folder, "person-77-")

    for path in ("models/{model_id}", "datasets/{candidates_id}", "datasets/{holdout_id}"):
        assert client.delete("/v1/" + path.format(**uploads)).status_code == 204
        assert client.get("/v1/" + path.format(**uploads)).status_code == 404

    assert files_holding(server.folder, "person-77-") == []
    assert not (server.data_dir / "files/uploads" / uploads["model_id"]).exists()
    assert server.report(audit_id, client) == report
    assert client.delete(f"/v1/audits/{audit_id}").status_code == 204
    assert list(server.data_dir.rglob(audit_id)) == []


def test_a_table_in_use_cannot_be_deleted(server, client, uploads, predictor):
    predictor.open.clear()
    audit_id = server.submit(predictor.request(uploads), client)
    eventually(lambda: predictor.calls)
    refusal(client.delete(f"/v1/datasets/{uploads['holdout_id']}"), 409, "in_use")
    predictor.open.set()
    assert server.ended(audit_id, client)["status"] == "succeeded"
