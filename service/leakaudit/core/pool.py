"""The pool: candidates and holdout shuffled together, with membership kept apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from leakaudit.core.arrays import Array, Bools, Floats, Ints

COPIES_KEPT_TOGETHER = 8
MISSING = 2**32 - 1


@dataclass(frozen=True)
class Pool:
    """What every adversary may know. Any run of consecutive rows is a random sample."""

    rows: pd.DataFrame
    """The model's input columns, in its order."""
    labels: Array | None
    """Positions in `classes`, or a regressor's targets."""
    classes: tuple[str, ...] | None
    """None for a regressor."""
    people: Ints | None = None
    """Who each row is about, numbered from 0 in pool order, where the request says."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def folds(self) -> tuple[slice, slice]:
        """Two halves that share no person."""
        middle = len(self) // 2
        if self.people is not None:
            middle = int(np.searchsorted(self.people, max(self.people[middle], 1)))
        return slice(0, middle), slice(middle, len(self))

    @cached_property
    def encoded(self) -> Floats:
        """`rows` as float32 for adversaries' own learners, with NaN for missing values."""
        return encode(self.rows)


def encode(rows: pd.DataFrame) -> Floats:
    """Numbers as they are; other columns as the rank of each value by frequency."""
    encoded = np.empty(rows.shape, np.float32, order="F")
    for position, (_, column) in enumerate(rows.items()):
        if is_numeric_dtype(column):
            limit = np.finfo(np.float32).max
            encoded[:, position] = column.to_numpy(float, na_value=np.nan).clip(-limit, limit)
        else:
            codes, _ = pd.factorize(column)
            ranks = np.argsort(np.argsort(-np.bincount(codes[codes >= 0]), kind="stable"))
            encoded[:, position] = np.append(ranks, np.nan)[codes]
    return encoded


def fingerprint(rows: pd.DataFrame, after: Ints | None = None) -> Ints:
    """A hash of each row that ignores column order and how the file stored its numbers."""
    combined = np.zeros(len(rows), np.uint64) if after is None else after
    for name in sorted(rows.columns, key=str):
        combined = _mix(combined, _cell_hashes(rows[name]))
    return combined


def _cell_hashes(column: pd.Series) -> Array:
    if is_numeric_dtype(column):
        with np.errstate(over="ignore"):
            numbers = column.to_numpy(np.float32, na_value=np.nan) + np.float32(0)  # -0 is 0
        return np.where(np.isnan(numbers), MISSING, numbers.view(np.uint32)).astype(np.uint64)
    codes, values = pd.factorize(column)
    texts = pd.Series(values.astype(str))
    as_numbers = _cell_hashes(pd.to_numeric(texts, errors="coerce"))
    as_text = pd.util.hash_array(texts.to_numpy(object), categorize=False)
    return np.append(np.where(as_numbers == MISSING, as_text, as_numbers), np.uint64(MISSING))[
        codes
    ]


def shuffle(keys: list[Ints], members: Bools, seed: int, *, by_person: bool = False) -> Ints:
    """The pool's order: by seeded hashes of `keys`, the first deciding.

    Rows that tie are shuffled, since copies listed candidates-first would show their set.
    """
    hashed = [_mix(key, np.full(len(key), seed, np.uint64)) for key in keys]
    order = np.argsort(hashed[0])
    first = hashed[0][order]
    same = first[1:] == first[:-1]
    places = np.flatnonzero(np.append(same, False) | np.append(False, same))
    tied = order[places]
    tied = tied[np.lexsort([members[tied], *(key[tied] for key in reversed(hashed))])]
    luck = np.random.default_rng(seed).random(len(tied))
    order[places] = tied[np.lexsort([luck, *(key[tied] for key in reversed(hashed))])]
    if by_person:
        return order
    # A few copies stay together, and so in one fold; a very common row is spread over the pool.
    batch = (places - np.searchsorted(first, first[places])) // COPIES_KEPT_TOGETHER
    late = places[batch > 0]
    first[late] = _mix(first[late], batch[batch > 0].astype(np.uint64))
    return order[np.argsort(first, kind="stable")]


def _mix(state: Array, word: Array) -> Array:
    return pd.util.hash_array(state * np.uint64(0x9E3779B97F4A7C15) + word + np.uint64(1))
