"""Which reader suits which model."""

from typing import Any

from leakaudit.core.arrays import Array
from leakaudit.core.equations import Equations
from leakaudit.models.inspection.reading import Unreadable


def read(estimator: Any, rows: Any, labels: Array) -> Equations:
    raise Unreadable("This kind of model states no equations that leakaudit can read.")
