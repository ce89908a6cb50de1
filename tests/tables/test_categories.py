"""What a model's own encoder knows, against what the tables hold."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from leakaudit.core.errors import RequestError, TableError
from leakaudit.core.model import Inputs
from leakaudit.models.live import open_live
from leakaudit.tables import as_table, read_table
from leakaudit.tables.convert import uncoded
from tests.tables.test_fitting import blocking, fit, fit_column, said

RNG = np.random.default_rng(0)
# The holdout has a few values that training lacks.
STEPS = pd.Series([*RNG.integers(0, 30, 200), *RNG.integers(0, 33, 200)])
LABELS = RNG.integers(0, 2, 400)
DAYS = pd.Timestamp("2020-03-20") + pd.to_timedelta(STEPS, "D")
GAPS = STEPS != 7
KINDS = {
    "datetime": DAYS,
    "nanoseconds": DAYS.astype("datetime64[ns]") + pd.Timedelta("90min"),
    "datetime with gaps": DAYS.where(GAPS),
    "zoned": DAYS.dt.tz_localize("Europe/Paris"),
    "date": DAYS.dt.date,
    "time": STEPS.map(lambda step: dt.time(9, step)),
    "timedelta": pd.to_timedelta(STEPS, "D"),
    "period": DAYS.dt.to_period("D"),
    "week": (DAYS + pd.to_timedelta(6 * STEPS, "D")).dt.to_period("W"),
    "bins": pd.cut(STEPS, range(-1, 34)),
    "bins with gaps": pd.cut(STEPS.where(GAPS), range(-1, 34)),
    "open bins": pd.cut(STEPS / 10, [-np.inf, 0.55, 1.5, 2.95, np.inf], right=False),
    "decimal": STEPS.map(lambda step: Decimal(step * 10) / 100),
    "float32": (STEPS / 10).astype("float32"),
    "bytes": STEPS.map(lambda step: b"b%d" % step),
}


def encoded(**options):
    encoder = OneHotEncoder(**{"handle_unknown": "ignore"} | options)
    return make_pipeline(make_column_transformer((encoder, ["x"])), LogisticRegression())


def through(way, frame, stated, path):
    if way == "live":
        return as_table(frame)
    frame = frame.assign(other=1)  # a row of one empty cell is an empty line
    if way == "csv":
        frame.to_csv(path, index=False)
    else:  # pandas can write intervals to Parquet, but not as a categorical
        frame.assign(x=uncoded(frame["x"].reset_index(drop=True)).array).to_parquet(path)
    return read_table(path, stated=stated)


def fitted_to(estimator, values, way="live", path=None):
    frame = pd.DataFrame({"x": values})
    model = open_live(estimator.fit(frame[:200], LABELS[:200]))
    stated = model.description.inputs
    sides = [through(way, side, stated, path) for side in (frame[:200], frame[200:])]
    return model, fit(*sides, **dict(stated)), frame


@pytest.mark.parametrize(
    ("kind", "way"),
    [(k, w) for k in KINDS for w in ("live", "csv", "parquet") if (k, w) != ("bytes", "csv")],
)
def test_predictions_are_the_models_own_on_the_original_frame(kind, way, tmp_path):
    estimator = encoded()
    model, fitted, frame = fitted_to(estimator, KINDS[kind], way, tmp_path / "table")
    np.testing.assert_allclose(model.predict(fitted.rows), estimator.predict_proba(frame))
    assert (said(fitted), blocking(fitted)) == ({}, [])
    assert fitted.rows.equals(fitted_to(encoded(), KINDS[kind])[1].rows)
    # A reference trained on the holdout must learn the values that the model never saw.
    reference = model.retrain(fitted.rows, LABELS, ~fitted.members, 0)
    expected = encoded().fit(frame[200:], LABELS[200:]).predict_proba(frame)
    np.testing.assert_allclose(reference, expected, atol=1e-6)


def test_a_date_that_is_encoded_and_also_taken_apart_stays_a_date():
    day = FunctionTransformer(lambda rows: rows["x"].dt.day.to_frame() / 30)
    both = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["x"]), (day, ["x"]))
    for kind in ("datetime", "zoned", "period"):
        estimator = make_pipeline(both, LogisticRegression())
        model, fitted, frame = fitted_to(estimator, KINDS[kind])
        np.testing.assert_allclose(model.predict(fitted.rows), estimator.predict_proba(frame))


@pytest.mark.parametrize("kind", ["bins", "datetime", "float32"])
def test_a_booster_gets_its_own_categoricals(kind):
    estimator = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=2)
    model, fitted, frame = fitted_to(estimator, KINDS[kind].astype("category"))
    np.testing.assert_allclose(model.predict(fitted.rows), estimator.predict_proba(frame))
    assert fitted.censored == ["x"]


def test_a_strict_encoder_refuses_only_the_bins_that_it_never_saw():
    estimator = encoded(handle_unknown="error")
    model, fitted, frame = fitted_to(estimator, KINDS["bins"])
    expected = estimator.predict_proba(frame[STEPS < 30])
    np.testing.assert_allclose(model.predict(fitted.rows), expected)


@pytest.mark.parametrize(("unknown", "blocks"), [(0, False), (10, False), (40, True), (100, True)])
def test_candidates_that_the_model_does_not_know_block_a_pass(unknown, blocks):
    values = ["secret"] * unknown + ["a"] * (100 - unknown)
    fitted = fit_column(values, values, kind="text", categories=("a", "b"))
    assert blocking(fitted) == ["unknown_categories"] * blocks
    assert ("unknown_categories" in said(fitted)) == (unknown == 10)
    assert "secret" not in str(fitted.obstacles)


@pytest.mark.parametrize(
    ("estimator", "values"),
    [
        (encoded(categories=[[0, 1, 2]]), STEPS),
        (encoded(max_categories=3, handle_unknown="infrequent_if_exist"), STEPS),
        (CalibratedClassifierCV(encoded(), cv=2), np.arange(400) % 200),
    ],
)
def test_an_encoder_may_keep_few_categories_by_design(estimator, values):
    _, fitted, _ = fitted_to(estimator, values)
    assert (said(fitted), blocking(fitted)) == ({}, [])


@pytest.mark.parametrize(("inside", "outside", "blocks"), [(0, 4, 0), (0, 8, 1), (10, 12, 0)])
def test_refusing_more_of_the_holdout_blocks_a_pass(inside, outside, blocks):
    sides = [["new"] * count + ["a"] * (100 - count) for count in (inside, outside)]
    fitted = fit_column(*sides, kind="text", categories=("a",), strict=True)
    assert blocking(fitted) == ["holdout_refused"] * blocks
    assert fitted.censored == ["x"]


def test_new_ids_are_no_spelling_problem_and_a_recoded_holdout_is_not_hidden():
    ids = [f"id{number}" for number in range(100)]
    fitted = fit_column(ids[:50], ids[50:], kind="category", categories=ids[:50])
    assert "an id" in said(fitted)["new_categories"]
    assert (fitted.censored, blocking(fitted)) == (["x"], [])
    fitted = fit_column(["M", "F"] * 25, ["1", "2"] * 25, kind="category", categories=("F", "M"))
    assert "code the column alike" in said(fitted)["new_categories"]
    assert fitted.censored == []


@pytest.mark.parametrize("how", [{"names": ("a", "b")}, {"features": ["a", "b"]}])
def test_the_label_cannot_be_an_input(how):
    table = {"a": [1, 2], "b": [0, 1]}
    with pytest.raises(RequestError, match="'B' is one of the model's inputs"):
        fit(table, table, label="B", **how)


def test_a_model_of_dummies_says_that_it_takes_them():
    table = pd.DataFrame({"age": [1, 2], "home_town": ["a_b", "c"]})
    with pytest.raises(TableError, match=r"'home_town'.*one-hot"):
        fit(table, table, names=tuple(pd.get_dummies(table)))


def test_only_unnamed_inputs_are_fed_by_position():
    table = {"a": [1, 2]}
    ways = [{"width": 1}, {"names": ("a",)}, {"features": ["a"]}]
    assert [fit(table, table, **way).by_position for way in ways] == [True, False, False]


@pytest.mark.parametrize(("names", "warns"), [(("age",), False), (("plan",), True), (None, True)])
def test_words_read_as_missing_matter_only_in_columns_in_use(names, warns, tmp_path):
    path = tmp_path / "table"
    path.write_text("age,plan\n1,None\n2,pro\n")
    table = read_table(path, stated=Inputs(names=names))
    assert ("words_read_as_missing" in said(fit(table, table, names=names))) == warns
