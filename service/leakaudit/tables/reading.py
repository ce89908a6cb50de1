"""Reading a table from a file of any supported format, or from a live object."""

import errno
import importlib
import lzma
import re
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from isal import isal_zlib

from leakaudit.core.errors import TableError
from leakaudit.core.limits import Limits
from leakaudit.core.model import Inputs
from leakaudit.core.schema import Value
from leakaudit.tables import bounds
from leakaudit.tables.job import Job
from leakaudit.tables.names import Names, column_names, distinct_names, empty_table
from leakaudit.tables.options import ReadOptions
from leakaudit.tables.source import Source, only_member, open_source, zip_members
from leakaudit.tables.values import as_category, match_classes

NOTICES = "leakaudit.notices"
"""The key in a frame's `attrs` for what was assumed in reading it."""

_DEFAULTS, _UNSTATED, _LIMITS = ReadOptions(), Inputs(), Limits()
# JSON under a comment would otherwise be read as CSV, and not refused for what it is.
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*((#|//).*+\s*+)*(\{\s*["}]|\[\s*[{\[\]])')
_ZIP, _PARQUET, _OLD_EXCEL = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_DAMAGE: tuple[type[Exception], ...] = (
    *(EOFError, OSError, OverflowError, RuntimeError, SyntaxError, TypeError, ValueError),
    *(lzma.LZMAError, pa.ArrowException, tokenize.TokenError, zipfile.BadZipFile),
    *(zlib.error, cast(type[Exception], isal_zlib.error)),  # its stub calls it an instance
)


class _Format(Protocol):
    def header(self, source: Source, job: Job) -> list[str]: ...

    def read(self, source: Source, job: Job) -> pd.DataFrame: ...


def read_table(
    path: Path | str,
    options: ReadOptions = _DEFAULTS,
    *,
    stated: Inputs = _UNSTATED,
    wanted: Sequence[str] = (),
    label: str | None = None,
    limits: Limits = _LIMITS,
) -> pd.DataFrame:
    """The table in a file, whose format is told by its content.

    `stated`, and the names in `wanted` and `label`, settle what the file leaves open: which row
    is the header, and whether "007" or "NA" is a word.
    """
    job = Job(options, stated, wanted, label)
    with _opened(Path(path), limits) as (file_format, source):
        frame = file_format.read(source, job)
    if frame.empty:
        raise empty_table()
    bounds.check_shape(*frame.shape, limits)
    frame.columns = pd.Index(_named(list(frame.columns), options))
    present = Names(frame.columns)
    present.require(options.text_columns, table="given", role="named in `text_columns`")
    for asked, categories in options.categories.items():
        [name] = present.require([asked], table="given", role="named in `categories`")
        frame[name] = _in_categories(frame[name], list(dict.fromkeys(categories)))
    frame.attrs[NOTICES] = tuple(job.notices)
    return frame


def read_header(
    path: Path | str,
    options: ReadOptions = _DEFAULTS,
    limits: Limits = _LIMITS,
    *,
    wanted: Sequence[str] = (),
) -> list[str]:
    """The column names, from as little of the file as its format allows."""
    with _opened(Path(path), limits) as (file_format, source):
        return _named(file_format.header(source, Job(options, _UNSTATED, wanted)), options)


def as_table(rows: Any) -> pd.DataFrame:
    """A live DataFrame or array with text column names; an image becomes one row of pixels."""
    if hasattr(rows, "toarray"):  # SciPy's sparse matrices
        rows = rows.toarray()
    elif hasattr(rows, "to_pandas"):  # Arrow, Polars
        rows = rows.to_pandas()
    if not isinstance(rows, pd.DataFrame | pd.Series | dict | list):
        rows = np.asarray(rows)
        if not rows.ndim:
            raise TableError("unreadable_table", "Give each table as a DataFrame, array or path.")
        if rows.ndim > 2 and len(rows):
            rows = rows.reshape(len(rows), -1)
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows).infer_objects()
    if frame.empty:
        raise empty_table()
    return frame.reset_index(drop=True).set_axis(distinct_names(map(str, frame.columns)), axis=1)


def _in_categories(column: pd.Series, categories: list[Value]) -> pd.Series:
    codes = match_classes(column, categories)
    if len(unlisted := np.flatnonzero((codes < 0) & column.notna())):
        raise TableError(
            "unknown_categories",
            f"Row {unlisted[0]} has a value of {column.name!r} that is not in `table.categories`. "
            "Add it after those of training.",
        )
    return as_category(codes, categories)


def _named(found: list[str], options: ReadOptions) -> list[str]:
    return column_names(found, options.columns, trim=False)


@contextmanager
def _opened(path: Path, limits: Limits) -> Iterator[tuple[_Format, Source]]:
    if not path.is_file():
        raise TableError("unreadable_table", f"There is no file {path.name!r}. Check its path.")
    try:
        name, source = _recognise(open_source(path, limits))
        # Only the format in hand pays for its imports.
        yield cast(_Format, importlib.import_module(f"{__package__}.formats.{name}")), source
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # the machine's fault, not the file's
        # The libraries' own messages may quote a row.
        raise TableError(
            "unreadable_table",
            f"The table's file is damaged or cut short ({type(error).__name__}). Export it again.",
        ) from None


def _recognise(source: Source) -> tuple[str, Source]:
    start = source.start(1024)
    if start.startswith((_ZIP, _PARQUET, _OLD_EXCEL)) and source.unpack:
        raise TableError(
            "unreadable_table", "Only text tables may be compressed. Unpack this one first."
        )
    if start.startswith(_ZIP):
        members = zip_members(source)
        if {"[Content_Types].xml", "content.xml"} & set(members):
            return "workbook", source
        if members and all(name.endswith(".npy") for name in members):
            return "npz", source
        return _recognise(only_member(source, members))
    if start.startswith(_OLD_EXCEL):
        return "workbook", source
    if start.startswith(_PARQUET + b"\x15"):
        return "parquet", source
    return "json_lines" if _JSON.match(start) else "delimited", source
