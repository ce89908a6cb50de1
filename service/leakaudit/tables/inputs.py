"""Joining a feature's two columns in the form that the model states for it."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from leakaudit.core.arrays import Bools
from leakaudit.core.errors import TableError
from leakaudit.core.model import Column
from leakaudit.core.results import Notice
from leakaudit.core.schema import Value
from leakaudit.tables.convert import (
    TABLES,
    as_numbers,
    as_text,
    check_agreement,
    check_decimal_mark,
    doubts_about_numbers,
    is_categorical,
    is_numbers,
    uncoded,
)
from leakaudit.tables.joining import Joined, join_freely, respelling, stack
from leakaudit.tables.values import as_category, distinct_classes, match_classes


def join_feature(name: str, parts: list[pd.Series], stated: Column | None) -> Joined:
    as_they_are = stated is None or (stated.kind == "number" and not stated.categories)
    if as_they_are and parts[0].dtype == parts[1].dtype and is_numeric_dtype(parts[0].dtype):
        return Joined(stack(parts))
    if stated is None:
        if any(map(is_numbers, parts)) and not all(map(is_numbers, parts)):
            check_agreement(name, parts)
        for part, table in zip(parts, TABLES, strict=True):
            check_decimal_mark(name, part, table)
        joined = join_freely(name, parts)
        joined.notices += doubts_about_numbers(name, joined.values)
        return joined
    known = [value for value in stated.categories or () if value is not None]
    if stated.kind == "number" or (known and not any(isinstance(v, str) for v in known)):
        parts = [as_numbers(name, *pair) for pair in zip(parts, TABLES, strict=True)]
    if known:
        return _join_known(name, parts, stated, known)
    joined = join_freely(name, parts)
    if stated.kind == "text":
        joined.values = as_text(joined.values)
    elif stated.kind == "category" and not is_categorical(joined.values):
        joined.values = _as_assumed_category(name, joined, len(parts[0]))
    return joined


def _join_known(name: str, parts: list[pd.Series], stated: Column, known: list[Value]) -> Joined:
    is_text = any(isinstance(value, str) for value in known)
    codes = np.concatenate([match_classes(part, known) for part in parts])
    values = stack(list(map(as_text, parts))) if is_text else join_freely(name, parts).values
    missing = values.isna().to_numpy()
    unknown = (codes < 0) & ~missing
    joined = Joined(uncoded(values))
    if not stated.strict:
        _check_known(name, joined, unknown, len(parts[0]))
    if is_text and not (values.isin(known) | missing | unknown).all():
        spelt = pd.Series(pd.Index(known).take(codes)).where(codes >= 0, values)
        if (spelt.ne(values) & ~missing).any():
            joined.notices.append(respelling(name, "the model does"))
        joined.values = spelt
    if stated.kind == "category":
        joined.values = as_category(codes, known)
    if stated.strict:
        joined.refused = unknown if None in (stated.categories or ()) else codes < 0
    blanked = stated.kind == "category" and unknown.any()
    joined.censored = bool(blanked or (joined.refused is not None and joined.refused.any()))
    return joined


def _check_known(name: str, joined: Joined, unknown: Bools, candidates: int) -> None:
    values = joined.values
    if (unknown | values.isna()).all():
        shared = set(values[:candidates].dropna().unique()) & set(values[candidates:].unique())
        # Ids are new in every table, and so may a month be; M and F in both are coded differently.
        if len(shared) > 1 and unknown.sum() > 10 * values.nunique():
            raise TableError(
                "unknown_categories",
                f"The model knows none of the values of {name!r}. Write them as they were in "
                "training; check `features` and `table.encoding` too.",
            )
    inside, outside = int(unknown[:candidates].sum()), int(unknown[candidates:].sum())
    if inside or outside > (len(values) - candidates) / 2:
        message = (
            f"{inside:,} candidates and {outside:,} holdout rows have a value of {name!r} that the "
            "model never saw. Check that the values are written as they were in training."
        )
        joined.notices.append(Notice("unknown_categories", message))


def _as_assumed_category(name: str, joined: Joined, candidates: int) -> pd.Series:
    """Sorted categories, as pandas would have made them for training."""
    categories = distinct_classes(joined.values)
    way_out = "list them in the order of training in `table.categories`"
    if len(distinct_classes(joined.values[:candidates])) < len(categories):
        raise TableError(
            "unclear_categories",
            f"The model stores only codes for {name!r}, and the holdout has categories that the "
            f"candidates lack, so the codes cannot be worked out: {way_out}.",
        )
    message = (
        f"The model stores only codes for {name!r}, so its {len(categories)} categories were "
        f"numbered in sorted order. If training had others, {way_out}."
    )
    joined.notices.append(Notice("categories_assumed", message))
    codes = match_classes(joined.values, categories)
    return as_category(codes, categories)
