"""Stand-ins for a recipe that is unknown, and the choice among them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from leakaudit.core.arrays import Array, Bools, Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.references import halves
from leakaudit.core.references.results import measure_fit

TRIAL_ROWS = 20_000
TREES_AT_ONCE = 20
"""Forests grow in parts, so that large ones are never in memory whole."""


@dataclass(frozen=True)
class Family:
    name: str
    build: Callable[[bool, int], Any]
    """An estimator, given whether it is for regression, and a seed."""
    parts: int = 1
    """How many such estimators are averaged."""


def _forest(regression: bool, seed: int, *, kind: str = "RandomForest", **settings: Any) -> Any:
    from sklearn import ensemble

    forest = getattr(ensemble, kind + ("Regressor" if regression else "Classifier"))
    return forest(**{"n_estimators": TREES_AT_ONCE, **settings}, random_state=seed)


def _boosting(regression: bool, seed: int, **settings: Any) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    boosting = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier
    return boosting(early_stopping=False, random_state=seed, **settings)


def _linear(regression: bool, seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge

    return Ridge(random_state=seed) if regression else LogisticRegression()


FAMILIES = (
    Family("linear model", _linear),
    Family("shallow forest", partial(_forest, max_depth=8), parts=3),
    Family("gradient boosting", _boosting),
    Family("random forest", _forest, parts=5),
    Family("extra trees", partial(_forest, kind="ExtraTrees"), parts=3),
)


def retrain(evidence: Evidence, block: slice, inside: Bools, seed: int) -> Floats:
    """As `Model.retrain` on a block of the pool, with the chosen family for a recipe."""
    return _fit_predict(chosen(evidence), evidence, block, inside, seed)


def chosen(evidence: Evidence) -> Family:
    """The family whose answers, after one trial fit, are most like the audited model's."""

    def choose() -> Family:
        size = evidence.training_size or evidence.candidate_count
        block = slice(0, min(halves.blocks(evidence.pool, size)[0].stop, TRIAL_ROWS))
        inside = halves.draw_half(evidence.pool, block, evidence.rng("surrogate"))
        return min(
            FAMILIES,
            key=lambda family: _unlikeness(
                evidence, block, _fit_predict(family, evidence, block, inside, 0)
            ),
        )

    return evidence.shared("surrogate", choose)


def _unlikeness(evidence: Evidence, block: slice, predictions: Floats) -> float:
    labels = evidence.labels[block]
    audited, trial = (measure_fit(p, labels) for p in (evidence.predictions[block], predictions))
    if not evidence.regression:
        audited, trial = expit(audited), expit(trial)
    return float(np.abs(audited - trial).mean() + np.abs(np.sort(audited) - np.sort(trial)).mean())


def _fit_predict(
    family: Family, evidence: Evidence, block: slice, inside: Bools, seed: int
) -> Floats:
    rows, labels = (
        evidence.shared("standardized", lambda: _standardize(evidence))[block],
        evidence.labels[block],
    )
    total = np.zeros(evidence.predictions[block].shape)
    for part in range(family.parts):
        estimator = family.build(evidence.regression, seed + part).fit(rows[inside], labels[inside])
        if evidence.regression:
            total += estimator.predict(rows)
        else:
            total[:, estimator.classes_] += estimator.predict_proba(rows)
    return total / family.parts


def _standardize(evidence: Evidence) -> Array:
    rows = evidence.pool.encoded
    return np.nan_to_num((rows - np.nanmean(rows, axis=0)) / (np.nanstd(rows, axis=0) + 1e-12))
