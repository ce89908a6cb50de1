"""Exact equations as a matrix A, in bands small enough to precondition one by one."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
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
BLOCK = 32_768
"""Rows read from a tally at once: few enough for their arrays to stay in the processor's cache."""
COPIES, FEW_CELLS = 16, 264
"""Copies of a small tree's cells. A stride of 256 would put them all in a few cache sets."""
_TURNS = np.arange(BLOCK) % COPIES * FEW_CELLS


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
            bands.append((_CachedTrees if room >= 0 else _Trees)(group, 2 * most))
            group = []
    return bands


class _Trees:
    """Reads the tallies at each use, a block of rows at a time."""

    def __init__(self, tallies: Sequence[Tally], width: int) -> None:
        self.tallies, self.width = tallies, width
        self.totals = np.concatenate([tally.totals.ravel() for tally in tallies])
        self.noise = np.concatenate([tally.noise.ravel() for tally in tallies])
        self.starts = np.cumsum([0, *(tally.totals.size for tally in tallies)])
        self.height = len(tallies[0].cells)

    def _blocks(self) -> Iterator[tuple[slice, slice, Ints, Floats]]:
        """For each block of each tree: its rows, its equations, and the rows' cells and terms."""
        for first in range(0, self.height, BLOCK):
            rows = slice(first, first + BLOCK)
            for tally, own in zip(self.tallies, pairwise(self.starts), strict=True):
                yield rows, slice(*own), tally.cells[rows], tally.coefficients(rows)

    def sums(self, weights: Floats) -> Floats:
        sums, weights = np.zeros(len(self.totals)), weights.astype(np.float32, copy=False)
        for rows, own, cells, terms in self._blocks():
            terms *= weights[rows]
            _add_by_cell(terms, cells, sums[own])
        return sums

    def squares(self) -> Floats:
        squares = np.zeros(len(self.totals))
        for _, own, cells, terms in self._blocks():
            _add_by_cell(terms**2, cells, squares[own])
        return squares

    def spread(self, multipliers: Floats) -> Floats:
        spread = np.zeros(self.height, np.float32)
        for rows, own, cells, terms in self._blocks():
            cells = cells.astype(np.intp)
            for term, each in zip(terms, multipliers[own].reshape(len(terms), -1), strict=True):
                term *= each.take(cells, mode="wrap")  # the mode with the cheapest check
                spread[rows] += term
        return spread

    def grams(self, rows: Ints, weights: Floats) -> Iterator[Floats]:
        matrix = self._rows(rows)
        matrix.data *= np.repeat(np.sqrt(weights), np.diff(matrix.indptr))
        gram = matrix.T @ matrix
        for first in range(0, gram.shape[0], self.width):
            block = slice(first, first + self.width)
            yield (gram if gram.shape[0] <= self.width else gram[block, block]).toarray()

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


def _add_by_cell(terms: Floats, cells: Ints, totals: Floats) -> None:
    """Add each sum's terms to its `totals`.

    Rows take turns among copies of the cells, or each addition to a large cell would wait for the
    one before. The shorter runs also keep single precision accurate.
    """
    width = len(totals) // len(terms)
    few = width <= FEW_CELLS
    places = cells + _TURNS[: len(cells)] if few else cells.astype(np.intp)
    copies = np.zeros((len(terms), *((COPIES, FEW_CELLS) if few else (1, width))), np.float32)
    for copy, term in zip(copies, terms, strict=True):
        np.add.at(copy.ravel(), places, term)
    totals += copies[..., :width].sum(axis=1, dtype=float).ravel()


class _CachedTrees(_Trees):
    """Three times as fast, in five times the memory."""

    def __init__(self, tallies: Sequence[Tally], width: int) -> None:
        super().__init__(tallies, width)
        self.by_row = self._rows(slice(None))
        self.by_equation = self.by_row.T

    def sums(self, weights: Floats) -> Floats:
        return np.asarray(self.by_equation @ weights)

    def spread(self, multipliers: Floats) -> Floats:
        return np.asarray(self.by_row @ multipliers)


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
