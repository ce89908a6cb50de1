"""Intervals for means and for differences between the two sets."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from leakaudit.core.arrays import Array, Ints
from leakaudit.core.judge.truth import Truth
from leakaudit.core.results import Estimate


def z_score(tail: float) -> float:
    """The normal deviate that is exceeded with probability `tail`."""
    return -NormalDist().inv_cdf(tail)


TAIL = 0.025
Z95 = z_score(TAIL)


@dataclass(frozen=True)
class Figure:
    """A measured value that can give its interval at any confidence."""

    value: float
    bounds: Callable[[float], tuple[float, float]]

    def at(self, z: float) -> Estimate:
        low, high = self.bounds(z)
        return Estimate(self.value, float(min(low, self.value)), float(max(high, self.value)))

    @property
    def estimate(self) -> Estimate:
        return self.at(Z95)


def normal(
    value: float, error: float, within: tuple[float, float] = (-math.inf, math.inf)
) -> Figure:
    low, high = within
    return Figure(value, lambda z: (max(low, value - z * error), min(high, value + z * error)))


def wilson(rate: float, size: float, z: float) -> tuple[float, float]:
    centre = rate + z**2 / (2 * size)
    reach = z * math.sqrt(rate * (1 - rate) / size + z**2 / (4 * size**2))
    shrink = 1 + z**2 / size
    return max(0.0, (centre - reach) / shrink), min(1.0, (centre + reach) / shrink)


def proportion(hits: Array, rows: Ints, truth: Truth) -> Figure:
    rate = float(hits[rows].mean())
    size = len(rows) / _clustering(hits[rows] - rate, rows, truth)
    return Figure(rate, lambda z: wilson(rate, size, z))


def mean(values: Array, rows: Ints, truth: Truth) -> Figure:
    chosen = values[rows]
    value = float(chosen.mean())
    variance = chosen.var() / max(len(rows) - 1, 1) * _clustering(chosen - value, rows, truth)
    return normal(value, math.sqrt(variance))


def difference(values: Array, truth: Truth, *, rates: bool = True, widen: float = 1) -> Figure:
    """The candidates' mean less the holdout's. For P(says member), that is the advantage."""
    sides = values[truth.candidates], values[truth.holdout]
    variance = sum(rate_variance(side) if rates else side.var() / len(side) for side in sides)
    return normal(
        float(sides[0].mean() - sides[1].mean()),
        widen * math.sqrt(variance * design_effect(values, truth)),
        (-1, 1) if rates else (-math.inf, math.inf),
    )


def less(first: Figure, second: Figure) -> Figure:
    """The difference of two figures, with their intervals joined as if independent."""
    value = first.value - second.value

    def bounds(z: float) -> tuple[float, float]:
        one, other = first.at(z), second.at(z)
        return (
            value - math.hypot(one.value - one.low, other.high - other.value),
            value + math.hypot(one.high - one.value, other.value - other.low),
        )

    return Figure(value, bounds)


def rate_variance(rates: Array) -> float:
    """Of a mean of values in [0, 1]. A 0 and a 1 are added (Agresti and Caffo 2000), so that a
    sample which happens to be constant does not claim certainty."""
    size = len(rates) + 2
    centre = (rates.sum() + 1) / size
    squares = len(rates) * (rates.var() + (rates.mean() - centre) ** 2)
    return float((squares + centre**2 + (1 - centre) ** 2) / size**2)


def design_effect(values: Array, truth: Truth) -> float:
    """How many times noisier a difference of means is, because a person's rows are alike."""
    if truth.people is None:
        return 1.0
    sides = values[truth.candidates], values[truth.holdout]
    influence = np.concatenate([(side - side.mean()) / len(side) for side in sides])
    return _clustering(influence, np.concatenate([truth.candidates, truth.holdout]), truth)


def _clustering(deviations: Array, rows: Ints, truth: Truth) -> float:
    if truth.people is None:
        return 1.0
    people = truth.people[rows]
    if not deviations.any():  # nothing to learn from, so take each person's rows as one
        deviations = np.ones(len(rows))
    return max(1.0, float((np.bincount(people, deviations) ** 2).sum() / (deviations**2).sum()))
