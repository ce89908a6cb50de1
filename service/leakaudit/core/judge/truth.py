"""Who was really a member."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from leakaudit.core.arrays import Bools, Ints
from leakaudit.core.pool import Pool


@dataclass(frozen=True)
class Truth:
    members: Bools
    middle: int
    """Where the second fold starts."""
    people: Ints | None = None

    @classmethod
    def of(cls, members: Bools, pool: Pool | None = None) -> Self:
        if pool is None:
            return cls(members, len(members) // 2)
        return cls(members, pool.folds[1].start, pool.people)

    @property
    def folds(self) -> tuple[slice, slice]:
        return slice(0, self.middle), slice(self.middle, len(self.members))

    @cached_property
    def candidates(self) -> Ints:
        return np.flatnonzero(self.members)

    @cached_property
    def holdout(self) -> Ints:
        return np.flatnonzero(~self.members)

    @property
    def smaller_side(self) -> int:
        return min(len(self.candidates), len(self.holdout))

    def one_each(self, rows: Ints) -> Ints:
        """Each person's first row among `rows`, for tests that need independent ones."""
        if self.people is None:
            return rows
        return rows[np.unique(self.people[rows], return_index=True)[1]]

    def take(self, rows: Ints) -> "Truth":
        """The truth about some rows, given in rising order; each stays in its fold."""
        people = None if self.people is None else self.people[rows]
        return Truth(self.members[rows], int(np.searchsorted(rows, self.middle)), people)
