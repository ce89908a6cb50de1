"""An encoder's categories that are neither text nor numbers: dates, intervals and the like.

A model states them as text and rows hold them as text, but the encoder knows only the originals.
"""

import datetime as dt
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from leakaudit.core.arrays import Array
from leakaudit.core.model import as_interval, plain


def are_plain(categories: Iterable[Any]) -> bool:
    return all(
        pd.isna(value) or isinstance(value, str) or not isinstance(plain(value), str)
        for value in categories
    )


class Originals:
    def __init__(self, categories: Array) -> None:
        self._dtype = categories.dtype
        values = list(pd.Series(categories, dtype=categories.dtype))
        self._known = {str(plain(value)): value for value in values if not pd.isna(value)}
        self._missing = next(filter(pd.isna, values), np.nan)
        self._example = next(iter(self._known.values()))

    def restore(self, texts: pd.Series) -> pd.Series:
        if isinstance(texts.dtype, pd.CategoricalDtype):
            return texts.cat.rename_categories(self._original)
        codes, distinct = pd.factorize(texts)
        values = pd.Series([*map(self._original, distinct), self._missing], dtype=object)
        if self._dtype.kind != "O":
            values = values.astype(self._dtype)
        elif not isinstance((inferred := values.infer_objects()).dtype, np.dtype):
            values = inferred  # periods and zoned times, whose `.dt` another step may use
        return values.take(codes).set_axis(texts.index)

    def _original(self, cell: Any) -> Any:
        """New values are rebuilt too: other steps read them, and references learn them."""
        text = str(plain(cell))
        if text in self._known:
            return self._known[text]
        with suppress(ValueError, TypeError, ArithmeticError):
            return _parsed(text, self._example)
        return self._missing


def _parsed(text: str, like: Any) -> Any:
    match like:
        case dt.datetime():
            time = pd.Timestamp(text)
            return time.tz_convert(like.tzinfo) if time.tzinfo else time.tz_localize(like.tzinfo)
        case dt.date():
            return pd.Timestamp(text).date()
        case dt.time():
            return dt.time.fromisoformat(text)
        case dt.timedelta():
            return pd.Timedelta(text)
        case pd.Period():
            return pd.Period(text.rpartition("/")[2], like.freqstr)
        case pd.Interval() if (interval := as_interval(text)) is not None:
            return interval
        case Decimal() | float():
            return type(like)(text)
        case bytes():
            return text.encode()
    raise TypeError
