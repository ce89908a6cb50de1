import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import LabelEncoder

from leakaudit.tables import distinct_classes, find_column, match_classes

ONE_AND_ZERO = [[1, 0], [1.0, 0.0], ["1", "0"], [" 1.0", "0.0 "], [True, False], ["TRUE", "false"]]


@pytest.mark.parametrize("values", ONE_AND_ZERO)
@pytest.mark.parametrize("classes", ONE_AND_ZERO)
def test_labels_match_by_value(values, classes):
    assert match_classes(pd.Series(values), classes[::-1]).tolist() == [1, 0]
    assert match_classes(np.array(values), classes).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("values", "classes", "expected"),
    [
        ([" >50K.", "<=50k", "50K", None], ["<=50K", ">50K"], [1, 0, -1, -1]),
        (["a", "A", "a."], ["A", "a"], [1, 0, -1]),
        (["7", "007", "07"], ["007", "7"], [1, 0, -1]),
        (["Zoe\u0308"], ["Zoë"], [0]),
        (np.float32([0.1, 0.2]), [0.2, 0.1], [1, 0]),
        ([2**60 + 1], [str(2**60), str(2**60 + 1)], [1]),
    ],
)
def test_the_closest_spelling_wins_and_a_tie_matches_nothing(values, classes, expected):
    assert match_classes(pd.Series(values), classes).tolist() == expected


def test_spellings_of_one_value_are_one_class():
    assert distinct_classes(pd.Series([1.0, "1", " b", "b", "B", None, 0])) == [0, 1, "B", "b"]


@given(st.lists(st.integers(-20, 20), min_size=1), st.sampled_from([int, float, str]))
def test_classes_are_numbered_as_scikit_learn_numbers_them(numbers, kind):
    values = pd.Series(map(kind, numbers))
    expected = LabelEncoder().fit_transform(values)
    assert match_classes(values, distinct_classes(values)).tolist() == expected.tolist()


def test_columns_are_found_loosely_but_never_ambiguously():
    assert find_column("marital_status", ["id", " Marital Status "]) == " Marital Status "
    assert find_column("_2nd_gain", ["2nd-gain"]) == "2nd-gain"
    assert find_column("age_30", ["age<30", "age>30"]) is None
    assert find_column("age<30", ["age>30"]) is None
    assert find_column("b", ["B", "b"]) == "b"
    assert find_column("AGE", ["Age", "age"]) is None
