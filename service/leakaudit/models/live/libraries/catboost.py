"""CatBoost's estimators and its native model."""

import json
from typing import Any

import catboost

from leakaudit.core.model import Column, Inputs
from leakaudit.models.live.estimator import Estimator
from leakaudit.models.live.predictor import Predictor
from leakaudit.models.options import FileOptions
from leakaudit.tables.names import are_positions

# A file's other parameters name hosts and paths, fix seeds, or need a validation set.
_RECIPE = [
    "loss_function", "depth", "l2_leaf_reg", "border_count", "rsm", "subsample", "bootstrap_type",
    "bagging_temperature", "random_strength", "grow_policy", "min_data_in_leaf", "max_leaves",
    "one_hot_max_size", "boosting_type", "leaf_estimation_method", "leaf_estimation_iterations",
    "max_ctr_complexity", "class_weights", "auto_class_weights", "scale_pos_weight",
    "monotone_constraints", "nan_mode", "has_time", "langevin",
]  # fmt: skip
_OVERRIDDEN = [
    "n_estimators", "num_boost_round", "num_trees", "eta", "random_state", "use_best_model",
    "early_stopping_rounds", "od_type", "od_wait", "od_pval", "verbose", "silent", "logging_level",
    "train_dir", "save_snapshot", "snapshot_file", "task_type", "devices", "classes_count",
    "class_names",
]  # fmt: skip


def adopt(thing: Any, options: FileOptions) -> Predictor:
    if type(thing) is not catboost.CatBoost:
        return Estimator(thing)
    # The public `to_regressor` refuses ranking losses, and `save_model` needs a file.
    typed = catboost.CatBoostClassifier() if len(thing.classes_) else catboost.CatBoostRegressor()
    return Estimator(typed.load_model(blob=thing._serialize_model()))


def inputs(fitted: Any) -> Inputs:
    names = fitted.feature_names_
    # CatBoost hashes a category's text, so 7 and "7" are the same to it.
    text = {*fitted.get_cat_feature_indices(), *fitted.get_text_feature_indices()}
    columns = {name: Column(kind="text" if i in text else "number") for i, name in enumerate(names)}
    return Inputs(names=None if are_positions(names) else names, width=len(names), columns=columns)


def was_loaded(fitted: Any) -> bool:
    return not fitted.n_features_in_ and set(fitted.get_params()) <= {"loss_function"}


def settings(fitted: Any | None, params: dict[str, Any], seed: int) -> dict[str, Any]:
    if fitted is not None and was_loaded(fitted):
        saved = json.loads(fitted.get_metadata().get("params", "{}")).get("flat_params", {})
        params = {name: saved[name] for name in _RECIPE if name in saved}
    rounds = {name: params[name] for name in _OVERRIDDEN[:4] if name in params}
    params = {name: value for name, value in params.items() if name not in _OVERRIDDEN}
    params |= {"random_seed": seed, "thread_count": 1, "allow_writing_files": False, "verbose": 0}
    if fitted is None:
        return params | rounds
    # These may have been arguments of `fit`, or chosen by it.
    return params | {
        "iterations": fitted.tree_count_,
        "learning_rate": fitted.learning_rate_,
        "leaf_estimation_iterations": fitted.get_all_params().get("leaf_estimation_iterations"),
        "cat_features": fitted.get_cat_feature_indices() or None,
        "text_features": fitted.get_text_feature_indices() or None,
    }
