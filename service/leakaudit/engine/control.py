"""Whether a figure over its limit is the model's doing, or comes of how the sets differ."""

import math
from dataclasses import dataclass

import numpy as np

from leakaudit.core.arrays import Ints
from leakaudit.core.judge import Truth, blind, intervals
from leakaudit.core.judge.blind import Blind
from leakaudit.core.judge.figures import judge_rows
from leakaudit.core.judge.intervals import Figure
from leakaudit.core.results import Scores
from leakaudit.engine.case import Case


@dataclass(frozen=True)
class Control:
    truth: Truth
    blind: Blind
    matched: Ints | None
    """Rows with equal class shares, where the sets' shares differ."""
    fpr: float

    @property
    def comparable(self) -> bool:
        return self.matched is None and not self.blind.shifted

    def remainder(self, scores: Scores) -> tuple[Figure, Figure | None]:
        """The advantage and detection rate left once the sets' own differences are taken out."""
        shifted = self.blind.shifted
        rows = self.blind.rows if shifted or self.matched is None else self.matched
        if not self.truth.take(rows).smaller_side:
            rows = self.blind.rows
        own, rival = judge_rows(scores, self.truth, rows, self.fpr), self.blind.figures
        detection = own.detections.get(self.fpr)
        if not shifted:
            return own.advantage, detection.tpr if detection else None
        paired = np.subtract(own.says_member, rival.says_member, dtype=float)
        advantage = intervals.difference(
            paired, self.truth.take(rows), rates=False, widen=math.sqrt(2)
        )
        blind_detection = rival.detections.get(self.fpr)
        if detection is None or blind_detection is None:
            return advantage, None
        return advantage, intervals.less(detection.tpr, blind_detection.tpr)


def control_for(case: Case) -> Control:
    fpr = case.options.policy.at_fpr
    matched = blind.matched_rows(case.pool, case.truth.members)
    seen = blind.look(case.pool, case.truth, matched, fpr=fpr, seed=case.options.seed)
    return Control(case.truth, seen, matched, fpr)
