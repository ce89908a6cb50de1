"""Closed forms from Yeom, Giacomelli, Fredrikson and Jha 2018 (arXiv:1709.01604).

σS and σD are the spreads of a regressor's errors on training rows and on fresh rows.
"""

import math

import numpy as np
from scipy.special import ndtr

from leakaudit.core.arrays import Floats, Ints


def privacy_ceiling(epsilon: float, delta: float = 0) -> float:
    """Theorem 1: the most advantage that differential privacy allows."""
    return min(1.0, math.expm1(epsilon) + delta)


def equal_likelihood_error(sigma_s: float, sigma_d: float) -> float:
    """The size of error that is as likely for a member as for a non-member."""
    if min(sigma_s, sigma_d) == 0:
        return 0.0
    ratio = sigma_d / sigma_s
    if math.isclose(ratio, 1):
        return sigma_d
    return sigma_d * math.sqrt(2 * math.log(ratio) / (ratio**2 - 1))


def cut_advantage(cut: float, sigma_s: float, sigma_d: float) -> float:
    """The advantage of saying "member" where a Gaussian error is at most `cut` in size."""

    def within(sigma: float) -> float:
        return math.erf(cut / (sigma * math.sqrt(2))) if sigma else 1.0

    return within(sigma_s) - within(sigma_d)


def threshold_advantage(sigma_s: float, sigma_d: float) -> float:
    """Theorem 3. Where σD < σS the rule flips, so the advantage is never negative."""
    return abs(cut_advantage(equal_likelihood_error(sigma_s, sigma_d), sigma_s, sigma_d))


def train_only_advantage(sigma_s: float, sigma_d: float) -> float:
    """The advantage of cutting at σS, for an adversary who does not know σD."""
    return cut_advantage(sigma_s, sigma_s, sigma_d)


def attribute_advantage(
    shifts: Floats, truth: Ints, prior: Floats, sigma_s: float, sigma_d: float
) -> float:
    """Theorem 5, extended to any number of values and any prior.

    `shifts[row, value]` is how far the prediction moves when that value replaces the true one.
    The true value beats each rival on one side of a cut in the error, so it wins on an interval.
    """
    odds = np.log(prior[truth])[:, None] - np.log(prior)
    with np.errstate(divide="ignore", invalid="ignore"):
        cuts = shifts / 2 + sigma_s**2 * odds / shifts
    high = np.where(shifts > 0, cuts, np.inf).min(axis=1)
    low = np.where(shifts < 0, cuts, -np.inf).max(axis=1)
    possible = (low < high) & ~((shifts == 0) & (odds < 0)).any(axis=1)

    def accuracy(sigma: float) -> float:
        sigma = max(sigma, 1e-150)
        return float(np.mean((ndtr(high / sigma) - ndtr(low / sigma)) * possible))

    return accuracy(sigma_s) - accuracy(sigma_d)
