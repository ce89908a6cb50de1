"""Looking into compressed files and archives, in bounded memory."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any

from leakaudit.core.errors import LimitError, ModelError
from leakaudit.core.limits import Limits
from leakaudit.models.formats.format import Glimpse, cut_short
from leakaudit.tables.bounds import heading_for

_END = 2**16
_BLOCK = 2**20
_LARGEST_ZIP_INDEX = 2**25


class _Inflating(io.RawIOBase):
    """A zlib stream as a file. joblib's own reader never returns if bytes follow the stream."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._inflater = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(_END)
            data = self._inflater.decompress(packed, len(buffer))
            if not (packed or data):
                raise EOFError
        buffer[: len(data)] = data
        return len(data)


_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    (b"x\x01", b"x^", b"x\x9c", b"x\xda"): lambda file: io.BufferedReader(_Inflating(file)),
    (b"BZh",): bz2.open,
    (b"\xfd7zXZ", b"]\x00\x00"): lzma.open,
}


def unpacked(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    magic = file.read(8)
    file.seek(0)
    opener = next((use for marks, use in _DECOMPRESSORS.items() if magic.startswith(marks)), None)
    return opener(file) if opener else file


def glimpse(file: IO[bytes], limits: Limits, patience: int | None) -> Glimpse:
    try:
        stream = unpacked(file)
        if stream is not file:
            return _through(stream, file, limits, patience)
        head = file.read(_END)
        size = file.seek(0, io.SEEK_END)
        file.seek(max(0, size - _END))
        tail = file.read()
        entries = _entries(file, limits) if head.startswith(b"PK\x03\x04") else ()
    except (EOFError, OSError, ValueError, NotImplementedError, zlib.error, lzma.LZMAError,
            zipfile.BadZipFile):  # fmt: skip
        raise cut_short() from None
    return Glimpse(head, tail, size, entries=entries)


def _through(stream: IO[bytes], file: IO[bytes], limits: Limits, patience: int | None) -> Glimpse:
    head = tail = stream.read(_END)
    size = len(head)
    while block := stream.read(_BLOCK):
        size += len(block)
        _check_size(heading_for(size, file), limits)
        if patience is not None and size > patience:
            return Glimpse(head, None, size, compressed=True)
        tail = (tail + block)[-_END:]
    _check_size(size, limits)
    return Glimpse(head, tail, size, compressed=True)


class _Sparing:
    """ZipFile reads an archive's whole index at once, however large the archive says it is."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int = -1) -> bytes:
        if size > _LARGEST_ZIP_INDEX:
            raise ModelError("model_unsupported", "The archive has too many entries for a model.")
        return self._file.read(size)


def _entries(file: IO[bytes], limits: Limits) -> tuple[str, ...]:
    with zipfile.ZipFile(_Sparing(file)) as archive:
        # ZipFile never hands out more of an entry than its declared size.
        _check_size(sum(entry.file_size for entry in archive.infolist()), limits)
        return tuple(archive.namelist())


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.max_decompressed_bytes:
        raise LimitError(
            "too_large",
            f"The model unpacks to more than {limits.max_decompressed_bytes:,} bytes, the limit "
            "max_decompressed_bytes.",
        )
