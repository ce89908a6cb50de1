import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from pandas.testing import assert_frame_equal

from leakaudit.core.errors import AuditError, TableError
from leakaudit.core.model import Column, Inputs
from leakaudit.tables import ReadOptions, as_table, fit_tables, read_table


def fit(candidates, holdout, *, features=None, label=None, others=(), not_features=(), **stated):
    return fit_tables(
        as_table(candidates),
        as_table(holdout),
        stated=Inputs(**stated),
        features=features,
        label=label,
        others=others,
        not_features=not_features,
    )


def fit_column(candidates, holdout, **column):
    stated = {"names": ("x",), "columns": {"x": Column(**column)}} if column else {}
    return fit({"x": candidates}, {"x": holdout}, **stated)


def said(fitted):
    return {warning.code: warning.message for warning in fitted.warnings}


def blocking(fitted):
    return [obstacle.code for obstacle in fitted.obstacles if obstacle.code != "no_labels"]


def test_columns_are_matched_by_name_and_the_rest_listed(people):
    holdout = people[people.columns[::-1]].rename(columns=lambda name: f" {name.upper()}")
    names = ("job", "age", "income")
    fitted = fit(people, holdout.assign(id=1), label="Y", others=["Job", "smoker"], names=names)
    both = pd.concat([people, people], ignore_index=True)
    assert_frame_equal(fitted.rows, both[list(names)])
    assert_frame_equal(fitted.others, both[["job", "smoker"]].rename(columns={"job": "Job"}))
    assert fitted.labels.tolist() == both["y"].tolist()
    assert (fitted.feature_of, fitted.ignored) == ({"Job": "job"}, ["name", "id"])
    assert fitted.members.tolist() == [True] * 6 + [False] * 6
    assert not fitted.warnings


@pytest.mark.parametrize(
    ("options", "inputs"),
    [
        ({}, {"z": 1, "a": 2, "m": 3}),
        ({"width": 3}, {"z": 1, "a": 2, "m": 3}),
        ({"not_features": ["A"]}, {"z": 1, "m": 3}),
        ({"features": ["m", "Z"]}, {"m": 3, "Z": 1}),
        ({"features": ["m", "a", "z"], "names": ("z", "m")}, {"z": 1, "m": 3}),
        ({"features": ["m", "z"], "names": ("f0", "f1")}, {"f0": 3, "f1": 1}),
    ],
)
def test_both_tables_follow_one_order(options, inputs):
    table = pd.DataFrame({"Unnamed: 0": [0], "z": [1], "a": [2], "y": [0], "m": [3]})
    rows = fit(table, table[sorted(table)], label="y", **options).rows
    assert list(rows) == list(inputs)
    assert rows.to_dict("records") == [inputs] * 2


def test_an_id_is_no_input_of_a_model_that_has_no_room_for_it():
    table = {"PatientId": [1, 2], "paid": [3, 4], "y": [0, 1]}
    assert fit(table, table, label="y", width=1).ignored == ["PatientId"]


def test_arrays_are_taken_in_the_models_order():
    fitted = fit(np.array([[1, 2, 0]]), np.array([[3, 4, 1]]), label="2", names=("z", "a"))
    assert fitted.rows.to_dict("list") == {"z": [1, 3], "a": [2, 4]}
    assert "columns_by_position" in said(fitted)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "incme"}, "no column 'incme' .the label.. Did you mean 'income'"),
        ({"others": ["sex"]}, "no column 'sex'"),
        ({"names": ("age", "height")}, "no column 'height'"),
        ({"label": "y", "width": 2}, "takes 2 columns.*`features`"),
        ({"features": ["age"], "width": 2}, "the model takes 2"),
        ({"features": ["age", "AGE"]}, "match one column"),
        ({"features": ["job", "age"], "names": ("age", "work")}, "in the model's order"),
    ],
)
def test_what_does_not_line_up_is_refused(people, options, cause):
    with pytest.raises(AuditError, match=cause):
        fit(people, people, **options)


@pytest.mark.parametrize("lacking", ["both", "holdout", "holdout's values"])
def test_without_labels_on_one_side_neither_has_them(people, lacking):
    bare = people.drop(columns="y")
    holdout = bare.assign(y=np.nan) if lacking == "holdout's values" else bare
    fitted = fit(bare, bare) if lacking == "both" else fit(people, holdout, label="y")
    assert fitted.labels is None
    assert list(fitted.rows) == list(bare)
    assert "understate" in fitted.obstacles[0].message


def test_rows_without_a_label_are_left_out_and_keep_their_numbers(people):
    fitted = fit(people.assign(y=[0, None, 1, 1, 0, 1]), people.assign(y=1), label="y")
    assert fitted.row_numbers.tolist() == [0, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5]
    assert fitted.rows["age"].tolist()[:2] == [34, 29]


def test_labels_spelt_differently_in_each_table_are_one_class():
    fitted = fit({"x": [1, 2], "y": ["<=50K", ">50K"]}, {"x": [3], "y": [">50K."]}, label="y")
    assert fitted.labels.tolist() == ["<=50K", ">50K", ">50K"]


