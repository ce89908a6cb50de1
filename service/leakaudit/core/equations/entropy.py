"""The most even membership that satisfies exact equations, found through the dual problem.

Minimise Σ softplus(odds + Aᵀλ) − cᵀλ + ½ λᵀ(noise)λ; then Aᵀλ is each row's log likelihood ratio.
The noise is lowered in stages for as long as the equations can bear it, which they cannot for long
if training rows are missing from the pool.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from leakaudit.core.arrays import Floats
from leakaudit.core.equations.bands import Band
from leakaudit.core.equations.prior import Prior

STAGES = {1.0: 8, 1e-1: 6, 1e-2: 8, 1e-3: 14, 1e-4: 20, 1e-5: 60, 1e-6: 80}
"""The slack, a variance relative to each equation's squared length, and the steps taken with it."""
REFRESH_AT = 1e-5
"""By this stage so many rows are decided that a new preconditioner pays for itself."""
MISFIT = 0.25
"""Mean squared residual, in units of the noise, beyond which a stage was fitting error."""
DECIDED, PROGRESS = 0.86, 0.03
"""It stops once this much doubt is resolved, or when a stage adds this little to that."""
OUTLIER = 25.0
"""A squared gap so many times an equation's squared length is not membership's doing."""
SETTLED = 0.01
"""A stage ends when a step would gain fewer nats than this."""
MEMORY = 30
SAMPLE = 40_000
"""Rows that a preconditioner is built from."""


def maximise(bands: Sequence[Band], prior: Prior, proceed: Callable[[], None]) -> Floats:
    """Each row's log likelihood ratio of membership."""
    dual = _Dual(bands, prior, proceed)
    best, learnt = dual.evidence, 0.0
    for slack, steps in STAGES.items():
        if slack == 1 and not prior.missing:
            continue
        first = not dual.inverses
        noise = dual.noise(slack)
        if first or slack == REFRESH_AT:
            dual.precondition(dual.noise(min(slack, 1e-3 + prior.missing)))
        dual.descend(noise, steps)
        misfit = noise @ dual.multipliers**2 / np.clip(dual.live.sum(), 1, prior.odds.shape[1])
        if not first and misfit > MISFIT:
            break
        best, before, learnt = dual.evidence, learnt, prior.resolved(dual.evidence)
        if learnt > DECIDED or learnt < (1 + PROGRESS) * before:
            break
    return best


class _Step(NamedTuple):
    moved: Floats
    turned: Floats
    """The change in the gradient."""
    curvature: float


