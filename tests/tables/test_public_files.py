"""Files as their publishers saved them, against their cleaned copies."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from leakaudit.core.errors import TableError
from leakaudit.core.model import Inputs
from leakaudit.tables import ReadOptions, distinct_classes, fit_tables, match_classes, read_table


@pytest.mark.parametrize(
    ("raw", "cleaned", "start", "classes"),
    [("adult.test", "adult", 32561, None), ("german.data", "german_credit", 0, ["good", "bad"])],
)
def test_file_without_a_header_asks_for_names_and_then_equals_its_copy(
    data_dir, public_table, raw, cleaned, start, classes
):
    path, copy = data_dir / "raw" / raw, public_table(cleaned)
    label = copy.columns[-1]
    with pytest.raises(TableError, match=r"no header row.*`table\.columns`"):
        fit_tables(read_table(path, label=label), copy, stated=Inputs(), features=None, label=label)
    table = read_table(path, ReadOptions(columns=list(copy)), label=label)
    copy = copy[start : start + len(table)].reset_index(drop=True)
    labels, expected = table.pop(label), copy.pop(label)
    assert_frame_equal(table, copy)
    own = distinct_classes(labels if classes else expected)
    assert (match_classes(labels, own) == match_classes(expected, classes or own)).all()


def test_semicolons_and_quotes(data_dir, public_table):
    table = read_table(data_dir / "raw" / "bank.csv")
    assert_frame_equal(table, public_table("bank_marketing")[:2000], check_dtype=False)


def test_free_text_and_empty_cells(data_dir):
    path = data_dir / "raw" / "titanic.csv"
    expected = pd.read_csv(path)
    assert_frame_equal(read_table(path, ReadOptions(trim=False)), expected)
    assert_frame_equal(read_table(path), expected.assign(Name=expected["Name"].str.strip()))


@pytest.mark.parametrize("name", ["california_housing", "eyedata", "iwpc", "letter", "mnist5k"])
def test_clean_tables_are_read_as_pandas_reads_them(data_dir, public_table, name):
    assert_frame_equal(read_table(data_dir / f"{name}.csv.gz"), public_table(name))
