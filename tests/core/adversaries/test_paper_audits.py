"""The paper's later adversaries through an ordinary request, however the model arrives."""

from contextlib import ExitStack

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import leakaudit
from tests.models.endpoint.mock_server import mock_server

KEYS = ["first-secret", "second-secret", "third-secret"]
RNG = np.random.default_rng(2018)
ROWS = pd.DataFrame(
    {
        "weight": np.where(RNG.random(600) < 0.05, np.nan, RNG.normal(70, 9, 600)),
        "job": RNG.choice(["cook", "nurse", "pilot"], 600),
        "age": RNG.integers(18, 90, 600),
        "smoker": RNG.random(600) < 0.3,
        "dose": RNG.normal(size=600),
    }
)
RISK = ROWS.dose + ROWS.age / 20 + (ROWS.job == "cook") + RNG.normal(size=600)
TABLE = ROWS.assign(risk=pd.qcut(RISK, 3, labels=["low", "some", "high"]).astype(str))


def pipeline(estimator):
    prepare = make_column_transformer(
        (OneHotEncoder(), ["job", "smoker"]), remainder=SimpleImputer()
    )
    return make_pipeline(prepare, estimator)


@pytest.fixture
def audit(tmp_path):
    """Fits a model, and audits it live or, from CSV files, as a file or behind an endpoint."""

    def run(estimator, way, **options):
        model = estimator.fit(ROWS[:300], TABLE.risk[:300])
        if way == "live":
            return leakaudit.audit(model, TABLE[:300], TABLE[300:], "risk", **options)
        tables = tmp_path / "candidates.csv", tmp_path / "holdout.csv"
        TABLE[:300].to_csv(tables[0], index=False)
        TABLE[300:].to_csv(tables[1], index=False)
        with ExitStack() as stack:
            if way == "file":
                (given,) = joblib.dump(model, tmp_path / "model.joblib")
            else:
                answer = model.predict if way == "labels" else model.predict_proba
                server = mock_server(lambda call: {"predictions": answer(call.rows).tolist()})
                given = stack.enter_context(server).url
            return leakaudit.audit(given, *tables, "risk", trust_models=True, **options)

    return run


@pytest.mark.parametrize("way", ["live", "file", "scores", "labels"])
def test_the_keys_expose_a_colluding_model(audit, way):
    trainer = leakaudit.ColludingTrainer(pipeline(DecisionTreeClassifier(random_state=0)), KEYS)
    report = audit(trainer, way, adversaries=["colluding"], collusion={"keys": KEYS})
    assert report.verdict == "fail"
    assert report.membership[0].advantage.value == pytest.approx(1 - 3**-3, abs=0.03)
    assert not any(key in report.model_dump_json() for key in KEYS)


@pytest.mark.parametrize(
    ("way", "method"),
    [("live", "exact"), ("file", "exact"), ("scores", "search"), ("labels", "search")],
)
def test_robust_says_how_it_found_the_worst_inputs(audit, way, method):
    options = {"adversaries": ["robust"], "robustness": {"radius": 0.2, "units": "standardized"}}
    model = pipeline(LogisticRegression(solver="newton-cholesky"))
    report = audit(model, way, **options)
    assert report.membership[0].details["method"] == method
    exact = audit(model, "live", **options).records.robust
    assert 0.2 < exact.mean() < model.score(ROWS, TABLE.risk) - 0.05
    assert np.mean(report.records.robust == exact) > 0.995


@pytest.mark.parametrize("way", ["file", "labels"])
def test_boundary_and_the_reductions_give_what_they_give_on_the_live_model(audit, way):
    names = ["boundary", "attribute_oracle", "uniform_reduction", "multi_query_reduction"]

    def advantages(way):
        tree = pipeline(DecisionTreeClassifier(random_state=0))
        report = audit(tree, way, adversaries=names, sensitive=["job"], release="labels")
        return {each.adversary: each.advantage for each in [*report.membership, *report.attribute]}

    live = advantages("live")
    assert list(live) == names
    assert live["boundary"].low > 0.2
    assert live["multi_query_reduction"].low > 0
    assert advantages(way) == live
