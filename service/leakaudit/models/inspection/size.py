"""How many rows a model was trained on, where its file leaves no doubt.

XGBoost and CatBoost store only sums of weights, which need not count rows.
"""

import math
from typing import Any

import numpy as np

from leakaudit.models.inspection.boosting import catboost, lightgbm, scikit, xgboost
from leakaudit.models.inspection.kept.rows import kept_rows
from leakaudit.models.inspection.reading import maker
from leakaudit.models.inspection.wrappers import Part, parts
from leakaudit.models.structure import is_a, resamples


def of(estimator: Any) -> int | None:
    found = [(part.share, size) for part in parts(estimator) if (size := of_part(part))]
    if not found:
        return None
    if found[0][0] == 1:
        sizes = {size for _, size in found}
        return sizes.pop() if len(sizes) == 1 else None
    # Folds of a cross-validation: each row is missing from exactly one.
    return round(sum(size / share for share, size in found) / len(found))


def weight(estimator: Any) -> float | None:
    """The training rows' total weight, for the boosters that state nothing else."""
    part = parts(estimator)[0]
    reader = {"xgboost": xgboost, "catboost": catboost}.get(maker(part.estimator))
    total = reader and reader.total_weight(part.estimator)
    return total / part.share if total else None


def of_part(part: Part) -> int | None:
    size = _of_model(part.estimator)
    for step in reversed(part.steps):
        if size or resamples(step):
            break
        size = of_step(step)
    return size


def of_step(step: Any) -> int | None:
    if is_a(step, "StandardScaler", "MinMaxScaler", "MaxAbsScaler"):
        # Columns with missing values count fewer rows.
        return None if np.ndim(step.n_samples_seen_) else _whole(step.n_samples_seen_)
    if is_a(step, "PCA"):
        return int(step.n_samples_)
    if is_a(step, "Pipeline"):
        inner = [each for _, each in step.steps]
    elif is_a(step, "ColumnTransformer"):
        inner = [each for _, each, columns in step.transformers_ if np.size(columns)]
    else:
        return None
    return max(filter(None, map(of_step, inner)), default=None)


def _of_model(model: Any) -> int | None:
    if maker(model) == "lightgbm":
        return lightgbm.rows_fitted(model)
    if is_a(model, "BaseForest", "BaseBagging"):
        return getattr(model, "_n_samples", None)
    if is_a(model, "BaseDecisionTree"):
        return int(model.tree_.n_node_samples[0])
    if is_a(model, "AdaBoostClassifier"):
        return _of_model(model.estimators_[0])
    if is_a(model, "BaseHistGradientBoosting"):
        return _with_validation(model._predictors[0][0].nodes["count"][0], scikit.held_back(model))
    if is_a(model, "BaseGradientBoosting"):
        drawn = model.estimators_[0, 0].tree_.n_node_samples[0]
        return _with_validation(math.ceil(drawn / model.subsample - 1e-9), scikit.held_back(model))
    if is_a(model, "BaseMultilayerPerceptron"):
        one_fit = model.solver != "lbfgs" and len(model.loss_curve_) == model.n_iter_ > 1
        held_back = model.early_stopping and model.validation_fraction
        return _with_validation(model.t_ // model.n_iter_, held_back) if one_fit else None
    if is_a(model, "BaseLibSVM"):
        return int(model.shape_fit_[0])
    if is_a(model, "_BaseNB"):
        return _whole(model.class_count_)
    kept = kept_rows(model)
    return None if kept is None else int(kept.shape[0])


def _with_validation(fitted: int, held_back: float) -> int:
    """The fewest rows that leave `fitted` once a share or a number of them is held back."""
    return math.ceil(fitted / (1 - held_back) - 1e-9) if held_back < 1 else int(fitted + held_back)


def _whole(counts: Any) -> int | None:
    """Their sum, unless fractions show that rows were weighted."""
    return int(np.sum(counts)) if (counts == np.rint(counts)).all() else None
