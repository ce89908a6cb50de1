"""Cross-fitted scores that a second cross-fitted stage can learn from."""

from collections.abc import Callable

import numpy as np

from leakaudit.core.arrays import Array, Bools
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores


def fitted_scores(evidence: Evidence, fit: Callable[[slice, Bools, slice], Array]) -> Scores:
    """`Evidence.cross_fit`, and the same again between the two halves of each fold.

    A fold's values were fitted on the other fold's membership, so weights learnt from them could
    not be judged on that other fold. Its rehearsal was fitted within the fold, and can.
    """
    people = evidence.pool.people

    def rehearse(known: slice, members: Bools, _: slice) -> Array:
        middle = (known.start + known.stop) // 2
        if people is not None:
            middle = int(np.searchsorted(people, people[middle]))
        if middle <= known.start:
            return np.zeros(len(members))
        first, second = slice(known.start, middle), slice(middle, known.stop)
        in_first, in_second = np.split(members, [middle - known.start])
        return np.concatenate([fit(second, in_second, first), fit(first, in_first, second)])

    # `cross_fit` answers for the second fold's knowledge first.
    rehearsal = np.roll(evidence.cross_fit(rehearse), evidence.pool.folds[0].stop)
    return Scores(evidence.cross_fit(fit), fitted=True, rehearsal=rehearsal)
