"""Yeom et al. 2020, Adversary 8: `bounded_loss` at the worst input within a radius."""

from dataclasses import replace

from leakaudit.core.adversaries import bounded_loss
from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores, Skipped
from leakaudit.core.search.slopes import estimate_slopes
from leakaudit.core.search.space import space_of
from leakaudit.core.search.worst import worst_answers


def score(evidence: Evidence) -> Scores | Skipped:
    return evidence.shared("robust", lambda: _score(evidence))


def _score(evidence: Evidence) -> Scores | Skipped:
    limit = evidence.tactics.robustness
    assert limit is not None
    if limit.radius == 0:
        return _scores(evidence, evidence.predictions, "exact", "At radius 0 no row moves.")
    space = space_of(evidence)
    if not space.names:
        return Skipped("None of the model's input columns is a number that can be moved.")

    slopes = evidence.model.slopes(evidence.pool.rows.iloc[space.witnesses], space.names)
    # Sharing an L2 radius among columns that move in steps is a knapsack problem.
    stepped = limit.norm == "l2" and bool(space.codes or space.whole.any())
    exact = not isinstance(slopes, Skipped) and not stepped
    if isinstance(slopes, Skipped):
        slopes = estimate_slopes(evidence, limit)
    worst, queries = worst_answers(evidence, limit, slopes, exact=exact)
    if queries == 0:
        note = "No row could move within the radius: raise it, or set units to standardized."
    elif exact:
        note = "The model is linear, so the worst inputs are exact."
    else:
        note = (
            f"The worst inputs came from a search of {queries / len(worst):.0f} queries a row on "
            "average. A search can miss, so the model may be less robust than this shows."
        )
    return _scores(evidence, worst, "exact" if exact else "search", note)


def _scores(evidence: Evidence, worst: Floats, method: str, note: str) -> Scores:
    scores = bounded_loss.score_answers(worst, evidence.labels, evidence.tactics.loss_bound)
    return replace(scores, notes=(note,), details={**scores.details, "method": method})


def theory(evidence: Evidence, members: Bools) -> float | None:
    """Robust accuracy on members less robust accuracy on the holdout."""
    scores = score(evidence)
    if isinstance(scores, Skipped):
        return None
    return float(scores.values[members].mean() - scores.values[~members].mean())


ADVERSARY = MembershipAdversary(
    name="robust",
    summary="Guesses that a person was in the training set when the model stays right about them "
    "however their numbers are nudged.",
    assumes="Holds a person's full record, knows how large a nudge the model was trained to "
    "withstand, and can query it about a hundred times for each person, unless it is linear.",
    source="Yeom et al. 2020, Adversary 8",
    access="labels",
    uses_scores=True,
    needs=frozenset({"label", "queries", "robustness"}),
    score=score,
    theory=theory,
)