class _Dual:
    def __init__(self, bands: Sequence[Band], prior: Prior, proceed: Callable[[], None]) -> None:
        self.bands, self.prior, self.proceed = bands, prior, proceed
        self.squares = np.concatenate([band.squares() for band in bands]) / len(prior.odds)
        stated = np.concatenate([band.noise for band in bands])
        self.live = np.isfinite(stated) & (self.squares > 0)
        self.stated = np.where(self.live, stated, 1)
        self.multipliers = np.zeros(len(stated))
        self.evidence = np.zeros(prior.odds.size)
        # Missing rows count as typical ones, with a Gaussian error of the pool's own shape.
        self.typical = prior.typical()
        self.stretch = self.typical * (1 + prior.missing)
        self.expected = self._expected(self.evidence)
        self.gaps = self._sums(self.expected) - np.concatenate([band.totals for band in bands])
        # A missing row that is like none in the pool can put an equation out by any amount.
        errors = np.where(self.live, self.gaps, 0) ** 2
        self.stated += errors * (errors > OUTLIER * (1 + prior.missing) * self.squares)
        self.inverses: list[Floats] = []

    def noise(self, slack: float) -> Floats:
        return self.stated + slack * self.squares

    def precondition(self, noise: Floats) -> None:
        """Invert the Hessian's diagonal blocks."""
        chances = self.prior.chances(self.evidence)
        stride = -(-len(chances) // SAMPLE)
        rows = np.arange(0, len(chances), stride)
        # Without a floor, steps fling decided rows so far that the line search stalls.
        weights = stride * (chances * (1 - chances) + self.stretch + 0.005)[rows]
        # A sample misses some of what a small cell holds.
        ridge = noise + 0.25 * (stride - 1) * (self.squares > 0) * np.minimum(self.squares, 1)
        self.inverses, first = [], 0
        for band in self.bands:
            for gram in band.grams(rows, weights.astype(np.float32)):
                self.proceed()
                own = slice(first, first + len(gram))
                first = own.stop
                gram[~self.live[own]] = gram[:, ~self.live[own]] = 0
                self.inverses.append(_inverse(gram, ridge[own]))

    def descend(self, noise: Floats, steps: int) -> None:
        """Preconditioned L-BFGS. A step is linear in the evidence, so line searches are cheap."""
        history: deque[_Step] = deque(maxlen=MEMORY)
        gradient = self._gradient(noise)
        for _ in range(steps):
            direction = self._direction(gradient, history)
            slope = float(gradient @ direction)
            if not slope < -SETTLED:
                break
            change = self._spread(direction)
            length, expected = self._search(change, slope, float(noise @ direction**2))
            self.multipliers += length * direction
            self.evidence = self.evidence + length * change
            # Summing the change, not the whole, keeps single precision accurate enough.
            self.gaps += self._sums((expected - self.expected).astype(np.float32))
            self.expected = expected
            before, gradient = gradient, self._gradient(noise)
            moved, turned = length * direction, gradient - before
            if (curvature := float(moved @ turned)) > 0:
                history.append(_Step(moved, turned, curvature))

    def _gradient(self, noise: Floats) -> Floats:
        return np.where(self.live, self.gaps + noise * self.multipliers, 0)

    def _direction(self, gradient: Floats, history: Sequence[_Step]) -> Floats:
        direction, shares = -gradient, []
        for moved, turned, curvature in reversed(history):
            shares.append(moved @ direction / curvature)
            direction = blas.daxpy(turned, direction, a=-shares[-1])
        parts = _split(direction, [len(inverse) for inverse in self.inverses])
        direction = self.live * np.concatenate(
            [
                blas.ssymv(1, inverse, part, lower=1)
                for inverse, part in zip(self.inverses, parts, strict=True)
            ],
            dtype=float,
        )
        for (moved, turned, curvature), share in zip(history, reversed(shares), strict=True):
            direction = blas.daxpy(moved, direction, a=share - turned @ direction / curvature)
        return np.asarray(direction)

    def _search(self, change: Floats, slope: float, stiffness: float) -> tuple[float, Floats]:
        """Where the slope along a direction is about zero, by safeguarded secant steps."""
        low, low_slope, high, high_slope, length = 0.0, slope, np.inf, np.inf, 1.0
        for tries_left in reversed(range(20)):
            expected = self._expected(self.evidence + length * change)
            here = slope + float((expected - self.expected) @ change) + length * stiffness
            if abs(here) < -0.1 * slope or not tries_left:
                break
            if here < 0:
                low, low_slope = length, here
            else:
                high, high_slope = length, here
            if high == np.inf:
                length *= slope / min(slope - here, 0.1 * slope)
            else:
                length = low + (high - low) * np.clip(
                    low_slope / (low_slope - high_slope), 0.1, 0.9
                )
        return length, expected

    def _expected(self, evidence: Floats) -> Floats:
        chances = self.prior.chances(evidence)
        return chances + self.typical + self.stretch * evidence if self.prior.missing else chances

    def _sums(self, weights: Floats) -> Floats:
        sums = []
        for band in self.bands:
            self.proceed()
            sums.append(band.sums(weights))
        return np.concatenate(sums)

    def _spread(self, multipliers: Floats) -> Floats:
        spread = np.zeros(len(self.evidence))
        parts = _split(multipliers, [len(band.totals) for band in self.bands])
        for band, part in zip(self.bands, parts, strict=True):
            self.proceed()
            spread += band.spread(part)
        return spread


def _split(vector: Floats, sizes: list[int]) -> list[Floats]:
    return np.split(vector.astype(np.float32), np.cumsum(sizes)[:-1])


def _inverse(gram: Floats, ridge: Floats) -> Floats:
    """Rounding can leave a singular block indefinite, so its diagonal is raised until it is not."""
    diagonal = gram.diagonal().copy()
    for boost in (1e-4, 1e-2, len(gram)):
        np.fill_diagonal(gram, (1 + boost) * diagonal + ridge)
        factor, failed = lapack.spotrf(gram, lower=True)
        if not failed:
            break
    return np.asarray(lapack.spotri(factor, lower=True, overwrite_c=True)[0])
