"""Runs the code blocks of the README and of the pages on usage and extending, as they stand."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import pytest
from markdown_it import MarkdownIt
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import leakaudit
from benchmarks.common import pipeline_for
from leakaudit.engine.report import Report
from tests.engine.cases import by_name, fitted, people
from tests.servers import running_service

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    tokens = MarkdownIt().parse((ROOT / page).read_text(encoding="utf-8"))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


@pytest.fixture
def adult(public_table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def prepare(estimator, rows):
        table = public_table("adult").sample(frac=1, random_state=0)
        train, test = table[:rows], table[rows : 2 * rows]
        model = pipeline_for(train, "income", estimator)
        joblib.dump(model, "model.joblib")
        train.to_csv("train.csv", index=False)
        test.to_csv("test.csv", index=False)
        return {"model": model, "train": train, "test": test}

    return prepare


def shell(script, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, **variables}
    return subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True)


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="needs curl and jq")
def test_through_curl_a_forest_fails_and_a_logistic_regression_passes(adult, tmp_path):
    verdicts = []
    with running_service(tmp_path / "service") as service:
        script = blocks("README.md", "bash")[1].replace("http://127.0.0.1:8000", service.url)
        for estimator, rows in (
            (RandomForestClassifier(random_state=0), 5000),
            (LogisticRegression(max_iter=1000), 20_000),
        ):
            adult(estimator, rows)
            verdicts.append(json.loads(shell(script, LEAKAUDIT_API_KEY=service.key).stdout))

    assert [each["verdict"] for each in verdicts] == ["fail", "pass"], verdicts


def test_the_readmes_command_and_python(adult, capsys):
    exec(*blocks("README.md", "python"), adult(RandomForestClassifier(20, random_state=0), 600))

    assert capsys.readouterr().out.startswith("fail Someone")
    assert shell(blocks("README.md", "bash")[0]).returncode == 1
    assert Path("report.html").exists()


def test_the_python_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}

    exec(*blocks("docs/usage.md", "python"), names)

    assert names["report"].verdict == "fail"
    assert len(names["exposed"]) == names["report"].exposure.count > 0


def test_the_example_adversary_and_format_each_take_one_file_and_one_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = shutil.copytree(leakaudit.__path__[0], tmp_path / "leakaudit")
    places = {
        "core/adversaries/entropy.py": "core/registry.py",
        "models/formats/weights.py": "models/formats/__init__.py",
    }
    for (module, registry), code in zip(
        places.items(), blocks("docs/extending.md", "python"), strict=True
    ):
        (package / module).write_text(code)
        listing = (package / registry).read_text()
        line = f'_MODULES = (\n    "{Path(module).stem}",'
        (package / registry).write_text(listing.replace("_MODULES = (", line))
    Path("weights.txt").write_text("linear 2 -1 0 1")
    joblib.dump(fitted(LogisticRegression(), people(300, 3)), "classifier.joblib")
    for name, seed in (("train", 1), ("test", 2)):
        table = people(300, seed)
        table.to_csv(f"{name}.csv", index=False)
        table.assign(y=2 * table.a - table.b + table.smoker + 0.5).to_csv(f"{name}.tsv", sep="\t")

    def audited(model, suffix):
        tables = f"--candidates train.{suffix} --holdout test.{suffix} --label y"
        done = shell(f"python -m leakaudit audit {model} {tables} --set references=0 --out r.json")
        assert done.returncode == 3, done.stderr
        return Report.model_validate_json(Path("r.json").read_bytes())

    entropy = by_name(audited("classifier.joblib", "csv").membership)["entropy"]
    regressor = audited("weights.txt", "tsv")

    assert entropy.auc.value == pytest.approx(0.5, abs=0.08)
    assert regressor.plan.model_format == "weights"
    assert regressor.generalization.sigma_d == pytest.approx(0.5)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{target}#{anchor}"
