"""What crosses the sandbox's wall.

Calls go in as pickles, since the child may trust its parent. A reply is the length of a JSON
header, that header, and the bytes of each array that it lists. The parent believes none of it.
"""

import math
import struct
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, ValidationError

from leakaudit.core import wording
from leakaudit.core.arrays import Array
from leakaudit.core.errors import ModelError
from leakaudit.core.limits import Limits
from leakaudit.core.model import Description
from leakaudit.core.schema import Strict
from leakaudit.models.options import FileOptions

EXIT_CODE = struct.Struct("<i")
_LONGEST_TEXT = 2000
_HEADER_LENGTH = struct.Struct("<Q")
_LARGEST_HEADER = 2**26


def printable(text: str) -> str:
    """A child's words may end up on a terminal."""
    return wording.printable(text[:_LONGEST_TEXT])


_Text = Annotated[str, AfterValidator(printable)]


@dataclass(frozen=True)
class Opening:
    """The first message to a child."""

    options: FileOptions
    limits: Limits
    trust: bool


class Failure(Strict):
    code: Annotated[str, Field(pattern=r"^[a-z_]{1,40}$")]
    detail: _Text
    past_limit: bool = False


class _Layout(Strict):
    dtype: Annotated[str, Field(pattern=r"^([<|](b1|[iu][1248]|f[248])|<U[1-9][0-9]{0,4})$")]
    shape: Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], Field(max_length=2)]


class Header(Strict):
    description: Description | None = None
    skipped: _Text | None = None
    blocks_pass: bool = False
    failure: Failure | None = None
    layouts: Annotated[dict[_Text, _Layout], Field(max_length=100)] = {}


@dataclass(frozen=True)
class Reply:
    header: Header = field(default_factory=Header)
    arrays: Mapping[str, Array] = field(default_factory=dict)


def bad_reply(problem: str) -> ModelError:
    return ModelError(
        "bad_reply", f"The process that opened the model sent {problem}. Do not trust this file."
    )


def write(reply: Reply, send: Callable[[memoryview], None]) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in reply.arrays.items()}
    layouts = {n: _Layout(dtype=a.dtype.str, shape=list(a.shape)) for n, a in arrays.items()}
    header = reply.header.model_copy(update={"layouts": layouts}).model_dump_json().encode()
    send(memoryview(_HEADER_LENGTH.pack(len(header)) + header))
    for array in arrays.values():
        send(_bytes_of(array))


def read(fill: Callable[[memoryview], None], most_bytes: int) -> Reply:
    """`fill` fills a buffer or raises. The arrays may take up to `most_bytes` in all."""
    prefix = bytearray(_HEADER_LENGTH.size)
    fill(memoryview(prefix))
    (length,) = _HEADER_LENGTH.unpack(prefix)
    if length > _LARGEST_HEADER:
        raise bad_reply("an oversized header")
    text = bytearray(length)
    fill(memoryview(text))
    try:
        header = Header.model_validate_json(text)
    except ValidationError:
        raise bad_reply("a malformed header") from None
    # An empty dimension must not hide an enormous one.
    sizes = (
        math.prod(max(1, n) for n in layout.shape) * np.dtype(layout.dtype).itemsize
        for layout in header.layouts.values()
    )
    if sum(sizes) > most_bytes:
        raise bad_reply("more data than was asked for")
    return Reply(header, {name: _array(layout, fill) for name, layout in header.layouts.items()})


def _array(layout: _Layout, fill: Callable[[memoryview], None]) -> Array:
    array = np.empty(layout.shape, layout.dtype)
    fill(_bytes_of(array))
    if array.dtype.kind == "U":
        points = array.reshape(-1).view(np.uint32)
        if ((points > sys.maxunicode) | ((points >= 0xD800) & (points < 0xE000))).any():
            raise bad_reply("invalid text")
    return array.view(np.uint8).astype(bool) if array.dtype.kind == "b" else array


def _bytes_of(array: Array) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
