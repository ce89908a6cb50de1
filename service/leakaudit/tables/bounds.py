"""The limits on a table's size."""

import io
from typing import IO

from leakaudit.core.errors import LimitError
from leakaudit.core.limits import Limits

CELL_BYTES = 8
TRUSTED_BYTES = 2**28
"""A packed file that unpacks to more than this is measured to its end before any of it is kept."""
BOMB_RATIO = 200


def heading_for(unpacked: int, packed: IO[bytes]) -> int:
    """The size to judge a file by, with `unpacked` bytes out so far. One that keeps unpacking at a
    rate far above real data's is judged by where it heads, so that a bomb is refused quickly."""
    read = packed.tell()
    if unpacked <= TRUSTED_BYTES or unpacked // read <= BOMB_RATIO:
        return unpacked
    whole = packed.seek(0, io.SEEK_END)
    packed.seek(read)
    return unpacked * whole // read


def check_bytes(size: int, limits: Limits) -> None:
    if size > limits.max_decompressed_bytes:
        raise too_many("bytes once unpacked", "max_decompressed_bytes", limits)


def check_shape(rows: int, columns: int, limits: Limits) -> None:
    if rows > limits.max_rows:
        raise too_many("rows", "max_rows", limits)
    if columns > limits.max_columns:
        raise too_many("columns", "max_columns", limits)


def check_cells(rows: int, columns: int, limits: Limits) -> None:
    """For formats that can describe far more cells than they hold bytes."""
    check_shape(rows, columns, limits)
    check_bytes(rows * columns * CELL_BYTES, limits)


def too_many(what: str, limit: str, limits: Limits) -> LimitError:
    return LimitError(
        "limit_exceeded",
        f"The table has more than {getattr(limits, limit):,} {what}, the limit `{limit}`. "
        "Use a smaller table, or raise the limit.",
    )
