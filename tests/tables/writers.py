"""A table saved in each format, to an open binary file."""

import numpy as np
import pandas as pd


def workbook(file, **sheets):
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False)


def _zipped(table, file):
    table.to_csv(file, index=False, compression={"method": "zip", "archive_name": "table.csv"})


WRITERS = {
    "csv": lambda table, file: table.to_csv(file, index=False),
    "csv.gz": lambda table, file: table.to_csv(file, index=False, compression="gzip"),
    "zip": _zipped,
    "parquet": lambda table, file: table.to_parquet(file),
    "jsonl": lambda table, file: table.to_json(file, orient="records", lines=True),
    "json": lambda table, file: table.to_json(file, orient="records", indent=2),
    "xlsx": lambda table, file: workbook(file, data=table),
    "npz": lambda table, file: np.savez(file, **table.select_dtypes("number")),
}
