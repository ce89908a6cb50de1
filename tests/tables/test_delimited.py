import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from leakaudit.core.errors import TableError
from leakaudit.core.model import Column, Inputs
from leakaudit.tables import ReadOptions, read_header, read_table
from leakaudit.tables.reading import NOTICES


def plain(table, **options):
    return table.to_csv(index=False, **options)


def below_header(table, line):
    return plain(table).replace("\n", f"\n{line}\n", 1)


SAVED_AS = {
    "semicolons": lambda t: plain(t, sep=";"),
    "tabs": lambda t: plain(t, sep="\t"),
    "bars": lambda t: plain(t, sep="|"),
    "decimal commas": lambda t: plain(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: plain(t, decimal=","),
    "all quoted": lambda t: plain(t, quoting=csv.QUOTE_ALL),
    "space after commas": lambda t: plain(t, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "aligned by spaces": lambda t: plain(t, quoting=csv.QUOTE_ALL).replace('","', '"   "'),
    "windows line ends": lambda t: plain(t, lineterminator="\r\n"),
    "old mac line ends": lambda t: plain(t, lineterminator="\r"),
    "mixed line ends": lambda t: plain(t).replace("\n", "\r\n", 3).rstrip(),
    "byte order mark": lambda t: plain(t).encode("utf-8-sig"),
    "utf-16": lambda t: plain(t, sep="\t").encode("utf-16"),
    "excel's hint": lambda t: "sep=;\n" + plain(t, sep=";"),
    "title": lambda t: "Patients, 2024\n\n" + plain(t, sep=";"),
    "comments": lambda t: "# a, b, c, d, e\n# more\n" + plain(t),
    "padded details": lambda t: "Export,,,,,\nRows,6,,,,\n,,,,,\n" + plain(t),
    "group names": lambda t: "Person,,Money,,Other,\n" + plain(t),
    "units": lambda t: below_header(t, "years,,EUR,,,"),
    "empty rows": lambda t: below_header(t, "\n  \n,,,,,") + ",,,,,\n\n",
    "bare separators": lambda t: plain(t) + ",,,,,\n",
    "trailing separator": lambda t: plain(t).replace("\n", ",\n"),
    "trailing separator on rows": lambda t: plain(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "totals": lambda t: plain(t) + "Total,,100012.18,,,\n",
    "padded names": lambda t: plain(t.rename(columns=lambda name: f" {name} ")),
    "R's missing values": lambda t: plain(t, na_rep="NA"),
}


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("wanted", [[], ["Y"]])
@pytest.mark.parametrize("copies", [1, 40])
def test_however_it_was_saved_it_is_the_same_table(people, saved, way, wanted, copies):
    table = pd.concat([people] * copies, ignore_index=True)
    path = saved(SAVED_AS[way](table))
    assert_frame_equal(read_table(path, wanted=wanted), table, check_exact=True)
    assert read_header(path, wanted=wanted)[:6] == list(table)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("utf-8", ["Zoë", "67 ℃ № 3", "東京 ✅"]),
        ("utf-16", ["Zürich"]),
        ("cp1252", ["Zürich", "Genève", "Conceição", "£5"]),
        ("cp1251", ["Москва", "Казань"]),
        ("shift_jis", ["東京都の会社員"]),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 30_000])
def test_text_is_read_right_or_its_encoding_is_asked_for(saved, encoding, words, plain_rows):
    cities = ["Leeds"] * plain_rows + words * 2
    path = saved(plain(pd.DataFrame({"n": 1, "city": cities})).encode(encoding))
    assert read_table(path, ReadOptions(encoding=encoding))["city"].tolist() == cities
    if encoding in ("cp1251", "shift_jis"):
        with pytest.raises(TableError, match=r"table\.encoding"):
            read_table(path)
    else:
        assert read_table(path)["city"].tolist() == cities


def test_types_are_those_of_pandas_however_late_they_show(saved):
    early = "1,1,007,2024-01-31,yes,True,1,,x\n" * 500
    text = "a,late float,zip,day,answer,flag,late text,,a\n" + early
    text += "2,1.7,010,2024-02-01,no,,A1,3,None\n"
    assert_frame_equal(read_table(saved(text)), pd.read_csv(io.StringIO(text)))


def test_long_ids_stay_distinct(saved):
    ids = [str(10**22 + number) for number in range(3)]
    assert read_table(saved("id,x\n" + "".join(f"{i},1\n" for i in ids)))["id"].tolist() == ids


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a;b\n1.234;0,5\n12.000;1,25\n", {}, [1234, 12000]),
        ("a;b\n1.234;0.5\n12.000;1.25\n", {}, [1.234, 12]),
        ("a;b\n1.234;5\n12.000;1\n", {"decimal": ","}, [1234, 12000]),
        ("a;b\n1,234;5\n12,000;1\n", {"decimal": ","}, [1.234, 12]),
        ("a;b\n1,234;5\n12,000;1\n", {"decimal": "."}, [1234, 12000]),
        ('a,b\n"1,234",0.5\n"12,000",1\n', {}, [1234, 12000]),
        ('a,b\n"1,234.5",5\n"1,000,000",1\n', {}, [1234.5, 1e6]),
        ("a;b\n1\u00a0234,5;5\n−2;1\n", {}, [1234.5, -2]),
        ("a,b\n?,5\n-999,1\n3,1\n", {"missing": ["?", "-999"]}, [np.nan, np.nan, 3]),
    ],
)
def test_ways_to_write_numbers(saved, text, options, expected):
    np.testing.assert_array_equal(read_table(saved(text), ReadOptions(**options))["a"], expected)


