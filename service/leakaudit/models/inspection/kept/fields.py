"""Searching the fields of any estimator for the audited rows' values, whatever its class."""

import re
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from leakaudit.core.arrays import Bools
from leakaudit.models.inspection.kept.columns import Column, Found
from leakaudit.models.inspection.kept.contents import Contents

FEW = 10
"""So many entries in a field are taken for settings."""


class Table:
    """The audited rows as some estimator receives them. Sparse ones are not searched."""

    def __init__(self, rows: Any) -> None:
        self._frame = pd.DataFrame() if sparse.issparse(rows) else pd.DataFrame(rows)
        self.names = list(self._frame.columns)

    @cached_property
    def columns(self) -> dict[Any, Column]:
        return {name: Column(cells) for name, cells in self._frame.items()}


def search(
    field: Any, table: Table, width: int | None, rows: int, elsewhere: Container[int]
) -> Found:
    """`width` is the number of the estimator's input columns, and `rows` that of audited rows."""
    lists = _by_column(field, table, width)
    if lists is None:
        kept = Contents(field, elsewhere)
        settings = len(kept.numbers) + len(kept.texts) <= FEW
        return _anywhere(kept, {} if settings else table.columns, rows)
    if len(lists) != len(table.names):  # The table is not what the estimator receives.
        whole = _anywhere(Contents(field, elsewhere), table.columns, rows)
        return whole._replace(unmatched=whole.unmatched // len(lists))
    total = Found()
    for kept, (name, column) in zip(lists, table.columns.items(), strict=True):
        found = _in_column(Contents(kept, elsewhere), column, name, rows)
        # A row takes one entry from each column's list.
        longest = max(total.unmatched, found.unmatched)
        total = Found.together([total, found])._replace(unmatched=longest)
    return total


def _by_column(field: Any, table: Table, width: int | None) -> Sequence[Any] | None:
    """The field as one list for each input column, if it has that shape."""
    if isinstance(field, Mapping) and field and set(table.names).issuperset(field):
        return [field.get(name, ()) for name in table.names]
    if isinstance(field, np.ndarray) and width in field.shape:
        axis = field.ndim - 1 - field.shape[::-1].index(width)
        return np.moveaxis(field, axis, 0)  # type: ignore[return-value]
    is_list = isinstance(field, list) and len(field) == width
    return field if is_list and not any(isinstance(each, Mapping) for each in field) else None


def _in_column(kept: Contents, column: Column, name: Any, rows: int) -> Found:
    """One column's own list, whose numbers may also lie between the column's values."""
    if not (len(column.numbers) and len(kept.numbers)):
        return _anywhere(kept, {name: column}, rows)
    held, numbers = column.behind(kept.numbers, max(kept.listed - 1, 1))
    found = _counted(kept, numbers, np.zeros(len(kept.texts), bool), rows)
    return found._replace(cuts=column.evidence(held))


def _anywhere(kept: Contents, columns: Mapping[Any, Column], rows: int) -> Found:
    numbers, texts = np.zeros(len(kept.numbers), bool), np.zeros(len(kept.texts), bool)
    evidence: Any = 0.0
    cuts: Any = 0.0
    spelt = 0
    for name, column in columns.items():
        if len(column.numbers) and len(numbers):
            held, used = column.among(kept.numbers)
            numbers |= used
            cuts += column.evidence(held)
        elif len(column.texts) and len(texts):
            held, used = _spelt_among(kept, column, name)
            texts |= used
            spelt += int(held.sum())
            evidence += column.evidence(held)
    return Found.together([_counted(kept, numbers, texts, rows), Found(evidence, 0, spelt, cuts)])


def _spelt_among(kept: Contents, column: Column, name: Any) -> tuple[Bools, Bools]:
    """A one-hot column's name holds a value too, as "city=Oslo" and "city_Oslo" do."""
    texts = kept.texts.str.replace(f"^{re.escape(str(name))}[=_]", "", regex=True)
    held = column.texts.isin(texts) | column.texts.isin(kept.texts)
    return held, texts.isin(column.texts) | kept.texts.isin(column.texts)


def _counted(kept: Contents, numbers: Bools, texts: Bools, rows: int) -> Found:
    """`numbers` and `texts` say which of those kept were matched."""
    # Codes, counts and positions say nothing of whom they stand for.
    codes = (kept.numbers % 1 == 0) & (np.abs(kept.numbers) <= rows)
    unmatched = np.sum(~numbers & ~codes) + np.sum(~texts) + kept.sealed
    return Found(unmatched=int(unmatched), matched=int(np.sum(numbers & ~codes)))
