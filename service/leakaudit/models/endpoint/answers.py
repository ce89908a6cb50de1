"""Turning a reply's answers into an array, and refusing any that cannot be trusted."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np

from leakaudit.core.arrays import Array
from leakaudit.core.errors import EndpointError
from leakaudit.core.schema import Value
from leakaudit.models.endpoint.protocols.wire import unclear_reply
from leakaudit.tables import match_classes


class Answers:
    """Reads one endpoint's replies, holding each to the shape of the first."""

    def __init__(self, classes: Sequence[Value]) -> None:
        self.classes = tuple(classes) or None
        self._keys: list[str] | None = None
        self._shape: tuple[tuple[int, ...], bool] | None = None

    def read(self, answers: Any, rows: int) -> Array:
        while isinstance(answers, dict) and len(answers) == 1:
            [answers] = answers.values()
        if not isinstance(answers, list):
            raise unclear_reply("is not a list of answers", answers)
        if len(answers) != rows:
            raise _bad(f"has {len(answers):,} answers for {rows:,} rows", "one for each row")
        if all(isinstance(answer, dict) for answer in answers):
            answers = self._by_key(answers)
        array = _as_array(answers)
        shape = array.shape[1:], array.dtype.kind == "U"
        self._shape = self._shape or shape
        if shape != self._shape:
            raise _bad("differs in kind from an earlier one", "answers of one kind")
        return array

    def _by_key(self, answers: list[dict[str, Any]]) -> list[Any]:
        """Objects hold either one answer, or a probability under each class's name."""
        for answer in answers:
            if len(answer) != 1 and not _are_probabilities(answer.values()):
                raise unclear_reply("has objects that are not probabilities by class", answer)
        keys = self._keys = self._keys or self._in_class_order(list(answers[0]))
        if any(answer.keys() != set(keys) for answer in answers):
            raise _bad("has other fields for some rows", "the same fields for every row")
        if len(keys) == 1:
            return [answer[keys[0]] for answer in answers]
        return [[answer[key] for key in keys] for answer in answers]

    def _in_class_order(self, keys: list[str]) -> list[str]:
        if len(keys) == 1:
            return keys
        if self.classes is None:
            self.classes = tuple(keys)
            return keys
        places = match_classes(np.array(self.classes, object), keys)
        return [keys[place] for place in places] if sorted(places) == [*range(len(keys))] else keys


def _are_probabilities(values: Collection[Any]) -> bool:
    """Each may have been rounded to two decimals."""
    in_range = all(type(value) in (int, float) and 0 <= value <= 1 for value in values)
    return in_range and abs(sum(values) - 1) <= 0.01 * len(values)


def _as_array(answers: list[Any]) -> Array:
    if all(isinstance(answer, list) for answer in answers):
        widths = set(map(len, answers))
        if len(widths) > 1 or widths == {0}:
            raise _bad("has rows of different lengths", "a score for every class")
        values = list(chain.from_iterable(answers))
        return _values(values) if widths == {1} else _numbers(values).reshape(len(answers), -1)
    return _values(answers)


def _values(values: list[Any]) -> Array:
    kinds = set(map(type, values))
    if kinds == {str} and max(map(len, values)) > 1000:
        raise _bad("holds long text", "a label, a number or probabilities for each row")
    return np.array(values) if kinds in ({str}, {bool}) else _numbers(values)


def _numbers(values: list[Any]) -> Array:
    try:
        numbers = np.array(values, float)
    except (OverflowError, TypeError, ValueError):
        numbers = None
    if numbers is None or numbers.ndim != 1:
        raise unclear_reply("holds neither labels, numbers nor lists of numbers", None)
    if count := int((~np.isfinite(numbers)).sum()):
        raise _bad(f"has {count:,} scores that are null, NaN or infinite", "finite scores")
    return numbers


def _bad(problem: str, wanted: str) -> EndpointError:
    return EndpointError("bad_reply", f"The endpoint's reply {problem}. It must give {wanted}.")
