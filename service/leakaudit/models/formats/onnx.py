"""ONNX files."""

import re
from typing import IO, Any

from leakaudit.models.formats.format import Format, Glimpse, Loading
from leakaudit.models.origin import Origin

# Protocol buffers have no magic number. A model starts with its IR version, then another field.
_START = re.compile(rb'\x08[\x03-\x1f][\x12\x1a"(2:B]')
_GRAPH, _LENGTH_DELIMITED = 7, 2


def _load(file: IO[bytes], loading: Loading) -> tuple[Any, Origin]:
    import onnx

    return onnx.load_model_from_string(file.read()), Origin()


def _number(data: bytes, place: int) -> tuple[int, int]:
    """A varint, and the place after it."""
    value = 0
    for count, byte in enumerate(data[place : place + 10]):
        value |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:
            return value, place + count + 1
    return value, place + 10


def _is_whole(glimpse: Glimpse) -> bool:
    """Step over the top-level fields for as long as they start within the head."""
    place, has_graph = 0, False
    while place < len(glimpse.head):
        tag, place = _number(glimpse.head, place)
        length, place = _number(glimpse.head, place)
        place += length if tag & 7 == _LENGTH_DELIMITED else 0
        has_graph |= tag >> 3 == _GRAPH
    return place <= glimpse.size and (has_graph or place < glimpse.size)


FORMAT = Format("onnx", lambda g: bool(_START.match(g.head)), _load, _is_whole, "onnxruntime")
