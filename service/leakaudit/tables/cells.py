"""Giving types to columns that a file holds as text.

The result is what `pandas.read_csv` gives, as that is what most models were trained on, except
where the model or the options say otherwise.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.core.wording import quoted
from leakaudit.tables import numbers
from leakaudit.tables.job import Job


@dataclass(frozen=True)
class _Text:
    """A column of text, worked on through its distinct cells."""

    name: str
    cells: pa.ChunkedArray
    distinct: pa.Array
    bare: pa.Array
    """`distinct` without padding, and null where missing."""
    marks: set[str]
    """The decimal marks with which it is a column of numbers."""

    def spread(self, values: pa.Array) -> pa.ChunkedArray:
        """The column with each distinct cell replaced by its entry in `values`."""
        if values.equals(self.distinct):
            return self.cells
        return values.take(pc.index_in(self.cells, self.distinct))


def typed(table: pa.Table, job: Job) -> pa.Table:
    columns = dict(zip(table.column_names, table.columns, strict=True))
    names = [name for name, column in columns.items() if pa.types.is_string(column.type)]
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        texts = list(threads.map(partial(_survey, job), names, map(columns.get, names)))
    decimal = job.options.decimal or numbers.shared_mark(text.marks for text in texts)
    if decimal is None and any(map(_has_fractions, columns.values())):
        decimal = "."
    trimmed, blanked, unused = [], [], job.unused(table.column_names)
    for text in texts:
        values = None if job.is_text(text.name) else _as_numbers(text, decimal)
        if values is None:
            values = _as_text(text, job)
            if job.column(text.name) is None and text.name not in unused:
                changed = pc.any(pc.not_equal(values, text.distinct)).as_py()
                trimmed += [text.name] * bool(changed)
                blanked += [text.name] * _lost_words(text, values)
        columns[text.name] = text.spread(values)
    if trimmed:
        job.notify(
            "cells_trimmed",
            f"Spaces around the cells of {quoted(trimmed)} were removed. If the model was trained "
            "with them, set `table.trim` to false.",
        )
    if blanked and job.options.missing is None:
        job.notify(
            "words_read_as_missing",
            f"Words such as NA and None in {quoted(blanked)} were read as missing values. If the "
            "model knows them as categories, set `table.missing` to [].",
        )
    return pa.table(columns)


def without_missing(cells: pa.Array, missing: frozenset[str]) -> pa.Array:
    """`cells` without padding, and null where they stand for a missing value."""
    bare = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(bare, pa.array(missing, bare.type)), None, bare)


def _survey(job: Job, name: str, cells: pa.ChunkedArray) -> _Text:
    distinct = pc.unique(cells)
    bare = without_missing(distinct, job.missing)
    marks = set() if job.is_text(name) else numbers.decimal_marks(bare)
    if job.options.decimal:
        marks &= {job.options.decimal}
    return _Text(name, cells, distinct, bare, marks)


def _as_numbers(text: _Text, decimal: str | None) -> pa.Array | None:
    if not text.marks:
        return numbers.parse_truths(text.bare)
    if decimal in text.marks:
        return numbers.parse(text.bare, decimal)
    if len(text.marks) > 1 and pc.any(pc.match_substring(text.bare, ",")).as_py():
        return None  # 1,234 could be either; fitting asks, should the column be needed
    return numbers.parse(text.bare, max(text.marks))


def _as_text(text: _Text, job: Job) -> pa.Array:
    words = job.words(text.name)
    values = without_missing(text.distinct, job.missing - words)
    if not job.options.trim:
        values = pc.if_else(values.is_valid(), text.distinct, values)
    return pc.if_else(pc.is_in(text.distinct, pa.array(words, pa.string())), text.distinct, values)


def _lost_words(text: _Text, values: pa.Array) -> bool:
    lost = text.distinct.filter(values.is_null()).drop_null().to_pylist()
    return any(cell.strip() for cell in lost)


def _has_fractions(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_floating(column.type))
