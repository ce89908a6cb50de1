"""JSON Lines, or one JSON array of records."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from leakaudit.core.errors import TableError
from leakaudit.core.limits import Limits
from leakaudit.tables import bounds, cells
from leakaudit.tables.formats.arrow import flat_columns, to_frame
from leakaudit.tables.formats.text import as_utf8
from leakaudit.tables.job import Job
from leakaudit.tables.names import empty_table
from leakaudit.tables.source import SPARE_LINES, Bytes, Source, count

HEAD_BYTES = 2**22
HEAD_RECORDS = 500
_NEXT_RECORD = re.compile(r"\s*+[\[,]?\s*+(?=\{)")


def header(source: Source, job: Job) -> list[str]:
    return flat_columns(_head(source, job).schema, job)


def read(source: Source, job: Job) -> pd.DataFrame:
    head = _head(source, job.quiet())
    text = as_utf8(source.whole(), job)
    table = _parse_quickly(text, head, source.limits)
    if table is None:
        table = _tabulate(_records(bytes(text)), job, source.limits)
    return to_frame(table.select(flat_columns(table.schema, job)))


def _head(source: Source, job: Job) -> pa.Table:
    start = bytes(as_utf8(source.start(HEAD_BYTES), job, cut=True))
    text, decoder, end = start.decode(), json.JSONDecoder(), 0
    records: list[Any] = []
    with suppress(json.JSONDecodeError):  # the last is cut short
        while len(records) < HEAD_RECORDS and (gap := _NEXT_RECORD.match(text, end)):
            record, end = decoder.raw_decode(text, gap.end())
            records.append(record)
    return _tabulate(records or _records(start), job, source.limits)


def _parse_quickly(text: Bytes, head: pa.Table, limits: Limits) -> pa.Table | None:
    """The table, if every record keeps to the keys and types of the first ones."""
    if _is_array(text) or any(map(pa.types.is_nested, head.schema.types)):
        return None
    # Records that leave out their keys stand for many more cells than they have bytes.
    rows = count(text, "}")
    if rows > limits.max_rows:  # some of those braces may be inside text
        bounds.check_shape(count(text, "\n") - SPARE_LINES, 0, limits)
        return None
    bounds.check_cells(rows, head.num_columns, limits)
    options = pyarrow.json.ParseOptions(head.schema, unexpected_field_behavior="error")
    with suppress(pa.ArrowInvalid):
        return pyarrow.json.read_json(pa.py_buffer(text), parse_options=options)
    return None


def _is_array(text: Bytes) -> bool:
    return re.match(rb"\s*\[", text) is not None


def _records(text: bytes) -> Iterator[Any]:
    is_array = _is_array(text)
    for above, line in enumerate([text] if is_array else text.splitlines()):
        try:
            if line.strip():
                yield from json.loads(line) if is_array else [json.loads(line)]
        except json.JSONDecodeError as error:
            raise TableError(
                "unreadable_table",
                f"Line {above + error.lineno} is not valid JSON. Write one whole record a line.",
            ) from None


def _tabulate(records: Iterable[Any], job: Job, limits: Limits) -> pa.Table:
    columns: dict[str, dict[int, Any]] = defaultdict(dict)
    rows = 0
    for rows, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise TableError(
                "unreadable_table",
                f"Record {rows} is not a JSON object. Write each row as {{column: value, …}}.",
            )
        for name, value in record.items():
            columns[name][rows - 1] = value
        bounds.check_cells(rows, len(columns), limits)
    if not columns:
        raise empty_table()
    return pa.table(
        {
            name: _column(name, list(found.values()), job).take(
                pc.index_in(np.arange(rows), pa.array(list(found)))
            )
            for name, found in columns.items()
        }
    )


def _column(name: str, values: list[Any], job: Job) -> Any:
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        return pa.nulls(len(values), pa.list_(pa.null()))
    if len(kinds) < 2 or kinds == {int, float}:
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(values)
    # Values of several types, such as numbers and "n/a", are read as a CSV file's would be.
    texts = pa.table({name: ["" if value is None else str(value) for value in values]})
    return cells.typed(texts, job)[name]
