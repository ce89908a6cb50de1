"""A linear model's slopes in the table's own units, whatever scaling comes before it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from leakaudit.core.arrays import Floats, Ints
from leakaudit.core.results import Skipped
from leakaudit.core.search.space import batches, with_numbers
from leakaudit.models.inspection.wrappers import parts

NOT_LINEAR = Skipped("The model is not known to be linear.")
TOLERANCE = 1e-4
"""As a share of the outputs' range: room for single precision, but not for a curve."""


def read_slopes(estimator: Any, rows: Any, columns: Sequence[Any]) -> Floats | Skipped:
    """Each output's change per unit of `columns`: (classes, columns), or one row for a regressor.

    `columns` are a DataFrame's names or an array's positions. The slopes hold over the range of
    values in `rows`.
    """
    try:
        if not all(hasattr(part.estimator, "coef_") for part in parts(estimator)):
            return NOT_LINEAR
        return _measure(estimator, rows, list(columns))
    except Exception:
        return NOT_LINEAR  # a search needs nothing but predictions, so it takes over


def _measure(estimator: Any, rows: Any, columns: list[Any]) -> Floats | Skipped:
    table = pd.DataFrame(rows).reset_index(drop=True)
    decide = getattr(estimator, "decision_function", estimator.predict)

    def outputs(which: Ints, numbers: Floats) -> Floats:
        probes = with_numbers(table.iloc[which], columns, numbers)
        answers = decide(probes if isinstance(rows, pd.DataFrame) else probes.to_numpy())
        return np.asarray(answers, float).reshape(len(which), -1)

    numbers = table[columns].to_numpy(float, na_value=np.nan)
    slopes = _between_extremes(outputs, numbers)

    # A step before the model may bend, bin or multiply columns. Then the slopes fail elsewhere.
    shuffled = np.random.default_rng(0).permuted(numbers, axis=0)
    shuffled = np.where(np.isnan(numbers) | np.isnan(shuffled), numbers, shuffled)
    everyone = np.arange(len(table))
    before = outputs(everyone, numbers)
    errors = outputs(everyone, shuffled) - before - np.nan_to_num(shuffled - numbers) @ slopes.T
    if not np.abs(errors).max() <= TOLERANCE * np.ptp(before):
        return NOT_LINEAR
    binary = len(slopes) == 1 and hasattr(estimator, "decision_function")
    return np.vstack([np.zeros_like(slopes), slopes]) if binary else slopes


def _between_extremes(outputs: Callable[[Ints, Floats], Floats], numbers: Floats) -> Floats:
    """Raise one column at a time from its lowest value to its highest."""
    low, high = np.nanmin(numbers, axis=0), np.nanmax(numbers, axis=0)
    positions = np.arange(len(low))
    base = outputs(np.zeros(1, int), low[None])
    rises = []
    for batch in batches(len(low), len(low)):
        probes = np.where(positions[batch, None] == positions, high, low)
        rises.append(outputs(np.zeros(len(probes), int), probes) - base)
    return np.asarray(np.concatenate(rises).T / np.where(high > low, high - low, 1))
