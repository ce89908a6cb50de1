"""Yeom et al. 2018, by simulation through whole audits and against known figures."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score
from sklearn.tree import DecisionTreeClassifier

import leakaudit
from leakaudit.core import theory

ROWS = 40_000


def gaussian_audit(sigma_s, sigma_d, adversaries, effect=0.0, **options):
    rng = np.random.default_rng(2018)

    def table(sigma):
        x, t = 10 * rng.normal(size=ROWS), rng.integers(2, size=ROWS)
        return pd.DataFrame({"x": x, "t": t, "y": x + effect * t + sigma * rng.normal(size=ROWS)})

    def model(rows):
        return rows["x"] + effect * rows["t"]

    return leakaudit.audit(
        model, table(sigma_s), table(sigma_d), "y", adversaries=adversaries, **options
    )


def assert_agrees(result, expected):
    half_width = (result.advantage.high - result.advantage.low) / 2
    assert half_width < 0.01
    assert result.advantage.value == pytest.approx(expected, abs=1.6 * half_width)
    assert result.predicted_advantage == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("ratio", "advantage"), [(1, 0), (1.5, 0.193580), (2, 0.322675), (5, 0.647115), (0.5, 0.322675)]
)
def test_theorem_3(ratio, advantage):
    assert theory.threshold_advantage(3, 3 * ratio) == pytest.approx(advantage, abs=1e-6)
    assert_agrees(gaussian_audit(1, ratio, ["threshold"]).membership[0], advantage)


def test_an_unknown_sigma_d():
    assert_agrees(gaussian_audit(1, 2, ["threshold_train_only"]).membership[0], 0.299765)


def test_a_model_with_no_training_error_gives_everything_away():
    report = gaussian_audit(0, 1, ["threshold", "threshold_train_only"])

    for result in report.membership:
        assert result.advantage.value == pytest.approx(1, abs=1e-4)
        assert result.predicted_advantage == 1


def test_theorem_2_with_a_capped_squared_error():
    def mean_capped_square(sigma, bound=4):
        z = math.sqrt(bound) / sigma
        inside = math.erf(z / math.sqrt(2))
        density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        return sigma**2 * (inside - 2 * z * density) + bound * (1 - inside)

    result = gaussian_audit(1, 2, ["bounded_loss"], loss_bound=4).membership[0]

    assert_agrees(result, (mean_capped_square(2) - mean_capped_square(1)) / 4)


def test_with_zero_one_loss_bounded_loss_is_the_accuracy_gap():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 4))
    y = (x[:, 0] + rng.normal(size=900) > 0).astype(int)
    tree = DecisionTreeClassifier(max_depth=6, random_state=0).fit(x[:500], y[:500])
    sides = (x[:500], y[:500]), (x[500:], y[500:])
    inside, outside = (accuracy_score(labels, tree.predict(rows)) for rows, labels in sides)

    report = leakaudit.audit(tree, *sides, adversaries=["bounded_loss"])

    assert report.membership[0].advantage.value == inside - outside


def test_theorem_5():
    even = theory.attribute_advantage(np.array([[0.0, 2]]), np.array([0]), np.full(2, 0.5), 1, 2)
    report = gaussian_audit(1, 2, ["general"], effect=2.0, sensitive=["t"])

    assert even == pytest.approx(0.149882, abs=1e-6)
    assert_agrees(report.attribute[0], 0.149882)
