"""NumPy's NPZ: a column for each vector, and one for each column of a matrix."""

import math
import zipfile
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib import format as npy

from leakaudit.core.arrays import Array
from leakaudit.core.errors import TableError
from leakaudit.core.wording import quoted
from leakaudit.tables import bounds
from leakaudit.tables.job import Job
from leakaudit.tables.names import empty_table, positions
from leakaudit.tables.source import Source


def header(source: Source, job: Job) -> list[str]:
    return [name for names in _columns(source).values() for name in names]


def read(source: Source, job: Job) -> pd.DataFrame:
    columns = _columns(source)
    with np.load(source.path, allow_pickle=False) as arrays:
        return pd.concat([_frame(arrays[key], names) for key, names in columns.items()], axis=1)


def _frame(array: Array, names: list[str]) -> pd.DataFrame:
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.kind == "S":
        array = np.strings.decode(array)
    return pd.DataFrame(array.reshape(len(array), -1), columns=names, copy=False)


def _columns(source: Source) -> dict[str, list[str]]:
    """Each array's column names, from the headers alone."""
    with zipfile.ZipFile(source.path) as archive:
        found = {
            name.removesuffix(".npy"): _describe(archive, name)
            for name in archive.namelist()
            if name.endswith(".npy")
        }
    shapes = {key: shape for key, (shape, _) in found.items() if shape}
    if odd := [key for key in shapes if found[key][1].kind not in "biufUSM"]:
        raise TableError(
            "unreadable_table",
            f"The arrays {quoted(odd)} hold Python objects or records. Save arrays of numbers or "
            "of `str`, or use Parquet.",
        )
    heights = {shape[0] for shape in shapes.values()}
    if len(heights) > 1:
        raise TableError(
            "ragged_table",
            f"The arrays {quoted(shapes)} differ in length. Save only the arrays of one "
            "table, each with an entry for every row.",
        )
    if not any(heights):
        raise empty_table()
    widths = {key: math.prod(shape[1:]) for key, shape in shapes.items()}
    rows = heights.pop()
    bounds.check_shape(rows, sum(widths.values()), source.limits)
    bounds.check_bytes(rows * sum(widths[k] * found[k][1].itemsize for k in widths), source.limits)
    matrices = [key for key, width in widths.items() if width != 1]
    prefixes = {key: f"{key}_" if len(matrices) > 1 else "" for key in matrices}
    return {
        key: [prefixes[key] + name for name in positions(width)] if key in prefixes else [key]
        for key, width in widths.items()
    }


def _describe(archive: zipfile.ZipFile, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    with archive.open(name) as file:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    return shape, dtype
