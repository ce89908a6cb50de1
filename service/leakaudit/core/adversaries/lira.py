"""The likelihood-ratio attack: Carlini et al. 2022, online form (arXiv:2112.03570)."""

import numpy as np

from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.references.results import side_means, side_variances
from leakaudit.core.references.signal import Signal, signal_of
from leakaudit.core.results import Scores

POOLED_WEIGHT = 8
"""How many of a row's own references the variance pooled over all rows counts for."""


def score(evidence: Evidence) -> Scores:
    signal = signal_of(evidence)
    within, without = _right_or_wrong(signal) if evidence.hard else _gaussian(signal)
    return Scores(within - without, weakened=signal.references.weakened)


def _gaussian(signal: Signal) -> list[Floats]:
    """The log-likelihood of the audited signal, with the row inside and with it outside."""
    means = side_means(signal.trained, signal.inside)
    variances = side_variances(signal.trained, signal.inside)
    sides = []
    for mean, own, side in zip(means, variances, (signal.inside, ~signal.inside), strict=True):
        counts = side.sum(axis=0)
        freedom = np.maximum(counts - 1, 0)
        pooled = (own * counts).sum() / freedom.sum() if freedom.any() else 1.0
        variance = (own * counts + POOLED_WEIGHT * pooled) / (freedom + POOLED_WEIGHT) + 1e-6
        sides.append(-(np.log(variance) + (signal.audited - mean) ** 2 / variance) / 2)
    return sides


def _right_or_wrong(signal: Signal) -> list[Floats]:
    """The same for a bare label."""
    chances = signal.usual_likelihoods()
    doubt = 0.1 / signal.references.used
    return [np.log(np.where(signal.audited > 0, right, 1 - right) + doubt) for right in chances]


ADVERSARY = MembershipAdversary(
    name="lira",
    summary="Asks whether the model's answer for a person is more like that of look-alike models "
    "trained with them, or without them.",
    assumes="Holds a person's full record and data like the training set, sees the model's "
    "answer for that record, and can train similar models.",
    source="Carlini et al. 2022",
    access="labels",
    uses_scores=True,
    needs=frozenset({"label", "references"}),
    score=score,
)