@pytest.mark.parametrize(
    ("candidates", "holdout"),
    [
        ([1, 2], [1.0, 2.0]),
        (np.float32([0.1, 0.2]), [0.1, 0.2]),
        ([True, False], [1, 0]),
        ([True, None], ["True", None]),
        (["007", "12"], [7, 12]),
        ([7.0, None], ["7", None]),
        (["male", "female"], ["Male", "Female "]),
        (pd.Categorical(["b", "a"], ["b", "a"]), pd.Categorical(["b", "a"])),
        (["b", None], pd.Categorical(["b", None])),
        (pd.to_datetime(["2024-01-31", None]), ["2024-01-31", None]),
    ],
)
def test_the_same_values_look_the_same_from_either_table(candidates, holdout):
    rows = fit_column(candidates, holdout).rows
    assert_frame_equal(rows[:2], rows[2:].reset_index(drop=True), check_exact=True)
    assert rows["x"].nunique(dropna=False) == 2


def test_text_is_not_invented_for_a_column_that_one_table_leaves_empty():
    assert fit_column(["a", "b"], [np.nan]).rows["x"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("candidates", "holdout", "column", "cause"),
    [
        ([1, 2], ["3", "secret"], {}, r"row 1 of the holdout.*table\.text_columns"),
        (["1", "secret"], [3], {"kind": "number"}, r"row 1 of the candidates.*table\.missing"),
        (["5", "1,234"], ["2,345"], {}, r"table\.decimal"),
        (["5", "1,234"], [2], {"kind": "number"}, r"table\.decimal"),
        (["a", "c"], ["b"], {"kind": "category"}, r"table\.categories"),
    ],
)
def test_what_cannot_be_settled_names_its_option(candidates, holdout, column, cause):
    with pytest.raises(TableError, match=cause) as refusal:
        fit_column(candidates, holdout, **column)
    assert "secret" not in refusal.value.detail


def test_months_that_the_model_never_saw_block_a_pass_and_are_no_error():
    fitted = fit_column(["may"] * 50, ["nov"] * 40, kind="text", categories=("aug",))
    assert "50 of 50 candidates" in fitted.obstacles[-1].message


def test_a_stray_word_among_numbers_is_pointed_out():
    cells = [*map(str, range(50)), "?"]
    assert "table.missing" in said(fit_column(cells, cells))["numbers_read_as_text"]


@pytest.mark.parametrize(
    ("cells", "column", "expected"),
    [
        (["1.5", " 2", "NA"], {"kind": "number"}, [1.5, 2, np.nan]),
        ([7.0, 12.0, None], {"kind": "text"}, ["7", "12", np.nan]),
        ([7, 12], {"kind": "text", "categories": ("007", "012")}, ["007", "012"]),
        (["1", "2"], {"kind": "text", "categories": (1, 2)}, [1, 2]),
        (["a", "B", "new"], {"kind": "text", "categories": (" a", "b")}, [" a", "b", "new"]),
        ([True, False], {"kind": "text", "categories": ("false", "true")}, ["true", "false"]),
    ],
)
def test_values_reach_the_model_as_it_knows_them(cells, column, expected):
    found = fit_column(cells, cells, **column).rows
    assert_frame_equal(found, pd.DataFrame({"x": expected * 2}))


@pytest.mark.parametrize(
    ("categories", "counts", "numbers"),
    [
        (("a", "b"), "1 candidates and 2 holdout", [0, 2, 3, 0, 1]),
        (("a", "b", None), "0 candidates and 1 holdout", [0, 1, 2, 3, 0, 1, 3]),
    ],
)
def test_rows_that_a_strict_model_refuses_are_counted_on_each_side(categories, counts, numbers):
    candidates, holdout = ["a", None, "b", "a"], ["a", "b", "c", None]
    fitted = fit_column(candidates, holdout, kind="text", categories=categories, strict=True)
    assert fitted.row_numbers.tolist() == numbers
    assert counts in said(fitted)["rows_left_out"]
    assert "'x'" in said(fitted)["rows_left_out"]


@pytest.mark.parametrize("known_from", ["model", "option", "sorting"])
@pytest.mark.parametrize("trainer", [lightgbm.LGBMRegressor, xgboost.XGBRegressor])
def test_category_codes_from_csv_are_those_of_training(saved, trainer, known_from):
    categories = ["A", "B", "C"] if known_from == "sorting" else ["C", "unused", "A", "B"]
    rows = pd.DataFrame({"region": pd.Categorical(["B", "A", "C"] * 30, categories), "n": 1})
    model = trainer(n_estimators=5, enable_categorical=True, verbosity=0)
    model.fit(rows, rows["region"].cat.codes)
    known = tuple(categories) if known_from == "model" else None
    stated = Inputs(
        names=tuple(rows), columns={"region": Column(kind="category", categories=known)}
    )
    options = ReadOptions(categories={"region": categories} if known_from == "option" else {})
    originals = [rows, rows[rows["region"] != "A"]]
    tables = [read_table(saved(t.to_csv(index=False)), options, stated=stated) for t in originals]
    fitted = fit_tables(*tables, stated=stated, features=None, label=None)
    expected = pd.concat(originals, ignore_index=True)
    assert_frame_equal(fitted.rows, expected)
    assert np.array_equal(model.predict(fitted.rows), model.predict(expected))
