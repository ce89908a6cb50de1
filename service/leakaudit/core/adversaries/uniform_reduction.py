"""Yeom et al. 2018, Adversary 6: try one value, and guess it if the record looks like a member."""

import numpy as np

from leakaudit.core.adversaries import threshold_train_only
from leakaudit.core.adversaries.multi_query_reduction import accepted_values
from leakaudit.core.adversary import AttributeAdversary
from leakaudit.core.arrays import Bools, Ints
from leakaudit.core.attribute import Attribute
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Guesses


def choose(accepted: Bools, rng: np.random.Generator) -> Ints:
    """For (rows, values) verdicts of a membership adversary: a random value, if it is accepted."""
    tried = rng.integers(accepted.shape[1], size=len(accepted))
    return np.where(accepted[np.arange(len(accepted)), tried], tried, -1)


def guess(evidence: Evidence, attribute: Attribute) -> Guesses:
    rng = evidence.rng(f"uniform_reduction {attribute.name}")
    return Guesses(choose(accepted_values(evidence, attribute), rng))


def theory(evidence: Evidence, attribute: Attribute, members: Bools) -> float | None:
    """The membership advantage over the number of values. It does not hold for binned values."""
    if not attribute.exact.all():
        return None
    accepted = threshold_train_only.rule(evidence)(evidence.predictions)
    return float(accepted[members].mean() - accepted[~members].mean()) / len(attribute.values)


ADVERSARY = AttributeAdversary(
    name="uniform_reduction",
    summary="Tries one value of the sensitive column at random, and guesses it if the record then "
    "looks like a training row.",
    assumes="Holds the rest of a person's record with its label, knows the average training error, "
    "and can query the model once.",
    source="Yeom et al. 2018, Adversary 6",
    access="labels",
    uses_scores=True,
    needs=frozenset({"label", "queries", "sensitive"}),
    default=False,
    guess=guess,
    theory=theory,
)
