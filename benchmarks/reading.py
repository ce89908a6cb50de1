"""Reading a table, against the fastest library reader for its format.

python -m benchmarks.reading [--rows 1000000] [--formats csv parquet ...]
"""

import argparse
import gzip
import tempfile
import zipfile
from functools import partial, reduce
from operator import add
from pathlib import Path
from xml.sax.saxutils import escape

import duckdb
import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
from python_calamine import CalamineWorkbook

from benchmarks.common import markdown_table, public_table, timed
from leakaudit.tables import read_table

SHEET = "xl/worksheets/sheet1.xml"


def write_gzip(table, path):
    path.write_bytes(gzip.compress(table.to_csv(index=False).encode(), compresslevel=3))


def write_npz(table, path):
    rows = np.random.default_rng(0).normal(size=(len(table), table.shape[1] - 1))
    np.savez(path, X=rows, y=table["age"])


def write_xlsx(table, path):
    """openpyxl writes the header; it would take minutes over the rows."""
    table[:0].to_excel(path, index=False)
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    start, end = parts.pop(SHEET).split("</sheetData>")
    numbers = pd.Series(range(2, len(table) + 2)).astype(str)
    cells = (
        f'<c r="{letter}'
        + numbers
        + '" t="inlineStr"><is><t>'
        + column.map(escape)
        + "</t></is></c>"
        if column.dtype == "str"
        else f'<c r="{letter}' + numbers + '"><v>' + column.astype(str) + "</v></c>"
        for letter, (_, column) in zip("ABCDEFGHIJKLMNO", table.items(), strict=True)
    )
    rows = '<row r="' + numbers + '">' + reduce(add, cells) + "</row>"
    parts[SHEET] = f"{start}{''.join(rows.tolist())}</sheetData>{end}"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, text in parts.items():
            book.writestr(name, text)


def read_npz(path):
    with np.load(path) as arrays:
        return pd.DataFrame(arrays["X"], copy=False).assign(y=arrays["y"])


def read_calamine(path):
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    header, *rows = sheet.to_python()
    return pd.DataFrame(rows, columns=header)


CSV_READERS = {
    "pandas": pd.read_csv,
    "pyarrow": lambda path: pyarrow.csv.read_csv(path).to_pandas(),
    "DuckDB": lambda path: duckdb.read_csv(str(path)).to_arrow_table().to_pandas(),
}
FORMATS = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), CSV_READERS),
    "csv.gz": (write_gzip, CSV_READERS),
    "parquet": (
        pd.DataFrame.to_parquet,
        {
            "pandas": pd.read_parquet,
            "pyarrow": lambda path: pyarrow.parquet.read_table(path).to_pandas(),
        },
    ),
    "jsonl": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        {
            "pyarrow": lambda path: pyarrow.json.read_json(path).to_pandas(),
            "DuckDB": lambda path: duckdb.read_json(str(path)).to_arrow_table().to_pandas(),
        },
    ),
    "npz": (write_npz, {"NumPy": read_npz}),
    "xlsx": (write_xlsx, {"calamine": read_calamine}),
}


def compare(name, table, folder, repeats):
    write, readers = FORMATS[name]
    path = folder / f"table.{name}"
    write(table, path)
    seconds = {}
    for _ in range(1 if name == "xlsx" else repeats):
        for reader, read in {**readers, "leakaudit": read_table}.items():
            shape, took = timed(lambda read=read: read(path).shape)
            assert shape == table.shape, reader
            seconds[reader] = min(took, seconds.get(reader, took))
    path.unlink()
    own = seconds.pop("leakaudit")
    fastest = min(seconds, key=seconds.get)
    return {
        "Format": name,
        "Fastest library": fastest,
        "Library (s)": seconds[fastest],
        "leakaudit (s)": own,
        "Ratio": own / seconds[fastest],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    options = parser.parse_args()
    adult = public_table("adult")
    table = adult.sample(options.rows, replace=True, random_state=0, ignore_index=True)
    with tempfile.TemporaryDirectory() as folder:
        rows = [compare(name, table, Path(folder), options.repeats) for name in options.formats]
    print(f"{len(table):,} rows drawn from Adult, read into a DataFrame; random numbers for NPZ.\n")
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
