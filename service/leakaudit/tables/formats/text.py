"""A text table's bytes as UTF-8."""

import codecs
import re

import numpy as np

from leakaudit.core.errors import TableError
from leakaudit.tables.job import Job
from leakaudit.tables.source import Bytes

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
"""Among more than these, detectors misjudge tables, which hold little prose."""
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")
"""Western European words have an accent here and there; other scripts have nothing else."""


def as_utf8(data: Bytes, job: Job, *, cut: bool = False) -> Bytes:
    """`cut` says that `data` is the start of a file, and may end inside a character."""
    if job.options.encoding is None and np.frombuffer(data, np.uint8).max(initial=0) < 128:
        return data
    data = bytes(data)
    encoding = job.options.encoding or _detected(data, job)
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data, final=not cut)
    except UnicodeError:
        raise _unknown_encoding(encoding) from None
    return text.removeprefix("\ufeff").encode()


def not_a_table() -> TableError:
    return TableError(
        "unreadable_table",
        "The file is not a table that can be read. Save it as CSV, Parquet, JSON Lines, XLSX or "
        "NPZ; if it is text in UTF-16, set `table.encoding`.",
    )


def _detected(data: bytes, job: Job) -> str:
    from chardet import detect

    found = detect(data, max_bytes=len(data), include_encodings=ENCODINGS, no_match_encoding=None)
    encoding = found["encoding"]
    if encoding is None:
        raise not_a_table() if b"\0" in data else _unknown_encoding("UTF-8")
    if encoding == "Windows-1252":
        if _OTHER_SCRIPT.search(data):
            raise _unknown_encoding("UTF-8")
        job.notify(
            "encoding_assumed",
            "The text is not UTF-8 and was read as Western European (cp1252). If that is wrong, "
            "set `table.encoding`.",
        )
    return encoding


def _unknown_encoding(tried: str) -> TableError:
    return TableError(
        "unknown_encoding",
        f"The table is not {tried} text. Name its encoding, such as cp1251 or shift_jis, in "
        "`table.encoding`, or save it as UTF-8.",
    )
