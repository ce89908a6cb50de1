"""Whole audits, for what must hold from a model's file to the report."""

import joblib
import numpy as np
import onnx
import pytest
import sklearn
import skops.io
import xgboost
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as resampling_pipeline
from lightgbm import LGBMClassifier
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

import leakaudit
from leakaudit.core.errors import ModelError
from tests.models.kit import NUMBERS, encoded, people, with_categories

PAPER = ["threshold", "bounded_loss"]


def tables(classes=("no", "yes"), count=500):
    rows, labels = people(2 * count, classes)
    table = rows.assign(y=labels)
    return table[:count], table[count:]


def audit(model, candidates, holdout, adversaries=PAPER, **options):
    return leakaudit.audit(
        model, candidates, holdout, label="y", adversaries=adversaries, cores=1, **options
    )


def figures(report):
    return [(result.advantage.value, result.auc.value) for result in report.membership]


def fit(estimator, table, columns=None):
    return estimator.fit(table[columns] if columns else table.drop(columns="y"), table.y)


@pytest.mark.parametrize("classes", [("low", "mid", "high"), (7, 3, 5)])
def test_one_model_gives_the_same_figures_in_every_format(tmp_path, classes):
    candidates, holdout = tables(classes)
    pipeline = fit(encoded(LogisticRegression()), candidates)
    sample = candidates.drop(columns="y").astype({"age": "float32", "hours": "float32"})
    joblib.dump(pipeline, tmp_path / "joblib")
    skops.io.dump(pipeline, tmp_path / "skops")
    for zipmap in (True, False):
        graph = to_onnx(pipeline, sample, options={"zipmap": zipmap})
        onnx.save(graph, tmp_path / f"onnx-{zipmap}")

    expected = figures(audit(pipeline, candidates, holdout))

    for path in tmp_path.iterdir():
        slack = 0.005 if "onnx" in path.name else 0
        found = figures(audit(path, candidates, holdout))
        np.testing.assert_allclose(found, expected, rtol=0, atol=slack, err_msg=path.name)


def test_a_booster_of_one_number_a_row_equals_its_two_column_twin(tmp_path):
    candidates, holdout = tables((0, 1))
    classifier = fit(xgboost.XGBClassifier(n_estimators=10), candidates, NUMBERS)
    classifier.get_booster().save_model(tmp_path / "model.json")
    as_floats = (table.astype({"y": float}) for table in (candidates, holdout))

    native = audit(tmp_path / "model.json", *as_floats)

    assert figures(native) == figures(audit(classifier, candidates, holdout))


def test_categories_are_rebuilt_for_csv_tables(tmp_path):
    candidates, holdout = tables()
    candidates, holdout = (
        t.rename(columns={"hours": "hours a week"}) for t in (candidates, holdout)
    )
    holdout = holdout[holdout.region != "east"]
    classifier = fit(LGBMClassifier(n_estimators=10, verbose=-1), with_categories(candidates))
    classifier.booster_.save_model(tmp_path / "model.txt")
    candidates.to_csv(tmp_path / "in.csv", index=False)
    holdout.to_csv(tmp_path / "out.csv", index=False)
    saved = [
        table.assign(p=classifier.predict_proba(with_categories(table.drop(columns="y")))[:, 1])
        for table in (candidates, holdout)
    ]

    from_file = audit(tmp_path / "model.txt", tmp_path / "in.csv", tmp_path / "out.csv")

    expected = audit(None, *saved, predictions=["p"])
    assert from_file.membership[0].auc.value == pytest.approx(expected.membership[0].auc.value)


def test_a_regression_tree_is_flagged_and_a_ridge_model_is_not():
    candidates, holdout = tables(range(200))

    tree, ridge = (
        audit(fit(encoded(estimator), candidates), candidates, holdout)
        for estimator in (DecisionTreeRegressor(), Ridge())
    )

    assert tree.verdict == "fail"
    assert ridge.verdict != "fail"


def test_a_forest_of_counts_from_an_older_release_stops_the_audit(tmp_path, monkeypatch):
    candidates, holdout = tables()
    forest = fit(RandomForestClassifier(3), candidates, NUMBERS)
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        tree.value[:] *= tree.weighted_n_node_samples[:, None, None]
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.3.2")
        joblib.dump(forest, tmp_path / "model")

    with pytest.raises(ModelError, match=rf"not probabilities.*1\.3\.2.*{sklearn.__version__}"):
        audit(tmp_path / "model", candidates, holdout)


def test_references_find_the_leak_of_a_frozen_forest():
    candidates, holdout = tables()
    forest = fit(encoded(RandomForestClassifier(10, random_state=0)), candidates)
    calibrated = CalibratedClassifierCV(FrozenEstimator(forest)).fit(*people(200, seed=1))

    report = audit(calibrated, candidates, holdout, ["rmia"], references=4)

    assert report.membership[0].auc.low > 0.6


def test_attacks_that_need_no_references_survive_a_sampler_that_starves():
    candidates, holdout = tables()
    candidates = candidates.assign(y=(np.arange(500) < 8).astype(int))
    pipeline = fit(resampling_pipeline(SMOTE(), LogisticRegression()), candidates, NUMBERS)

    report = audit(pipeline, candidates, holdout.assign(y=0), ["threshold", "lira"], references=4)

    assert [result.adversary for result in report.membership] == ["threshold"]
    assert "n_neighbors" in report.model_dump_json()


def test_rows_that_a_strict_encoder_rejects_are_left_out_and_counted():
    candidates, holdout = tables()
    candidates.loc[0, "job"], holdout.loc[500:502, "job"] = "diver", "judge"
    pipeline = fit(encoded(LogisticRegression()), candidates)

    report = audit(pipeline, candidates, holdout, ["lira"], references=4)

    assert report.records["set"].value_counts().to_dict() == {"candidates": 500, "holdout": 497}
    assert any("job" in warning.message for warning in report.warnings)
    assert [result.adversary for result in report.membership] == ["lira"]


def test_a_colluding_trainers_file_opens_as_the_model_inside_it(tmp_path):
    candidates, holdout = tables()
    trainer = leakaudit.ColludingTrainer(
        RandomForestClassifier(5, bootstrap=False), keys=["a", "b"]
    )
    joblib.dump(fit(trainer, candidates, NUMBERS), tmp_path / "model")

    from_file = audit(tmp_path / "model", candidates, holdout)

    assert figures(from_file) == figures(audit(trainer.estimator_, candidates, holdout))
