"""Looking people up among the training rows and values that a model's file holds as they are."""

import numpy as np

from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores, Skipped

BAND = 4096
PREPROCESSING, PARTIAL = 1, 2
UNMATCHED = (
    "{part} keeps training rows or values that the audited rows cannot be matched with. "
    'Remove it from the file, or use release "scores" if the file is not handed out.'
)


def pack(matches: Floats, *, preprocessing: bool, partial: bool) -> Floats:
    """`Model.stored_rows` is one array, so two flags travel as the multiple of BAND it lies near.

    `preprocessing`: the final model is not what was examined. `partial`: more is kept elsewhere.
    """
    flags = PREPROCESSING * preprocessing + PARTIAL * partial
    return np.asarray(matches.clip(-BAND / 4, BAND / 4) + BAND * flags)


def score(evidence: Evidence) -> Scores | Skipped:
    packed = evidence.model.stored_rows(evidence.pool.rows)
    if isinstance(packed, Skipped):
        return packed
    flags = int(np.rint(packed[0] / BAND))
    matches = packed - BAND * flags
    details: dict[str, float | str] = {"rows_matched": int((matches > 0).sum())}
    if flags & PREPROCESSING:
        details["examined"] = "preprocessing"
    weakened = UNMATCHED.format(part="Part of the model") if flags & PARTIAL else None
    return Scores(matches, details=details, weakened=weakened)


ADVERSARY = MembershipAdversary(
    name="stored_rows",
    summary="Looks each person up among the training records that the model's file contains, as "
    "nearest-neighbour and kernel models do, and among its categories, words and quantiles.",
    assumes="Has the model's file and a person's record. The file also shows the stored records "
    "of people they know nothing about.",
    source="leakaudit",
    access="file",
    needs=frozenset(),
    score=score,
)
