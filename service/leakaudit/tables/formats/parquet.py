"""Parquet."""

import re
from itertools import accumulate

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
    """One long text repeated on every row is tiny until spelt out, so it is measured first."""
    limits = source.limits
    with pq.ParquetFile(source.path) as file:
        names, schema, metadata = _columns(file, source, job), file.schema_arrow, file.metadata
        encodings = _text_encodings(file, set(names))
        if prefixed := [name for name, used in encodings.items() if _is_prefixed(used)]:
            for size in accumulate(
                batch.nbytes for batch in file.iter_batches(512, None, prefixed)
            ):
                bounds.check_bytes(size, limits)
    packed = [name for name, used in encodings.items() if _is_dictionary(used)]
    with pq.ParquetFile(source.path, metadata=metadata, read_dictionary=packed) as file:
        table = file.read(names)
    table.validate(full=True)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    packed = [name for name in packed if columns[name].type != schema.field(name).type]
    chunks = [chunk for name in packed for chunk in columns[name].chunks]
    if sum(map(_most_bytes, chunks)) > limits.max_decompressed_bytes:
        bounds.check_bytes(sum(map(_bytes, chunks)), limits)
    for name in packed:
        if not pa.types.is_dictionary(schema.field(name).type):
            columns[name] = _spelt(columns[name])
    return to_frame(pa.table(columns))


def _columns(file: pq.ParquetFile, source: Source, job: Job) -> list[str]:
    bounds.check_cells(file.metadata.num_rows, file.metadata.num_columns, source.limits)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    bounds.check_bytes(sum(group.total_byte_size for group in groups), source.limits)
    if not file.metadata.num_rows:
        raise empty_table()
    names = flat_columns(file.schema_arrow, job)
    return [name for name in names if not _SAVED_INDEX.fullmatch(name)]


def _text_encodings(file: pq.ParquetFile, names: set[str]) -> dict[str, set[str]]:
    texts = {
        place: column.path
        for place, column in enumerate(file.schema)
        if column.physical_type == "BYTE_ARRAY" and column.path in names
    }
    encodings: dict[str, set[str]] = {name: set() for name in texts.values()}
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        # On damaged metadata `group.column` aborts the process, where reading a row only raises.
        if texts and next(file.iter_batches(1, [number], list(encodings)), None) is not None:
            for place, name in texts.items():
                encodings[name].update(group.column(place).encodings)
    return encodings


def _is_prefixed(encodings: set[str]) -> bool:
    """Whether texts refer to earlier ones in a way that Arrow cannot read as a dictionary."""
    return any("DELTA" in e for e in encodings)


def _is_dictionary(encodings: set[str]) -> bool:
    return any("DICTIONARY" in e for e in encodings) and not _is_prefixed(encodings)


def _most_bytes(chunk: pa.DictionaryArray) -> int:
    return int(pc.max(pc.binary_length(chunk.dictionary)).as_py() or 0) * len(chunk)


def _bytes(chunk: pa.DictionaryArray) -> int:
    return int(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0)


def _spelt(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pa.large_binary() if column.type.value_type == pa.binary() else pa.large_string()
    return pa.chunked_array([c.dictionary.cast(text).take(c.indices) for c in column.chunks], text)
