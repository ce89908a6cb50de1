"""One column of the audited rows, and what it says of a row that a model holds its value."""

import operator
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leakaudit.core.arrays import Array, Bools, Floats

COMMON = 10
"""That a list holds a value shared by more audited rows than this says nothing of any one."""
REACH = 6
"""Audited values on each side of a cut that are tried as the two it lies between."""
NO_TEXTS = pd.Index([], dtype=str)


class Found(NamedTuple):
    evidence: Floats | float = 0.0
    """Of each row's membership. Evidence from different columns adds up."""
    unmatched: int = 0
    """Entries that could be about people, but match no audited row."""
    matched: int = 0
    cuts: Floats | float = 0.0
    """Evidence from numbers that merely mark a place in a column."""
    column: str = ""
    """The input column that the unmatched entries are from, if that is known."""

    @classmethod
    def together(cls, found: Iterable["Found"]) -> "Found":
        total = cls()
        for each in found:
            total = cls(*map(operator.add, total, each))
        return total


class Column:
    """Its distinct values are sorted `numbers` or else `texts`; missing cells match nothing."""

    def __init__(self, cells: "pd.Series[Any]") -> None:
        self._codes, distinct = pd.factorize(cells)
        self.numbers, self.texts = split(distinct)
        if len(self.numbers):
            self.numbers, places = np.unique(self.numbers, return_inverse=True)
            self._codes = np.append(places, -1)[self._codes]
        self._rarity = rarity(np.bincount(self._codes[self._codes >= 0]))

    def evidence(self, held: Array) -> Floats:
        """For each row, from how surely each distinct value is held."""
        return np.asarray(np.append(held * self._rarity, 0)[self._codes])

    def among(self, kept: Floats) -> tuple[Bools, Bools]:
        """Which of its numbers are among the sorted `kept`, and which of those among its own."""
        slack = np.abs(self.numbers) * _rounding(kept)
        first = np.searchsorted(kept, self.numbers - slack)
        held = first < np.searchsorted(kept, self.numbers + slack, "right")
        return held, np.bincount(first[held], minlength=len(kept)) > 0

    def behind(self, cuts: Floats, steps: int) -> tuple[Floats, Bools]:
        """How surely each of its numbers is behind one of `cuts`, and which cuts have any.

        A cut is a training value, the middle of two, or a quantile: that is a whole number of
        `steps`-ths along the way between two.
        """
        near = np.searchsorted(self.numbers, cuts)[:, None] + np.arange(-REACH, REACH)
        inside = (near >= 0) & (near < len(self.numbers))
        near = near.clip(0, len(self.numbers) - 1)
        gaps = np.where(inside, np.abs(self.numbers[near] - cuts[:, None]), np.inf)
        rounding = np.abs(cuts)[:, None] * _rounding(cuts)
        same = (gaps <= rounding) & (gaps == gaps.min(axis=1, keepdims=True))
        below, above = gaps[:, :REACH, None], gaps[:, None, REACH:]
        with np.errstate(invalid="ignore"):
            along = steps * below / (below + above)
            pairs = np.abs(below - above) <= 2 * rounding[..., None]
            pairs |= (np.abs(along - along.round()) < 1e-6) & np.isfinite(below + above)
        pairs &= ~same.any(axis=1)[:, None, None]
        # Rounded data fits several pairs, which share the credit.
        shares = pairs / np.maximum(pairs.sum(axis=(1, 2), keepdims=True), 1)
        credit = same + np.hstack([shares.sum(axis=2), shares.sum(axis=1)])
        held = np.zeros(len(self.numbers))
        np.maximum.at(held, near, credit)
        return held, credit.any(axis=1)


def _rounding(kept: Floats) -> float:
    """The relative error that storing these numbers may have brought."""
    with np.errstate(over="ignore"):
        single = (kept.astype(np.float32) == kept).all()
    return float(np.finfo(np.float32).eps) if single else 1e-14


def split(values: Collection[Any]) -> tuple[Floats, "pd.Index[str]"]:
    """`values` as numbers if they all are, and else as text, which is how dates are compared."""
    array = np.asarray(values)
    if array.dtype.kind in "biuf":
        return array[~np.isnan(array)].astype(float), NO_TEXTS
    index = pd.Index(array, tupleize_cols=False).dropna().infer_objects()
    return (
        split(index.to_numpy()) if index.dtype.kind in "biuf" else (np.empty(0), index.astype(str))
    )


def rarity(sharers: Array) -> Floats:
    """From even odds, how far one of these rows being a member moves each towards certainty."""
    return np.where(sharers > COMMON, 0, 1 / (2.0 ** sharers.clip(1, COMMON) - 1))
