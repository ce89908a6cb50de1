import subprocess
import sys
from pathlib import Path

import pytest

UNCONFINED = pytest.param(
    ["tests.unconfined", sys.executable, "-m"],
    marks=pytest.mark.skipif(sys.platform != "linux", reason="no other system confines a model"),
    id="where no model can be confined",
)


@pytest.mark.parametrize("wrapper", [[], UNCONFINED])
def test_the_demo_explains_a_failed_audit_and_exits_0(wrapper):
    done = subprocess.run(
        [sys.executable, "-m", *wrapper, "leakaudit", "demo"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert "FAIL" in done.stdout
    assert "threshold" in done.stdout
    assert "advantage is how much more often" in done.stdout
