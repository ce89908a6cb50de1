"""Looks for the input within a radius of each row at which the model does worst.

It first goes where a linear model would do worst, which for a linear model is the end of it. For
any other it then changes a few columns at a time and keeps what hurts, after Andriushchenko et
al. 2020 (arXiv:1912.00049). Rows are searched in batches, and leave once the model gets them wrong.
"""

import numpy as np

from leakaudit.core import signals
from leakaudit.core.arrays import Array, Floats, Ints
from leakaudit.core.evidence import Evidence
from leakaudit.core.search.ball import Ball
from leakaudit.core.search.space import batches, space_of
from leakaudit.core.tactics import Robustness

STEPS = 96
RIVALS = 32
"""How many wrong classes to aim at, the likeliest first, when the slopes are only estimates."""


def worst_answers(
    evidence: Evidence, limit: Robustness, slopes: Floats, *, exact: bool
) -> tuple[Floats, int]:
    """The worst answer found for each row of the pool, and the number of queries made."""
    rng = evidence.rng("search")
    answers, queries = [], 0
    width = evidence.pool.rows.shape[1] + evidence.predictions[0].size
    for batch in batches(len(evidence.pool), width):
        search = _Search(evidence, batch, limit)
        search.follow(slopes * search.ball.unit, exact=exact)
        if not exact:
            search.wander(rng)
        answers.append(search.answers)
        queries += search.queries
    return np.concatenate(answers), queries


class _Search:
    def __init__(self, evidence: Evidence, batch: slice, limit: Robustness) -> None:
        space = space_of(evidence)
        self.evidence = evidence
        self.rows, self.labels = evidence.pool.rows.iloc[batch], evidence.labels[batch]
        self.ball = Ball(space, limit, space.numbers(self.rows))
        self.answers = evidence.predictions[batch].copy()
        self.points = self.ball.centres.copy()
        self.queries = 0

    def follow(self, slopes: Floats, *, exact: bool) -> None:
        """Try the worst point of a linear model for each wrong class, or on each side."""
        if self.evidence.regression:
            for sign in (1, -1):
                which = self._open()
                aims = np.tile(sign * slopes, (len(which), 1))
                self._try(which, self.ball.furthest(which, aims, precise=exact))
            return
        chances = self.answers.copy()
        if self.evidence.hard:  # no chances to rank by, so estimate each rival's
            offsets = (self.ball.centres - self.ball.space.mean) / self.ball.unit
            chances = np.nan_to_num(offsets) @ slopes.T
        np.put_along_axis(chances, self.labels[:, None], -np.inf, axis=1)
        ranked = np.argsort(-chances, axis=1, kind="stable")[:, :-1]
        for rivals in ranked.T[: None if exact else RIVALS]:
            which = self._open()
            aims = slopes[rivals[which]] - slopes[self.labels[which]]
            self._try(which, self.ball.furthest(which, aims, precise=exact))

    def wander(self, rng: np.random.Generator) -> None:
        columns = self.points.shape[1]
        for share in np.geomspace(0.4, max(0.02, 0.5 / columns), STEPS):
            which = self._open()
            size = (len(which), columns)
            changed = rng.random(size) < share
            changed[np.arange(len(which)), rng.integers(columns, size=len(which))] = True
            moves = np.nan_to_num(self.points[which] - self.ball.centres[which])
            moves /= self.ball.unit * self.ball.limit.radius
            if self.ball.square:
                # Mostly the opposite corner; trees can also be worst somewhere in between.
                anywhere = (moves == 0) | (rng.random((len(which), 1)) < 0.25)
                fresh = np.where(anywhere, rng.uniform(-2, 2, size), -np.sign(moves))
            else:
                spread = rng.uniform(0.2, 1, (len(which), 1)) / np.sqrt(changed.sum(1))[:, None]
                fresh = moves + spread * rng.standard_normal(size)
            self._try(which, self.ball.along(which, np.where(changed, fresh, moves)))

    def _open(self) -> Ints:
        """The rows that could still get worse."""
        if self.evidence.regression:
            return np.arange(len(self.rows))
        return np.flatnonzero(signals.correct(self.answers, self.labels))

    def _try(self, which: Ints, points: Floats) -> None:
        self.evidence.proceed()
        new = (np.abs(points - self.points[which]) > 0).any(axis=1)
        which, points = which[new], points[new]
        if len(which) == 0:
            return
        answers = self.evidence.model.predict(self.ball.space.place(self.rows.iloc[which], points))
        self.queries += len(which)
        labels = self.labels[which]
        # Moving on a tie lets the search cross the flat parts of trees and of labels.
        kept = _harm(answers, labels) >= _harm(self.answers[which], labels)
        self.answers[which[kept]], self.points[which[kept]] = answers[kept], points[kept]


def _harm(answers: Floats, labels: Array) -> Floats:
    """Squared error, or the log-odds of the likeliest wrong class against the right one."""
    if answers.ndim == 1:
        return signals.loss(answers, labels)
    logs = np.log(np.maximum(answers, signals.TINY))
    rival = logs.max(axis=1, where=np.arange(logs.shape[1]) != labels[:, None], initial=-np.inf)
    return np.asarray(rival - signals.label_probability(logs, labels))
