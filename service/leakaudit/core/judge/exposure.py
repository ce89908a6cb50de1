"""Single records that stand out, however good the averages are."""

import math
from dataclasses import dataclass, replace

import numpy as np

from leakaudit.core.arrays import Bools, Floats, Ints
from leakaudit.core.judge.roc import Roc
from leakaudit.core.judge.truth import Truth
from leakaudit.core.results import Scores

FALSE_DISCOVERY_RATE = 0.05


@dataclass(frozen=True)
class Exposed:
    rows: Ints
    """Positions in the pool, most exposed first."""
    p_values: Floats
    """For each row of the pool; NaN for the holdout."""
    floor: int


def expose(scores: Scores, truth: Truth) -> Exposed:
    """Conformal p-values against the holdout, then Benjamini–Hochberg (Bates et al. 2023)."""
    exposed = _expose(scores, truth)
    if truth.people is not None and len(exposed.rows):
        # One lucky person's many rows must not count as many discoveries.
        rows = truth.one_each(np.arange(len(truth.members)))
        if not len(
            _expose(Scores(scores.values[rows], fitted=scores.fitted), truth.take(rows)).rows
        ):
            return replace(exposed, rows=exposed.rows[:0])
    return exposed


def _expose(scores: Scores, truth: Truth) -> Exposed:
    # Fitted scores come from two models, and only rows scored by the same one are comparable.
    parts = truth.folds if scores.fitted else (slice(None),)
    p_values = np.concatenate(
        [_conformal(scores.values[part], truth.members[part]) for part in parts]
    )
    candidates = truth.candidates
    likely = candidates[p_values[candidates] <= FALSE_DISCOVERY_RATE]
    order = likely[np.lexsort([-scores.values[likely], p_values[likely]])]
    allowed = FALSE_DISCOVERY_RATE * np.arange(1, len(order) + 1) / len(candidates)
    passing = np.flatnonzero(p_values[order] <= allowed)
    least = 1 / (len(truth.holdout) / len(parts) + 1)
    return Exposed(
        order[: passing[-1] + 1 if len(passing) else 0],
        p_values,
        math.ceil(least * len(candidates) / FALSE_DISCOVERY_RATE),
    )


def lead(roc: Roc) -> tuple[int, float]:
    """How many candidates score above every holdout row, and the chance of so many by luck."""
    count = int(roc.flagged(0)[0])
    drawn = np.arange(count)
    size = len(roc.candidates)
    return count, float(np.prod((size - drawn) / (size + len(roc.holdout) - drawn)))


def _conformal(values: Floats, members: Bools) -> Floats:
    holdout = np.sort(values[~members])
    p_values = np.full(len(values), np.nan)
    candidates = np.flatnonzero(members)
    candidates = candidates[np.argsort(values[candidates])]  # sorted look-ups are much faster
    at_least = len(holdout) - np.searchsorted(holdout, values[candidates])
    p_values[candidates] = (1 + at_least) / (len(holdout) + 1)
    return p_values
