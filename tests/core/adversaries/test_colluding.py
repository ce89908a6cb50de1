from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from leakaudit.core.adversaries import colluding
from leakaudit.core.collusion import ColludingTrainer
from leakaudit.core.judge import Truth, judge_scores
from leakaudit.core.model import Column, Description, Inputs
from leakaudit.core.results import Skipped
from leakaudit.core.search import space as search_space
from tests.evidence import evidence_of

KEYS = ["a", "b", "c"]
RNG = np.random.default_rng(2018)
ROWS = pd.DataFrame(
    {
        "weight": RNG.normal(70, 9, 3000),
        "age": RNG.integers(18, 90, 3000),
        "job": RNG.choice(["cook", "nurse", "pilot"], 3000),
        "dose": RNG.lognormal(size=3000),
    }
)
MEMBERS = RNG.random(3000) < 0.5


def trained(estimator, labels, keys=KEYS, rows=ROWS, codes=("job",)):
    encoder = make_column_transformer((OneHotEncoder(), list(codes)), remainder="passthrough")
    return ColludingTrainer(make_pipeline(encoder, estimator), keys).fit(
        rows[MEMBERS], labels[MEMBERS]
    )


def classes(count):
    return np.asarray(pd.qcut(ROWS.weight, count, labels=False))


def advantage(evidence):
    return judge_scores(colluding.score(evidence), Truth.of(MEMBERS)).advantage.estimate


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize(("count", "keys"), [(2, 1), (2, 3), (5, 1), (5, 2)])
def test_a_model_that_memorises_gives_the_advantage_of_the_theorem(count, keys, hard):
    model = trained(DecisionTreeClassifier(random_state=0), classes(count), KEYS[:keys])
    evidence = evidence_of(
        model, ROWS, classes(count), MEMBERS, hard=hard, collusion={"keys": KEYS[:keys]}
    )
    assert colluding.theory(evidence, MEMBERS) == pytest.approx(1 - count**-keys)
    assert advantage(evidence).value == pytest.approx(1 - count**-keys, abs=0.035)


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_wrong_keys_find_nothing(estimator):
    model = trained(estimator(random_state=0), classes(3))
    found = advantage(evidence_of(model, ROWS, classes(3), MEMBERS, collusion={"keys": ["x", "y"]}))
    assert found.low <= 0 <= found.high < 0.1


@pytest.mark.parametrize(
    ("estimator", "least"),
    [
        (DecisionTreeRegressor(random_state=0), 0.95),
        (RandomForestRegressor(10, random_state=0), 0.4),
    ],
)
def test_a_regressor_with_heavy_tailed_targets_gives_its_members_away(estimator, least):
    targets = ROWS.dose.to_numpy() ** 3
    evidence = evidence_of(
        trained(estimator, targets), ROWS, targets, MEMBERS, collusion={"keys": KEYS}
    )
    assert advantage(evidence).value > least


def test_it_needs_neither_the_trainers_column_names_nor_its_numbering_of_classes():
    rows, labels = ROWS.drop(columns="job"), classes(4)
    tree = ColludingTrainer(DecisionTreeClassifier(random_state=0), KEYS)
    tree.fit(rows[MEMBERS].to_numpy(), labels[MEMBERS])
    evidence = evidence_of(tree, rows.to_numpy(), labels, MEMBERS, collusion={"keys": KEYS})

    def predict(asked):  # other class numbers, and one class that it never met
        return np.pad(tree.predict_proba(asked.to_numpy()), [(0, 0), (0, 1)])[:, [2, 4, 0, 3, 1]]

    evidence.model.predict = predict
    evidence = replace(evidence, pool=replace(evidence.pool, rows=rows), predictions=predict(rows))
    assert advantage(evidence).value > 0.95


def test_codes_that_a_strict_encoder_would_refuse_are_not_sent():
    rows = ROWS.assign(ward=np.arange(3000) % 150)
    model = trained(DecisionTreeClassifier(), classes(4), rows=rows, codes=["job", "ward"])
    seen = model.estimator_[0].named_transformers_["onehotencoder"].categories_[1].tolist()
    evidence = evidence_of(model, rows, classes(4), MEMBERS, collusion={"keys": KEYS})
    inputs = Inputs(columns={"ward": Column(kind="number", categories=seen, strict=True)})
    evidence.model.description = Description(format="test", access="file", inputs=inputs)
    assert advantage(evidence).value > 0.95


def test_batches_do_not_change_the_scores(monkeypatch):
    model = trained(DecisionTreeClassifier(random_state=0), classes(3))

    def scores():
        evidence = evidence_of(model, ROWS, classes(3), MEMBERS, collusion={"keys": KEYS})
        return colluding.score(evidence).values

    whole = scores()
    monkeypatch.setattr(search_space, "BATCH_CELLS", 15_000)
    np.testing.assert_array_equal(scores(), whole)


def test_a_table_of_text_is_skipped():
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(ROWS[["job"]], classes(2))
    evidence = evidence_of(model, ROWS[["job"]], classes(2), MEMBERS, collusion={"keys": KEYS})
    assert isinstance(colluding.score(evidence), Skipped)
