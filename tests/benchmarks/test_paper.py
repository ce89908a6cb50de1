"""The paper's protocol, against figures from an independent implementation of it."""

import pytest

from benchmarks import paper_overfitting


@pytest.mark.parametrize(
    ("alpha", "ratio", "threshold", "train_only"),
    [(5, 5.09, 0.674, 0.615), (100, 1.52, 0.118, 0.125)],
)
def test_eyedata(public_table, alpha, ratio, threshold, train_only):
    found = paper_overfitting.eyedata(public_table("eyedata"), alpha).run(splits=100, audits=0)
    assert found["r"] == pytest.approx(ratio, abs=0.02)
    assert found["protocol", "threshold"] == pytest.approx(threshold, abs=0.02)
    assert found["protocol", "threshold_train_only"] == pytest.approx(train_only, abs=0.02)


def test_iwpc_by_the_protocol_and_by_an_audit(public_table):
    found = paper_overfitting.iwpc(public_table("iwpc"), depth=15).run(splits=30, audits=2)
    for name, expected in {
        "threshold": 0.389,
        "threshold_train_only": 0.447,
        "general, vkorc1": 0.301,
        "general, cyp2c9": 0.184,
        "multi_query_reduction, vkorc1": 0.360,
        "multi_query_reduction, cyp2c9": 0.384,
    }.items():
        assert found["protocol", name] == pytest.approx(expected, abs=0.02)
        assert found["audit", name] == pytest.approx(expected, abs=0.04)
