import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakaudit.engine.report import RocCurve
from leakaudit.report import charts


@given(st.lists(st.floats(-1, 1), min_size=1))
def test_rate_axis_holds_every_rate(rates):
    assert charts.rate_axis(rates).ticks[-1] >= max(rates)


@given(st.integers(1, 10**7), st.floats(1e-7, 0.99))
def test_log_axis_reaches_past_the_policy(holdout, at_fpr):
    assert 0 < charts.log_axis(holdout, at_fpr).at(at_fpr) <= 100


def test_tied_scores_are_drawn_as_a_straight_line_would_look_on_log_axes():
    axis = charts.log_axis(1000, 0.01)
    text = charts.roc_points(RocCurve(fpr=[0, 0, 1], tpr=[0, 0.02, 1]), axis)
    x, y = np.array([point.split(",") for point in text.split()], float).T
    fpr, tpr = 10 ** (3 * x / 100 - 3), 10 ** (-3 * y / 100)
    assert (fpr[0], fpr[-1]) == pytest.approx((0.001, 1))
    assert tpr == pytest.approx(0.02 + 0.98 * fpr, rel=0.01)
