"""CSV, TSV and their like."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from leakaudit.core.errors import TableError
from leakaudit.core.limits import Limits
from leakaudit.tables import bounds, cells
from leakaudit.tables.formats.arrow import to_frame
from leakaudit.tables.formats.separator import find_separator
from leakaudit.tables.formats.text import as_utf8, not_a_table
from leakaudit.tables.job import Job
from leakaudit.tables.layout import find_layout
from leakaudit.tables.names import UNNAMED, column_names, empty_table, positions
from leakaudit.tables.numbers import are_plain, is_number
from leakaudit.tables.source import Bytes, Source, count

HEAD_LINES = 100
HEAD_BYTES = 2**17, 2**22
"""How much to look at for those lines: first for most tables, then for very wide ones."""
BATCH_CELLS = 2**18
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True)
class _Plan:
    """What the first lines say about the rest."""

    separator: str
    names: list[str]
    lines_above: int
    bytes_above: int
    numeric: set[str]
    """Columns that Arrow may turn into numbers as it parses."""
    spaced: bool
    """Spaces pad the separator in a way that Arrow does not understand."""


def header(source: Source, job: Job) -> list[str]:
    for size in HEAD_BYTES:
        start = source.start(size)
        if count(start, "\n") > HEAD_LINES + (job.options.skip_rows or 0):
            break
    return _plan(as_utf8(start, job, cut=True), job, source.limits).names


def read(source: Source, job: Job) -> pd.DataFrame:
    # A large file's header comes first, so that what is too wide or no table is never unpacked.
    is_small = source.unpack is None and source.path.stat().st_size in range(1, HEAD_BYTES[-1])
    width = 1 if is_small else len(header(source, job.quiet()))
    return parse(as_utf8(source.whole(row_bytes=width), job), job, source.limits)


def parse(text: Bytes, job: Job, limits: Limits) -> pd.DataFrame:
    plan = _plan(text, job, limits)
    table = _parse_quickly(text, plan, job)
    if table is None:
        table = _parse_by_line(text, plan)
    bounds.check_shape(table.num_rows, table.num_columns, limits)
    table = _without_total(_without_blank_rows(table), job)
    frame = to_frame(cells.typed(table, job))
    unused = [
        name for name in frame.columns if name.startswith(UNNAMED) and job.column(name) is None
    ]
    return frame.drop(columns=[name for name in unused if frame[name].isna().all()])


def _plan(text: Bytes, job: Job, limits: Limits) -> _Plan:
    skipped = job.options.skip_rows or 0
    lines = _first_lines(text, skipped + HEAD_LINES)
    if lines and "\0" in lines[0]:
        raise not_a_table()
    separator = job.options.separator
    if lines and (hint := re.fullmatch(r'"?sep=([\t -~])"?\s*', lines[0])):  # written for Excel
        separator, skipped = separator or hint[1], max(skipped, 1)
    separator = separator or find_separator([line for line in lines[skipped:] if line.strip()], job)
    if lines and lines[0].count(separator) > limits.max_columns and separator != " ":
        raise bounds.too_many("columns", "max_columns", limits)
    records = list(_records(lines[skipped:], separator, skipped, strict=False))
    if not records:
        raise empty_table()
    rows = [row for _, row in records]
    layout = find_layout(rows, job)
    bounds.check_shape(0, layout.width, limits)
    if layout.first_row >= len(rows):
        raise empty_table()
    if passed := layout.first_row - (layout.header is not None):
        job.notify(
            "rows_skipped",
            f"{passed} of the first rows were taken for titles or units and skipped. If that is "
            "wrong, set `table.skip_rows` and `table.header`.",
        )
    found = positions(layout.width) if layout.header is None else rows[layout.header]
    names = column_names(found, job.options.columns, trim=job.options.trim)
    above = records[layout.first_row - 1][0] if layout.first_row else skipped
    body = [row for row in rows[layout.first_row :] if len(row) == layout.width]
    numeric = _plain_columns(names, body, job)
    spaced = separator == " " or any(f'{separator} "' in line for line in lines)
    return _Plan(separator, names, above, len("".join(lines[:above]).encode()), numeric, spaced)


def _plain_columns(names: list[str], body: list[list[str]], job: Job) -> set[str]:
    columns = {
        name: set(column) - job.missing
        for name, column in zip(names, zip(*body, strict=True), strict=False)
    }
    plain = {name for name in columns if are_plain(columns[name]) and not job.is_text(name)}
    # Beside decimal commas 1.234 is a thousand and more, which Arrow would not know.
    commas = job.options.decimal == "," or any(
        "," in cell and is_number(cell) for name in columns.keys() - plain for cell in columns[name]
    )
    return plain if job.own_numbers or not commas else set()


def _first_lines(text: Bytes, number: int) -> list[str]:
    for size in HEAD_BYTES:
        lines = list(islice(_lines(text[:size]), number + 1))
        if len(lines) > number or len(text) < size:
            return lines[:number]
    return lines[:-1] or lines  # the last is cut short


def _lines(text: Bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), "utf-8", "replace", newline="")


def _records(
    lines: Iterable[str], separator: str, above: int, *, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of the line on which it ends."""
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    done = 0
    try:
        for row in reader:
            done = reader.line_num
            if any(map(str.strip, row)):
                yield above + done, row
    except csv.Error:
        raise TableError(
            "unreadable_table",
            f"The row on line {above + done + 1} has a quotation mark that is not closed, or a "
            'cell of over 128 kB. Write a mark inside a quoted cell as "".',
        ) from None


