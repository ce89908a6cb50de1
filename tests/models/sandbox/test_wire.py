import io
import json
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from leakaudit.core.errors import ModelError
from leakaudit.core.model import Column, Description, Inputs
from leakaudit.models.sandbox import wire

BUDGET = 10_000


def written(reply):
    stream = io.BytesIO()
    wire.write(reply, stream.write)
    return stream.getvalue()


def read(content):
    stream = io.BytesIO(content)

    def fill(buffer):
        if stream.readinto(buffer) < len(buffer):
            raise EOFError

    return wire.read(fill, BUDGET)


def framed(header, body=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + body


def assert_harmless(content):
    try:
        reply = read(content)
    except (ModelError, EOFError):
        return
    assert sum(array.nbytes for array in reply.arrays.values()) <= BUDGET
    for array in reply.arrays.values():
        assert array.dtype.kind in "biufU"
        json.dumps(array.tolist(), ensure_ascii=False).encode()


SHAPES = arrays.array_shapes(min_dims=0, max_dims=2, min_side=0)
NUMBERS = arrays.arrays(st.sampled_from(["?", "i1", "u8", "f2", "f4", "f8"]), SHAPES)
DESCRIPTION = Description(
    format="joblib",
    access="file",
    classes=("1", 1, 1.5, True),
    inputs=Inputs(columns={"job": Column(kind="text", categories=("ß", None))}),
)
SAMPLE = wire.Reply(
    wire.Header(description=DESCRIPTION), {"a": np.eye(3).T, "b": np.array(["né", ""])}
)


@given(st.dictionaries(st.text("ab_", max_size=5), NUMBERS, max_size=3))
def test_arrays_cross_unchanged(sent):
    received = read(written(wire.Reply(arrays=sent))).arrays

    assert received.keys() == sent.keys()
    for name, array in sent.items():
        np.testing.assert_array_equal(received[name], array, strict=True)


def test_a_description_keeps_the_types_of_its_values():
    reply = read(written(SAMPLE))

    assert repr(reply.header.description) == repr(DESCRIPTION)
    np.testing.assert_equal(reply.arrays, SAMPLE.arrays)


@pytest.mark.parametrize(
    "content",
    [
        struct.pack("<Q", 2**62),
        struct.pack("<Q", 10**5) + b"[" * 10**5,
        framed({"layouts": {"a": {"dtype": "|O", "shape": [1]}}}, bytes(8)),
        framed({"layouts": {"a": {"dtype": "<f8", "shape": [2**30, 2**30]}}}),
        framed({"layouts": {"a": {"dtype": "<f8", "shape": [2**30, 0]}}}),
        framed({"layouts": {"a": {"dtype": "<f8", "shape": [-1]}}}),
        framed({"layouts": {"a": {"dtype": "<U1", "shape": [1]}}}, b"\xff" * 4),
        framed({"failure": {"code": "<script>", "detail": ""}}),
    ],
    ids=range(8),
)
def test_a_reply_that_lies_is_refused(content):
    with pytest.raises(ModelError):
        read(content)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(written(SAMPLE)) - 1), st.integers(0, 255))))
def test_a_damaged_reply_is_refused_or_harmless(damage):
    content = bytearray(written(SAMPLE))
    for place, byte in damage:
        content[place] = byte
    assert_harmless(content)


LAYOUTS = st.fixed_dictionaries(
    {
        "dtype": st.from_regex(r"[<>|=][a-zOUSVM][0-9]{1,2}\n?", fullmatch=True)
        | st.sampled_from(["<U2", "|b1", "<f8"]),
        "shape": st.lists(st.integers(-1, 4) | st.integers() | st.floats(), max_size=3),
    }
)


@settings(max_examples=200)
@given(st.lists(LAYOUTS, max_size=2), st.binary(min_size=128, max_size=128))
def test_any_layout_is_refused_or_harmless(layouts, body):
    assert_harmless(framed({"layouts": dict(enumerate(layouts))}, body))
