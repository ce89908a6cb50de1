"""scikit-learn's trees, and the forests and bags made of them."""

from typing import Any

import numpy as np

from leakaudit.core.arrays import Array, Floats, Ints
from leakaudit.core.equations import Equations, Sum, System, Tally
from leakaudit.core.equations.sums import NO_WITNESSES
from leakaudit.models.inspection.reading import PROBE, Unreadable, collect, confirm, head, single
from leakaudit.models.inspection.thresholds import read_thresholds
from leakaudit.models.structure import is_a


def read(model: Any, rows: Any, labels: Array) -> Equations:
    trees = [model] if is_a(model, "BaseDecisionTree") else model.estimators_
    if not all(is_a(tree, "BaseDecisionTree") and tree.n_outputs_ == 1 for tree in trees):
        raise Unreadable("Its members are not decision trees with one output.")
    if hasattr(model, "samplers_"):
        raise Unreadable("Its trees count resampled copies of rows, not the rows themselves.")
    features = single(rows)
    subsets = model.estimators_features_ if is_a(model, "BaseBagging") else None
    bagged = is_a(model, "BaseForest", "BaseBagging")
    fitted = model._n_samples if bagged else trees[0].tree_.n_node_samples[0]

    def tally(position: int) -> Tally:
        tree = trees[position]
        seen = features if subsets is None else features[:, subsets[position]]
        if position == 0:
            _check(tree, head(seen, PROBE))
        return _tally(model, tree, seen, labels, tree.tree_.n_node_samples[0] / fitted)

    tallies, weakened = collect(map(tally, range(len(trees))), len(trees))
    return Equations((System(tallies, fitted=float(fitted)),), weakened=weakened)


def _check(estimator: Any, features: Any) -> None:
    predict = getattr(estimator, "predict_proba", estimator.predict)
    confirm(
        estimator.tree_.value[estimator.tree_.apply(features)], predict(features, check_input=False)
    )


def _tally(model: Any, estimator: Any, features: Any, labels: Array, rate: float) -> Tally:
    """Cells are leaves split by label; those that training left empty count as equations too."""
    tree = estimator.tree_
    leaves = tree.apply(features)
    if is_a(estimator, "ClassifierMixin"):
        kinds, counts, noise = _by_class(estimator, labels, model)
        sums: list[Sum] = []
    else:
        kinds, counts, noise, sums = _by_target(estimator, leaves, labels, model)
    width = counts.shape[1]
    rates = np.full(width, rate)
    # Forests from older versions lack the field, and drew evenly whatever the weights.
    uneven = getattr(model, "_sample_weight", None) is not None
    if uneven and rate < 1 and is_a(estimator, "ClassifierMixin"):
        # Classes were drawn at different rates; the pool shows about how large each was.
        shares = np.maximum(np.bincount(kinds, minlength=width), 1) / len(kinds)
        rates = np.clip(rate * counts.sum(axis=0) / counts.sum() / shares, 0.001, 0.99)
    cells = leaves * width + kinds
    witnesses = NO_WITNESSES
    if estimator.splitter == "best":
        possible = counts.ravel()[cells] > 0
        witnesses, unseen = read_thresholds(tree, features, leaves, possible, max(rate, 0.01) / 2)
        cells[unseen] = kinds[unseen]  # the root's cells, which are empty
    if rate < 1:
        # All empty cells of a label say the same, and one takes less room than thousands.
        cells = np.where(counts.ravel()[cells] > 0, cells, kinds)
    sums = [Sum(None, counts.ravel(), noise.ravel()), *sums]
    return Tally.of(cells, sums, np.tile(rates, len(counts)), witnesses)


def _by_class(estimator: Any, labels: Ints, model: Any) -> tuple[Ints, Floats, Floats]:
    """A leaf states its distinct rows, but only the weight of each class among them."""
    tree = estimator.tree_
    leaves = np.flatnonzero(tree.children_left < 0)
    distinct = tree.n_node_samples[leaves, None]
    masses = tree.value[leaves, 0] * tree.weighted_n_node_samples[leaves, None]
    root = np.sqrt(distinct)
    # How many distinct rows a unit of each class's weight stands for.
    units = np.linalg.lstsq(masses / root, root[:, 0])[0]
    average = distinct.sum() / masses.sum()
    if len(leaves) <= len(units) or masses[:, units <= 0].any():
        units = np.full(len(units), average)
    guesses = masses * units
    spread = np.mean((guesses.sum(axis=1, keepdims=True) - distinct) ** 2 / distinct)
    shares = guesses / guesses.sum(axis=1, keepdims=True)

    # A bag's member knows only the classes it drew; the last column takes all the others.
    own = estimator.classes_.astype(int) if is_a(model, "BaseBagging") else np.arange(len(units))
    columns = np.full(max(labels.max(), own.max()) + 1, len(own))
    columns[own] = np.arange(len(own))
    counts, noise = np.zeros((2, tree.node_count, len(own) + 1))
    counts[leaves, :-1] = shares * distinct
    noise[leaves, :-1] = spread * distinct * shares * (1 - shares)
    return columns[labels], counts, noise


def _by_target(
    estimator: Any, leaves: Ints, targets: Floats, model: Any
) -> tuple[Ints, Floats, Floats, list[Sum]]:
    """A leaf states its distinct rows, and the mean and variance of their targets."""
    tree = estimator.tree_
    is_leaf = tree.children_left < 0
    distinct, mass = tree.n_node_samples * is_leaf, tree.weighted_n_node_samples
    counts = np.column_stack([distinct, np.zeros(tree.node_count)])
    kinds = np.zeros(len(leaves), np.intp)
    if estimator.criterion == "absolute_error" or estimator.monotonic_cst is not None:
        return kinds, counts, np.zeros_like(counts), []
    means, variances = tree.value[:, 0, 0], np.maximum(tree.impurity, 0)
    errors = targets - means[leaves]
    squared = estimator.criterion != "poisson"
    if squared:
        # No row of a leaf can be further from the mean than all of its variance allows.
        lightest = np.minimum(mass / tree.n_node_samples, 1)
        reach = variances * mass / lightest + 1e-12 * means**2
        kinds = (errors**2 > reach[leaves]).astype(np.intp)
    repeats = mass[is_leaf] / distinct[is_leaf] / (mass[0] / distinct.sum())
    spread = np.mean((repeats - 1) ** 2 * distinct[is_leaf])
    if is_leaf.sum() < 2 or distinct.sum() < 2 * is_leaf.sum():
        return kinds, counts, np.zeros_like(counts), []

    def moment(term: Floats) -> Sum:
        term = np.where(kinds == 0, term, 0)
        cells, width = 2 * leaves, counts.size
        squares = np.bincount(cells, term**2, width) / np.maximum(
            np.bincount(cells, None, width), 1
        )
        return Sum(term, np.zeros(width), spread * counts.ravel() * squares)

    sums = [moment(errors), moment(errors**2 - variances[leaves])] if squared else [moment(errors)]
    return kinds, counts, np.zeros_like(counts), sums
