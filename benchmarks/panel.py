"""The models that strength is measured on.

Each table is shuffled; its first rows train the model and are the candidates, and as many again
are the holdout. Text becomes ordinal codes, and a missing number its column's median.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import (
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import public_table


@dataclass(frozen=True)
class Case:
    name: str
    table: str
    label: str
    size: int
    recipe: BaseEstimator

    def tables(self):
        """The candidates and the holdout, each with the label column."""
        table = _load(self.table)
        for name in table.select_dtypes(exclude="number"):
            table[name] = pd.factorize(table[name], sort=True)[0]
        table = table.fillna(table.median())
        table = table.iloc[np.random.default_rng(0).permutation(len(table))]
        return tuple(
            table.iloc[start : start + self.size].reset_index(drop=True) for start in (0, self.size)
        )

    def build(self):
        """The fitted model, the candidates and the holdout."""
        candidates, holdout = self.tables()
        model = clone(self.recipe).fit(candidates.drop(columns=self.label), candidates[self.label])
        return model, candidates, holdout


def _load(table):
    return datasets.load_digits(as_frame=True).frame if table == "digits" else public_table(table)


FOREST = RandomForestClassifier(random_state=0)
SHALLOW_FOREST = RandomForestClassifier(max_depth=8, random_state=0)
BOOSTING = HistGradientBoostingClassifier(random_state=0)
BOOSTED_REGRESSION = HistGradientBoostingRegressor(random_state=0)
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression(random_state=0))
EXTRA_REGRESSION = ExtraTreesRegressor(min_samples_leaf=5, max_features=0.5, random_state=0)

PANEL = [
    Case("adult-forest", "adult", "income", 5000, FOREST),
    Case("adult-forest-8", "adult", "income", 5000, SHALLOW_FOREST),
    Case("adult-boosting", "adult", "income", 5000, BOOSTING),
    Case("bank-boosting", "bank_marketing", "y", 5000, BOOSTING),
    Case("letter-forest", "letter", "letter", 4000, FOREST),
    Case("location-logistic", "location30", "cluster", 2500, LOGISTIC),
    Case("housing-boosting", "california_housing", "median_house_value", 5000, BOOSTED_REGRESSION),
]

# No setting of any adversary was chosen by looking at these.
UNSEEN = [
    Case("credit-boosting", "german_credit", "risk", 500, BOOSTING),
    Case("digits-forest", "digits", "target", 890, FOREST),
    Case("warfarin-extra-trees", "iwpc", "dose", 2400, EXTRA_REGRESSION),
]

CASES = {case.name: case for case in PANEL + UNSEEN}
