"""Copies of whole rows in a field that is not meant for them, such as an example of the input."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from leakaudit.core.arrays import Array, Bools
from leakaudit.models.inspection.kept.columns import COMMON

TRIED = 50
"""Records of one table. So many settle whether it holds copies; its values are searched anyway."""
CONVINCING = 0.25
"""The share of them that must be audited rows, since a row of minima may be one by chance."""
LOOSE = 3
"""The fewest values that identify a row when it is not known which columns they are from."""
MISSING = np.uint64(0)


class Records:
    """The audited rows, in a form in which whole records can be looked up."""

    def __init__(self, rows: Any) -> None:
        self._frame = pd.DataFrame() if sparse.issparse(rows) else pd.DataFrame(rows)

    @cached_property
    def _keys(self) -> Array:
        return _keys(self._frame)

    @cached_property
    def _distinct(self) -> Array:
        return np.sort(self._keys, axis=None)

    def copied(self, table: pd.DataFrame) -> Bools | None:
        """Which audited rows `table` holds, or None if it is not a table of such rows."""
        if self._frame.empty or table.empty:
            return None
        table = table.iloc[:: -(-len(table) // TRIED)]
        kept = _keys(table)
        places = np.searchsorted(self._distinct, kept).clip(max=len(self._distinct) - 1)
        known = (self._distinct[places] == kept) & (kept != MISSING)
        # The label, an id, or dates in another form may stand beside the model's inputs.
        usable = known.mean(axis=0) >= CONVINCING
        named = self._frame.columns.get_indexer(table.columns)
        if not isinstance(table.columns, pd.RangeIndex) and (named >= 0).any():
            usable &= named >= 0
        elif table.shape[1] == self._frame.shape[1]:
            named = np.arange(table.shape[1])
        else:
            named = np.full(table.shape[1], -1)
        if usable.sum() < min(LOOSE, self._frame.shape[1]):
            return None
        copied, found = np.zeros(len(self._frame), bool), 0
        for record in kept[:, usable]:
            rows = self._holding(record, named[usable])
            if 0 < len(rows) <= COMMON:
                copied[rows], found = True, found + 1
        return copied if found >= CONVINCING * len(kept) else None

    def _holding(self, record: Array, columns: Array) -> Array:
        """The rows with a record's values; a column of -1 means in any, and may be the label."""
        rows = np.arange(len(self._frame))
        spare = np.full(len(rows), int(columns.max() < 0 and np.sum(record != MISSING) > LOOSE))
        for key, column in zip(record, columns, strict=True):
            if key != MISSING:
                cells = self._keys[rows] if column < 0 else self._keys[rows, column, None]
                spare -= ~(cells == key).any(axis=1)
                rows, spare = rows[spare >= 0], spare[spare >= 0]
        return rows


def _keys(table: pd.DataFrame) -> Array:
    """A hash of each cell, alike for one number in any type."""
    keys = np.empty(table.shape, np.uint64)
    for place, (_, cells) in enumerate(table.items()):
        values = pd.Series(np.asarray(cells)).infer_objects()
        if values.dtype.kind in "biuf":
            with np.errstate(over="ignore"):
                plain = values.to_numpy(np.float32) + np.float32(0)  # −0 is 0
        else:
            plain = values.astype(str).to_numpy(object)
        keys[:, place] = np.where(values.isna(), MISSING, pd.util.hash_array(plain) | np.uint64(1))
    return keys
