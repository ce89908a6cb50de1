"""Quick learners for the audit's own use. Each predicts rows that it was not fitted on."""

from typing import NamedTuple

import numpy as np

from leakaudit.core.arrays import Array, Bools, Floats

MAX_TRAINING_ROWS = 20_000
MAX_FOREST_CELLS = 10_000_000


class Effort(NamedTuple):
    trees: int
    rows: int = MAX_TRAINING_ROWS
    """Each tree is grown on up to half as many."""


def forest(
    features: Floats, targets: Array, others: Floats, classes: int | None, effort: Effort, seed: int
) -> Floats:
    """Class probabilities for `others`, or with no `classes` a number for each."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    others = np.ascontiguousarray(others)
    trees, size = effort.trees, min(len(features), effort.rows)
    width = features.shape[1]
    features, rng = np.ascontiguousarray(features), np.random.default_rng(seed)
    total = np.zeros((len(others), classes or 1))
    grow = DecisionTreeClassifier if classes else DecisionTreeRegressor
    for _ in range(trees):
        sample = rng.choice(len(features), (size + 1) // 2, replace=False)
        tree = grow(
            min_samples_leaf=max(5, size * (classes or 1) // MAX_FOREST_CELLS),
            max_features=min(width, round(1.5 * width**0.5)),
            random_state=rng.integers(2**31),
        ).fit(features[sample], targets[sample])
        values = np.zeros((tree.tree_.node_count, classes or 1))
        values[:, tree.classes_ if classes else [0]] = tree.tree_.value[:, 0]
        total += values[tree.apply(others, check_input=False)]
    return total / trees if classes else total[:, 0] / trees


def boosted_log_odds(features: Floats, positive: Bools, others: Floats, seed: int) -> Floats:
    """How much likelier each of `others` is among the positive rows than among the rest."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    features, positive = features[:MAX_TRAINING_ROWS], positive[:MAX_TRAINING_ROWS]
    varied = ~np.isnan(features).all(axis=0)
    share = positive.mean()
    if share in (0, 1) or not varied.any():
        return np.zeros(len(others))
    booster = HistGradientBoostingClassifier(
        max_iter=20,
        learning_rate=0.25,
        max_leaf_nodes=8,
        min_samples_leaf=max(5, len(features) // 100),
        max_bins=63,
        early_stopping=False,
        random_state=seed,
    ).fit(features[:, varied], positive)
    return np.asarray(booster.decision_function(others[:, varied]) - np.log(share / (1 - share)))
