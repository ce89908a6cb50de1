import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as resampling_pipeline
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from leakaudit.core.results import Skipped
from leakaudit.models.live import open_live
from tests.models.kit import NUMBERS, codes, encoded, halves, people

ROWS, LABELS = people(400)
CODES, INSIDE = codes(LABELS), halves(400)


def test_a_reference_is_the_recipe_fitted_on_the_rows_inside():
    def recipe():
        return encoded(RandomForestClassifier(5, class_weight={"no": 1, "yes": 9}, random_state=7))

    model = open_live(recipe().set_params(randomforestclassifier__random_state=0).fit(ROWS, LABELS))

    expected = recipe().fit(ROWS[INSIDE], LABELS[INSIDE]).predict_proba(ROWS)
    np.testing.assert_array_equal(model.retrain(ROWS, CODES, INSIDE, seed=7), expected)
    assert not np.array_equal(model.retrain(ROWS, CODES, INSIDE, seed=8), expected)


def test_a_search_is_retrained_with_the_settings_that_it_chose():
    search = GridSearchCV(LogisticRegression(), {"C": [1e-9, 0.01]}, scoring="neg_log_loss")
    model = open_live(make_pipeline(StandardScaler(), search).fit(ROWS[NUMBERS], LABELS))
    few = np.arange(400) < 6  # too few rows to search on

    chosen = make_pipeline(StandardScaler(), LogisticRegression(C=0.01))
    expected = chosen.fit(ROWS[NUMBERS][few], LABELS[few]).predict_proba(ROWS[NUMBERS])
    np.testing.assert_allclose(model.retrain(ROWS[NUMBERS], CODES, few, 0), expected)


def test_a_frozen_model_is_thawed_so_references_do_not_contain_it():
    forest = encoded(RandomForestClassifier(10, random_state=0)).fit(ROWS[:200], LABELS[:200])
    calibrated = CalibratedClassifierCV(FrozenEstimator(forest), method="isotonic")
    calibrated.fit(*people(200, seed=1))
    model = open_live(calibrated)
    audited = np.arange(400) < 200

    right = model.retrain(ROWS, CODES, ~audited, 0).argmax(axis=1) == CODES

    assert calibrated.score(ROWS[audited], LABELS[audited]) > 0.95
    assert right[audited].mean() < 0.8 < 0.95 < right[~audited].mean()
    assert model.description.recipe == "approximate"


def test_a_sampler_that_lacks_rows_fails_that_reference_alone():
    rare = (np.arange(400) < 8).astype(int)
    pipeline = resampling_pipeline(SMOTE(), LogisticRegression()).fit(ROWS[NUMBERS], rare)
    model = open_live(pipeline)

    failed = model.retrain(ROWS[NUMBERS], rare, INSIDE, 0)
    trained = model.retrain(ROWS[NUMBERS], rare, INSIDE | (rare == 1), 0)

    assert model.description.resampled
    assert isinstance(failed, Skipped)
    assert "n_neighbors" in failed.reason
    assert trained.shape == (400, 2)


def test_a_strict_encoder_gives_references_every_category():
    rows = ROWS.copy()
    rows.loc[1, "job"] = "diver"
    model = open_live(encoded(LogisticRegression(), drop="first").fit(rows, LABELS))

    assert not INSIDE[1]
    assert model.retrain(rows, CODES, INSIDE, 0).shape == (400, 2)


@pytest.mark.parametrize("common", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        XGBClassifier(n_estimators=30, min_child_weight=0, max_depth=12),
        LGBMClassifier(objective="multiclass", min_child_samples=1, n_estimators=30, verbose=-1),
        RandomForestClassifier(20),
    ],
)
def test_a_class_that_a_reference_lacks_shifts_no_column(estimator, common):
    rows, labels = people(400, classes=range(1, common + 1))
    labels[[1, 3]] = 0
    model = open_live(estimator.fit(rows[NUMBERS], labels))

    reference = model.retrain(rows[NUMBERS], labels, INSIDE, 0)

    assert reference.shape == (400, common + 1)
    assert not reference[:, 0].any()
    assert (reference.argmax(axis=1) == labels)[INSIDE].mean() > 0.9


def test_a_label_that_the_model_never_saw_is_not_learned():
    model = open_live(DecisionTreeClassifier().fit(ROWS[NUMBERS], LABELS))
    labels = np.where(np.arange(400) < 4, 2, CODES)

    reference = model.retrain(ROWS[NUMBERS], labels, INSIDE, 0)

    assert reference.shape == (400, 3)
    assert not reference[:, 2].any()


def test_a_caching_pipeline_writes_no_rows_for_references(tmp_path):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(), memory=str(tmp_path))
    model = open_live(pipeline.fit(ROWS[NUMBERS], LABELS))
    before = set(tmp_path.rglob("*"))

    assert model.retrain(ROWS[NUMBERS], CODES, INSIDE, 0).shape == (400, 2)
    assert set(tmp_path.rglob("*")) == before


def test_a_parameter_added_since_the_model_was_saved_takes_its_default():
    estimator = XGBClassifier(n_estimators=3).fit(ROWS[NUMBERS], CODES)
    expected = open_live(estimator).retrain(ROWS[NUMBERS], CODES, INSIDE, 0)
    del estimator.feature_weights

    reference = open_live(estimator).retrain(ROWS[NUMBERS], CODES, INSIDE, 0)

    np.testing.assert_array_equal(reference, expected)
    assert not hasattr(estimator, "feature_weights")
