"""The relative attack: Zarifzadeh, Liu and Shokri 2024, online form (arXiv:2312.03262)."""

from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.evidence import Evidence
from leakaudit.core.learning.ranks import shares_below
from leakaudit.core.references.signal import signal_of
from leakaudit.core.results import Scores

FLOOR = 1e-3
"""Added to both probabilities, since a ratio of two negligible ones is noise."""


def score(evidence: Evidence) -> Scores:
    """The share of the population, which the pool stands for, with a lower ratio than the row."""
    signal = signal_of(evidence)
    within, without = signal.usual_likelihoods()
    audited = signal.likelihood(signal.audited.astype(float))
    ratio = (audited + FLOOR) / ((within + without) / 2 + FLOOR)
    return Scores(shares_below(ratio), weakened=signal.references.weakened)


ADVERSARY = MembershipAdversary(
    name="rmia",
    summary="Asks whether the model is surer of a person's label than look-alike models are, "
    "and by more than it is for other people.",
    assumes="Holds a person's full record and data like the training set, sees the model's "
    "answers for them, and can train similar models.",
    source="Zarifzadeh, Liu and Shokri 2024",
    access="labels",
    uses_scores=True,
    needs=frozenset({"label", "references"}),
    score=score,
)
