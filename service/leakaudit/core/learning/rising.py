"""Penalised logistic regression with no negative weight, by Newton steps."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from leakaudit.core.arrays import Bools, Floats

RIDGE = 0.3
NEWTON_STEPS = 20
MAX_STEP = 4
"""In log-odds. Where one set is rare, a full Newton step overshoots."""


def fit_rising(
    design: Floats, members: Bools, counts: Floats, lasso: Floats, proceed: Callable[[], None]
) -> tuple[Floats, float]:
    """Weights for the lines of `design`, and an intercept. `counts` weighs its columns."""
    from scipy.optimize import nnls

    share = np.average(members, weights=counts)
    means = design @ counts / counts.sum()
    design = design - means[:, None]
    penalty = lasso * np.sqrt(share * (1 - share) * (design**2 @ counts))
    weights, intercept = np.zeros(len(design)), float(logit(share))
    for _ in range(NEWTON_STEPS):
        proceed()
        logits = weights @ design + intercept
        chance = expit(logits)
        curvature = counts * np.maximum(chance * (1 - chance), 1e-3)
        target = logits + counts * (members - chance) / curvature
        centre = design @ curvature / curvature.sum()
        scaled = (design - centre[:, None]) * np.sqrt(curvature)
        lower = np.linalg.cholesky(scaled @ scaled.T + RIDGE * np.eye(len(design)))
        pull = scaled @ (target * np.sqrt(curvature)) - penalty
        best = nnls(lower.T, np.linalg.solve(lower, pull), maxiter=100 * len(design))[0]
        offset = float(np.average(target, weights=curvature) - centre @ best)
        change = float(np.abs(best @ design + offset - logits).max())
        step = MAX_STEP / max(change, MAX_STEP)
        weights, intercept = (
            weights + step * (best - weights),
            intercept + step * (offset - intercept),
        )
        if change < 0.02:
            break
    return weights, intercept - float(means @ weights)
