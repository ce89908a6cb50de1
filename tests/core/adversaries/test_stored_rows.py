"""Rows and values kept anywhere in a model, through whole audits."""

import joblib
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTE, SMOTENC
from imblearn.pipeline import make_pipeline as resampling
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import KernelPCA
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    StandardScaler,
    TargetEncoder,
)
from xgboost import XGBClassifier

import leakaudit
from leakaudit.models.inspection import match_stored_rows

NUMBERS = ["a", "b"]
LINEAR = LogisticRegression()
ONE_HOT = OneHotEncoder(handle_unknown="ignore")


def table(seed, rows=240):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=NUMBERS)
    names = [f"user{number}" for number in rng.choice(10**9, rows)]
    return frame.assign(
        name=names,
        note=[f"call from {name}" for name in names],
        plan=rng.integers(0, 3, rows),
        y=(frame.a + rng.normal(size=rows) > 0.4).astype(int),
    )


CANDIDATES, HOLDOUT = table(0), table(1)


def on(columns, step):
    return make_pipeline(make_column_transformer((step, columns)), LINEAR)


def trained(recipe, columns, rows=CANDIDATES):
    return clone(recipe).fit(rows[columns], rows.y)


def audit(model, **options):
    return leakaudit.audit(
        model, CANDIDATES, HOLDOUT, "y", adversaries=["stored_rows"], cores=1, **options
    )


KEEPERS = [
    (on(NUMBERS, make_pipeline(StandardScaler(), KNNImputer())), NUMBERS, 0.99),
    (make_pipeline(make_union(StandardScaler(), KernelPCA(2)), LINEAR), NUMBERS, 0.99),
    (make_pipeline(IterativeImputer(KNeighborsRegressor()), LINEAR), NUMBERS, 0.99),
    (resampling(StandardScaler(), SMOTE(random_state=0), LINEAR), NUMBERS, 0.62),
    (on(["name"], OneHotEncoder(handle_unknown="ignore", min_frequency=20)), ["name"], 0.99),
    (
        on(["name"], OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)),
        ["name"],
        0.99,
    ),
    (on(["name"], TargetEncoder()), ["name"], 0.99),
    (CalibratedClassifierCV(on(["name"], ONE_HOT), cv=3), ["name"], 0.99),
    (on("note", TfidfVectorizer()), ["note"], 0.99),
    (on("note", CountVectorizer(max_features=122)), ["note"], 0.74),
    (on(NUMBERS, QuantileTransformer(n_quantiles=240)), NUMBERS, 0.99),
    (on(NUMBERS, QuantileTransformer(n_quantiles=100)), NUMBERS, 0.9),
]


@pytest.mark.parametrize(("recipe", "columns", "auc"), KEEPERS)
def test_what_preprocessing_keeps_is_found(recipe, columns, auc):
    (result,) = audit(trained(recipe, columns)).membership
    assert result.auc.value > auc
    assert result.details["examined"] == "preprocessing"


@pytest.mark.parametrize(("recipe", "columns", "_"), KEEPERS)
def test_other_people_s_rows_and_values_show_nothing(recipe, columns, _):
    report = audit(trained(recipe, columns, table(2)))
    assert all(abs(result.auc.value - 0.5) < 0.08 for result in report.membership)


@pytest.mark.parametrize(
    "recipe",
    [
        LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1),
        HistGradientBoostingClassifier(max_iter=2),
    ],
)
def test_a_booster_s_categories_are_found(recipe):
    model = trained(recipe, ["a", "name"], CANDIDATES.astype({"name": "category"}))
    assert audit(model).membership[0].auc.value > 0.99


def test_xgboost_s_categories_are_found_among_the_rows_that_it_accepts():
    rows = CANDIDATES.assign(name=CANDIDATES.name.where(CANDIDATES.index < 120, "other"))
    rows = rows.astype({"name": "category"})
    model = trained(XGBClassifier(n_estimators=2, enable_categorical=True), ["a", "name"], rows)
    assert (match_stored_rows(model, rows[["a", "name"]]).evidence == (rows.index < 120)).all()


@pytest.mark.parametrize("start", [0, 8000])
def test_an_ordinary_pipeline_gains_nothing(public_table, start):
    adult = public_table("adult").sample(12000, random_state=0)
    label = adult.columns[-1]
    rows = adult.iloc[start : start + 4000]
    words = list(rows.drop(columns=label).select_dtypes(exclude="number"))
    encode = make_column_transformer((ONE_HOT, words), remainder=StandardScaler())
    model = clone(make_pipeline(encode, LINEAR)).fit(rows.drop(columns=label), rows[label])
    report = leakaudit.audit(
        model, adult[:4000], adult[4000:8000], label, adversaries=["stored_rows"], cores=1
    )
    assert all(abs(result.auc.value - 0.5) < 0.01 for result in report.membership)
    assert [obstacle.code for obstacle in report.obstacles] == ["file_not_examined"]


def test_bagged_neighbours_are_the_model_itself():
    model = trained(BaggingClassifier(KNeighborsClassifier(), random_state=0), NUMBERS)
    (result,) = audit(model).membership
    assert result.auc.value > 0.98
    assert "examined" not in result.details


def test_common_categories_say_nothing_even_in_a_fitted_template():
    search = GridSearchCV(trained(on(["plan"], ONE_HOT), ["plan"]), {}, cv=2)
    found = match_stored_rows(search.fit(CANDIDATES[["plan"]], CANDIDATES.y), HOLDOUT[["plan"]])
    assert not found.evidence.any()
    assert not found.unmatched


@pytest.mark.parametrize(
    ("model", "columns"),
    [
        (resampling(SMOTENC([2]), LINEAR), [*NUMBERS, "plan"]),
        (
            TransformedTargetRegressor(Ridge(), transformer=QuantileTransformer(n_quantiles=99)),
            ["a"],
        ),
        (
            CatBoostClassifier(2, cat_features=[1], verbose=0, allow_writing_files=False),
            ["a", "name"],
        ),
    ],
)
def test_what_cannot_be_matched_blocks_a_pass(model, columns):
    model.fit(CANDIDATES[columns], CANDIDATES.y)
    assert "cannot be matched" in " ".join(each.message for each in audit(model).obstacles)


def test_the_rest_is_still_scored_and_both_flags_leave_the_sandbox(tmp_path):
    recipe = resampling(KNNImputer(), SMOTENC([2]), LINEAR)
    joblib.dump(trained(recipe, [*NUMBERS, "plan"]), tmp_path / "model")
    report = audit(tmp_path / "model", trust_models=True)
    assert report.verdict == "fail"
    assert report.membership[0].details["examined"] == "preprocessing"
    assert "cannot be matched" in report.model_dump_json()
