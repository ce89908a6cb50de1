"""From one adversary's scores to its advantage, AUC and detection rates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leakaudit.core.arrays import Array, Bools, Ints
from leakaudit.core.judge import intervals
from leakaudit.core.judge.intervals import Z95, Figure, z_score
from leakaudit.core.judge.roc import Roc, placements
from leakaudit.core.judge.truth import Truth
from leakaudit.core.results import Scores
from leakaudit.core.wording import setting

FALSE_POSITIVE_RATES = (0.001, 0.01, 0.1)
ONE_SIDED = z_score(0.05) / Z95


@dataclass(frozen=True)
class Detection:
    tpr: Figure
    candidates_flagged: int
    holdout_flagged: int


@dataclass(frozen=True)
class Unmeasured:
    reason: str
    too_few_rows: bool


@dataclass(frozen=True)
class Figures:
    advantage: Figure
    auc: Figure
    detections: dict[float, Detection]
    unmeasured: dict[float, Unmeasured]
    roc: Roc
    says_member: Array


def judge_scores(
    scores: Scores, truth: Truth, fprs: Sequence[float] = FALSE_POSITIVE_RATES
) -> Figures:
    """Rows must be in random order, as the pool's are."""
    # Each fold's scores were fitted on the other's membership, which can double the variance.
    widen = math.sqrt(2) if scores.fitted else 1
    roc = Roc.of(scores.values, truth.members)
    if scores.says_member is None:
        says_member: Array = _cross_fitted_cut(scores.values, truth)
        advantage = _reaching(intervals.difference(says_member, truth, widen=widen), roc)
    else:
        says_member = scores.says_member
        advantage = intervals.difference(says_member, truth, widen=widen)
    rates = {fpr: _detection(scores.values, roc, fpr, truth, widen) for fpr in sorted(fprs)}
    return Figures(
        advantage,
        _auc(scores.values, roc, truth, widen),
        {fpr: rate for fpr, rate in rates.items() if isinstance(rate, Detection)},
        {fpr: rate for fpr, rate in rates.items() if isinstance(rate, Unmeasured)},
        roc,
        says_member,
    )


def judge_rows(scores: Scores, truth: Truth, rows: Ints, fpr: float) -> Figures:
    """The same figures over part of the pool."""
    says_member = None if scores.says_member is None else scores.says_member[rows]
    part = Scores(scores.values[rows], says_member, scores.fitted)
    return judge_scores(part, truth.take(rows), fprs=[fpr])


def _cross_fitted_cut(values: Array, truth: Truth) -> Bools:
    return np.concatenate(
        [
            values[judged] >= Roc.of(values[known], truth.members[known]).best_cut[0]
            for judged, known in (truth.folds, truth.folds[::-1])
        ]
    )


def _reaching(advantage: Figure, roc: Roc) -> Figure:
    """A cut fitted on half the rows falls short of the best one, which would let a model at the
    limit pass too often. So the upper bound also covers the best cut's true advantage."""

    def bounds(z: float) -> tuple[float, float]:
        low, high = advantage.bounds(z)
        reach = ONE_SIDED * (high - advantage.value)
        return low, min(1.0, max(high, roc.best_cut[1] + reach))

    return Figure(advantage.value, bounds)


def _auc(values: Array, roc: Roc, truth: Truth, widen: float) -> Figure:
    area, variance = roc.auc()
    if truth.people is not None:
        ranks = np.where(
            truth.members, placements(values, roc.holdout), placements(values, roc.candidates)
        )
        variance *= intervals.design_effect(ranks, truth)
    return intervals.normal(area, widen * math.sqrt(variance), (0, 1))


def _detection(
    values: Array, roc: Roc, fpr: float, truth: Truth, widen: float
) -> Detection | Unmeasured:
    allowed, rate = roc.allowance(fpr), setting(fpr)
    if not allowed:
        return Unmeasured(
            f"{len(roc.holdout):,} holdout rows cannot measure a false-positive rate of {rate}; "
            f"that takes at least {math.ceil(1 / fpr):,}.",
            too_few_rows=True,
        )
    found, wrong = roc.flagged(allowed)
    if not found + wrong and ((values == values.max()) | (values == values.min())).all():
        return Unmeasured(
            f"This adversary only says yes or no, and says yes to more than {rate} of the holdout.",
            too_few_rows=False,
        )
    if truth.people is not None:
        widen *= math.sqrt(intervals.design_effect(values > roc.cut_for(allowed), truth))
    return Detection(roc.tpr(fpr, widen), int(found), int(wrong))
