"""With no label: a model is surer about rows it was trained on (Salem et al. 2019)."""

from leakaudit.core import signals
from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores, Skipped


def score(evidence: Evidence) -> Scores | Skipped:
    if evidence.regression:
        return Skipped("A regressor states no confidence.")
    return Scores(signals.margin(evidence.predictions, evidence.predictions.argmax(axis=1)))


ADVERSARY = MembershipAdversary(
    name="confidence",
    summary="Guesses that a person was in the training set when the model is sure of its answer.",
    assumes="Holds a person's record without its label, and sees the model's scores for it.",
    source="Salem et al. 2019",
    access="scores",
    needs=frozenset({"unlabelled"}),
    score=score,
)
