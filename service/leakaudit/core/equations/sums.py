"""The two shapes that stored sums take: by the leaves of a tree, and over all rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from leakaudit.core.arrays import Array, Floats, Ints

ROUNDING = 1e-11
"""The variance that single-precision training leaves in a sum, relative to its terms' squares."""


class Sum(NamedTuple):
    """In each cell, `term` adds up over the training rows to `totals`, give or take `noise`."""

    term: Floats | None
    """One number for each row. None counts the rows, and may only come first."""
    totals: Floats
    noise: Floats | float = 0.0
    """A variance; infinite where a cell states nothing."""


class Witnesses(NamedTuple):
    """Groups of rows that each hold at least one that a tree was grown on."""

    rows: Ints
    groups: Ints
    doubt: Floats
    """For each group, how likely the tree is without any of its rows, against with one."""


NO_WITNESSES = Witnesses(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))


@dataclass(frozen=True)
class Tally:
    """One tree's equations. Each row lies in one cell, and each cell states a few sums."""

    cells: Ints
    terms: Floats
    """(terms, rows). If `totals` has one line more, its first is the count of rows."""
    totals: Floats
    """(sums, cells)."""
    noise: Floats
    rates: Floats
    """For each cell, the chance that a training row there was drawn for this tree."""
    witnesses: Witnesses = NO_WITNESSES

    @classmethod
    def of(
        cls,
        cells: Ints,
        sums: Sequence[Sum],
        rates: Floats | float = 1.0,
        witnesses: Witnesses = NO_WITNESSES,
    ) -> Self:
        """Drop empty cells, and make each cell's terms orthogonal with a mean square of 1.

        That conditions the solver, and lets half precision hold the terms without loss.
        """
        width = len(sums[0].totals)
        sizes = np.bincount(cells, minlength=width)
        used = np.flatnonzero(sizes)
        cells, sizes = (np.cumsum(sizes > 0) - 1)[cells], sizes[used]
        terms: list[Floats | None] = []
        totals: list[Floats] = []
        noises: list[Floats] = []
        for term, all_totals, all_noise in sums:
            total = np.asarray(all_totals, float)[used]
            noise = np.broadcast_to(all_noise, width)[used].astype(float)
            if term is not None:
                before = np.bincount(cells, term * term)
                for other, its_total, its_noise in zip(terms, totals, noises, strict=True):
                    overlap = np.bincount(cells, term if other is None else term * other) / sizes
                    term = term - (overlap[cells] if other is None else overlap[cells] * other)
                    total, noise = total - overlap * its_total, noise + overlap**2 * its_noise
                after = np.bincount(cells, term * term)
                noise += ROUNDING * (before + total**2)
                telling = np.isfinite(total) & (noise < 10 * after) & (after > 1e-8 * before)
                if not telling.any():
                    continue
                scale = np.sqrt(np.divide(sizes, after, out=np.zeros(len(used)), where=telling))
                term = term * scale[cells]
                total = np.where(telling, total, 0) * scale
                noise = np.where(telling, noise, 0) * scale**2
            terms.append(term)
            totals.append(total)
            noises.append(noise)
        return cls(
            cells.astype(np.min_scalar_type(len(used) - 1)),
            np.array([t for t in terms if t is not None], np.float16).reshape(-1, len(cells)),
            np.reshape(totals, (-1, len(used))),
            np.reshape(noises, (-1, len(used))).astype(np.float32),
            np.broadcast_to(rates, width)[used].astype(np.float32),
            witnesses,
        )

    @property
    def counted(self) -> bool:
        return len(self.totals) > len(self.terms)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays())

    def coefficients(self, rows: slice | Ints = slice(None)) -> Floats:
        """(sums, rows): what each row adds to the sums of its cell."""
        terms = self.terms[:, rows]
        coefficients = np.empty((len(self.totals), terms.shape[1]), np.float32)
        coefficients[: self.counted] = 1
        _widen(terms, coefficients[self.counted :])
        return coefficients

    def arrays(self) -> tuple[Array, ...]:
        return self.cells, self.terms, self.totals, self.noise, self.rates, *self.witnesses


@dataclass(frozen=True)
class Moments:
    """Over the training rows, `features.T @ weights` is `totals`, give or take `noise`."""

    features: Floats
    weights: Floats
    totals: Floats
    noise: Floats
    """A variance; infinite where nothing is stated."""

    @classmethod
    def of(cls, features: Floats, weights: Floats, totals: Floats, noise: Floats) -> Self:
        """Scale the columns, in place for `features`, so that squares fit single precision."""
        widths, heights = _reach(features), _reach(weights)
        features /= widths
        scale = np.outer(widths, heights)
        return cls(
            features, (weights / heights).astype(np.float32), totals / scale, noise / scale**2
        )

    def arrays(self) -> tuple[Array, ...]:
        return self.features, self.weights, self.totals, self.noise


def _widen(halves: Floats, singles: Floats) -> None:
    """Copy finite half-precision numbers by moving their bits: NumPy's cast is far slower."""
    bits = singles.view(np.int32)
    bits[:] = halves.view(np.int16)
    bits <<= 13
    bits &= ~0x70000000  # copies of the sign
    singles *= np.float32(2.0**112)  # the difference between the exponents' biases


def _reach(columns: Floats) -> Floats:
    reach = np.maximum(columns.max(axis=0), -columns.min(axis=0)).astype(float)
    return np.where(reach > 0, reach, 1)
