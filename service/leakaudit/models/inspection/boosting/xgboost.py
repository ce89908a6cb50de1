"""XGBoost, from the JSON form of its model. Its leaves state hessian sums but no counts."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from leakaudit.core.arrays import Bools, Floats, Ints
from leakaudit.models.inspection.boosting import losses
from leakaudit.models.inspection.boosting.booster import Booster, Tree, in_batches
from leakaudit.models.inspection.reading import Unreadable

TOLERANCE = 1e-5
COUNTING = ("reg:absoluteerror", "reg:quantileerror")
"""Before XGBoost 3.4 these have unit hessians, and leaf values that fail `balanced`."""


def read(model: Any) -> Booster:
    import xgboost

    native = _native(model)
    learner = _learner(native)
    if learner["gradient_booster"]["name"] != "gbtree":
        raise Unreadable("Only XGBoost's gbtree booster can be replayed.")
    ensemble = learner["gradient_booster"]["model"]
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in ensemble["trees"]):
        raise Unreadable("XGBoost trees with several outputs in each leaf cannot be replayed.")
    settings = _settings(native)
    nodes = [_Nodes(tree) for tree in ensemble["trees"]]
    shrinkage = _shrinkage(nodes, settings)
    objective = learner["objective"]
    loss, classes = _loss(objective, int(learner["learner_model_param"]["num_class"]))
    if objective["name"] in COUNTING and not all((n.hessians % 1 == 0).all() for n in nodes):
        raise Unreadable(
            f"With {objective['name']}, its leaves do not count rows: XGBoost smooths that loss "
            "since version 3.4, by a scale that the file does not state, or the rows were weighted."
        )
    trees = [n.tree(shrinkage, k) for n, k in zip(nodes, ensemble["tree_info"], strict=True)]
    rounds = [trees[first:last] for first, last in pairwise(ensemble["iteration_indptr"])]
    positive = _positive_weight(objective)

    def matrix(rows: Any) -> Any:
        missing = getattr(model, "missing", np.nan)
        return xgboost.DMatrix(rows, missing=missing, enable_categorical=True, nthread=1)

    def route(rows: Any) -> Iterator[Ints]:
        inputs = matrix(rows)

        def leaves(first: int, last: int) -> Any:
            return native[first:last].predict(inputs, pred_leaf=True, validate_features=False)

        return in_batches(len(rounds), rows.shape[0], leaves)

    return Booster(
        rounds,
        route,
        lambda rows: native.predict(matrix(rows), output_margin=True, validate_features=False),
        loss,
        classes,
        np.array([1, positive]) if classes == 2 and positive != 1 else None,
        # A native file forgets its settings, and reports the default of 1.
        float(settings["subsample"]) if float(settings["subsample"]) < 1 else None,
    )


def cuts(native: Any) -> dict[int, list[np.float32]]:
    """The thresholds of the splits on each numeric column."""
    booster = _learner(native)["gradient_booster"]
    found = defaultdict(list)
    for tree in booster.get("gbtree", booster)["model"].get("trees", ()):
        names = ("split_indices", "split_conditions", "split_type", "left_children")
        for column, threshold, kind, left in zip(*map(tree.get, names), strict=True):
            if left >= 0 and kind == 0:
                found[column].append(np.float32(threshold))
    return found


def total_weight(model: Any) -> float | None:
    """Every row starts from one prediction, so the first root's hessian is a multiple of it."""
    native = _native(model)
    learner = _learner(native[:1])
    objective, stated = learner["objective"], learner["learner_model_param"]
    start = np.ravel(json.loads(stated["base_score"]))
    loss, classes = _loss(objective, int(stated["num_class"]))
    if loss is losses.logistic:
        # The starting chance is also the positive rows' share of the weight.
        chance = expit(start[0]) if objective["name"] == "binary:logitraw" else start[0]
        each = chance * (1 - chance) / (1 - chance + chance / _positive_weight(objective))
    elif loss and (classes or objective["name"] == "reg:squarederror"):
        each = loss(np.resize(start, (classes or 1, 1)), np.zeros(1))[1][0, 0]
    else:
        return None
    root = learner["gradient_booster"]["model"]["trees"][0]["sum_hessian"][0]
    return float(root / each / float(_settings(native)["subsample"]))


