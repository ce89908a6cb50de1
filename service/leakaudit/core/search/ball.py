"""The valid rows within a radius of given rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leakaudit.core.arrays import Floats, Ints
from leakaudit.core.search.space import Space
from leakaudit.core.tactics import Robustness

ROUNDING = 1 + 1e-9


@dataclass(frozen=True)
class Ball:
    """One ball around each of `centres`. Directions count in the radius's units."""

    space: Space
    limit: Robustness
    centres: Floats

    @cached_property
    def unit(self) -> Floats:
        standardized = self.limit.units == "standardized"
        return self.space.spread if standardized else np.ones_like(self.space.spread)

    @cached_property
    def _box(self) -> tuple[Floats, Floats]:
        return self.space.reach(self.centres, self.limit.radius * self.unit * ROUNDING)

    def furthest(self, which: Ints, slopes: Floats, *, precise: bool = False) -> Floats:
        """The point of each ball at which a linear function with these slopes is highest."""
        return self.along(which, np.sign(slopes) if self.square else slopes, precise=precise)

    @property
    def square(self) -> bool:
        return self.limit.norm == "linf"

    def along(self, which: Ints, directions: Floats, *, precise: bool = False) -> Floats:
        """Move as far as L2 allows, or under L∞ by each direction's share of the radius."""
        centres, (low, high) = self.centres[which], (side[which] for side in self._box)

        def reached(steps: Floats) -> Floats:
            return self.space.nearest(centres + steps).clip(low, high)

        steps = directions * (self.limit.radius * self.unit)
        if self.square:
            return reached(steps)
        lengths = np.linalg.norm(np.where(np.isnan(centres), 0, directions), axis=1, keepdims=True)
        steps /= np.where(lengths > 0, lengths, 1)
        # What one column's range cuts off, the others can use: bisect on the step's log-length.
        # Half a step always fits, because rounding to a valid value at most doubles a move.
        power = np.full((len(centres), 1), -1.0)
        for rise in 8 * 0.5 ** np.arange(30 if precise else 9):
            moves = (reached(steps * 2 ** (power + rise)) - centres) / self.unit
            power[np.sqrt(np.nansum(moves**2, axis=1)) <= self.limit.radius * ROUNDING] += rise
        return reached(steps * 2**power)
