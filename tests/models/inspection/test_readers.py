"""True membership must satisfy every reader's equations, and another set must not."""

import numpy as np
import pytest
import sklearn
import xgboost
from imblearn.ensemble import BalancedRandomForestClassifier
from packaging.version import Version
from scipy import sparse
from sklearn import ensemble, linear_model, naive_bayes, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import LinearSVC
from sklearn.utils import compute_sample_weight

from leakaudit.core.equations import Equations
from leakaudit.core.results import Skipped
from leakaudit.models.inspection import read_equations, reading
from tests.models.inspection.samples import (
    BINARY,
    CATEGORICAL,
    MEMBERS,
    NUMBERS,
    POSITIVE,
    ROWS,
    THREE,
    WEIGHTS,
    cat,
    fit,
    hist,
    lgbm,
    reloaded,
    xgb,
)

Classic = ensemble.GradientBoostingClassifier
Logistic = linear_model.LogisticRegression
CLASSIC_SUMS = 4 if Version(sklearn.__version__) < Version("1.10") else 2


def errors(equations, members):
    """Each equation's residual, in units of the noise that it admits to."""
    found = []
    for system in equations.systems:
        for tally in system.tallies:
            rates = tally.rates[tally.cells]
            for term, totals, noise in zip(
                tally.coefficients().astype(float), tally.totals, tally.noise, strict=True
            ):
                gaps = np.bincount(tally.cells, term * members * rates) - totals
                noise = noise + np.bincount(
                    tally.cells, term**2 * (1e-6 + members * rates * (1 - rates))
                )
                found.append(gaps[noise > 0] / np.sqrt(noise[noise > 0]))
        for block in system.moments:
            features, weights = block.features.astype(float), block.weights.astype(float)
            gaps = features[members].T @ weights[members] - block.totals
            found.append((gaps / np.sqrt(block.noise + 1e-6 * features.T**2 @ weights**2)).ravel())
    return np.abs(np.concatenate(found))


def assert_exact(model, labels, sums=None, rows=ROWS):
    equations = read_equations(model, rows, labels)
    assert isinstance(equations, Equations), equations
    equations = Equations.from_arrays(equations.to_arrays(), len(labels))
    assert equations.weakened is None
    assert errors(equations, MEMBERS).max() < 6
    assert np.median(errors(equations, ~MEMBERS)) > 20
    if sums:
        assert max(len(tally.totals) for tally in equations.systems[0].tallies) == sums
    return equations


