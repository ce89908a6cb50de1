import numpy as np
import pytest
from scipy.stats import false_discovery_control, hypergeom

from leakaudit.core.judge import Truth, exposure
from leakaudit.core.judge.roc import Roc
from leakaudit.core.results import Scores


def pool(seed, planted, shift, rows=5000):
    rng = np.random.default_rng(seed)
    order = rng.permutation(2 * rows)
    return rng.normal(size=2 * rows) + shift * (order < planted), order < rows, order < planted


@pytest.mark.parametrize("fitted", [False, True])
def test_planted_members_are_named(fitted):
    values, members, planted = pool(0, planted=100, shift=10)
    named = exposure.expose(Scores(values, fitted=fitted), Truth.of(members)).rows

    assert planted[named].sum() >= 90


def test_naming_equals_scipys_benjamini_hochberg():
    values, members, _ = pool(1, planted=900, shift=3)
    exposed = exposure.expose(Scores(values), Truth.of(members))
    adjusted = false_discovery_control(exposed.p_values[members])

    assert len(exposed.rows) > 100
    assert set(exposed.rows) == set(np.flatnonzero(members)[adjusted <= 0.05])


@pytest.mark.parametrize("fitted", [False, True])
def test_few_of_those_named_in_a_half_and_half_set_are_wrong(fitted):
    wrong = []
    for seed in range(60):
        values, candidates, trained_on = pool(seed, planted=1000, shift=2.5, rows=2000)
        named = exposure.expose(Scores(values, fitted=fitted), Truth.of(candidates)).rows
        wrong.append(1 - trained_on[named].mean())

    assert 0.01 < np.mean(wrong) <= 0.05


def test_the_chance_of_a_lead_is_hypergeometric():
    roc = Roc(np.r_[np.zeros(294), np.full(6, 2.0)], np.ones(100))

    assert exposure.lead(roc) == (6, pytest.approx(hypergeom.pmf(6, 400, 300, 6)))
