"""From Arrow's many types to the few that models take."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.core.arrays.arrow.extension_types import (  # type: ignore[import-not-found]
    ArrowIntervalType,
)

from leakaudit.core.errors import TableError
from leakaudit.core.wording import quoted
from leakaudit.tables.job import Job


def flat_columns(schema: pa.Schema, job: Job) -> list[str]:
    """The columns that hold one value a row."""
    if len(set(schema.names)) < len(schema.names):
        raise TableError("unreadable_table", "Two columns have the same name. Rename one.")
    nested = [field.name for field in schema if _is_nested(field.type)]
    if len(nested) == len(schema):
        raise TableError(
            "unreadable_table",
            "Every column holds lists or objects. Save one value a cell; from pandas, write JSON "
            'with orient="records".',
        )
    if nested:
        job.notify(
            "nested_columns",
            f"{quoted(nested)} hold lists or objects and were not read. If the model needs them, "
            "save each number in a column of its own.",
        )
    return [field.name for field in schema if not _is_nested(field.type)]


def _is_nested(kind: pa.DataType) -> bool:
    # Importing this type also registers pandas' periods, which Arrow would read as integers.
    if isinstance(kind, ArrowIntervalType):
        return False
    return bool(pa.types.is_nested(getattr(kind, "storage_type", kind)))


def to_frame(table: pa.Table) -> pd.DataFrame:
    plain = pa.table(list(map(_plain, table.columns)), table.column_names)
    frame: pd.DataFrame = plain.to_pandas(split_blocks=True, date_as_object=False)
    for field in table.schema:
        if pa.types.is_boolean(field.type) and table[field.name].null_count:
            frame[field.name] = frame[field.name].fillna(np.nan)  # as from read_csv, not None
    return frame


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_decimal(column.type):  # by way of text, which rounds as a CSV reader does
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_null(column.type):
        return column.cast(pa.float64())
    return column
