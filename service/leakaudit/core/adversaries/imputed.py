"""`general`, starting from what the rest of the record suggests (Jayaraman and Evans 2022)."""

import numpy as np

from leakaudit.core import baseline
from leakaudit.core.adversaries.general import log_likelihood
from leakaudit.core.adversary import AttributeAdversary
from leakaudit.core.attribute import Attribute
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Guesses


def guess(evidence: Evidence, attribute: Attribute) -> Guesses:
    prior = baseline.imputed(evidence, attribute)
    return Guesses((log_likelihood(evidence, attribute) + np.log(prior)).argmax(axis=1))


ADVERSARY = AttributeAdversary(
    name="imputed",
    summary="Guesses the sensitive column from the rest of the record, then lets the model's "
    "answers correct the guess.",
    assumes="Holds the rest of a person's record with its label, has complete records of similar "
    "people, and can query the model once for each value.",
    source="Jayaraman and Evans 2022",
    access="labels",
    uses_scores=True,
    needs=frozenset({"label", "queries", "sensitive"}),
    guess=guess,
)
