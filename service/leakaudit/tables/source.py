"""A table's bytes, unpacked within the limits."""

import bz2
import lzma
import math
import mmap
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from isal import igzip

from leakaudit.core.errors import TableError
from leakaudit.core.limits import Limits
from leakaudit.tables import bounds

Bytes: TypeAlias = bytes | bytearray | mmap.mmap

CHUNK_BYTES = 2**20
SPARE_LINES = 10_100
"""Titles and empty lines, which are not rows."""

_UNPACKERS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": igzip.open,  # over twice as fast as the standard library's
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\x00": lzma.open,
}


@dataclass(frozen=True)
class Source:
    path: Path
    limits: Limits
    unpack: Callable[[BinaryIO], Any] | None = None
    """Opens the content of a packed file."""

    def start(self, size: int) -> bytes:
        with self._open() as (_, stream):
            return bytes(stream.read(size))

    def whole(self, *, row_bytes: float = math.inf) -> Bytes:
        """All of a text file. Its lines are counted first if, at `row_bytes`, too many fit."""
        if self.unpack is not None:
            return self._measured(keep=bounds.TRUSTED_BYTES) or self._measured(keep=math.inf)
        size = self.path.stat().st_size
        bounds.check_bytes(size, self.limits)
        if size // row_bytes > self.limits.max_rows:
            self._measured(keep=0)
        with self.path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def _measured(self, *, keep: float) -> bytearray:
        """The content, checked against the limits as it comes; nothing if it is over `keep`."""
        kept = bytearray()
        size = lines = 0
        with self._open() as (file, stream):
            while chunk := stream.read(CHUNK_BYTES):
                size += len(chunk)
                lines += count(chunk, "\n") or count(chunk, "\r")
                bounds.check_bytes(bounds.heading_for(size, file), self.limits)
                bounds.check_shape(lines - SPARE_LINES, 0, self.limits)
                if size <= keep:
                    kept += chunk
                else:
                    kept.clear()
        return kept

    @contextmanager
    def _open(self) -> Iterator[tuple[BinaryIO, Any]]:
        with self.path.open("rb") as file, (self.unpack or nullcontext)(file) as stream:
            yield file, stream


def count(text: Bytes, character: str) -> int:
    """Several times quicker than `bytes.count`."""
    codes = np.frombuffer(text, np.uint8)
    chunks = (codes[start : start + CHUNK_BYTES] for start in range(0, len(codes), CHUNK_BYTES))
    return sum(int(np.count_nonzero(chunk == ord(character))) for chunk in chunks)


def open_source(path: Path, limits: Limits) -> Source:
    start = Source(path, limits).start(8)
    for magic, unpacker in _UNPACKERS.items():
        if start.startswith(magic):
            return Source(path, limits, unpacker)
    return Source(path, limits)


def zip_members(source: Source) -> list[str]:
    """The files in a zip archive, without the ones that macOS adds."""
    with zipfile.ZipFile(source.path) as archive:
        files = [file for file in archive.infolist() if not file.is_dir()]
    bounds.check_bytes(sum(file.file_size for file in files), source.limits)
    return [file.filename for file in files if not file.filename.startswith("__MACOSX/")]


def only_member(source: Source, members: list[str]) -> Source:
    if len(members) != 1:
        raise TableError(
            "unreadable_table",
            f"The zip archive holds {len(members)} files. Give the one that is the table.",
        )
    return Source(source.path, source.limits, lambda file: zipfile.ZipFile(file).open(members[0]))
