"""Small tables with noisy labels, and evidence about models fitted on them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_curve

from leakaudit.core import references
from leakaudit.core.model import Description
from tests.evidence import evidence_of

FOREST = RandomForestClassifier(15, random_state=0)
FOREST_REGRESSOR = RandomForestRegressor(10, max_features=0.5, random_state=0)


def table(size, *, classes=2, seed=0, noise=1.0):
    """With `classes=None` the label is a number."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(size, 5)), columns=list("abcde"))
    labels = (rows.a + rows.b * rows.c + noise * rng.normal(size=size)).to_numpy()
    if classes is not None:
        labels = np.digitize(labels, np.quantile(labels, np.arange(1, classes) / classes))
    return rows, labels


def audited(estimator, size=1600, *, saw="members", classes=2, share=0.5, **options):
    """Evidence and true membership. The model saw the "members", "both" sets or "neither"."""
    rows, labels = table(5 * size, classes=classes if is_classifier(estimator) else None)
    members = np.random.default_rng(1).permutation(size) < share * size
    seen = {
        "members": np.flatnonzero(members),
        "both": np.arange(size),
        "neither": np.arange(size, size + members.sum()),
        "many others": np.arange(size, 5 * size),
    }[saw]
    fitted = clone(estimator).fit(rows.iloc[seen], labels[seen])
    return evidence_of(fitted, rows[:size], labels[:size], members, **options), members


def without_recipe(evidence):
    evidence.model.description = Description(format="test", access="scores")
    return evidence


def gathered(evidence):
    trained = [
        references.train(evidence, index) for index in range(evidence.tactics.paired_references)
    ]
    return references.gather(evidence, trained)


def with_references(evidence):
    evidence.references = gathered(evidence)
    return evidence


def afresh(evidence, **changes):
    """The same evidence with nothing computed yet."""
    return replace(evidence, _shared={}, **changes)


def found(values, members, fpr=0.01):
    false, true, _ = roc_curve(members, values, drop_intermediate=False)
    return true[false <= fpr].max()
