"""Rows and values kept anywhere in a model, through whole audits."""

import hashlib
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTE, SMOTENC
from imblearn.pipeline import make_pipeline as resampling
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)
from xgboost import XGBClassifier

import leakaudit
from leakaudit.models.inspection import match_stored_rows
from tests.models.inspection.samples import cat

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


class Keeper(TransformerMixin, BaseEstimator):
    """A step that leakaudit has never heard of."""

    def __init__(self, keep):
        self.keep = keep

    def fit(self, rows, labels=None):
        self.feature_names_in_, self.n_features_in_ = rows.columns.to_numpy(), rows.shape[1]
        self.kept_ = self.keep(rows)
        return self

    def transform(self, rows):
        return rows[["a"]]


def records(rows):
    return rows.to_dict("records")


def counts(rows):
    return SimpleNamespace(tables=[{"counts": rows.iloc[:, -1].value_counts()}])


def encoder(rows):
    return OrdinalEncoder().fit(rows[["name"]])


def digests(rows):
    return {hashlib.sha256(name.encode()).digest() for name in rows.name}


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
    (on(NUMBERS, QuantileTransformer(n_quantiles=100)), NUMBERS, 0.8),
    # 30 edges in each of two columns name at least 58 of the 240: an AUC of 0.5 + 0.5 × 58 / 240.
    (on(NUMBERS, KBinsDiscretizer(29)), NUMBERS, 0.6),
    (on(NUMBERS, SplineTransformer(30, knots="quantile")), NUMBERS, 0.6),
    (HistGradientBoostingClassifier(max_iter=1), NUMBERS, 0.99),
    (CalibratedClassifierCV(LINEAR, method="isotonic"), NUMBERS, 0.58),
    (XGBClassifier(n_estimators=20, n_jobs=1), NUMBERS, 0.6),
    (LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1), NUMBERS, 0.6),
    (make_pipeline(FunctionTransformer(records), DictVectorizer(), LINEAR), ["name"], 0.99),
    (make_pipeline(Keeper(counts), LINEAR), ["a", "name"], 0.99),
    (make_pipeline(Keeper(encoder), LINEAR), ["a", "name"], 0.99),
    (make_pipeline(Keeper(np.array), LINEAR), NUMBERS, 0.99),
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
        (make_pipeline(Keeper(digests), LINEAR), ["a", "name"]),
        (make_pipeline(SelectFromModel(RandomForestClassifier(2)), LINEAR), NUMBERS),
        (RandomForestClassifier(30, max_depth=3, oob_score=True, random_state=0), NUMBERS),
    ],
)
def test_what_cannot_be_matched_blocks_a_pass(model, columns):
    model.fit(CANDIDATES[columns], CANDIDATES.y)
    assert "cannot be matched" in " ".join(each.message for each in audit(model).obstacles)


def test_dates_that_arrive_as_text_block_a_pass():
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=240)})
    model = make_pipeline(FunctionTransformer(), clone(ONE_HOT), clone(LINEAR))
    assert match_stored_rows(model.fit(days, CANDIDATES.y), days.astype(str)).unmatched == 240


def test_rare_combinations_of_common_categories_count_for_catboost():
    rows = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (400, 3)), columns=list("abc"))
    labels = (rows.a < 4) ^ (rows.b < 4)
    unmatched = [
        match_stored_rows(
            cat(cat_features=[0, 1, 2], max_ctr_complexity=most)
            .set_params(iterations=30)
            .fit(rows, labels),
            rows,
        ).unmatched
        for most in (1, 3)
    ]
    assert unmatched[0] == 0 < unmatched[1]


def test_rows_saved_beside_the_model_are_found():
    bundle = {"model": trained(LINEAR, NUMBERS), "sample": CANDIDATES[NUMBERS], "auc": 0.8}
    (result,) = audit(bundle).membership
    assert result.auc.value > 0.99
    assert result.details["keeper"] == "Bundle.sample"


@pytest.mark.parametrize(
    "example",
    [
        lambda rows, _: rows.head(1),
        lambda rows, _: rows.head(2).to_dict("records"),
        lambda rows, _: rows.head(2).to_dict("list"),
        lambda rows, _: rows.head(2).to_records(),
        lambda rows, _: list(rows[[*NUMBERS, "plan"]].head(2).to_numpy()),
        lambda rows, _: rows.iloc[0].to_dict(),
        lambda rows, _: rows[["plan", "b", "a", "y"]].head(2).to_numpy(np.float32),
        lambda rows, model: model[0].transform(rows[[*NUMBERS, "plan"]].head(2)),
    ],
)
def test_even_one_copied_training_row_blocks_a_pass_and_is_named(example):
    model = trained(make_pipeline(StandardScaler(), LINEAR), [*NUMBERS, "plan"])
    model.example_ = example(CANDIDATES, model)
    report = audit(model)
    assert report.membership[0].details["keeper"] == "Pipeline.example_"
    assert "without Pipeline.example_" in " ".join(each.message for each in report.obstacles)
    for harmless in (example(HOLDOUT, model), CANDIDATES.describe()):
        model.example_ = harmless
        assert "copies of training rows" not in audit(model).model_dump_json()


@pytest.mark.parametrize(
    "recipe",
    [
        make_pipeline(MinMaxScaler(), PCA(2), LINEAR),
        make_pipeline(IterativeImputer(), RBFSampler(n_components=40), LINEAR),
        make_pipeline(Keeper(counts), LINEAR),
        GridSearchCV(LINEAR, {"tol": np.logspace(-4, -2, 15)}, cv=2),
        RandomForestClassifier(3, class_weight="balanced"),
        XGBClassifier(n_estimators=1, max_depth=1, n_jobs=1),
    ],
)
def test_summaries_and_a_few_cuts_are_no_obstacle(recipe):
    report = audit(trained(recipe, ["a", "plan"]))
    assert not report.membership
    assert "cannot be matched" not in report.model_dump_json()


def test_the_rest_is_still_scored_and_all_findings_leave_the_sandbox(tmp_path):
    recipe = resampling(KNNImputer(), SMOTENC([2]), LINEAR)
    joblib.dump(trained(recipe, [*NUMBERS, "plan"]), tmp_path / "model")
    report = audit(tmp_path / "model", trust_models=True)
    assert report.verdict == "fail"
    assert report.membership[0].details["examined"] == "preprocessing"
    assert "cannot be matched" in report.model_dump_json()
