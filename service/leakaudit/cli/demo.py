"""`leakaudit demo`: the real service audits an overfitted model of diabetes patients."""

import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from leakaudit.core.errors import AuditError

LABEL, SENSITIVE = "progression", "sex"
INTRODUCTION = (
    "A model of how diabetes progresses is fitted to half of scikit-learn's 442 patients, with "
    "nothing to stop it from memorising them. A leakaudit service is then started, and is sent the "
    "model, those patients (the candidates) and the other half (the holdout) over HTTP.\n"
)
EXPLANATION = (
    "\nAn adversary's advantage is how much more often it says 'member' of a patient who was in "
    "the training set than of one who was not: 0% is guessing, and 100% is certainty. Having been "
    "in this training set means having diabetes, so that alone is a leak.\n\n"
    "Audit a model of your own:\n"
    "  leakaudit audit model.joblib --candidates train.csv --holdout test.csv --label COLUMN"
)


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the report as .html, .md or .json.")
    ] = None,
) -> None:
    """Start the service, audit an overfitted model over HTTP, and explain the result."""
    key = secrets.token_urlsafe()
    with tempfile.TemporaryDirectory() as name, _service(Path(name), key) as process:
        from leakaudit.cli import commission, remote, terminal
        from leakaudit.report import files

        if out:
            files.check_suffix(out)
        terminal.console().print(INTRODUCTION)
        with terminal.progress_bar() as progress:
            model, candidates, holdout = _overfit(Path(name))
            job = commission.commission(
                model=model,
                tables=(candidates, holdout),
                fields={"label": LABEL, "sensitive": [SENSITIVE]},
            )
            service = remote.Service(_address(process), key, trust_env=False)
            report, _ = service.audit(job, progress)
    terminal.show_report(report)
    terminal.console().print(EXPLANATION)
    if out:
        files.save(report, out)


def _overfit(folder: Path) -> tuple[Path, Path, Path]:
    import skops.io
    from sklearn.datasets import load_diabetes
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import train_test_split

    patients = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": LABEL})
    members, others = train_test_split(patients, test_size=0.5, random_state=0)
    forest = RandomForestRegressor(30, random_state=0)
    forest.fit(members.drop(columns=LABEL), members[LABEL])
    # skops holds no pickle, so the demo also runs where a model cannot be confined.
    paths = folder / "model.skops", folder / "candidates.csv", folder / "holdout.csv"
    skops.io.dump(forest, paths[0])
    members.to_csv(paths[1], index=False)
    others.to_csv(paths[2], index=False)
    return paths


@contextmanager
def _service(folder: Path, key: str) -> Iterator["subprocess.Popen[str]"]:
    # The user's own settings could point it at their real database.
    clean = {name: value for name, value in os.environ.items() if not name.startswith("LEAKAUDIT_")}
    with subprocess.Popen(
        [sys.executable, "-Pm", "leakaudit", "serve", "--port=0", f"--data-dir={folder / 'data'}"],
        env=clean | {"LEAKAUDIT_API_KEY": key, "LEAKAUDIT_LOG_LEVEL": "error"},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def _address(process: "subprocess.Popen[str]") -> str:
    assert process.stdout is not None
    announcement = process.stdout.readline()
    if not announcement:
        raise AuditError("demo_failed", "The service did not start; its own message is above.")
    return announcement.split()[-1]
