"""What each kind of object must supply to be a model."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from leakaudit.core.arrays import Array
from leakaudit.core.model import Column, Description
from leakaudit.tables.names import are_positions


class TypedCategory(Column):
    """A categorical whose categories must also have the dtype that they had in training."""

    dtype: str


class Predictor(ABC):
    description: Description
    subject: Any = None
    """The fitted object that inspection reads, if there is one."""

    @abstractmethod
    def convert(self, rows: pd.DataFrame) -> Any:
        """Rows in the form that the object takes."""

    @abstractmethod
    def answer(self, converted: Any) -> Any:
        """Probabilities where there are any, else numbers or labels."""

    def refit(self, converted: Any, labels: Array, seed: int) -> Callable[[Any], Array]:
        """Train the recipe anew. A classifier answers with a column for each distinct label."""
        raise NotImplementedError


class Function(Predictor):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self._lock = threading.Lock()  # a caller's function need not be thread-safe
        name = getattr(function, "__qualname__", type(function).__name__)
        self.description = Description(format="python", access="scores", estimator=name)

    def convert(self, rows: pd.DataFrame) -> Any:
        return rows.to_numpy(copy=True) if are_positions(rows.columns) else rows.copy()

    def answer(self, converted: Any) -> Any:
        with self._lock:
            return self._function(converted)


def with_complement(positive: Array) -> Array:
    return np.column_stack([1 - positive, positive])


def from_margins(margins: Array) -> Array:
    """Scores in the margins' order. Unsquashed, wide margins would all round to 0 or 1."""
    margins = np.arcsinh(margins)
    return with_complement(expit(margins)) if margins.ndim == 1 else softmax(margins, axis=1)
