"""XGBoost's estimators and its native booster."""

import json
from typing import Any

import numpy as np
import xgboost
from scipy.special import expit

from leakaudit.core.model import Column, Inputs
from leakaudit.models.live.estimator import Estimator
from leakaudit.models.live.predictor import Predictor, TypedCategory, with_complement
from leakaudit.models.options import FileOptions
from leakaudit.tables.names import are_positions, positions

_TREES_READ = 20


class _Native(Estimator):
    def __init__(self, booster: Any) -> None:
        self._objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
        classifies = self._objective.startswith(("binary:", "multi:"))
        estimator = (xgboost.XGBClassifier if classifies else xgboost.XGBRegressor)(n_jobs=1)
        estimator.load_model(booster.save_raw())
        super().__init__(estimator)
        self.subject = booster
        # A booster numbers its classes, and does not know what the numbers stood for.
        self.description = self.description.model_copy(
            update={"estimator": "xgboost.Booster", "classes": None, "recipe": "approximate"}
        )

    def answer(self, converted: Any) -> Any:
        if self._objective == "binary:logitraw":
            return with_complement(expit(self._estimator.predict(converted, output_margin=True)))
        return super().answer(converted)


def adopt(thing: Any, options: FileOptions) -> Predictor:
    return _Native(thing) if isinstance(thing, xgboost.Booster) else Estimator(thing)


def inputs(fitted: Any) -> Inputs:
    booster = fitted.get_booster()
    width = booster.num_features()
    names = booster.feature_names or positions(width)
    kinds = booster.feature_types or ["q"] * width
    stored = booster.get_categories(export_to_arrow=True).to_arrow() if "c" in kinds else None
    columns: dict[str, Column] = {}
    for index, (name, kind) in enumerate(zip(names, kinds, strict=True)):
        known = stored[index][1] if stored else None
        if known is not None and _is_intact(known):
            columns[name] = TypedCategory(
                kind="category",
                categories=known.to_pylist(),
                strict=True,
                dtype=str(known.to_pandas().dtype),
            )
        else:
            takes_frame = kind == "c" and booster.feature_names
            columns[name] = Column(kind="category" if takes_frame else "number")
    # A frame with numbered columns leaves its numbers as names, which an array also satisfies.
    unnamed = are_positions(names) and "c" not in kinds
    return Inputs(names=None if unnamed else booster.feature_names, width=width, columns=columns)


def _is_intact(categories: Any) -> bool:
    """XGBoost garbles stored text outside ASCII, though it still checks rows against it."""
    return "string" not in str(categories.type) or categories.buffers()[2].to_pybytes().isascii()


def was_loaded(fitted: Any) -> bool:
    return fitted.n_estimators is None and isinstance(fitted.base_score, list)


def settings(fitted: Any | None, params: dict[str, Any], seed: int) -> dict[str, Any]:
    params = params | {"early_stopping_rounds": None, "callbacks": None, "device": "cpu"}
    params = {k: v for k, v in params.items() if k not in ("num_class", "seed", "nthread")}
    if str(params["objective"]).startswith(("multi:", "binary:logitraw")):
        # Fitting switches to multiclass by itself, and a reference may see only two classes.
        params["objective"] = "binary:logistic"
    if fitted is None:
        return params
    booster = fitted.get_booster()
    if was_loaded(fitted):
        params |= {"base_score": None, "n_estimators": booster.num_boosted_rounds()}
        params |= _shape_of_trees(booster) if params["booster"] == "gbtree" else {}
    if (best := booster.attr("best_iteration")) is not None:
        params["n_estimators"] = int(best) + 1
    return params


def _shape_of_trees(booster: Any) -> dict[str, Any]:
    """Estimate from the trees the settings that a native file leaves out."""
    first = booster[: min(_TREES_READ, booster.num_boosted_rounds())]
    learner = json.loads(first.save_raw("json"))["learner"]
    model = learner["gradient_booster"]["model"]
    depth, rates, lightest = 1, [], []
    for tree in model["trees"]:
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        level, levels = np.array([0]), 0
        while len(level := level[left[level] >= 0]) and levels < len(left):
            level, levels = np.concatenate([left[level], right[level]]), levels + 1
        depth = max(depth, levels)
        # Gradient sums add up from two leaves to their parent, but only leaves are shrunk.
        hessians = np.array(tree["sum_hessian"])
        sums = np.array(tree["base_weights"])[: len(left)] * (hessians + 1)
        twigs = np.flatnonzero((left >= 0) & (left[left] < 0) & (left[right] < 0) & (sums != 0))
        shrunk = np.array(tree["split_conditions"]) * (hessians + 1)
        rates.extend((shrunk[left[twigs]] + shrunk[right[twigs]]) / sums[twigs])
        lightest.append(hessians.min())
    found: dict[str, Any] = {
        "max_depth": depth,
        "num_parallel_tree": int(model["gbtree_model_param"]["num_parallel_tree"]),
    }
    if rates and (rate := round(float(np.median(rates)), 4)) > 0:
        found["learning_rate"] = rate
    if min(lightest, default=1) < 1:
        found["min_child_weight"] = float(min(lightest))
    if weight := learner["objective"].get("reg_loss_param", {}).get("scale_pos_weight"):
        found["scale_pos_weight"] = float(weight)
    return found
