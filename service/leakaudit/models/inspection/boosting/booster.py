"""A boosted model in terms that all the libraries share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from leakaudit.core.arrays import Floats, Ints
from leakaudit.core.equations import Sum, Witnesses
from leakaudit.models.inspection.boosting.losses import Loss

ROUTED_AT_ONCE = 2**25
"""Rows times trees in one call to a library, which answers with four bytes for each."""


@dataclass(frozen=True)
class Tree:
    """Arrays have one entry for each leaf number; NaN where the file does not say."""

    values: Floats
    """What the leaf adds to the raw prediction."""
    counts: Floats | None = None
    masses: Floats | None = None
    """The sum of its rows' weights."""
    hessians: Floats | None = None
    steps: Floats | None = None
    """Its value before shrinkage, which makes Σ(gradient + step × hessian) equal −`penalties`."""
    penalties: Floats | float = 0.0
    output: int = 0
    more: Callable[[Ints, Floats, Floats, Floats], list[Sum]] | None = None
    """Sums particular to the library, from the rows' leaves, gradients, hessians and weights."""
    witnesses: Callable[[Any, Ints], Witnesses] | None = None


Route: TypeAlias = Callable[[Any], Iterator[Ints]]


@dataclass(frozen=True)
class Booster:
    rounds: Sequence[Sequence[Tree]]
    """The trees of one round were all fitted to the same predictions."""
    route: Route
    """Each tree's leaf for each row, in the order of `rounds`."""
    raw: Callable[[Any], Floats] | None
    """The library's own raw predictions; None where training cannot be replayed."""
    loss: Loss | None
    classes: int = 0
    weights: Floats | None = None
    """Of each class, or a single 1, where the file states them."""
    rate: float | None = 1.0
    """The share of the rows that each tree drew; None where the file does not say."""
    share: float = 1.0
    skip_first: bool = False
    """The starting prediction is known too roughly for the first round's gradients."""


def in_batches(trees: int, rows: int, leaves: Callable[[int, int], Ints]) -> Iterator[Ints]:
    """Columns of `leaves(first, last)`, asked for in ranges that fit in memory."""
    size = max(ROUTED_AT_ONCE // rows, 1)
    for first in range(0, trees, size):
        batch = np.reshape(leaves(first, min(first + size, trees)), (rows, -1))
        for column in batch.T:
            yield column.astype(np.intp)
