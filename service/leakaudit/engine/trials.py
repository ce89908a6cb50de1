"""Every figure that the policy limits, set against its limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from leakaudit.core import wording
from leakaudit.core.arrays import Array
from leakaudit.core.judge.decision import Trial
from leakaudit.core.schema import Access
from leakaudit.engine.case import Case
from leakaudit.engine.control import Control
from leakaudit.engine.findings import AttributeFinding, MembershipFinding
from leakaudit.engine.request import Policy

Measure = Literal["detection", "advantage", "attribute", "gain"]
HOLDER: dict[Access, str] = {
    "labels": "Someone with only the model's answers",
    "scores": "Someone with the model's scores",
    "file": "Someone with this model's file",
}


@dataclass(frozen=True)
class Charge(Trial):
    measure: Measure
    finding: MembershipFinding | AttributeFinding

    def stands(self, control: Control, figures: int) -> bool:
        """Over its limit, and still so once differences between the sets are taken out."""
        if not self.over(figures):
            return False
        if control.comparable or self.measure == "gain":
            return True
        advantage, detection = control.remainder(self.finding.scores)
        left = detection if self.measure == "detection" else advantage
        return left is not None and Trial(left, self.limit).over(figures)

    @property
    def subject(self) -> str:
        adversary = f"the adversary '{self.finding.name}'"
        if isinstance(self.finding, AttributeFinding):
            what = "gain" if self.measure == "gain" else "advantage"
            return f"the {what} of {adversary} on '{self.finding.attribute.name}'"
        what = "share picked out by" if self.measure == "detection" else "advantage of"
        return f"the {what} {adversary}"

    def sentence(self, case: Case) -> str:
        finding, truth = self.finding, case.truth
        someone, limit = HOLDER[finding.access], wording.setting(self.limit)
        excess = f"of {wording.percent(self.figure.value)}, where the limit is {limit}."
        known = case.options.membership == "known"

        def rates(hits: Array) -> list[str]:
            sides = truth.candidates, truth.holdout
            return [wording.in_a_hundred(hits[side].mean()) for side in sides]

        if isinstance(finding, AttributeFinding):
            guesses = f"{someone} guesses '{finding.attribute.name}' for"
            members, others = rates(finding.right)
            if self.measure == "gain":
                unaided = rates(finding.baseline_right)[1]
                return (
                    f"{guesses} {others} people it never saw, against {unaided} with no model: "
                    f"a gain {excess}"
                )
            whom = "the people it was trained on" if known else "the candidates"
            return f"{guesses} {members} of {whom}, against {others} others: an advantage {excess}"
        if self.measure == "detection":
            found, wrong = map(
                wording.in_a_hundred, (self.figure.value, case.options.policy.at_fpr)
            )
            ending = f". The limit is {limit}."
        else:
            found, wrong = rates(finding.figures.says_member)
            ending = f": an advantage {excess}"
        whom = "those it was trained on" if known else "the candidates"
        return (
            f"{someone} and a list of these people picks out {found} of {whom}, and wrongly flags "
            f"{wrong} others{ending}"
        )


def charges(
    membership: Sequence[MembershipFinding], attribute: Sequence[AttributeFinding], policy: Policy
) -> list[Charge]:
    """In the order that a reader should meet them."""
    found = [
        Charge(detection.tpr, policy.max_tpr, "detection", finding)
        for finding in membership
        if (detection := finding.figures.detections.get(policy.at_fpr))
    ]
    found += [
        Charge(finding.figures.advantage, policy.max_advantage, "advantage", finding)
        for finding in membership
    ]
    found += [Charge(each.advantage, policy.max_advantage, "attribute", each) for each in attribute]
    if policy.max_attribute_gain is not None:
        limit = policy.max_attribute_gain
        found += [Charge(each.holdout_gain, limit, "gain", each) for each in attribute]
    return found
