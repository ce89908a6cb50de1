"""The audited model's answers and the references', on one scale."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from leakaudit.core import signals
from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.learning.ranks import shares_below
from leakaudit.core.references.results import References, measure_fit, side_means

SATURATED = 600
"""A logit this large came from a probability of exactly 0 or 1."""
SURE = 4.0
"""The logit that stands for a bare "right"; "wrong" is its negative."""
LEAD_SOFTNESS = 0.1
FAR = 1e6
MAX_MATCHED = 500_000


@dataclass(frozen=True)
class Signal:
    """The logit of the label's probability, or a regressor's error in units of a typical one."""

    raw: Floats
    """The audited model's."""
    audited: Floats
    """The same, moved rank for rank onto the references' distribution."""
    trained: Floats
    """What each reference would have shown, had it been released in the same way."""
    references: References
    regression: bool
    hard: bool

    @property
    def inside(self) -> Bools:
        return self.references.inside

    def likelihood(self, values: Floats) -> Floats:
        """The label's probability; for a regressor, its Laplace density relative to the peak."""
        return np.asarray(np.exp(-np.abs(values)) if self.regression else expit(values))

    def usual_likelihoods(self) -> tuple[Floats, Floats]:
        """The references' mean likelihood with each row inside, and outside.

        For bare labels it is the chance of a right answer, where nearly wrong is partly wrong.
        """
        if self.hard and self.references.lead is not None:
            return side_means(expit(self.references.lead / LEAD_SOFTNESS), self.inside)
        return side_means(self.likelihood(self.trained.astype(float)), self.inside)


def signal_of(evidence: Evidence) -> Signal:
    return evidence.shared("signal", lambda: _measure(evidence))


def audited_signal(evidence: Evidence) -> Floats:
    """`measure_fit` of the audited model, with certainty put just past its finest probability."""
    if evidence.hard:
        return np.where(signals.correct(evidence.predictions, evidence.labels), SURE, -SURE)
    fit = measure_fit(evidence.predictions, evidence.labels)
    return fit if evidence.regression else _desaturate(fit)


def _desaturate(fit: Floats) -> Floats:
    finite = np.abs(fit).max(where=np.abs(fit) < SATURATED, initial=3)
    return fit.clip(-float(finite) - 0.7, float(finite) + 0.7)


def _measure(evidence: Evidence) -> Signal:
    references = evidence.references
    assert references is not None, "the adversary must declare that it needs references"
    audited = audited_signal(evidence)
    if references.lead is None:
        errors = np.abs(references.fit[~references.inside])
        typical = float(1.5 * np.median(errors) or errors.mean() or 1)
        audited, trained = ((fit / typical).clip(-FAR, FAR) for fit in (audited, references.fit))
    elif evidence.hard:
        trained = np.where(references.lead > 0, SURE, -SURE)
    else:
        trained = _desaturate(references.fit)
    raw, trained = audited.astype(np.float32), trained.astype(np.float32)
    share = evidence.candidate_count / len(raw)
    matched = raw if evidence.hard else _match(raw, trained, references.inside, share)
    return Signal(raw, matched, trained, references, evidence.regression, evidence.hard)


def _match(raw: Floats, trained: Floats, inside: Bools, member_share: float) -> Floats:
    """Undo whatever makes the model surer or shyer than its references on every row alike: a
    larger training set, a surrogate that is not quite right, or scores rescaled as a defence."""
    rows = slice(MAX_MATCHED // len(trained))
    values = trained[:, rows].ravel()
    order = np.argsort(values, kind="stable")
    weights = np.cumsum(np.where(inside[:, rows], member_share, 1 - member_share).ravel()[order])
    return np.asarray(np.interp(shares_below(raw), weights / weights[-1], values[order]), raw.dtype)
