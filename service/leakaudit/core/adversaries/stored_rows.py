"""Looking people up among the training rows that a model's file holds as they are."""

from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores, Skipped


def score(evidence: Evidence) -> Scores | Skipped:
    chances = evidence.model.stored_rows(evidence.pool.rows)
    if isinstance(chances, Skipped):
        return chances
    return Scores(chances, details={"rows_matched": int((chances > 0).sum())})


ADVERSARY = MembershipAdversary(
    name="stored_rows",
    summary="Looks each person up among the training records that the model's file contains, as "
    "nearest-neighbour and kernel models do.",
    assumes="Has the model's file and a person's record. The file also shows the stored records "
    "of people they know nothing about.",
    source="leakaudit",
    access="file",
    needs=frozenset(),
    score=score,
)
