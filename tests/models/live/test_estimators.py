import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.stats import spearmanr
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from leakaudit.core.errors import Cancelled, ModelError
from leakaudit.core.model import Column
from leakaudit.models.live import open_live
from tests.models.kit import NUMBERS, codes, encoded, halves, notices, people, with_categories

ROWS, LABELS = people()
PAIR = [("linear", encoded(LogisticRegression())), ("bayes", encoded(GaussianNB()))]
CLASSIFIERS = {
    "forest": encoded(RandomForestClassifier(5, n_jobs=-1)),
    "neighbours": encoded(KNeighborsClassifier()),
    "bagging": encoded(BaggingClassifier(n_estimators=3)),
    "adaboost": encoded(AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=3)),
    "selection": encoded(RFE(LogisticRegression(), n_features_to_select=5)),
    "one against the rest": encoded(OneVsRestClassifier(LogisticRegression())),
    "calibrated": CalibratedClassifierCV(encoded(SVC()), cv=2),
    "voting": VotingClassifier(PAIR, voting="soft"),
    "stacking": StackingClassifier(PAIR, cv=2),
    "search": GridSearchCV(encoded(LogisticRegression()), {"logisticregression__C": [1, 2]}, cv=2),
    "threshold": TunedThresholdClassifierCV(encoded(LogisticRegression()), cv=2, thresholds=5),
    "union": make_pipeline(make_union(encoded(StandardScaler())), LogisticRegression()),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_wrapper_is_described_predicts_as_itself_and_retrains(name):
    estimator = CLASSIFIERS[name].fit(ROWS, LABELS)
    before = repr(estimator.get_params())

    model = open_live(estimator)
    reference = model.retrain(ROWS, codes(LABELS), halves(300), seed=1)

    stated = model.description
    assert (stated.task, stated.classes) == ("classification", ("no", "yes"))
    assert stated.recipe == "exact"
    assert stated.inputs.names == tuple(ROWS)
    assert stated.inputs.columns["age"] == Column(kind="number")
    jobs = Column(kind="text", categories=("clerk", "nurse", "pilot"), strict=True)
    assert stated.inputs.columns["job"].model_copy(update={"partial": False}) == jobs
    np.testing.assert_allclose(model.predict(ROWS), estimator.predict_proba(ROWS), atol=1e-15)
    assert (reference.argmax(axis=1) == codes(LABELS)).mean() > 0.6
    assert not np.allclose(reference, model.predict(ROWS))
    np.testing.assert_array_equal(reference, model.retrain(ROWS, codes(LABELS), halves(300), 1))
    assert repr(estimator.get_params()) == before


@pytest.mark.parametrize(
    "estimator", [Ridge(), DecisionTreeRegressor(), TransformedTargetRegressor(LinearRegression())]
)
def test_a_regressor_answers_with_one_number_a_row(estimator):
    target = ROWS.age.to_numpy() + codes(LABELS)
    model = open_live(estimator.fit(ROWS[NUMBERS], target[:, None]))

    assert (model.description.task, model.description.classes) == ("regression", None)
    expected = estimator.predict(ROWS[NUMBERS]).ravel()
    np.testing.assert_array_equal(model.predict(ROWS[NUMBERS]), expected)
    assert np.abs(model.retrain(ROWS[NUMBERS], target, halves(300), 0) - target).mean() < 1


def test_margins_keep_their_order_however_wide():
    estimator = SGDClassifier(random_state=0).fit(ROWS[NUMBERS], LABELS)
    margins = estimator.decision_function(ROWS[NUMBERS])
    model = open_live(estimator)

    scores = model.predict(ROWS[NUMBERS])

    assert np.abs(margins).max() > 100
    assert spearmanr(scores[:, 1], margins).statistic == pytest.approx(1)
    np.testing.assert_array_equal(scores[:, 1] > 0.5, margins > 0)
    assert "scores_from_margins" in notices(model)


@pytest.mark.parametrize("classes", ["abc", "abcd"])
def test_pairwise_margins_become_one_score_for_each_class(classes):
    rows, labels = people(classes=list(classes))
    scores = {
        shape: open_live(encoded(SVC(decision_function_shape=shape)).fit(rows, labels)).predict(
            rows
        )
        for shape in ("ovo", "ovr")
    }
    np.testing.assert_allclose(scores["ovo"], scores["ovr"])


def test_a_classifier_with_no_scores_answers_in_labels():
    estimator = encoded(OutputCodeClassifier(GaussianNB(), code_size=4, random_state=0))
    model = open_live(estimator.fit(ROWS, LABELS.astype(object)))

    assert model.predict(ROWS).dtype.kind == "U"
    assert list(model.predict(ROWS)) == list(estimator.predict(ROWS))
    reference = model.retrain(ROWS, codes(LABELS), halves(300), 0)
    assert set(reference.ravel()) == {0, 1}
    assert (reference.sum(axis=1) == 1).all()


