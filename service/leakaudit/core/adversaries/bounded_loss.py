"""Yeom et al. 2018, Adversary 1: say "member" with probability 1 − loss/B."""

from collections.abc import Callable

import numpy as np

from leakaudit.core import signals
from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores


def bound(evidence: Evidence) -> float:
    """B: 1 for the 0-1 loss; for squared errors the request's, or else the pool's mean."""
    if not evidence.regression:
        return 1.0
    return evidence.tactics.loss_bound or float(evidence.loss.mean()) or 1.0


def rule(evidence: Evidence) -> Callable[[Floats], Floats]:
    """Each row's chance of "member", given any predictions for the whole pool."""
    labels, cap = evidence.labels, bound(evidence)
    if evidence.regression:
        return lambda predictions: 1 - np.minimum(signals.loss(predictions, labels), cap) / cap
    return lambda predictions: signals.correct(predictions, labels).astype(float)


def score(evidence: Evidence) -> Scores:
    chance = rule(evidence)(evidence.predictions)
    loss = "squared_error" if evidence.regression else "zero_one"
    return Scores(chance, chance, details={"loss": loss, "bound": bound(evidence)})


def theory(evidence: Evidence, members: Bools) -> float:
    """Theorem 2: the generalisation gap of the bounded loss, over its bound."""
    share_of_bound = 1 - score(evidence).values
    return float(share_of_bound[~members].mean() - share_of_bound[members].mean())


ADVERSARY = MembershipAdversary(
    name="bounded_loss",
    summary="Guesses that a person was in the training set when the model is right about them.",
    assumes="Holds a person's full record, and can see the model's answer for it.",
    source="Yeom et al. 2018, Adversary 1",
    access="labels",
    score=score,
    theory=theory,
)
