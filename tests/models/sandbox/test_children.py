import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from leakaudit.core.errors import Cancelled, LimitError, ModelError
from leakaudit.core.limits import Limits
from leakaudit.models.live import open_live
from leakaudit.models.sandbox import can_confine
from tests.models.kit import NUMBERS, codes, encoded, halves, opened, people, program

pytestmark = pytest.mark.skipif(not can_confine(), reason="needs Landlock and libseccomp")

ONE_ROW = pd.DataFrame({"x": [0]})
TELLS_IDS = """
    import os, time
    def model(rows):
        while rows.x[0]:
            time.sleep(0.01)
        return [[os.getpid(), os.getppid()]]
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_for_end(*pids):
    deadline = time.monotonic() + 60
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline, "still running"
        time.sleep(0.01)


@pytest.mark.parametrize("when", ["loading", "predicting"])
@pytest.mark.parametrize(
    ("deed", "error", "complaint"),
    [
        ("any(iter(int, 1))", LimitError, "max_call_seconds"),
        ("[bytearray(2**24) for _ in range(2**10)]", LimitError, "max_memory_bytes"),
        ("ctypes.string_at(0)", ModelError, r"ended 3 times.*SIGSEGV"),
        ("os.abort()", ModelError, "SIGABRT"),
        ("os._exit(7)", ModelError, "exit status 7"),
        ("1 / 0", ModelError, "ZeroDivisionError"),
    ],
)
def test_a_model_that_misbehaves_fails_alone(tmp_path, when, deed, error, complaint):
    body = deed if when == "loading" else f"model = lambda rows: {deed}"
    path = program(tmp_path / "bad", f"import ctypes, os\n{body}")
    limits = Limits(max_call_seconds=0.5 if "iter" in deed else 60, max_memory_bytes=2**26)

    with opened(path, limits=limits) as model, pytest.raises(error, match=complaint):
        model.predict(ONE_ROW)

    with opened(program(tmp_path / "good", "model = lambda rows: rows.x + 1")) as model:
        assert list(model.predict(ONE_ROW)) == [1]


@pytest.mark.parametrize("victim", ["child", "server"])
def test_a_process_killed_from_outside_is_replaced(tmp_path, victim):
    with opened(program(tmp_path / "model", TELLS_IDS)) as model:
        ((child, server),) = model.predict(ONE_ROW)
        os.kill(child if victim == "child" else server, signal.SIGKILL)
        wait_for_end(child)

        ((new_child, new_server),) = model.predict(ONE_ROW)

    assert new_child != child
    assert (new_server != server) == (victim == "server")


def test_closing_ends_calls_in_flight_and_their_children(tmp_path):
    with ThreadPoolExecutor(2) as threads, opened(program(tmp_path / "model", TELLS_IDS)) as model:
        ((child, _),) = model.predict(ONE_ROW)
        endless = [threads.submit(model.predict, ONE_ROW + 1) for _ in range(2)]
        time.sleep(0.1)

        model.close()

        assert all(isinstance(call.exception(60), Cancelled) for call in endless)
    wait_for_end(child)


def test_closing_ends_a_file_that_never_finishes_loading(tmp_path):
    path = program(tmp_path / "model", "import time; time.sleep(999)")
    with ThreadPoolExecutor(1) as threads, opened(path) as model:
        loading = threads.submit(lambda: model.description)
        time.sleep(0.1)
        model.close()
        assert isinstance(loading.exception(60), Cancelled)


OWNER = """
import sys
from leakaudit.models.sandbox import warm
warm()
assert "pandas" not in sys.modules and "numpy" not in sys.modules
import pandas as pd
from leakaudit.models.files import open_file
model = open_file(sys.argv[1])
ids = model.predict(pd.DataFrame({"x": [0]}))[0]
assert "sklearn" not in sys.modules
print(*ids, flush=True)
model.predict(pd.DataFrame({"x": [1]}))
"""


def test_the_server_and_its_children_die_with_their_owner(tmp_path):
    command = [sys.executable, "-c", OWNER, program(tmp_path / "model", TELLS_IDS)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as owner:
        try:
            child, server = map(int, owner.stdout.readline().split())
            assert is_running(child)
        finally:
            owner.kill()
    wait_for_end(child, server)


def test_a_child_keeps_its_owners_choice_of_kernels(tmp_path):
    source = "import os; model = lambda rows: [os.environ['OPENBLAS_CORETYPE']]"
    owner = (
        "import sys, pandas; from leakaudit.models.files import open_file; "
        "print(*open_file(sys.argv[1]).predict(pandas.DataFrame({'x': [0]})))"
    )
    command = [sys.executable, "-c", owner, program(tmp_path / "model", source)]

    told = subprocess.check_output(command, env=os.environ | {"OPENBLAS_CORETYPE": "Nehalem"})

    assert told.split() == [b"Nehalem"]


def test_predictions_are_the_same_bits_on_any_number_of_cores(tmp_path):
    rows, labels = people(40_001)
    estimator = encoded(LogisticRegression()).fit(rows[:300], labels[:300])
    joblib.dump(estimator, tmp_path / "model")

    for cores in (1, 3):
        with opened(tmp_path / "model", cores=cores) as model:
            np.testing.assert_array_equal(model.predict(rows), open_live(estimator).predict(rows))


def test_concurrent_calls_on_two_tables_get_their_own_answers(tmp_path):
    tables = [people(seed=seed) for seed in (0, 1)]
    estimator = encoded(LogisticRegression()).fit(*tables[0])
    joblib.dump(estimator, tmp_path / "model")

    def retrain(model, turn):
        rows, labels = tables[turn // 3 % 2]
        return model.retrain(rows, codes(labels), np.roll(halves(300), turn), turn)

    with opened(tmp_path / "model", cores=2) as model, ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(retrain, [model] * 9, range(9)))

    np.testing.assert_array_equal(answers, [retrain(open_live(estimator), n) for n in range(9)])


def test_a_files_contents_are_read_as_a_live_objects_are(tmp_path):
    rows, labels = people()
    rows = rows[NUMBERS]
    linear, neighbours = (
        m.fit(rows, labels) for m in (LogisticRegression(), KNeighborsClassifier())
    )
    joblib.dump(linear, tmp_path / "linear")
    joblib.dump(neighbours, tmp_path / "neighbours")

    with opened(tmp_path / "linear") as model:
        sent = model.equations(rows, codes(labels)).to_arrays()
        np.testing.assert_equal(sent, open_live(linear).equations(rows, codes(labels)).to_arrays())
        slopes = model.slopes(rows, ["hours"])
        assert slopes[1, 0] - slopes[0, 0] == pytest.approx(linear.coef_[0, 1])
    with opened(tmp_path / "neighbours") as model:
        closeness = model.stored_rows(pd.concat([rows, rows + 0.005])).evidence
        assert closeness[:300].min() > closeness[300:].max()


@pytest.mark.parametrize(
    ("source", "error", "complaint"),
    [
        ("model = lambda rows: [[0.0] * 11]", LimitError, "max_classes"),
        ("model = lambda rows: [[0.0] * 10**6]", ModelError, "more data"),
        ("model = lambda rows: [1j]", ModelError, "neither numbers nor text"),
    ],
)
def test_an_answer_out_of_all_proportion_is_refused(tmp_path, source, error, complaint):
    path = program(tmp_path / "model", source)
    with (
        opened(path, limits=Limits(max_classes=10)) as model,
        pytest.raises(error, match=complaint),
    ):
        model.predict(ONE_ROW)
