"""Reading from a fitted estimator which columns it takes, and what it expects in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing  # public, despite its name

from leakaudit.core.model import Column, Inputs, plain
from leakaudit.models.live import libraries
from leakaudit.models.live.categories import Originals, are_plain
from leakaudit.models.live.predictor import TypedCategory
from leakaudit.models.structure import fitted_parts, is_a, is_encoder, resamples, steps, unwrapped
from leakaudit.tables.names import are_positions, positions

_NUMERIC_MODULES = tuple(
    f"sklearn.{name}"
    for name in [
        "preprocessing._data", "preprocessing._polynomial", "preprocessing._discretization",
        "decomposition", "linear_model", "svm", "tree", "neighbors", "naive_bayes",
        "neural_network", "discriminant_analysis", "gaussian_process", "kernel_", "impute._knn",
        "impute._iterative", "ensemble._forest", "ensemble._gb", "ensemble._hist",
    ]
)  # fmt: skip


@dataclass(frozen=True)
class _Need:
    column: Column | None = None
    missing_is_none: bool = False
    """Encoders tell None from NaN, and tables do not."""
    originals: Originals | None = None


class Intake:
    """An estimator's input: what it states, and how to put rows in that form."""

    def __init__(self, estimator: Any) -> None:
        self._names, width = _shape(estimator)
        self._takes_array = self._names is None and width is not None
        self._takes_text = _is_vectorizer(_first_step(estimator))
        self._needs = _trace(estimator, self._names or positions(width or 0))
        # A column that the pipeline drops, often an id, is no input.
        names = self._names and tuple(name for name in self._names if name in self._needs)
        self.stated = Inputs(
            names=names or None,
            width=len(names) if names else width,
            columns={name: need.column for name, need in self._needs.items() if need.column},
        )
        if self._takes_text:
            self.stated = Inputs(width=1, columns={"0": Column(kind="text")})

    def convert(self, rows: pd.DataFrame) -> Any:
        if self._takes_text:
            return rows.iloc[:, 0].fillna("")
        if self._names:
            rows = _named(rows, self.stated.names or (), self._names)
        elif self._takes_array or are_positions(rows.columns):
            rows = rows.set_axis(positions(rows.shape[1]), axis="columns")
        else:
            return rows.copy()
        for name, need in self._needs.items():
            if need.missing_is_none:
                rows[name] = rows[name].astype(object).where(rows[name].notna(), None)
            elif need.column and need.column.kind == "category":
                rows[name] = as_category(rows[name], need.column)
            if need.originals:
                rows[name] = need.originals.restore(rows[name])
        keeps_frame = self._names or any(c.kind == "category" for c in self.stated.columns.values())
        if not keeps_frame:
            return rows.to_numpy(copy=True)
        return rows if self._names else rows.set_axis(range(rows.shape[1]), axis="columns")


def as_category(values: pd.Series, column: Column) -> pd.Series:
    """With the model's own categories where it has any; other values become missing."""
    if column.categories is None:
        return values.astype("category")
    known: pd.Index[Any] = pd.Index([value for value in column.categories if value is not None])
    codes = known.get_indexer(pd.Index(values))
    known = known.astype(column.dtype) if isinstance(column, TypedCategory) else known
    return pd.Series(pd.Categorical.from_codes(codes, known), index=values.index)


def _named(rows: pd.DataFrame, used: Sequence[str], names: Sequence[str]) -> pd.DataFrame:
    if not set(used) <= set(rows.columns):
        rows = rows.set_axis(list(used), axis="columns")
    return rows.reindex(columns=list(names)).copy()


def _first_step(estimator: Any) -> Any:
    estimator = unwrapped(estimator)
    return _first_step(steps(estimator)[0]) if is_a(estimator, "Pipeline") else estimator


def _is_vectorizer(step: Any) -> bool:
    return hasattr(step, "build_analyzer")


def _shape(estimator: Any) -> tuple[list[str] | None, int | None]:
    first = _first_step(estimator)
    if adapter := libraries.adapter(first):
        stated = adapter.inputs(first)
        return list(stated.names) if stated.names else None, stated.width
    names = getattr(first, "feature_names_in_", None)
    width = getattr(first, "n_features_in_", None)
    if names is None and (parts := fitted_parts(first)) and not is_a(first, "ColumnTransformer"):
        return _shape(next(iter(parts.values())))
    return None if names is None else list(map(str, names)), width and int(width)


def _trace(estimator: Any, names: Sequence[str]) -> dict[str, _Need]:
    """Follow columns to the step that consumes them. Columns that nothing uses are left out."""
    estimator = unwrapped(estimator)
    if is_a(estimator, "Pipeline"):
        return _trace_steps(steps(estimator), names)
    if is_a(estimator, "ColumnTransformer"):
        return _merged(
            _trace(part, chosen)
            for _, part, selector in estimator.transformers_
            if part != "drop" and (chosen := _selected(estimator, selector, names))
        )
    if parts := fitted_parts(estimator):
        needs = _merged(_trace(part, names) for part in parts.values())
        if is_a(estimator, "CalibratedClassifierCV") and len(estimator.calibrated_classifiers_) > 1:
            return _partial(needs)
        sees_raw_rows = is_a(estimator, "_BaseStacking") and estimator.passthrough
        return dict.fromkeys(names, _Need()) | needs if sees_raw_rows else needs
    return dict(zip(names, _consumed(estimator, len(names)), strict=False))


