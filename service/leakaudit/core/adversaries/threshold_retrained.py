"""Yeom et al. 2018, Adversary 2 for someone who must estimate both error distributions."""

import numpy as np

from leakaudit.core import signals
from leakaudit.core.adversaries import threshold
from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.evidence import Evidence
from leakaudit.core.judge.roc import Roc
from leakaudit.core.results import Scores
from leakaudit.core.spreads import spreads

MAX_EXAMPLES = 1_000_000


def score(evidence: Evidence) -> Scores:
    references = evidence.references
    assert references is not None
    details: dict[str, float | str] = {}
    if evidence.regression:
        sigma_s, sigma_d = spreads(references.loss, references.inside)
        errors = signals.error(evidence.predictions, evidence.labels)
        values, says_member = -errors, threshold.accepts(errors, sigma_s, sigma_d)
        details = {"sigma_s": sigma_s, "sigma_d": sigma_d}
    else:
        rows = slice(MAX_EXAMPLES // references.used)
        roc = Roc.of(references.fit[:, rows].ravel(), references.inside[:, rows].ravel())
        values = signals.margin(evidence.predictions, evidence.labels)
        says_member = values.astype(references.fit.dtype) >= roc.best_cut[0]
    return Scores(
        values, np.asarray(says_member, float), details=details, weakened=references.weakened
    )


ADVERSARY = MembershipAdversary(
    name="threshold_retrained",
    summary="Guesses that a person was in the training set when the model's error on them is "
    "small, with the cut learnt from look-alike models.",
    assumes="Holds a person's full record and data like the training set, sees the model's scores "
    "for that record, and can train similar models.",
    source="Yeom et al. 2018, Adversary 2",
    access="scores",
    needs=frozenset({"label", "references"}),
    score=score,
    theory=threshold.predict,
)
