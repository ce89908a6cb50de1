import json

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

from leakaudit.core.errors import ModelError
from leakaudit.models.files import sniff
from leakaudit.models.live import open_live
from tests.models.kit import (
    NUMBERS,
    TEXTS,
    codes,
    halves,
    notices,
    opened,
    people,
    with_categories,
)

QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}


def train(library, rows, labels, regression=False):
    kind = "Regressor" if regression else "Classifier"
    if library == "catboost":
        estimator = getattr(catboost, f"CatBoost{kind}")(8, 0.3, 3, **QUIET)
        return estimator.fit(rows, labels, cat_features=[name for name in TEXTS if name in rows])
    if library == "lightgbm":
        estimator = getattr(lightgbm, f"LGBM{kind}")(n_estimators=8, verbose=-1)
    else:
        estimator = getattr(xgboost, f"XGB{kind}")(n_estimators=8, enable_categorical=True)
    return estimator.fit(rows, labels)


def save(estimator, folder, form):
    if form == "joblib":
        joblib.dump(estimator, folder / "model")
    else:
        getattr(estimator, "booster_", estimator).save_model(str(folder / f"model.{form}"))
        (folder / f"model.{form}").rename(folder / "model")
    return folder / "model"


NATIVE = [("xgboost", "json"), ("xgboost", "ubj"), ("lightgbm", "txt"), ("catboost", "cbm")]
PICKLED = [("xgboost", "joblib"), ("lightgbm", "joblib"), ("catboost", "joblib")]


@pytest.mark.parametrize("classes", [2, 3, None])
@pytest.mark.parametrize(("library", "form"), NATIVE + PICKLED)
def test_plain_text_gives_the_predictions_of_the_original_frame(tmp_path, library, form, classes):
    rows, labels = people(classes=range(classes or 10))
    original = with_categories(rows)
    estimator = train(library, original, labels, regression=classes is None)
    expected = estimator.predict_proba(original) if classes else estimator.predict(original)
    inside, later = halves(300), (rows.region != "west").to_numpy()

    with opened(save(estimator, tmp_path, form)) as model:
        stated = model.description
        np.testing.assert_array_equal(model.predict(rows), expected)
        np.testing.assert_array_equal(model.predict(rows[later]), expected[later])
        reference = model.retrain(rows, labels, inside, 0)

    assert stated.inputs.names == tuple(rows)
    assert stated.task == ("classification" if classes else "regression")
    assert stated.recipe == ("exact" if form == "joblib" else "approximate")
    assert library in stated.versions
    assert not stated.warnings
    again = train(library, original[inside], labels[inside], regression=classes is None)
    expected = again.predict_proba(original) if classes else again.predict(original)
    assert np.abs(reference - expected).mean() < 0.25 * expected.std()


@pytest.mark.parametrize(("library", "form"), NATIVE + PICKLED)
def test_a_booster_fitted_on_an_array_states_no_names(tmp_path, library, form):
    rows, labels = people(classes=[0, 1])
    estimator = train(library, rows[NUMBERS].to_numpy(), labels)

    with opened(save(estimator, tmp_path, form)) as model:
        assert (model.description.inputs.names, model.description.inputs.width) == (None, 2)
        expected = estimator.predict_proba(rows[NUMBERS].to_numpy())
        np.testing.assert_array_equal(model.predict(rows[NUMBERS]), expected)
        assert model.retrain(rows[NUMBERS], labels, halves(300), 0).shape == (300, 2)


@pytest.mark.parametrize(("library", "form"), NATIVE)
def test_a_truncated_file_is_refused_without_a_stack_trace(tmp_path, library, form):
    rows, labels = people(classes=[0, 1])
    path = save(train(library, with_categories(rows), labels), tmp_path, form)
    whole = path.read_bytes()
    assert sniff(path) == library

    for kept in (0.1, 0.5, 0.9, 0.999):
        path.write_bytes(whole[: int(kept * len(whole))])
        with (
            pytest.raises(ModelError, match=r"cut short|damaged") as caught,
            opened(path) as model,
        ):
            model.predict(rows)
        assert not any(mark in str(caught.value) for mark in ("\n", ".cc", ".cpp", "0x"))


def test_the_settings_that_a_native_xgboost_file_lacks_are_read_from_its_trees(tmp_path):
    rows, labels = people(1000, classes=[0, 1])
    rows = rows[NUMBERS]
    settings = {"n_estimators": 10, "max_depth": 12, "learning_rate": 0.5}
    estimator = xgboost.XGBClassifier(**settings).fit(rows, labels)

    with opened(save(estimator, tmp_path, "json")) as model:
        reference = model.retrain(rows, labels, halves(1000), 0)

    np.testing.assert_array_equal(
        reference, open_live(estimator).retrain(rows, labels, halves(1000), 0)
    )


