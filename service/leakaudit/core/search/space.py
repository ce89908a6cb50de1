"""The rows that a search may put to a model: the pool's own, with numbers moved to valid values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype

from leakaudit.core.arrays import Bools, Floats, Ints
from leakaudit.core.evidence import Evidence

BATCH_CELLS = 2**21
MAX_CODES = 32
MIN_REPEATS = 10
SAMPLE_ROWS = 500


def batches(count: int, width: int, *, first: int = 0) -> list[slice]:
    """Runs of rows small enough to copy a few times over; the first holds at least `first`."""
    size = max(1, BATCH_CELLS // width)
    starts = [0, *range(first or size, count, size)]
    return [slice(start, end) for start, end in zip(starts, [*starts[1:], count], strict=True)]


def with_numbers(rows: pd.DataFrame, names: list[str], numbers: Floats) -> pd.DataFrame:
    """`rows` holding `numbers` under `names`, with every column's type and place unchanged."""
    dtypes = rows.dtypes[names]
    moved = pd.DataFrame(numbers, columns=names)
    # Column by column would be many times slower on a wide table.
    blocks = [moved.loc[:, dtypes == dtype].astype(dtype) for dtype in dtypes.unique()]
    return pd.concat([rows.drop(columns=names).reset_index(drop=True), *blocks], axis=1)[
        rows.columns
    ]


@dataclass(frozen=True)
class Space:
    """The numeric columns that can move. Arrays of numbers have one column for each of them."""

    names: list[str]
    low: Floats
    high: Floats
    mean: Floats
    spread: Floats
    whole: Bools
    codes: dict[int, Floats]
    """For a column of a few repeated values, which may be codes: the only ones to use."""
    witnesses: Ints
    """A sample of the pool's rows that takes in every column's lowest and highest value."""

    def numbers(self, rows: pd.DataFrame) -> Floats:
        return rows[self.names].to_numpy(float, na_value=np.nan)

    def nearest(self, numbers: Floats) -> Floats:
        """The nearest valid values. A missing value stays missing."""
        valid = numbers.clip(self.low, self.high)
        np.rint(valid, out=valid, where=self.whole)
        for position, codes in self.codes.items():
            places = np.searchsorted((codes[1:] + codes[:-1]) / 2, numbers[:, position])
            valid[:, position] = np.where(np.isnan(valid[:, position]), np.nan, codes[places])
        return valid

    def jitter(self, numbers: Floats, size: float, rng: np.random.Generator) -> Floats:
        """Valid values after Gaussian noise of `size` standard deviations."""
        return self.nearest(numbers + size * self.spread * rng.standard_normal(numbers.shape))

    def reach(self, numbers: Floats, step: Floats) -> tuple[Floats, Floats]:
        """The lowest and the highest valid value within `step` of each number."""
        low, high = np.maximum(numbers - step, self.low), np.minimum(numbers + step, self.high)
        np.ceil(low, out=low, where=self.whole)
        np.floor(high, out=high, where=self.whole)
        for position, codes in self.codes.items():
            missing = np.where(np.isnan(numbers[:, position]), np.nan, 0)
            above = np.searchsorted(codes, low[:, position]).clip(max=len(codes) - 1)
            below = np.searchsorted(codes, high[:, position], side="right") - 1
            low[:, position], high[:, position] = codes[above] + missing, codes[below] + missing
        return low, high

    def place(self, rows: pd.DataFrame, numbers: Floats) -> pd.DataFrame:
        return with_numbers(rows, self.names, numbers)


def space_of(evidence: Evidence) -> Space:
    return evidence.shared("search space", lambda: _measure(evidence))


def _measure(evidence: Evidence) -> Space:
    """Valid values come from the pool, without looking at membership."""
    stated = evidence.model.description.inputs.columns
    names: list[str] = []
    measures = []
    codes = {}
    witnesses = set(range(min(SAMPLE_ROWS, len(evidence.pool))))
    for name, column in evidence.pool.rows.items():
        categorical = name in stated and stated[name].categories is not None
        if categorical or not is_any_real_numeric_dtype(column):
            continue
        numbers = column.dropna().to_numpy(float)
        values = np.unique(numbers)
        if len(values) < 2 or np.isinf(values).any():
            continue
        whole = (values == np.rint(values)).all()
        gapless = whole and len(values) == values[-1] - values[0] + 1
        if len(values) <= min(MAX_CODES, len(numbers) / MIN_REPEATS) and not gapless:
            codes[len(names)] = values
        names.append(str(name))
        witnesses |= {int(column.argmin()), int(column.argmax())}
        measures.append((values[0], values[-1], numbers.mean(), numbers.std(), whole))
    low, high, mean, spread, whole = np.array(measures).reshape(-1, 5).T
    return Space(
        names, low, high, mean, spread, whole.astype(bool), codes, np.array(sorted(witnesses))
    )
