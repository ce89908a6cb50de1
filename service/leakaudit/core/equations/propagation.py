"""Belief propagation, for trees that each saw a random draw of the training rows.

A row is in a tree's draw only if it is a member. Each cell tells its rows how well their being
drawn fits its sums, treating the other rows' contributions as Gaussian.
"""

from collections.abc import Callable, Sequence

import numpy as np

from leakaudit.core.arrays import Floats
from leakaudit.core.equations.prior import Prior
from leakaudit.core.equations.sums import Tally, Witnesses

SWEEPS = 12
SETTLED = 2e-3
"""The mean change in chances over one sweep at which it stops."""
FLOOR = 0.05
"""Added to each cell's variance, this makes the Gaussian close to exact for a handful of rows."""
STRONGEST = 12.0
DOUBT = 0.003
"""The chance that a threshold is flanked by a pair of rows through coincidence."""
DAMPING = 0.3
ECHO = 8
"""The same missing rows disturb every tree, so their error counts for more than its variance."""


def propagate(tallies: Sequence[Tally], prior: Prior, proceed: Callable[[], None]) -> Floats:
    """Each row's log likelihood ratio of membership."""
    evidence = np.zeros(prior.odds.size, np.float32)
    messages = np.zeros((len(tallies), len(evidence)), np.float16)
    typical = prior.typical() if prior.missing else None
    before = prior.chances()
    for sweep in range(SWEEPS):
        for tally, message in zip(tallies, messages, strict=True):
            proceed()
            old = message.astype(np.float32)
            evidence -= old
            new = _message(tally, prior.chances(evidence), typical, prior.missing)
            message[:] = new + DAMPING * (old - new) if sweep else new
            evidence += message
        after = prior.chances(evidence)
        if np.abs(after - before).mean() < SETTLED:
            break
        before = after
    return evidence


def _message(tally: Tally, chances: Floats, typical: Floats | None, missing: float) -> Floats:
    cells = tally.cells.astype(np.intp)
    rates = tally.rates[cells]
    drawn = rates * chances
    ratios = np.zeros(len(cells), np.float32)

    rows, boosts = tally.witnesses.rows, _testimony(tally.witnesses, drawn, missing)
    np.add.at(ratios, rows, boosts)
    odds = drawn[rows] * np.exp(np.minimum(ratios[rows], STRONGEST))
    drawn[rows] = odds / (odds + 1 - drawn[rows] + 1e-12)

    spread = drawn * (1 - drawn)
    expected, variance = drawn, spread
    if typical is not None:
        unseen = rates * typical
        expected, variance = drawn + unseen, spread + ECHO * unseen * (1 + unseen)
    for term, totals, noise in zip(tally.coefficients(), tally.totals, tally.noise, strict=True):
        squares = term * term
        gaps = totals - np.bincount(cells, term * expected, len(totals))
        variances = np.bincount(cells, squares * variance, len(totals)) + noise + FLOOR + missing
        others = np.maximum(variances.astype(np.float32)[cells] - squares * spread, FLOOR)
        ratios += (term * gaps.astype(np.float32)[cells] + squares * (drawn - 0.5)) / others
    if tally.counted:
        ratios[(tally.totals[0] == 0)[cells]] = -STRONGEST
    return np.asarray(np.log(1 - rates + rates * np.exp(ratios.clip(-STRONGEST, STRONGEST))))


def _testimony(witnesses: Witnesses, drawn: Floats, missing: float) -> Floats:
    """A group needs one drawn row, so each gains by how unlikely the others are to be it."""
    absent = np.log1p(-np.minimum(drawn[witnesses.rows], 0.9999))
    nobody = np.bincount(witnesses.groups, absent, len(witnesses.doubt))
    trust = (1 - witnesses.doubt[witnesses.groups]) * (1 - DOUBT) / (1 + missing / 10)
    return np.asarray(-np.log1p(-trust * np.exp(nobody[witnesses.groups] - absent)), np.float32)
