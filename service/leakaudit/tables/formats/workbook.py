"""XLSX and the other workbooks that calamine reads, by way of CSV."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from leakaudit.core.errors import LimitError, TableError
from leakaudit.core.wording import quoted
from leakaudit.tables import bounds
from leakaudit.tables.formats import delimited
from leakaudit.tables.job import Job
from leakaudit.tables.names import empty_table
from leakaudit.tables.source import SPARE_LINES, Source

_CONVERTER = Path(__file__).with_name("sheet_to_csv.py")


def header(source: Source, job: Job) -> list[str]:
    rows = delimited.HEAD_LINES + (job.options.skip_rows or 0)
    return list(delimited.parse(_as_csv(source, job, rows), _for_csv(job), source.limits).columns)


def read(source: Source, job: Job) -> pd.DataFrame:
    return delimited.parse(_as_csv(source, job, None), _for_csv(job), source.limits)


def _for_csv(job: Job) -> Job:
    return replace(job, options=job.options.model_copy(update={"separator": ","}), own_numbers=True)


def _as_csv(source: Source, job: Job, rows: int | None) -> bytes:
    limits = source.limits
    order = {
        "path": str(source.path),
        "sheet": job.options.sheet,
        "rows": rows,
        "max_rows": limits.max_rows + SPARE_LINES,
        "max_bytes": limits.max_decompressed_bytes,
    }
    child = subprocess.run(
        [sys.executable, "-P", _CONVERTER],
        input=json.dumps(order).encode(),
        capture_output=True,
        check=False,
    )
    if cap := re.search(rb"Cell limit exceeded .*max (\d+)", child.stderr):
        raise LimitError(
            "limit_exceeded",
            f"A sheet spans more than {int(cap[1]):,} cells, the limit for workbooks. Delete stray "
            "cells, or save the table as CSV.",
        )
    if child.returncode and any(sign in child.stderr for sign in (b"alloc", b"MemoryError")):
        raise bounds.too_many("bytes once unpacked", "max_decompressed_bytes", limits)
    if child.returncode:
        raise TableError(
            "unreadable_table",
            "The workbook is damaged or has a password. Save it again, or as CSV.",
        )
    first_line, _, text = child.stdout.partition(b"\n")
    sheets, chosen, height = json.loads(first_line)
    if not sheets:
        raise empty_table()
    if chosen is None:
        raise TableError(
            "unclear_sheet",
            f"Set `table.sheet` (and `holdout_table.sheet`) to {quoted(sheets, joint='or')}.",
        )
    bounds.check_shape(height - SPARE_LINES, 0, limits)
    if len(sheets) > 1 and job.options.sheet is None:
        job.notify("sheet_chosen", f"The sheet {chosen!r} was read; `table.sheet` picks another.")
    return text
