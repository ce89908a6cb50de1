"""Parquet."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from leakaudit.tables import bounds
from leakaudit.tables.formats.arrow import flat_columns, to_frame
from leakaudit.tables.job import Job
from leakaudit.tables.names import empty_table
from leakaudit.tables.source import Source

_SAVED_INDEX = re.compile(r"__index_level_\d+__")


def header(source: Source, job: Job) -> list[str]:
    with pq.ParquetFile(source.path) as file:
        return _columns(file, source, job)


def read(source: Source, job: Job) -> pd.DataFrame:
    with pq.ParquetFile(source.path) as file:
        names, schema, metadata = _columns(file, source, job), file.schema_arrow, file.metadata
    size, repeated = 0, set()
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            size += chunk.total_uncompressed_size
            if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
                repeated.add(chunk.path_in_schema)
    bounds.check_bytes(size, source.limits)
    # One long text repeated on every row is tiny until it is spelt out, so measure it first.
    packed = [name for name in names if name in repeated]
    with pq.ParquetFile(source.path, metadata=metadata, read_dictionary=packed) as file:
        table = file.read(names)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    packed = [name for name in packed if columns[name].type != schema.field(name).type]
    if (
        sum(_spelt_size(columns[name], exact=False) for name in packed)
        > source.limits.max_decompressed_bytes
    ):
        bounds.check_bytes(sum(_spelt_size(columns[n], exact=True) for n in packed), source.limits)
    for name in packed:
        if not pa.types.is_dictionary(schema.field(name).type):
            columns[name] = _spelt(columns[name])
    return to_frame(pa.table(columns))


def _columns(file: pq.ParquetFile, source: Source, job: Job) -> list[str]:
    bounds.check_cells(file.metadata.num_rows, file.metadata.num_columns, source.limits)
    if not file.metadata.num_rows:
        raise empty_table()
    names = flat_columns(file.schema_arrow, job)
    return [name for name in names if not _SAVED_INDEX.fullmatch(name)]


def _spelt_size(column: pa.ChunkedArray, *, exact: bool) -> int:
    size = 0
    for chunk in column.chunks:
        lengths = pc.binary_length(chunk.dictionary)
        if exact:
            size += pc.sum(lengths.take(chunk.indices)).as_py() or 0
        else:
            size += (pc.max(lengths).as_py() or 0) * len(chunk)
    return size


def _spelt(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pa.large_string()
    return pa.chunked_array([c.dictionary.cast(text).take(c.indices) for c in column.chunks], text)
