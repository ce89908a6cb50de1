"""Whole audits of models that make references hard to train."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import leakaudit
from tests.core.references.cases import FOREST, table


def audit(model, rows, labels, size, **options):
    """The first `size` rows are the candidates, and as many again the holdout."""
    holdout = slice(size, 2 * size)
    options = {"release": "scores", "adversaries": ["threshold", "rmia"], **options}
    sets = (rows[:size], labels[:size]), (rows[holdout], labels[holdout])
    return leakaudit.audit(model, *sets, cores=1, **options)


def result(report, adversary):
    return next(one for one in report.membership if one.adversary == adversary)


def test_a_forest_fitted_on_both_tables_does_not_pass_when_it_can_only_be_asked():
    rows, labels = table(3000)
    forest = clone(FOREST).fit(rows, labels)
    report = audit(lambda rows: forest.predict_proba(rows), rows, labels, 1500, references=4)

    assert report.verdict == "inconclusive"
    assert "refitted_on_holdout" in [obstacle.code for obstacle in report.obstacles]


def test_a_frozen_forest_inside_a_calibrator_shows_its_leak():
    rows, labels = table(1800)
    forest = FrozenEstimator(clone(FOREST).fit(rows[:600], labels[:600]))
    model = CalibratedClassifierCV(forest, method="isotonic").fit(rows[1200:], labels[1200:])
    report = audit(model, rows, labels, 600)

    assert report.verdict == "fail"
    assert result(report, "rmia").auc.value > result(report, "threshold").auc.value + 0.05


def test_too_few_minority_rows_for_smote_cost_the_references_and_the_pass():
    imblearn = pytest.importorskip("imblearn.pipeline")
    smote = pytest.importorskip("imblearn.over_sampling").SMOTE(random_state=0)
    rows, labels = table(800)[0], np.zeros(800, int)
    labels[np.argsort(rows.a[:400])[-8:]] = 1
    model = imblearn.make_pipeline(smote, LogisticRegression()).fit(rows[:400], labels[:400])
    report = audit(model, rows, labels, 400)

    assert [one.adversary for one in report.membership] == ["threshold"]
    assert "0 of 8" in next(one.reason for one in report.skipped if one.adversary == "rmia")
    assert any("0 of 8" in obstacle.message for obstacle in report.obstacles)


def test_a_category_in_one_row_fails_no_reference():
    rows, labels = table(600)
    rows["job"] = ["pilot", *["cook"] * 599]
    encoder = make_column_transformer((OneHotEncoder(), ["job"]), remainder="passthrough")
    model = make_pipeline(encoder, clone(FOREST)).fit(rows[:300], labels[:300])
    report = audit(model, rows, labels, 300)

    assert (report.references.used, report.references.recipe) == (8, "exact")
    assert not any(notice.code.startswith("references") for notice in report.warnings)


@pytest.mark.parametrize("library", ["scikit-learn", "xgboost"])
def test_a_class_of_two_rows_shifts_no_column(library):
    rows, labels = table(1000, classes=3)
    labels += 1
    labels[[0, 1]] = 0
    model = clone(FOREST)
    if library == "xgboost":
        model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=15, n_jobs=1)
    report = audit(model.fit(rows[:500], labels[:500]), rows, labels, 500)

    assert report.references.used == 8
    assert report.references.stability.value > 0
    assert result(report, "rmia").auc.value > result(report, "threshold").auc.value + 0.05


def test_the_adult_forest_gives_up_a_fifth_of_its_members_without_its_recipe(data_dir):
    from benchmarks.panel import CASES

    case = CASES["adult-forest"]
    forest, candidates, holdout = case.build()
    report = leakaudit.audit(
        lambda rows: forest.predict_proba(rows),
        candidates,
        holdout,
        case.label,
        references=4,
        cores=1,
    )

    detection = next(one for one in result(report, "fused").tpr_at_fpr if one.fpr == 0.01)
    assert detection.tpr.low > 0.2
