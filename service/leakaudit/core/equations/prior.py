"""What is believed of the pool before the equations are read."""

from dataclasses import dataclass

import numpy as np

from leakaudit.core.arrays import Floats


@dataclass(frozen=True)
class Prior:
    odds: Floats
    """(guesses, people): the log odds of "trained on, as this row" against "not trained on".

    Equations list the guesses one after another. Membership alone has one guess at each person.
    """
    missing: float = 0.0
    """Training rows that are not in the pool, for each person who is."""

    def chances(self, evidence: Floats | float = 0.0) -> Floats:
        """Each row's chance of having been trained on, given log likelihood ratios."""
        odds = (self.odds.ravel() + evidence).reshape(self.odds.shape)
        if len(odds) == 1:
            return np.asarray(1 / (1 + np.exp(np.minimum(-odds[0], 60))))
        top = np.maximum(odds.max(axis=0), 0)
        weights = np.exp(np.maximum(odds - top, -60))
        return np.ravel(weights / (np.exp(-np.minimum(top, 60)) + weights.sum(axis=0)))

    def resolved(self, evidence: Floats) -> float:
        """The share of the doubt about the rows that `evidence` removes."""
        before, after = self.chances(), self.chances(evidence)
        return float(((after - before) ** 2).sum() / (before @ (1 - before) + 1e-9))

    def typical(self) -> Floats:
        """How many of the missing training rows are expected to resemble each row."""
        weights = np.exp(self.odds - self.odds.max(axis=0))
        return np.ravel(self.missing * weights / weights.sum(axis=0))
