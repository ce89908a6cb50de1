"""What a fitted model's own fields say about its training rows.

`estimator` is the fitted object (a pipeline, a wrapper or a native booster), and `rows` are what
its `predict` takes. Fields differ between library versions, so whatever goes wrong is a skip.
"""

from typing import Any

from leakaudit.core.arrays import Array, Floats
from leakaudit.core.equations import Equations
from leakaudit.core.results import Skipped
from leakaudit.models.inspection import readers, size, stored
from leakaudit.models.inspection.reading import Unreadable


def read_equations(estimator: Any, rows: Any, labels: Array) -> Equations | Skipped:
    """`labels` are a regressor's targets, or positions among a classifier's classes."""
    try:
        return readers.read(estimator, rows, labels)
    except Exception as error:
        return _skip(error)


def match_stored_rows(estimator: Any, rows: Any) -> Floats | Skipped:
    """How closely each row matches the rows or values kept, as `stored_rows.pack` sends it."""
    try:
        return stored.match(estimator, rows)
    except Exception as error:
        return _skip(error)


def training_size(estimator: Any) -> int | None:
    """How many rows the last step was given, validation rows included; None unless certain."""
    try:
        return size.of(estimator)
    except Exception:
        return None


def _skip(error: Exception) -> Skipped:
    if isinstance(error, Unreadable):
        return Skipped(str(error))
    # The error's own text may quote a row.
    return Skipped(
        f"The model's fields are not as leakaudit expects them ({type(error).__name__}). "
        "Save it with the library version that leakaudit runs.",
        blocks_pass=True,
    )
