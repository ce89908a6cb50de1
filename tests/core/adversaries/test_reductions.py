"""Yeom et al. 2018, section 5: membership and attribute adversaries built from each other."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from leakaudit.core.adversaries import (
    attribute_oracle,
    general,
    multi_query_reduction,
    threshold_train_only,
    uniform_reduction,
)
from tests.evidence import evidence_of

SIZE = 100_000
MEMBERS = np.arange(SIZE) % 2 == 0


def gaussian(prior, shift):
    """A linear model whose errors are N(0, 1) on members and N(0, 2²) on the rest."""
    rng = np.random.default_rng(2018)
    rows = pd.DataFrame({"v": rng.normal(size=SIZE), "t": rng.choice(len(prior), SIZE, p=prior)})
    exact = rows.v + shift * rows.t
    labels = exact + rng.normal(size=SIZE) * np.where(MEMBERS, 1, 2)
    evidence = evidence_of(
        LinearRegression().fit(rows, exact), rows, labels, MEMBERS, sensitive="t"
    )
    return evidence, evidence.attributes[0]


def gap(outcomes):
    return outcomes[MEMBERS].mean() - outcomes[~MEMBERS].mean()


def test_the_oracles_membership_advantage_is_the_attribute_advantage_of_theorem_five():
    evidence, attribute = gaussian([0.5, 0.5], shift=2)
    advantage = gap(attribute_oracle.score(evidence).says_member)
    assert advantage == gap(general.guess(evidence, attribute).values == attribute.truth)
    assert advantage == pytest.approx(0.149882, abs=0.008)


@pytest.mark.parametrize("prior", [[0.5, 0.5], [0.7, 0.2, 0.1], [0.2] * 5])
def test_the_uniform_reduction_has_the_membership_advantage_over_the_number_of_values(prior):
    evidence, attribute = gaussian(prior, shift=1)
    advantage = gap(uniform_reduction.guess(evidence, attribute).values == attribute.truth)
    assert advantage == pytest.approx(0.299765 / len(prior), abs=0.008)
    predicted = uniform_reduction.theory(evidence, attribute, MEMBERS)
    assert predicted == pytest.approx(0.299765 / len(prior), abs=0.004)


def test_where_values_lie_far_apart_trying_them_all_keeps_the_whole_membership_advantage():
    evidence, attribute = gaussian([0.2, 0.5, 0.3], shift=50)
    guesses = multi_query_reduction.guess(evidence, attribute).values
    accepted = threshold_train_only.score(evidence).says_member > 0
    np.testing.assert_array_equal(guesses, np.where(accepted, attribute.truth, -1))
    assert accepted[MEMBERS].mean() == pytest.approx(math.erf(2**-0.5), abs=0.008)


def test_where_the_model_ignores_the_attribute_the_commonest_value_is_guessed():
    evidence, attribute = gaussian([0.2, 0.5, 0.3], shift=0)
    guesses = multi_query_reduction.guess(evidence, attribute).values
    assert set(guesses) == {-1, 1}
    assert gap(guesses == attribute.truth) == pytest.approx(0.299765 * 0.5, abs=0.008)
