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
        placings = [] if self._frame.empty or table.empty else self._placings(table)
        every = np.ones(table.shape[1], bool)
        if not any(self._placed(every, columns, len(table)).any() for columns in placings):
            return None  # without indexing the audited rows
        table = table.iloc[:: -(-len(table) // TRIED)]
        kept = _keys(table)
        places = np.searchsorted(self._distinct, kept).clip(max=len(self._distinct) - 1)
        known = (self._distinct[places] == kept) & (kept != MISSING)
        # The label, an id, or dates in another form may stand beside the model's inputs.
        usable = known.mean(axis=0) >= CONVINCING
        for columns in placings:
            if not (placed := self._placed(usable, columns, len(kept))).any():
                continue
            holders = [
                self._anywhere(record) if columns is None else self._in(record, columns[placed])
                for record in kept[:, placed]
            ]
            holders = [rows for rows in holders if 0 < len(rows) <= COMMON]
            if len(holders) >= CONVINCING * len(kept):
                return np.isin(np.arange(len(self._frame)), np.concatenate(holders))
        return None

    def _placings(self, table: pd.DataFrame) -> list[Array | None]:
        """Which input each of its columns may be, with -1 for none. None is any order."""
        named = self._frame.columns.get_indexer(table.columns)
        if not isinstance(table.columns, pd.RangeIndex) and (named >= 0).any():
            return [named]
        inputs, extra = np.arange(self._frame.shape[1]), table.shape[1] - self._frame.shape[1]
        if extra == 0:
            return [inputs]
        ends = [(0, extra), (extra, 0)] if extra > 0 else []
        return [*(np.pad(inputs, end, constant_values=-1) for end in ends), None]

    def _placed(self, usable: Bools, columns: Array | None, records: int) -> Bools:
        """The columns to compare, if enough: a few small numbers are somebody's by chance."""
        placed, width = usable if columns is None else usable & (columns >= 0), self._frame.shape[1]
        sure = columns is not None and records > 1
        return np.asarray(placed & (placed.sum() >= (min(LOOSE, width) if sure else _most(width))))

    def _in(self, record: Array, columns: Array) -> Array:
        rows = np.arange(len(self._frame))
        for key, column in zip(record, columns, strict=True):
            if key != MISSING:
                rows = rows[self._keys[rows, column] == key]
        return rows

    def _anywhere(self, record: Array) -> Array:
        """The rows with a record's values in any columns, but for one that may be the label."""
        keys = np.unique(record[record != MISSING])
        counts = np.searchsorted(self._distinct, keys, "right") - self._distinct.searchsorted(keys)
        rows = np.arange(len(self._frame))
        spare = np.full(len(rows), int(len(keys) > LOOSE))
        for key in keys[np.argsort(counts)]:  # the rarest first, which leaves the fewest rows
            spare -= ~(self._keys[rows] == key).any(axis=1)
            rows, spare = rows[spare >= 0], spare[spare >= 0]
        return rows


def _most(width: int) -> int:
    return max(min(LOOSE, width), width // 2 + 1)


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
