"""Findings as the report lists them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leakaudit.core.judge import Truth, intervals
from leakaudit.core.judge.blind import Blind
from leakaudit.core.judge.figures import Detection as Found
from leakaudit.core.references import References
from leakaudit.core.schema import Access
from leakaudit.engine.findings import AttributeFinding, MembershipFinding, Omission
from leakaudit.engine.report import (
    AttributeResult,
    Detection,
    Headline,
    MembershipResult,
    ReferenceModels,
    RocCurve,
    Shift,
    SkippedAdversary,
    UnmeasuredRate,
    Verdict,
)


def detection(fpr: float, found: Found, z: float = intervals.Z95) -> Detection:
    return Detection(
        fpr=fpr,
        tpr=found.tpr.at(z),
        candidates_flagged=found.candidates_flagged,
        holdout_flagged=found.holdout_flagged,
    )


def membership_result(finding: MembershipFinding, *, over_limit: bool) -> MembershipResult:
    figures, scores = finding.figures, finding.scores
    fpr, tpr = figures.roc.outline()
    return MembershipResult(
        **_common(finding, over_limit),
        advantage=figures.advantage.estimate,
        notes=[*scores.notes, *filter(None, [scores.weakened])],
        auc=figures.auc.estimate,
        tpr_at_fpr=[detection(rate, found) for rate, found in figures.detections.items()],
        unmeasured=[
            UnmeasuredRate(fpr=rate, reason=why.reason) for rate, why in figures.unmeasured.items()
        ],
        roc=RocCurve(fpr=fpr.tolist(), tpr=tpr.tolist()),
        details=dict(scores.details),
    )


def attribute_result(
    finding: AttributeFinding, truth: Truth, *, over_limit: bool
) -> AttributeResult:
    member, holdout, baseline_member, baseline = (
        intervals.proportion(right, side, truth).estimate
        for right in (finding.right, finding.baseline_right)
        for side in (truth.candidates, truth.holdout)
    )
    return AttributeResult(
        **_common(finding, over_limit),
        advantage=finding.advantage.estimate,
        notes=[*finding.guesses.notes, *filter(None, [finding.guesses.weakened])],
        column=finding.attribute.name,
        member_accuracy=member,
        holdout_accuracy=holdout,
        baseline_accuracy=baseline,
        baseline_member_accuracy=baseline_member,
        member_gain=finding.member_gain.estimate,
        holdout_gain=finding.holdout_gain.estimate,
        values=len(finding.attribute.values),
        correct_guess=finding.attribute.correct_guess,
    )


def headline(
    access: Access, verdict: Verdict | None, results: Sequence[MembershipResult], fpr: float
) -> Headline:
    best = max(results, key=lambda result: result.advantage.value)
    detections = [
        (found, result.adversary)
        for result in results
        for found in result.tpr_at_fpr
        if found.fpr == fpr
    ]
    found, finder = max(detections, key=lambda each: each[0].tpr.value, default=(None, None))
    return Headline(
        access=access,
        verdict=verdict,
        advantage=best.advantage,
        advantage_adversary=best.adversary,
        detection=found,
        detection_adversary=finder,
    )


def reference_models(references: References, truth: Truth) -> ReferenceModels:
    stability = None
    if (moves := references.stability) is not None:
        stability = intervals.mean(moves, np.flatnonzero(np.isfinite(moves)), truth).estimate
    return ReferenceModels(
        requested=references.requested,
        used=references.used,
        recipe=references.recipe,
        stability=stability,
    )


def shift(blind: Blind) -> Shift:
    return Shift(
        advantage=blind.figures.advantage.estimate,
        declared=blind.shifted,
        columns=list(blind.columns),
    )


def skipped(omission: Omission) -> SkippedAdversary:
    return SkippedAdversary(
        adversary=omission.adversary.name, column=omission.column, reason=omission.why.reason
    )


def _common(finding: MembershipFinding | AttributeFinding, over_limit: bool) -> dict[str, Any]:
    return {
        "adversary": finding.name,
        "access": finding.access,
        "summary": finding.adversary.summary,
        "assumes": finding.adversary.assumes,
        "predicted_advantage": finding.predicted,
        "over_limit": over_limit,
    }
