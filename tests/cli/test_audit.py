import json
import os
import subprocess
import sys

import joblib
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from tests.engine.cases import fitted, people, true_model
from tests.servers import running_service

TABLES = ["--candidates", "candidates.csv", "--holdout", "holdout.csv", "--label", "y"]
QUICK = ["--adversary", "threshold"]
HOSTILE = "[bold]\x1b[2J"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for seed, name in enumerate(["candidates", "holdout"]):
        table = people(2000, seed).rename(columns={"c": HOSTILE})
        table.assign(p=true_model).to_csv(folder / f"{name}.csv", index=False)
        if name == "candidates":
            joblib.dump(fitted(DecisionTreeClassifier(), table), folder / "leaky.joblib")
            joblib.dump(fitted(LogisticRegression(), table), folder / "clean.joblib")
    return folder


@pytest.fixture
def audit(folder):
    def run(*arguments, **env):
        command = [sys.executable, "-m", "leakaudit", "audit", *TABLES, *map(str, arguments)]
        return subprocess.run(
            command, cwd=folder, env=os.environ | env, capture_output=True, text=True
        )

    return run


def test_a_fail_exits_1_and_saves_every_form(audit, tmp_path):
    outputs = [f"--out={tmp_path / 'report'}.{kind}" for kind in ("json", "html", "md", "csv")]
    done = audit("leaky.joblib", "--sensitive", HOSTILE, *outputs)

    assert done.returncode == 1, done.stderr
    assert done.stdout.startswith("FAIL")
    assert "[bold]" in done.stdout
    assert "\x1b" not in done.stdout
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == "fail"
    assert "<html" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "report.md").stat().st_size
    assert len(pd.read_csv(tmp_path / "report.csv")) == 4000


def test_a_pass_exits_0(audit):
    done = audit("clean.joblib", "--release", "scores")

    assert (done.returncode, done.stdout[:4]) == (0, "PASS"), done.stdout + done.stderr


def test_options_go_over_the_request_file_and_inconclusive_exits_3(audit, tmp_path):
    request, out = tmp_path / "request.json", tmp_path / "report.json"
    request.write_text('\ufeff{"seed": 7, "policy": {"max_advantage": 0.5, "max_tpr": 0.2}}')

    done = audit(
        "--prediction=p",
        *QUICK,
        "--request",
        request,
        "--set=policy.at_fpr=0.02",
        "--max-advantage=0.03",
        "--out",
        out,
    )

    assert done.returncode == 3, done.stderr
    report = json.loads(out.read_text())
    assert (report["policy"]["max_advantage"], report["policy"]["max_tpr"]) == (0.03, 0.2)
    assert (report["provenance"]["seed"], report["policy"]["at_fpr"]) == (7, 0.02)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["clean.joblib", "--label", "outcome"], "outcome"),
        (["absent.joblib"], "absent.joblib"),
        (["--prediction=p", "--release", "weights"], "release"),
        (["--prediction=p", "--out", "holdout.csv"], "overwrite"),
        (["--prediction=p", "--out", "report.pdf"], ".html"),
        (["http://127.0.0.1:1/", "--header-env", "Authorization=hunter2"], "environment variable"),
    ],
)
def test_an_error_exits_2_and_names_its_cause(audit, arguments, cause):
    done = audit(*arguments)

    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert "hunter2" not in done.stderr


def test_a_dry_run_shows_the_plan(audit):
    done = audit("leaky.joblib", "--dry-run", "--sensitive", "smoker")
    facts = dict(line.split(maxsplit=1) for line in done.stdout.splitlines()[:7])

    assert done.returncode == 0
    assert facts["Ignored"].strip() == "p"
    assert "8,000 rows" in done.stdout


def test_a_service_gives_the_same_figures_and_keeps_no_upload(audit, tmp_path):
    here, there = tmp_path / "here.json", tmp_path / "there.json"
    audit("leaky.joblib", "--out", here)
    with running_service(tmp_path / "service") as service:
        remote = "leaky.joblib", "--server", service.url
        refused = audit(*remote, LEAKAUDIT_API_KEY="not-the-key")
        done = audit(*remote, "--out", there, LEAKAUDIT_API_KEY=service.key)
        left = service.client.get("/v1/datasets").json()["items"]

    assert (refused.returncode, done.returncode) == (2, 1), done.stderr
    assert left == []
    local, served = (json.loads(path.read_text()) for path in (here, there))
    assert served["membership"] == local["membership"]
    assert served["provenance"]["model"] == local["provenance"]["model"]


def test_help_imports_no_heavy_library():
    code = "import sys, leakaudit.cli; print({'numpy', 'pydantic', 'httpx'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