@pytest.mark.parametrize(
    ("recipe", "labels", "sums"),
    [
        (hist(), BINARY, 3),
        (hist(l2_regularization=2.0), THREE, 3),
        (hist(class_weight="balanced"), THREE, 3),
        (hist(max_depth=1), BINARY, 2),
        (hist(monotonic_cst=[1, 0, 0, 0, 0]), BINARY, 1),
        (hist(True), NUMBERS, 2),
        (hist(True, loss="poisson"), POSITIVE, 3),
        (hist(True, loss="absolute_error"), NUMBERS, 1),
        (Classic(n_estimators=10, random_state=0), BINARY, CLASSIC_SUMS),
        (Classic(n_estimators=5, random_state=0), THREE, CLASSIC_SUMS),
        (Classic(n_estimators=10, loss="exponential", random_state=0), BINARY, CLASSIC_SUMS),
        (ensemble.GradientBoostingRegressor(n_estimators=10, random_state=0), NUMBERS, 3),
        (lgbm(), BINARY, 3),
        (lgbm(reg_lambda=2, reg_alpha=0.3), THREE, 3),
        (lgbm(class_weight="balanced"), THREE, 3),
        (lgbm(is_unbalance=True), BINARY, 3),
        (lgbm(scale_pos_weight=2.5), BINARY, 3),
        (lgbm(boosting_type="dart"), BINARY, 1),
        (lgbm(True), NUMBERS, 2),
        (lgbm(True, objective="tweedie"), POSITIVE, 3),
        (lgbm(True, objective="l1"), NUMBERS, 1),
        (xgb(), THREE, 2),
        (xgb(scale_pos_weight=2.5), BINARY, 2),
        (xgb(tree_method="exact", gamma=1), BINARY, 2),
        (xgb(max_delta_step=0.5), BINARY, 2),
        (xgb(True), NUMBERS, 2),
        (xgb(True, objective="count:poisson"), POSITIVE, 2),
        (cat(leaf_estimation_iterations=1), BINARY, 2),
        (cat(leaf_estimation_iterations=10), BINARY, 1),
        (cat(), THREE, 1),
        (cat(auto_class_weights="Balanced"), BINARY, 1),
        (cat(True, grow_policy="Depthwise"), NUMBERS, 2),
        (tree.DecisionTreeClassifier(max_depth=4, class_weight="balanced"), BINARY, 1),
        (tree.DecisionTreeRegressor(max_depth=4), NUMBERS, 3),
        (ensemble.ExtraTreesClassifier(3, min_samples_leaf=8, random_state=0), THREE, 1),
        (Logistic(), BINARY, None),
        (make_pipeline(StandardScaler(), Logistic(C=0.1)), THREE, None),
        (Logistic(solver="liblinear", C=0.05), BINARY, None),
        (Logistic(solver="saga", l1_ratio=0.5, C=0.05, random_state=0), BINARY, None),
        (Logistic(class_weight={0: 1, 1: 3}), BINARY, None),
        (linear_model.LassoCV(cv=2), NUMBERS, None),
        (LinearSVC(), THREE, None),
        (linear_model.RidgeClassifier(), THREE, None),
        (linear_model.Ridge(30), NUMBERS, None),
        (linear_model.RidgeCV(), NUMBERS, None),
        (linear_model.BayesianRidge(), NUMBERS, None),
        (linear_model.LinearRegression(), NUMBERS, None),
        (linear_model.ElasticNet(0.05), NUMBERS, None),
        (linear_model.PoissonRegressor(), POSITIVE, None),
        (naive_bayes.GaussianNB(), THREE, None),
        (naive_bayes.BernoulliNB(), THREE, None),
        (GridSearchCV(hist(), {"max_depth": [2, 3]}, cv=2), BINARY, 3),
        (CalibratedClassifierCV(hist(), cv=2, ensemble=False), BINARY, 3),
        (OneVsRestClassifier(hist()), THREE, 3),
        (TransformedTargetRegressor(hist(True), func=np.log, inverse_func=np.exp), POSITIVE, 2),
        (ensemble.VotingClassifier([("a", hist()), ("b", Logistic())]), BINARY, 3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_membership_satisfies_exact_equations(recipe, labels, sums):
    assert_exact(fit(recipe, labels), labels, sums)


def test_xgboosts_absolute_error_is_read_exactly_or_skipped():
    """Its leaves count rows in XGBoost 3.2, and no longer do in 3.4."""
    model = fit(xgb(True, objective="reg:absoluteerror"), NUMBERS)
    if Version(xgboost.__version__) < Version("3.4"):
        assert_exact(model, NUMBERS, 1)
        model = fit(model, NUMBERS, sample_weight=WEIGHTS)
    assert "do not count rows" in read_equations(model, ROWS, NUMBERS).reason


@pytest.mark.parametrize(
    "recipe",
    [hist(), lgbm(), xgb(enable_categorical=True), cat(cat_features=["e"])],
    ids=lambda value: type(value).__name__,
)
def test_categorical_splits(recipe):
    assert_exact(fit(recipe, BINARY, CATEGORICAL), BINARY, rows=CATEGORICAL)


@pytest.mark.parametrize(
    "recipe", [Logistic(), lgbm(), xgb(), tree.DecisionTreeClassifier(max_depth=4)], ids=repr
)
def test_sparse_rows(recipe):
    rows = sparse.csr_matrix(ROWS)
    assert_exact(fit(recipe, BINARY, rows), BINARY, rows=rows)


def test_columns_too_large_to_square_in_single_precision():
    rows = ROWS * 1e12
    assert_exact(fit(make_pipeline(StandardScaler(), Logistic()), BINARY, rows), BINARY, rows=rows)


def test_native_boosters_need_no_settings():
    model = fit(xgb(learning_rate=0.13, reg_lambda=2.7, reg_alpha=0.2), BINARY)
    assert_exact(reloaded(model), BINARY, 2)
    assert_exact(fit(lgbm(learning_rate=0.3), THREE).booster_, THREE, 3)


@pytest.mark.parametrize("labels", [BINARY, THREE])
def test_class_weights_given_as_row_weights_are_recovered(labels):
    weights = compute_sample_weight("balanced", labels[MEMBERS])
    equations = assert_exact(fit(xgb(), labels, sample_weight=weights), labels, 2)
    assert equations.systems[0].fitted == pytest.approx(400)


def test_unknown_row_weights_leave_counts_or_a_warning():
    assert assert_exact(fit(lgbm(), BINARY, sample_weight=WEIGHTS), BINARY, 1).notes
    assert assert_exact(fit(hist(), BINARY, sample_weight=WEIGHTS), BINARY, 1).notes
    uncounted = read_equations(fit(xgb(), BINARY, sample_weight=WEIGHTS), ROWS, BINARY)
    assert "row weights" in uncounted.weakened


@pytest.mark.parametrize(
    ("recipe", "labels"),
    [
        (ensemble.RandomForestClassifier(5, max_depth=3, random_state=0), THREE),
        (
            ensemble.RandomForestClassifier(
                5, max_depth=3, class_weight="balanced", random_state=0
            ),
            BINARY,
        ),
        (ensemble.RandomForestRegressor(5, max_depth=3, max_samples=0.5, random_state=0), NUMBERS),
        (
            ensemble.BaggingClassifier(
                tree.DecisionTreeClassifier(max_depth=3), max_features=0.6, random_state=0
            ),
            THREE,
        ),
        (Classic(n_estimators=10, subsample=0.7, random_state=0), BINARY),
        (lgbm(subsample=0.7, subsample_freq=1), BINARY),
        (xgb(subsample=0.7), BINARY),
    ],
    ids=lambda value: type(value).__name__,
)
def test_drawn_rows_leave_errors_of_the_stated_size(recipe, labels):
    equations = read_equations(fit(recipe, labels), ROWS, labels)
    # The median of a standard normal's size is 0.67.
    assert 0.4 < np.median(errors(equations, MEMBERS)) < 1.2
    assert equations.systems[0].fitted == pytest.approx(400, rel=0.1)


@pytest.mark.parametrize(("subsample", "rate"), [(1.0, 1), (0.8, 0)])
def test_a_native_xgboost_file_shows_whether_rows_were_drawn(subsample, rate):
    model = reloaded(fit(xgb(n_estimators=30, subsample=subsample), BINARY))
    (system,) = read_equations(model, ROWS, BINARY).systems
    assert {tally.rates.max() for tally in system.tallies} == {rate}


def test_thresholds_name_rows_that_the_tree_saw():
    model = fit(tree.DecisionTreeClassifier(random_state=0), THREE)
    (tally,) = read_equations(model, ROWS, THREE).systems[0].tallies
    rows, groups, doubt = tally.witnesses
    seen = np.bincount(groups, MEMBERS[rows]) > 0
    assert (doubt == 0).sum() > 100
    assert seen[doubt == 0].all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_scaler_does_not_stand_in_for_an_unread_model():
    network = make_pipeline(StandardScaler(), MLPClassifier(4, max_iter=3))
    skipped = read_equations(fit(network, BINARY), ROWS, BINARY)
    assert "MLPClassifier" in skipped.reason
    assert not skipped.blocks_pass
    committee = ensemble.VotingClassifier([("a", network), ("b", hist())])
    assert "MLPClassifier" in read_equations(fit(committee, BINARY), ROWS, BINARY).weakened


def test_target_encoding_is_reported_as_a_weakness():
    encode = make_column_transformer((TargetEncoder(), [4]), remainder="passthrough")
    model = fit(make_pipeline(encode, hist()), BINARY)
    assert "target encoder" in read_equations(model, ROWS, BINARY).weakened


def test_counts_of_resampled_copies_are_not_taken_for_counts_of_rows():
    model = fit(BalancedRandomForestClassifier(2), BINARY)
    assert "resampled copies" in read_equations(model, ROWS, BINARY).reason


def test_changed_fields_give_a_skip():
    renamed = fit(ensemble.RandomForestClassifier(2), BINARY)
    del renamed._n_samples
    assert "AttributeError" in read_equations(renamed, ROWS, BINARY).reason

    rescaled = fit(hist(), BINARY)
    predict = rescaled._raw_predict
    rescaled._raw_predict = lambda rows: 0.1 * predict(rows)
    skipped = read_equations(rescaled, ROWS, BINARY)
    assert isinstance(skipped, Skipped)
    assert "do not reproduce" in skipped.reason


@pytest.mark.parametrize(
    "recipe",
    [
        hist(early_stopping=True, class_weight="balanced"),
        Classic(n_estimators=2),
        ensemble.RandomForestClassifier(2, max_depth=3),
        ensemble.BaggingClassifier(n_estimators=2, max_features=0.6),
        Logistic(class_weight="balanced"),
        linear_model.RidgeClassifierCV(),
        naive_bayes.BernoulliNB(),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_renamed_field_gives_a_skip_or_changes_nothing(recipe):
    model = fit(recipe, BINARY)
    whole = read_equations(model, ROWS, BINARY).to_arrays()
    for name in list(vars(model)):
        field = vars(model).pop(name)
        equations = read_equations(model, ROWS, BINARY)
        vars(model)[name] = field
        if not isinstance(equations, Skipped):
            np.testing.assert_equal(equations.to_arrays(), whole, name)


def test_wiped_parents_of_classic_boosting_cost_sums_and_spoil_none():
    model = fit(Classic(n_estimators=10, random_state=0), BINARY)
    for (member,) in model.estimators_:
        member.tree_.value[member.tree_.children_left >= 0] = 0
    assert_exact(model, BINARY, 2)


def test_trees_left_out_for_want_of_memory_are_reported():
    tallies = read_equations(fit(hist(), BINARY), ROWS, BINARY).systems[0].tallies
    kept, weakened = reading.collect(tallies, 10, room=tallies[0].nbytes + 1)
    assert len(kept) == 2
    assert "2 of the model's 10 trees" in weakened
    assert reading.collect(tallies, 10) == (tallies, None)
