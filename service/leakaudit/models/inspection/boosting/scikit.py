"""scikit-learn's two gradient boosters."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from leakaudit.core.arrays import Array, Floats, Ints
from leakaudit.core.equations import Sum, Witnesses
from leakaudit.models.inspection.boosting import losses
from leakaudit.models.inspection.boosting.booster import Booster, Tree
from leakaudit.models.inspection.reading import class_weight, single
from leakaudit.models.inspection.thresholds import read_thresholds
from leakaudit.models.structure import is_a


def histogram(model: Any) -> Booster:
    def route(rows: Any) -> Iterator[Ints]:
        features = model._preprocess_X(rows, reset=False)
        categories = model._bin_mapper.make_known_categories_bitsets()
        for predictors in model._predictors:
            for predictor in predictors:
                # There is no `apply`, so make each leaf predict its own number.
                numbered = copy(predictor)
                numbered.nodes = predictor.nodes.copy()
                numbered.nodes["value"] = np.arange(len(predictor.nodes))
                yield numbered.predict(features, *categories, 1).astype(np.intp)

    # A stump's hessians cannot be worked out, so they cannot show that rows were weighted.
    weighted = hasattr(model, "_fitted_with_sw") or class_weight(model)
    plain_stumps = len(model._predictors[0][0].nodes) <= 3 and not weighted
    return Booster(
        [
            [_histogram_tree(model, predictor.nodes, k) for k, predictor in enumerate(predictors)]
            for predictors in model._predictors
        ],
        route,
        model._raw_predict,
        _loss(model, stiffness=1.0),
        len(getattr(model, "classes_", ())),
        weights=np.ones(1) if plain_stumps else None,
        share=_share(model._predictors[0][0].nodes["count"][0], held_back(model)),
    )


def held_back(model: Any) -> float:
    """The share or number of rows that the model set aside to decide when to stop."""
    by_histogram = is_a(model, "BaseHistGradientBoosting")
    stops = model.do_early_stopping_ if by_histogram else model.n_iter_no_change is not None
    return (stops and model.validation_fraction) or 0


def _share(fitted: int, held_back: float) -> float:
    return 1 - held_back if held_back < 1 else float(fitted / (fitted + held_back))


def _loss(model: Any, stiffness: float) -> losses.Loss | None:
    if model.loss == "log_loss":
        return losses.multinomial(stiffness) if len(model.classes_) > 2 else losses.logistic
    return {
        "squared_error": losses.squared,
        "exponential": losses.exponential,
        "poisson": losses.tweedie(1),
        "gamma": losses.tweedie(2),
    }.get(model.loss)


def _histogram_tree(model: Any, nodes: Array, output: int) -> Tree:
    """No hessians are stored, but a split's gain and three values determine those of its sides."""
    is_leaf = nodes["is_leaf"] == 1
    counts = nodes["count"] * is_leaf.astype(float)
    if model.monotonic_cst is not None:
        return Tree(nodes["value"], counts, output=output)
    ridge = model.l2_regularization
    steps = np.where(is_leaf, nodes["value"] / model.learning_rate, nodes["value"])
    hessians = np.full(len(nodes), np.nan)
    splits = np.flatnonzero(~is_leaf)[1:]  # the root's value is not stored
    sides = np.array([nodes["left"], nodes["right"]], np.intp)
    with np.errstate(divide="ignore", invalid="ignore"):
        own, parent = steps[sides[:, splits]], steps[splits]
        gain = nodes["gain"][splits] + ridge * parent * own[::-1]
        stiff = gain / ((own - own[::-1]) * (own - parent))
        hessians[sides[:, splits]] = np.where(
            np.abs(own - parent) > 1e-6 * np.abs(parent), stiff - ridge, np.nan
        )
        for leaf, other in (sides[:, 0], sides[::-1, 0]):
            if is_leaf[leaf] and not is_leaf[other]:
                rest = steps[other] ** 2 * (hessians[sides[:, other]].sum() + ridge)
                hessians[leaf] = (nodes["gain"][0] - rest) / steps[leaf] ** 2 - ridge
    if len(nodes) == 1:
        steps[:] = np.nan
    hessians = np.where(is_leaf, hessians, 0)
    return Tree(nodes["value"], counts, None, hessians, steps, ridge * steps, output)


