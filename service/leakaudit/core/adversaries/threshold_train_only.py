"""Yeom et al. 2018, Adversary 2 with σD unknown: cut at the mean training loss."""

from collections.abc import Callable

import numpy as np

from leakaudit.core import signals, theory
from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores
from leakaudit.core.spreads import mean_loss, spreads


def accepts(loss: Floats, training_loss: float | Floats) -> Bools:
    """For a regressor the training loss is σS², so this is |error| ≤ σS."""
    # The slack keeps equal losses under a mean that rounding has put just below them.
    return np.asarray(loss <= training_loss * (1 + 1e-12))


def training_loss(evidence: Evidence) -> Floats:
    """For each row, the mean loss of the members in the other fold."""

    def fit(known: slice, members: Bools, judged: slice) -> Floats:
        return np.full(judged.stop - judged.start, mean_loss(evidence.loss[known], members))

    return evidence.shared("training_loss", lambda: evidence.cross_fit(fit))


def rule(evidence: Evidence) -> Callable[[Floats], Bools]:
    """Which rows it accepts, given any predictions for the whole pool."""
    cuts = training_loss(evidence)
    return lambda predictions: accepts(signals.loss(predictions, evidence.labels), cuts)


def score(evidence: Evidence) -> Scores:
    return Scores(-evidence.loss, accepts(evidence.loss, training_loss(evidence)).astype(float))


def predict(evidence: Evidence, members: Bools) -> float | None:
    if not evidence.regression:
        return None
    return theory.train_only_advantage(*spreads(evidence.loss, members))


ADVERSARY = MembershipAdversary(
    name="threshold_train_only",
    summary="Guesses that a person was in the training set when the model's error on them is "
    "below its average training error.",
    assumes="Holds a person's full record, sees the model's scores for it, and knows the average "
    "training error, which is often published.",
    source="Yeom et al. 2018, Adversary 2 with σD unknown",
    access="scores",
    score=score,
    theory=predict,
)
