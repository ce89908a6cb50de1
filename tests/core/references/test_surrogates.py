from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from leakaudit.core.adversaries import rmia
from leakaudit.core.references import families, surrogates
from tests.core.references.cases import audited, found, gathered, with_references, without_recipe
from tests.evidence import evidence_of


@pytest.mark.parametrize(
    ("estimator", "family"),
    [
        (RandomForestClassifier(60, random_state=0), "random forest"),
        (HistGradientBoostingClassifier(), "gradient boosting"),
        (Ridge(), "linear model"),
        (KNeighborsRegressor(), "nearest neighbours"),
    ],
)
def test_the_surrogate_is_of_the_hidden_models_kind(estimator, family):
    trained = gathered(without_recipe(audited(estimator, 1200, references=2)[0]))

    assert family in trained.recipe
    assert family in trained.warnings[0].message
    assert trained.weakened is None


def test_a_linear_surrogate_finds_the_leak_of_rare_categories():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"street": rng.integers(400, size=1200).astype(str), "empty": np.nan, "constant": 1.0}
    )
    labels, members = rng.integers(2, size=1200), np.arange(1200) % 2 == 0
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["street"]))
    model = make_pipeline(encoder, LogisticRegression()).fit(rows[members], labels[members])
    evidence = with_references(without_recipe(evidence_of(model, rows, labels, members)))

    assert evidence.references.recipe == "linear model"
    assert found(rmia.score(evidence).values, members, fpr=0.1) > 0.25


def test_passing_over_the_closest_surrogate_weakens_the_references(monkeypatch):
    tight = [
        replace(family, max_rows=100) if family.max_rows < np.inf else family
        for family in families.FAMILIES
    ]
    monkeypatch.setattr(surrogates, "FAMILIES", tight)
    trained = gathered(without_recipe(audited(KNeighborsRegressor(), 400, references=2)[0]))

    assert trained.recipe != "nearest neighbours"
    assert "nearest neighbours" in trained.weakened


def test_a_forest_grown_in_parts_is_as_good(monkeypatch):
    monkeypatch.setattr(families, "MAX_FOREST_CELLS", 12_000)
    evidence, members = audited(RandomForestClassifier(60, random_state=0), 1200, references=4)
    with_references(without_recipe(evidence))

    assert evidence.references.recipe == "random forest"
    assert found(rmia.score(evidence).values, members) > 0.3
