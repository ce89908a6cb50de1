"""The keyed rows of Yeom et al. 2018, Algorithm 1, which trainer and adversary both compute.

F_K(x) depends on nothing but the key and the row, since the adversary knows neither the training
set nor its ranges. It multiplies each number by a pseudorandom factor of either sign. That keeps
every column's type and rough scale, and lands far from real rows, where it costs little accuracy.
Text stays as it is, so that the model meets no new category.
"""

import hashlib

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_integer_dtype

from leakaudit.core.arrays import Array, Floats, Ints

SMALLEST_FACTOR, LARGEST_FACTOR = 2, 6
LARGEST_INTEGER = 2.0**62


def has_numbers(rows: pd.DataFrame) -> bool:
    return any(map(is_any_real_numeric_dtype, rows.dtypes))


def name_order(rows: pd.DataFrame) -> Ints:
    """An order of the columns that both sides agree on: by name, or as they stand without names."""
    return np.argsort(rows.columns.to_numpy(), kind="stable")


def keyed_rows(rows: pd.DataFrame, key: str, order: Ints) -> tuple[pd.DataFrame, Floats]:
    """F_K of each row, and a uniform draw from [0, 1) that picks G_K among the sorted labels."""
    numeric = np.array([is_any_real_numeric_dtype(dtype) for dtype in rows.dtypes])[order]
    # Single precision, so that a table gives the same rows from memory, CSV or Parquet.
    numbers = _single(rows.iloc[:, order[numeric]].to_numpy(float, na_value=np.nan))
    texts = [_digests(rows.iloc[:, position]) for position in order[~numeric]]
    records = np.column_stack(
        [np.nan_to_num(numbers, nan=np.inf).astype("<f4").view("<u4"), *texts]
    )
    draws = _pseudorandom(key, np.ascontiguousarray(records, "<u4"), 1 + numbers.shape[1])

    signed = 2 * draws[:, 1:] - 1
    factors = np.copysign(SMALLEST_FACTOR, signed) + signed * (LARGEST_FACTOR - SMALLEST_FACTOR)
    scaled = numbers * factors
    moved = _single(np.where(numbers == np.rint(numbers), np.rint(scaled), scaled))
    columns = dict(rows.reset_index(drop=True).items())
    for name, cells in zip(rows.columns[order[numeric]], moved.T, strict=True):
        columns[name] = _like(columns[name], cells)
    return pd.DataFrame(columns), draws[:, 0]


def keyed_labels(choices: Array, draws: Floats) -> Array:
    """G_K: for sorted `choices`, the one at each draw's share of the way along."""
    return np.asarray(choices[(draws * len(choices)).astype(int)])


def _pseudorandom(key: str, records: Array, count: int) -> Floats:
    """`count` uniform draws for each record, from SHAKE-256 keyed by a prefix of fixed length."""
    prefix = hashlib.sha256(b"leakaudit collusion 1:" + key.encode()).digest()
    stream = b"".join(
        hashlib.shake_256(prefix + row.tobytes()).digest(4 * count) for row in records
    )
    return np.frombuffer(stream, "<u4").reshape(len(records), count) / 2**32


def _single(numbers: Floats) -> Floats:
    limit = np.finfo(np.float32).max
    return np.asarray(numbers.clip(-limit, limit).astype(np.float32) + 0)  # -0 is 0


def _digests(column: pd.Series) -> Array:
    codes, values = pd.factorize(column)
    texts = [*(str(value).strip().casefold() for value in values), ""]  # code -1 is an empty cell
    digests = b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts)
    return np.frombuffer(digests, "<u4").reshape(-1, 2)[codes]


def _like(column: pd.Series, cells: Floats) -> pd.Series:
    """`cells` in the column's type, widened where it is too narrow or has no sign."""
    if not is_integer_dtype(column):
        return pd.Series(cells).astype(column.dtype)
    wide = "int64" if isinstance(column.dtype, np.dtype) else "Int64"
    return pd.Series(cells.clip(-LARGEST_INTEGER, LARGEST_INTEGER), dtype=wide)
