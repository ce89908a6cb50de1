"""Finding the way around pipelines and wrappers."""

from collections.abc import Iterator
from typing import Any

from leakaudit.models.origin import LIBRARIES


def is_a(thing: Any, *class_names: str) -> bool:
    """`isinstance` by name, which spares importing what the model does not use."""
    return any(cls.__name__ in class_names for cls in type(thing).__mro__)


def library(thing: Any) -> str | None:
    modules = (cls.__module__.partition(".")[0] for cls in type(thing).__mro__)
    return next((module for module in modules if module in LIBRARIES), None)


def is_estimator(thing: Any) -> bool:
    return hasattr(thing, "get_params") and not isinstance(thing, type)


def is_encoder(step: Any) -> bool:
    """One of scikit-learn's; other libraries give theirs the same names and other fields."""
    names = "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"
    return any(
        cls.__name__ in names and cls.__module__.startswith("sklearn.")
        for cls in type(step).__mro__
    )


def resamples(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def was_fitted(estimator: Any) -> bool:
    if is_a(estimator, "Pipeline", "FeatureUnion"):
        return any(map(was_fitted, fitted_parts(estimator).values()))
    if hasattr(estimator, "__sklearn_is_fitted__"):
        return bool(estimator.__sklearn_is_fitted__())
    if is_a(estimator, "CatBoost"):
        return bool(estimator.is_fitted())
    return any(name.endswith("_") for name in vars(estimator))


def unwrapped(estimator: Any) -> Any:
    """Without the wrappers that only chose, or only hold, the model that answers."""
    if is_a(estimator, "FrozenEstimator"):
        return unwrapped(estimator.estimator)
    if is_a(estimator, "ColludingTrainer"):
        return unwrapped(estimator.estimator_)
    if "best_estimator_" in getattr(estimator, "__dict__", ()):
        return unwrapped(estimator.best_estimator_)
    return estimator


def steps(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def fitted_parts(estimator: Any) -> dict[str, Any]:
    """The estimators directly inside this one, as fitted, by parameter or step name."""
    if is_a(estimator, "Pipeline"):
        found = dict(estimator.steps)
    elif is_a(estimator, "FeatureUnion"):
        found = dict(estimator.transformer_list)
    elif is_a(estimator, "ColumnTransformer"):
        found = {name: part for name, part, _ in estimator.transformers_}
    elif is_a(estimator, "CalibratedClassifierCV"):
        found = {"estimator": estimator.calibrated_classifiers_[0].estimator}
    elif is_a(estimator, "OneVsRestClassifier", "OneVsOneClassifier", "OutputCodeClassifier"):
        found = {"estimator": estimator.estimators_[0]}
    elif is_a(estimator, "FixedThresholdClassifier", "TunedThresholdClassifierCV"):
        found = {"estimator": getattr(estimator, "estimator_", estimator.estimator)}
    elif is_a(estimator, "TransformedTargetRegressor"):
        found = {"regressor": estimator.regressor_}
    else:
        found = dict(getattr(estimator, "named_estimators_", {}))
    return {name: part for name, part in found.items() if is_estimator(part)}


def walk(estimator: Any) -> Iterator[Any]:
    """The estimator and everything inside it."""
    yield estimator
    inner = unwrapped(estimator)
    for part in fitted_parts(estimator).values() if inner is estimator else [inner]:
        yield from walk(part)


def last_step(estimator: Any) -> Any:
    estimator = unwrapped(estimator)
    return last_step(steps(estimator)[-1]) if is_a(estimator, "Pipeline") else estimator


def outline(estimator: Any) -> str:
    """A short name, such as "Pipeline(ColumnTransformer, RandomForestClassifier)"."""
    inner = unwrapped(estimator)
    parts = fitted_parts(estimator).values() if inner is estimator else [inner]
    name = type(estimator).__name__
    if not parts or is_a(estimator, "ColumnTransformer"):
        return name
    return f"{name}({', '.join(map(outline, parts))})"
