"""Guessing an attribute with no model at all (Jayaraman and Evans 2022)."""

import numpy as np

from leakaudit.core.arrays import Floats
from leakaudit.core.attribute import Attribute
from leakaudit.core.evidence import Evidence
from leakaudit.core.learning.trees import Effort, forest

EFFORT = Effort(trees=32)
PRIOR_WEIGHT = 0.02


def imputed(evidence: Evidence, attribute: Attribute) -> Floats:
    """P(value | the other columns, the label) for each row, learnt from the other fold."""

    def compute() -> Floats:
        pool = evidence.pool
        visible = pool.encoded[:, ~pool.rows.columns.isin(attribute.values.columns)]
        features = np.column_stack([visible, evidence.labels.astype(np.float32)])
        votes = [
            forest(
                features[known],
                attribute.truth[known],
                features[judged],
                len(attribute.values),
                EFFORT,
                evidence.tactics.seed,
            )
            for judged, known in (pool.folds, pool.folds[::-1])
        ]
        # A little of the prior keeps every value possible.
        chances: Floats = np.concatenate(votes)
        return (1 - PRIOR_WEIGHT) * chances + PRIOR_WEIGHT * attribute.prior

    return evidence.shared(("imputed", attribute.name), compute)
