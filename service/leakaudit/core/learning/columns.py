"""The pool's columns as surrogates and neighbour searches take them."""

import numpy as np
from pandas.api.types import is_numeric_dtype

from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.evidence import Evidence

MAX_INDICATORS = 2_000
MAX_INDICATOR_CELLS = 50_000_000


def standardized(evidence: Evidence) -> Floats:
    """Each column with mean 0 and spread 1. Missing values lie just below all the others."""

    def compute() -> Floats:
        rows = np.empty_like(evidence.pool.encoded)
        for position, column in enumerate(evidence.pool.encoded.T):
            rows[:, position] = _standardize(column.astype(float))
        return rows

    return evidence.shared("standardized", compute)


def indicators(evidence: Evidence, block: slice) -> Bools:
    """A 0/1 column for each value of the text columns: the commonest, where there are many."""
    text = [not is_numeric_dtype(kind) for kind in evidence.pool.rows.dtypes]
    # Text is encoded as its rank by frequency.
    codes = np.nan_to_num(evidence.pool.encoded[block][:, text], nan=-1)
    most = min(MAX_INDICATORS, MAX_INDICATOR_CELLS // len(codes)) // max(sum(text), 1)
    parts = [column[:, None] == np.arange(min(column.max() + 1, most)) for column in codes.T]
    return np.column_stack([np.empty((len(codes), 0), bool), *parts])


def _standardize(column: Floats) -> Floats:
    known = column[~np.isnan(column)]
    if not len(known):
        return np.zeros_like(column)
    scaled = (column - known.mean()) / (known.std() or 1)
    return np.asarray(np.nan_to_num(scaled, nan=np.nanmin(scaled) - 0.5))
