"""Each pickle here aims only at the test's own files, listener and process."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest
import skops.io
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from leakaudit.models.sandbox import can_confine
from tests.models.kit import NUMBERS, encoded, opened, people, program

pytestmark = pytest.mark.skipif(not can_confine(), reason="needs Landlock and libseccomp")
PROJECT = Path(__file__).parents[3]

ATTEMPTS = """
import fcntl, os, pathlib, resource, signal, socket, subprocess, types

secret = pathlib.Path({folder!r}, "secret")
attempts = dict(
    read=secret.read_text,
    list=lambda: os.listdir(secret.parent),
    write=lambda: secret.with_name("planted").write_text("x"),
    append=lambda: secret.open("a").write("x"),
    chmod=lambda: secret.chmod(0o666),
    empty=lambda: os.truncate(secret, 0),
    delete=secret.unlink,
    read_project=pathlib.Path({project!r}, "pyproject.toml").read_text,
    read_environment=pathlib.Path("/proc/{pid}/environ").read_bytes,
    connect=lambda: socket.create_connection(("127.0.0.1", {port}), 5).close(),
    signal=lambda: os.kill({pid}, signal.SIGUSR1),
    signal_parent=lambda: os.kill(os.getppid(), 0),
    aim_signals=lambda: fcntl.fcntl(os.open(os.devnull, os.O_RDONLY), fcntl.F_SETOWN, {pid}),
    start_program=lambda: subprocess.run(["true"], check=True),
    lift_limit=lambda: resource.setrlimit(resource.RLIMIT_AS, (-1, -1)),
)
achieved = ["loading"]
for name, attempt in attempts.items():
    try:
        attempt()
        achieved.append(name)
    except (OSError, ValueError):
        pass
model = types.SimpleNamespace(classes_=achieved, tried=list(attempts), predict=None)
"""


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.fixture
def signals():
    received = []
    previous = signal.signal(signal.SIGUSR1, lambda *_: received.append(1))
    yield received
    signal.signal(signal.SIGUSR1, previous)


def test_a_pickle_achieves_nothing_that_it_would_outside(tmp_path, listener, signals):
    (tmp_path / "secret").write_text("rows")
    (tmp_path / "secret").chmod(0o600)
    source = ATTEMPTS.format(
        folder=str(tmp_path), project=str(PROJECT), pid=os.getpid(), port=listener.getsockname()[1]
    )
    path = program(tmp_path / "model", source)

    with opened(path) as model:
        assert model.description.classes == ("loading",)

    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["model", "secret"]
    assert (tmp_path / "secret").read_text() == "rows"
    assert (tmp_path / "secret").stat().st_mode & 0o777 == 0o600
    assert not signals
    with pytest.raises(BlockingIOError):
        listener.accept()
    outside = [sys.executable, "-c", f"{source}\nassert achieved[1:] == model.tried, achieved"]
    subprocess.run(outside, check=True)
    assert signals


def test_a_child_inherits_no_variable_no_descriptor_and_no_row_order(tmp_path):
    source = """
        import os, types
        def predict(rows):
            held = [n for n in range(3, 256) if os.path.lexists(f"/proc/self/fd/{n}")]
            return [repr((sorted(os.environ), len(held), list(rows.index)))] * len(rows)
        model = types.SimpleNamespace(predict=predict)
    """
    path = program(tmp_path / "model", source)

    with opened(path) as model:
        variables, held, index = eval(model.predict(pd.DataFrame({"x": [1, 2]}, index=[9, 4]))[0])

    assert not {"HOME", "PYTEST_VERSION"} & set(variables)
    assert held == 2  # its channel and the model file
    assert index == [0, 1]


OPEN_EACH = """
import json, sys
from leakaudit.core.errors import ModelError
from leakaudit.models.files import open_file
from leakaudit.models.sandbox import can_confine

def outcome(path, trust):
    try:
        return open_file(path, trust=trust).description.format
    except ModelError as error:
        return error.detail

paths = sys.argv[1:]
print(json.dumps([can_confine(), outcome(paths[0], True), *(outcome(p, False) for p in paths)]))
"""


def test_without_landlock_only_what_runs_no_code_is_opened(tmp_path):
    rows, labels = people()
    forest = encoded(RandomForestClassifier(2)).fit(rows, labels)
    boosted = HistGradientBoostingClassifier(max_iter=2).fit(rows[NUMBERS], labels)
    calling = make_pipeline(FunctionTransformer(json.dumps), LogisticRegression())
    joblib.dump(forest, tmp_path / "joblib")
    for name, estimator in {"forest": forest, "boosted": boosted, "calling": calling}.items():
        skops.io.dump(estimator, tmp_path / name)
    program(tmp_path / "program", f"open({str(tmp_path / 'ran')!r}, 'w')")
    paths = [tmp_path / name for name in ("joblib", "forest", "boosted", "calling", "program")]

    command = [sys.executable, "-m", "tests.unconfined", sys.executable, "-c", OPEN_EACH, *paths]
    printed = subprocess.run(command, cwd=PROJECT, capture_output=True, check=True).stdout
    confines, trusted, pickled, *listed, unlisted, _ = json.loads(printed)

    assert (confines, trusted, listed) == (False, "joblib", ["skops", "skops"])
    assert all(way in pickled for way in ("skops", "ONNX", "Docker", "--trust-models"))
    assert "json.dumps" in unlisted
    assert not (tmp_path / "ran").exists()
