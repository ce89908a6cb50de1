"""What the adversaries' success proves about differential privacy."""

from collections.abc import Sequence

import numpy as np

from leakaudit.core import epsilon, theory
from leakaudit.engine.case import Case
from leakaudit.engine.control import Control
from leakaudit.engine.findings import MembershipFinding
from leakaudit.engine.report import Privacy

TRIED = 3


def bound_epsilon(
    case: Case, findings: Sequence[MembershipFinding], control: Control
) -> Privacy | None:
    # The theorem needs scores that owe nothing to other rows' membership.
    eligible = [finding for finding in findings if not finding.scores.fitted]
    if not eligible:
        return None
    options, truth = case.options, case.truth
    rows = truth.one_each(
        np.arange(len(truth.members)) if control.matched is None else control.matched
    )
    bound, name = 0.0, None
    if truth.take(rows).smaller_side:
        # Only the likeliest are worked out, but the confidence pays for having looked at all.
        bound, name = max(
            (
                epsilon.lower_bound(
                    finding.scores.values[rows],
                    truth.members[rows],
                    delta=options.claimed_delta,
                    confidence=1 - 0.05 / len(eligible),
                ),
                finding.name,
            )
            for finding in sorted(eligible, key=_promise)[-TRIED:]
        )
    claim = options.claimed_epsilon
    return Privacy(
        epsilon_lower_bound=bound,
        adversary=name if bound else None,
        delta=options.claimed_delta,
        claimed_epsilon=claim,
        advantage_ceiling=(
            None if claim is None else theory.privacy_ceiling(claim, options.claimed_delta)
        ),
        refuted=claim is not None and bound > claim and not control.blind.shifted,
    )


def _promise(finding: MembershipFinding) -> float:
    """The highest odds of membership along its ROC curve, from either end."""
    roc = finding.figures.roc
    fpr, tpr = roc.outline(30)
    noise = 3 / min(len(roc.candidates), len(roc.holdout))
    return float(max((tpr / (fpr + noise)).max(), ((1 - fpr) / (1 - tpr + noise)).max()))
