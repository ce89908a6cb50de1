"""`equations`, with each person entered once for every value that the attribute might have."""

import numpy as np

from leakaudit.core import baseline
from leakaudit.core.adversary import AttributeAdversary
from leakaudit.core.attribute import Attribute
from leakaudit.core.equations.solve import solve
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Guesses, Skipped

NEGLIGIBLE = 0.001
"""The share of people whose value may be too unlikely to be tried."""
MOST_ROWS = 1_000_000
"""People times values. Beyond it only each person's likeliest values are tried, two at least."""


def guess(evidence: Evidence, attribute: Attribute) -> Guesses | Skipped:
    people = len(evidence.pool)
    imputed = baseline.imputed(evidence, attribute).T
    ranked = np.argsort(-imputed, axis=0, kind="stable")
    # The chance that a person's value is among their first, first two, … likeliest.
    reached = np.cumsum(np.take_along_axis(imputed, ranked, axis=0).mean(axis=1))
    wanted = int(np.searchsorted(reached, 1 - NEGLIGIBLE)) + 1
    count = min(wanted, max(MOST_ROWS // people, 2))
    tried = ranked[:count]
    chances = np.take_along_axis(imputed, tried, axis=0)

    rows = evidence.pool.rows.iloc[np.tile(np.arange(people), count)].reset_index(drop=True)
    for name, column in attribute.values.items():
        rows[name] = column.array.take(tried.ravel())
    equations = evidence.model.equations(rows, np.tile(evidence.labels, count))
    if isinstance(equations, Skipped):
        return equations
    ratios = solve(
        equations, chances, evidence.candidate_count, evidence.training_size, evidence.proceed
    )
    # A person who was not trained on keeps the imputer's odds.
    odds = np.log(evidence.candidate_count / (people - evidence.candidate_count))
    best = (np.log(chances) + np.logaddexp(0, odds + ratios)).argmax(axis=0)
    shortened = f"Only each person's {count} likeliest values were tried. Audit fewer rows."
    return Guesses(
        tried[best, np.arange(people)],
        equations.notes,
        equations.weakened or (shortened if count < wanted else None),
    )


ADVERSARY = AttributeAdversary(
    name="attribute_equations",
    summary="Works out which values of the sensitive column make people add up to the counts and "
    "totals that the model's file keeps.",
    assumes="Has the model's file, the rest of the record of much of the training set, and "
    "complete records of similar people.",
    source="leakaudit",
    access="file",
    needs=frozenset({"label", "sensitive"}),
    guess=guess,
)
