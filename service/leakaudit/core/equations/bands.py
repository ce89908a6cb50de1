"""Exact equations as a matrix A, in bands small enough to precondition one by one."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from scipy import sparse

from leakaudit.core.arrays import Floats, Ints
from leakaudit.core.equations.sums import Moments, Tally

WIDTH = 1000
"""Equations in a band. Wider ones need fewer steps, but cost their cube to invert."""
DEPTH = 36
"""Coefficients of one row in a band; its Gram matrix costs their square."""
FACTORED = 60_000_000
"""Numbers in all the preconditioner's blocks together."""
CACHED = 40_000_000
"""Coefficients held as sparse matrices; beyond that they are read from the tallies at each use."""


class Band(Protocol):
    totals: Floats
    noise: Floats

    def sums(self, weights: Floats) -> Floats:
        """A @ weights."""

    def spread(self, multipliers: Floats) -> Floats:
        """A.T @ multipliers."""

    def squares(self) -> Floats:
        """Each equation's squared length."""

    def grams(self, rows: Ints, weights: Floats) -> Iterator[Floats]:
        """Diagonal blocks of A[:, rows] @ diag(weights) @ A[:, rows].T."""


def arrange(tallies: Sequence[Tally], moments: Sequence[Moments]) -> list[Band]:
    equations = sum(each.totals.size for each in tallies) + sum(m.totals.size for m in moments)
    most = max(min(WIDTH, FACTORED // equations), 16)
    bands: list[Band] = [_Dense(block, most) for block in moments]
    room = CACHED
    group: list[Tally] = []
    for position, tally in enumerate(tallies, 1):
        group.append(tally)
        width, depth = np.sum([(each.totals.size, len(each.totals)) for each in group], axis=0)
        if position == len(tallies) or width >= most or depth >= DEPTH:
            room -= sum(len(each.totals) * len(each.cells) for each in group)
            bands.append(_Trees(group, 2 * most, cached=room >= 0))
            group = []
    return bands


class _Trees:
    def __init__(self, tallies: Sequence[Tally], width: int, cached: bool) -> None:
        self.tallies, self.width = tallies, width
        self.totals = np.concatenate([tally.totals.ravel() for tally in tallies])
        self.noise = np.concatenate([tally.noise.ravel() for tally in tallies])
        self.starts = np.cumsum([0, *(tally.totals.size for tally in tallies)])
        self.matrix = self._rows(slice(None)) if cached else None

    def _rows(self, rows: slice | Ints) -> sparse.csr_array:
        """A[:, rows].T"""
        values = np.concatenate([tally.coefficients(rows) for tally in self.tallies])
        columns = np.array(
            [
                tally.cells[rows].astype(np.int32) + first
                for tally, start in zip(self.tallies, self.starts, strict=False)
                for first in range(start, start + tally.totals.size, len(tally.rates))
            ]
        )
        starts = np.arange(0, values.size + 1, len(values), dtype=np.int32)
        shape = (values.shape[1], len(self.totals))
        return sparse.csr_array((values.T.ravel(), columns.T.ravel(), starts), shape)

    def _pieces(self) -> Iterator[sparse.csr_array]:
        """A.T from left to right: whole if it is cached, or else one sum of one tree at a time."""
        if self.matrix is not None:
            yield self.matrix
            return
        starts = np.arange(len(self.tallies[0].cells) + 1, dtype=np.int32)
        for tally in self.tallies:
            cells = tally.cells.astype(np.int32)
            for term in tally.coefficients():
                yield sparse.csr_array((term, cells, starts), (len(cells), len(tally.rates)))

    def sums(self, weights: Floats) -> Floats:
        return np.concatenate([piece.T @ weights for piece in self._pieces()])

    def squares(self) -> Floats:
        return np.concatenate(
            [np.bincount(piece.indices, piece.data**2, piece.shape[1]) for piece in self._pieces()]
        )

    def spread(self, multipliers: Floats) -> Floats:
        spread, first = np.zeros(len(self.tallies[0].cells), np.float32), 0
        for piece in self._pieces():
            spread += piece @ multipliers[first : first + piece.shape[1]]
            first += piece.shape[1]
        return spread

    def grams(self, rows: Ints, weights: Floats) -> Iterator[Floats]:
        matrix = self._rows(rows) if self.matrix is None else self.matrix[rows]
        matrix.data *= np.repeat(np.sqrt(weights), np.diff(matrix.indptr))
        gram = matrix.T @ matrix
        for first in range(0, gram.shape[0], self.width):
            block = slice(first, first + self.width)
            yield (gram if gram.shape[0] <= self.width else gram[block, block]).toarray()


class _Dense:
    def __init__(self, block: Moments, width: int) -> None:
        self.features, self.weights, self.width = block.features, block.weights, width
        self.totals, self.noise = block.totals.T.ravel(), block.noise.T.ravel()

    def sums(self, weights: Floats) -> Floats:
        return np.ravel((self.weights * weights[:, None]).T.astype(np.float32) @ self.features)

    def squares(self) -> Floats:
        return np.ravel(self.weights.T**2 @ self.features**2)

    def spread(self, multipliers: Floats) -> Floats:
        by_output = self.features @ multipliers.reshape(self.weights.shape[1], -1).T
        return np.asarray(np.einsum("ij,ij->i", by_output, self.weights))

    def grams(self, rows: Ints, weights: Floats) -> Iterator[Floats]:
        for column in self.weights[rows].T * np.sqrt(weights):
            # With many classes, few rows matter to each.
            order = np.argsort(np.abs(column))
            mass = np.cumsum(column[order] ** 2)
            kept = order[mass > 1e-6 * mass[-1]]
            for first in range(0, self.features.shape[1], self.width):
                scaled = self.features[rows[kept], first : first + self.width] * column[kept, None]
                yield scaled.T @ scaled
