"""An unfitted copy of a fitted estimator, which knows nothing of the rows that it was fitted on."""

import copy
import inspect
from typing import Any

from sklearn.base import clone

from leakaudit.models.live import libraries
from leakaudit.models.structure import (
    fitted_parts,
    is_a,
    is_encoder,
    is_estimator,
    library,
    unwrapped,
    was_fitted,
)

_CALIBRATION_FOLDS = 3
# References run side by side, print nothing, and cache no rows on disk.
_QUIET = {"n_jobs": 1, "verbose": False, "memory": None}


def fresh(estimator: Any, seed: int, *, fitted: bool = True) -> Any:
    """Unlike `clone`, this thaws frozen parts and keeps what searches and encoders found."""
    inner = unwrapped(estimator)
    fitted, estimator = fitted or inner is not estimator, inner
    twins = fitted_parts(estimator) if fitted else {}
    if is_a(estimator, "FixedThresholdClassifier", "TunedThresholdClassifierCV") and twins:
        return fresh(twins["estimator"], seed)  # a threshold changes no score

    def renewed(name: str, value: Any) -> Any:
        if is_estimator(value):
            twin = twins.get(name)
            usable = type(twin) is type(value) and was_fitted(twin)
            return fresh(twin if usable else value, seed, fitted=usable)
        if isinstance(value, list) and value and all(map(_is_named_part, value)):
            return [(part[0], renewed(part[0], part[1]), *part[2:]) for part in value]
        return clone(value, safe=False)

    params = {name: renewed(name, value) for name, value in _params(estimator).items()}
    params |= {name: value for name, value in _QUIET.items() if name in params}
    if "n_jobs" in params and library(estimator) in ("sklearn", "imblearn"):
        params["n_jobs"] = None  # one job as well, and some estimators warn about any number
    if "random_state" in params:
        params["random_state"] = seed
    if adapter := libraries.adapter(estimator):
        params = adapter.settings(estimator if fitted else None, params, seed)
    else:
        params |= _adjustments(estimator, params, fitted)
    renewal = type(estimator)(**params)
    for setting in ("_sklearn_output_config", "_metadata_request"):
        if setting in vars(estimator):
            setattr(renewal, setting, copy.copy(getattr(estimator, setting)))
    return renewal


def calibrates_frozen(estimator: Any) -> bool:
    return is_a(estimator, "CalibratedClassifierCV") and (
        is_a(estimator.estimator, "FrozenEstimator") or estimator.cv == "prefit"
    )


def _params(estimator: Any) -> dict[str, Any]:
    try:
        return dict(estimator.get_params(deep=False))
    except AttributeError:
        # A pickle from an older release lacks the parameters that were added since.
        completed = copy.copy(estimator)
        for cls in type(estimator).__mro__[:-1]:
            for name, parameter in inspect.signature(cls).parameters.items():
                if parameter.default is not parameter.empty and not hasattr(completed, name):
                    setattr(completed, name, parameter.default)
        return dict(completed.get_params(deep=False))


def _is_named_part(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) > 1 and isinstance(item[0], str)


def _adjustments(estimator: Any, params: dict[str, Any], fitted: bool) -> dict[str, Any]:
    if calibrates_frozen(estimator):
        # As in the original, one model sees every row and is calibrated on answers out of sample.
        return {"cv": _CALIBRATION_FOLDS, "ensemble": False}
    if is_encoder(estimator) and getattr(estimator, "handle_unknown", None) == "error":
        if fitted:
            return {"categories": [list(categories) for categories in estimator.categories_]}
        if is_a(estimator, "OneHotEncoder"):
            return {"handle_unknown": "ignore"}
        return {"handle_unknown": "use_encoded_value", "unknown_value": -2}
    if is_a(estimator, "ColumnTransformer") and fitted:
        # Selectors go by dtype, which a table that was read from a file need not have kept.
        chosen = {name: columns for name, _, columns in estimator.transformers_}
        return {"transformers": [(n, part, chosen[n]) for n, part, _ in params["transformers"]]}
    return {}
