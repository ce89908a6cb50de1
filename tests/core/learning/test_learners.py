"""The parts that `learned` is made of."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import Ridge

from leakaudit.core.learning.neighbours import Neighbours, _Leaves, _Trend
from leakaudit.core.learning.network import Network
from tests.core.references.cases import FOREST, audited, with_references


def test_the_network_recovers_known_log_odds():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(40_000, 3)).astype(np.float32)
    truth = features[:, 0] * features[:, 1] + features[:, 2]
    network = Network(features, rng.random(len(truth)) < expit(truth), rng)

    assert np.abs(expit(network.log_odds(features)) - expit(truth)).mean() < 0.035


def test_leaf_averages_equal_a_plain_count():
    rng = np.random.default_rng(0)
    leaves, labels = rng.integers(4, size=(30, 3)), rng.integers(3, size=30)
    values = rng.normal(size=(30, 2))
    together = (leaves[:, None] == leaves) & ~np.eye(30, dtype=bool)[..., None]
    weights = (together / together.sum(axis=1, keepdims=True)).mean(axis=2)
    alike = labels[:, None] == labels

    same, other = _Leaves(leaves, labels).average(values)
    np.testing.assert_allclose(same, (weights * alike) @ values, atol=1e-6)
    np.testing.assert_allclose(other, (weights * ~alike) @ values, atol=1e-6)


def test_the_trend_is_ridge_regression_without_the_row():
    rng = np.random.default_rng(0)
    rows, values = rng.normal(size=(40, 3)), rng.normal(size=(40, 1))
    design = np.column_stack([rows - rows.mean(axis=0), np.full(40, 10)])
    expected = (
        Ridge(alpha=4, fit_intercept=False).fit(design[1:], values[1:, 0]).predict(design[:1])
    )

    predicted = _Trend(rows, np.zeros(40, int)).predict(values)
    assert predicted[0, 0] == pytest.approx(expected[0], abs=1e-5)


def test_a_row_moves_its_neighbours_averages_but_not_its_own():
    neighbours = Neighbours(with_references(audited(FOREST, 300, references=2)[0]))
    spike = np.eye(300, 1, dtype=np.float32)
    averages = neighbours.average(spike)

    np.testing.assert_allclose(averages[:, 0], 0, atol=1e-6)
    assert averages[:4].sum() == pytest.approx(2, abs=1e-5)  # one in all, at each of two scales
