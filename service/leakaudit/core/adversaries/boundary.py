"""Labels only: how well the right answer survives perturbations.

After Choquette-Choo et al. 2021 (arXiv:2007.14321), who take a sturdier answer to mean a member.
Easy non-members are sturdy too, though. The rows that give themselves away are islands, right
close by and wrong further out, so this learns from several distances which pattern marks a member.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from leakaudit.core import signals
from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Bools, Floats, Ints
from leakaudit.core.evidence import Evidence
from leakaudit.core.learning.nested import fitted_scores
from leakaudit.core.results import Scores, Skipped
from leakaudit.core.search.space import batches, space_of

NOISES = (0.15, 0.4, 1.0)
"""In each column's standard deviations."""
SWAPS = (0.15, 0.4)
"""Shares of a row's cells that come from another row, which moves text as well as numbers."""
FIRST_TRIES, MORE_TRIES = 3, 10
FRAGILE_BELOW = 0.9
MAX_TRAINING_ROWS = 100_000


def score(evidence: Evidence) -> Scores | Skipped:
    if evidence.regression:
        return Skipped("A regressor has no boundary between classes.")
    right = signals.correct(evidence.predictions, evidence.labels)
    if not right.any():
        return Skipped("The model is right about no row.")
    rng, asked = evidence.rng("boundary"), np.flatnonzero(right)
    survival = _survival(evidence, asked, FIRST_TRIES, rng)
    # More queries would say little about a row whose answer hardly ever changes.
    fragile = survival.mean(axis=1) < FRAGILE_BELOW
    if fragile.any():
        more = _survival(evidence, asked[fragile], MORE_TRIES, rng)
        survival[fragile] = np.average([survival[fragile], more], 0, [FIRST_TRIES, MORE_TRIES])
    queries = survival.shape[1] * (FIRST_TRIES * len(asked) + MORE_TRIES * fragile.sum())

    class_shares = np.bincount(evidence.labels)[evidence.labels[asked]] / len(right)
    features = _features(np.column_stack([survival, class_shares]), right)
    scores = fitted_scores(
        evidence,
        lambda known, members, judged: _log_odds(features[known], members, features[judged]),
    )
    return replace(scores, details={"queries_per_row": round(float(queries / len(right)), 1)})


def _survival(evidence: Evidence, which: Ints, tries: int, rng: np.random.Generator) -> Floats:
    """(rows, perturbations): the share of tries after which the answer is still right."""
    pool, space = evidence.pool, space_of(evidence)
    noises = NOISES if space.names else ()
    kinds = len(noises) + len(SWAPS)
    shares = []
    for batch in batches(
        len(which), kinds * tries * (pool.rows.shape[1] + len(pool.classes or ()))
    ):
        evidence.proceed()
        places = np.repeat(which[batch], tries)
        rows = pool.rows.iloc[places].reset_index(drop=True)
        numbers = space.numbers(rows)
        changed = [space.place(rows, space.jitter(numbers, noise, rng)) for noise in noises]
        changed += [_swap(pool.rows, places, share, rng) for share in SWAPS]
        answers = evidence.model.predict(pd.concat(changed, ignore_index=True))
        still_right = signals.correct(answers, np.tile(evidence.labels[places], kinds))
        shares.append(still_right.reshape(kinds, -1, tries).mean(axis=2).T)
    return np.concatenate(shares)


def _swap(rows: pd.DataFrame, places: Ints, share: float, rng: np.random.Generator) -> pd.DataFrame:
    donors = rng.integers(len(rows), size=len(places))
    return pd.DataFrame(
        {
            name: column.take(np.where(rng.random(len(places)) < share, donors, places)).array
            for name, column in rows.items()
        }
    )


def _features(measures: Floats, right: Bools) -> Floats:
    """Whether each row is right and, if so, its standardised measures and their products."""
    measures = (measures - measures.mean(axis=0)) / np.maximum(measures.std(axis=0), 1e-6)
    first, second = np.triu_indices(measures.shape[1])
    features = np.zeros((len(right), 1 + measures.shape[1] + len(first)), np.float32)
    # Being right is scaled up, so that the penalty on weights leaves it alone.
    features[right] = np.column_stack(
        [np.full(len(measures), 10), measures, measures[:, first] * measures[:, second] / 2]
    )
    return features


def _log_odds(features: Floats, members: Bools, others: Floats) -> Floats:
    from sklearn.linear_model import LogisticRegression

    features, members = features[:MAX_TRAINING_ROWS], members[:MAX_TRAINING_ROWS]
    if members.all() or not members.any():
        return np.zeros(len(others))
    fit = LogisticRegression(C=0.02, solver="newton-cholesky").fit(features.astype(float), members)
    return np.asarray(fit.decision_function(others))


ADVERSARY = MembershipAdversary(
    name="boundary",
    summary="Changes a person's record at random, a little and a lot, and watches how often the "
    "model's answer stays right.",
    assumes="Holds a person's full record and others like it, some known to be training rows, and "
    "can ask for a label up to 65 times for each person.",
    source="Choquette-Choo et al. 2021",
    access="labels",
    needs=frozenset({"label", "queries", "hard"}),
    score=score,
)
