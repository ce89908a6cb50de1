"""Small made-up tables, and audits of them."""

import numpy as np
import pandas as pd
from scipy.special import expit

import leakaudit

PAPER = ["bounded_loss", "threshold", "threshold_train_only"]


def people(rows, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    table["smoker"] = rng.integers(2, size=rows)
    signal = 2 * table.a - table.b + table.smoker - 0.5
    return table.assign(y=(signal + noise * rng.logistic(size=rows) > 0).astype(int))


def fitted(estimator, table):
    return estimator.fit(table.drop(columns="y"), table.y)


def true_model(rows):
    """What a model that overfits nothing would answer."""
    return expit(2 * rows.a - rows.b + rows.smoker - 0.5).to_numpy()


def quick_audit(model, candidates, holdout, **options):
    return leakaudit.audit(model, candidates, holdout, "y", **{"adversaries": PAPER} | options)


def codes(notices):
    return {notice.code for notice in notices}


def by_name(results):
    return {result.adversary: result for result in results}
