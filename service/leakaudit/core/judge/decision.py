"""Figures against limits: over, under, or too uncertain to say."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from leakaudit.core.judge.intervals import TAIL, Figure, z_score

ROWS_FOR_A_TENTH = 2_000
"""Rows a side at which a clean model reliably clears an advantage limit of 0.1."""


@dataclass(frozen=True)
class Trial:
    figure: Figure
    limit: float

    def over(self, figures: int) -> bool:
        """Whether it is over its limit, allowing for the number of figures looked at."""
        return self.figure.at(corrected_z(figures)).low > self.limit

    @property
    def under(self) -> bool:
        return self.figure.estimate.high < self.limit or self.limit >= 1


def corrected_z(figures: int) -> float:
    return z_score(TAIL / max(figures, 1))


def rows_to_decide(trials: Sequence[Trial], rows: int, max_advantage: float) -> int:
    """About how many rows a side would settle `trials`, if their values are about right."""

    def growth(trial: Trial, reach: float) -> float:
        distance = max(abs(trial.figure.value - trial.limit), trial.limit / 5)
        return max(2, 1.5 * (reach / distance) ** 2)

    z = corrected_z(len(trials))
    open_trials = [trial for trial in trials if not trial.under]
    to_fail = [
        growth(trial, trial.figure.value - trial.figure.at(z).low)
        for trial in open_trials
        if trial.figure.value > trial.limit
    ]
    to_pass = [
        growth(trial, trial.figure.estimate.high - trial.figure.value) for trial in open_trials
    ]
    needed = rows * (min(to_fail) if to_fail else max(to_pass, default=1))
    clean = ROWS_FOR_A_TENTH * (0.1 / max_advantage) ** 2
    if rows < clean / 2:  # the values are mostly noise, so they say little about what is needed
        needed = clean
    return math.ceil(float(f"{needed:.2g}"))
