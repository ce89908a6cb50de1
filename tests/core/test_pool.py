import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from leakaudit.core import attribute
from leakaudit.core.pool import Pool, fingerprint, shuffle


@given(st.integers(0, 1000), st.integers(1, 300))
def test_the_pool_does_not_depend_on_the_files_row_order(seed, distinct):
    rng = np.random.default_rng(seed)
    keys, members = rng.integers(distinct, size=200).astype(np.uint64), np.arange(200) < 90
    other = rng.permutation(200)

    first, second = shuffle([keys], members, 0), other[shuffle([keys[other]], members[other], 0)]

    assert np.array_equal(keys[first], keys[second])
    assert np.array_equal(members[first], members[second])
    assert sorted(first) == list(range(200))


def test_position_says_nothing_about_membership_even_among_copies():
    keys, members = np.tile(np.arange(2000, dtype=np.uint64), 2), np.arange(4000) < 2000

    assert abs(members[shuffle([keys], members, 0)][::2].mean() - 0.5) < 0.04


def test_very_common_rows_are_spread_over_the_pool():
    keys = (np.arange(8000) % 4).astype(np.uint64)
    first_half = keys[shuffle([keys], np.arange(8000) < 4000, 0)][:4000]

    assert np.abs(np.bincount(first_half.astype(int)) - 1000).max() < 250


def test_fingerprints_ignore_types_and_column_order():
    rows = pd.DataFrame({"n": [1, 2, 2], "x": [0.1, np.nan, -0.0], "t": ["a", None, "b"]})
    other = rows.astype({"n": float, "x": "float32", "t": "category"})[["t", "x", "n"]]

    assert np.array_equal(fingerprint(rows), fingerprint(other))
    assert len(set(fingerprint(rows))) == 3


def test_folds_share_no_person():
    people = np.repeat(np.arange(5), [1, 2, 9, 1, 1])
    first, second = Pool(pd.DataFrame(index=people), None, None, people).folds

    assert set(people[first]) == {0, 1}
    assert set(people[second]) == {2, 3, 4}


def test_nearly_unique_numbers_are_tried_as_ten_bins():
    incomes = pd.DataFrame({"income": np.random.default_rng(0).lognormal(10, size=500)})
    described = attribute.describe("income", incomes)

    assert np.array_equal(described.truth, pd.qcut(incomes.income, 10, labels=False))
    assert described.values.income.isin(incomes.income).all()


def test_a_top_code_gets_a_bin_of_its_own():
    days = pd.DataFrame({"days": np.r_[np.arange(30), np.full(970, 999)]})

    assert np.array_equal(attribute.describe("days", days).truth, days.days == 999)


def test_a_one_hot_group_tries_only_patterns_that_occur():
    dummies = pd.get_dummies(pd.Series(list("abcab")), drop_first=True, dtype=int)
    described = attribute.describe("letter", dummies)

    assert described.values.to_numpy().tolist() == [[0, 0], [0, 1], [1, 0]]
    assert [described.names[value] for value in described.truth] == ["(none)", *"bc", "(none)", "b"]
