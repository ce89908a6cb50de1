"""Averages over each row's neighbours, in time and memory linear in the pool.

A model's answer for a row moves with the rows around it that happened to be in training. What
the neighbours share is therefore noise, and what is left over is the row's own membership.
"""

import numpy as np
from scipy import sparse

from leakaudit.core.arrays import Floats, Ints
from leakaudit.core.evidence import Evidence
from leakaudit.core.learning.columns import standardized

SCALES = ((12, 2), (8, 12))
"""Trees, and the fewest rows in a leaf: close neighbours, and more distant ones."""
DISTRICT = 16_384
"""A larger pool is first cut into districts, whose trees grow within the processor's cache."""
MAX_SPLIT_COLUMNS = 16
MAX_LINEAR_COLUMNS = 512


class Neighbours:
    """Rows are neighbours where they share a leaf of trees that imitate the references."""

    def __init__(self, evidence: Evidence) -> None:
        rows = standardized(evidence)
        groups = np.zeros(len(rows), int) if evidence.regression else evidence.labels
        self._scales = [
            _Leaves(leaves, None if evidence.regression else groups)
            for leaves in _grow(evidence, evidence.rng("neighbours"))
        ]
        self._trend = _Trend(rows[:, :MAX_LINEAR_COLUMNS], groups)
        self.crowding = self.average(np.ones((len(rows), 1), np.float32))[..., 0]
        """How much weight each kind of average has behind it, for each row."""

    def average(self, values: Floats) -> Floats:
        """Several averages of the other rows' `values`: (rows, n) in, (kinds, rows, n) out."""
        kinds = [kind for scale in self._scales for kind in scale.average(values)]
        return np.stack([*kinds, self._trend.predict(values)])


def _outputs(evidence: Evidence, rng: np.random.Generator) -> Floats:
    """What the recipe tends to answer for each row, which says what columns matter to it."""
    assert evidence.references is not None
    fit = evidence.references.fit
    if evidence.regression:
        return np.asarray(fit.mean(axis=0) + evidence.labels)
    classes = evidence.predictions.shape[1]
    if classes == 2:
        return np.asarray(fit.clip(-8, 8).mean(axis=0) * (2 * evidence.labels - 1))
    return evidence.predictions @ rng.normal(size=(classes, 6))


def _grow(evidence: Evidence, rng: np.random.Generator) -> list[Ints]:
    """For each scale, each row's leaf in each tree."""
    rows, outputs = standardized(evidence), _outputs(evidence, rng)
    outputs = (outputs - outputs.mean()) / (outputs.std() or 1)
    districts = _leaves(rows, outputs, rng, min_samples_split=DISTRICT, min_samples_leaf=100)
    grown: list[Ints] = [np.empty((len(rows), trees), np.int32) for trees, _ in SCALES]
    first = 0
    for district in _groups(districts):
        local = np.asfortranarray(rows[district]), outputs[district]
        for leaves, (trees, least) in zip(grown, SCALES, strict=True):
            evidence.proceed()
            found = [_leaves(*local, rng, min_samples_leaf=least) for _ in range(trees)]
            leaves[district] = first + np.column_stack(found)
        first += 2 * len(district)  # more than a tree has nodes
    return grown


def _leaves(rows: Floats, outputs: Floats, rng: np.random.Generator, **limits: int) -> Ints:
    from sklearn.tree import ExtraTreeRegressor

    tree = ExtraTreeRegressor(
        max_features=int(np.clip(0.7 * rows.shape[1], 1, MAX_SPLIT_COLUMNS)),
        max_depth=64,
        random_state=rng.integers(2**31),
        **limits,
    )
    return np.asarray(tree.fit(rows, outputs).apply(rows))


def _groups(keys: Ints) -> list[Ints]:
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


class _Leaves:
    def __init__(self, leaves: Ints, labels: Ints | None) -> None:
        shares = np.column_stack([np.bincount(tree)[tree] for tree in leaves.T]).astype(np.float32)
        shares = 1 / (np.maximum(shares - 1, 1) * leaves.shape[1])
        self._own = shares.sum(axis=1, keepdims=True)
        self._all = _incidence(leaves, shares)
        self._same = None if labels is None else _incidence(leaves, shares, labels)

    def average(self, values: Floats) -> list[Floats]:
        """Over all neighbours; for a classifier, those with the row's label and the rest apart."""
        total = self._all @ (self._all.T @ values)
        if self._same is None:
            return [total - self._own * values]
        same = self._same @ (self._same.T @ values)
        return [same - self._own * values, total - same]


def _incidence(leaves: Ints, shares: Floats, labels: Ints | None = None) -> sparse.csr_array:
    """Rows by leaves, such that its product with its transpose averages within leaves."""
    cells, used = np.empty_like(leaves), 0
    for position, tree in enumerate(leaves.T):
        keys = tree if labels is None else tree * np.int64(labels.max() + 1) + labels
        distinct, codes = np.unique(keys, return_inverse=True)
        cells[:, position] = codes + used
        used += len(distinct)
    starts = np.arange(0, cells.size + 1, cells.shape[1], dtype=np.int32)
    return sparse.csr_array((np.sqrt(shares).ravel(), cells.ravel(), starts))


class _Trend:
    """Leave-one-out ridge regression within each class, for what smooth models share widely."""

    def __init__(self, rows: Floats, groups: Ints) -> None:
        self._parts = []
        for part in _groups(groups):
            design = np.column_stack(
                [rows[part] - rows[part].mean(axis=0), np.full(len(part), 10.0)]
            )
            gram = design.T @ design + design.shape[1] * np.eye(design.shape[1])
            basis = np.linalg.solve(np.linalg.cholesky(gram), design.T).T.astype(np.float32)
            self._parts.append((part, basis, np.square(basis).sum(axis=1, keepdims=True)))

    def predict(self, values: Floats) -> Floats:
        predicted = np.empty_like(values)
        for part, basis, leverage in self._parts:
            own = values[part]
            fitted = basis @ (basis.T @ own)
            predicted[part] = (fitted - leverage * own) / np.maximum(1 - leverage, 0.01)
        return predicted
