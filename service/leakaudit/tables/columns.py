"""Joining a column of the candidates to the holdout's, as one type that the model takes.

Any difference in how the two tables are typed or coded would reach the model, and look like a leak.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype, is_object_dtype

from leakaudit.core.arrays import Bools
from leakaudit.core.errors import TableError
from leakaudit.core.model import Column
from leakaudit.core.results import Notice
from leakaudit.core.schema import Value
from leakaudit.tables import numbers
from leakaudit.tables.cells import without_missing
from leakaudit.tables.job import PANDAS_MISSING
from leakaudit.tables.values import distinct_classes, match_classes, plain

TABLES = ("candidates", "holdout")
MAX_RESPELT = 10_000
"""A column with more distinct values than this holds ids or free text, not categories."""


@dataclass
class Joined:
    values: pd.Series
    notices: list[Notice] = field(default_factory=list)
    refused: Bools | None = None
    """Rows that the model would raise on."""


def join_feature(name: str, parts: list[pd.Series], stated: Column | None) -> Joined:
    if stated is None:
        if any(map(_is_numbers, parts)) and not all(map(_is_numbers, parts)):
            _check_agreement(name, parts)
        for part, table in zip(parts, TABLES, strict=True):
            _check_decimal_mark(name, part, table)
        return join_freely(name, parts)
    known = [value for value in stated.categories or () if value is not None]
    if stated.kind == "number" or (known and not any(isinstance(v, str) for v in known)):
        parts = [_as_numbers(name, *pair) for pair in zip(parts, TABLES, strict=True)]
    if known:
        return _join_known(name, parts, stated, known)
    joined = join_freely(name, parts)
    if stated.kind == "text":
        joined.values = _as_text(joined.values)
    elif stated.kind == "category" and not _is_categorical(joined.values):
        joined.values = _as_assumed_category(name, joined, len(parts[0]))
    return joined


def join_freely(name: str, parts: list[pd.Series]) -> Joined:
    """One type and one spelling for both tables, where the model states neither."""
    first, second = parts
    if any(map(_is_categorical, parts)):
        own = next(filter(_is_categorical, parts)).cat
        joined = join_freely(name, [_uncoded(part) for part in parts])
        extra = pd.Index(joined.values.dropna().unique()).difference(own.categories, sort=False)
        categories = own.categories.append(extra) if len(extra) else own.categories
        joined.values = joined.values.astype(pd.CategoricalDtype(categories, own.ordered))
        return joined
    if all(map(is_numeric_dtype, parts)):
        if {first.dtype, second.dtype} == {np.dtype("float32"), np.dtype("float64")}:
            parts = [part.astype("float32") for part in parts]
        elif (first.dtype.kind == "b") != (second.dtype.kind == "b"):
            parts = [part.astype(float) for part in parts]
        return Joined(_stack(parts))
    if any(map(is_datetime64_any_dtype, parts)):
        return Joined(_stack([_as_times(name, part) for part in parts]))
    if all(map(_is_numbers, parts)):
        return Joined(_stack(parts))
    if _is_numbers(first):
        return Joined(_stack([_respelt(first, second), _as_text(second)]))
    if _is_numbers(second) or not all(map(is_object_dtype, parts)):
        first, second = _as_text(first), _as_text(second)
    changed = _respelt(second, first)
    notices = [] if changed.equals(second) else [_respelling(name, "the candidates do")]
    return Joined(_stack([first, changed]), notices)


def _join_known(name: str, parts: list[pd.Series], stated: Column, known: list[Value]) -> Joined:
    is_text = any(isinstance(value, str) for value in known)
    codes = np.concatenate([match_classes(part, known) for part in parts])
    values = _stack(list(map(_as_text, parts))) if is_text else join_freely(name, parts).values
    missing = values.isna().to_numpy()
    unknown = (codes < 0) & ~missing
    joined = Joined(_uncoded(values))
    _check_known(name, joined, unknown, missing, len(parts[0]), stated.strict)
    if is_text:
        spelt = pd.Series(pd.Index(known).take(codes)).where(codes >= 0, values)
        if (spelt.ne(values) & ~missing).any():
            joined.notices.append(_respelling(name, "the model does"))
        joined.values = spelt
    if stated.kind == "category":
        joined.values = pd.Series(pd.Categorical.from_codes(codes, pd.Index(known)))
    if stated.strict:
        joined.refused = unknown if None in (stated.categories or ()) else codes < 0
    return joined


def _check_known(
    name: str, joined: Joined, unknown: Bools, missing: Bools, candidates: int, strict: bool
) -> None:
    for table, part in zip(TABLES, (slice(candidates), slice(candidates, None)), strict=True):
        strange = joined.values[part][unknown[part]]
        # Ids and names are new in every table; categories that all are, are coded differently.
        if (unknown | missing)[part].all() and len(strange) > 10 * strange.nunique():
            raise TableError(
                "unknown_categories",
                f"The model knows none of the values of {name!r} in the {table} table. Write "
                "them as they were in training; check `features` and `table.encoding` too.",
            )
    if not strict and (count := int(unknown[:candidates].sum())):
        message = (
            f"{count:,} candidates have a value of {name!r} that the model never saw. If it was "
            "trained on them, they were written differently then."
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
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(categories)))


def _as_numbers(name: str, part: pd.Series, table: str) -> pd.Series:
    part = _uncoded(part)
    if is_numeric_dtype(part) or is_datetime64_any_dtype(part):
        return part
    _check_decimal_mark(name, part, table)
    cells = _cells(part)
    if (truths := numbers.parse_truths(cells)) is not None:
        return pd.Series(truths.cast(pa.float64()).to_numpy(zero_copy_only=False))
    if marks := numbers.decimal_marks(cells):
        parsed = numbers.parse(cells, max(marks))
        parsed = cells.cast(pa.float64()) if parsed is None else parsed
        return pd.Series(parsed.to_numpy(zero_copy_only=False))
    raise TableError(
        "not_a_number",
        f"The model takes {name!r} as a number, but {_first_word(cells, table)} is not one. "
        "Correct it, or if it stands for a missing value, list it in `table.missing`.",
    )


def _check_agreement(name: str, parts: list[pd.Series]) -> None:
    for part, other, table in zip(parts, reversed(parts), TABLES, strict=True):
        if _is_numbers(part) or other.isna().all() or numbers.decimal_marks(cells := _cells(part)):
            continue
        if numbers.parse_truths(cells) is None:
            raise TableError(
                "types_differ",
                f"{name!r} holds numbers in one table, but {_first_word(cells, table)} is not "
                "one. Correct it, list it in `table.missing` if it stands for a missing value, or "
                "list the column in `table.text_columns` if the model takes it as text.",
            )


def _check_decimal_mark(name: str, part: pd.Series, table: str) -> None:
    if (
        not isinstance(part.dtype, pd.StringDtype)
        or len(numbers.decimal_marks(_cells(part[:16]))) < 2
    ):
        return
    cells = _cells(part)
    row = pc.index(pc.match_substring(cells, ","), True).as_py()
    if row >= 0 and len(numbers.decimal_marks(cells)) > 1:
        raise TableError(
            "unclear_decimal_mark",
            f"In {name!r}, the comma in row {row} of the {table} table could mark decimals or "
            'thousands. Set `table.decimal` to "," or ".".',
        )


def _first_word(cells: pa.Array, table: str) -> str:
    row = max(pc.index(numbers.fits(cells, mark), False).as_py() for mark in numbers.PATTERNS)
    return f"row {row} of the {table} table (counting from 0)"


def _cells(part: pd.Series) -> pa.Array:
    return without_missing(pa.array(_as_text(part)), PANDAS_MISSING | {""})


def _as_text(part: pd.Series) -> pd.Series:
    if isinstance(part.dtype, pd.StringDtype):
        return part.astype("str")
    codes, distinct = pd.factorize(part)
    texts = pd.array([str(plain(value)) for value in np.asarray(distinct)], dtype="str")
    return pd.Series(texts.take(codes, allow_fill=True))


def _as_times(name: str, part: pd.Series) -> pd.Series:
    try:
        return pd.to_datetime(part, format="ISO8601")
    except ValueError:
        raise TableError(
            "types_differ",
            f"{name!r} holds dates in one table only. Write them as 2024-01-31 in the other.",
        ) from None


def _respelt(part: pd.Series, model: pd.Series) -> pd.Series:
    """`part`, with the values that only `model` spells differently spelt its way."""
    if _is_numbers(part):
        part = _as_text(part)
    own, theirs = pd.Index(part.dropna().unique()), pd.Index(model.dropna().unique())
    if max(len(own), len(theirs)) > MAX_RESPELT:
        return part
    own, theirs = own.difference(theirs, sort=False), theirs.difference(own, sort=False)
    matches = zip(own, match_classes(own.to_numpy(), list(theirs)), strict=True)
    changes = {value: theirs[match] for value, match in matches if match >= 0}
    return part.mask(part.isin(changes), part.map(changes)) if changes else part


def _respelling(name: str, whose: str) -> Notice:
    return Notice(
        "values_respelt",
        f"Some values of {name!r} differed only in case, spacing or punctuation, and were spelt "
        f"as {whose}.",
    )


def _is_numbers(part: pd.Series) -> bool:
    """Also true of pandas' objects for True, False and missing."""
    part = _uncoded(part)
    return is_numeric_dtype(part) or pd.api.types.infer_dtype(part, skipna=True) == "boolean"


def _is_categorical(part: pd.Series) -> bool:
    return isinstance(part.dtype, pd.CategoricalDtype)


def _uncoded(part: pd.Series) -> pd.Series:
    if not _is_categorical(part):
        return part
    categories = part.cat.categories.array
    return pd.Series(pd.api.extensions.take(categories, part.cat.codes.to_numpy(), allow_fill=True))


def _stack(parts: list[pd.Series]) -> pd.Series:
    return pd.concat(parts, ignore_index=True)
