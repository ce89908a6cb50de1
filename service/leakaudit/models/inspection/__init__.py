"""What a fitted model's own fields say about its training rows.

`estimator` is the fitted object (a pipeline, a wrapper or a native booster), and `rows` are what
its `predict` takes. Fields differ between library versions, so whatever goes wrong is a skip.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from leakaudit.core.arrays import Array
from leakaudit.core.equations import Equations
from leakaudit.core.matches import Matches
from leakaudit.core.results import Skipped
from leakaudit.models.inspection import readers, size
from leakaudit.models.inspection.kept.match import match
from leakaudit.models.inspection.reading import Unreadable


def read_equations(estimator: Any, rows: Any, labels: Array) -> Equations | Skipped:
    """`labels` are a regressor's targets, or positions among a classifier's classes."""
    try:
        return readers.read(estimator, rows, labels)
    except Exception as error:
        return _skip(error)


def match_stored_rows(
    estimator: Any, rows: Any, beside: Mapping[str, Any] | None = None
) -> Matches | Skipped:
    """`beside` is whatever else the model's file holds, by name."""
    try:
        return match(estimator, rows, beside or {})
    except Exception as error:
        return _skip(error)


def training_size(estimator: Any) -> int | None:
    """How many rows the last step was given, validation rows included; None unless certain."""
    with suppress(Exception):
        return size.of(estimator)
    return None


def training_weight(estimator: Any) -> float | None:
    """About the training rows' total weight, which is their number unless they were weighted."""
    with suppress(Exception):
        return size.weight(estimator)
    return None


def _skip(error: Exception) -> Skipped:
    if isinstance(error, Unreadable):
        return Skipped(str(error))
    # The error's own text may quote a row.
    return Skipped(
        f"The model's fields are not as leakaudit expects them ({type(error).__name__}). "
        "Its library may be newer than leakaudit knows: upgrade leakaudit, or save the model with "
        "an older version.",
        blocks_pass=True,
    )
