"""Whether the audited model shows less trace of the candidates than training on them leaves."""

import math
from typing import NamedTuple

import numpy as np

from leakaudit.core.arrays import Bools
from leakaudit.core.evidence import Evidence
from leakaudit.core.references.results import side_means
from leakaudit.core.references.signal import Signal, signal_of

PLAIN_GAP, SLIGHT_GAP = 0.05, 0.03
LEAST_REFERENCES = 4


class _Gaps(NamedTuple):
    """How much better training rows are fitted than others."""

    expected: float
    """By the references."""
    seen: float
    noise: float


def looks_untrained(evidence: Evidence, members: Bools) -> bool:
    """References fit their own training rows far better than others; it shows none of that."""
    expected, seen, noise = _gaps(signal_of(evidence), members)
    return expected > PLAIN_GAP and abs(seen) + 3 * noise < expected / 2


def looks_misfed(evidence: Evidence, members: Bools) -> bool:
    """It overfits far less than its references, and yet predicts clearly worse than they do.

    A model that was trained on other rows shows only the first, and one with weights the second.
    """
    signal = signal_of(evidence)
    expected, seen, noise = _gaps(signal, members)
    faint = expected > SLIGHT_GAP and expected - seen > max(expected / 2, 3 * noise)
    if not faint or signal.references.used < LEAST_REFERENCES:
        return False
    audited, trained = ((1 - signal.likelihood(fit)) ** 2 for fit in (signal.raw, signal.trained))
    unseen = ~signal.inside & ~members
    excess = (audited - trained).sum(axis=1, where=unseen) / np.maximum(unseen.sum(axis=1), 1)
    return bool(excess.mean() > 3 * excess.std(ddof=1))


def _gaps(signal: Signal, members: Bools) -> _Gaps:
    audited = signal.likelihood(signal.raw)
    inside, outside = side_means(signal.likelihood(signal.trained), signal.inside)
    return _Gaps(
        float((inside - outside).mean()),
        float(audited[members].mean() - audited[~members].mean()),
        float(audited.std()) * math.sqrt(1 / members.sum() + 1 / np.sum(~members)),
    )
