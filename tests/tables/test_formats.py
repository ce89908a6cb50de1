import bz2
import gzip
import json
import lzma
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from leakaudit.core.errors import TableError
from leakaudit.tables import ReadOptions, as_table, read_header, read_table
from tests.tables.writers import WRITERS, workbook


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "npz"])
def test_every_format_gives_the_same_frame(people, saved, name):
    people["income"] = people["income"].round(9)  # pandas and openpyxl write fewer digits
    path = saved(lambda file: WRITERS[name](people, file))
    assert_frame_equal(read_table(path), people, check_exact=True)
    assert read_header(path) == list(people)


def test_floats_are_the_same_to_the_last_bit(saved):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=999) * 10.0 ** rng.integers(-30, 30, 999), "n": 1})
    for content in (
        table.to_csv(index=False),
        table.to_csv(index=False, sep=";", decimal=","),
        table.to_parquet(),
        "\n".join(map(json.dumps, table.to_dict("records"))),
    ):
        assert_frame_equal(read_table(saved(content)), table, check_exact=True)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_compressed_text(people, saved, pack):
    assert_frame_equal(read_table(saved(pack(people.to_csv(index=False).encode()))), people)


@pytest.mark.parametrize("name", ["csv.gz", "zip", "parquet", "xlsx", "npz", "json"])
def test_a_file_cut_short_is_refused(people, saved, name):
    whole = saved(lambda file: WRITERS[name](people, file)).read_bytes()
    with pytest.raises(TableError):
        read_table(saved(whole[: len(whole) * 2 // 3]))


@pytest.mark.parametrize("column", ["age", "job"])
def test_parquet_metadata_that_makes_pyarrow_abort_is_only_an_error(people, saved, column):
    """A column that may hold nulls is declared as one that may not."""
    whole = people[[column]].to_parquet()
    optional = b"\x25\x02\x18\x03" + column.encode()
    assert whole.count(optional) == 1
    with pytest.raises(TableError, match="damaged"):
        read_table(saved(whole.replace(optional, b"\x25\x00" + optional[2:])))


def test_what_is_no_table_is_refused_with_the_formats(saved):
    with pytest.raises(TableError, match="CSV, Parquet"):
        read_table(saved(b"\x80\x04\x95\x00\x00" + np.random.default_rng(0).bytes(5000)))


def test_json_by_column_is_refused_with_the_way_out(people, saved):
    with pytest.raises(TableError, match='orient="records"'):
        read_table(saved(people.to_json()))


def test_archive_of_several_tables_is_not_guessed_at(saved):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("train.csv", "a,b\n1,2\n")
            archive.writestr("test.csv", "a,b\n3,4\n")

    with pytest.raises(TableError, match="holds 2 files"):
        read_table(saved(write))


def test_parquet_keeps_its_types_and_drops_a_nameless_index(saved):
    table = pd.DataFrame(
        {
            "region": pd.Categorical(["B", "A"], ["C", "B", "A"]),
            "code": ["007", "NA"],
            "price": [Decimal("0.10"), Decimal("19.99")],
            "visits": pd.array([1, None], "Int64"),
            "key": [b"\xff", b"\xff"],
            "tags": [[1], [2, 3]],
        },
        index=[7, 3],
    )
    expected = table.assign(price=[0.1, 19.99], visits=[1, np.nan]).drop(columns="tags")
    assert_frame_equal(read_table(saved(table.to_parquet())), expected.reset_index(drop=True))


@pytest.mark.parametrize("regular_rows", [1, 9000])
def test_json_records_may_differ_in_keys_and_types(saved, regular_rows):
    regular = '{"a": 1, "day": "2024-01-31", "code": "007"}\n' * regular_rows
    table = read_table(saved(regular + '{"code": "NA", "a": 1.5, "new": 2}\n{"a": "n/a"}\n'))
    expected = {
        "a": [1, 1.5, None],
        "day": ["2024-01-31", None, None],
        "code": ["007", "NA", None],
        "new": [None, 2, None],
    }
    assert_frame_equal(table[-3:].reset_index(drop=True), pd.DataFrame(expected))


@pytest.mark.parametrize(("start", "row"), [("a,b\n", "1,2\n"), ("[", '{"a": 1, "b": 2},')])
def test_the_header_needs_only_the_start_of_a_file(saved, start, row):
    endless = gzip.compress((start + row * 2_000_000).encode(), 1)[:-20]
    assert read_header(saved(endless)) == ["a", "b"]


def test_npz_images_become_rows_of_pixels(saved):
    images = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    path = saved(lambda file: np.savez_compressed(file, x=images, y=[b"cat", b"dog"], version=1))
    table = read_table(path)
    assert read_header(path) == list(table) == [*map(str, range(12)), "y"]
    assert table.pop("y").tolist() == ["cat", "dog"]
    assert_frame_equal(table, as_table(images))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": np.array([{}, {}])}, "Python objects"),
        ({"x_train": np.ones(3), "x_test": np.ones(2)}, "differ in length"),
    ],
)
def test_npz_that_is_not_one_plain_table(saved, arrays, cause):
    with pytest.raises(TableError, match=cause):
        read_table(saved(lambda file: np.savez(file, **arrays)))


def test_workbook_with_notes_a_title_and_an_offset(people, saved):
    notes = pd.DataFrame({"About": ["An export", "of patients"]})

    def write(file):
        with pd.ExcelWriter(file, engine="openpyxl") as book:
            notes.to_excel(book, sheet_name="Notes", index=False)
            people.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
            book.sheets["Data"]["A1"] = "Patients"

    assert_frame_equal(read_table(saved(write)), people)


def test_workbook_with_two_tables_asks_which(people, saved):
    path = saved(lambda file: workbook(file, train=people, test=people[:2]))
    for options in (ReadOptions(), ReadOptions(sheet="tset")):
        with pytest.raises(TableError, match=r"table\.sheet.*'train' or 'test'"):
            read_table(path, options)
    assert len(read_table(path, ReadOptions(sheet="test"))) == 2


def test_workbook_numbers_do_not_depend_on_the_decimal_option(saved):
    table = pd.DataFrame({"stored": [1.234, 12.125], "typed": ["1.234", "0,5"]})
    found = read_table(saved(lambda file: workbook(file, data=table)), ReadOptions(decimal=","))
    assert found.to_dict("list") == {"stored": [1.234, 12.125], "typed": [1234, 0.5]}


@pytest.mark.parametrize("mark", ["#", "//"])
def test_a_comment_is_a_title_above_csv_and_an_error_above_json(saved, mark):
    path = saved(f"{mark} exported today\nage,job\n30,nurse\n41,clerk\n")
    assert list(read_table(path)) == ["age", "job"]

    path = saved(f"{mark} exported today\n" + '{"age":30,"job":"nurse"}\n' * 3)
    for read in (read_header, read_table):
        with pytest.raises(TableError, match="Line 1 is not valid JSON"):
            read(path)
