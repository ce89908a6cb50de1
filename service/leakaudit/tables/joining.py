"""Joining a column of the candidates to the holdout's, as one type with one spelling.

Any difference in how the two tables are typed or coded would reach the model, and look like a leak.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype, is_object_dtype

from leakaudit.core.arrays import Bools
from leakaudit.core.results import Notice
from leakaudit.tables.convert import (
    as_text,
    as_times,
    is_categorical,
    is_numbers,
    uncoded,
)
from leakaudit.tables.values import match_classes

MAX_RESPELT = 10_000
"""A column with more distinct values than this holds ids or free text, not categories."""


@dataclass
class Joined:
    values: pd.Series
    notices: list[Notice] = field(default_factory=list)
    obstacles: list[Notice] = field(default_factory=list)
    refused: Bools | None = None
    """Rows that the model would raise on."""
    censored: bool = False
    """Values that the model does not know were blanked, or refused."""


def join_freely(name: str, parts: list[pd.Series]) -> Joined:
    """One type and one spelling for both tables, where the model states neither."""
    first, second = parts
    if any(map(is_categorical, parts)):
        own = next(filter(is_categorical, parts)).cat
        joined = join_freely(name, [uncoded(part) for part in parts])
        extra = pd.Index(joined.values.dropna().unique()).difference(own.categories, sort=False)
        categories = own.categories.append(extra) if len(extra) else own.categories
        joined.values = joined.values.astype(pd.CategoricalDtype(categories, own.ordered))
        return joined
    if all(map(is_numeric_dtype, parts)):
        if {first.dtype, second.dtype} == {np.dtype("float32"), np.dtype("float64")}:
            parts = [part.astype("float32") for part in parts]
        elif (first.dtype.kind == "b") != (second.dtype.kind == "b"):
            parts = [part.astype(float) for part in parts]
        return Joined(stack(parts))
    if any(map(is_datetime64_any_dtype, parts)):
        return Joined(stack([as_times(name, part) for part in parts]))
    if all(map(is_numbers, parts)):
        return Joined(stack(parts))
    if is_numbers(first):
        return Joined(stack([_respelt(first, second), as_text(second)]))
    if is_numbers(second) or not all(map(is_object_dtype, parts)):
        first, second = as_text(first), as_text(second)
    changed = _respelt(second, first)
    notices = [] if changed.equals(second) else [respelling(name, "the candidates do")]
    return Joined(stack([first, changed]), notices)


def _respelt(part: pd.Series, model: pd.Series) -> pd.Series:
    """`part`, with the values that only `model` spells differently spelt its way."""
    if is_numbers(part):
        part = as_text(part)
    own, theirs = (pd.Index(column.unique()).dropna() for column in (part, model))
    if max(len(own), len(theirs)) > MAX_RESPELT:
        return part
    if own.isin(theirs).all():
        return part
    own, theirs = own.difference(theirs, sort=False), theirs.difference(own, sort=False)
    matches = zip(own, match_classes(own.to_numpy(), list(theirs)), strict=True)
    changes = {value: theirs[match] for value, match in matches if match >= 0}
    return part.mask(part.isin(changes), part.map(changes)) if changes else part


def respelling(name: str, whose: str) -> Notice:
    return Notice(
        "values_respelt",
        f"Some values of {name!r} differed only in case, spacing or punctuation, and were spelt "
        f"as {whose}.",
    )


def stack(parts: list[pd.Series]) -> pd.Series:
    dtype = parts[0].dtype
    if isinstance(dtype, np.dtype) and dtype == parts[1].dtype:  # far quicker on wide tables
        return pd.Series(
            np.concatenate([part.to_numpy() for part in parts]), dtype=dtype, copy=False
        )
    return pd.concat(parts, ignore_index=True)
