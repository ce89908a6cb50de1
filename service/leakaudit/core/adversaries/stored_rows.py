"""Looking people up among the training rows and values that a model's file holds as they are."""

import numpy as np

from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.evidence import Evidence
from leakaudit.core.matches import Matches
from leakaudit.core.results import Scores, Skipped

HARMLESS = 0.02
"""Cuts, or unmatched entries, for each candidate: too few to break the default policy."""
WAY_OUT = 'Save the model without {}, or use release "scores" if the file is not handed out.'


def score(evidence: Evidence) -> Scores | Skipped:
    matches = evidence.model.stored_rows(evidence.pool.rows)
    if isinstance(matches, Skipped):
        return matches
    harmless = HARMLESS * evidence.candidate_count
    # Any minimum or threshold is somebody's value, so a few are no reason to hold a model back.
    values = matches.evidence + matches.cuts * (matches.cuts.clip(max=1).sum() > harmless)
    values += matches.copies
    doubt = None
    if _copies_members(evidence, matches):
        doubt = f"The file holds copies of training rows in {matches.copies_in}. "
        doubt += WAY_OUT.format(matches.copies_in)
    elif matches.unmatched > harmless:
        doubt = (
            f"The file keeps about {matches.unmatched:,} rows or values that cannot be matched "
            f"with the audited rows, and may be about people: {matches.unmatched_in}. "
        ) + WAY_OUT.format(matches.unmatched_in)
    if not matches.whole_rows and np.ptp(values) == 0:
        nothing = "The model keeps no training rows, nor values that set any audited row apart."
        return Skipped(doubt or nothing, blocks_pass=bool(doubt))
    details: dict[str, float | str] = {"rows_matched": int((values > 0).sum())}
    if not matches.final_model:
        details["examined"] = "preprocessing"
    if keeper := matches.copies_in or matches.most_in:
        details["keeper"] = keeper
    return Scores(values, details=details, weakened=doubt)


def _copies_members(evidence: Evidence, matches: Matches) -> bool:
    """One is too many, though no rate would show it. Membership decides this, and no score."""
    return bool(evidence.cross_fit(lambda known, members, _: members & matches.copies[known]).any())


ADVERSARY = MembershipAdversary(
    name="stored_rows",
    summary="Looks each person up among the training records that the model's file contains, as "
    "nearest-neighbour and kernel models do, and among its categories, words and bin edges.",
    assumes="Has the model's file and a person's record. The file also shows the stored records "
    "of people they know nothing about.",
    source="leakaudit",
    access="file",
    needs=frozenset(),
    score=score,
)
