"""Models and steps that store counts, means and variances outright."""

from typing import Any

import numpy as np

from leakaudit.core.arrays import Array, Floats
from leakaudit.core.equations import Equations, Moments, System
from leakaudit.models.inspection.reading import Unreadable, affordable, dense
from leakaudit.models.structure import is_a

KINDS = ("GaussianNB", "_BaseDiscreteNB")


def read(model: Any, rows: Any, labels: Array) -> Equations:
    """Naive Bayes."""
    counts = model.class_count_
    if not (counts == np.rint(counts)).all():
        raise Unreadable("It was trained with row weights that its file does not state.")
    classes = (labels[:, None] == np.arange(len(counts))).astype(np.float32)
    if is_a(model, "GaussianNB"):
        features, weakened = affordable(rows, copies=2)
        variances = model.var_ - model.epsilon_
        block = _spread(features, classes, counts, model.theta_.T, variances.T)
    else:
        if is_a(model, "CategoricalNB"):
            columns = zip(dense(rows).T, model.category_count_, strict=True)
            rows = np.hstack([x[:, None] == np.arange(seen.shape[1]) for x, seen in columns])
            totals = np.hstack(model.category_count_).T
        else:
            if is_a(model, "BernoulliNB") and model.binarize is not None:
                rows = rows > model.binarize
            totals = model.feature_count_.T
        features, weakened = affordable(rows)
        block = _exact([features], classes, counts, [totals[: features.shape[1]]])
    return Equations((System(moments=(block,), fitted=counts.sum()),), weakened=weakened)


def read_scaler(scaler: Any, rows: Any) -> Moments | None:
    """A standard scaler's means and variances, where no value was missing."""
    if np.ndim(scaler.n_samples_seen_) or scaler.var_ is None:
        return None
    features, cut = affordable(rows, copies=8)
    if cut or not np.isfinite(features).all():
        return None
    everyone = np.ones((len(features), 1), np.float32)
    counts = np.array([scaler.n_samples_seen_], float)
    return _spread(features, everyone, counts, scaler.mean_[:, None], scaler.var_[:, None])


def _spread(
    features: Floats, groups: Floats, counts: Floats, means: Floats, variances: Floats
) -> Moments:
    centre = features.mean(axis=0)
    unit = np.ptp(features, axis=0)
    unit[unit == 0] = 1
    features = (features - centre) / unit
    means = (means[: len(centre)] - centre[:, None]) / unit[:, None]
    variances = variances[: len(centre)] / unit[:, None].astype(float) ** 2
    # The square of a column with two values says nothing new.
    varied = ((features != features.min(axis=0)) & (features != features.max(axis=0))).any(axis=0)
    totals = [means * counts, ((variances + means**2) * counts)[varied]]
    return _exact([features, features[:, varied] ** 2], groups, counts, totals)


def _exact(features: list[Floats], groups: Floats, counts: Floats, totals: list[Floats]) -> Moments:
    stacked = np.vstack([counts, *totals])
    ones = np.ones(len(groups), np.float32)
    return Moments.of(np.column_stack([ones, *features]), groups, stacked, np.zeros_like(stacked))
