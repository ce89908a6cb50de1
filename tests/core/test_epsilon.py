import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from leakaudit.core.epsilon import lower_bound


def randomised_response(rng, epsilon, inside, outside, delta=0.0):
    """Each row's membership under (ε, δ)-DP: δ of the rows give it away outright."""
    members = rng.permutation(inside + outside) < inside
    truthful = rng.random(len(members)) < expit(epsilon)
    scores = np.where(members == truthful, 1.0, -1.0)
    return np.where(rng.random(len(members)) < delta, np.where(members, 2, -2), scores), members


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize(("inside", "outside"), [(1000, 1000), (200, 3000), (3000, 200)])
@pytest.mark.parametrize("epsilon", [0.0, 1.0, 3.0])
def test_the_bound_exceeds_epsilon_in_at_most_one_trial_of_twenty(epsilon, inside, outside, tied):
    rng = np.random.default_rng(2023)
    bounds = []
    for _ in range(200):
        scores, members = randomised_response(rng, epsilon, inside, outside)
        bounds.append(lower_bound(scores if tied else scores + rng.random(len(scores)), members))
    assert np.mean(np.array(bounds) > epsilon) <= 0.05
    assert np.median(bounds) >= epsilon / 2


def test_the_bound_reaches_most_of_epsilon_at_ten_thousand_rows_a_side():
    rng = np.random.default_rng(2023)
    bounds = [lower_bound(*randomised_response(rng, 1, 10_000, 10_000)) for _ in range(40)]
    assert min(bounds) >= 0.8


def test_rows_given_away_under_delta_refute_nothing():
    rng = np.random.default_rng(2023)
    trials = [randomised_response(rng, 0.5, 10_000, 10_000, delta=0.003) for _ in range(40)]
    assert np.mean([lower_bound(*trial) > 0.5 for trial in trials]) > 0.9
    assert np.mean([lower_bound(*trial, delta=0.003) > 0.5 for trial in trials]) <= 0.05


def test_a_small_delta_costs_little():
    trial = randomised_response(np.random.default_rng(0), 1, 10_000, 10_000)
    assert 0.9 < lower_bound(*trial, delta=1e-5) < lower_bound(*trial)


def test_equal_scores_show_nothing_even_with_members_listed_first():
    assert lower_bound(np.zeros(2000), np.arange(2000) < 500) == 0


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=200), st.randoms())
def test_the_bound_is_finite_and_ignores_row_order(rows, random):
    def bound():
        return lower_bound(np.array([s for s, _ in rows]), np.array([m for _, m in rows], bool))

    before = bound()
    random.shuffle(rows)
    assert 0 <= before == bound() < np.inf
