"""Yeom et al. 2018, Adversary 5: an attribute adversary, turned into a membership adversary."""

import numpy as np

from leakaudit.core.adversaries import general
from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Bools
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores


def score(evidence: Evidence) -> Scores:
    """With several sensitive columns it picks one at random, so the advantage is their mean."""
    recovered = np.mean(
        [general.guess(evidence, each).values == each.truth for each in evidence.attributes], axis=0
    )
    return Scores(recovered, recovered)


def theory(evidence: Evidence, members: Bools) -> float:
    """The attribute advantage of `general`."""
    recovered = score(evidence).values
    return float(recovered[members].mean() - recovered[~members].mean())


ADVERSARY = MembershipAdversary(
    name="attribute_oracle",
    summary="Guesses that a person was in the training set when the model gives away their "
    "sensitive value.",
    assumes="Holds a person's full record, knows how common each sensitive value is, and can query "
    "the model once for each value.",
    source="Yeom et al. 2018, Adversary 5",
    access="labels",
    uses_scores=True,
    needs=frozenset({"label", "queries", "sensitive"}),
    default=False,
    score=score,
    theory=theory,
)
