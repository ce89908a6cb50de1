"""How many rows a model was trained on, where its file leaves no doubt."""

from typing import Any

import numpy as np

from leakaudit.models.inspection.reading import is_a


def of(estimator: Any) -> int | None:
    if is_a(estimator, "BaseForest"):
        return int(estimator._n_samples)
    return None
