"""A pass must be earned: faults in the inputs that keep good figures from meaning anything."""

from collections.abc import Iterator

import numpy as np

from leakaudit.core import references
from leakaudit.core.evidence import Evidence
from leakaudit.core.judge import sanity
from leakaudit.core.judge.column_order import telling_order
from leakaudit.core.results import Notice
from leakaudit.engine import wording
from leakaudit.engine.case import Case
from leakaudit.engine.control import Control

MIN_COVER = 0.9
SHARED_ROWS_TAIL = 0.01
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
    if case.pool.labels is None:
        message = (
            "With no label most adversaries cannot run, which may understate the leak. "
            "Put the label in both tables and name it in `label`."
        )
        found.append(Notice("no_labels", message))
    return found


def _shift(case: Case, control: Control) -> Iterator[Notice]:
    if control.blind.shifted:
        columns = control.blind.columns
        where = f"They differ in {wording.quoted(columns)}."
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
            "being fed as in training. Check the label, the column order and any preprocessing.",
        )


def column_order(case: Case, evidence: Evidence) -> Iterator[Notice]:
    """It takes many queries, so it is asked only of a file that would otherwise pass."""
    unnamed = case.tables.by_position and case.given == "file"
    if unnamed and (order := telling_order(evidence, case.truth)):
        yield Notice(
            "column_order",
            f"The model names no columns, and recognises the candidates {order}, so the tables "
            "are in another order than in training. Set `features` to the training order.",
        )


def doubts(case: Case, evidence: Evidence) -> Iterator[Notice]:
    """What a model that was rightly never trained on the candidates would show too."""
    known = case.options.membership == "known"
    own_recipe = evidence.references is not None and evidence.references.recipe == "exact"
    if known and own_recipe and references.looks_untrained(evidence, case.truth.members):
        yield Notice(
            "looks_untrained",
            "This kind of model fits its training rows much better than others, and this one shows "
            "none of that for the candidates. Check that they are its training rows, with the "
            "columns in the order and form of training.",
        )


def _training_set(case: Case, evidence: Evidence) -> Iterator[Notice]:
    candidates, pool = len(case.truth.candidates), len(case.pool)
    stated = case.description.training_size
    sizes = [size for size in (case.training_size, stated) if size]
    if pool in sizes or (
        case.training_size
        and case.training_size > candidates / MIN_COVER
        and MIN_COVER * pool <= case.training_size <= pool
    ):
        yield Notice(
            "refitted_on_holdout",
            f"The model was fitted on {pool if pool in sizes else sizes[0]:,} rows, and the two "
            f"tables together hold {pool:,}, so it seems to have seen the holdout too. "
            + REFIT_ADVICE,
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


def size_warnings(case: Case) -> Iterator[Notice]:
    stated, claimed = case.description.training_size, case.options.training_size
    candidates = len(case.truth.candidates)
    if stated and claimed and stated > claimed and not case.description.resampled:
        yield Notice(
            "more_rows_than_stated",
            f"The model's file shows that it was fitted on {stated:,} rows, but the stated "
            f"training size is {claimed:,}. Find out where the others came from: a colluding "
            "trainer adds rows of its own.",
        )
    size = case.training_size
    if size and size < MIN_COVER * candidates and case.options.membership == "known":
        yield Notice(
            "more_candidates_than_trained",
            f"The model was fitted on {size:,} rows, fewer than the {candidates:,} candidates. "
            "Candidates that it never saw dilute every figure.",
        )


def assumptions(case: Case) -> list[str]:
    found = ["The holdout comes from the same population as the candidates, and was never used."]
    if case.training_size is None and case.options.membership == "known":
        found.append(
            "The candidates are the whole training set. Its size is not known, so this could not "
            "be checked; set `training_size` to check it."
        )
    if case.tables.by_position and not case.options.predictions:
        found.append(
            "The model takes the columns in the candidates' order. If not, set `features`."
        )
    if case.options.group is None:
        found.append("Each row is about a different person. If not, set `group`.")
    if case.release != "file":
        found.append(f"Only the model's {case.release} are handed out, never its file.")
    found.append("The model and its training code are honest. A colluding one can hide a leak.")
    return found
