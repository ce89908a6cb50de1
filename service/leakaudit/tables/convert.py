"""Changing one table's column to the type that it must have."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from leakaudit.core.errors import TableError
from leakaudit.core.results import Notice
from leakaudit.tables import numbers
from leakaudit.tables.cells import without_missing
from leakaudit.tables.job import PANDAS_MISSING
from leakaudit.tables.values import plain

TABLES = ("candidates", "holdout")


def is_numbers(part: pd.Series) -> bool:
    """Also true of pandas' objects for True, False and missing."""
    part = uncoded(part)
    return is_numeric_dtype(part) or pd.api.types.infer_dtype(part, skipna=True) == "boolean"


def is_categorical(part: pd.Series) -> bool:
    return isinstance(part.dtype, pd.CategoricalDtype)


def uncoded(part: pd.Series) -> pd.Series:
    if not is_categorical(part):
        return part
    categories = part.cat.categories.array
    return pd.Series(pd.api.extensions.take(categories, part.cat.codes.to_numpy(), allow_fill=True))


def as_text(part: pd.Series) -> pd.Series:
    if isinstance(part.dtype, pd.StringDtype):
        return part.astype("str")
    codes, distinct = pd.factorize(part)
    texts = pd.array([str(plain(value)) for value in np.asarray(distinct)], dtype="str")
    return pd.Series(texts.take(codes, allow_fill=True))


def as_times(name: str, part: pd.Series) -> pd.Series:
    try:
        return pd.to_datetime(part, format="ISO8601")
    except ValueError:
        raise TableError(
            "types_differ",
            f"{name!r} holds dates in one table only. Write them as 2024-01-31 in the other.",
        ) from None


def as_numbers(name: str, part: pd.Series, table: str) -> pd.Series:
    part = uncoded(part)
    if is_numeric_dtype(part) or is_datetime64_any_dtype(part):
        return part
    check_decimal_mark(name, part, table)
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


def check_agreement(name: str, parts: list[pd.Series]) -> None:
    for part, other, table in zip(parts, reversed(parts), TABLES, strict=True):
        if is_numbers(part) or other.isna().all() or numbers.decimal_marks(cells := _cells(part)):
            continue
        if numbers.parse_truths(cells) is None:
            raise TableError(
                "types_differ",
                f"{name!r} holds numbers in one table, but {_first_word(cells, table)} is not "
                "one. Correct it, list it in `table.missing` if it stands for a missing value, or "
                "list the column in `table.text_columns` if the model takes it as text.",
            )


def check_decimal_mark(name: str, part: pd.Series, table: str) -> None:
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


def doubts_about_numbers(name: str, values: pd.Series) -> list[Notice]:
    """One stray word makes text of a column of numbers, and the model may not complain."""
    if not isinstance(values.dtype, pd.StringDtype):
        return []
    sample = values[:200].dropna().tolist()
    if sum(map(numbers.is_number, sample)) < max(20, 0.9 * len(sample)):
        return []
    if numbers.decimal_marks(_cells(values)):
        return []
    message = (
        f"{name!r} holds mostly numbers but also some text, so the model was given it as text. If "
        "that text stands for a missing value, list it in `table.missing`."
    )
    return [Notice("numbers_read_as_text", message)]


def _first_word(cells: pa.Array, table: str) -> str:
    row = max(pc.index(numbers.fits(cells, mark), False).as_py() for mark in numbers.PATTERNS)
    return f"row {row} of the {table} table (counting from 0)"


def _cells(part: pd.Series) -> pa.Array:
    return without_missing(pa.array(as_text(part)), PANDAS_MISSING | {""})
