import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    KBinsDiscretizer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor

from leakaudit.core.results import Skipped
from leakaudit.models.inspection.linear_slopes import read_slopes

RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(size=(300, 3)) * [1, 10, 1000] + [0, 50, 0]
TARGETS = NUMBERS @ [1, 0.1, 0.001] + RNG.normal(size=300) + 10
THIRDS = np.asarray(pd.qcut(TARGETS, 3, labels=False))


def test_slopes_are_in_the_tables_units_through_imputing_scaling_and_a_search():
    rows = pd.DataFrame(NUMBERS, columns=["a", "b", "c"]).assign(job=RNG.choice(["x", "y"], 300))
    rows.loc[::7, "b"] = np.nan
    scale = make_pipeline(SimpleImputer(), StandardScaler())
    prepare = make_column_transformer((scale, ["a", "b", "c"]), (OneHotEncoder(), ["job"]))
    search = GridSearchCV(make_pipeline(prepare, LogisticRegression()), {}, cv=2).fit(rows, THIRDS)
    prepared, model = search.best_estimator_
    expected = model.coef_[:, :3] / prepared.named_transformers_["pipeline"][1].scale_
    np.testing.assert_allclose(read_slopes(search, rows, ["c", "b"]), expected[:, [2, 1]])


def test_a_regressor_has_one_row_and_a_binary_classifier_two():
    ridge, machine = Ridge().fit(NUMBERS, TARGETS), LinearSVC().fit(NUMBERS, THIRDS == 0)
    np.testing.assert_allclose(read_slopes(ridge, NUMBERS, [0, 2]), [ridge.coef_[[0, 2]]])
    slopes = read_slopes(machine, NUMBERS, [0, 1, 2])
    np.testing.assert_allclose(np.diff(slopes, axis=0), machine.coef_)


@pytest.mark.parametrize(
    "steps",
    [
        [DecisionTreeRegressor()],
        [PolynomialFeatures(interaction_only=True), Ridge()],
        [KBinsDiscretizer(strategy="uniform"), Ridge()],
        [PoissonRegressor()],
        [SVC(kernel="linear")],  # its outputs count one-against-one votes
    ],
)
def test_a_model_that_is_not_linear_in_the_columns_has_no_slopes(steps):
    model = make_pipeline(StandardScaler(), *steps).fit(NUMBERS, THIRDS)
    assert isinstance(read_slopes(model, NUMBERS, [0, 1, 2]), Skipped)