def _native(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def _learner(native: Any) -> Any:
    return json.loads(native.save_raw("json"))["learner"]


def _settings(native: Any) -> Any:
    return json.loads(native.save_config())["learner"]["gradient_booster"]["tree_train_param"]


def _positive_weight(objective: dict[str, Any]) -> float:
    return float(objective.get("reg_loss_param", {}).get("scale_pos_weight", 1))


def _loss(objective: dict[str, Any], outputs: int) -> tuple[losses.Loss | None, int]:
    """The loss, and the number of classes."""
    match objective["name"]:
        case "binary:logistic" | "binary:logitraw":
            return losses.logistic, 2
        case "multi:softprob" | "multi:softmax":
            return losses.multinomial(2.0), outputs
        case "reg:logistic":
            return losses.logistic, 0
        case name if name in ("reg:squarederror", *COUNTING):
            return losses.squared, 0
        case "count:poisson":
            step = float(objective["poisson_regression_param"]["max_delta_step"])
            return losses.tweedie(1, np.exp(step)), 0
        case "reg:gamma":
            return losses.tweedie(2), 0
        case "reg:tweedie":
            power = objective["tweedie_regression_param"]["tweedie_variance_power"]
            return losses.tweedie(float(power)), 0
    return None, 0


class _Nodes:
    """A node's gradient sum is linear in (1, λ, 1/η, λ/η, α): leaves alone are shrunk by η."""

    def __init__(self, tree: dict[str, Any]) -> None:
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        self.is_leaf = left < 0
        splits = np.flatnonzero(~self.is_leaf)
        self.sides = np.array([left[splits], right[splits]])
        self.hessians = np.array(tree["sum_hessian"], np.float32).astype(float)
        stored = np.where(self.is_leaf, tree["split_conditions"], tree["base_weights"])
        self.values = stored.astype(np.float32).astype(float)
        inner, outer = self.values * ~self.is_leaf, self.values * self.is_leaf
        parts = np.column_stack(
            [inner * self.hessians, inner, outer * self.hessians, outer, np.sign(self.values)]
        )
        self.imbalance = parts[splits] - parts[self.sides].sum(axis=0)
        self.size = np.abs(parts[splits]) + np.abs(parts[self.sides]).sum(axis=0)

    def balanced(self, shrinkage: Floats) -> Bools:
        """The splits whose gradient sum equals that of their sides."""
        scale = self.size @ np.abs(shrinkage)
        return np.asarray(np.abs(self.imbalance @ shrinkage) <= TOLERANCE * scale)

    def tree(self, shrinkage: Floats, output: int) -> Tree:
        _, ridge, unshrink, _, lasso = shrinkage
        trusted = self.sides[:, self.balanced(shrinkage)]
        steps = np.full(len(self.values), np.nan)
        steps[trusted] = np.where(
            self.values[trusted] == 0, np.nan, self.values[trusted] * unshrink
        )
        reached = np.isin(np.arange(len(steps)), [0, *self.sides.ravel()])
        return Tree(
            self.values,
            hessians=self.hessians * (self.is_leaf & reached),
            steps=steps,
            penalties=ridge * steps + lasso * np.sign(steps),
            output=output,
        )


def _shrinkage(nodes: list[_Nodes], settings: dict[str, str]) -> Floats:
    """(1, λ, 1/η, λ/η, α) from the settings, or from the splits where that fits better."""
    ridge, rate, lasso = (float(settings[name]) for name in ("lambda", "eta", "alpha"))
    stated = np.array([1, ridge, 1 / rate, ridge / rate, lasso])
    sample = nodes[:: len(nodes) // 200 + 1]
    imbalance = np.concatenate([tree.imbalance for tree in sample])
    imbalance /= np.concatenate([tree.size for tree in sample]).sum(axis=1, keepdims=True) + 1e-30
    implied, kept = stated, np.ones(len(imbalance), bool)
    # Clipped and zeroed values break the balance, so fit again without the worst splits.
    for _ in range(4 if len(imbalance) else 0):
        implied = np.append(1, np.linalg.lstsq(imbalance[kept, 1:], -imbalance[kept, 0])[0])
        implied[1] = implied[3] / (implied[2] or 1)
        misfit = np.abs(imbalance @ implied)
        kept = misfit <= 4 * np.median(misfit)
    return max(stated, implied, key=lambda guess: sum(n.balanced(guess).sum() for n in sample))
