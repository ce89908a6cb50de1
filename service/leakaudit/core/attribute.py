"""A sensitive attribute as adversaries see it: a short list of values to try."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from leakaudit.core.arrays import Bools, Floats, Ints

MAX_VALUES = 32
MAX_NUMBERS = 16
BINS = 10


@dataclass(frozen=True)
class Attribute:
    name: str
    values: pd.DataFrame
    """One row for each value to try, in the attribute's column or one-hot columns."""
    names: tuple[str, ...]
    truth: Ints
    """Each pool row's position in `values`."""
    exact: Bools
    """Rows that hold the very value tried, and not merely one from its bin."""
    correct_guess: str
    """What counts as a correct guess, in words."""

    @cached_property
    def prior(self) -> Floats:
        return np.bincount(self.truth, minlength=len(self.values)) / len(self.truth)

    def substitute(self, rows: pd.DataFrame, value: int) -> pd.DataFrame:
        """`rows` with the attribute set to one of its values throughout."""
        changed = rows.copy(deep=False)
        for name, column in self.values.items():
            changed[name] = column.array.take(np.full(len(rows), value))
        return changed


def describe(name: str, columns: pd.DataFrame) -> Attribute:
    """Choose the values to try from the pool's own, without looking at membership."""
    codes = columns.groupby(list(columns), dropna=False, observed=True).ngroup().to_numpy()
    counts = np.bincount(codes)
    first = columns.iloc[:, 0]
    if columns.shape[1] == 1 and is_numeric_dtype(first) and len(counts) > MAX_NUMBERS:
        bins, rule = (
            _by_quantile(first),
            "a value in the same tenth of the pool, when it is sorted by this column",
        )
    elif len(counts) > MAX_VALUES:
        rank = np.argsort(np.argsort(-counts, kind="stable"))
        bins = np.minimum(rank, MAX_VALUES - 1)[codes]
        rule = f"the exact value, with all but the {MAX_VALUES - 1} commonest counted as one"
    else:
        bins, rule = codes, "the exact value"
    truth = np.unique(bins, return_inverse=True)[1]
    # Each bin is tried at its median row's value, which is one that really occurs.
    order = np.lexsort([codes, truth])
    ends = np.cumsum(np.bincount(truth))
    starts = np.append(0, ends[:-1])
    middles = order[(starts + ends - 1) // 2]
    names = tuple(
        _name(columns.iloc[[low, high]], single=codes[low] == codes[high])
        for low, high in zip(order[starts], order[ends - 1], strict=True)
    )
    values = columns.iloc[middles].reset_index(drop=True)
    return Attribute(name, values, names, truth, codes == codes[middles][truth], rule)


def _by_quantile(column: pd.Series) -> Ints:
    numbers = column.to_numpy(float, na_value=np.nan)
    quantiles = np.nanquantile(numbers, np.arange(1, BINS) / BINS, method="lower")
    edges, repeats = np.unique(quantiles, return_counts=True)
    # A value that fills a bin by itself, such as a top code, gets one of its own.
    bins = 2 * np.searchsorted(edges, numbers) + np.isin(numbers, edges[repeats > 1])
    return np.where(np.isnan(numbers), 2 * BINS, bins)


def _name(ends: pd.DataFrame, *, single: bool) -> str:
    if not single:
        if ends.shape[1] > 1 or not is_numeric_dtype(ends.iloc[:, 0]):
            return "(other)"
        # Rounded, because the ends of a bin are individual people's values.
        low, high = (float(f"{end:.2g}") for end in ends.iloc[:, 0])
        return f"about {low:g} to {high:g}"
    if ends.shape[1] > 1:
        return " + ".join(str(name) for name, cell in ends.iloc[0].items() if cell == 1) or "(none)"
    cell = ends.iloc[0, 0]
    return "(missing)" if pd.isna(cell) else f"{cell:g}" if isinstance(cell, float) else str(cell)
