"""A model behind MLflow or MLServer is the model itself."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import leakaudit
from leakaudit.models.endpoint import Endpoint
from tests.models.endpoint.real_servers import mlflow_server, mlserver

PAPER = ["bounded_loss", "threshold", "threshold_train_only", "general"]


@pytest.fixture(scope="module")
def adult(public_table):
    """Candidates and holdout with missing text and numbers, and a forest fitted to the first."""
    table = public_table("adult").sample(2000, random_state=0).replace("?", np.nan)
    table["age"] = table["age"].mask(np.arange(2000) % 50 == 7)
    candidates, holdout = table[:1000], table[1000:]
    rows = candidates.drop(columns="income")
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    forest = make_pipeline(
        make_column_transformer(
            (encoder, list(rows.select_dtypes("str"))), remainder="passthrough"
        ),
        RandomForestClassifier(20, random_state=0),
    )
    return candidates, holdout, forest.fit(rows, candidates["income"])


def assert_same_audit(url, protocol, adult, connect):
    candidates, holdout, forest = adult
    rows = holdout.drop(columns="income")
    assert rows.iloc[0].isna().any()
    answers = connect(url, protocol=protocol, batch_size=400).predict(rows)
    assert np.array_equal(answers, forest.predict_proba(rows))
    options = {"label": "income", "sensitive": ["marital_status"], "adversaries": PAPER}
    direct, served = (
        leakaudit.audit(model, candidates, holdout, release="scores", **options)
        for model in (forest, Endpoint(url=url, protocol=protocol))
    )
    assert served.verdict == "fail"
    assert (served.membership, served.attribute) == (direct.membership, direct.attribute)
    assert len(served.membership) + len(served.attribute) == len(PAPER)


def test_mlflow(adult, connect, tmp_path):
    with mlflow_server(adult[2], tmp_path) as url:
        assert_same_audit(url, "mlflow", adult, connect)


def test_mlserver(adult, connect, tmp_path):
    rows = np.random.default_rng(0).normal(size=(50, 3))
    models = {
        "forest": adult[2],
        "regressor": Ridge().fit(rows, rows.sum(axis=1)),
        "labels": LinearSVC().fit(rows, np.where(rows[:, 0] > 0, "yes", "no").astype(object)),
    }
    with mlserver(models, tmp_path) as urls:
        for name in ("regressor", "labels"):
            answers = connect(urls[name], protocol="v2").predict(
                pd.DataFrame(rows).rename(columns=str)
            )
            assert answers.tolist() == pytest.approx(models[name].predict(rows).tolist())
        assert_same_audit(urls["forest"], "v2", adult, connect)
