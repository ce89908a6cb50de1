"""The weight that each class had in training, from the first round of trees.

All rows start from one prediction, so a leaf's gradient and hessian sums reveal the total weight
of each class in it, and those totals are whole multiples of the class's weight.
"""

import numpy as np

from leakaudit.core.arrays import Array, Floats
from leakaudit.models.inspection.boosting.booster import Booster, Tree

TELLING_LEAVES = 8
"""So many totals share no divisor by chance."""


def recover(booster: Booster, start: Floats, labels: Array) -> tuple[Floats | None, float]:
    """Each class's weight (None if rows had their own), and how many rows a tree was fitted on."""
    first = booster.rounds[0]
    masses = [_masses(booster, tree, start) for tree in first]
    rows = float(np.nansum(masses[0] if first[0].counts is None else first[0].counts))
    by_class = _class_masses(booster, masses, start)
    weights = booster.weights
    if weights is None and _unweighted(first[0], masses[0], by_class):
        weights = np.ones(1)
    if weights is None and by_class:
        shares = np.bincount(labels, minlength=booster.classes) / len(labels)
        weights = np.array([_unit(m, rows * s) for m, s in zip(by_class, shares, strict=False)])
    if weights is None or np.isnan(weights).any():
        return None, rows
    if len(weights) == 1:
        return weights, rows
    if not by_class:
        return weights, rows / weights.take(labels, mode="clip").mean()
    implied = sum(mass.sum() / weight for mass, weight in zip(by_class, weights, strict=True))
    if first[0].counts is None:
        return weights, implied
    return (weights if booster.weights is not None or abs(implied - rows) < 0.5 else None), rows


def _masses(booster: Booster, tree: Tree, start: Floats) -> Floats:
    if tree.masses is not None:
        return tree.masses
    if tree.hessians is None or booster.loss is None:
        return np.full(len(tree.values), np.nan)
    zero, one = booster.loss(np.tile(start[:, None], 2), np.arange(2))[1][tree.output]
    if zero == one:
        return np.asarray(tree.hessians / zero)
    # The hessian is linear in the target, and the start is the log of the mean target.
    total = np.nansum(tree.hessians) / (zero + (one - zero) * np.exp(start[0]))
    return np.array([total]) if tree.counts is None else tree.counts * total / tree.counts.sum()


def _class_masses(booster: Booster, masses: list[Floats], start: Floats) -> list[Floats]:
    if not booster.classes or booster.loss is None or len(masses) != len(start):
        return []
    labels = np.arange(booster.classes)
    gradients, hessians = booster.loss(np.tile(start[:, None], booster.classes), labels)
    by_class = []
    for tree, mass in zip(booster.rounds[0], masses, strict=True):
        if tree.steps is None:
            return []
        own = tree.output if len(start) > 1 else 1
        pull = gradients[tree.output] + tree.steps[:, None] * hessians[tree.output]
        inside = -(tree.penalties + mass * pull[:, own - 1]) / (pull[:, own] - pull[:, own - 1])
        leaves = mass > 0
        by_class += (
            [inside[leaves]] if len(start) > 1 else [(mass - inside)[leaves], inside[leaves]]
        )
    return by_class if all(len(m) and np.isfinite(m).all() for m in by_class) else []


def _unweighted(tree: Tree, masses: Floats, by_class: list[Floats]) -> bool:
    leaves = masses > 0
    if tree.counts is not None:
        return bool(leaves.any() and np.allclose(masses[leaves], tree.counts[leaves], rtol=1e-4))
    return bool(_whole(masses[leaves]).all()) and not any(
        np.count_nonzero(whole := np.rint(m).astype(int)) >= TELLING_LEAVES
        and np.gcd.reduce(whole) > 1
        for m in by_class
    )


def _unit(masses: Floats, expected_rows: float) -> float:
    """The weight of which all `masses` are whole multiples, or NaN."""
    shares = np.sort(masses[masses > 1e-5 * masses.max()]) / masses.sum()
    rows = np.arange(1, 4 * expected_rows + 100)
    for share in shares:
        rows = rows[_whole(rows * share) & (rows * share > 0.5)]
    if not len(rows):
        return np.nan
    best = 0 if len(shares) >= TELLING_LEAVES else np.abs(rows - expected_rows).argmin()
    return float(masses.sum() / rows[best])


def _whole(numbers: Floats) -> Array:
    return np.asarray(np.abs(numbers - np.rint(numbers)) < 2e-3 + 1e-6 * np.abs(numbers))
