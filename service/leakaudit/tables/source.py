"""A table's bytes, unpacked within the limits."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from leakaudit.core.errors import TableError
from leakaudit.core.limits import Limits
from leakaudit.tables import bounds

CHUNK_BYTES = 2**20
TRUSTED_BYTES = 2**28
"""A packed file that unpacks to more than this is measured to its end before any of it is kept."""
SPARE_LINES = 10_100
"""Titles and empty lines, which are not rows."""

_UNPACKERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}


@dataclass(frozen=True)
class Source:
    path: Path
    limits: Limits
    unpack: Callable[[], Any] | None = None
    """Opens the content of a packed file."""

    def start(self, size: int) -> bytes:
        with self.unpack() if self.unpack else self.path.open("rb") as stream:
            return bytes(stream.read(size))

    def whole(self, *, row_bytes: int = 1) -> bytes:
        """All of a text file, whose rows take at least `row_bytes` each."""
        if self.unpack is None:
            size = self.path.stat().st_size
            bounds.check_bytes(size, self.limits)
            if size // row_bytes <= self.limits.max_rows:
                return self.path.read_bytes()
        kept: list[bytes] = []
        size = lines = 0
        with self.unpack() if self.unpack else self.path.open("rb") as stream:
            while chunk := stream.read(CHUNK_BYTES):
                size += len(chunk)
                lines += chunk.count(b"\n") or chunk.count(b"\r")
                bounds.check_bytes(size, self.limits)
                bounds.check_shape(lines - SPARE_LINES, 0, self.limits)
                if size <= TRUSTED_BYTES:
                    kept.append(chunk)
                else:
                    kept.clear()
        return b"".join(kept) if size <= TRUSTED_BYTES else self.start(size)


def open_source(path: Path, limits: Limits) -> Source:
    start = Source(path, limits).start(8)
    for magic, unpacker in _UNPACKERS.items():
        if start.startswith(magic):
            return Source(path, limits, partial(unpacker, path))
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

    def unpack() -> Any:
        with zipfile.ZipFile(source.path) as archive:
            return archive.open(members[0])

    return Source(source.path, source.limits, unpack)
