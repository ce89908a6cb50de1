"""Where each value stands among the rest."""

import numpy as np

from leakaudit.core.arrays import Floats


def shares_below(values: Floats) -> Floats:
    """The share of values below each one, counting its equals as half: strictly within 0 to 1."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[codes] / len(values))
