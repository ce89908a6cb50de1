"""From a model's equations to each row's log likelihood ratio of membership."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from leakaudit.core.arrays import Floats
from leakaudit.core.equations import bands, entropy, propagation
from leakaudit.core.equations.prior import Prior
from leakaudit.core.equations.sums import Tally
from leakaudit.core.equations.system import Equations, System

ROUGH = 0.04
"""A file's count of its rows may be off by this share without any being missing."""
MOST_FINE = 100_000
"""Where cells hold a handful of rows, propagation does as well and is quicker."""
MOST_EXACT = 300_000
"""Beyond so many equations the dual's preconditioner is too large to be of use."""
FIRST_TREES = 10
FAR, ASTRAY = 4.0, 0.1
"""Standard deviations from the expected total, and the share of rows in cells so far from it."""


def solve(
    equations: Equations,
    guesses: Floats,
    candidates: int,
    training_size: int | None = None,
    proceed: Callable[[], None] = lambda: None,
) -> Floats:
    """`guesses` is (guesses, people): the chance that each row is the person's true record."""
    evidence = np.zeros(guesses.size)
    for system in equations.systems:
        tallies, fitted = _with_rates(system, system.share * (training_size or candidates))
        people = guesses.shape[1]
        present = min(fitted, system.share * candidates, people - 0.5)
        missing = (fitted - present) / people if fitted - present > ROUGH * fitted else 0.0
        odds = np.log(np.maximum(guesses, 1e-12) * present / (people - present))
        prior = Prior(odds.astype(np.float32), missing)
        own = _solve(replace(system, tallies=tallies), prior, proceed)
        if system.share < 1:
            # A row that the system leaves out may still have been held back for validation.
            own = np.logaddexp(np.log1p(-system.share), np.log(system.share) + own)
        evidence += own
    if not np.isfinite(evidence).all():
        raise FloatingPointError("the equations' numbers are too large to solve")
    return evidence.reshape(guesses.shape)


def implausible(equations: Equations, people: int, training_size: int) -> bool:
    """Whether some kind of sum in the first trees is far from what any draw of such rows gives.

    That shows a field that was misread, which solving would pass over in silence.
    """
    for system in equations.systems:
        tallies, fitted = _with_rates(system, system.share * training_size)
        astray: defaultdict[int, list[float]] = defaultdict(list)
        for tally in tallies[:FIRST_TREES]:
            drawn = tally.rates * fitted / people
            for kind, term in enumerate(tally.coefficients()):
                sums, squares = (np.bincount(tally.cells, term**power) for power in (1, 2))
                gaps = tally.totals[kind] - drawn * sums
                far = gaps**2 > FAR**2 * (squares * drawn * (1 + drawn) + tally.noise[kind])
                # An empty cell gathers the rows that a tree rules out, however many.
                astray[kind].append(squares @ (far & (tally.totals[kind] != 0)) / squares.sum())
        if any(np.mean(shares) > ASTRAY for shares in astray.values()):
            return True
    return False


def _with_rates(system: System, expected: float) -> tuple[tuple[Tally, ...], float]:
    """The tallies and the number of rows they drew from, where the file states only those drawn."""
    fitted = system.fitted or expected
    if all(tally.rates.any() for tally in system.tallies):
        return system.tallies, fitted
    rate = min(fitted / expected, 0.97)
    tallies = (replace(tally, rates=np.full_like(tally.rates, rate)) for tally in system.tallies)
    return tuple(tallies), fitted / rate


def _solve(system: System, prior: Prior, proceed: Callable[[], None]) -> Floats:
    """Propagation takes what is noisy or finely divided, and its result is the dual's prior."""
    exact = [tally for tally in system.tallies if tally.rates.min() == 1]
    count = sum(tally.totals.size for tally in exact)
    fine = sum(len(tally.rates) for tally in exact) * 8 > len(exact) * prior.odds.shape[1]
    if len(exact) < len(system.tallies) or count > (MOST_FINE if fine else MOST_EXACT):
        exact, loose = [], list(system.tallies)
    else:
        loose = [
            replace(tally, terms=tally.terms[:0], totals=tally.totals[:0], noise=tally.noise[:0])
            for tally in exact
            if len(tally.witnesses.rows)
        ]
    evidence = propagation.propagate(loose, prior, proceed)
    if not exact and not system.moments:
        return evidence
    prior = replace(prior, odds=prior.odds + evidence.reshape(prior.odds.shape))
    return evidence + entropy.maximise(bands.arrange(exact, system.moments), prior, proceed)
