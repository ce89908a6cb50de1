import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leakaudit.core.errors import LimitError
from leakaudit.core.limits import Limits
from leakaudit.tables import bounds, read_table
from tests.tables.writers import WRITERS

MIB = 2**20


@pytest.mark.parametrize("name", WRITERS)
def test_each_limit_admits_what_is_at_it_and_names_itself_past_it(people, saved, name):
    path = saved(lambda file: WRITERS[name](people[["age", "income"]], file))
    assert read_table(path, limits=Limits(max_rows=6, max_columns=2)).shape == (6, 2)
    for limit, value in {"max_rows": 5, "max_columns": 1, "max_decompressed_bytes": 40}.items():
        with pytest.raises(LimitError, match=limit):
            read_table(path, limits=Limits(**{limit: value}))


def test_a_large_packed_table_within_the_limit_is_read_whole(saved, monkeypatch):
    monkeypatch.setattr(bounds, "TRUSTED_BYTES", MIB)
    assert len(read_table(saved(gzip.compress(b"a,b\n" + b"1,2\n" * MIB)))) == MIB


def test_parquet_texts_that_share_a_prefix_count_at_their_full_length(saved):
    table = pa.table({"a": ["x" * 10_000] * 1000})
    packing = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    path = saved(lambda file: pq.write_table(table, file, **packing))
    assert len(read_table(path)) == 1000
    with pytest.raises(LimitError, match="max_decompressed_bytes"):
        read_table(path, limits=Limits(max_decompressed_bytes=MIB))


def gzip_of(header, line, mebibytes):
    return gzip.compress(header) + gzip.compress(line * (MIB // len(line))) * mebibytes


def far_corners(file, corner="CA1048576"):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[corner] = 1
    book.save(file)


def test_a_sheet_that_spans_every_cell_is_refused(saved):
    with pytest.raises(LimitError, match="limit for workbooks"):
        read_table(saved(lambda file: far_corners(file, "XFD1048576")))


def npz_of_a_huge_shape(file):
    header = io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**4)}
    np.lib.format.write_array_header_1_0(header, shape)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("x.npy", header.getvalue())


def one_long_text_on_every_row(file):
    column = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 500_000])
    pq.write_table(pa.table({"a": column}), file, store_schema=False)


def records_without_their_keys(file):
    file.write(json.dumps(dict.fromkeys(map(str, range(5000)), 1)).encode() + b"\n")
    file.write(b"{}\n" * 1_000_000)


BOMBS = [
    (gzip_of(b"a,b\n", b"1,2\n", 4096), "max_rows"),
    (gzip_of(b"a,b\n", b"1," + b"x" * 1021 + b"\n", 4096), "max_decompressed_bytes"),
    (gzip_of(b"", b"1,", 4096), "max_columns"),
    (far_corners, "max_decompressed_bytes"),
    (npz_of_a_huge_shape, "max_decompressed_bytes"),
    (one_long_text_on_every_row, "max_decompressed_bytes"),
    (records_without_their_keys, "max_decompressed_bytes"),
]
READ_AND_MEASURE = """
import re, sys
from leakaudit.core.errors import LimitError
from leakaudit.core.limits import Limits
from leakaudit.tables import read_table
for path in sys.argv[1:]:
    try:
        read_table(path, limits=Limits(max_decompressed_bytes=2**30))
    except LimitError as error:
        print(re.search("`(.*)`", error.detail)[1])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="measures memory through /proc")
def test_bombs_are_refused_without_being_held_in_memory(saved):
    paths = [saved(bomb) for bomb, _ in BOMBS]
    *limits, peak_kib = subprocess.check_output(
        [sys.executable, "-c", READ_AND_MEASURE, *paths], text=True
    ).split()
    assert limits == [limit for _, limit in BOMBS]
    assert int(peak_kib) * 1024 < 600 * MIB
