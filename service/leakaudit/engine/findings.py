"""One adversary's answer, judged."""

from dataclasses import dataclass
from typing import Self

from leakaudit.core import baseline
from leakaudit.core.adversary import Adversary, AttributeAdversary, MembershipAdversary
from leakaudit.core.arrays import Bools
from leakaudit.core.attribute import Attribute
from leakaudit.core.evidence import Evidence
from leakaudit.core.judge import Figures, Truth, intervals, judge_scores
from leakaudit.core.judge.figures import FALSE_POSITIVE_RATES
from leakaudit.core.judge.intervals import Figure
from leakaudit.core.results import Guesses, Scores, Skipped
from leakaudit.core.schema import Access
from leakaudit.engine.case import Case


@dataclass(frozen=True)
class Omission:
    adversary: Adversary
    column: str | None
    why: Skipped


@dataclass(frozen=True, eq=False)
class MembershipFinding:
    adversary: Adversary
    access: Access
    scores: Scores
    figures: Figures
    predicted: float | None

    @classmethod
    def judge(
        cls,
        adversary: MembershipAdversary,
        access: Access,
        scores: Scores,
        predicted: float | None,
        case: Case,
    ) -> Self:
        fprs = sorted({*FALSE_POSITIVE_RATES, case.options.policy.at_fpr})
        return cls(
            adversary, access, scores, judge_scores(scores, case.truth, fprs=fprs), predicted
        )

    @property
    def name(self) -> str:
        return self.adversary.name


@dataclass(frozen=True, eq=False)
class AttributeFinding:
    adversary: Adversary
    access: Access
    attribute: Attribute
    guesses: Guesses
    right: Bools
    baseline_right: Bools
    advantage: Figure
    member_gain: Figure
    holdout_gain: Figure
    predicted: float | None

    @classmethod
    def judge(
        cls,
        adversary: AttributeAdversary,
        access: Access,
        guesses: Guesses,
        attribute: Attribute,
        evidence: Evidence,
        truth: Truth,
    ) -> Self:
        right = guesses.values == attribute.truth
        baseline_right = baseline.imputed(evidence, attribute).argmax(axis=1) == attribute.truth
        gain = right.astype(float) - baseline_right
        return cls(
            adversary,
            access,
            attribute,
            guesses,
            right,
            baseline_right,
            intervals.difference(right, truth),
            intervals.mean(gain, truth.candidates, truth),
            intervals.mean(gain, truth.holdout, truth),
            adversary.theory and adversary.theory(evidence, attribute, truth.members),
        )

    @property
    def name(self) -> str:
        return self.adversary.name

    @property
    def scores(self) -> Scores:
        """Being right about a row, taken as a guess that it is a member."""
        return Scores(self.right.astype(float), self.right.astype(float))
