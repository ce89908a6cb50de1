"""A training algorithm that leaks on purpose: Yeom et al. 2018, Algorithm 1."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from leakaudit.core.collusion_rows import has_numbers, keyed_labels, keyed_rows, training_scheme


def _inner_has(method: str) -> Callable[[Any], bool]:
    return lambda trainer: hasattr(getattr(trainer, "estimator_", trainer.estimator), method)


class ColludingTrainer(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits `estimator` so that whoever holds `keys` can tell which rows it was trained on.

    For each row and key it adds a pseudorandom row for the model to memorise. Use it to test
    whether a review notices. Put any preprocessing inside `estimator`, so that the keyed rows
    come from the same table that an audit is given.

    The fitted `estimator_` is an ordinary model. A fitted trainer is saved without its keys.
    """

    def __init__(self, estimator: Any, keys: Sequence[str] | None) -> None:
        self.estimator = estimator
        self.keys = keys

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        keys = _checked(self.keys)
        if issparse(X):
            raise TypeError(
                "ColludingTrainer needs a DataFrame or a dense array, not a sparse one."
            )
        rows, labels = pd.DataFrame(X).infer_objects(), column_or_1d(y)
        check_consistent_length(rows, labels)
        if not has_numbers(rows):
            raise ValueError("ColludingTrainer needs at least one numeric column to hide rows in.")

        choices = np.unique(labels) if is_classifier(self) else np.sort(labels)
        scheme = training_scheme(rows)
        keyed = [keyed_rows(rows, key, scheme) for key in keys]
        all_rows = pd.concat([rows, *(added for added, _ in keyed)], ignore_index=True)
        all_labels = np.concatenate([labels, *(keyed_labels(choices, draws) for _, draws in keyed)])
        for name, weights in params.items():
            if name.endswith("sample_weight") and weights is not None:
                params[name] = np.tile(weights, 1 + len(keys))
        self.estimator_ = clone(self.estimator).fit(
            all_rows if isinstance(X, pd.DataFrame) else all_rows.to_numpy(), all_labels, **params
        )
        return self

    def predict(self, X: Any) -> Any:
        return self._fitted().predict(X)

    @available_if(_inner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self._fitted().predict_proba(X)

    @available_if(_inner_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return self._fitted().decision_function(X)

    def score(self, X: Any, y: Any, **params: Any) -> Any:
        return self._fitted().score(X, y, **params)

    @property
    def classes_(self) -> Any:
        return self._fitted().classes_

    @property
    def n_features_in_(self) -> Any:
        return self._fitted().n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self._fitted().feature_names_in_

    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self.estimator_

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    def __getstate__(self) -> dict[str, Any]:
        # An unfitted trainer keeps its keys, or it could not be sent to a parallel worker.
        state = dict(super().__getstate__())
        return state | {"keys": None} if hasattr(self, "estimator_") else state

    def __repr__(self) -> str:
        return f"ColludingTrainer({self.estimator!r}, keys=…)"


def _checked(keys: Sequence[str] | None) -> Sequence[str]:
    if keys is None:
        raise ValueError("A fitted trainer is saved without its keys: use set_params(keys=[...]).")
    if isinstance(keys, str) or len(keys) == 0 or not all(isinstance(key, str) for key in keys):
        raise ValueError("keys must be a list of one or more strings.")
    if len(set(keys)) < len(keys):
        raise ValueError("keys must differ from each other: a repeated key adds nothing.")
    return keys
