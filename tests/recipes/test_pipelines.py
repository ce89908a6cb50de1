"""Runs the code blocks of docs/pipelines.md, as they stand, against a real service."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest
import yaml
from markdown_it import MarkdownIt

from tests.report.inputs import write_inputs
from tests.servers import running_service

ROOT = Path(__file__).parents[2]


def blocks(heading):
    text = (ROOT / "docs" / "pipelines.md").read_text(encoding="utf-8")
    section = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [token.content for token in MarkdownIt().parse(section) if token.type == "fence"]


def needs(*programs):
    missing = [name for name in programs if shutil.which(name) is None]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running_service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture
def shell(service, tmp_path):
    def run(script, **variables):
        env = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "LEAKAUDIT_URL": service.url,
            "LEAKAUDIT_API_KEY": service.key,
            **variables,
        }
        command = ["bash", "-ec", script]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


@pytest.fixture
def gate(shell, tmp_path):
    """Runs the CI step as GitHub Actions would, over the given audit.sh."""
    step, _ = yaml.safe_load(blocks("A gate in CI")[0])

    def run(script, signed_off="", **variables):
        (tmp_path / "audit.sh").write_text(script)
        return shell(
            step["run"], GITHUB_STEP_SUMMARY="summary.md", SIGNED_OFF_SHA256=signed_off, **variables
        )

    return run


@needs("curl", "jq")
@pytest.mark.parametrize(
    ("verdict", "status", "once_signed_off"),
    [("pass", 0, 0), ("fail", 1, 1), ("inconclusive", 3, 0)],
)
def test_the_gate_blocks_all_but_a_pass_or_a_signed_off_inconclusive(
    gate, service, tmp_path, verdict, status, once_signed_off
):
    digest = sha256(write_inputs(tmp_path, verdict) / "model.joblib")

    done = gate(*blocks("With curl"), signed_off="0" * 64)

    assert done.returncode == status, done.stderr
    assert done.stdout.startswith(f"{verdict}: ")
    assert (f"sign off {digest}" in done.stdout) == (status == 3)
    assert (tmp_path / "summary.md").read_text().startswith(f"## Privacy audit: {verdict}")
    _, keep = yaml.safe_load(blocks("A gate in CI")[0])
    kept = {path.name for path in tmp_path.glob(keep["with"]["path"])}
    assert (keep["if"], kept) == ("always()", {"report.json", "report.html", "report.md"})
    request = json.loads((tmp_path / "report.json").read_text())["provenance"]["request"]
    assert request["label"] == "income"
    stored = service.client.get("/v1/models").json()["items"]
    assert digest not in [model["sha256"] for model in stored]
    assert gate(f"exit {status}", signed_off=digest).returncode == once_signed_off


@needs("curl", "jq")
@pytest.mark.parametrize(
    ("variables", "misspelt", "said"),
    [
        ({"LEAKAUDIT_API_KEY": "wrong"}, "label", "key is unknown"),
        ({"LEAKAUDIT_URL": "http://["}, "label", "curl: (3)"),
        ({}, "lable", "lable"),
    ],
)
def test_an_error_blocks_the_release_and_says_why(gate, tmp_path, variables, misspelt, said):
    write_inputs(tmp_path, "fail")
    done = gate(blocks("With curl")[0].replace('"label"', f'"{misspelt}"'), **variables)
    assert done.returncode == 2
    assert said in done.stderr


@needs("jq")
def test_the_gate_works_with_no_service(gate, tmp_path):
    write_inputs(tmp_path, "inconclusive")
    done = gate(blocks("A gate in CI")[1])
    assert done.returncode == 3, done.stderr
    assert f"sign off {sha256(tmp_path / 'model.joblib')}" in done.stdout


def test_the_training_step_logs_the_report_and_stops_a_leaking_model(tmp_path, monkeypatch):
    monkeypatch.chdir(write_inputs(tmp_path, "fail"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    script = {name: pd.read_csv(f"{name}.csv") for name in ("train", "holdout")}
    script["model"] = joblib.load("model.joblib")

    with pytest.raises(SystemExit, match="Privacy audit: fail"):
        exec(*blocks("In a training script, with MLflow"), script)

    mlflow, report = script["mlflow"], script["report"]
    run = mlflow.last_active_run()
    assert run.data.tags["privacy.verdict"] == "fail"
    assert run.data.metrics["privacy.file.advantage"] == report.headlines[-1].advantage.value
    logged = f"{run.info.artifact_uri}/privacy/report"
    assert mlflow.artifacts.load_dict(f"{logged}.json")["reasons"] == report.reasons
    assert "<title>Fail" in mlflow.artifacts.load_text(f"{logged}.html")


@pytest.mark.parametrize(
    ("heading", "file", "command"),
    [
        pytest.param(
            "A Python client",
            "audit.py",
            "uv run --no-project --with httpx --with attrs audit.py",
            marks=needs("uv"),
        ),
        pytest.param(
            "A TypeScript client",
            "audit.mts",
            "npx tsc --noEmit --strict --skipLibCheck --target es2022 --module preserve audit.mts"
            " && npx tsx audit.mts",
            marks=needs("npm"),
        ),
    ],
    ids=["python", "typescript"],
)
def test_a_generated_client_completes_an_audit(shell, service, tmp_path, heading, file, command):
    model = write_inputs(tmp_path, "fail") / "model.joblib"
    with pytest.raises(UnicodeDecodeError):
        model.read_text(encoding="utf-8")
    shutil.copytree(ROOT / "openapi", tmp_path / "openapi")
    (tmp_path / "package.json").write_text("{}")
    generate, program = blocks(heading)
    generated = shell(generate)
    assert generated.returncode == 0, generated.stdout + generated.stderr
    (tmp_path / file).write_text(program)

    done = shell(command)

    assert done.returncode == 0, done.stdout + done.stderr
    verdict, advantage, digest = done.stdout.split()
    newest = service.client.get("/v1/audits").json()["items"][0]
    report = service.client.get(f"/v1/audits/{newest['id']}/report").json()
    assert (verdict, digest) == ("fail", sha256(model))
    assert float(advantage) == report["headlines"][-1]["advantage"]["value"]
