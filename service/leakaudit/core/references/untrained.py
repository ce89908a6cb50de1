"""Whether the audited model shows no trace of having been trained on the candidates."""

import math

import numpy as np

from leakaudit.core.arrays import Bools
from leakaudit.core.evidence import Evidence
from leakaudit.core.references.results import side_means
from leakaudit.core.references.signal import signal_of

LEAST_GAP = 0.05


def looks_untrained(evidence: Evidence, members: Bools) -> bool:
    """References fit their own training rows far better than others; it shows none of that."""
    signal = signal_of(evidence)
    audited = signal.likelihood(signal.raw)
    inside, outside = side_means(signal.likelihood(signal.trained), signal.inside)
    expected = float((inside - outside).mean())
    seen = audited[members].mean() - audited[~members].mean()
    noise = audited.std() * math.sqrt(1 / members.sum() + 1 / np.sum(~members))
    return bool(expected > LEAST_GAP and abs(seen) + 3 * noise < expected / 2)
