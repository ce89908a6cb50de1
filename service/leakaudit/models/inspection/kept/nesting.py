"""Every estimator inside a model, however deep, with what it receives."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from leakaudit.models.structure import is_a, resamples

Feed = Callable[[], Any]
"""Gives the audited rows as one estimator receives them; nothing is transformed until asked."""

PASS_ON = (
    *("BaseSearchCV", "FrozenEstimator", "BaseThresholdClassifier", "SelfTrainingClassifier"),
    *("CalibratedClassifierCV", "_CalibratedClassifier", "TransformedTargetRegressor"),
    *("_BaseVoting", "_BaseStacking", "BaseWeightBoosting", "RANSACRegressor"),
    *("OneVsRestClassifier", "OneVsOneClassifier", "OutputCodeClassifier"),
    *("FeatureUnion", "SelectFromModel", "RFE", "Isomap", "LocallyLinearEmbedding"),
    *("BaseHistGradientBoosting", "LGBMModel", "XGBModel"),
)
"""Estimators that hand their own inputs to those inside, except as `_routes` says."""
WRAPPERS = (*PASS_ON, "Pipeline", "ColumnTransformer", "IterativeImputer")


def walk(*roots: tuple[Any, Feed | None]) -> Iterator[tuple[Any, Feed | None]]:
    """Each estimator once, the last root first. The feed is None where the way is unknown."""
    seen = set()
    waiting = list(roots)
    while waiting:
        outer, feed = waiting.pop()
        if id(outer) in seen:
            continue
        seen.add(id(outer))
        yield outer, feed
        routes = {id(inner): way for inner, way in _routes(outer, feed)} if feed else {}
        otherwise = feed if is_a(outer, *PASS_ON) or resamples(outer) else None
        for inner in _estimators(getattr(outer, "__dict__", {})):
            waiting.append((inner, routes.get(id(inner), otherwise)))


def inside(estimator: Any) -> list[Any]:
    """The estimator and all those that it holds."""
    return [each for each, _ in walk((estimator, None))]


def _estimators(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    elif isinstance(value, np.ndarray) and value.dtype == object:
        value = value.ravel().tolist()
    if isinstance(value, list | tuple):
        for each in value:
            if not isinstance(each, str | int | float):
                yield from _estimators(each)
    elif any(hasattr(type(value), name) for name in ("fit", "predict", "predict_proba")):
        yield value


def _routes(outer: Any, feed: Feed) -> Iterator[tuple[Any, Feed | None]]:
    fields = getattr(outer, "__dict__", {})
    if is_a(outer, "Pipeline"):
        for _, step in outer.steps:
            yield step, feed
            if step not in (None, "passthrough") and not resamples(step):
                feed = _after(step, feed)
    elif is_a(outer, "ColumnTransformer"):
        # The estimators it was given may have been fitted before they were cloned.
        for _, step, columns in (*outer.transformers, *fields.get("transformers_", ())):
            yield step, partial(_columns, feed, columns)
    elif is_a(outer, "IterativeImputer"):
        filled = _after(outer, feed)
        for step in fields.get("imputation_sequence_", ()):
            yield step.estimator, partial(_columns, filled, step.neighbor_feat_idx)
    elif is_a(outer, "BaseBagging") and "estimators_" in fields:
        for member, columns in zip(outer.estimators_, outer.estimators_features_, strict=True):
            yield member, partial(_columns, feed, columns)
    elif is_a(outer, "BaseHistGradientBoosting") and "_bin_mapper" in fields:
        yield outer._bin_mapper, lambda: outer._preprocess_X(feed(), reset=False)
    elif is_a(outer, "_CalibratedClassifier"):
        scores = partial(_scores, outer.estimator, feed)
        yield from ((calibrator, scores) for calibrator in outer.calibrators)
    elif is_a(outer, "RFE"):
        yield fields.get("estimator_"), _after(outer, feed)
    elif is_a(outer, "_BaseStacking"):
        yield fields.get("final_estimator_"), None
    elif is_a(outer, "TransformedTargetRegressor"):
        yield from ((fields.get(name), None) for name in ("transformer", "transformer_"))


def _after(step: Any, feed: Feed) -> Feed:
    return cache(lambda: step.transform(feed()))


def _scores(estimator: Any, feed: Feed) -> Any:
    """All that a calibrator may have been given: scikit-learn's versions prefer different ones."""
    methods = (getattr(estimator, name, None) for name in ("decision_function", "predict_proba"))
    return np.column_stack([method(feed()) for method in methods if method])


def _columns(feed: Feed, columns: Any) -> Any:
    from sklearn.utils import _safe_indexing

    rows = feed()
    return _safe_indexing(rows, columns(rows) if callable(columns) else columns, axis=1)