def _parse_quickly(text: Bytes, plan: _Plan, job: Job) -> pa.Table | None:
    """The table, if it is regular enough for Arrow."""
    quoted = text.find(b'"', 0) >= 0
    # Arrow lets a quotation mark that is never closed swallow the rest of the file.
    if plan.spaced or (quoted and count(text, '"') % 2):
        return None
    texts = {name: pa.string() for name in plan.names if name not in plan.numeric}
    with suppress(pa.ArrowInvalid):
        return pyarrow.csv.read_csv(
            pa.py_buffer(text)[plan.bytes_above :],
            pyarrow.csv.ReadOptions(
                column_names=plan.names, block_size=max(2**20, 2**12 * len(plan.names))
            ),
            pyarrow.csv.ParseOptions(delimiter=plan.separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(
                column_types=texts,
                null_values=list(job.missing),
                true_values=[],
                false_values=[],
                check_utf8=False,
            ),
        )
    return None


def _parse_by_line(text: Bytes, plan: _Plan) -> pa.Table:
    lines = _lines(text[plan.bytes_above :])
    records = _records(lines, plan.separator, plan.lines_above, strict=True)
    rows = (_fit_width(row, len(plan.names), line) for line, row in records)
    schema = pa.schema(dict.fromkeys(plan.names, pa.string()))
    batches = []
    while batch := list(islice(rows, BATCH_CELLS // len(plan.names) + 64)):
        batches.append(pa.record_batch(list(zip(*batch, strict=True)), schema=schema))
    return pa.Table.from_batches(batches, schema)


def _fit_width(row: list[str], width: int, line: int) -> list[str]:
    if len(row) < width or any(map(str.strip, row[width:])):
        raise TableError(
            "ragged_table",
            f"Line {line} has {len(row)} cells, but the table has {width} columns. If the file is "
            "whole, mend or remove that line, or set `table.separator` or `table.skip_rows`.",
        )
    return row[:width]


def _without_blank_rows(table: pa.Table) -> pa.Table:
    if any(not pa.types.is_string(c.type) and not c.null_count for c in table.itercolumns()):
        return table
    filled = (
        pc.not_equal(pc.utf8_trim_whitespace(column), "")
        if pa.types.is_string(column.type)
        else column.is_valid()
        for column in table.itercolumns()
    )
    keep = reduce(pc.or_, filled)
    return table if pc.all(keep).as_py() else table.filter(keep)


def _without_total(table: pa.Table, job: Job) -> pa.Table:
    """A last row whose only word is "Total" is no one's record."""
    texts = [c for c in table.itercolumns() if pa.types.is_string(c.type) and len(c) > 1]
    words = [column for column in texts if column[-1].as_py().strip()[:1].isalpha()]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0][-1].as_py().strip()):
        return table
    if pc.any(pc.equal(words[0][:-1], words[0][-1])).as_py():
        return table
    job.notify("rows_skipped", "The last row holds totals and was skipped.")
    return table.slice(0, table.num_rows - 1)
