"""Which rows each reference trains on."""

from itertools import pairwise

import numpy as np

from leakaudit.core.arrays import Bools, Ints
from leakaudit.core.evidence import Evidence
from leakaudit.core.pool import Pool

MAX_BLOCKS = 8


def blocks(evidence: Evidence) -> list[slice]:
    """Runs of the pool about twice the size of the training set, which share no person.

    A reference is one fit for each block. So where the holdout is large, every fit is still the
    size of the audited one, and every row is still inside half of the references.
    """
    pool, training_size = evidence.pool, evidence.training_size or evidence.candidate_count
    count = int(np.clip(round(len(pool) / (2 * training_size)), 1, MAX_BLOCKS))
    starts = np.arange(count) * len(pool) // count
    if pool.people is not None:
        starts = np.unique(np.searchsorted(pool.people, pool.people[starts]))
    return [slice(start, end) for start, end in pairwise([*starts.tolist(), len(pool)])]


def draw_half(pool: Pool, block: slice, rng: np.random.Generator) -> Bools:
    """A random half of the block's people, with half of each class."""
    size = block.stop - block.start
    people = np.arange(size) if pool.people is None else pool.people[block]
    people = people - people[0]
    strata = _strata(pool, block, people)
    shuffled = rng.permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    chosen = np.zeros(len(strata), bool)
    chosen[order[rng.integers(2) :: 2]] = True
    return np.asarray(chosen[people])


def _strata(pool: Pool, block: slice, people: Ints) -> Ints:
    """Each person's rarest class, which is the one that a careless half would miss."""
    strata = np.zeros(people[-1] + 1, np.int64)
    if pool.classes is not None and pool.labels is not None:
        labels = pool.labels[block]
        rarity = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
        np.maximum.at(strata, people, rarity[labels])
    return strata
