"""LightGBM's estimators and its native booster."""

from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from leakaudit.core.arrays import Array
from leakaudit.core.model import Column, Description, Inputs
from leakaudit.models.live.estimator import Estimator
from leakaudit.models.live.inputs import as_category
from leakaudit.models.live.predictor import Predictor, with_complement
from leakaudit.models.options import FileOptions
from leakaudit.tables.names import positions

_CLASSIFYING = ("binary", "multiclass", "multiclassova", "cross_entropy")
# A file's other parameters name hosts and paths, fix seeds, or need a validation set.
_RECIPE = [
    "boosting", "data_sample_strategy", "learning_rate", "num_leaves", "max_depth",
    "min_data_in_leaf", "min_sum_hessian_in_leaf", "bagging_fraction", "pos_bagging_fraction",
    "neg_bagging_fraction", "bagging_freq", "feature_fraction", "feature_fraction_bynode",
    "extra_trees", "max_delta_step", "lambda_l1", "lambda_l2", "linear_lambda", "linear_tree",
    "min_gain_to_split", "drop_rate", "max_drop", "skip_drop", "top_rate", "other_rate",
    "min_data_per_group", "max_cat_threshold", "cat_l2", "cat_smooth", "max_cat_to_onehot",
    "monotone_constraints", "path_smooth", "max_bin", "min_data_in_bin", "use_missing",
    "zero_as_missing", "is_unbalance", "scale_pos_weight", "sigmoid", "boost_from_average",
    "reg_sqrt", "alpha", "fair_c", "tweedie_variance_power",
]  # fmt: skip
_OVERRIDDEN = [
    "num_class", "num_classes", "num_threads", "num_thread", "nthread", "nthreads", "seed",
    "random_seed", "verbosity", "device", "device_type", "early_stopping", "early_stopping_round",
    "early_stopping_rounds", "n_iter_no_change", "force_row_wise",
]  # fmt: skip
# Left alone, LightGBM times two ways of summing and takes the faster.
_REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbose": -1}


class _Native(Predictor):
    def __init__(self, booster: Any) -> None:
        self.subject = booster
        self._params = _saved_params(booster)
        self._objective = self._params.get("objective", "custom")
        task = "classification" if self._objective in _CLASSIFYING else "regression"
        self.description = Description(
            format="python",
            access="file",
            estimator="lightgbm.Booster",
            task=None if self._objective == "custom" else task,
            inputs=_inputs(booster),
            recipe=None if self._objective == "custom" else "approximate",
            versions={"lightgbm": lightgbm.__version__},
        )

    def convert(self, rows: pd.DataFrame) -> Any:
        stated = self.description.inputs
        rows = rows.set_axis(stated.names or positions(rows.shape[1]), axis="columns")
        for name, column in stated.columns.items():
            if column.kind == "category":
                rows[name] = as_category(rows[name], column)
        return rows

    def answer(self, converted: Any) -> Any:
        return self._answer(self.subject, converted)

    def _answer(self, booster: Any, rows: Any) -> Array:
        output: Array = booster.predict(rows, num_threads=1)
        if self.description.task != "classification":
            return output
        if self._objective == "multiclassova" and output.ndim == 2:
            output = output / output.sum(axis=1, keepdims=True)
        return with_complement(output) if output.ndim == 1 else output

    def refit(self, converted: Any, labels: Array, seed: int) -> Callable[[Any], Array]:
        params = {name: self._params[name] for name in _RECIPE if name in self._params}
        params |= _REPEATABLE | {"objective": self._objective, "seed": seed, "num_threads": 1}
        if self.description.task == "classification":
            present, labels = np.unique(labels, return_inverse=True)
            if self._objective.startswith("multiclass"):
                params["num_class"] = len(present)
        table = lightgbm.Dataset(
            converted, labels, categorical_feature=self._params.get("categorical_feature", "auto")
        )
        reference = lightgbm.train(params, table, _rounds(self.subject))
        return lambda rows: self._answer(reference, rows)


def adopt(thing: Any, options: FileOptions) -> Predictor:
    return _Native(thing) if isinstance(thing, lightgbm.Booster) else Estimator(thing)


def inputs(fitted: Any) -> Inputs:
    return _inputs(fitted.booster_)


def was_loaded(fitted: Any) -> bool:
    return False


def settings(fitted: Any | None, params: dict[str, Any], seed: int) -> dict[str, Any]:
    params = {name: value for name, value in params.items() if name not in _OVERRIDDEN}
    if params["objective"] == "multiclass":
        params["objective"] = None  # a reference may see only two classes
    if fitted is not None:
        if fitted.best_iteration_:
            params["n_estimators"] = fitted.best_iteration_
        if declared := _saved_params(fitted.booster_).get("categorical_feature"):
            params["categorical_column"] = declared  # it may have been an argument of `fit`
            params.pop("categorical_feature", None)
    return params | _REPEATABLE


def _rounds(booster: Any) -> int:
    return int(max(booster.best_iteration, 0) or booster.current_iteration())


def _saved_params(booster: Any) -> dict[str, Any]:
    """Under their main names, whichever aliases the training used."""
    return dict(lightgbm.Booster(model_str=booster.model_to_string(num_iteration=1)).params)


def _inputs(booster: Any) -> Inputs:
    names = booster.feature_name()
    unnamed = names in (positions(len(names)), [f"Column_{i}" for i in range(len(names))])
    names = positions(len(names)) if unnamed else names
    columns = dict.fromkeys(names, Column(kind="number"))
    if stored := booster.pandas_categorical:
        declared = sorted(_saved_params(booster).get("categorical_feature", []))
        for index, categories in zip(_places(booster, declared, stored), stored, strict=True):
            columns[names[index]] = Column(kind="category", categories=categories)
    return Inputs(names=None if unnamed else names, width=len(names), columns=columns)


def _places(booster: Any, declared: list[int], stored: list[list[Any]]) -> list[int]:
    """Which columns the stored lists of categories belong to; LightGBM keeps only their order."""
    ranges = booster.dump_model(num_iteration=1)["feature_infos"]
    names = booster.feature_name()
    highest = [ranges.get(name, {}).get("max_value", -1) for name in names]
    if len(declared) == len(stored) and all(
        highest[index] < len(categories) for index, categories in zip(declared, stored, strict=True)
    ):
        return declared

    # Ordered categoricals are split as numbers, and plain integers may be declared categorical.
    # A column then owns a list only if the codes that it took in training match that list.
    def fits(index: int, categories: list[Any]) -> bool:
        return bool(highest[index] == len(categories) - 1)

    def greedy(indices: range, lists: list[list[Any]]) -> list[int | None]:
        remaining = iter(indices)
        return [next((i for i in remaining if fits(i, categories)), None) for categories in lists]

    forward = greedy(range(len(names)), stored)
    backward = greedy(range(len(names))[::-1], stored[::-1])[::-1]
    if None in forward or forward != backward:
        raise ValueError(
            "LightGBM did not record which columns its categories belong to; put an "
            "OrdinalEncoder before it in a Pipeline, or serve it behind an endpoint"
        )
    return [index for index in forward if index is not None]
