"""The adversaries that read the file, through whole audits."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import leakaudit

FOREST = RandomForestClassifier(30, random_state=0)
BOOSTING = HistGradientBoostingClassifier(max_iter=30, random_state=0)


def table(seed, rows=600):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    frame["secret"] = rng.integers(0, 3, rows)
    return frame.assign(y=(frame.a + frame.secret + rng.normal(size=rows) > 1).astype(int))


CANDIDATES, HOLDOUT = table(0), table(1)


def trained(recipe, rows=CANDIDATES):
    return clone(recipe).fit(rows.drop(columns="y"), rows.y)


def audit(model, adversary="equations", candidates=CANDIDATES, **options):
    return leakaudit.audit(
        model, candidates, HOLDOUT, "y", adversaries=[adversary], cores=1, **options
    )


@pytest.mark.parametrize(
    ("recipe", "auc"),
    [
        (FOREST, 0.98),
        (BOOSTING, 0.98),
        (clone(BOOSTING).set_params(early_stopping=True, n_iter_no_change=30), 0.92),
        (CalibratedClassifierCV(FOREST, cv=2), 0.98),
        (XGBClassifier(n_estimators=40, subsample=0.8, n_jobs=1), 0.8),
    ],
)
def test_members_are_found(recipe, auc):
    assert audit(trained(recipe)).membership[0].auc.value > auc


def test_a_sandboxed_file_gives_the_live_model_s_scores(tmp_path):
    model = trained(BOOSTING)
    joblib.dump(model, tmp_path / "model")
    from_file = audit(tmp_path / "model", trust_models=True)
    assert from_file.records.equations.to_numpy() == pytest.approx(audit(model).records.equations)


@pytest.mark.parametrize("recipe", [FOREST, BOOSTING])
def test_half_of_the_training_set_still_shows(recipe):
    report = audit(trained(recipe, pd.concat([CANDIDATES, table(2)])))
    assert report.membership[0].auc.low > 0.65


@pytest.mark.parametrize("recipe", [FOREST, BOOSTING])
def test_a_model_of_other_people_shows_nothing(recipe):
    (result,) = audit(trained(recipe, table(2))).membership
    assert result.auc.low < 0.5 < result.auc.high


def test_a_clean_linear_pipeline_is_examined_and_passes():
    candidates, holdout = table(3, 2500), table(4, 2500)
    model = trained(make_pipeline(StandardScaler(), LogisticRegression()), candidates)
    report = leakaudit.audit(model, candidates, holdout, "y", adversaries=["equations"], cores=1)
    assert report.verdict == "pass"
    assert report.membership[0].details["equations"] == 6 + 11


def test_sums_over_many_more_rows_than_the_candidates_block_a_pass():
    model = trained(XGBClassifier(n_estimators=2, max_depth=2, n_jobs=1), table(2, 3000))
    report = audit(model)
    assert report.verdict == "inconclusive"
    assert "about 3,000 rows" in " ".join(report.reasons)


def test_a_field_that_changed_its_meaning_blocks_a_pass():
    model = trained(clone(BOOSTING).set_params(max_depth=2))
    assert "far from" not in audit(model).model_dump_json()
    for (predictor,) in model._predictors[1:]:
        predictor.nodes["gain"] *= 2
    assert "far from" in audit(model).model_dump_json()


def test_nearest_neighbours_hand_over_their_rows():
    model = trained(make_pipeline(StandardScaler(), KNeighborsClassifier(25)))
    assert audit(model, "stored_rows").membership[0].advantage.value > 0.99


def test_an_attribute_is_recovered_for_members_alone():
    (result,) = audit(trained(FOREST), "attribute_equations", sensitive=["secret"]).attribute
    assert result.member_accuracy.value > 0.8
    assert result.holdout_accuracy.value == pytest.approx(result.baseline_accuracy.value, abs=0.06)
