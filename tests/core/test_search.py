import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier

from leakaudit.core import signals
from leakaudit.core.model import Column, Description, Inputs
from leakaudit.core.search import space as search_space
from leakaudit.core.search.ball import Ball
from leakaudit.core.search.slopes import estimate_slopes
from leakaudit.core.search.space import space_of
from leakaudit.core.search.worst import worst_answers
from leakaudit.core.tactics import Robustness
from tests.evidence import evidence_of

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "job": pd.Categorical(RNG.choice(["cook", "nurse"], 200)),
        "weight": np.where(RNG.random(200) < 0.1, np.nan, RNG.normal(70, 9, 200)),
        "age": RNG.integers(18, 90, 200).astype(np.uint8),
        "gene": RNG.choice([11, 13, 22], 200),
        "visits": pd.array(RNG.choice([0, 1, 2, None], 200), "Int64"),
        "smoker": RNG.random(200) < 0.3,
        "ward": RNG.integers(5, size=200),
    }
)
MOVING = ["weight", "age", "gene", "visits"]


def evidence_for(rows, model=None, labels=None):
    labels = np.arange(len(rows)) % 2 if labels is None else labels
    evidence = evidence_of((model or DummyClassifier()).fit(rows, labels), rows, labels, labels > 0)
    inputs = Inputs(columns={"ward": Column(kind="number", categories=range(5))})
    evidence.model.description = Description(format="test", access="file", inputs=inputs)
    return evidence


@pytest.mark.parametrize("units", ["raw", "standardized"])
@pytest.mark.parametrize(("norm", "order"), [("linf", np.inf), ("l2", 2)])
@given(radius=st.floats(0.01, 30), seed=st.integers(0, 100))
def test_every_point_is_valid_and_within_the_radius(norm, order, units, radius, seed):
    space = space_of(evidence_for(ROWS))
    ball = Ball(space, Robustness(radius=radius, norm=norm, units=units), space.numbers(ROWS))
    directions = np.random.default_rng(seed).normal(size=(200, 4))
    moved = space.place(ROWS, ball.along(np.arange(200), directions))

    pd.testing.assert_frame_equal(moved.drop(columns=MOVING), ROWS.drop(columns=MOVING))
    pd.testing.assert_series_equal(moved.dtypes, ROWS.dtypes)
    pd.testing.assert_frame_equal(moved.isna(), ROWS.isna())
    assert set(moved.gene) <= {11, 13, 22}
    before, after = ROWS[MOVING].astype(float), moved[MOVING].astype(float)
    assert not ((after < before.min()) | (after > before.max())).any(axis=None)
    moves = (after - before).fillna(0) / (before.std(ddof=0) if units == "standardized" else 1)
    assert np.linalg.norm(moves, order, axis=1).max() <= radius * (1 + 1e-6)


def test_the_furthest_point_under_l2_is_the_optimum_within_the_columns_ranges():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(rng.random((20, 5)), columns=list("abcde"))
    space, slopes = space_of(evidence_for(rows)), rng.normal(size=(20, 5))
    ball = Ball(space, Robustness(radius=0.7, norm="l2"), space.numbers(rows))
    points = ball.furthest(np.arange(20), slopes, precise=True)
    for centre, slope, point in zip(ball.centres, slopes, points, strict=True):
        best = minimize(
            lambda x, slope=slope: -slope @ x,
            centre,
            bounds=np.column_stack([space.low, space.high]),
            constraints={"type": "ineq", "fun": lambda x, c=centre: 0.49 - np.sum((x - c) ** 2)},
        )
        assert slope @ point == pytest.approx(-best.fun, abs=1e-4)


@pytest.mark.parametrize("hard", [False, True])
def test_on_a_forest_the_search_finds_nearly_all_that_trying_every_point_does(hard, monkeypatch):
    monkeypatch.setattr(search_space, "BATCH_CELLS", 1000)
    rng = np.random.default_rng(2)
    rows = pd.DataFrame(rng.integers(20, size=(300, 4)), columns=list("abcd"))
    labels = ((rows.a > 9) ^ (rows.b + rows.c + rng.normal(0, 2, 300) > 19)).to_numpy(int)
    forest = RandomForestClassifier(8, random_state=0).fit(rows, labels)
    evidence = evidence_of(forest, rows, labels, labels > 0, hard=hard)
    limit = Robustness(radius=1)
    worst, _ = worst_answers(evidence, limit, estimate_slopes(evidence, limit), exact=False)

    moves = np.array(list(itertools.product([-1, 0, 1], repeat=4)))
    flips = np.any([forest.predict((rows + move).clip(0, 19)) != labels for move in moves], axis=0)
    found = ~signals.correct(worst, labels)
    assert not (found & ~flips).any()
    assert found.sum() >= 0.93 * flips.sum() > 50
