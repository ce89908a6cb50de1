"""What an audit may ask of a model."""

import math
import re
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
import pandas as pd

from leakaudit.core.arrays import Array, Bools, Floats
from leakaudit.core.matches import Matches
from leakaudit.core.results import Notice, Skipped
from leakaudit.core.schema import Access, Strict, Task, Value

if TYPE_CHECKING:
    from leakaudit.core.equations import Equations

_END = r"(-?(?:[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?|inf))"
_INTERVAL = re.compile(rf"([(\[]){_END}, ?{_END}([)\]])")
_CLOSED: dict[str, Any] = {"(]": "right", "[)": "left", "[]": "both", "()": "neither"}


def plain(value: Any) -> Value:
    """A category or class as a model states it: as text, unless it is a finite number."""
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    elif isinstance(value, np.timedelta64 | timedelta):
        value = pd.Timedelta(value)
    elif isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    is_plain = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else str(value)


def as_interval(text: str) -> "pd.Interval[float] | None":
    """The bin that `pandas.cut` writes as `text`, if there is one."""
    if (found := _INTERVAL.fullmatch(text)) is None or float(found[2]) > float(found[3]):
        return None
    return pd.Interval(float(found[2]), float(found[3]), _CLOSED[found[1] + found[4]])


class Column(Strict):
    """What a model states about one input column."""

    kind: Literal["number", "text", "category"]
    """`category` is a pandas categorical, whose codes follow `categories` when those are known."""
    categories: tuple[Value | None, ...] | None = None
    """The values seen in training; None among them stands for a missing value."""
    strict: bool = False
    """The model raises on a value outside `categories`."""
    partial: bool = False
    """`categories` may lack training values: they were listed, or learnt from some of the rows."""
    typed: bool = False
    """`categories` are the text of dates, intervals or the like, so their spelling is free."""


class Inputs(Strict):
    """What a model states about its input; any part may be unknown."""

    names: tuple[str, ...] | None = None
    width: int | None = None
    columns: dict[str, Column] = {}
    """By name, or by position ("0", "1", …) for a model that states no names."""


class Description(Strict):
    """What a model states about itself."""

    format: str
    """How it arrived: "joblib", "onnx", "endpoint" and so on."""
    access: Access
    """The most that was given."""
    estimator: str | None = None
    task: Task | None = None
    inputs: Inputs = Inputs()
    classes: tuple[Value, ...] | None = None
    """In the order of its output columns."""
    training_size: int | None = None
    """The number of rows that its last step was fitted on."""
    training_weight: float | None = None
    """Where it states no size: the sum of its rows' weights, which is their number by default."""
    resampled: bool = False
    """A step adds or drops rows, so `training_size` need not be the number of people."""
    recipe: Literal["exact", "approximate"] | None = None
    """Whether `retrain` repeats the training; None where it cannot retrain at all."""
    versions: dict[str, str] = {}
    warnings: tuple[Notice, ...] = ()


class Model(Protocol):
    """Every method may be called from several threads at once.

    `rows` hold the model's input columns in its order. `labels` are numbers for a regressor, and
    for a classifier positions among its output columns. A subclass states only what it can do.
    """

    @property
    def description(self) -> Description: ...

    def predict(self, rows: pd.DataFrame) -> Array:
        """One number, label or row of class probabilities for each row.

        Adversaries see a model through `models.aligned`, so for them it is always floats: one
        number for a regressor, and for a classifier one column for each of the pool's classes.
        """
        ...

    def retrain(
        self, rows: pd.DataFrame, labels: Array, inside: Bools, seed: int
    ) -> Floats | Skipped:
        """Fit a fresh copy of the recipe on `rows[inside]` and predict all of `rows`.

        A classifier answers with `labels.max() + 1` columns of probabilities.
        """
        return Skipped("The model's recipe is unknown.")

    def equations(self, rows: pd.DataFrame, labels: Array) -> "Equations | Skipped":
        """The sums over training rows that the model stores, as equations in membership."""
        return Skipped("This kind of model states no equations that leakaudit can read.")

    def stored_rows(self, rows: pd.DataFrame) -> Matches | Skipped:
        """What looking the rows up among the rows and values that the model keeps finds."""
        return Skipped("This kind of model keeps no training rows that leakaudit can read.")

    def slopes(self, rows: pd.DataFrame, columns: Sequence[str]) -> Floats | Skipped:
        """For a model linear in `columns`: each output's change per unit, (outputs, columns)."""
        return Skipped("The model is not known to be linear.")

    def close(self) -> None:
        """Release processes and connections; calls in flight raise `Cancelled`."""
        return
