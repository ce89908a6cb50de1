"""σS and σD: a regressor's root mean squared error on members and on everybody else."""

import math

from leakaudit.core.arrays import Bools, Floats


def mean_loss(loss: Floats, rows: Bools) -> float:
    """Over `rows`, or over all rows where a tiny fold has none of them."""
    return float(loss[rows].mean() if rows.any() else loss.mean())


def spreads(squared_errors: Floats, members: Bools) -> tuple[float, float]:
    return (
        math.sqrt(mean_loss(squared_errors, members)),
        math.sqrt(mean_loss(squared_errors, ~members)),
    )
