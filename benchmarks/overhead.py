"""A default audit on every core, over the one-core time of its references' training and predicting.

python -m benchmarks.overhead
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import leakaudit
from benchmarks.common import markdown_table, timed
from benchmarks.panel import PANEL, UNSEEN

REFERENCES = 8
RELEASES = ("scores", "file")


def train_references(model, pool, label):
    rows, labels = pool.drop(columns=label), pool[label]
    with threadpool_limits(1):
        for seed in range(REFERENCES):
            inside = np.random.default_rng(seed).random(len(pool)) < 0.5
            fresh = clone(model).fit(rows[inside], labels[inside])
            getattr(fresh, "predict_proba", fresh.predict)(rows)


def measure(case):
    model, *tables = case.build()
    _, floor = timed(lambda: train_references(model, pd.concat(tables), case.label))
    audit = partial(leakaudit.audit, model, *tables, case.label)
    ratios = {name: timed(partial(audit, release=name))[1] / floor for name in RELEASES}
    return {"case": case.name, "references s": floor, **ratios}


if __name__ == "__main__":
    measure(UNSEEN[0])  # imports are not timed
    rows = [measure(case) for case in PANEL]
    means = {name: float(gmean([row[name] for row in rows])) for name in RELEASES}
    print(markdown_table([*rows, {"case": "geometric mean", "references s": "", **means}]))
