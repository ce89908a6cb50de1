"""Every other adversary's score in one: a sum of rising curves, fitted on the other fold.

Each curve is a stack of ramps over a score's ranks, finer towards the top, where few false
positives are decided. Weights cannot be negative, so a row never loses by scoring higher, and a
lasso penalty drops the scores that add only noise. The sum is a log-likelihood ratio, so both
folds share one scale.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Bools, Floats, Ints
from leakaudit.core.evidence import Evidence
from leakaudit.core.references.ranks import shares_below
from leakaudit.core.results import Scores, Skipped

KNOTS = np.array([0, 0.03, 0.1, 0.25, 0.5, 0.75, 0.87, 0.94, 0.97, 0.99, 0.997, 1])
LASSO = 1.0
"""The standard errors by which a ramp must help before it gets any weight."""
RIDGE = 0.3
LEAST_RUN = 4
"""Members above every non-member that earn a score a step of its own."""
TIE_BREAK = 0.01
MAX_COMMON_ROWS = 40_000
TOP_ROWS = 1_000
NEWTON_STEPS = 15


def score(evidence: Evidence) -> Scores | Skipped:
    usable = {
        name: scores
        for name, scores in sorted(evidence.scores.items())
        if not scores.fitted or scores.rehearsal is not None
    }
    if not usable:
        return Skipped("No other membership adversary gave scores to combine.")
    ranks = [_Ranks.of(scores, evidence) for scores in usable.values()]

    def fit(known: slice, members: Bools, judged: slice) -> Floats:
        taught = np.stack([one.taught[known] for one in ranks])
        applied = np.stack([one.applied[judged] for one in ranks])
        return _combine(evidence, taught, members, applied)

    return Scores(evidence.cross_fit(fit), fitted=True, details={"combines": ", ".join(usable)})


@dataclass(frozen=True)
class _Ranks:
    taught: Floats
    """What weights are learnt from."""
    applied: Floats

    @classmethod
    def of(cls, scores: Scores, evidence: Evidence) -> "_Ranks":
        if scores.rehearsal is None:
            ranks = shares_below(scores.values)
            return cls(ranks, ranks)
        taught, applied = (
            np.concatenate([shares_below(values[fold]) for fold in evidence.pool.folds])
            for values in (scores.rehearsal, scores.values)
        )
        return cls(taught, applied)


def _combine(evidence: Evidence, taught: Floats, members: Bools, applied: Floats) -> Floats:
    if members.all() or not members.any():
        return np.asarray(applied.mean(axis=0))
    rows, counts = _sample(taught)
    curves = [_shapes(ranks, members) for ranks in taught]
    design = np.concatenate(
        [_evaluate(ranks[rows], *curve) for ranks, curve in zip(taught, curves, strict=True)]
    )
    weights, intercept = _fit_rising(evidence, design, members[rows], counts)
    parts = np.split(weights, np.cumsum([len(shapes) for _, shapes in curves])[:-1])
    total = np.full(applied.shape[1], intercept - np.log(members.mean() / (1 - members.mean())))
    for ranks, (knots, shapes), part in zip(applied, curves, parts, strict=True):
        total += np.interp(ranks, knots, part @ shapes) + TIE_BREAK * (part.sum() + 0.01) * ranks
    return total


def _sample(ranks: Floats) -> tuple[Ints, Floats]:
    """All rows near the top of any score, a sample of the rest, and how many each stands for."""
    top = (ranks > 1 - TOP_ROWS / ranks.shape[1]).any(axis=0)
    common = np.flatnonzero(~top)
    rows = np.append(np.flatnonzero(top), common[:MAX_COMMON_ROWS])
    return rows, np.where(top[rows], 1, max(1, len(common) / MAX_COMMON_ROWS))


def _shapes(ranks: Floats, members: Bools) -> tuple[Floats, Floats]:
    """Knots, and each rising shape's height at them."""
    knots = KNOTS
    best_outsider = ranks[~members].max()
    run = ranks[ranks > best_outsider]
    if len(run) >= LEAST_RUN:
        knots = np.union1d(knots, [best_outsider, run.min()])
    ramps = np.triu(np.ones((len(knots) - 1, len(knots))), 1)
    odds = np.log((knots + 0.002) / (1.002 - knots))
    return knots, np.vstack([ramps, odds / 4, np.maximum(odds, 0) / 4])


def _evaluate(ranks: Floats, knots: Floats, shapes: Floats) -> Floats:
    return np.stack([np.interp(ranks, knots, shape) for shape in shapes])


def _fit_rising(
    evidence: Evidence, design: Floats, members: Bools, counts: Floats
) -> tuple[Floats, float]:
    """Penalised logistic regression with no negative weight, by Newton steps."""
    from scipy.optimize import nnls

    share = np.average(members, weights=counts)
    means = design @ counts / counts.sum()
    design = design - means[:, None]
    penalty = LASSO * np.sqrt(share * (1 - share) * (design**2 @ counts))
    weights, intercept = np.zeros(len(design)), float(np.log(share / (1 - share)))
    for _ in range(NEWTON_STEPS):
        evidence.proceed()
        logits = weights @ design + intercept
        chance = expit(logits)
        curvature = counts * np.maximum(chance * (1 - chance), 1e-3)
        target = logits + counts * (members - chance) / curvature
        centre = design @ curvature / curvature.sum()
        scaled = (design - centre[:, None]) * np.sqrt(curvature)
        lower = np.linalg.cholesky(scaled @ scaled.T + RIDGE * np.eye(len(design)))
        pull = scaled @ (target * np.sqrt(curvature)) - penalty
        before = weights
        weights = nnls(lower.T, np.linalg.solve(lower, pull), maxiter=100 * len(design))[0]
        intercept = float(np.average(target, weights=curvature) - centre @ weights)
        if np.abs(weights - before).max() < 0.02:
            break
    return weights, intercept - float(means @ weights)


ADVERSARY = MembershipAdversary(
    name="fused",
    summary="Combines what all the other adversaries found into one score for each person.",
    assumes="Can do all that the other adversaries do, and knows for some people whether they "
    "were in the training set.",
    source="leakaudit",
    access="labels",
    uses_scores=True,
    needs=frozenset({"scores"}),
    score=score,
)
