"""Estimates a model's slopes from its answers alone, so that a search knows where to start."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from leakaudit.core.arrays import Floats, Ints
from leakaudit.core.evidence import Evidence
from leakaudit.core.pool import encode
from leakaudit.core.search.ball import Ball
from leakaudit.core.search.space import space_of
from leakaudit.core.tactics import Robustness

MAX_CELLS = 2**22
BISECTIONS = 6
FITTING_STEPS = 200
PENALTY = 1e-4


def estimate_slopes(evidence: Evidence, limit: Robustness) -> Floats:
    """As `Model.slopes`, for the linear model that behaves most like this one."""
    space, rng = space_of(evidence), evidence.rng("slopes")
    count = min(3000 + 8 * len(space.names), MAX_CELLS // evidence.pool.rows.shape[1])
    sample = np.arange(count) % len(evidence.pool)
    rows = evidence.pool.rows.iloc[sample]
    ball = Ball(space, limit, space.numbers(rows))
    points = ball.furthest(np.arange(count), rng.standard_normal(ball.centres.shape))
    answers = evidence.model.predict(space.place(rows, points))
    if evidence.hard:
        return _from_labels(evidence, rows, points, answers.argmax(axis=1), rng)
    return _from_scores(points - ball.centres, evidence.predictions[sample], answers)


def _from_scores(moves: Floats, before: Floats, after: Floats) -> Floats:
    """Regress the change in the answers on random moves."""
    from sklearn.linear_model import ridge_regression

    if before.ndim == 2:
        floor = before[before > 0].min() / 2
        before, after = np.log(np.maximum(before, floor)), np.log(np.maximum(after, floor))
    moves = np.nan_to_num(moves)
    sizes = np.linalg.norm(moves, axis=0)
    sizes[sizes == 0] = 1
    slopes = ridge_regression(moves / sizes, after - before, 1e-6, solver="cholesky")
    return np.asarray(np.atleast_2d(slopes) / sizes)


def _from_labels(
    evidence: Evidence, rows: pd.DataFrame, points: Floats, said: Ints, rng: np.random.Generator
) -> Floats:
    """Bisect towards the model's boundary, and fit logistic regression to both sides of it."""
    space = space_of(evidence)

    def ask(numbers: Floats) -> Ints:
        return np.asarray(evidence.model.predict(space.place(rows, numbers)).argmax(axis=1))

    near, far = points, points[_disagreeing(said, rng)]
    far = np.where(np.isnan(near) | np.isnan(far), near, far)
    for _ in range(BISECTIONS):
        middle = space.nearest((near + far) / 2)
        same = (ask(middle) == said)[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    answers = np.concatenate([said, said, ask(far)])

    moved = np.nan_to_num((np.concatenate([points, near, far]) - space.mean) / space.spread)
    fixed = np.tile(_indicators(rows.drop(columns=space.names)), (3, 1))
    weights = _logistic(evidence, np.column_stack([moved, fixed]).astype(np.float32), answers)
    return np.asarray(weights[:, : len(space.names)] / space.spread)


def _logistic(evidence: Evidence, features: Floats, answers: Ints) -> Floats:
    """Weights for each class. Only their direction matters, so it stops before they converge."""
    from scipy.optimize import minimize

    shape = evidence.predictions.shape[1], features.shape[1]
    chosen = answers[:, None] == np.arange(shape[0])

    def objective(flat: Floats) -> tuple[float, Floats]:
        evidence.proceed()
        logs = log_softmax(features @ flat.reshape(shape).T.astype(np.float32), axis=1)
        gradient = ((np.exp(logs) - chosen).T @ features).ravel()
        return PENALTY * flat @ flat / 2 - logs[chosen].sum(dtype=float), gradient + PENALTY * flat

    start, options = np.zeros(shape).ravel(), {"maxiter": FITTING_STEPS}
    return np.reshape(
        minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x, shape
    )


def _disagreeing(said: Ints, rng: np.random.Generator) -> Ints:
    """For each row, a random one with another answer, where there is any."""
    order = np.argsort(said, kind="stable")
    counts = np.bincount(said)
    offsets = rng.integers(np.maximum(len(said) - counts[said], 1))
    return np.asarray(order[(np.cumsum(counts)[said] + offsets) % len(said)])


def _indicators(rows: pd.DataFrame) -> Floats:
    """The columns that do not move, one-hot, beside a constant."""
    from sklearn.preprocessing import OneHotEncoder

    codes = np.column_stack([np.ones(len(rows)), encode(rows)])
    return np.asarray(OneHotEncoder(max_categories=32, sparse_output=False).fit_transform(codes))
