"""Whether the audited model was trained on the holdout too.

Both sets then look alike, and no adversary can show a leak however large it is.
"""

import numpy as np

from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.references.results import side_means
from leakaudit.core.references.signal import Signal, signal_of

TELLING_SHARE = 0.1
LEAST_GAP = 0.1
LEAST_ROWS = 20
MEMORISED = 0.95
"""A model that has merely seen more data gets most of the telling rows, but not nearly all."""
LEANING = 0.6
OVERSHOOT = 0.35


def refitted_on_holdout(evidence: Evidence, members: Bools) -> bool:
    """The model fits the holdout as references fit their own training rows."""
    if evidence.references is None:
        return False
    signal = signal_of(evidence)
    audited, trained = signal.raw, signal.trained
    if not evidence.regression:
        audited, trained = signal.likelihood(audited), signal.likelihood(trained)
    within, without = side_means(trained, signal.inside)
    gap = np.abs(without) - np.abs(within) if evidence.regression else within - without
    # Only rows that references fit much better when trained on them can tell.
    telling = ~members & (gap >= max(LEAST_GAP, float(np.quantile(gap, 1 - TELLING_SHARE))))
    if telling.sum() < LEAST_ROWS:
        return False
    like_inside = (np.abs(audited - within) < np.abs(audited - without))[telling].mean()
    return bool(
        like_inside >= MEMORISED
        or (like_inside >= LEANING and _leans_to_labels(evidence, signal, ~members))
    )


def _leans_to_labels(evidence: Evidence, signal: Signal, holdout: Bools) -> bool:
    """Whether labels lie well beyond the model's answers, seen from references that lack the row.

    A model that overfits mildly moves part of the way to each training label. A model that is
    simply better than the references has already arrived, and going further does not help.
    """
    if evidence.hard or (not evidence.regression and evidence.predictions.shape[1] != 2):
        return False
    labels = evidence.labels.astype(float)
    if evidence.regression:
        audited = evidence.predictions
        outside = labels + side_means(signal.references.fit, signal.inside)[1]
    else:
        own = signal.usual_likelihoods()[1]
        audited, outside = evidence.predictions[:, 1], np.where(labels == 1, own, 1 - own)
    columns = np.column_stack([audited, audited - outside, labels])[holdout]
    columns -= columns.mean(axis=0)
    return _lower_bound(columns[:, :2], columns[:, 2], np.array([-OVERSHOOT, 1])) > 0


def _lower_bound(design: Floats, targets: Floats, contrast: Floats) -> float:
    """A contrast of least-squares coefficients, less three robust standard errors."""
    solver = np.linalg.pinv(design)
    residuals = targets - design @ (solver @ targets)
    weights = contrast @ solver
    return float(weights @ targets - 3 * np.linalg.norm(weights * residuals))
