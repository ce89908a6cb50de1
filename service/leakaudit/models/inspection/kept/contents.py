"""The numbers and texts inside any object: whatever pickling it would write."""

import io
import pickle
from collections.abc import Container, Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from leakaudit.core.arrays import Floats
from leakaudit.models.inspection.kept.columns import NO_TEXTS, split
from leakaudit.models.structure import is_a

ENTRY_BYTES = 64
"""About what a leaf takes in a booster's serialised form."""
LONGEST_TEXT = 4096
MOST_RECORDS = 50
WIDEST_RECORD = 2000
"""A longer mapping from names to single values is a vocabulary."""


class Contents:
    def __init__(self, thing: Any, elsewhere: Container[int]) -> None:
        """`elsewhere` has the ids of objects to leave unopened."""
        reader = _Reader(elsewhere)
        reader.dump(np.atleast_1d(thing) if is_single(thing) else thing)
        self.listed = max(map(len, reader.numbers), default=0)
        """The length of its longest list of numbers, repeats and infinite ends included."""
        numbers = np.unique(np.concatenate([np.empty(0), *reader.numbers]))
        self.numbers: Floats = numbers[np.isfinite(numbers)]
        self.texts = pd.Index(list(reader.texts), dtype=str) if reader.texts else NO_TEXTS
        self.sealed = reader.sealed
        """Entries in a form that cannot be looked into."""
        self.tables = reader.tables
        """Whatever in it has the shape of rows."""


class _Reader(pickle.Pickler):
    """Pickle offers each object to `persistent_id`, and opens only those that it declines."""

    def __init__(self, elsewhere: Container[int]) -> None:
        super().__init__(io.BytesIO())
        self.numbers: list[Floats] = []
        self.texts: set[str] = set()
        self.sealed = 0
        self.tables: list[pd.DataFrame] = []
        self._elsewhere = elsewhere

    def persistent_id(self, thing: Any) -> int | None:
        if id(thing) in self._elsewhere or isinstance(thing, type | FunctionType | ModuleType):
            return 0
        if is_a(thing, "RandomState", "Generator", "dtype", "BinaryTree64"):
            return 0  # A neighbour tree only indexes rows that its estimator keeps too.
        if (table := _as_table(thing)) is not None:
            self.tables.append(table)
        elif len(self.tables) < MOST_RECORDS and _is_record(thing):
            self.tables.append(pd.DataFrame([thing]))
        if is_a(thing, "BSpline"):
            self._add(thing.t[thing.k : len(thing.t) - thing.k])  # its outer knots are made up
        elif sparse.issparse(thing):
            self._add(thing.tocoo().data)
        elif isinstance(thing, bytes | bytearray | str):
            self.sealed += len(thing) // ENTRY_BYTES if _is_sealed(thing) else 0
        elif isinstance(thing, pd.DataFrame | pd.Series):
            for each in (*thing.axes, *(cells for _, cells in pd.DataFrame(thing).items())):
                self._add(each)
        elif isinstance(thing, np.ndarray | pd.Index | pd.api.extensions.ExtensionArray):
            return self._add(thing)
        else:
            if isinstance(thing, Mapping):
                self._add(list(thing))
                self._add(list(thing.values()))
            elif isinstance(thing, list | tuple | set | frozenset):
                self._add(list(thing))
            return None
        return 0

    def _add(self, values: Any) -> int | None:
        """Take the single values among `values`. None if there are others, which need opening."""
        others = False
        if not isinstance(values, list):
            values = np.ravel(np.asarray(values))
            if values.dtype.kind in "VSc":  # such as a tree's nodes
                self.sealed += len(values)
                return 0
        if isinstance(values, list) or values.dtype == object:
            single = [_spelt(each) for each in values if is_single(each)]
            values, others = np.array(single, object), len(single) < len(values)
        if len(values):
            numbers, texts = split(values)
            self.numbers.append(numbers)
            self.texts.update(texts.tolist() if len(texts) else ())
        return None if others else 0


def _as_table(thing: Any) -> pd.DataFrame | None:
    if isinstance(thing, pd.DataFrame):
        return thing
    if isinstance(thing, np.ndarray):
        if thing.dtype.names and thing.ndim == 1:
            return pd.DataFrame({n: thing[n] for n in thing.dtype.names if thing[n].ndim == 1})
        return pd.DataFrame(thing) if thing.ndim == 2 and thing.dtype.kind in "biufOU" else None
    if isinstance(thing, list | tuple):
        return pd.DataFrame(list(thing)) if _are_lines(thing) else None
    if isinstance(thing, dict) and _are_lines(list(thing.values())):  # its columns
        return pd.DataFrame({name: list(_cells(line)) for name, line in thing.items()})
    return None


def _is_record(thing: Any) -> bool:
    short = isinstance(thing, dict | pd.Series) and 0 < len(thing) <= WIDEST_RECORD
    return short and _are_lines([thing]) and all(isinstance(name, str) for name in dict(thing))


def _are_lines(lines: Sequence[Any]) -> bool:
    """Whether they are rows or columns of one kind and length, holding single values."""
    first = lines[0] if lines else None
    if not isinstance(first, list | tuple | dict) and getattr(first, "ndim", 0) != 1:
        return False
    shapes = {(type(line), getattr(line, "ndim", 1)) for line in lines}
    return len(shapes) == 1 == len(set(map(len, lines))) and all(map(is_single, _cells(first)))


def _cells(line: Any) -> Any:
    return list(line.values()) if isinstance(line, dict) else line


def _is_sealed(value: Any) -> bool:
    longest = LONGEST_TEXT if isinstance(value, str) else ENTRY_BYTES
    return isinstance(value, bytes | bytearray | str) and len(value) > longest


def is_single(value: Any) -> bool:
    return pd.api.types.is_scalar(value) and not _is_sealed(value)


def _spelt(value: Any) -> Any:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