def classic(model: Any) -> Booster:
    def route(rows: Any) -> Iterator[Ints]:
        features = single(rows)
        return (estimator.tree_.apply(features) for estimator in model.estimators_.ravel())

    classes = len(getattr(model, "classes_", ()))
    constant_start = model.init is None or model.init == "zero"
    return Booster(
        [
            [_classic_tree(model, estimator.tree_, k) for k, estimator in enumerate(estimators)]
            for estimators in model.estimators_
        ],
        route,
        (model.decision_function if classes else model.predict) if constant_start else None,
        _loss(model, stiffness=classes / (classes - 1)) if constant_start else None,
        classes,
        rate=model.subsample,
        share=1 - held_back(model),
    )


def _classic_tree(model: Any, tree: Any, output: int) -> Tree:
    def witnesses(rows: Any, leaves: Ints) -> Witnesses:
        everyone = np.ones(len(leaves), bool)
        return read_thresholds(tree, single(rows), leaves, everyone, model.subsample / 2)[0]

    is_leaf = tree.children_left < 0
    steps = tree.value[:, 0, 0]
    return Tree(
        model.learning_rate * steps,
        tree.n_node_samples * is_leaf.astype(float),
        tree.weighted_n_node_samples * is_leaf,
        steps=steps,
        output=output,
        more=partial(_gradient_moments, tree, model.loss == "squared_error"),
        witnesses=witnesses,
    )


def _gradient_moments(
    tree: Any, plain: bool, leaves: Ints, gradients: Floats, hessians: Floats, weights: Floats
) -> list[Sum]:
    """Each tree is a regression on gradients, so its leaves state their mean and variance."""
    mass, variance = tree.weighted_n_node_samples, tree.impurity
    means = -tree.value[:, 0, 0] if plain else _mean_gradients(tree, leaves, hessians, weights)
    squares = Sum(gradients**2 / weights, mass * (variance + means**2))
    return [squares] if plain else [Sum(gradients, mass * means), squares]


def _mean_gradients(tree: Any, leaves: Ints, hessians: Floats, weights: Floats) -> Floats:
    """Newton steps overwrote the leaves' means, but their parent's variance gives their gap."""
    mass, variance, stored = tree.weighted_n_node_samples, tree.impurity, -tree.value[:, 0, 0]
    splits = np.flatnonzero(tree.children_left >= 0)
    sides = np.array([tree.children_left[splits], tree.children_right[splits]])
    shares = mass[sides] / mass[splits]
    between = variance[splits] - (shares * variance[sides]).sum(axis=0)
    gap = np.sqrt(np.maximum(between, 0) / shares.prod(axis=0))
    # The gap's sign is lost. The pool's hessians give rough means, which settle it or do not.
    with np.errstate(invalid="ignore"):
        typical = np.bincount(leaves, hessians, len(mass)) / np.bincount(leaves, weights, len(mass))
    rough = np.where(tree.children_left < 0, stored * typical, stored)[sides]
    agreement = (rough[0] - rough[1]) / np.maximum(gap, 1e-300)
    certain = (np.sign(stored[sides]).prod(axis=0) < 0) | (np.abs(np.abs(agreement) - 1) < 0.4)
    certain &= stored[splits] != 0  # scikit-learn 1.10 wipes the parents' means
    gap = np.where(certain & (between > 1e-6 * variance[splits]), gap * np.sign(agreement), np.nan)
    means = np.full(len(mass), np.nan)
    means[sides] = stored[splits] + gap * shares[::-1] * [[1], [-1]]
    return means
