"""Matching labels and categories by value, however a file spells them."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from leakaudit.core import model
from leakaudit.core.arrays import Array, Ints
from leakaudit.core.schema import Value

_WHOLE = re.compile(r"[+-]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9:.]+(Z|[+-][0-9:]+)?)?")
_DURATION = re.compile(r"-?[0-9]+ days( \+?[0-9:.]+)?")
_TRUTHS = {"true": 1, "false": 0}
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")


def match_classes(values: pd.Series | Array, classes: Sequence[Value]) -> Ints:
    """Each value's position in `classes`, or -1.

    The very same value wins, then an equal one (1, 1.0, "1", True; a date and its midnight), then
    the same words in another letter case or with a full stop. A value that fits two classes
    equally fits none.
    """
    codes, distinct = pd.factorize(values)
    lookups = [(key, _index(classes, key)) for key in (plain, _by_value, _by_words)]
    found = [
        next((index[key(value)] for key, index in lookups if key(value) in index), -1)
        for value in _as_list(distinct)
    ]
    return np.array([*found, -1], np.intp)[codes]


def distinct_classes(values: pd.Series | Array) -> list[Value]:
    """One spelling of each value that occurs, sorted as scikit-learn sorts classes."""
    merged: dict[Hashable, Value] = {}
    for value in _sorted(map(plain, _as_list(pd.factorize(values)[1]))):
        merged.setdefault(_by_value(value), value.strip() if isinstance(value, str) else value)
    return _sorted(merged.values())


def as_category(codes: Ints, categories: Sequence[Any]) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(categories)))


def plain(value: Any) -> Value:
    """A cell as one of Python's own values, with whole numbers as integers."""
    if isinstance(value, np.floating):
        value = float(str(value))  # float32's 0.1 means 0.1
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return model.plain(value)


def one_spelling(text: str) -> str:
    """The same text for each way to write a number, date, duration or interval."""
    return str(plain(_by_value(text)))


def _as_list(distinct: Array | pd.Index) -> list[Any]:
    return list(np.asarray(distinct))


def _sorted(values: Iterable[Value]) -> list[Value]:
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def _index(classes: Sequence[Value], key: Callable[[Any], Hashable]) -> dict[Hashable, int]:
    index: dict[Hashable, int] = {}
    for position, value in enumerate(map(key, classes)):
        index[value] = -1 if value in index else position
    return index


def _by_value(value: Any) -> Hashable:
    if not isinstance(text := plain(value), str):
        return text
    text = unicodedata.normalize("NFC", text).strip()
    if _WHOLE.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return float(text)
    with suppress(ValueError, OverflowError):
        if _TIME.fullmatch(text):
            return pd.Timestamp(text)
        if _DURATION.fullmatch(text):
            return pd.Timedelta(text)
    return model.as_interval(text) or _TRUTHS.get(text.lower(), text)


def _by_words(value: Any) -> Hashable:
    if not isinstance(text := _by_value(value), str):
        return text
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN_PUNCTUATION)
    return " ".join(text.casefold().split()).removesuffix(".")