def test_a_dropped_column_is_not_an_input():
    estimator = encoded(LogisticRegression()).fit(ROWS.assign(id=range(300)), LABELS)
    model = open_live(estimator)

    assert model.description.inputs.names == tuple(ROWS)
    np.testing.assert_array_equal(model.predict(ROWS), estimator.predict_proba(ROWS))
    assert model.retrain(ROWS, codes(LABELS), halves(300), 0).shape == (300, 2)


@pytest.mark.parametrize("imputed", [False, True])
def test_missing_text_reaches_the_model_as_it_did_in_training(imputed):
    trained = ROWS.astype({"job": object})
    trained.loc[:60, "job"] = None
    imputer = [SimpleImputer(missing_values=None, strategy="constant")] if imputed else []
    columns = make_column_transformer((make_pipeline(*imputer, OneHotEncoder()), ["job"]))
    estimator = make_pipeline(columns, LogisticRegression()).fit(trained, LABELS)
    model = open_live(estimator)
    as_read = trained[["job"]].astype("str")

    assert None in model.description.inputs.columns["job"].categories
    np.testing.assert_array_equal(model.predict(as_read), estimator.predict_proba(trained))
    assert model.retrain(as_read, codes(LABELS), halves(300), 0).shape == (300, 2)


@pytest.mark.parametrize("passed_through", [False, True])
@pytest.mark.parametrize(
    "estimator", [HistGradientBoostingClassifier(max_iter=5), LGBMClassifier(verbose=-1)]
)
def test_categoricals_are_rebuilt_from_plain_text(estimator, passed_through):
    if passed_through:
        columns = make_column_transformer((StandardScaler(), ["hours"]), remainder="passthrough")
        estimator = make_pipeline(columns.set_output(transform="pandas"), estimator)
    estimator.fit(with_categories(ROWS), LABELS)
    model = open_live(estimator)

    expected = estimator.predict_proba(with_categories(ROWS))
    np.testing.assert_array_equal(model.predict(ROWS), expected)
    assert model.retrain(ROWS, codes(LABELS), halves(300), 0).shape == (300, 2)


def test_a_model_fitted_on_an_array_takes_columns_by_position():
    columns = make_column_transformer((OrdinalEncoder(), [1, 3]), remainder="passthrough")
    estimator = make_pipeline(columns, GaussianNB()).fit(ROWS.to_numpy(), LABELS)
    model = open_live(estimator)

    stated = model.description.inputs
    assert (stated.names, stated.width, stated.columns["1"].kind) == (None, 4, "text")
    np.testing.assert_array_equal(model.predict(ROWS), estimator.predict_proba(ROWS.to_numpy()))
    assert model.retrain(ROWS, codes(LABELS), halves(300), 0).shape == (300, 2)


def test_a_text_pipeline_takes_its_one_column():
    text = ROWS.job + " " + ROWS.region
    estimator = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(text, LABELS)

    answers = open_live(estimator).predict(text.to_frame("note"))

    np.testing.assert_array_equal(answers, estimator.predict_proba(text))


def test_a_callable_gets_what_its_caller_had_and_cannot_spoil_the_rows():
    def spoil(rows):
        seen.append(type(rows))
        rows *= 0
        return np.ones(len(rows))

    seen, rows = [], ROWS[NUMBERS].copy()
    open_live(spoil).predict(rows)
    open_live(spoil).predict(rows.set_axis(["0", "1"], axis="columns"))

    assert seen == [pd.DataFrame, np.ndarray]
    pd.testing.assert_frame_equal(rows, ROWS[NUMBERS])


def test_a_long_table_is_predicted_in_pieces_and_in_order():
    sizes = []
    model = open_live(lambda rows: sizes.append(len(rows)) or rows.x)

    answers = model.predict(pd.DataFrame({"x": np.arange(50_000.0)}))

    np.testing.assert_array_equal(answers, np.arange(50_000))
    assert max(sizes) < 20_000


def test_a_closed_model_answers_no_more():
    model = open_live(lambda rows: rows.age)
    model.close()
    with pytest.raises(Cancelled):
        model.predict(ROWS)


@pytest.mark.parametrize(
    ("thing", "complaint"),
    [
        (StandardScaler().fit([[0], [1]]), "StandardScaler cannot predict"),
        (KMeans(1).fit([[0], [1]]), "neither a classifier nor a regressor"),
        (DecisionTreeClassifier().fit([[0], [1]], [[0, 1], [1, 0]]), "several targets"),
        (Ridge().fit([[0], [1]], [[0, 1], [1, 0]]), "several targets"),
        (Ridge(), "not fitted"),
        (encoded(Ridge()), "not fitted"),
        (lambda rows: [1, 2, 3], "shape"),
    ],
)
def test_what_cannot_be_audited_is_refused(thing, complaint):
    with pytest.raises(ModelError, match=complaint):
        open_live(thing).predict(pd.DataFrame({"0": [0.0, 1.0]}))
