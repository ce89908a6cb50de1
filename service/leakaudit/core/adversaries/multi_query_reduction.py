"""Yeom et al. 2018, Adversary 7: guess the commonest value that makes a record look a member."""

import numpy as np

from leakaudit.core.adversaries import threshold_train_only
from leakaudit.core.adversary import AttributeAdversary
from leakaudit.core.arrays import Bools, Floats, Ints
from leakaudit.core.attribute import Attribute
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Guesses


def accepted_values(evidence: Evidence, attribute: Attribute) -> Bools:
    """(rows, values): where `threshold_train_only` says "member" with that value filled in."""
    accepts = threshold_train_only.rule(evidence)
    return np.column_stack(
        [accepts(evidence.variant(attribute, value)) for value in range(len(attribute.values))]
    )


def choose(accepted: Bools, prior: Floats) -> Ints:
    return np.where(accepted.any(axis=1), np.where(accepted, prior, -1).argmax(axis=1), -1)


def guess(evidence: Evidence, attribute: Attribute) -> Guesses:
    return Guesses(choose(accepted_values(evidence, attribute), attribute.prior))


ADVERSARY = AttributeAdversary(
    name="multi_query_reduction",
    summary="Tries every value of the sensitive column, and guesses the commonest one that makes "
    "the record look like a training row.",
    assumes="Holds the rest of a person's record with its label, knows the average training error "
    "and how common each value is, and can query the model once for each value.",
    source="Yeom et al. 2018, Adversary 7",
    access="labels",
    uses_scores=True,
    needs=frozenset({"label", "queries", "sensitive"}),
    default=False,
    guess=guess,
)
