import os

# On busy cores, OpenMP's spinning threads make every fit many times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("LEAKAUDIT_TEST_DATA")
    if not folder:
        pytest.skip("set LEAKAUDIT_TEST_DATA to the folder of public tables")
    return Path(folder)


@pytest.fixture(scope="session")
def public_table(data_dir):
    read = cache(lambda name: pd.read_csv(data_dir / f"{name}.csv.gz"))
    return lambda name: read(name).copy()


def pytest_sessionfinish(session):
    """CI supplies everything that a test may need, so a skip there is a fault."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("LEAKAUDIT_TEST_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
