import json
import subprocess
import sys
from pathlib import Path

from leakaudit.api.spec import spec_text
from tests.samples import QUICK

SPEC = Path(__file__).parents[2] / "openapi" / "openapi.json"
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
    "ignored_auth",
]


def test_the_committed_spec_is_current():
    stale = "run `make openapi`"
    assert json.loads(SPEC.read_text()) == json.loads(spec_text()), stale


def test_the_spec_suits_generators():
    spec = json.loads(spec_text())
    operations = [(path, each) for path, item in spec["paths"].items() for each in item.values()]
    assert len({each["operationId"] for _, each in operations}) == len(operations)
    assert all(name.isidentifier() and "_" not in name for name in spec["components"]["schemas"])
    assert spec["components"]["schemas"]["FileUpload"]["properties"]["file"]["format"] == "binary"
    for path, operation in operations:
        assert ("security" in operation) == path.startswith("/v1")
        for status, reply in operation["responses"].items():
            assert int(status) < 400 or list(reply["content"]) == ["application/problem+json"]


def test_schemathesis_finds_no_departure_from_the_spec(server, projects, client, uploads, tmp_path):
    projects.allow_endpoints(client.project, [])
    audit_id = server.submit(uploads | QUICK, client)
    server.report(audit_id, client)
    # Real ids, so that it sees full replies too. No host is allowed, so no endpoint is called.
    ids = {"audit_id": audit_id, "model_id": uploads["model_id"]}
    ids |= {"dataset_id": uploads["holdout_id"]}
    parameters = ", ".join(f'{name} = "{value}"' for name, value in ids.items())
    config = f'[[operations]]\ninclude-method = "GET"\nparameters = {{ {parameters} }}\n'
    (tmp_path / "schemathesis.toml").write_text(config)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
        *("--header", f"Authorization: {client.headers['Authorization']}"),
        *("--checks", ",".join(CHECKS), "--phases", "examples,coverage,fuzzing"),
        *("--max-examples", "10", "--seed", "0", "--suppress-health-check", "all"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
