"""Choosing and training a stand-in for a recipe that is unknown."""

from dataclasses import dataclass

import numpy as np

from leakaudit.core import signals
from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.learning.columns import indicators, standardized
from leakaudit.core.references import halves
from leakaudit.core.references.families import FAMILIES, Family, Lesson

TRIAL_ROWS = 20_000
FINALISTS = 2


@dataclass(frozen=True)
class Choice:
    family: Family
    passed_over: str | None
    """A closer family that the pool is too large for."""


def choose(evidence: Evidence) -> Choice:
    """The family whose answers, after one trial fit, are most like the audited model's."""
    return evidence.shared("surrogate", lambda: _hold_trials(evidence))


def retrain(evidence: Evidence, block: slice, inside: Bools, seed: int) -> Floats:
    """As `Model.retrain` on a block of the pool, with the chosen family for a recipe."""
    return _fit_predict(choose(evidence).family, evidence, block, inside, seed)


def _hold_trials(evidence: Evidence) -> Choice:
    size = halves.blocks(evidence)[0].stop
    block = slice(0, min(size, TRIAL_ROWS))
    inside = halves.draw_half(evidence.pool, block, evidence.rng("surrogate"))
    audited = _profile(evidence, block, evidence.predictions[block])

    def unlikeness(family: Family) -> float:
        trial = _profile(evidence, block, _fit_predict(family, evidence, block, inside, 0))
        # Row by row, a family that overfits too little wins by hedging; the distributions tell.
        return float(np.mean(np.abs(audited - trial) + np.abs(np.sort(audited) - np.sort(trial))))

    classes = len(evidence.pool.classes or ())
    tried = {family: unlikeness(family) for family in FAMILIES if classes <= family.max_classes}
    for finalist in sorted(tried, key=tried.__getitem__)[:FINALISTS]:
        tried |= {kin: unlikeness(kin) for kin in finalist.relatives if kin not in tried}
    ranking = sorted(tried, key=tried.__getitem__)
    family = next(family for family in ranking if size <= family.max_rows)
    return Choice(family, None if family is ranking[0] else ranking[0].name)


def _profile(evidence: Evidence, block: slice, predictions: Floats) -> Floats:
    """How well each row is fitted, on a bounded scale and as the release would show it."""
    labels = evidence.labels[block]
    if evidence.regression:
        return np.asarray(np.tanh(4 * (predictions - labels) / (labels.std() or 1)))
    if evidence.hard:
        return signals.correct(predictions, labels).astype(float)
    return signals.label_probability(predictions, labels)


def _fit_predict(
    family: Family, evidence: Evidence, block: slice, inside: Bools, seed: int
) -> Floats:
    rows, labels = standardized(evidence)[block], evidence.labels[block]
    if family.wants_indicators:
        rows = np.column_stack([rows, indicators(evidence, block)])
    total, fits = np.zeros(evidence.predictions[block].shape), 0
    if evidence.regression:
        centre, scale = labels[inside].mean(), labels[inside].std() or 1
        labels = (labels - centre) / scale
    elif np.ptp(labels[inside]) == 0:
        total[:, labels[inside][0]] = 1
        return total
    lesson = Lesson(rows[inside], labels[inside], evidence.regression, seed, evidence.proceed)
    for estimator in family.fit(lesson):
        evidence.proceed()
        fits += 1
        if evidence.regression:
            total += centre + scale * estimator.predict(rows)
        else:
            total[:, estimator.classes_] += estimator.predict_proba(rows)
    return total / fits
