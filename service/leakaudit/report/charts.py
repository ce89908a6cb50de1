"""Where the marks of a chart go, in percent of its width and height. Templates draw them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from leakaudit.core.wording import number, setting
from leakaudit.engine.report import Generalization, RocCurve

_ROC_STEPS = 80


@dataclass(frozen=True)
class Axis:
    ticks: tuple[float, ...]
    log: bool = False

    def at(self, value: float) -> float:
        """From 0 to 100 along the axis; what lies beyond an end is drawn at it."""
        scale = math.log if self.log else float
        low, high = self.ticks[0], self.ticks[-1]
        inside = min(max(value, low), high)
        return round(100 * (scale(inside) - scale(low)) / (scale(high) - scale(low)), 2)


def rate_axis(rates: Iterable[float]) -> Axis:
    """From zero to the first round rate that leaves room after all of `rates`."""
    most = 1.1 * max(rates)
    top = next((top for top in (0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8) if top >= most), 1.0)
    return Axis((0.0, top / 2, top))


def log_axis(holdout: int, at_fpr: float) -> Axis:
    """Powers of ten, down to the smallest rate that the holdout can show or the policy names."""
    decades = max(min(math.floor(math.log10(holdout)), 4), math.ceil(-math.log10(at_fpr / 2)))
    return Axis(tuple(10.0**-power for power in range(decades, -1, -1)), log=True)


def labelled(axis: Axis) -> list[tuple[float, str]]:
    return [(axis.at(tick), setting(tick)) for tick in axis.ticks]


def loss_ticks(fit: Generalization) -> list[tuple[float, str]]:
    """Labels for a histogram whose bins are drawn equally wide, whatever their edges."""
    edges = fit.histogram.edges
    bins = len(edges) - 1
    if fit.loss == "zero_one":
        return [(50 / bins, "right"), (100 - 50 / bins, "wrong")]
    places = sorted({round(bins * quarter / 4) for quarter in range(5)})
    return [
        (round(100 * place / bins, 2), number(edges[place]) + "+" * (place == bins))
        for place in places
    ]


def roc_points(curve: RocCurve, axis: Axis) -> str:
    """The points of an SVG polyline in a square of 100.

    Tied scores make a straight stretch on linear axes, which is a bend on log axes, so the curve
    is sampled between its own points too.
    """
    between = np.geomspace(axis.ticks[0], 1, _ROC_STEPS)
    heights = np.interp(between, [0, *curve.fpr, 1], [0, *curve.tpr, 1])
    own = [point for point in zip(curve.fpr, curve.tpr, strict=True) if point[0] >= axis.ticks[0]]
    points = sorted([*own, *zip(between, heights, strict=True)])
    return " ".join(f"{axis.at(fpr):.1f},{100 - axis.at(tpr):.1f}" for fpr, tpr in points)
