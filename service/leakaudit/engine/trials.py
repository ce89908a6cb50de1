"""Every figure that the policy limits, set against its limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from leakaudit.core.judge.decision import Trial
from leakaudit.engine import wording
from leakaudit.engine.control import Control
from leakaudit.engine.findings import AttributeFinding, MembershipFinding
from leakaudit.engine.request import Policy

Measure = Literal["detection", "advantage", "attribute", "gain"]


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
        name = self.finding.name
        if isinstance(self.finding, AttributeFinding):
            what = "gain" if self.measure == "gain" else "advantage"
            return f"the {what} of {name} on '{self.finding.attribute.name}'"
        return f"the {'detection rate' if self.measure == 'detection' else 'advantage'} of {name}"

    def sentence(self, control: Control) -> str:
        finding, truth = self.finding, control.truth
        someone, limit = wording.HOLDER[finding.access], wording.limit(self.limit)
        figure = f"{self.subject} is {wording.span(self.figure.estimate)}, and the limit is {limit}"
        if isinstance(finding, AttributeFinding):
            column, right = f"'{finding.attribute.name}'", finding.right
            others = wording.in_a_hundred(right[truth.holdout].mean())
            if self.measure == "gain":
                unaided = wording.in_a_hundred(finding.baseline_right[truth.holdout].mean())
                return (
                    f"{someone} guesses {column} for {others} people it never saw, against "
                    f"{unaided} with no model: {figure}."
                )
            return (
                f"{someone} guesses {column} for "
                f"{wording.in_a_hundred(right[truth.candidates].mean())} of the people it was "
                f"trained on, against {others} others: {figure}."
            )
        if self.measure == "detection":
            found, wrong = self.figure.value, control.fpr
        else:
            says = finding.figures.says_member
            found, wrong = says[truth.candidates].mean(), says[truth.holdout].mean()
        return (
            f"{someone} and {'has ' * (finding.access != 'file')}a list of these people picks out "
            f"{wording.in_a_hundred(found)} of those it was trained on, and wrongly flags "
            f"{wording.in_a_hundred(wrong)} others: {figure}."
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
