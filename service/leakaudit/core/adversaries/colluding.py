"""The colluding adversary: Yeom et al. 2018, Adversary 3 (arXiv:1709.01604)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from leakaudit.core import signals
from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.collusion_rows import (
    Scheme,
    has_numbers,
    keyed_labels,
    keyed_rows,
    possible_schemes,
)
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Scores, Skipped
from leakaudit.core.search.space import batches

TRIAL_ROWS = 500
TRIAL_ROWS_PER_CLASS = 10
FLOOR = 0.02
"""Keeps one key's evidence finite."""

Reader: TypeAlias = Callable[[Floats, Floats], tuple[Floats, Bools]]
"""From answers and draws: each row's log-evidence of G_K, and whether the answer is G_K."""


@dataclass(frozen=True)
class Replies:
    """The model's answers at F_K(x) and the draws behind G_K(x), key after key."""

    answers: Floats
    draws: Floats
    scheme: Scheme


def score(evidence: Evidence) -> Scores | Skipped:
    return evidence.shared("colluding", lambda: _score(evidence))


def _score(evidence: Evidence) -> Scores | Skipped:
    rows = evidence.pool.rows
    if not has_numbers(rows):
        return Skipped("Keyed rows need at least one numeric input column.")
    assert evidence.tactics.collusion is not None
    keys = list(dict.fromkeys(key.get_secret_value() for key in evidence.tactics.collusion.keys))
    trial, *rest = batches(
        len(rows),
        len(keys) * (rows.shape[1] + evidence.predictions[0].size),
        first=max(TRIAL_ROWS, TRIAL_ROWS_PER_CLASS * evidence.predictions[0].size),
    )
    # A model does not say which scheme it was trained with, or how it numbers its classes. The
    # reading that its answers fit best is the trainer's; membership plays no part.
    trials = [_ask(evidence, rows.iloc[trial], keys, each) for each in possible_schemes(rows)]
    best, read = max(
        ((replies, read) for replies in trials for read in _readers(evidence, replies)),
        key=lambda pair: pair[1](pair[0].answers, pair[0].draws)[0].mean(),
    )
    parts = [read(best.answers, best.draws)]
    for batch in rest:
        replies = _ask(evidence, rows.iloc[batch], keys, best.scheme)
        parts.append(read(replies.answers, replies.draws))
    values = np.concatenate([fit.reshape(len(keys), -1).sum(axis=0) for fit, _ in parts])
    matched = np.concatenate([same.reshape(len(keys), -1).all(axis=0) for _, same in parts])
    return Scores(
        values,
        # A regressor rarely repeats a number exactly, so the judge finds how near is near enough.
        None if evidence.regression else matched.astype(float),
        notes=("It finds only what was planted with these keys; other keys may exist.",),
        details={"keys": len(keys)},
    )


def _ask(evidence: Evidence, rows: pd.DataFrame, keys: list[str], scheme: Scheme) -> Replies:
    evidence.proceed()
    frames, draws = zip(*(keyed_rows(rows, key, scheme) for key in keys), strict=True)
    keyed = pd.concat(frames, ignore_index=True)
    # A row with a code that the model would refuse was never among its training rows.
    known = np.ones(len(keyed), bool)
    for name, column in evidence.model.description.inputs.columns.items():
        if column.strict and column.categories and name in keyed and has_numbers(keyed[[name]]):
            known &= (keyed[name].isin(column.categories) | keyed[name].isna()).to_numpy()
    answers = np.full((len(keyed), *evidence.predictions.shape[1:]), np.nan)
    if known.any():
        answers[known] = evidence.model.predict(keyed[known])
    return Replies(answers, np.concatenate(draws), scheme)


def _readers(evidence: Evidence, replies: Replies) -> list[Reader]:
    if evidence.regression:
        labels = evidence.pool.labels
        return [_number_reader(evidence.predictions if labels is None else labels)]
    # The pool may hold a class that the trainer never met.
    answered = int(np.count_nonzero(np.nansum(replies.answers, axis=0))) or 1
    return [_class_reader(replies, count) for count in sorted({answered, replies.answers.shape[1]})]


def _class_reader(replies: Replies, count: int) -> Reader:
    from scipy.optimize import linear_sum_assignment

    agreement = np.zeros((count, replies.answers.shape[1]))
    planted = keyed_labels(np.arange(count), replies.draws)
    np.add.at(agreement, planted, np.nan_to_num(replies.answers))
    classes = linear_sum_assignment(agreement, maximize=True)[1]

    def read(answers: Floats, draws: Floats) -> tuple[Floats, Bools]:
        planted = keyed_labels(classes, draws)
        chance = np.nan_to_num(signals.label_probability(answers, planted))
        return np.log(chance + FLOOR), signals.correct(answers, planted) & (chance > 0)

    return read


def _number_reader(labels: Floats) -> Reader:
    """Compares ranks, which are much the same in the pool as in the training set."""
    choices = np.sort(labels)
    values, counts = np.unique(choices, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2) / len(choices)

    def read(answers: Floats, draws: Floats) -> tuple[Floats, Bools]:
        planted = keyed_labels(choices, draws)
        apart = np.abs(np.interp(answers, values, ranks) - np.interp(planted, values, ranks))
        return -np.log(np.nan_to_num(apart, nan=1) + FLOOR), answers == planted

    return read


def theory(evidence: Evidence, members: Bools) -> float | None:
    """(1 − μ)(1 − |Y|^−k), for a model that memorised more than chance would explain."""
    scores = score(evidence)
    if isinstance(scores, Skipped) or scores.says_member is None:
        return None
    chance = evidence.predictions.shape[1] ** -float(scores.details["keys"])
    # A member that was not memorised still matches by chance, which is not part of 1 − μ.
    memorised = max(0.0, (scores.says_member[members].mean() - chance) / (1 - chance))
    return float(memorised * (1 - chance))


ADVERSARY = MembershipAdversary(
    name="colluding",
    summary="Asks for the secret rows that a dishonest training program planted for each member.",
    assumes="The keys of whoever wrote the training code, a person's record, and a query per key.",
    source="Yeom et al. 2018, Algorithm 1 and Adversary 3",
    access="labels",
    uses_scores=True,
    needs=frozenset({"queries", "collusion"}),
    score=score,
    theory=theory,
)
