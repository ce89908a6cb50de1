"""Whether a figure over its limit is the model's doing, or comes of how the sets differ."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from leakaudit.core.arrays import Ints
from leakaudit.core.judge import Truth, blind, intervals
from leakaudit.core.judge.blind import Blind
from leakaudit.core.judge.figures import judge_rows
from leakaudit.core.judge.intervals import Figure
from leakaudit.core.pool import Pool
from leakaudit.core.results import Scores
from leakaudit.core.schema import Task
from leakaudit.engine.pooling import Pooled
from leakaudit.engine.request import Options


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


def control_for(tables: Pooled, task: Task, options: Options) -> Control:
    """Needs nothing from the model, so it can run while the model is being asked."""
    pool = Pool(tables.rows.drop(columns=tables.censored), None, None, tables.people)
    if tables.labels is not None and task == "regression":
        pool = replace(pool, labels=tables.targets)
    elif tables.labels is not None:
        codes, classes = pd.factorize(tables.labels)
        pool = replace(pool, labels=codes, classes=tuple(map(str, classes)))
    truth, fpr = Truth.of(tables.members, pool), options.policy.at_fpr
    matched = blind.matched_rows(pool, truth.members)
    return Control(
        truth, blind.look(pool, truth, matched, fpr=fpr, seed=options.seed), matched, fpr
    )
