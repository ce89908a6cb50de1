"""Numbers written as text, with either decimal mark."""

import re
from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

_GAPS = " \u00a0\u202f'’"
_OTHER_MARK = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[decimal]}{_GAPS}][0-9]{{3}})+"
    digits = f"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return f"^[+−-]?(?:{digits}(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))$"


PATTERNS = {decimal: _pattern(decimal) for decimal in _OTHER_MARK}
_EITHER = re.compile("|".join(PATTERNS.values()))
_PLAIN = re.compile(r"(?: ?-?[0-9]{1,17}+(?:\.[0-9]*+)?(?:[eE][+-]?[0-9]++)?\n)++")


def are_plain(cells: Iterable[str]) -> bool:
    """Whether there are cells, and all are numbers as programs write them, short of long ids."""
    return _PLAIN.fullmatch("\n".join(cells) + "\n") is not None


def is_number(cell: str) -> bool:
    return _EITHER.match(cell) is not None


def fits(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """Which cells are numbers with this decimal mark."""
    return pc.match_substring_regex(cells, PATTERNS[decimal])


def decimal_marks(cells: pa.ChunkedArray) -> set[str]:
    """The marks with which every cell is a number."""
    return {
        decimal
        for decimal in PATTERNS
        if all(pc.all(fits(part, decimal), min_count=0).as_py() for part in (cells[:16], cells))
    }


def shared_mark(columns: Iterable[set[str]]) -> str | None:
    """The file's decimal mark, where the columns that allow only one agree on it."""
    settled = {mark for marks in columns if len(marks) == 1 for mark in marks}
    return settled.pop() if len(settled) == 1 else None


def parse(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray | None:
    """Integers or floats; None for whole numbers too long to hold exactly, which are ids."""
    cells = pc.replace_substring_regex(cells, f"^[+]|[{_OTHER_MARK[decimal]}{_GAPS}]", "")
    cells = pc.replace_substring(pc.replace_substring(cells, decimal, "."), "−", "-")
    if not pc.all(pc.match_substring_regex(cells, "^-?[0-9]+$")).as_py():
        return cells.cast(pa.float64())
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.int64())
    return None


def parse_truths(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    for part in (cells[:16], cells):
        is_truth = pc.match_substring_regex(part, "^(?i:true|false)$")
        if not pc.all(is_truth, min_count=0).as_py():
            return None
    return cells.cast(pa.bool_())
