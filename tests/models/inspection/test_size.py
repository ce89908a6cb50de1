import pytest
from imblearn.pipeline import make_pipeline as resampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from leakaudit.models.inspection import training_size, training_weight
from tests.models.inspection.samples import BINARY, ROWS, THREE, WEIGHTS, cat, fit, hist, lgbm, xgb


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "recipe",
    [
        DecisionTreeClassifier(class_weight={0: 1, 1: 5}),
        ensemble.RandomForestClassifier(2, max_samples=0.3),
        ensemble.GradientBoostingClassifier(n_estimators=2, subsample=0.5, n_iter_no_change=2),
        hist(early_stopping=True),
        hist(early_stopping=True, validation_fraction=50),
        hist(class_weight={0: 1, 1: 5}),
        lgbm(scale_pos_weight=4),
        GaussianNB(),
        KNeighborsClassifier(),
        SVC(),
        MLPClassifier(4, max_iter=3, early_stopping=True),
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(make_column_transformer((MinMaxScaler(), [0, 1])), xgb()),
        CalibratedClassifierCV(DecisionTreeClassifier(), cv=3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_size_counts_every_row_given(recipe):
    assert training_size(fit(recipe, BINARY)) == 400


@pytest.mark.parametrize(
    ("recipe", "options"),
    [
        (LogisticRegression(), {}),
        (lgbm(subsample=0.5, subsample_freq=1), {}),
        (GaussianNB(), {"sample_weight": WEIGHTS}),
        (xgb(), {"sample_weight": 1 + (WEIGHTS > 1)}),
        (cat(), {"sample_weight": 1 + (WEIGHTS > 1)}),
        (resampling_pipeline(StandardScaler(), RandomUnderSampler(), LogisticRegression()), {}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_no_size_is_given_where_the_file_leaves_doubt(recipe, options):
    assert training_size(fit(recipe, BINARY, **options)) is None


def test_calibration_rows_do_not_count_for_a_frozen_model():
    frozen = FrozenEstimator(fit(DecisionTreeClassifier(), BINARY))
    assert training_size(CalibratedClassifierCV(frozen).fit(ROWS[1:200:2], BINARY[1:200:2])) == 400


@pytest.mark.parametrize(
    ("recipe", "labels"),
    [
        (xgb(), THREE),
        (xgb(True), THREE),
        (xgb(scale_pos_weight=3), BINARY),
        (xgb(objective="binary:logitraw"), BINARY),
        (CalibratedClassifierCV(xgb(), cv=2), BINARY),
        (cat(), THREE),
    ],
)
def test_unweighted_rows_weigh_their_number(recipe, labels):
    assert training_weight(fit(recipe, labels)) == pytest.approx(400, abs=1)


def test_anything_else_has_no_size():
    assert training_size(len) is None