def test_words_that_the_model_knows_are_kept(saved):
    known = ("NA", "None", "007", "7", " padded")
    path = saved("Code,other\n" + "".join(f"{cell},{cell}\n" for cell in [*known, "null"]))
    stated = Inputs(names=("code",), columns={"code": Column(kind="text", categories=known)})
    table = read_table(path, stated=stated, wanted=["other"]).fillna("-")
    assert table["Code"].tolist() == [*known, "-"]
    assert table["other"].tolist() == ["-", "-", "007", "7", "padded", "-"]
    assert "table.missing" in str(table.attrs[NOTICES])
    options = ReadOptions(missing=[], trim=False)
    assert read_table(path, options)["other"].tolist() == [*known, "null"]


def test_a_class_may_be_called_none_and_a_code_may_keep_its_zeros(saved):
    path = saved("zip,disorder\n007,None\n010,Apnea\n")
    table = read_table(path, ReadOptions(text_columns=["ZIP"]), label="disorder")
    assert table.to_numpy().tolist() == [["007", "None"], ["010", "Apnea"]]


@pytest.mark.parametrize(
    ("text", "wanted", "columns", "rows"),
    [
        ("1,2.5,y\n3,4.5,n\n5,6.5,y\n", ["y"], ["0", "1", "2"], 3),
        ("?,2.5,a\n3,4.5,b\n5,6.5,a\n", [], ["0", "1", "2"], 3),
        ("0,1,a\n1,0,b\n1,1,a\n", ["0", "1", "2"], ["0", "1", "2"], 3),
        ("1,5;2,5\n3,5;4,5\n", [], ["0", "1"], 2),
        ("a,b\na,c\nd,b\n", [], ["0", "1"], 3),
        ("colour,size\nred,big\nred,small\n", [], ["colour", "size"], 2),
        ("0,1,2\n0.5,1.5,2.5\n", [], ["0", "1", "2"], 1),
        ("900,902,kind\n1.5,2.5,a\n3.5,4.5,b\n", ["kind"], ["900", "902", "kind"], 2),
        (",a,b\n0,1,2\n1,3,4\n", [], ["Unnamed: 0", "a", "b"], 2),
        ("a,b,c\n?,?,x\n1,2,x\n3,4,y\n5,6,y\n", [], ["a", "b", "c"], 4),
        ("a,b,c\n,,x\n1,2,x\n3,4,y\n", [], ["a", "b", "c"], 3),
        ("blood type\nA pos\nB neg\n", ["blood type"], ["blood type"], 2),
    ],
)
def test_no_row_is_mistaken_for_a_header_nor_a_header_for_a_row(saved, text, wanted, columns, rows):
    table = read_table(saved(text), wanted=wanted)
    assert (list(table), len(table)) == (columns, rows)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"text_columns": ["zap"]}, "no column 'zap'"), ({"categories": {"zip": [7]}}, "Row 1 ")],
)
def test_an_option_that_does_not_fit_the_table_is_refused(saved, options, cause):
    with pytest.raises(TableError, match=cause):
        read_table(saved("zip,n\n007,1\n010,2\n"), ReadOptions(**options))


def test_options_overrule_every_guess(saved):
    path = saved("a:b\n" * 200 + "1:2\n3:4\n")
    options = {"separator": ":", "skip_rows": 200}
    assert read_table(path, ReadOptions(**options, header=True)).to_dict("list") == {
        "1": [3],
        "2": [4],
    }
    named = read_table(path, ReadOptions(**options, columns=["p", "q"]))
    assert named.to_dict("list") == {"p": [1, 3], "q": [2, 4]}
    with pytest.raises(TableError, match="has 1 names, but the table has 2"):
        read_table(path, ReadOptions(**options, columns=["p"]))


@pytest.mark.parametrize("bad", ["1,secret,extra", "secret", '1,"secret'])
@pytest.mark.parametrize("good_rows", [3, 300])
def test_a_broken_line_is_named_and_not_quoted(saved, bad, good_rows):
    with pytest.raises(TableError, match=rf"[Ll]ine {good_rows + 2} ") as refusal:
        read_table(saved("a,b\n" + "1,x\n" * good_rows + f"{bad}\n" + "2,y\n" * 9))
    assert "secret" not in refusal.value.detail


def test_header_without_a_name_for_row_names_does_not_shift_the_columns(saved):
    with pytest.raises(TableError, match="Line 2 has 3 cells"):
        read_table(saved("a,b\nr1,1,2\nr2,3,4\nr3,5,6\n"), wanted=["b"])


@pytest.mark.parametrize("text", ["", "\n\n", "age,y\n", "age,y", "age,y\n,\n", "[]"])
@pytest.mark.parametrize("read", [read_header, read_table])
def test_empty_table(saved, read, text):
    with pytest.raises(TableError) as refusal:
        read(saved(text))
    assert refusal.value.code == "empty_table"


WORDS = st.text('ab,;"|\t\n é', max_size=6).map(lambda text: f"w{text}w")
FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@given(
    rows=st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1), WORDS, FLOATS), min_size=1),
    separator=st.sampled_from(",;\t|"),
)
def test_what_pandas_writes_is_read_back_exactly(tmp_path_factory, rows, separator):
    table = pd.DataFrame(rows, columns=["count", "word", "size"])
    path = tmp_path_factory.getbasetemp() / "written"
    table.to_csv(path, sep=separator, index=False)
    assert_frame_equal(read_table(path, wanted=["size"]), table, check_exact=True)