def test_a_file_from_another_release_loads_with_a_warning_or_names_the_installed_one(tmp_path):
    rows, labels = people(classes=[0, 1])
    path = save(train("xgboost", rows[NUMBERS], labels), tmp_path, "json")
    content = json.loads(path.read_text()) | {"version": [2, 0, 3]}
    path.write_text(json.dumps(content))
    with opened(path) as model:
        assert f"xgboost 2.0.3, and {xgboost.__version__}" in notices(model)["version_gap"]

    content["learner"]["gradient_booster"]["name"] = "a_booster_of_the_future"
    path.write_text(json.dumps(content))
    with opened(path) as model, pytest.raises(ModelError, match=f"xgboost {xgboost.__version__}"):
        model.predict(rows[NUMBERS])


def test_xgboost_without_stored_categories_says_that_they_are_assumed(tmp_path):
    rows, labels = people(classes=[0, 1])
    original = rows.astype(dict.fromkeys(TEXTS, "category"))
    estimator = train("xgboost", original, labels)
    path = save(estimator, tmp_path, "json")
    content = json.loads(path.read_text())
    del content["learner"]["gradient_booster"]["model"]["cats"]
    path.write_text(json.dumps(content))
    later = (rows.region != "east").to_numpy()

    with opened(path) as model:
        assert "job, region" in notices(model)["categories_assumed"]
        expected = estimator.predict_proba(original)[later]
        np.testing.assert_array_equal(model.predict(original[later]), expected)


@pytest.mark.parametrize("objective", ["binary:logistic", "binary:logitraw", "multi:softmax"])
def test_any_xgboost_objective_gives_probabilities(objective):
    rows, labels = people(classes=[0.0, 1.0])
    table = xgboost.DMatrix(rows[NUMBERS], labels)
    several = {"num_class": 2} if objective.startswith("multi") else {}
    booster = xgboost.train({"objective": objective, **several}, table, 3)
    margins = booster.predict(table, output_margin=True)
    margins = margins[:, 1] - margins[:, 0] if several else margins

    model = open_live(booster)

    np.testing.assert_allclose(model.predict(rows[NUMBERS])[:, 1], 1 / (1 + np.exp(-margins)), 1e-5)
    assert model.retrain(rows[NUMBERS], codes(labels), halves(300), 0).shape == (300, 2)


def test_lightgbm_finds_an_ordered_categorical_among_its_columns():
    rows, labels = people()
    original = with_categories(rows)
    original["job"] = original.job.cat.as_ordered()
    estimator = train("lightgbm", original, labels)

    answers = open_live(estimator).predict(rows)

    np.testing.assert_array_equal(answers, estimator.predict_proba(original))


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_categories_that_are_whole_numbers_keep_their_meaning(library):
    rows, labels = people(classes=[0, 1])
    rows = rows[NUMBERS].assign(job=rows.job.map({"nurse": 30, "clerk": 10, "pilot": 20}))
    original = rows.astype({"job": pd.CategoricalDtype(np.array([20, 30, 10], "int32"))})
    estimator = train(library, original, labels)

    answers = open_live(estimator).predict(rows)

    np.testing.assert_array_equal(answers, estimator.predict_proba(original))


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_an_early_stopped_booster_is_retrained_for_the_rounds_that_it_kept(library):
    rows, labels = people(classes=[0, 1])
    rows = rows[NUMBERS]
    make, quiet = {
        "xgboost": (xgboost.XGBClassifier, {}),
        "lightgbm": (lightgbm.LGBMClassifier, {"verbose": -1, "n_jobs": 1}),
        "catboost": (catboost.CatBoostClassifier, QUIET),
    }[library]
    estimator = make(n_estimators=500, learning_rate=0.3, early_stopping_rounds=3, **quiet)
    estimator.fit(rows[:200], labels[:200], eval_set=[(rows[200:], labels[200:])])
    model = open_live(estimator)

    reference = model.retrain(rows, labels, np.arange(300) < 200, 0)

    np.testing.assert_allclose(reference, model.predict(rows), atol=0.05)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_categories_outside_ascii(library):
    rows, labels = people(classes=[0, 1])
    rows["region"] = rows.region.replace({"east": "Zürich", "west": "Évora"})
    original = rows.astype(dict.fromkeys(TEXTS, "category"))
    estimator = train(library, original, labels)

    answers = open_live(estimator).predict(rows)

    np.testing.assert_array_equal(answers, estimator.predict_proba(original))
