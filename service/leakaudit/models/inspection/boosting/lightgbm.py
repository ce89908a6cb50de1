"""LightGBM, from the text form of its model."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from leakaudit.core.arrays import Array, Floats, Ints
from leakaudit.models.inspection.boosting import losses
from leakaudit.models.inspection.boosting.booster import Booster, Tree, in_batches
from leakaudit.models.inspection.reading import Unreadable

ALTERED_STEPS = ("max_delta_step", "path_smooth", "monotone_constraints")
ALTERED_GRADIENTS = ("linear_tree", "use_quantized_grad", "reg_sqrt")


def read(model: Any, labels: Array) -> Booster:
    native = getattr(model, "booster_", model)
    fields, settings = _parse(native.model_to_string(num_iteration=-1))
    outputs = native.num_model_per_iteration()
    rate = _rate(settings)
    if rate is None:
        raise Unreadable("LightGBM drew its rows unevenly (GOSS, or bagging by class).")
    trees = [_tree(each, settings, number % outputs) for number, each in enumerate(fields)]
    binary = settings["objective"] == "binary"
    exact_start = rate == 1 and not (
        (binary and _reweighted(settings)) or _is_set(settings, "lambda_l1")
    )
    trees[:outputs] = [_without_start(tree, settings) for tree in trees[:outputs]]

    def route(rows: Any) -> Iterator[Ints]:
        def leaves(first: int, last: int) -> Any:
            return native.predict(rows, first, last - first, pred_leaf=True, num_threads=1)

        return in_batches(len(trees) // outputs, rows.shape[0], leaves)

    replays = settings["boosting"] == "gbdt" and not any(
        _is_set(settings, name) for name in ALTERED_GRADIENTS
    )
    return Booster(
        [trees[first : first + outputs] for first in range(0, len(trees), outputs)],
        route,
        (lambda rows: native.predict(rows, 0, -1, raw_score=True)) if replays else None,
        _loss(settings, outputs) if replays else None,
        2 if binary else outputs * (outputs > 1),
        None if exact_start else _stated_weights(trees[0], settings, labels, rate),
        rate,
        skip_first=True,
    )


def rows_fitted(model: Any) -> int | None:
    fields, settings = _parse(getattr(model, "booster_", model).model_to_string(num_iteration=1))
    return int(_numbers(fields[0]["leaf_count"]).sum()) if _rate(settings) == 1 else None


def cuts(native: Any) -> dict[int, list[float]]:
    """The thresholds of the splits on each numeric column."""
    found = defaultdict(list)
    for tree in _parse(native.model_to_string(num_iteration=-1))[0]:
        splits = (tree[name].split() for name in ("split_feature", "threshold", "decision_type"))
        for column, threshold, kind in zip(*splits, strict=True):
            if int(kind) % 2 == 0:
                found[int(column)].append(float(threshold))
    return found


def _parse(text: str) -> tuple[list[dict[str, str]], dict[str, str]]:
    trees, rest = text.split("\nend of trees", 1)
    fields = [dict(re.findall(r"(?m)^(\w+)=(.*)$", tree)) for tree in trees.split("\nTree=")[1:]]
    return fields, dict(re.findall(r"(?m)^\[(\w+): (.*)\]$", rest))


def _numbers(text: str) -> Floats:
    return np.array(text.split(), float)


def _is_set(settings: dict[str, str], name: str) -> bool:
    return bool(_numbers(settings.get(name, "").replace(",", " ")).any())


def _rate(settings: dict[str, str]) -> float | None:
    if "goss" in (settings["boosting"], settings.get("data_sample_strategy")):
        return None
    if not _is_set(settings, "bagging_freq"):
        return 1.0
    even = settings["pos_bagging_fraction"] == settings["neg_bagging_fraction"] == "1"
    return float(settings["bagging_fraction"]) if even else None


def _reweighted(settings: dict[str, str]) -> bool:
    return _is_set(settings, "is_unbalance") or settings["scale_pos_weight"] != "1"


def _loss(settings: dict[str, str], outputs: int) -> losses.Loss | None:
    return {
        "regression": losses.squared,
        "binary": losses.logistic if settings["sigmoid"] == "1" else None,
        "multiclass": losses.multinomial(outputs / max(outputs - 1, 1)),
        "poisson": losses.tweedie(1, np.exp(float(settings["poisson_max_delta_step"]))),
        "gamma": losses.tweedie(2),
        "tweedie": losses.tweedie(float(settings["tweedie_variance_power"])),
    }.get(settings["objective"])


def _tree(fields: dict[str, str], settings: dict[str, str], output: int) -> Tree:
    values, counts = _numbers(fields["leaf_value"]), _numbers(fields["leaf_count"])
    if len(values) == 1:
        return Tree(values, counts, output=output)
    tree = Tree(values, counts, hessians=_numbers(fields["leaf_weight"]), output=output)
    if any(_is_set(settings, name) for name in ALTERED_STEPS):
        return tree
    steps = values / float(fields["shrinkage"])
    # Splits on categories may add a penalty of their own.
    by_category = _numbers(fields["decision_type"]) % 2 == 1
    for side in ("left_child", "right_child"):
        children = _numbers(fields[side]).astype(int)[by_category]
        steps[~children[children < 0]] = np.nan
    return _with_steps(tree, steps, settings)


def _with_steps(tree: Tree, steps: Floats, settings: dict[str, str]) -> Tree:
    ridge, lasso = float(settings["lambda_l2"]), float(settings["lambda_l1"])
    steps = np.where((steps == 0) & (lasso > 0), np.nan, steps)
    return replace(tree, steps=steps, penalties=ridge * steps + lasso * np.sign(steps))


def _without_start(tree: Tree, settings: dict[str, str]) -> Tree:
    """The first trees' values include the starting prediction, at which gradients sum to zero."""
    if tree.hessians is None or not _is_set(settings, "boost_from_average"):
        return tree
    start = np.average(tree.values, weights=tree.hessians + float(settings["lambda_l2"]))
    values = tree.values - start
    steps = values / float(settings["learning_rate"])
    return _with_steps(replace(tree, values=values), steps, settings)


def _stated_weights(
    first: Tree, settings: dict[str, str], labels: Array, rate: float
) -> Floats | None:
    """Class weights from the settings, for when the first round cannot show them."""
    if first.hessians is None or first.counts is None:
        return None
    if settings["objective"] != "binary" or not _reweighted(settings):
        each = first.hessians / first.counts
        return np.ones(1) if np.allclose(each, each[0], rtol=1e-4) else None
    if not _is_set(settings, "is_unbalance"):
        return np.array([1, float(settings["scale_pos_weight"])])
    # The rarer class was weighted up to the other's size, which fixes the first total hessian.
    rows = round(first.counts.sum())
    common, expected = int(labels.mean() > 0.5), max(labels.mean(), 1 - labels.mean())
    shares = np.arange(rows // 2, rows) / rows
    misfit = np.abs(2 * rows * shares**2 * (1 - shares) / first.hessians.sum() - 1)
    share = shares[np.argmin(misfit + 1e-4 * np.abs(shares - expected))] if rate == 1 else expected
    return np.where(np.arange(2) == common, 1, share / (1 - share))
