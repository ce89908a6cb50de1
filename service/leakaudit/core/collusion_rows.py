"""The keyed rows of Yeom et al. 2018, Algorithm 1, which trainer and adversary both compute.

F_K(x) depends on nothing but the key and the row, since the adversary knows neither the training
set nor its ranges. It must land far from real rows, where it costs little accuracy. For images,
shuffling the pixels does that. In any other table it multiplies each number by a factor of either
sign, which keeps the column's type and rough scale. Text stays, so no new category appears.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_integer_dtype

from leakaudit.core.arrays import Array, Bools, Floats

SMALLEST_FACTOR, LARGEST_FACTOR = 2, 6
LARGEST_INTEGER = 2.0**62
FEWEST_PIXELS = 100


@dataclass(frozen=True)
class Scheme:
    order: tuple[int, ...]
    """The positions of the columns, as the pseudorandom function reads them."""
    shuffled: bool


def has_numbers(rows: pd.DataFrame) -> bool:
    return bool(_numeric(rows).any())


def training_scheme(rows: pd.DataFrame) -> Scheme:
    """Columns go by name, or as they stand if they have none."""
    return Scheme(_name_order(rows), _can_shuffle(rows) and _like_images(rows))


def possible_schemes(rows: pd.DataFrame) -> list[Scheme]:
    """Every scheme that a trainer may have chosen for rows like these."""
    orders = dict.fromkeys([_name_order(rows), tuple(range(rows.shape[1]))])
    ways = (False, True) if _can_shuffle(rows) else (False,)
    return [Scheme(order, shuffled) for order in orders for shuffled in ways]


def keyed_rows(rows: pd.DataFrame, key: str, scheme: Scheme) -> tuple[pd.DataFrame, Floats]:
    """F_K of each row, and a uniform draw from [0, 1) that picks G_K among the sorted labels."""
    order = np.array(scheme.order)
    numeric = _numeric(rows)[order]
    # Single precision, so that a table gives the same rows from memory, CSV or Parquet.
    numbers = _single(rows.iloc[:, order[numeric]].to_numpy(float, na_value=np.nan))
    words = np.nan_to_num(numbers, nan=np.inf).astype("<f4").view("<u4")
    texts = [_digests(rows.iloc[:, position]) for position in order[~numeric]]
    draws = _pseudorandom(key, np.column_stack([words, *texts]), 1 + numbers.shape[1])

    moved = (_shuffle if scheme.shuffled else _stretch)(numbers, draws[:, 1:])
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
        hashlib.shake_256(prefix + record.tobytes()).digest(4 * count)
        for record in np.ascontiguousarray(records, "<u4")
    )
    return np.asarray(np.frombuffer(stream, "<u4").reshape(len(records), count) / 2**32)


def _shuffle(numbers: Floats, draws: Floats) -> Floats:
    return np.take_along_axis(numbers, draws.argsort(axis=1, kind="stable"), axis=1)


def _stretch(numbers: Floats, draws: Floats) -> Floats:
    signed = 2 * draws - 1
    factors = np.copysign(SMALLEST_FACTOR, signed) + signed * (LARGEST_FACTOR - SMALLEST_FACTOR)
    scaled = numbers * factors
    return _single(np.where(numbers == np.rint(numbers), np.rint(scaled), scaled))


def _can_shuffle(rows: pd.DataFrame) -> bool:
    """Whether any cell could stand in any column."""
    if rows.shape[1] < FEWEST_PIXELS or not _numeric(rows).all() or rows.isna().any(axis=None):
        return False
    # A CSV does not show that a column of zeros was meant for fractions.
    counts = rows.select_dtypes("integer")
    return bool(
        not counts.any(axis=None) or all((cells % 1 == 0).all() for _, cells in rows.items())
    )


def _like_images(rows: pd.DataFrame) -> bool:
    """Most columns span much the same range, yet differ enough for a shuffled row to stand out."""
    numbers = rows.to_numpy(float)
    alike = np.median(np.ptp(numbers, axis=0)) > np.ptp(numbers) / 2
    return bool(alike and numbers.mean(axis=0).var() > numbers.var() / 8)


def _numeric(rows: pd.DataFrame) -> Bools:
    return np.array([is_any_real_numeric_dtype(dtype) for dtype in rows.dtypes], bool)


def _name_order(rows: pd.DataFrame) -> tuple[int, ...]:
    return tuple(np.argsort(rows.columns.to_numpy(), kind="stable").tolist())


def _single(numbers: Floats) -> Floats:
    limit = np.finfo(np.float32).max
    return np.asarray(numbers.clip(-limit, limit).astype(np.float32) + 0)  # -0 is 0


def _digests(column: pd.Series) -> Array:
    codes, values = pd.factorize(column)
    texts = [*(str(value).strip().casefold() for value in values), ""]  # code -1 is an empty cell
    digests = b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts)
    return np.frombuffer(digests, "<u4").reshape(-1, 2)[codes]


def _like(column: pd.Series, cells: Floats) -> pd.Series:
    """`cells` in the column's type, widened where that cannot hold them."""
    if not is_integer_dtype(column):
        return pd.Series(cells).astype(column.dtype)
    if (cells % 1 > 0).any():
        return pd.Series(cells, dtype=float)
    wide = "int64" if isinstance(column.dtype, np.dtype) else "Int64"
    return pd.Series(cells.clip(-LARGEST_INTEGER, LARGEST_INTEGER), dtype=wide)
