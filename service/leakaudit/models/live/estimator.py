"""Anything with scikit-learn's interface."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from leakaudit.core.arrays import Array
from leakaudit.core.errors import ModelError
from leakaudit.core.model import Description, plain
from leakaudit.core.results import Notice
from leakaudit.core.schema import Task
from leakaudit.models.live import libraries
from leakaudit.models.live.inputs import Intake
from leakaudit.models.live.predictor import Predictor, from_margins
from leakaudit.models.live.recipe import calibrates_frozen, fresh
from leakaudit.models.origin import LIBRARIES, installed
from leakaudit.models.structure import (
    is_a,
    is_estimator,
    last_step,
    library,
    outline,
    resamples,
    walk,
    was_fitted,
)

_MARGINS = Notice(
    "scores_from_margins",
    "The model gives margins and no probabilities, so its margins were mapped to scores between "
    "0 and 1, keeping their order.",
)


class Estimator(Predictor):
    def __init__(self, estimator: Any) -> None:
        last = last_step(estimator)
        if type(last).__module__.partition(".")[0] in LIBRARIES and not was_fitted(last):
            raise ModelError("model_unfitted", "The model is not fitted. Save it after `fit`.")
        self.subject = estimator
        self._estimator = estimator = _with_a_margin_for_each_class(estimator)
        self._intake = Intake(estimator)
        self._classes = _classes(estimator)
        parts = list(walk(estimator))
        modules = {module for module in map(library, parts) if module}
        self._renumbers = "xgboost" in modules
        approximate = any(calibrates_frozen(part) or libraries.was_loaded(part) for part in parts)
        has_margins = hasattr(estimator, "decision_function")
        task = _task(estimator, self._classes)
        self.description = Description(
            format="python",
            access="file",
            estimator=outline(estimator),
            task=task,
            inputs=self._intake.stated,
            classes=None if self._classes is None else tuple(map(plain, self._classes)),
            resampled=any(map(_resamples, parts)),
            recipe=None
            if not (task and is_estimator(estimator) and hasattr(estimator, "fit"))
            else ("approximate" if approximate else "exact"),
            versions={LIBRARIES[module]: installed(module) for module in sorted(modules)},
            warnings=(_MARGINS,) if has_margins and not hasattr(estimator, "predict_proba") else (),
        )

    def convert(self, rows: pd.DataFrame) -> Any:
        return self._intake.convert(rows)

    def answer(self, converted: Any) -> Any:
        return _answer(self._estimator, converted)

    def refit(self, converted: Any, labels: Array, seed: int) -> Callable[[Any], Array]:
        reference = fresh(self._estimator, seed)
        if self.description.task == "regression":
            reference.fit(converted, labels)
            return lambda rows: np.ravel(reference.predict(rows))
        # Class weights and samplers name classes by value; XGBoost wants 0, 1, … with no gap.
        present, numbers = np.unique(labels, return_inverse=True)
        keeps_values = self._classes is not None and not self._renumbers
        values = self._classes[present] if keeps_values else np.arange(len(present))
        reference.fit(converted, values[numbers])
        order = pd.Index(reference.classes_).get_indexer(pd.Index(values))

        def answer(rows: Any) -> Array:
            output = np.asarray(_answer(reference, rows))
            return output[:, order] if output.ndim == 2 else output[:, None] == values

        return answer


def _with_a_margin_for_each_class(estimator: Any) -> Any:
    """A support vector machine may be set to give one for each pair of classes."""
    if getattr(last_step(estimator), "decision_function_shape", None) == "ovo":
        estimator = copy.deepcopy(estimator)
        last_step(estimator).decision_function_shape = "ovr"
    return estimator


def _resamples(part: Any) -> bool:
    samples = resamples(part) or library(part) == "imblearn"
    return samples and not is_a(part, "Pipeline")


def _classes(estimator: Any) -> Any:
    classes = getattr(estimator, "classes_", None)
    if classes is None or len(classes) == 0:
        return None
    if np.ndim(classes[0]) or getattr(last_step(estimator), "multilabel_", False):
        raise several_targets()
    return np.asarray(classes)


def several_targets() -> ModelError:
    return ModelError(
        "model_unsupported",
        "The model predicts several targets at once. Audit one at a time, through a function or "
        "saved predictions that give that target alone.",
    )


def _task(estimator: Any, classes: Any) -> Task | None:
    last = last_step(estimator)
    if is_a(last, "ClusterMixin", "OutlierMixin", "DensityMixin"):
        raise ModelError(
            "model_unsupported",
            f"{type(last).__name__} is neither a classifier nor a regressor, which is what "
            "leakaudit audits.",
        )
    if classes is not None or hasattr(estimator, "predict_proba"):
        return "classification"
    if getattr(last, "n_outputs_", 1) > 1 and not is_a(last, "BaseMultilayerPerceptron"):
        raise several_targets()
    return "regression" if is_a(last, "RegressorMixin", "CatBoostRegressor") else None


def _answer(estimator: Any, rows: Any) -> Any:
    options = {"thread_count": 1} if library(estimator) == "catboost" else {}
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(rows, **options)
    if not hasattr(estimator, "decision_function"):
        return estimator.predict(rows, **options)
    return from_margins(np.asarray(estimator.decision_function(rows), dtype=float))
