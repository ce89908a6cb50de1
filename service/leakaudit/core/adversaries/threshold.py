"""Yeom et al. 2018, Adversary 2: say "member" where the error is likelier for a member."""

import math

import numpy as np

from leakaudit.core import signals, theory
from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores
from leakaudit.core.spreads import spreads


def accepts(errors: Floats, sigma_s: float, sigma_d: float, *, flip: bool = False) -> Bools:
    """The paper's rule on absolute errors. With `flip`, it is large errors that mark members."""
    cut = theory.equal_likelihood_error(sigma_s, sigma_d)
    return errors > cut if flip else errors <= cut


def score(evidence: Evidence) -> Scores:
    if not evidence.regression:
        # The margin orders rows as the loss does, but does not round to 0 for confident ones.
        return Scores(
            signals.margin(evidence.predictions, evidence.labels),
            notes=("A classifier's loss is not Gaussian, so no theorem predicts this figure.",),
        )
    errors, loss = signals.error(evidence.predictions, evidence.labels), evidence.loss

    def fit(known: slice, members: Bools, judged: slice) -> Bools:
        flip = _members_clearly_worse(loss[known], members)
        return accepts(errors[judged], *spreads(loss[known], members), flip=flip)

    return Scores(-errors, evidence.cross_fit(fit).astype(float))


def _members_clearly_worse(loss: Floats, members: Bools) -> bool:
    # A rule that flipped on noise would tie the two folds' errors together.
    if members.all() or not members.any():
        return False
    noise = loss.std() * math.sqrt(1 / members.sum() + 1 / np.sum(~members))
    return bool(loss[members].mean() - loss[~members].mean() > 3 * noise)


def predict(evidence: Evidence, members: Bools) -> float | None:
    if not evidence.regression:
        return None
    return theory.threshold_advantage(*spreads(evidence.loss, members))


ADVERSARY = MembershipAdversary(
    name="threshold",
    summary="Guesses that the model was trained on a person when its error on them is small.",
    assumes="Holds a person's full record, sees the model's scores for it, and knows how large "
    "its errors usually are on training rows and on other rows.",
    source="Yeom et al. 2018, Adversary 2",
    access="scores",
    score=score,
    theory=predict,
)
