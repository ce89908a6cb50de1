"""Evidence made straight from an estimator, for tests of single adversaries."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from leakaudit.core import attribute
from leakaudit.core.evidence import Evidence
from leakaudit.core.model import Description, Model
from leakaudit.core.pool import Pool
from leakaudit.core.tactics import Tactics


class Fitted(Model):
    description = Description(format="test", access="file", recipe="exact")

    def __init__(self, estimator, hard=False):
        self.estimator, self.hard = estimator, hard

    def predict(self, rows):
        if not is_classifier(self.estimator):
            return self.estimator.predict(rows)
        scores = self.estimator.predict_proba(rows)
        return np.eye(scores.shape[1])[scores.argmax(axis=1)] if self.hard else scores

    def retrain(self, rows, labels, inside, seed):
        fresh = clone(self.estimator)
        fresh.set_params(**{k: seed for k in fresh.get_params() if k.endswith("random_state")})
        return Fitted(fresh.fit(rows[inside], labels[inside])).predict(rows)


def evidence_of(estimator, rows, labels, members, *, hard=False, sensitive=(), **tactics):
    """`rows` are in random order already, and a classifier's labels are 0, 1, …"""
    rows, labels = pd.DataFrame(rows).reset_index(drop=True), np.asarray(labels)
    classes = tuple(map(str, estimator.classes_)) if is_classifier(estimator) else None
    model = Fitted(estimator, hard)
    return Evidence(
        Pool(rows, labels, classes),
        model,
        model.predict(rows),
        np.asarray(members),
        release="labels" if hard else "scores",
        hard=hard,
        tactics=Tactics(**tactics),
        attributes=tuple(attribute.describe(name, rows[[name]]) for name in sensitive),
    )
