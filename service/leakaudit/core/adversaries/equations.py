"""Solving the sums that a model's file stores for the rows that went into them."""

import numpy as np

from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.equations import Equations
from leakaudit.core.equations.solve import implausible, solve
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores, Skipped

MIN_COVER = 0.9
"""The share of the training set that the candidates must be for a pass."""


def score(evidence: Evidence) -> Scores | Skipped:
    equations = evidence.model.equations(evidence.pool.rows, evidence.labels)
    if isinstance(equations, Skipped):
        return equations
    (ratios,) = solve(
        equations,
        np.ones((1, len(evidence.pool))),
        evidence.candidate_count,
        evidence.training_size,
        evidence.proceed,
    )
    return Scores(
        # Far out, ratios only order rows, and would swamp any score they are combined with.
        np.arcsinh(ratios),
        notes=equations.notes,
        details={"equations": len(equations)},
        weakened=equations.weakened
        or _uncovered(evidence, equations)
        or _misread(evidence, equations),
    )


def _uncovered(evidence: Evidence, equations: Equations) -> str | None:
    """Some files state a total weight, which is no training size but may still be too large."""
    weight = max(system.fitted / system.share for system in equations.systems)
    known = evidence.training_size or evidence.model.description.resampled
    if known or evidence.candidate_count >= MIN_COVER * weight:
        return None
    return (
        f"The model's sums run over about {weight:,.0f} rows, but there are only "
        f"{evidence.candidate_count:,} candidates. Give the whole training set as candidates, or, "
        "if its rows were weighted, state training_size."
    )


def _misread(evidence: Evidence, equations: Equations) -> str | None:
    size = evidence.training_size or evidence.candidate_count
    if evidence.model.description.resampled or not implausible(equations, len(evidence.pool), size):
        return None
    return (
        "The sums in the model's file are far from what rows like these add up to. Either it was "
        "trained on other rows, or its library stores them in a way that leakaudit does not know."
    )


ADVERSARY = MembershipAdversary(
    name="equations",
    summary="Reads the counts and totals that the model's file keeps about its training data, and "
    "works out which people add up to them.",
    assumes="Has the model's file, and a list of complete records that holds much of the training "
    "set. The less of it the list holds, the less this finds.",
    source="leakaudit",
    access="file",
    score=score,
)
