"""The ROC curve of one set of scores. Equal scores are one step of it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import bdtrik, ndtr

from leakaudit.core.arrays import Array, Bools, Floats, Ints
from leakaudit.core.judge.intervals import Figure, rate_variance, wilson


@dataclass(frozen=True)
class Roc:
    candidates: Floats
    """Sorted scores, like the holdout's."""
    holdout: Floats

    @classmethod
    def of(cls, scores: Floats, members: Bools) -> Self:
        return cls(np.sort(scores[members]), np.sort(scores[~members]))

    @cached_property
    def best_cut(self) -> tuple[float, float]:
        """The cut with the highest advantage on these very rows, and that flattering advantage."""
        if not len(self.candidates) or not len(self.holdout):
            return math.inf, 0.0
        below = np.searchsorted(self.holdout, self.candidates)
        advantages = below / len(self.holdout) - np.arange(len(below)) / len(below)
        best = int(advantages.argmax())
        cut = float(self.candidates[best])
        if below[best]:
            neighbour = float(self.holdout[below[best] - 1])
            if neighbour < (midway := cut / 2 + neighbour / 2):
                cut = midway
        return cut, float(advantages[best])

    def auc(self) -> tuple[float, float]:
        """The area and its variance (DeLong et al. 1988)."""
        wins = placements(self.candidates, self.holdout)
        losses = placements(self.holdout, self.candidates)
        return float(wins.mean()), rate_variance(wins) + rate_variance(losses)

    def cut_for(self, false_positives: int | Ints) -> Array:
        """Scores above this flag at most so many holdout rows."""
        position = len(self.holdout) - 1 - np.asarray(false_positives)
        return np.where(position < 0, -np.inf, self.holdout[position.clip(0)])

    def flagged(self, false_positives: int | Ints) -> tuple[Array, Array]:
        """The candidates and holdout rows at the last step within so many false positives."""
        cut = self.cut_for(false_positives)
        found, wrong = (
            len(side) - np.searchsorted(side, cut, side="right")
            for side in (self.candidates, self.holdout)
        )
        return found, wrong

    def allowance(self, fpr: float) -> int:
        return math.floor(fpr * len(self.holdout) + 1e-9)

    def tpr(self, fpr: float, widen: float = 1) -> Figure:
        """Its interval joins the candidates' noise with that of the cut, an order statistic."""

        def rate(false_positives: int) -> float:
            if false_positives < 0:
                return 0.0
            return float(self.flagged(false_positives)[0] / len(self.candidates))

        value = rate(self.allowance(fpr))

        def bounds(z: float) -> tuple[float, float]:
            z *= widen
            low, high = wilson(value, len(self.candidates), z)
            tail = max(ndtr(-z), 1e-15)
            fewest, most = (math.ceil(bdtrik(q, len(self.holdout), fpr)) for q in (tail, 1 - tail))
            return (
                max(0.0, value - math.hypot(value - low, value - rate(fewest - 1))),
                min(1.0, value + math.hypot(high - value, rate(most) - value)),
            )

        return Figure(value, bounds)

    def outline(self, points: int = 100) -> tuple[Floats, Floats]:
        """False- and true-positive rates of a few steps, spaced for log axes."""
        allowed = np.append(0, np.geomspace(1, len(self.holdout), points).round().astype(int))
        found, wrong = np.unique(self.flagged(allowed), axis=1)
        return wrong / len(self.holdout), found / len(self.candidates)


def placements(scores: Floats, rivals: Floats) -> Floats:
    """The share of the sorted `rivals` that each score beats, ties counting half."""
    beaten = np.searchsorted(rivals, scores) + np.searchsorted(rivals, scores, side="right")
    return beaten / (2 * len(rivals))
