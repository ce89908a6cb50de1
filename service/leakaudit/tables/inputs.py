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
from leakaudit.tables.values import (
    as_category,
    distinct_classes,
    match_classes,
    one_spelling,
    plain,
)

MAX_SHARE_UNKNOWN = 0.25
"""Of the candidates. Even another sample of the same people seldom has as many new values."""
MAX_SHARE_IF_NONE_KNOWN = 0.05
MIN_SHARE_CENSORED = 0.005
"""Fewer blanked rows cannot pass for a shift, and hiding their column could hide a real one."""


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
    spellings = known
    if (short := _as_float32(known)) and all(map(is_numeric_dtype, parts)):
        parts, spellings = [part.astype("float32") for part in parts], short
    codes = np.concatenate([match_classes(part, spellings) for part in parts])
    values = stack(list(map(as_text, parts))) if is_text else join_freely(name, parts).values
    missing = values.isna().to_numpy()
    unknown = (codes < 0) & ~missing
    if stated.typed and unknown.any():  # or the figures would depend on the file's format
        spelling = {text: one_spelling(text) for text in values[unknown].unique()}
        values = values.mask(unknown, values.map(spelling))
    joined = Joined(uncoded(values))
    if stated.strict:
        joined.refused = unknown if None in (stated.categories or ()) else codes < 0
        joined.censored = bool(joined.refused.mean() > MIN_SHARE_CENSORED)
    else:
        joined.censored = stated.kind == "category" and bool(unknown.mean() > MIN_SHARE_CENSORED)
    _check_candidates(name, joined, stated, unknown[: len(parts[0])])
    if not (stated.strict or joined.obstacles):
        _check_holdout(name, joined, unknown, len(parts[0]))
    if is_text and not (values.isin(known) | missing | unknown).all():
        spelt = pd.Series(pd.Index(known).take(codes)).where(codes >= 0, values)
        if not stated.typed and (spelt.ne(values) & ~missing).any():
            joined.notices.append(respelling(name, "the model does"))
        joined.values = spelt
    if stated.kind == "category":
        joined.values = as_category(codes, known)
    return joined


def _as_float32(known: list[Value]) -> list[Value] | None:
    """The short spellings of categories that were float32, whose 0.1 is 0.10000000149…"""
    if not all(isinstance(value, float) for value in known):
        return None
    with np.errstate(over="ignore"):
        narrow = np.array(known, "float32")
    short = list(map(plain, narrow))
    return short if narrow.tolist() == known and short != known else None


def _check_candidates(name: str, joined: Joined, stated: Column, unknown: Bools) -> None:
    """A model that learnt its categories from the candidates knows theirs."""
    if not unknown.any():
        return
    counts = f"{unknown.sum():,} of {len(unknown):,} candidates have a value of {name!r}"
    knows_none = unknown.sum() == joined.values[: len(unknown)].count()
    limit = MAX_SHARE_IF_NONE_KNOWN if knows_none else 1 if stated.partial else MAX_SHARE_UNKNOWN
    if unknown.mean() > limit:
        message = (
            f"{counts} that the model does not know, so it was not asked about its training rows "
            "as it saw them. Give the training rows as candidates, with the values written as in "
            "training; check `features` and `table.encoding` too."
        )
        joined.obstacles.append(Notice("unknown_categories", message))
    elif not (stated.strict or stated.partial):
        message = (
            f"{counts} that the model never saw. Check that the values are written as they were "
            "in training."
        )
        joined.notices.append(Notice("unknown_categories", message))


def _check_holdout(name: str, joined: Joined, unknown: Bools, candidates: int) -> None:
    new = joined.values[candidates:][unknown[candidates:]]
    if not unknown[:candidates].mean() < 0.5 < unknown[candidates:].mean():
        return
    counts = f"{len(new):,} holdout rows have a value of {name!r} that the model never saw"
    if len(new) > 10 * new.nunique():
        # Common values that training lacked are a true difference, for the baseline to see.
        joined.censored = False
        message = (
            f"{counts}, and the same few recur. Draw the holdout from the same population as the "
            "candidates, and code the column alike."
        )
    else:
        message = (
            f"{counts}, as with an id or a timestamp. A model that keeps such values can tell its "
            "training rows by them."
        )
    joined.notices.append(Notice("new_categories", message))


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
