"""Every other adversary's score in one: a sum of rising curves, fitted on the other fold.

Each curve is a stack of ramps over a score's ranks, finer towards the top, where few false
positives are decided. Weights cannot be negative, so a row never loses by scoring higher, and a
lasso penalty drops the scores that add only noise. The sum is a log-likelihood ratio, so both
folds share one scale.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, expit, logit

from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Bools, Floats, Ints
from leakaudit.core.evidence import Evidence
from leakaudit.core.learning.ranks import shares_below
from leakaudit.core.learning.rising import fit_rising
from leakaudit.core.results import Scores, Skipped

KNOTS = np.array([0, 0.03, 0.1, 0.25, 0.5, 0.75, 0.87, 0.94, 0.97, 0.99, 0.997, 1])
ODDS = np.log((KNOTS + 0.002) / (1.002 - KNOTS)) / 4
SHAPES = np.vstack([ODDS, np.maximum(ODDS, 0), KNOTS[:-1, None] < KNOTS])
"""Heights at the knots: two smooth shapes, then a ramp between each knot and the next."""
LASSO = np.array([1.5, 1.5, *[3] * (len(KNOTS) - 1)])
"""The standard errors by which each shape must help before it gets any weight."""
RUN_BY_LUCK = 0.02
MAX_STRAYS = 3
TIE_BREAK = 0.01
MAX_COMMON_ROWS = 40_000
TOP_ROWS = 1_000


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
    design = np.stack(
        [np.interp(ranks[rows], KNOTS, shape) for ranks in taught for shape in SHAPES]
    )
    lasso = np.tile(LASSO, len(taught))
    weights, intercept = fit_rising(design, members[rows], counts, lasso, evidence.proceed)
    curves = weights.reshape(len(taught), -1) @ (SHAPES + TIE_BREAK * KNOTS) + TIE_BREAK**2 * KNOTS
    expected, total = (intercept + _add_up(curves, ranks) for ranks in (taught, applied))
    for known, ranks in zip(taught, applied, strict=True):
        total = np.maximum(total, _unmistakable(known, members, expected, ranks))
    return np.asarray(total - logit(members.mean()))


def _add_up(curves: Floats, ranks: Floats) -> Floats:
    heights = (np.interp(line, KNOTS, curve) for line, curve in zip(ranks, curves, strict=True))
    return np.asarray(sum(heights))


def _unmistakable(known: Floats, members: Bools, expected: Floats, ranks: Floats) -> Floats:
    """The least log-odds of rows where one score showed more members than the fit can explain.

    A handful of them cannot move the fit, yet they are what an audit must not miss.
    """
    floor = np.full(len(ranks), -np.inf)
    # A few odd non-members at the very top must not hide the run of members beneath them.
    for strays, cut in enumerate(np.sort(known[~members])[::-1][: MAX_STRAYS + 1]):
        above = known > cut
        run = np.sort(known[above & members])
        if len(run) < 3:
            continue
        luck = bdtrc(len(run) - 1, above.sum(), expit(expected[above]).mean())
        if luck < RUN_BY_LUCK / (1 + 10 * strays):
            passed = np.interp(ranks, np.append(cut, run), np.arange(len(run) + 1))
            odds = len(run) * (1 + passed) / (2 + 2 * strays)
            return np.where(passed > 0, np.log(odds), floor)
    return floor


def _sample(ranks: Floats) -> tuple[Ints, Floats]:
    """All rows near the top of any score, a sample of the rest, and how many each stands for."""
    top = (ranks > 1 - TOP_ROWS / ranks.shape[1]).any(axis=0)
    common = np.flatnonzero(~top)
    rows = np.append(np.flatnonzero(top), common[:MAX_COMMON_ROWS])
    return rows, np.where(top[rows], 1, max(1, len(common) / MAX_COMMON_ROWS))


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
