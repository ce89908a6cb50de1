"""A lower bound on ε from one model: Steinke, Nasr and Jagielski 2023 (arXiv:2305.08846).

Under ε-differential privacy, nothing computed from a model multiplies the odds that a row is a
member by more than e^ε. Guesses that are right more often than that allows rule ε out. A bound of
zero guarantees nothing: it says only that these scores show no leak.
"""

import math

import numpy as np
from scipy.special import betaincinv, logit

from leakaudit.core.arrays import Bools, Floats, Ints

FEWEST_GUESSES = 8


def lower_bound(
    scores: Floats, members: Bools, *, delta: float = 0.0, confidence: float = 0.95
) -> float:
    """The largest ε that guessing "member" for high scores and "non-member" for low ones refutes.

    Rows must be independent: give one for each person.
    """
    total, inside = len(members), int(members.sum())
    if not 0 < inside < total:
        return 0.0
    shares = 0.5 ** np.arange(max(1, int(math.log2(total / FEWEST_GUESSES))))
    high, high_right = _guess_highest(scores, members, shares * inside)
    low, low_right = _guess_highest(-scores, ~members, shares * (total - inside))
    apart = high + low <= total
    guesses = np.concatenate([high, low, (high + low)[apart]])
    right = np.concatenate([high_right, low_right, (high_right + low_right)[apart]])
    # The log-odds of a right guess with no model; mixed guesses are all allowed the better odds.
    odds = logit(inside / total)
    prior = np.repeat([odds, -odds, abs(odds)], [len(high), len(low), apart.sum()])

    risk = 1 - confidence
    if delta > 0:
        # δ gives away at most 2δ of the rows on average, so rarely more than this (Markov).
        risk /= 2
        right = right - math.floor(2 * total * delta / risk)
    some = right > 0
    accuracy = betaincinv(right[some], (guesses - right)[some] + 1, risk / len(guesses))
    return float(np.max(logit(accuracy) - prior[some], initial=0.0))


def _guess_highest(scores: Floats, truth: Bools, counts: Floats) -> tuple[Ints, Ints]:
    """How many guesses each count makes, taking tied scores together, and how many are right."""
    ranked, ranked_right = np.sort(scores), np.sort(scores[truth])
    cuts = ranked[-np.ceil(counts).astype(int)]
    return (
        len(ranked) - np.searchsorted(ranked, cuts),
        len(ranked_right) - np.searchsorted(ranked_right, cuts),
    )
