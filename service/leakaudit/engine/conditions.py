"""A pass must be earned: faults in the inputs that keep good figures from meaning anything."""

import math
from collections.abc import Iterator

import numpy as np

from leakaudit.core import references, wording
from leakaudit.core.adversaries.equations import MIN_COVER
from leakaudit.core.evidence import Evidence
from leakaudit.core.judge import feeding, sanity
from leakaudit.core.results import Notice
from leakaudit.engine.case import Case
from leakaudit.engine.control import Control

WEIGHT_SLACK = 0.01
SHARED_ROWS_TAIL = 0.01
FEEDING_ADVICE = (
    "Give the columns in the order of training, and do to them and to the label whatever was done "
    "outside the model, such as scaling or taking logarithms."
)
REFIT_ADVICE = "Audit it against rows that it never saw, or audit the model from before the refit."


def input_obstacles(case: Case, evidence: Evidence, control: Control) -> list[Notice]:
    found = [
        *_shift(case, control),
        *case.tables.obstacles,
        *_overlap(case),
        *_fit(case, evidence),
        *_training_set(case, evidence),
    ]
    if case.options.membership == "unknown":
        message = (
            "It is not known which candidates the model was trained on, so the averages understate "
            "any leak. For a release review, give the training set as the candidates."
        )
        found.insert(0, Notice("membership_unknown", message))
    return found


def _shift(case: Case, control: Control) -> Iterator[Notice]:
    if control.blind.shifted:
        columns = control.blind.columns
        where = f"They differ in {wording.quoted(columns, most=8)}."
        if not columns:
            where = "No input column differs alone, so look at the label."
        people = "" if case.options.group else ", or set `group` if people have several rows"
        yield Notice(
            "distribution_shift",
            "The candidates and the holdout come from different populations: with no model at all "
            f"they can be told apart, at an advantage of "
            f"{wording.percent(control.blind.figures.advantage.value)}. {where} Use a holdout that "
            f"was split at random from the same data as the training set{people}.",
        )


def _overlap(case: Case) -> Iterator[Notice]:
    count, chance = sanity.shared_rows(case.tables.contents, case.truth.members, case.options.seed)
    if chance <= SHARED_ROWS_TAIL:
        yield Notice(
            "shared_rows",
            f"{count:,} candidates also stand in the holdout, more than natural duplicates "
            "explain. Remove the training rows from the holdout.",
        )
    if people := sanity.shared_people(case.truth):
        yield Notice(
            "shared_people",
            f"{people:,} people have rows in both tables. Split the data by "
            f"'{case.options.group}', so that the holdout holds only people the model never saw.",
        )


def _fit(case: Case, evidence: Evidence) -> Iterator[Notice]:
    labels, sides = case.pool.labels, (case.truth.candidates, case.truth.holdout)
    if labels is None or case.scores is None:
        return
    if not any(sanity.beats_a_constant(case.scores[side], labels[side]) for side in sides):
        yield Notice(
            "no_better_than_constant",
            "The model predicts neither table better than a constant does, so it is probably not "
            f"being fed as in training. {FEEDING_ADVICE}",
        )
    elif _seems_misfed(case, evidence):
        yield Notice(
            "worse_than_its_recipe",
            "The model fits the candidates far less closely than its own recipe would, and also "
            "predicts the holdout worse, so it is probably not being fed as in training. "
            "If it is, as when it was trained on synthetic rows, set `inputs_confirmed`. "
            + FEEDING_ADVICE,
        )


def _seems_misfed(case: Case, evidence: Evidence) -> bool:
    trained, candidates = evidence.references, len(case.truth.candidates)
    return (
        trained is not None
        and not case.options.inputs_confirmed
        and trained.recipe in ("exact", "approximate")
        and (case.training_size or candidates) >= MIN_COVER * candidates  # or it knows less
        and references.looks_misfed(evidence, case.truth.members)
    )


def misfeeding(case: Case, evidence: Evidence) -> Iterator[Notice]:
    """It takes more queries, so it is asked only of a file that would otherwise pass."""
    if case.given != "file" or case.options.inputs_confirmed:
        return
    if case.tables.by_position and (order := feeding.telling_order(evidence, case.truth)):
        yield Notice(
            "column_order",
            "The model names no columns, and fits the candidates better with them in the order "
            f"{wording.quoted(order)}, so the tables are in another order than in training. Set "
            "`features` to the training order.",
        )
    if dates := feeding.telling_dates(evidence, case.truth):
        yield Notice(
            "dates_as_text",
            f"The model fits the candidates better with {wording.quoted(dates)} as dates, and the "
            "tables hold text. Give them as Parquet files or DataFrames, with the types of "
            "training.",
        )


def _training_set(case: Case, evidence: Evidence) -> Iterator[Notice]:
    candidates, pool = len(case.truth.candidates), len(case.pool)
    if (size := _size_of_both(case)) is not None:
        weights = "" if case.training_size else " If its rows were weighted, set `training_size`."
        yield Notice(
            "refitted_on_holdout",
            f"The model was fitted on {size:,} rows, and the two tables together hold {pool:,}, "
            f"so it seems to have seen the holdout too.{weights} {REFIT_ADVICE}",
        )
    elif (size := _oversize(case)) is not None:
        yield Notice(
            "partial_candidates",
            f"The model was fitted on {size:,} rows, and the {candidates:,} candidates are under "
            f"{MIN_COVER:.0%} of them; a sample hides much of a leak. Give the whole training set "
            "as the candidates.",
        )
    elif evidence.references and references.refitted_on_holdout(evidence, case.truth.members):
        yield Notice(
            "refitted_on_holdout",
            "The model fits the holdout as closely as reference models fit their own training "
            f"rows, so it seems to have seen the holdout too. {REFIT_ADVICE}",
        )


def _size_of_both(case: Case) -> int | None:
    """The training size, where it is about that of the two tables together."""
    candidates, pool = len(case.truth.candidates), len(case.pool)
    if pool in (case.training_size, case.description.training_size):
        return pool
    if size := case.training_size:
        is_both = MIN_COVER * pool <= size <= pool
    else:
        size = round(case.description.training_weight or 0)
        is_both = math.isclose(size, pool, rel_tol=WEIGHT_SLACK)
    return size if is_both and MIN_COVER * size > candidates else None


def _oversize(case: Case) -> int | None:
    """The training size, where it is more than the candidates account for."""
    candidates = case.truth.candidates
    size, explained = case.training_size, len(candidates)
    if size is None and case.pool.classes is not None and case.pool.labels is not None:
        # A resampling step can at most bring every class up to the largest.
        size = case.description.training_size
        explained = len(case.pool.classes) * int(np.bincount(case.pool.labels[candidates]).max())
    # A size that was worked back from a validation split can be a row too many.
    return size if size and explained < MIN_COVER * (size - 1) else None
