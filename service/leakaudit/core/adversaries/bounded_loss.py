"""Yeom et al. 2018, Adversary 1: say "member" with probability 1 − loss/B."""

import numpy as np

from leakaudit.core import signals
from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Array, Bools, Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores


def score_answers(predictions: Floats, labels: Array, loss_bound: float | None) -> Scores:
    """A classifier's loss is 0-1. Squared errors are capped, by default at their mean."""
    if predictions.ndim == 2:
        right = signals.correct(predictions, labels).astype(float)
        return Scores(right, right, details={"loss": "zero_one", "bound": 1.0})
    loss = signals.loss(predictions, labels)
    bound = loss_bound or float(loss.mean()) or 1.0
    chance = 1 - np.minimum(loss, bound) / bound
    return Scores(chance, chance, details={"loss": "squared_error", "bound": bound})


def score(evidence: Evidence) -> Scores:
    return score_answers(evidence.predictions, evidence.labels, evidence.tactics.loss_bound)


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