def _trace_steps(chain: Sequence[Any], names: Sequence[str]) -> dict[str, _Need]:
    first, *rest = chain
    if rest and resamples(first):
        return _partial(_trace_steps(rest, names))
    if rest and is_a(first, "SimpleImputer") and _keeps_columns(first):
        needs = _trace_steps(rest, names)
        return {name: _imputed(needs.get(name, _Need()), first) for name in names}
    needs = _trace(first, names)
    if rest and names and is_a(first, "ColumnTransformer"):
        outputs = _passed_through(first, names)
        later = _trace_steps(rest, outputs)
        return _merged([needs, {name: need for name, need in later.items() if name in needs}])
    return needs


def _partial(needs: dict[str, _Need]) -> dict[str, _Need]:
    """The needs of a step that was fitted on only some of the training rows."""
    return {
        name: replace(need, column=need.column.model_copy(update={"partial": True}))
        if need.column and need.column.categories
        else need
        for name, need in needs.items()
    }


def _passed_through(columns: Any, names: Sequence[str]) -> list[str]:
    """For each output of a ColumnTransformer, the input that it copies, or a name that none has."""
    outputs = ["\0"] * max(place.stop for place in columns.output_indices_.values())
    for name, part, selector in columns.transformers_:
        if is_a(part, "FunctionTransformer") and part.func is None:
            outputs[columns.output_indices_[name]] = _selected(columns, selector, names)
    return outputs


def _selected(columns: Any, selector: Any, names: Sequence[str]) -> list[str]:
    """Those of `names` that a fitted ColumnTransformer hands to one of its parts."""
    if not names:
        return []
    row = pd.DataFrame([names], columns=getattr(columns, "feature_names_in_", None))
    return list(np.ravel(_safe_indexing(row, selector, axis=1)))


def _keeps_columns(imputer: Any) -> bool:
    return not imputer.add_indicator and not pd.isna(imputer.statistics_).any()


def _imputed(need: _Need, imputer: Any) -> _Need:
    column = need.column
    if column and column.categories is not None:
        # The marker of a missing value reaches the imputer, and never the encoder.
        marker = None if pd.isna(imputer.missing_values) else plain(imputer.missing_values)
        categories = tuple(dict.fromkeys((*column.categories, marker)))
        column = column.model_copy(update={"categories": categories})
    return replace(need, column=column, missing_is_none=imputer.missing_values is None)


def _consumed(step: Any, width: int) -> list[_Need]:
    """What a step with no parts needs in each of its columns."""
    if adapter := libraries.adapter(step):
        stated = adapter.inputs(step)
        return [_Need(stated.columns.get(name)) for name in stated.names or positions(width)]
    if is_encoder(step):
        strict = getattr(step, "handle_unknown", None) == "error"
        listed = not isinstance(step.categories, str)
        return [_encoded(known, strict=strict, partial=listed) for known in step.categories_]
    if _is_vectorizer(step):
        return [_Need(Column(kind="text"))] * width
    is_numeric = type(step).__module__.startswith(_NUMERIC_MODULES) or (
        is_a(step, "SimpleImputer") and step.strategy in ("mean", "median")
    )
    needs = [_Need(Column(kind="number") if is_numeric else None)] * width
    if is_a(step, "BaseHistGradientBoosting") and step.is_categorical_ is not None:
        for index, need in zip(
            np.flatnonzero(step.is_categorical_), _native_categories(step), strict=True
        ):
            needs[index] = need
    return needs


def _native_categories(booster: Any) -> list[_Need]:
    """Only a private field lists them. Without it the booster still encodes rows by value."""
    kind = "category" if isinstance(booster.categorical_features, str) else None
    try:
        known = booster._preprocessor.named_transformers_["encoder"].categories_
    except (AttributeError, KeyError):
        return [_Need(Column(kind="category") if kind else None)] * booster.is_categorical_.sum()
    return [_encoded(categories, kind) for categories in known]


def _encoded(categories: Any, kind: Any = None, **traits: bool) -> _Need:
    typed = not are_plain(categories)
    spell = (lambda value: str(plain(value))) if typed else plain
    values = tuple(dict.fromkeys(None if pd.isna(value) else spell(value) for value in categories))
    kind = kind or ("text" if any(isinstance(value, str) for value in values) else "number")
    column = Column(kind=kind, categories=values, typed=typed, **traits)
    missing_is_none = any(value is None for value in categories)
    return _Need(column, missing_is_none, Originals(categories) if typed else None)


def _merged(traces: Iterable[dict[str, _Need]]) -> dict[str, _Need]:
    """Where several parts read one column, the most demanding one speaks for it."""

    def demand(need: _Need) -> tuple[bool, ...]:
        column = need.column
        return (True, column.strict, column.categories is not None) if column else (False,)

    merged: dict[str, _Need] = {}
    for trace in traces:
        for name, need in trace.items():
            merged[name] = max(merged.get(name, need), need, key=demand)
    return merged
